/* Tiles, for transpositions and for compute records: their shape, and their way through local
 * memory. */
#ifndef RESTRIDE_KERNELS_TILING_H
#define RESTRIDE_KERNELS_TILING_H

#include "shape.h"

enum {
    /* Intel's driver hands out local memory in steps, and the one after this is 24 or 32 KiB. */
    TILE_BYTES = 16384,
    /* Runs of this length on both sides fill their cache lines without a tile. */
    LONG_RUN = 128,
    /* Local memory has this many banks of a word, and as many work-items reach them at once. */
    N_BANKS = 32,
    BANK_ROW = N_BANKS * RSTI_WORD
};

struct tiling {
    const struct shape *shape;      /* of elements, in the destination's order */
    uint32_t bytes[N_STRIDES];      /* of each side's element; 0 for a side that has no say */
    uint64_t block[MAX_DIMENSIONS]; /* the tile's extents */
};

/* A tile in local memory. What is broadcast is there once. */
struct layout {
    int64_t strides[MAX_DIMENSIONS];
    uint32_t origin; /* of the tile's first element */
    uint32_t bytes;  /* a multiple of BANK_ROW */
    int skewed;      /* the side that has a skew, or -1 */
};

/* How work-items go through a tile in local memory: each takes `per_item` pieces of one run, one at
 * a time. The shapes' destination strides are the local ones. */
struct pattern {
    const struct shape *runs, *pieces;
    uint32_t origin, per_item, skew_mask;
};

/* Of a shape that lies in one tile. */
static inline uint32_t count_positions(const struct shape *shape) {
    uint32_t count = 1;
    for (uint32_t i = 0; i < shape->rank; i++)
        count *= shape->dimensions[i].extent;
    return count;
}

/* tiling.c */

/* A side's dimensions by rising stride, with those that are broadcast last. */
void rsti_gpu_sort_side(const struct shape *shape, int side, uint32_t *order);
/* Whether going in the destination's order would read short runs of a side. */
bool rsti_gpu_transposes(const struct shape *shape, int side, uint32_t bytes);
/* Makes the runs of the sides that have a say long, and keeps all offsets in a tile to 32 bits. */
void rsti_gpu_choose_blocks(struct tiling *tiling, uint64_t most_elements);
/* How far the last tile along a dimension steps back. */
uint32_t rsti_gpu_overlap(const struct tiling *tiling, uint32_t index);
uint64_t rsti_gpu_count_tiles(const struct tiling *tiling);
/* The steps from tile to tile on one side, ORed: their lowest bit is their alignment. */
uint64_t rsti_gpu_corner_bits(const struct tiling *tiling, int side);
/* The walk from tile to tile, with `side` as its source. */
rsti_walk rsti_gpu_store_corners(struct builder *builder, const struct tiling *tiling, int side,
                                 bool wide);

/* sides.c */

/* An rsti_side, before its walks are stored. */
struct side {
    rsti_side planned;
    struct shape runs, pieces;
    uint32_t alignment; /* that it needs of its slot */
};

/* Makes layout `number` for the elements of `source`, of those that are worth a try. False if
 * there are no more. The first is the smallest, and usually has no bank conflicts. */
bool rsti_gpu_lay_out(const struct tiling *tiling, int source, uint32_t number,
                      struct layout *layout);
/* `bits` has the alignment of the side's first element. */
void rsti_gpu_plan_side(const struct tiling *tiling, int side, uint64_t bits,
                        const struct layout *layout, struct side *result);
struct pattern rsti_gpu_side_pattern(const struct side *side);
rsti_side rsti_gpu_store_side(struct builder *builder, const struct side *side, uint32_t slot,
                              rsti_swizzle swizzle);

/* swizzles.c: the swizzle under which two patterns have the fewest bank conflicts, and a measure of
 * those, which is 0 for none. */
uint32_t rsti_gpu_choose_swizzle(const struct pattern patterns[2], rsti_swizzle *best);

#endif
