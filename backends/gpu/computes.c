/* The jobs of formulas: their tiles, and how each array is reached. See compute.cl. */
#include "formula.h"
#include "tiling.h"

enum {
    /* Of a tile: enough that finding its corners costs little. */
    MOST_ELEMENTS = 4096,
    /* A smaller tile is not worth staging. */
    FEWEST_ELEMENTS = 64,
    /* Of local memory, for each array's corner and the tile's overlaps. */
    CORNERS_BYTES = (RST_PARAMS_MAX_OPERANDS + 2) * sizeof(uint64_t)
};

/* One formula on its way to a task. */
struct computing {
    struct builder *builder;
    const struct formula *formula;
    struct shape shape;
    struct tiling tiling;
    struct shape tile;    /* the dimensions of one tile, with all their strides */
    uint32_t lanes;       /* positions that a work-item computes at once */
    uint32_t spare_bytes; /* of local memory, for padding */
    struct task task;
};

/* The strides of an indexed operand count positions. */
static void find_shape(struct computing *computing) {
    const rst_move *move = computing->formula->move;
    int64_t positions = 1;
    computing->shape.rank = 0;
    for (uint32_t index = move->rank; index-- > 0;) {
        struct dimension dimension = rsti_gpu_dimension(computing->builder, &move->record, index);
        for (uint32_t k = 0; k < computing->formula->n_operands; k++) {
            const rst_move *operand = computing->formula->operands[k];
            dimension.strides[FIRST_OPERAND + k] =
                is_indexed(operand) ? positions : rst_dims(&operand->record)[index].src_stride;
        }
        rsti_gpu_extend(&computing->shape, dimension);
        positions *= (int64_t)dimension.extent;
    }
}

/* Stages the operands that are transposed, as far as local memory goes. */
static void choose_tile(struct computing *computing) {
    struct tiling *tiling = &computing->tiling;
    *tiling = (struct tiling){&computing->shape,
                              .bytes[DESTINATION] = computing->formula->move->element_bytes};
    /* Half stays free on a small device, for the registers of maps. */
    uint64_t room = least(TILE_BYTES, computing->builder->limits.local_bytes / 2);
    room -= least(room, CORNERS_BYTES);
    uint64_t elements = MOST_ELEMENTS;
    uint32_t staged_bytes = 0;
    for (uint32_t k = 0; k < computing->formula->n_operands; k++) {
        const rst_move *operand = computing->formula->operands[k];
        int side = FIRST_OPERAND + (int)k;
        uint32_t bytes = operand->element_bytes;
        if (is_indexed(operand) || (operand->flags & RST_MOVE_POSITION) ||
            room < BANK_ROW + (uint64_t)FEWEST_ELEMENTS / 4 * (staged_bytes + bytes) ||
            computing->formula->move->count < FEWEST_ELEMENTS ||
            !rsti_gpu_transposes(&computing->shape, side, bytes))
            continue;
        tiling->bytes[side] = bytes;
        staged_bytes += bytes;
        room -= BANK_ROW; /* a layout is rounded up to that */
        elements = least(2 * (uint64_t)MOST_ELEMENTS, room / staged_bytes);
    }
    rsti_gpu_choose_blocks(tiling, elements);

    computing->tile.rank = computing->shape.rank;
    for (uint32_t index = 0; index < computing->shape.rank; index++) {
        computing->tile.dimensions[index] = computing->shape.dimensions[index];
        computing->tile.dimensions[index].extent = tiling->block[index];
    }
    computing->spare_bytes = room - count_positions(&computing->tile) * staged_bytes;
}

/* The alignment of the first of each work-item's elements if they are neighbours, or else 0. */
static uint32_t dense_alignment(const struct computing *computing, int side, uint64_t bits,
                                uint32_t bytes) {
    struct shape own;
    own.rank = 0;
    for (uint32_t i = 0; i < computing->tile.rank; i++) {
        const struct dimension *dimension = &computing->tile.dimensions[i];
        rsti_gpu_extend(&own, (struct dimension){dimension->extent, {dimension->strides[side]}});
    }
    if (own.rank == 0 || own.dimensions->strides[SOURCE] != bytes ||
        (own.rank > 1 && own.dimensions->extent % computing->lanes != 0))
        return 0;
    return lowest_bit(bits | (uint64_t)computing->lanes * bytes |
                      rsti_gpu_corner_bits(&computing->tiling, side) |
                      rsti_gpu_stride_bits(&own, SOURCE, 1));
}

/* `all` is the alignment of every element, and `dense` as above. */
static void choose_accesses(struct computing *computing, rsti_array *array, uint32_t all,
                            uint32_t dense) {
    uint32_t needed = least(array->bytes, RSTI_WORD);
    if (all < needed)
        return;
    array->flags |= RSTI_ARRAY_ALIGNED;
    if (dense >= RSTI_WORD) {
        array->flags |= RSTI_ARRAY_DENSE;
        needed = RSTI_WORD;
    }
    if (greatest(all, dense) == RSTI_VECTOR && computing->lanes * array->bytes == RSTI_VECTOR) {
        array->flags |= RSTI_ARRAY_VECTORS;
        needed = RSTI_VECTOR;
    }
    rsti_gpu_rely_on(computing->builder, array->slot, needed);
}

static void plan_strided(struct computing *computing, int side, rsti_array *array) {
    uint64_t bits = computing->builder->alignment | (uint64_t)array->offset;
    uint32_t all = lowest_bit(bits | rsti_gpu_stride_bits(&computing->shape, side, 0));
    uint32_t dense = dense_alignment(computing, side, bits, array->bytes);
    choose_accesses(computing, array, least(all, array->bytes), dense);
}

static void plan_indexed(struct computing *computing, int side, const rst_move *operand,
                         rsti_array *array) {
    struct builder *builder = computing->builder;
    rsti_job job;
    if (operand->record.kind == RST_RECORD_MAP) {
        struct task map = rsti_gpu_map_task(builder, (const rst_map *)operand, true);
        computing->task.item_bytes = greatest(computing->task.item_bytes, map.item_bytes);
        job = map.job;
    } else {
        uint32_t width = 0;
        job = rsti_gpu_lookup_job(builder, (const rst_box *)operand, &width);
        bool is_dense = width >= computing->lanes * array->bytes &&
                        dense_alignment(computing, side, 0, 1) >= computing->lanes;
        array->slot = job.src_slot;
        if (!(operand->flags & RST_MOVE_POSITION))
            choose_accesses(computing, array, least(width, array->bytes), is_dense ? width : 0);
    }
    job.flags |= operand->flags & RST_MOVE_POSITION ? RSTI_JOB_POSITION : 0;
    array->flags |= RSTI_ARRAY_INDEXED;
    array->details = rsti_gpu_store(builder, &job, sizeof job);
}

/* One way for an operand through local memory. */
struct staging {
    struct layout layout;
    struct side read;
    rsti_swizzle swizzle;
};

/* Returns the measure of its bank conflicts. */
static uint32_t plan_staging(const struct computing *computing, int side, int64_t offset,
                             struct staging *staging) {
    const struct layout *layout = &staging->layout;
    rsti_gpu_plan_side(&computing->tiling, side, computing->builder->alignment | (uint64_t)offset,
                       layout, &staging->read);
    struct shape one_run, elements;
    one_run.rank = elements.rank = 0;
    for (uint32_t i = 0; i < computing->tile.rank; i++)
        rsti_gpu_extend(&elements,
                        (struct dimension){computing->tiling.block[i], {0, layout->strides[i]}});
    const struct pattern patterns[] = {rsti_gpu_side_pattern(&staging->read),
                                       {&one_run, &elements, layout->origin, computing->lanes, 0}};
    return rsti_gpu_choose_swizzle(patterns, &staging->swizzle);
}

/* From here on, the side's strides in the tile are local ones. */
static void plan_staged(struct computing *computing, int side, rsti_array *array) {
    struct builder *builder = computing->builder;
    struct staging best, other;
    rsti_gpu_lay_out(&computing->tiling, side, 0, &best.layout);
    uint32_t fewest = plan_staging(computing, side, array->offset, &best);
    uint32_t budget = best.layout.bytes + computing->spare_bytes;
    for (uint32_t k = 1; fewest > 0 && rsti_gpu_lay_out(&computing->tiling, side, k, &other.layout);
         k++) {
        uint32_t conflicts = other.layout.bytes <= budget
                                 ? plan_staging(computing, side, array->offset, &other)
                                 : UINT32_MAX;
        if (conflicts < fewest)
            best = other;
        fewest = least(fewest, conflicts);
    }
    computing->spare_bytes = budget - best.layout.bytes;
    for (uint32_t i = 0; i < computing->tile.rank; i++)
        computing->tile.dimensions[i].strides[side] = best.layout.strides[i];
    rsti_side stored = rsti_gpu_store_side(builder, &best.read, array->slot, best.swizzle);

    array->flags = RSTI_ARRAY_STAGED;
    array->details = rsti_gpu_store(builder, &stored, sizeof stored);
    array->origin = best.layout.origin;
    array->region = computing->task.local_bytes;
    computing->task.local_bytes += best.layout.bytes;
}

static rsti_array plan_operand(struct computing *computing, uint32_t k) {
    const rst_move *operand = computing->formula->operands[k];
    int side = FIRST_OPERAND + (int)k;
    rsti_array array = {.bytes = operand->element_bytes,
                        .flags = operand->flags & RST_MOVE_POSITION ? RSTI_ARRAY_POSITION : 0};
    if (is_indexed(operand)) {
        plan_indexed(computing, side, operand, &array);
        return array;
    }
    array.offset = ((const rst_box *)operand)->src_offset;
    if (operand->flags & RST_MOVE_POSITION)
        return array;
    array.slot = ((const rst_box *)operand)->src_slot;
    if (computing->formula->scalars[k])
        array.flags = computing->formula->scalars[k];
    else if (computing->tiling.bytes[side])
        plan_staged(computing, side, &array);
    else
        plan_strided(computing, side, &array);
    return array;
}

static rsti_walk store_overlaps(struct computing *computing) {
    const struct tiling *tiling = &computing->tiling;
    rsti_axis axes[MAX_DIMENSIONS];
    uint32_t rank = 0;
    for (uint32_t index = 0, between = 0; index < computing->shape.rank; index++) {
        if (tiling->block[index] > 1) {
            axes[rank] = rsti_gpu_axis(tiling->block[index], false);
            axes[rank].block = between;
            axes[rank++].overlap = rsti_gpu_overlap(tiling, index);
        }
        between += tiling->block[index] < computing->shape.dimensions[index].extent;
    }
    return (rsti_walk){rsti_gpu_store(computing->builder, axes, rank * sizeof *axes), rank};
}

struct task rsti_gpu_formula_task(struct builder *builder, const struct formula *formula,
                                  struct choice *choice) {
    struct computing computing;
    computing.builder = builder;
    computing.formula = formula;
    computing.task = (struct task){.kernel = formula->kernel, .is_tiled = true};
    computing.lanes = formula->kernel == KERNEL_COMPUTE32 ? 4 : 1;
    find_shape(&computing);
    choose_tile(&computing);
    uint64_t n_tiles = rsti_gpu_count_tiles(&computing.tiling);
    bool wide = rsti_gpu_is_wide(builder, n_tiles);

    uint32_t n_operands = formula->n_operands;
    rsti_array arrays[RST_PARAMS_MAX_OPERANDS + 1];
    arrays[n_operands] = (rsti_array){.offset = formula->dst_offset,
                                      .slot = formula->move->dst_slot,
                                      .bytes = formula->move->element_bytes};
    plan_strided(&computing, DESTINATION, &arrays[n_operands]);
    for (uint32_t k = 0; k <= n_operands; k++) {
        int side = k < n_operands ? FIRST_OPERAND + (int)k : DESTINATION;
        if (k < n_operands)
            arrays[k] = plan_operand(&computing, k);
        arrays[k].corners = rsti_gpu_store_corners(builder, &computing.tiling, side, wide);
        arrays[k].walk = rsti_gpu_store_side_walk(builder, &computing.tile, side, false);
        choice->n_staged += (arrays[k].flags & RSTI_ARRAY_STAGED) != 0;
    }

    struct task *task = &computing.task;
    rsti_compute details = {
        .arrays = rsti_gpu_store(builder, arrays, (n_operands + 1) * sizeof *arrays),
        .n_operands = n_operands,
        .n_instructions = formula->n_instructions,
        .n_positions = count_positions(&computing.tile),
        .corners = task->local_bytes,
        .registers = task->local_bytes + CORNERS_BYTES,
    };
    details.instructions = rsti_gpu_store(builder, formula->program,
                                          formula->n_instructions * sizeof *formula->program);
    details.overlaps = store_overlaps(&computing);
    task->local_bytes = details.registers;
    task->job = (rsti_job){.end = n_tiles,
                           .record = link_to(builder, formula->move),
                           .flags = wide ? RSTI_JOB_WIDE : 0,
                           .details = rsti_gpu_store(builder, &details, sizeof details)};
    return *task;
}
