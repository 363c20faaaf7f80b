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
 *             compute:  destination element = program(each operand's source element)
 *
 * Records with the same `phase` are neighbours in the list and independent: they may run at once,
 * and none writes what another reads or writes. Nor does a record read a source element or an index
 * that it writes, except under RST_MOVE_IN_PLACE. A phase holds checks only, or none. No check
 * comes after a write to an output.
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
    RST_RECORD_TABLE = 6, /* plain data that others link into: lists, forms, constants */
    RST_RECORD_COMPUTE = 7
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
#define RST_PARAMS_MAX_OPERANDS 16   /* of a compute record, constants included */
#define RST_PARAMS_MAX_INSTRUCTIONS 96
#define RST_PARAMS_MAX_DEPTH 4 /* of a program's stack */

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
    rst_link work; /* rst_link[n_work]: checks, boxes, maps and compute records */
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
    rst_i64 src_stride; /* 0 in a map and in a compute record */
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
    RST_MOVE_SWAPPED = 2, /* numbers are in the other byte order */
    /* With RST_MOVE_ORDERED, and an operation other than RST_COMBINE_SET: all positions must take
     * effect, but in any order. A backend may ignore this. */
    RST_MOVE_ANY_ORDER = 4,
    /* Of a compute record: some operand is the destination's element at the same position. So each
     * element must be written just once, after all of its operands were read. */
    RST_MOVE_IN_PLACE = 8,
    /* Of an operand: its element is the source's offset itself, as a 64-bit integer, and no source
     * slot is read. Its lookups are read as usual. As a box, it has no guard. */
    RST_MOVE_POSITION = 16,
    /* Boxes without lookups that make elements trade places by way of the workspace. A backend may
     * ignore these. Or it may skip all that are EXCHANGED, and swap the source and the destination
     * of each EXCHANGE. Those with only such boxes between them are then independent. */
    RST_MOVE_EXCHANGE = 32,
    RST_MOVE_EXCHANGED = 64
};

/* What boxes, maps and compute records start with. rst_dim[rank] trails the whole record's struct.
 */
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

/* What a value of a program is, in the host's byte order. A bool is a byte, and true unless it is
 * 0. A bool that is computed is 0 or 1. */
enum {
    RST_TYPE_BOOL = 0,
    RST_TYPE_I8 = 1,
    RST_TYPE_I16 = 2,
    RST_TYPE_I32 = 3,
    RST_TYPE_I64 = 4,
    RST_TYPE_U8 = 5,
    RST_TYPE_U16 = 6,
    RST_TYPE_U32 = 7,
    RST_TYPE_U64 = 8,
    RST_TYPE_F8_E4M3FN = 9,
    RST_TYPE_F8_E5M2 = 10,
    RST_TYPE_F16 = 11,
    RST_TYPE_BF16 = 12,
    RST_TYPE_F32 = 13,
    RST_TYPE_F64 = 14,
    RST_TYPE_C64 = 15,
    RST_TYPE_C128 = 16,
    RST_TYPE_COUNT = 17
};

static inline rst_u32 rst_type_bytes(rst_u32 type) {
    /* Two bits for each type: the logarithm of its size. */
    return type == RST_TYPE_C128 ? 16 : 1U << (0xf9439390U >> 2 * type & 3);
}

/* What an instruction does, and to which types: I the integers, F float16, bfloat16, float32 and
 * float64, and C the complex ones. `a` was pushed before `b`.
 *
 * Each rounds once, to nearest even, to its result's type. Nothing is fused, denormals are kept,
 * integers wrap, and nothing traps. A NaN that is computed may be any NaN. Those marked "bits" keep
 * every bit of what they pass on. */
enum {
    /* Pushes the element of `operand`, which has the type's size. Any type; bits. */
    RST_DO_LOAD = 0,
    /* Exchanges the top two values, whatever their types. `type` is the one that was on top. */
    RST_DO_EXCHANGE = 1,
    /* Pops b, a and a bool, and pushes a if that is true, or else b. Any type; bits. */
    RST_DO_SELECT = 2,

    /* These replace the top value. */
    /* Any type to another, but C only to C. To bool: whether it is not 0. A float to an integer:
     * truncates and saturates, and NaN gives 0. Too large for float8_e4m3fn gives NaN. */
    RST_DO_CONVERT = 3,
    RST_DO_REINTERPRET = 4, /* any type to another of its size; bits */
    RST_DO_SWAP_BYTES = 5,  /* I F C, of 2 bytes or more; each part of C by itself; bits */
    RST_DO_REAL = 6,        /* C to its float; bits */
    RST_DO_IMAG = 7,        /* likewise */
    RST_DO_NEGATE = 8,      /* I F C */
    RST_DO_INVERT = 9,      /* I */
    RST_DO_ABS = 10,        /* signed I, F */
    RST_DO_CONJ = 11,       /* C */
    RST_DO_RINT = 12,       /* F C */
    RST_DO_FLOOR = 13,      /* F */
    RST_DO_CEIL = 14,       /* F */

    /* These pop b and a, both of `type`, and push the result. */
    RST_DO_ADD = 15,      /* I F C */
    RST_DO_SUBTRACT = 16, /* I F C */
    /* I F C. For C, (a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re): six roundings. */
    RST_DO_MULTIPLY = 17,
    RST_DO_DIVIDE = 18,       /* F C. For C, (a.re * r, a.im * r), where r = 1 / b.re. */
    RST_DO_FLOOR_DIVIDE = 19, /* I; 0 if b is 0 */
    RST_DO_REMAINDER = 20,    /* I; with the sign of b, and 0 if b is 0 */
    RST_DO_AND = 21,          /* I */
    RST_DO_OR = 22,           /* I */
    RST_DO_XOR = 23,          /* I */
    /* I. A count that is negative, or the width or more, shifts every bit out. To the right, a
     * signed type shifts its sign in. */
    RST_DO_SHIFT_LEFT = 24,
    RST_DO_SHIFT_RIGHT = 25,
    RST_DO_LESS = 26, /* I F, to bool; likewise the next three */
    RST_DO_LESS_EQUAL = 27,
    RST_DO_GREATER = 28,
    RST_DO_GREATER_EQUAL = 29,
    RST_DO_EQUAL = 30,     /* I F C, to bool */
    RST_DO_NOT_EQUAL = 31, /* likewise */
    RST_DO_MINIMUM = 32,   /* I F: a if a < b or a is NaN, or else b; bits */
    RST_DO_MAXIMUM = 33,   /* I F: a if a > b or a is NaN, or else b; bits */
    RST_DO_COUNT = 34
};

typedef struct rst_instruction {
    rst_u32 action;  /* RST_DO_... */
    rst_u32 type;    /* of what it works on */
    rst_u32 result;  /* the type that is on top afterwards */
    rst_u32 operand; /* RST_DO_LOAD's; otherwise 0 */
} rst_instruction;

/* Conversions and arithmetic. At position i, the program runs on an empty stack and leaves one
 * value, of element_bytes. Its bits go to dst_offset + sum(i[d] * dims[d].dst_stride).
 *
 * The operation is RST_COMBINE_SET, and the record is never ordered, so its dimensions are sorted
 * by falling dst_stride, all positive. (The planner turns a combining assignment into a program
 * that loads its destination. Computed indices, and computed values for a scatter, reach ordinary
 * boxes and maps through the workspace.)
 *
 * An operand is a box or a map that is not in the work list, and has the same extents. Its element
 * at position i is what it would move there. Nothing is written to its destination, whose slot
 * means nothing, but which is laid out as a dense row-major array from offset 0. A constant, a
 * scalar and a broadcast are boxes with source strides of 0. Each operand is loaded once or more.
 *
 * A join or a pad of computed parts becomes a record for each part. Where it cannot be cut, the
 * program selects, and the operands of the parts that are not chosen read a constant. */
typedef struct rst_compute {
    rst_move move;
    rst_i64 dst_offset;
    rst_u32 n_operands;
    rst_link operands; /* rst_link[n_operands] */
    rst_u32 n_instructions;
    rst_link instructions; /* rst_instruction[n_instructions] */
    rst_u32 depth;         /* the most values that the stack holds */
    rst_u32 types;         /* bit t is set if some instruction names type t */
} rst_compute;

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
static_assert(sizeof(rst_compute) == 104 && offsetof(rst_compute, n_operands) == 80, "compute");
static_assert(sizeof(rst_instruction) == 16, "instruction");

/* What a link leads to. */
static inline const void *rst_follow(const void *params, rst_link link) {
    return (const char *)params + link;
}

/* Entry `index` of the work list. All its kinds have `phase` and `rank` next. */
static inline const rst_record *rst_work(const void *params, rst_u32 index) {
    const rst_link *work = (const rst_link *)rst_follow(params, ((const rst_header *)params)->work);
    return (const rst_record *)rst_follow(params, work[index]);
}

/* The dimensions of a check, a box, a map or a compute record. */
static inline const rst_dim *rst_dims(const rst_record *record) {
    if (record->kind == RST_RECORD_CHECK)
        return (const rst_dim *)((const rst_check *)record + 1);
    if (record->kind == RST_RECORD_BOX)
        return (const rst_dim *)((const rst_box *)record + 1);
    if (record->kind == RST_RECORD_COMPUTE)
        return (const rst_dim *)((const rst_compute *)record + 1);
    return (const rst_dim *)((const rst_map *)record + 1);
}

/* The box or map that is operand `index` of a compute record. */
static inline const rst_move *rst_operand(const void *params, const rst_compute *compute,
                                          rst_u32 index) {
    const rst_link *operands = (const rst_link *)rst_follow(params, compute->operands);
    return (const rst_move *)rst_follow(params, operands[index]);
}

static inline const rst_instruction *rst_instructions(const void *params,
                                                      const rst_compute *compute) {
    return (const rst_instruction *)rst_follow(params, compute->instructions);
}
#endif

#endif
