/* The tables that the host derives from a plan's blob, and that the kernels read. This file
 * compiles as C11 and as OpenCL C. The tables follow the blob, so their links count from its start
 * too.
 *
 * A launch runs a list of jobs, so many boxes need one launch. A job is cut into blocks. The blocks
 * of a launch are numbered through, and its groups take turns at them, so any grid will do. */
#ifndef RESTRIDE_KERNELS_JOBS_H
#define RESTRIDE_KERNELS_JOBS_H

#ifndef RESTRIDE_PARAMS_H
#include <restride/params.h>
#endif

enum {
    /* A block has this many positions for each work-item, so that several loads are in flight. */
    RSTI_ITEM_POSITIONS = 4,
    /* The elements that a packing copy joins into one store. */
    RSTI_PACK = 4,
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
    /* Between tiles only: they are `block` elements apart, but the last steps back by `overlap`, so
     * that every tile is whole. */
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

/* How a tile is read into local memory, or written from it. */
typedef struct rsti_tile_side {
    rsti_walk walk; /* source strides: global, in accesses; destination strides: local, in bytes */
    rst_u32 count;  /* of accesses */
    rst_u32 width;  /* bytes in an access */
    rst_u32 piece;  /* in local memory, an access is pieces of this many bytes */
    rst_u32 step;   /* and they are this far apart */
} rsti_tile_side;

typedef struct rsti_tile {
    rsti_tile_side read;
    rsti_tile_side write;
} rsti_tile;

/* What a scatter finds out about one of its keys, which are the first elements of its rows. */
typedef struct rsti_entry {
    rst_u64 to; /* 0 if it is dropped, or another key owns the destination */
    rst_u64 from;
} rsti_entry;

enum {
    RSTI_JOB_WIDE = 1,   /* 64-bit arithmetic, for kernels that have both */
    RSTI_JOB_PACK = 2,   /* a copy's position is RSTI_PACK elements */
    RSTI_JOB_ENTRIES = 4 /* a gather or map writes an entry for each position, and moves nothing */
};

typedef struct rsti_job {
    rst_u64 first_block;
    rst_u64 first, end; /* positions */
    rst_i64 src_offset, dst_offset;
    rst_u32 src_slot, dst_slot;
    rsti_walk walk; /* a copy's and a gather's strides count accesses, and the others' bytes */
    rst_link record;
    rst_u32 flags;
    rst_u32 width;        /* bytes in an access */
    rst_link details;     /* a gather's rsti_probe[n_details], or the rsti_tile */
    rst_u32 n_details;    /* for the kernels of a scatter: its keys in this round */
    rst_u32 first_entry;  /* of those keys */
    rsti_walk fill_walk;  /* a gather's: to the access's offset in a fill value */
    rst_i64 pack_stride;  /* bytes between the sources of a pack */
    rsti_axis row_length; /* a scatter's: the positions of each key */
} rsti_job;

typedef struct rsti_launch {
    rst_u64 n_blocks;
    rst_link jobs; /* rsti_job[n_jobs] */
    rst_u32 n_jobs;
    rst_u32 block_shift; /* log2 of the positions in a block */
    rst_u32 guarded;     /* it does nothing if an earlier check has failed */
    rst_u32 n_partials;  /* of the launch that sums up a check's groups; otherwise 0 */
    /* Offsets in the scratch memory. */
    rst_u32 partials; /* rst_u64[groups] */
    rst_u32 entries;  /* rsti_entry[keys] */
    rst_u32 chains;   /* rst_u32[keys] */
    rst_u32 buckets;  /* rst_u32[2 * keys] */
    rst_u32 mails;    /* a check writes its fault to the mailbox too */
} rsti_launch;

#endif
