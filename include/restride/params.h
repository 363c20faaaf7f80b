/* The parameters of a plan: one blob of records, the same bytes for every backend.
 *
 * This file compiles as C11, C++ and OpenCL C. Fields have fixed widths and hold no pointers. A
 * record starts with its kind and size, at a multiple of 8 bytes. A link (rst_link) is the offset
 * of a record or an array from the start of the blob, and 0 is none. Every backend can run a plan
 * like this, and whatever it does instead gives the same bytes:
 *
 *     for each record in the header's work list:
 *         for each position in the record's dimensions, in row-major order:
 *             check:    if the index there is bad, report it, and run nothing more
 *             box, map: destination element = op(destination element, source element)
 *
 * Records with the same `phase` are neighbours in the list and independent: they may run at once,
 * and none writes what another reads or writes. Nor does a record read a source element or an index
 * that it writes. A phase holds checks only, or none. No check comes after a write to an output.
 * No record is empty, and every address that the rules below give lies inside its buffer. Addresses
 * need not be aligned. Partial sums of an offset may leave the buffer, but never overflow. */
#ifndef RESTRIDE_PARAMS_H
#define RESTRIDE_PARAMS_H

#ifdef __OPENCL_C_VERSION__
typedef uint rst_u32;
typedef long rst_i64;
typedef ulong rst_u64;
#else
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
typedef uint32_t rst_u32;
typedef int64_t rst_i64;
typedef uint64_t rst_u64;
#endif

typedef rst_u32 rst_link;

enum {
    RST_RECORD_HEADER = 1,
    RST_RECORD_CHECK = 2,
    RST_RECORD_BOX = 3,
    RST_RECORD_MAP = 4,
    RST_RECORD_STAGE = 5,
    RST_RECORD_TABLE = 6 /* plain data that others link into: lists, forms, constants */
};

/* Records name buffers by slot, and offsets count bytes from the slot's address. */
enum {
    RST_SLOT_PARAMS = 0,    /* this blob: constants and fill values. Aligned to 16 bytes. */
    RST_SLOT_WORKSPACE = 1, /* temporaries and overlap copies. Aligned to 64 bytes. */
    RST_SLOT_BUFFERS = 2    /* the first of the caller's: inputs, then outputs */
};

#define RST_PARAMS_MAX_RANK 64       /* dimensions of a record: axes may have been split */
#define RST_PARAMS_MAX_LOOKUPS 8     /* of a box */
#define RST_PARAMS_MAX_REGISTERS 512 /* of a map; most need fewer than 12 */

typedef struct rst_record {
    rst_u32 kind;
    rst_u32 size; /* in bytes, with the arrays that trail it */
} rst_record;

/* At offset 0. */
typedef struct rst_header {
    rst_record record;
    rst_u32 bytes; /* of the whole blob: a multiple of 16, below 2^31 */
    rst_u32 n_slots;
    rst_u32 n_work;
    rst_link work; /* rst_link[n_work]: checks, boxes and maps */
    rst_u64 workspace_bytes;
} rst_header;

/* The first bad index of a plan, which a backend reports and the core puts into words. */
typedef struct rst_fault {
    rst_link check; /* 0 if all is well; otherwise the first check in the list that failed */
    rst_u32 unused;
    rst_i64 position; /* the lowest bad one, counted in row-major order */
    rst_i64 index;    /* its value; for an unsigned type, its bits */
} rst_fault;

/* An index's type is its size in bytes (1, 2, 4 or 8), plus these. */
enum { RST_INDEX_SIZE = 15, RST_INDEX_UNSIGNED = 16, RST_INDEX_SWAPPED = 32 };

/* Ways to bring a number i onto an axis of length n >= 1. <restride/positions.h> computes them. */
enum {
    RST_FOLD_FROM_END = 0, /* i + n if negative; then as RST_FOLD_CLIP */
    RST_FOLD_WRAP = 1,
    RST_FOLD_CLIP = 2,
    RST_FOLD_GUARD = 3, /* -1 outside 0..n-1 */
    RST_FOLD_TRIM = 4,
    RST_FOLD_REFLECT = 5,
    RST_FOLD_SYMMETRIC = 6,
    RST_FOLD_DIVIDE = 7, /* floor(i / n) */
    RST_FOLD_NONE = 8    /* i */
};

/* One dimension of a record. Slices' offsets and steps are already in its offsets and strides. */
typedef struct rst_dim {
    rst_i64 extent;     /* 2 or more: a single element has rank 0 */
    rst_i64 src_stride; /* 0 in a map */
    rst_i64 dst_stride; /* 0 in a map and in a check */
    rst_u32 flags;
    rst_u32 unused;
} rst_dim;

/* Positions that differ in this dimension never share a destination, so even ordered work can be
 * divided along it. */
enum { RST_DIM_DISTINCT = 1 };

/* Every index in a strided array must be in -length..length-1. rst_dim[rank] trails it. */
typedef struct rst_check {
    rst_record record;
    rst_u32 phase;
    rst_u32 rank;
    rst_u32 slot;
    rst_u32 index_type;
    rst_i64 offset;
    rst_i64 length;
} rst_check;

enum {
    RST_COMBINE_SET = 0,
    RST_COMBINE_ADD = 1,
    RST_COMBINE_MULTIPLY = 2,
    RST_COMBINE_MIN = 3,
    RST_COMBINE_MAX = 4
};

/* What an element is. Only operations other than RST_COMBINE_SET say, or need to know. */
enum {
    RST_NUMBER_NONE = 0,
    RST_NUMBER_INT = 1,    /* 1, 2, 4 or 8 bytes */
    RST_NUMBER_UINT = 2,   /* 1, 2, 4 or 8 bytes */
    RST_NUMBER_FLOAT = 3,  /* 2, 4 or 8 bytes */
    RST_NUMBER_BFLOAT = 4, /* 2 bytes */
    RST_NUMBER_COMPLEX = 5 /* 8 or 16 bytes; add and multiply only, with no fused multiply-add */
};

enum {
    /* Positions may share a destination, and must then take effect in row-major order. Without
     * this, any order will do, and a box with no lookup on its destination's side has its
     * dimensions sorted by falling dst_stride, all positive. */
    RST_MOVE_ORDERED = 1,
    RST_MOVE_SWAPPED = 2 /* numbers are in the other byte order */
};

/* What boxes and maps start with. rst_dim[rank] trails the whole record's struct. */
typedef struct rst_move {
    rst_record record;
    rst_u32 phase;
    rst_u32 rank;
    rst_u32 element_bytes;
    rst_u32 combine;
    rst_u32 number;
    rst_u32 flags;
    rst_u32 dst_slot;
    rst_u32 unused;
    rst_i64 count; /* of positions: the product of the extents */
    /* Each destination offset is dst_low + k * dst_grain, for some k in 0..dst_places-1. Offsets
     * that differ are at least element_bytes apart. */
    rst_i64 dst_low, dst_grain, dst_places;
} rst_move;

enum { RST_SIDE_SOURCE = 0, RST_SIDE_DESTINATION = 1 };

/* An index array in a box. At position i it gives
 *     k = fold(the index at offset + sum(i[d] * strides[d]), length)
 * and adds k * stride to the offset on its side. A guard that gives -1 drops the element if it is
 * on the destination's side. On the source's, the element comes from the blob at `fill` instead:
 * the first such guard's. */
typedef struct rst_lookup {
    rst_u32 slot;
    rst_u32 index_type;
    rst_u32 fold; /* from RST_FOLD_FROM_END to RST_FOLD_TRIM */
    rst_u32 side;
    rst_i64 offset;
    rst_i64 length;
    rst_i64 stride;
    rst_link strides; /* rst_i64[rank] */
    rst_link fill;
} rst_lookup;

/* A strided block, with or without index arrays. Position i moves the element at
 *     src_offset + sum(i[d] * dims[d].src_stride) + the source's lookups
 * to the like offset in the destination. A fill is a box whose source strides are all 0. */
typedef struct rst_box {
    rst_move move;
    rst_i64 src_offset;
    rst_i64 dst_offset;
    rst_u32 src_slot;
    rst_u32 n_lookups;
    rst_link lookups; /* rst_lookup[n_lookups] */
    rst_u32 unused;
} rst_box;

/* The general case. Each position has registers of 64 bits. The first `rank` hold its coordinates,
 * and are never written. From `dst`, stages lead to its destination, or drop it. If it is kept,
 * stages from `src` lead to its source. Neither side uses a register that the other wrote. */
typedef struct rst_map {
    rst_move move;
    rst_link src;
    rst_link dst;
    rst_u32 n_registers;
    rst_u32 flags;
} rst_map;

/* Every form, partial sum of a form, term and length of the map fits a signed 32-bit integer. */
enum { RST_MAP_NARROW = 1 };

typedef struct rst_addend {
    rst_i64 weight;
    rst_u32 source; /* a register */
    rst_u32 unused;
} rst_addend;

/* constant + sum(weight * register) */
typedef struct rst_form {
    rst_i64 constant;
    rst_u32 n_addends;
    rst_link addends; /* rst_addend[n_addends] */
} rst_form;

/* register `target` = fold(i, length). Without an index type, i is the form. With one, i is the
 * index at the form's offset in `slot`. The form may read the target's old value. */
typedef struct rst_term {
    rst_form form;
    rst_i64 length;
    rst_u64 reciprocal; /* of the fold's period, for rst_divide() */
    rst_u32 fold;
    rst_u32 target;
    rst_u32 index_type;
    rst_u32 slot;
} rst_term;

enum {
    RST_STAGE_BUFFER = 0, /* the element is at offset k in `slot` */
    RST_STAGE_PARTS = 1,  /* go on with the last part whose `first` is at most k */
    RST_STAGE_DROP = 2    /* on the destination's side only */
};

/* The parts of a stage are sorted, and the first starts at the lowest 64-bit integer. */
typedef struct rst_part {
    rst_i64 first;
    rst_link stage;
    rst_u32 unused;
} rst_part;

/* Computes its terms in order, then k = form, then acts. rst_term[n_terms] trails it. Registers
 * keep their values from stage to stage. Stages may be shared, but form no cycle. A stage is safe
 * only for the positions that reach it: for others, its lookups may leave their buffers. */
typedef struct rst_stage {
    rst_record record;
    rst_u32 action;
    rst_u32 n_terms;
    rst_form form;
    rst_u32 slot;
    rst_u32 n_parts;
    rst_link parts; /* rst_part[n_parts] */
    rst_u32 unused;
} rst_stage;

#ifndef __OPENCL_C_VERSION__
static_assert(sizeof(rst_header) == 32 && offsetof(rst_header, workspace_bytes) == 24, "header");
static_assert(sizeof(rst_fault) == 24 && offsetof(rst_fault, position) == 8, "fault");
static_assert(sizeof(rst_dim) == 32 && offsetof(rst_dim, flags) == 24, "dim");
static_assert(sizeof(rst_check) == 40 && offsetof(rst_check, offset) == 24, "check");
static_assert(sizeof(rst_move) == 72 && offsetof(rst_move, count) == 40, "move");
static_assert(sizeof(rst_lookup) == 48 && offsetof(rst_lookup, strides) == 40, "lookup");
static_assert(sizeof(rst_box) == 104 && offsetof(rst_box, src_slot) == 88, "box");
static_assert(sizeof(rst_map) == 88 && offsetof(rst_map, src) == 72, "map");
static_assert(sizeof(rst_addend) == 16 && sizeof(rst_form) == 16 && sizeof(rst_part) == 16, "form");
static_assert(sizeof(rst_term) == 48 && offsetof(rst_term, fold) == 32, "term");
static_assert(sizeof(rst_stage) == 48 && offsetof(rst_stage, slot) == 32, "stage");

/* What a link leads to. */
static inline const void *rst_follow(const void *params, rst_link link) {
    return (const char *)params + link;
}

/* Entry `index` of the work list. Checks, boxes and maps all have `phase` and `rank` next. */
static inline const rst_record *rst_work(const void *params, rst_u32 index) {
    const rst_link *work = (const rst_link *)rst_follow(params, ((const rst_header *)params)->work);
    return (const rst_record *)rst_follow(params, work[index]);
}

/* The dimensions of a check, a box or a map. */
static inline const rst_dim *rst_dims(const rst_record *record) {
    if (record->kind == RST_RECORD_CHECK)
        return (const rst_dim *)((const rst_check *)record + 1);
    if (record->kind == RST_RECORD_BOX)
        return (const rst_dim *)((const rst_box *)record + 1);
    return (const rst_dim *)((const rst_map *)record + 1);
}
#endif

#endif
