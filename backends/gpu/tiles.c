/* The shape of a transposition's tiles, and how each side passes through local memory. */
#include "shape.h"

enum {
    /* Four vectors for each of 256 work-items, and room for several groups on a compute unit. */
    TILE_BYTES = 16384,
    /* Runs of this length on both sides fill their cache lines without a tile. */
    LONG_RUN = 128,
    /* Source elements this far apart share no memory transaction, in whatever order. */
    SPARSE_STRIDE = 64,
    /* Fewer accesses than this are not worth two barriers. */
    FEWEST_ACCESSES = 256,
    /* The smallest memory transaction. Rows of local memory that are multiples of it are padded. */
    SECTOR = 32,
    BANK = 4
};

struct tiling {
    const struct shape *shape;
    uint32_t unit;                     /* bytes that move as one */
    uint32_t order[2][MAX_DIMENSIONS]; /* each side's dimensions, by rising stride */
    uint64_t block[MAX_DIMENSIONS];    /* the tile's extents */
};

/* One way through local memory. The shapes' destination strides are the local ones. */
struct passage {
    struct shape shapes[2];
    rsti_tile_side sides[2];
    uint32_t local_bytes;
};

static int64_t stride_of(const struct tiling *tiling, uint32_t index, int side) {
    return tiling->shape->dimensions[index].strides[side];
}

static uint64_t extent_of(const struct tiling *tiling, uint32_t index) {
    return tiling->shape->dimensions[index].extent;
}

/* Subtracting 1 puts the dimensions that are broadcast last. */
static void sort_side(struct tiling *tiling, int side) {
    uint32_t *order = tiling->order[side];
    for (uint32_t next = 0; next < tiling->shape->rank; next++) {
        uint64_t key = magnitude(stride_of(tiling, next, side)) - 1;
        uint32_t place = next;
        for (; place > 0 && magnitude(stride_of(tiling, order[place - 1], side)) - 1 > key; place--)
            order[place] = order[place - 1];
        order[place] = next;
    }
}

/* Whether a copy in the destination's order would read short runs. */
static bool transposes(const struct tiling *tiling) {
    const uint32_t *source = tiling->order[SOURCE];
    if (magnitude(stride_of(tiling, *source, SOURCE)) >= SPARSE_STRIDE)
        return false;
    uint64_t run = tiling->unit;
    for (uint32_t i = 0; i < tiling->shape->rank && run < LONG_RUN; i++) {
        uint32_t index = tiling->order[DESTINATION][i];
        if (stride_of(tiling, index, SOURCE) != 0 && index != *source++)
            return true;
        run *= least(extent_of(tiling, index), LONG_RUN);
    }
    return false;
}

/* The length of a side's runs in the tile, and the dimension that ends them: the rank if none. */
static uint64_t run_length(const struct tiling *tiling, int side, uint32_t *ending) {
    uint64_t run = 1;
    for (uint32_t i = 0; i < tiling->shape->rank; i++) {
        *ending = tiling->order[side][i];
        run *= tiling->block[*ending];
        if (tiling->block[*ending] < extent_of(tiling, *ending))
            return run;
    }
    *ending = tiling->shape->rank;
    return run;
}

static bool grow(struct tiling *tiling, uint32_t index, uint64_t *bytes, uint64_t budget) {
    if (index == tiling->shape->rank)
        return false;
    uint64_t block = least(2 * tiling->block[index], extent_of(tiling, index));
    uint64_t grown = *bytes / tiling->block[index] * block;
    if (grown > budget)
        return false;
    tiling->block[index] = block;
    *bytes = grown;
    return true;
}

/* Doubles the shorter side's runs while the tile fits. Then evens out the tiles along each
 * dimension, so that the last overlaps little. */
static void choose_blocks(struct tiling *tiling, uint64_t budget) {
    for (uint32_t i = 0; i < tiling->shape->rank; i++)
        tiling->block[i] = 1;
    for (uint64_t bytes = tiling->unit;;) {
        uint32_t ending[2] = {0};
        uint64_t read = run_length(tiling, SOURCE, &ending[SOURCE]);
        uint64_t written = run_length(tiling, DESTINATION, &ending[DESTINATION]);
        int shorter = written <= read ? DESTINATION : SOURCE;
        if (!grow(tiling, ending[shorter], &bytes, budget) &&
            !grow(tiling, ending[!shorter], &bytes, budget))
            break;
    }
    uint64_t grain = SECTOR / tiling->unit;
    for (uint32_t i = 0; i < tiling->shape->rank; i++) {
        uint64_t extent = extent_of(tiling, i);
        uint64_t even = divide_up(extent, divide_up(extent, tiling->block[i]));
        tiling->block[i] = least(tiling->block[i], divide_up(even, grain) * grain);
    }
}

static uint32_t overlap_of(const struct tiling *tiling, uint32_t index) {
    uint64_t block = tiling->block[index];
    return (uint32_t)((block - extent_of(tiling, index) % block) % block);
}

/* Lays the tile out in one side's order, and returns its size. The other side's work-items step
 * along the first dimension in which the orders differ, so padding there spreads them over banks.
 */
static uint32_t lay_out(const struct tiling *tiling, int side, int64_t *strides) {
    const uint32_t *order = tiling->order[side];
    uint32_t common = 0;
    while (common + 1 < tiling->shape->rank && order[common] == tiling->order[!side][common])
        common++;
    uint64_t size = tiling->unit;
    for (uint32_t i = 0; i < tiling->shape->rank; i++) {
        if (order[i] == tiling->order[!side][common] && size % SECTOR == 0)
            size += greatest(BANK, tiling->unit);
        strides[order[i]] = (int64_t)size;
        size *= tiling->block[order[i]];
    }
    return (uint32_t)size;
}

/* Picks the widest access for a side, and makes its shape count those. `bits` has the alignment of
 * its first tile. */
static rsti_tile_side plan_side(const struct tiling *tiling, int side, uint64_t bits,
                                const int64_t *local, struct shape *shape) {
    shape->rank = 0;
    for (uint32_t i = 0; i < tiling->shape->rank; i++) {
        uint32_t index = tiling->order[side][i];
        int64_t stride = stride_of(tiling, index, side);
        rsti_gpu_extend(shape, (struct dimension){tiling->block[index], {stride, local[index]}});
        if (tiling->block[index] < extent_of(tiling, index))
            bits |= (tiling->block[index] | overlap_of(tiling, index)) * (uint64_t)stride;
    }
    uint32_t unit = tiling->unit;
    struct dimension *run = shape->dimensions;
    if (shape->rank == 0 || run->strides[SOURCE] != unit)
        return (rsti_tile_side){.width = unit, .piece = unit};

    /* The kernel has accesses of one piece, of a word, and of a vector. */
    uint32_t width = lowest_bit(bits | run->extent * unit | rsti_gpu_stride_bits(shape, SOURCE, 1));
    if (width < WIDEST_ACCESS)
        width = width >= BANK ? greatest(BANK, unit) : unit;
    rsti_tile_side result = {.width = width, .piece = unit, .step = run->strides[DESTINATION]};
    if (result.step == unit)
        result.piece = result.step =
            lowest_bit(width | rsti_gpu_stride_bits(shape, DESTINATION, 1));

    struct shape elements = *shape;
    int64_t units = width / unit;
    shape->rank = 0;
    rsti_gpu_extend(shape, (struct dimension){elements.dimensions->extent / (uint64_t)units,
                                              {width, elements.dimensions->strides[1] * units}});
    for (uint32_t i = 1; i < elements.rank; i++)
        rsti_gpu_extend(shape, elements.dimensions[i]);
    return result;
}

static void plan_passage(const struct builder *builder, const struct tiling *tiling,
                         const rsti_job *job, int layout, struct passage *passage) {
    int64_t local[MAX_DIMENSIONS];
    passage->local_bytes = lay_out(tiling, layout, local);
    const int64_t offsets[] = {job->src_offset, job->dst_offset};
    for (int side = SOURCE; side <= DESTINATION; side++)
        passage->sides[side] = plan_side(tiling, side, builder->alignment | (uint64_t)offsets[side],
                                         local, &passage->shapes[side]);
}

static uint32_t total_width(const struct passage *passage) {
    return passage->sides[SOURCE].width + passage->sides[DESTINATION].width;
}

static bool fits_32_bits(const struct passage *passage, int side) {
    return rsti_gpu_span(&passage->shapes[side], SOURCE) / passage->sides[side].width <= INT32_MAX;
}

static rsti_tile_side store_side(struct builder *builder, struct passage *passage, int side) {
    rsti_tile_side result = passage->sides[side];
    struct shape *shape = &passage->shapes[side];
    for (uint32_t i = 0; i < shape->rank; i++)
        shape->dimensions[i].strides[SOURCE] /= result.width;
    result.walk = rsti_gpu_store_walk(builder, shape, 1, false);
    result.count = (uint32_t)rsti_gpu_count(builder, shape);
    return result;
}

/* The axes from tile to tile, in the destination's order. Returns their number. */
static uint32_t list_corners(const struct tiling *tiling, rsti_axis *axes, uint64_t *n_tiles) {
    uint32_t rank = 0;
    *n_tiles = 1;
    for (uint32_t i = 0; i < tiling->shape->rank; i++) {
        uint32_t index = tiling->order[DESTINATION][i];
        uint64_t count = divide_up(extent_of(tiling, index), tiling->block[index]);
        if (count == 1)
            continue;
        rsti_axis *axis = &axes[rank++];
        *axis = rsti_gpu_axis(count, false);
        axis->src_stride = stride_of(tiling, index, SOURCE);
        axis->dst_stride = stride_of(tiling, index, DESTINATION);
        axis->block = (uint32_t)tiling->block[index];
        axis->overlap = overlap_of(tiling, index);
        *n_tiles *= count;
    }
    return rank;
}

bool rsti_gpu_tile_task(struct builder *builder, const struct shape *shape, struct task *task,
                        struct choice *choice) {
    if (shape->rank < 2 || task->job.end < FEWEST_ACCESSES || builder->limits.always_wide)
        return false;
    struct tiling tiling = {.shape = shape, .unit = task->job.width};
    sort_side(&tiling, SOURCE);
    sort_side(&tiling, DESTINATION);
    if (!transposes(&tiling))
        return false;
    /* Padding adds at most a half. */
    choose_blocks(&tiling, least(TILE_BYTES, builder->limits.local_bytes * 2 / 3));

    /* A side with short runs, such as three channels, has wide accesses only in its own layout. */
    struct passage passages[2];
    plan_passage(builder, &tiling, &task->job, SOURCE, &passages[SOURCE]);
    plan_passage(builder, &tiling, &task->job, DESTINATION, &passages[DESTINATION]);
    struct passage *passage = &passages[total_width(&passages[1]) > total_width(&passages[0])];

    rsti_axis corners[MAX_DIMENSIONS];
    uint64_t n_tiles = 0;
    uint32_t rank = list_corners(&tiling, corners, &n_tiles);
    if (n_tiles > INT32_MAX || !fits_32_bits(passage, SOURCE) ||
        !fits_32_bits(passage, DESTINATION))
        return false;

    rsti_tile tile;
    tile.read = store_side(builder, passage, SOURCE);
    tile.write = store_side(builder, passage, DESTINATION);
    task->kernel = KERNEL_TILE;
    task->local_bytes = passage->local_bytes;
    task->job.end = n_tiles;
    task->job.details = rsti_gpu_store(builder, &tile, sizeof tile);
    task->job.walk = (rsti_walk){rsti_gpu_store(builder, corners, rank * sizeof *corners), rank};
    choice->read_width = tile.read.width;
    choice->write_width = tile.write.width;
    return true;
}
