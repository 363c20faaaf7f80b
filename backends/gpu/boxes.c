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

struct task rsti_gpu_map_task(struct builder *builder, const rst_map *map) {
    /* Each dimension has its register, so none are merged. */
    struct shape shape;
    shape.rank = map->move.rank;
    for (uint32_t i = 0; i < shape.rank; i++)
        shape.dimensions[i] = rsti_gpu_dimension(builder, &map->move.record, shape.rank - 1 - i);
    uint64_t count = (uint64_t)map->move.count;
    bool wide = !(map->flags & RST_MAP_NARROW) || rsti_gpu_is_wide(builder, count);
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
    if (WIDEST_ACCESS % bytes != 0)
        return rsti_gpu_store(builder, value, bytes);
    char repeated[WIDEST_ACCESS];
    for (uint32_t done = 0; done < WIDEST_ACCESS; done += bytes)
        memcpy(repeated + done, value, bytes);
    return rsti_gpu_store(builder, repeated, sizeof repeated);
}

/* The walk of one lookup. It merges the dimensions that its indices do not depend on. */
static rsti_walk store_index_walk(struct builder *builder, const struct shape *shape, int side,
                                  bool wide) {
    struct shape indices;
    indices.rank = 0;
    for (uint32_t i = 0; i < shape->rank; i++) {
        const struct dimension *dimension = &shape->dimensions[i];
        rsti_gpu_extend(&indices,
                        (struct dimension){dimension->extent, {dimension->strides[side]}});
    }
    return rsti_gpu_store_walk(builder, &indices, 1, wide);
}

struct task rsti_gpu_gather_task(struct builder *builder, const rst_box *box,
                                 const struct shape *shape, uint32_t width) {
    bool wide = needs_wide(builder, box, shape, width);
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    rsti_probe probes[RST_PARAMS_MAX_LOOKUPS] = {0};
    for (uint32_t i = 0; i < box->n_lookups; i++) {
        probes[i].lookup = lookups[i];
        probes[i].lookup.stride /= width;
        if (lookup_fills(&lookups[i]))
            probes[i].lookup.fill = store_fill(builder, lookups[i].fill, box->move.element_bytes);
        probes[i].reciprocal = rst_reciprocal(rst_fold_period(lookups[i].fold, lookups[i].length));
        probes[i].walk = store_index_walk(builder, shape, FIRST_LOOKUP + (int)i, wide);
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
    if (has_fill(builder, box) && WIDEST_ACCESS % box->move.element_bytes != 0)
        bits |= box->move.element_bytes;
    return lowest_bit(bits);
}

static struct task moving_gather_task(struct builder *builder, const rst_box *box,
                                      const struct shape *shape, uint32_t width) {
    struct task task = rsti_gpu_gather_task(builder, box, shape, width);
    uint32_t accesses = box->move.element_bytes / width;
    if (accesses > 1 && has_fill(builder, box)) {
        struct shape element = {2, {{accesses, {width}}, {task.job.end / accesses, {0}}}};
        task.job.fill_walk =
            rsti_gpu_store_walk(builder, &element, 1, task.kernel == KERNEL_GATHER64);
    }
    return task;
}

/* Lets each position be several elements that are neighbours in the destination, if it can. */
static bool pack(const struct builder *builder, struct shape *shape, rsti_job *job) {
    struct dimension *first = shape->dimensions;
    uint32_t store_width = RSTI_PACK * job->width;
    uint64_t bits = builder->alignment | (uint64_t)job->dst_offset |
                    rsti_gpu_stride_bits(shape, DESTINATION, 1);
    if (shape->rank == 0 || first->strides[DESTINATION] != job->width ||
        first->extent % RSTI_PACK != 0 || lowest_bit(bits) < store_width)
        return false;
    job->flags |= RSTI_JOB_PACK;
    job->pack_stride = first->strides[SOURCE];
    job->end /= RSTI_PACK;
    first->extent /= RSTI_PACK;
    if (first->extent == 1) {
        memmove(first, first + 1, --shape->rank * sizeof *first);
    } else {
        first->strides[SOURCE] *= RSTI_PACK;
        first->strides[DESTINATION] *= RSTI_PACK;
    }
    return true;
}

struct task rsti_gpu_box_task(struct builder *builder, const rst_box *box, struct choice *choice) {
    struct shape shape;
    rsti_gpu_start_with_bytes(&shape, box->move.element_bytes);
    add_dimensions(builder, &box->move.record, box->move.rank, &shape);
    uint32_t width = access_width(builder, box, &shape);
    rsti_gpu_widen(&shape, width);
    choice->read_width = choice->write_width = width;

    struct task task = {.job = start_job(builder, box, &shape, width)};
    if (box->n_lookups > 0) {
        task = moving_gather_task(builder, box, &shape, width);
    } else if (!rsti_gpu_tile_task(builder, &shape, &task, choice)) {
        bool wide = needs_wide(builder, box, &shape, width);
        if (pack(builder, &shape, &task.job))
            choice->write_width *= RSTI_PACK;
        task.kernel = KERNEL_COPY32 + wide;
        task.job.walk = rsti_gpu_store_walk(builder, &shape, width, wide);
    }
    rsti_gpu_rely_on(builder, box->src_slot, choice->read_width);
    rsti_gpu_rely_on(builder, box->move.dst_slot, choice->write_width);
    return task;
}
