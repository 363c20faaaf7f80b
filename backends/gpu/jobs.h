/* The tables that the host derives from a plan's blob, and that the kernels read. This file
 * compiles as C11 and as OpenCL C. The tables follow the blob, so their links count from its start
 * too.
 *
 * A launch runs a list of jobs, so many boxes need one launch. A job is cut into blocks. The blocks
 * of a launch are numbered through, and each work-group does one. */
#ifndef RESTRIDE_KERNELS_JOBS_H
#define RESTRIDE_KERNELS_JOBS_H

#ifndef RESTRIDE_PARAMS_H
#include <restride/params.h>
#endif

enum {
    /* A block has this many positions for each work-item, so that several loads are in flight. */
    RSTI_ITEM_POSITIONS = 4,
    /* The bytes of the widest access, and of the alignment that it needs at least. */
    RSTI_VECTOR = 16,
    RSTI_WORD = 4,
    /* Slots from 1 up to this one are kernel arguments. */
    RSTI_LAST_DIRECT_SLOT = 8,
    /* The scratch memory and the mailbox start with the fault. The other slots follow here. */
    RSTI_ADDRESS_TABLE = 32
};

/* position / extent is mul_hi(position, magic) >> shift, for positions below 2^31 in 32-bit
 * arithmetic, or below 2^63 in 64-bit arithmetic. The magic number suits one of the two. */
typedef struct rsti_axis {
    rst_u64 extent;
    rst_u64 magic;
    rst_i64 src_stride;
    rst_i64 dst_stride;
    rst_u32 shift;
    /* Between tiles: they are `block` elements apart, but the last steps back by `overlap`, so that
     * every tile is whole. Within a tile: `block` is the number of the axis between tiles. */
    rst_u32 block;
    rst_u32 overlap;
    rst_u32 unused;
} rsti_axis;

/* Turns a position into two offsets. The fastest axis comes first. */
typedef struct rsti_walk {
    rst_link axes; /* rsti_axis[rank] */
    rst_u32 rank;
} rsti_walk;

/* A box's lookup. The source side of its walk leads to the index, in bytes. */
typedef struct rsti_probe {
    rst_lookup lookup; /* `stride` counts accesses, and `fill` leads to an aligned copy */
    rst_u64 reciprocal;
    rsti_walk walk;
} rsti_probe;

/* Spreads the words of a tile over the banks of local memory, within each 128 bytes. */
typedef struct rsti_swizzle {
    rst_u32 near_mask, far_mask, far_shift;
} rsti_swizzle;

#define RSTI_SWIZZLED(swizzle, offset)                                                             \
    ((offset) ^ ((offset) >> 5 & (swizzle).near_mask) ^                                            \
     ((offset) >> (swizzle).far_shift & (swizzle).far_mask))

/* The byte at which work-item `number` starts to take its vector apart. If every eighth starts a
 * word later, neighbouring vectors need no swizzle. */
#define RSTI_SKEW(skew_mask, number) ((number) >> 1 & (skew_mask))

/* How a tile is read into local memory, or written from it. It is cut into runs, which are
 * contiguous in global memory, and those into pieces, which are contiguous in local memory too.
 * Vectors cover the whole words of a run. Its two ends, or all of a short run, move as single
 * pieces. In the walks, source strides are global and destination strides local, both in bytes. */
typedef struct rsti_side {
    rsti_walk runs;
    rsti_walk pieces;           /* of a run */
    rsti_axis vectors, singles; /* in each run */
    rst_u32 n_vectors, n_singles;
    rst_u32 run_bytes;
    rst_u32 piece;                     /* 1, 2 or 4 bytes */
    rst_u32 global_start, local_start; /* of the first run, from the tile's corner; signed */
    rst_u32 is_aligned;                /* every vector is, to 16 bytes */
    /* If not 0, each local word holds a piece of several runs, which are this far apart in global
     * memory. `runs` leads to the first, and a work-item writes a vector of each. */
    rst_u32 sibling_stride;
    rsti_swizzle swizzle;
    rst_u32 skew_mask; /* 0 or 12: see RSTI_SKEW */
} rsti_side;

typedef struct rsti_tile {
    rsti_side read;
    rsti_side write;
} rsti_tile;

enum {
    RSTI_ARRAY_ALIGNED = 1, /* every element is, to its size or to a word */
    RSTI_ARRAY_DENSE = 2,   /* a work-item's elements are neighbours, and start at a word */
    RSTI_ARRAY_VECTORS = 4, /* and at a multiple of 16 bytes */
    RSTI_ARRAY_STAGED = 8,  /* `details` is the rsti_side that reads its tile into local memory */
    /* The walks give a position of the box or map whose rsti_job is at `details`. */
    RSTI_ARRAY_INDEXED = 16,
    RSTI_ARRAY_POSITION = 32, /* as RST_MOVE_POSITION */
    /* One element of up to 8 bytes serves all positions, and takes the place of the corner. A
     * float64, or each part of a complex128, may be rounded to float32 on the way. */
    RSTI_ARRAY_SCALAR = 64,
    RSTI_ARRAY_TO_NEAREST = 128,
    RSTI_ARRAY_TO_ODD = 256
};

/* An operand of a compute record, or its destination. Only the source strides of its walks count.
 */
typedef struct rsti_array {
    rst_i64 offset;
    rsti_walk corners; /* from a tile's number to its first element */
    rsti_walk walk;    /* from there to a position in the tile; local if it is staged */
    rst_u32 slot;
    rst_u32 bytes; /* of an element */
    rst_u32 flags;
    rst_link details;
    rst_u32 region; /* of local memory, if it is staged */
    rst_u32 origin; /* of `walk` in that region */
} rsti_array;

/* Local memory holds the staged tiles, the corners of all arrays, and the registers of maps. */
typedef struct rsti_compute {
    rst_link arrays; /* rsti_array[n_operands + 1]: the destination is the last */
    rst_u32 n_operands;
    rst_link instructions;
    rst_u32 n_instructions;
    rsti_walk overlaps; /* of a tile's positions: finds those that an earlier tile has */
    rst_u32 n_positions;
    rst_u32 corners, registers; /* offsets in local memory */
} rsti_compute;

/* What a scatter finds out about one of its keys, which are the first elements of its rows. */
typedef struct rsti_entry {
    rst_u64 to; /* 0 if it is dropped, or another key owns the destination */
    rst_u64 from;
} rsti_entry;

/* A scatter's share of the scratch memory is a counter of this size, an entry for each key, and as
 * many spare ones. */
enum { RSTI_COUNTER_BYTES = 16 };

enum {
    RSTI_JOB_WIDE = 1,    /* 64-bit arithmetic, for kernels that have both */
    RSTI_JOB_RUNS = 2,    /* a copy's or a gather's position is one access of an rsti_runs */
    RSTI_JOB_ENTRIES = 4, /* a gather or map writes an entry for each position, and moves nothing */
    RSTI_JOB_COUNTED = 8, /* a scatter has only the entries that its counter counts */
    RSTI_JOB_POSITION = 16 /* a source's offset does not count from its slot's address */
};

/* How rows that are contiguous in the destination move in accesses wider than their alignment. */
typedef struct rsti_runs {
    rst_u64 bytes; /* of a run */
    rst_i64 step;  /* bytes from one element of the source to the next */
    rst_u32 store; /* bytes in an access */
    /* 0 if runs are whole words. Otherwise accesses keep this far from both ends, so that the words
     * that they load lie inside, and twice as much moves element by element at each end. */
    rst_u32 margin;
    rst_u32 loads_aligned, stores_aligned; /* to 16 bytes */
} rsti_runs;

typedef struct rsti_job {
    rst_u64 first_block;
    rst_u64 first, end;             /* positions, or tiles */
    rst_i64 src_offset, dst_offset; /* a scatter's lead to entries, in the scratch memory */
    rst_u32 src_slot, dst_slot;
    rsti_walk walk; /* a copy's and a gather's strides count accesses, and the others' bytes */
    rst_link record;
    rst_u32 flags;
    rst_u32 width; /* bytes in an access; for a sort, the length of the sorted lists */
    /* A gather's rsti_probe[n_details], the rsti_tile, or the rsti_compute. */
    rst_link details;
    rst_u32 n_details; /* or how many lists a sort merges, or how often a swap is tried */
    rst_link runs;
    rst_u32 entries, n_keys; /* of a scatter in this round */
    rsti_walk fill_walk;     /* a gather's: to the access's offset in a fill value */
    rsti_axis row_length;    /* the positions of each key of a scatter, or of each run */
} rsti_job;

typedef struct rsti_launch {
    rst_u64 first_block; /* a grid has its limit, so the jobs may need several launches */
    rst_u64 n_blocks;    /* of all the jobs */
    rst_link jobs;       /* rsti_job[n_jobs] */
    rst_u32 n_jobs;
    rst_u32 block_shift; /* log2 of the positions in a block */
    /* The jobs are equally long and take turns, so that those that share cache lines meet there. */
    rst_u32 interleaved;
    rst_u32 guarded; /* it does nothing if an earlier check has failed */
    /* Of checks. */
    rst_u32 mails;      /* the fault goes to the mailbox too */
    rst_u32 partials;   /* the offset of rst_u64[groups] in the scratch memory */
    rst_u32 n_partials; /* of the launch that sums up the groups; otherwise 0 */
} rsti_launch;

#endif
