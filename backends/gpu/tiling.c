/* The shape of tiles. */
#include "tiling.h"

enum {
    /* Source elements this far apart share no memory transaction, in whatever order. */
    SPARSE_STRIDE = 64,
    /* The smallest memory transaction. */
    SECTOR = 32,
    /* Tiles may overlap by one part in this many. Along runs, a power of two is worth more. */
    RUN_OVERLAP = 10,
    OTHER_OVERLAP = 32
};

struct growth {
    struct tiling *tiling;
    uint32_t orders[N_STRIDES][MAX_DIMENSIONS];
    bool is_done[MAX_DIMENSIONS];
    uint64_t spans[N_STRIDES];
    uint64_t elements;
};

static int64_t stride_of(const struct shape *shape, uint32_t index, int side) {
    return shape->dimensions[index].strides[side];
}

static uint64_t extent_of(const struct tiling *tiling, uint32_t index) {
    return tiling->shape->dimensions[index].extent;
}

/* Subtracting 1 makes a stride of 0 the largest. */
void rsti_gpu_sort_side(const struct shape *shape, int side, uint32_t *order) {
    for (uint32_t next = 0; next < shape->rank; next++) {
        uint64_t key = magnitude(stride_of(shape, next, side)) - 1;
        uint32_t place = next;
        for (; place > 0 && magnitude(stride_of(shape, order[place - 1], side)) - 1 > key; place--)
            order[place] = order[place - 1];
        order[place] = next;
    }
}

bool rsti_gpu_transposes(const struct shape *shape, int side, uint32_t bytes) {
    uint32_t order[MAX_DIMENSIONS] = {0};
    rsti_gpu_sort_side(shape, side, order);
    if (shape->rank < 2 ||
        magnitude(stride_of(shape, *order, side)) >= greatest(SPARSE_STRIDE, bytes + 1))
        return false;
    const uint32_t *next = order;
    uint64_t run = bytes;
    for (uint32_t index = 0; index < shape->rank && run < LONG_RUN; index++) {
        if (stride_of(shape, index, side) != 0 && index != *next++)
            return true;
        run *= least(shape->dimensions[index].extent, LONG_RUN);
    }
    return false;
}

/* The dimension that ends the shortest run of any side and can still grow; the rank if none can. */
static uint32_t next_to_grow(const struct growth *growth) {
    const struct tiling *tiling = growth->tiling;
    uint32_t chosen = tiling->shape->rank;
    uint64_t shortest = UINT64_MAX;
    for (int side = 0; side < N_STRIDES; side++) {
        uint64_t run = tiling->bytes[side];
        for (uint32_t i = 0; run > 0 && i < tiling->shape->rank; i++) {
            uint32_t index = growth->orders[side][i];
            if (stride_of(tiling->shape, index, side) == 0)
                break;
            run *= tiling->block[index];
            if (growth->is_done[index])
                continue;
            if (run < shortest || (run == shortest && side == DESTINATION)) {
                shortest = run;
                chosen = index;
            }
            break;
        }
    }
    return chosen;
}

/* Doubles the tile along one dimension if it can. */
static void grow(struct growth *growth, uint32_t index, uint64_t most_elements) {
    struct tiling *tiling = growth->tiling;
    uint64_t block = least(2 * tiling->block[index], extent_of(tiling, index));
    uint64_t elements = growth->elements / tiling->block[index] * block;
    bool fits = elements <= most_elements;
    uint64_t spans[N_STRIDES];
    for (int side = 0; side < N_STRIDES; side++) {
        spans[side] = add_span(growth->spans[side], block - tiling->block[index],
                               stride_of(tiling->shape, index, side));
        fits &= spans[side] <= INT32_MAX - TILE_BYTES;
    }
    growth->is_done[index] = !fits || block == extent_of(tiling, index);
    if (!fits)
        return;
    tiling->block[index] = block;
    growth->elements = elements;
    for (int side = 0; side < N_STRIDES; side++)
        growth->spans[side] = spans[side];
}

static uint64_t overlap_with(uint64_t extent, uint64_t block) {
    return (block - extent % block) % block;
}

/* Shrinks a block by up to half, so that the last tile overlaps little. Along runs, blocks are
 * whole sectors, and half a block comes first since it suits the banks of local memory. */
static uint64_t even_out(const struct tiling *tiling, uint32_t index) {
    uint64_t extent = extent_of(tiling, index);
    uint64_t block = tiling->block[index];
    uint64_t grain = 1;
    for (int side = 0; side < N_STRIDES; side++)
        if (tiling->bytes[side] &&
            magnitude(stride_of(tiling->shape, index, side)) == tiling->bytes[side])
            grain = greatest(grain, greatest(SECTOR / lowest_bit(SECTOR | tiling->bytes[side]), 4));
    uint64_t allowed = extent / (grain > 1 ? RUN_OVERLAP : OTHER_OVERLAP);
    if (overlap_with(extent, block) <= allowed)
        return block;
    if (grain > 1 && block >= 8 * grain && overlap_with(extent, block / 2) <= allowed)
        return block / 2;
    uint64_t best = block;
    for (uint64_t tried = block - grain; tried < block && 2 * tried >= block; tried -= grain)
        if (overlap_with(extent, best) > greatest(allowed, overlap_with(extent, tried)))
            best = tried;
    return best;
}

void rsti_gpu_choose_blocks(struct tiling *tiling, uint64_t most_elements) {
    uint32_t rank = tiling->shape->rank;
    struct growth growth = {tiling, .elements = 1};
    for (int side = 0; side < N_STRIDES; side++)
        if (tiling->bytes[side])
            rsti_gpu_sort_side(tiling->shape, side, growth.orders[side]);
    for (uint32_t index = 0; index < rank; index++)
        tiling->block[index] = 1;
    for (uint32_t index; (index = next_to_grow(&growth)) < rank;)
        grow(&growth, index, most_elements);
    for (uint32_t index = 0; index < rank; index++)
        tiling->block[index] = even_out(tiling, index);
}

uint32_t rsti_gpu_overlap(const struct tiling *tiling, uint32_t index) {
    return (uint32_t)overlap_with(extent_of(tiling, index), tiling->block[index]);
}

uint64_t rsti_gpu_count_tiles(const struct tiling *tiling) {
    uint64_t count = 1;
    for (uint32_t index = 0; index < tiling->shape->rank; index++)
        count *= divide_up(extent_of(tiling, index), tiling->block[index]);
    return count;
}

uint64_t rsti_gpu_corner_bits(const struct tiling *tiling, int side) {
    uint64_t bits = 0;
    for (uint32_t index = 0; index < tiling->shape->rank; index++)
        if (tiling->block[index] < extent_of(tiling, index))
            bits |= (tiling->block[index] | rsti_gpu_overlap(tiling, index)) *
                    (uint64_t)stride_of(tiling->shape, index, side);
    return bits;
}

rsti_walk rsti_gpu_store_corners(struct builder *builder, const struct tiling *tiling, int side,
                                 bool wide) {
    rsti_axis axes[MAX_DIMENSIONS];
    uint32_t rank = 0;
    for (uint32_t index = 0; index < tiling->shape->rank; index++) {
        uint64_t count = divide_up(extent_of(tiling, index), tiling->block[index]);
        if (count == 1)
            continue;
        rsti_axis *axis = &axes[rank++];
        *axis = rsti_gpu_axis(count, wide);
        axis->src_stride = stride_of(tiling->shape, index, side);
        axis->dst_stride = stride_of(tiling->shape, index, DESTINATION);
        axis->block = (uint32_t)tiling->block[index];
        axis->overlap = rsti_gpu_overlap(tiling, index);
    }
    return (rsti_walk){rsti_gpu_store(builder, axes, rank * sizeof *axes), rank};
}
