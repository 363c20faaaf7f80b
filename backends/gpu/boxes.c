/* The jobs of records that one launch runs: checks, maps, and boxes that only move. */
#include "shape.h"

#include <restride/positions.h>

#include <string.h>

static void add_dimensions(const struct builder *builder, const rst_record *record, uint32_t rank,
                           struct shape *shape) {
    for (uint32_t left = rank; left > 0; left--)
        rsti_gpu_extend(shape, rsti_gpu_dimension(builder, record, left - 1));
}

struct task rsti_gpu_check_task(struct builder *builder, const rst_check *check) {
    struct shape shape;
    shape.rank = 0;
    add_dimensions(builder, &check->record, check->rank, &shape);
    uint64_t count = rsti_gpu_count(builder, &shape);
    bool wide = rsti_gpu_is_wide(builder, count);
    return (struct task){
        .kernel = KERNEL_CHECK,
        .item_bytes = sizeof(uint64_t),
        .job = {.end = count,
                .src_offset = check->offset,
                .src_slot = check->slot,
                .walk = rsti_gpu_store_walk(builder, &shape, 1, wide),
                .record = link_to(builder, check),
                .flags = wide ? RSTI_JOB_WIDE : 0},
    };
}

struct task rsti_gpu_map_task(struct builder *builder, const rst_map *map, bool wide) {
    /* Each dimension has its register, so none are merged. */
    struct shape shape;
    shape.rank = map->move.rank;
    for (uint32_t i = 0; i < shape.rank; i++)
        shape.dimensions[i] = rsti_gpu_dimension(builder, &map->move.record, shape.rank - 1 - i);
    uint64_t count = (uint64_t)map->move.count;
    wide |= !(map->flags & RST_MAP_NARROW) || rsti_gpu_is_wide(builder, count);
    return (struct task){
        .kernel = KERNEL_MAP32 + wide,
        .item_bytes = map->n_registers * (wide ? sizeof(uint64_t) : sizeof(uint32_t)),
        .job = {.end = count,
                .walk = rsti_gpu_store_walk(builder, &shape, 1, wide),
                .record = link_to(builder, map)},
    };
}

static rsti_job start_job(struct builder *builder, const rst_box *box, const struct shape *shape,
                          uint32_t width) {
    return (rsti_job){
        .end = rsti_gpu_count(builder, shape),
        .src_offset = box->src_offset,
        .dst_offset = box->dst_offset,
        .src_slot = box->src_slot,
        .dst_slot = box->move.dst_slot,
        .record = link_to(builder, box),
        .width = width,
    };
}

static bool needs_wide(struct builder *builder, const rst_box *box, const struct shape *shape,
                       uint32_t width) {
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    uint64_t spans[] = {rsti_gpu_span(shape, SOURCE), rsti_gpu_span(shape, DESTINATION)};
    uint64_t size = rsti_gpu_count(builder, shape);
    for (uint32_t i = 0; i < box->n_lookups; i++) {
        uint64_t *span = &spans[lookups[i].side == RST_SIDE_SOURCE ? SOURCE : DESTINATION];
        *span = add_span(*span, (uint64_t)lookups[i].length - 1, lookups[i].stride);
        size = greatest(size, (uint64_t)lookups[i].length);
        size = greatest(size, rsti_gpu_span(shape, FIRST_LOOKUP + (int)i));
    }
    return rsti_gpu_is_wide(builder, greatest(size, greatest(spans[0], spans[1]) / width));
}

/* An aligned copy of a fill value. A small one is repeated, since an access may hold several. */
static rst_link store_fill(struct builder *builder, rst_link fill, uint32_t bytes) {
    const char *value = rst_follow(builder->params, fill);
    if (RSTI_VECTOR % bytes != 0)
        return rsti_gpu_store(builder, value, bytes);
    char repeated[RSTI_VECTOR];
    for (uint32_t done = 0; done < RSTI_VECTOR; done += bytes)
        memcpy(repeated + done, value, bytes);
    return rsti_gpu_store(builder, repeated, sizeof repeated);
}

struct task rsti_gpu_gather_task(struct builder *builder, const rst_box *box,
                                 const struct shape *shape, uint32_t width, bool wide) {
    wide |= needs_wide(builder, box, shape, width);
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    rsti_probe probes[RST_PARAMS_MAX_LOOKUPS] = {0};
    for (uint32_t i = 0; i < box->n_lookups; i++) {
        probes[i].lookup = lookups[i];
        probes[i].lookup.stride /= width;
        if (lookup_fills(&lookups[i]))
            probes[i].lookup.fill = store_fill(builder, lookups[i].fill, box->move.element_bytes);
        probes[i].reciprocal = rst_reciprocal(rst_fold_period(lookups[i].fold, lookups[i].length));
        probes[i].walk = rsti_gpu_store_side_walk(builder, shape, FIRST_LOOKUP + (int)i, wide);
    }
    struct task task = {.kernel = KERNEL_GATHER32 + wide,
                        .job = start_job(builder, box, shape, width)};
    task.job.walk = rsti_gpu_store_walk(builder, shape, width, wide);
    task.job.details = rsti_gpu_store(builder, probes, box->n_lookups * sizeof *probes);
    task.job.n_details = box->n_lookups;
    return task;
}

static bool has_fill(const struct builder *builder, const rst_box *box) {
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    for (uint32_t i = 0; i < box->n_lookups; i++)
        if (lookup_fills(&lookups[i]))
            return true;
    return false;
}

/* The widest access that every address allows. The shape's first dimension counts bytes. */
static uint32_t access_width(const struct builder *builder, const rst_box *box,
                             const struct shape *shape) {
    uint64_t bits = builder->alignment | shape->dimensions[0].extent | (uint64_t)box->src_offset |
                    (uint64_t)box->dst_offset | rsti_gpu_stride_bits(shape, SOURCE, 1) |
                    rsti_gpu_stride_bits(shape, DESTINATION, 1);
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    for (uint32_t i = 0; i < box->n_lookups; i++)
        bits |= (uint64_t)lookups[i].stride;
    if (has_fill(builder, box) && RSTI_VECTOR % box->move.element_bytes != 0)
        bits |= box->move.element_bytes;
    return lowest_bit(bits);
}

static struct task moving_gather_task(struct builder *builder, const rst_box *box,
                                      const struct shape *shape, uint32_t width) {
    struct task task = rsti_gpu_gather_task(builder, box, shape, width, false);
    uint32_t accesses = box->move.element_bytes / width;
    if (accesses > 1 && has_fill(builder, box)) {
        struct shape element;
        element.rank = 2;
        element.dimensions[0] = (struct dimension){accesses, {width}};
        element.dimensions[1] = (struct dimension){task.job.end / accesses, {0}};
        task.job.fill_walk =
            rsti_gpu_store_walk(builder, &element, 1, task.kernel == KERNEL_GATHER64);
    }
    return task;
}

rsti_job rsti_gpu_lookup_job(struct builder *builder, const rst_box *box, uint32_t *width) {
    struct shape shape;
    rsti_gpu_start_with_bytes(&shape, box->move.element_bytes);
    add_dimensions(builder, &box->move.record, box->move.rank, &shape);
    *width = access_width(builder, box, &shape);
    shape.rank = 0;
    add_dimensions(builder, &box->move.record, box->move.rank, &shape);
    return rsti_gpu_gather_task(builder, box, &shape, 1, true).job;
}

/* Where the destination's order crosses the rows that a gather reads, this goes along a strip of
 * them at a time, so that the cache keeps their lines until all of each is used. */
static void gather_in_strips(struct shape *shape, uint32_t width) {
    enum { NARROWEST = 16, WIDEST = 128 };
    struct dimension *dimensions = shape->dimensions;
    uint32_t along = 1;
    while (along < shape->rank && magnitude(dimensions[along].strides[SOURCE]) != width)
        along++;
    if (along >= shape->rank || shape->rank == MAX_DIMENSIONS ||
        magnitude(dimensions->strides[SOURCE]) == width || dimensions->extent <= WIDEST)
        return;
    uint64_t strip = WIDEST;
    while (strip >= NARROWEST && dimensions->extent % strip != 0)
        strip--;
    if (strip < NARROWEST)
        return;
    struct dimension row = dimensions[along], strips = *dimensions;
    strips.extent /= strip;
    for (int side = 0; side < N_STRIDES; side++)
        strips.strides[side] *= (int64_t)strip;
    dimensions->extent = strip;
    dimensions[along] = dimensions[1];
    dimensions[1] = row;
    memmove(dimensions + 3, dimensions + 2, (shape->rank++ - 2) * sizeof *dimensions);
    dimensions[2] = strips;
}

struct task rsti_gpu_box_task(struct builder *builder, const rst_box *box, struct choice *choice) {
    struct shape shape;
    struct task task;
    rsti_gpu_start_with_bytes(&shape, box->move.element_bytes);
    add_dimensions(builder, &box->move.record, box->move.rank, &shape);
    if (box->n_lookups == 0 && rsti_gpu_tile_task(builder, box, &shape, &task, choice))
        return task;

    uint32_t width = access_width(builder, box, &shape);
    rsti_gpu_widen(&shape, width);
    choice->read_width = choice->write_width = width;
    rsti_gpu_rely_on(builder, box->src_slot, width);
    rsti_gpu_rely_on(builder, box->move.dst_slot, width);
    bool wide = needs_wide(builder, box, &shape, width);
    rsti_runs runs;
    bool has_runs = (box->n_lookups == 0 || (!wide && !has_fill(builder, box))) &&
                    rsti_gpu_cut_runs(builder, box, &shape, width, choice, &runs);
    /* A walk has no axis of one position. */
    uint64_t row_length = has_runs ? shape.dimensions->extent : 0;
    if (row_length == 1)
        memmove(shape.dimensions, shape.dimensions + 1, --shape.rank * sizeof *shape.dimensions);

    if (box->n_lookups > 0) {
        if (!has_runs && width >= box->move.element_bytes)
            gather_in_strips(&shape, width);
        task = moving_gather_task(builder, box, &shape, width);
    } else {
        task =
            (struct task){start_job(builder, box, &shape, width), .kernel = KERNEL_COPY32 + wide};
        task.job.walk = rsti_gpu_store_walk(builder, &shape, width, wide);
    }
    if (has_runs) {
        task.job.flags |= RSTI_JOB_RUNS;
        task.job.runs = rsti_gpu_store(builder, &runs, sizeof runs);
        task.job.row_length = rsti_gpu_axis(row_length, wide);
    }
    return task;
}
