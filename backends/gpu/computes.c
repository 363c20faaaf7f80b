/* The jobs of compute records: see compute.cl. */
#include "tiling.h"

enum {
    /* Of a tile: enough that finding its corners costs little. */
    MOST_ELEMENTS = 4096,
    /* A smaller tile is not worth staging. */
    FEWEST_ELEMENTS = 64,
    /* Of local memory, for each array's corner and the tile's overlaps. */
    CORNERS_BYTES = (RST_PARAMS_MAX_OPERANDS + 2) * sizeof(uint64_t)
};

/* Sets of types. */
enum {
    FLOAT64_TYPES = 1 << RST_TYPE_F64 | 1 << RST_TYPE_C128,
    FLOAT32_TYPES = 1 << RST_TYPE_BF16 | 1 << RST_TYPE_F32 | 1 << RST_TYPE_C64,
    LONG_TYPES = 1 << RST_TYPE_I64 | 1 << RST_TYPE_U64 | 1 << RST_TYPE_C64 | FLOAT64_TYPES
};

/* One record on its way to a task. */
struct computing {
    struct builder *builder;
    const rst_compute *record;
    rst_instruction program[RST_PARAMS_MAX_INSTRUCTIONS];
    uint32_t n_instructions;
    uint32_t scalars[RST_PARAMS_MAX_OPERANDS]; /* the flags of those that are */
    struct shape shape;
    struct tiling tiling;
    struct shape tile;    /* the dimensions of one tile, with all their strides */
    uint32_t lanes;       /* positions that a work-item computes at once */
    uint32_t spare_bytes; /* of local memory, for padding */
    struct task task;
};

/* An operand that strides alone do not describe. Its side's strides count positions. */
static bool is_indexed(const rst_move *operand) {
    return operand->record.kind == RST_RECORD_MAP || ((const rst_box *)operand)->n_lookups > 0;
}

static const rst_move *operand_of(const struct computing *computing, uint32_t k) {
    return rst_operand(computing->builder->params, computing->record, k);
}

static bool is_uniform(const rst_move *operand) {
    if (is_indexed(operand) || (operand->flags & RST_MOVE_POSITION))
        return false;
    for (uint32_t index = 0; index < operand->rank; index++)
        if (rst_dims(&operand->record)[index].src_stride != 0)
            return false;
    return true;
}

/* How the kernel can round what an instruction loads, in place of the conversion after it. */
static uint32_t rounding_after(const rst_instruction *load, const rst_instruction *end) {
    const rst_instruction *next = load + 1;
    if (next == end || next->action != RST_DO_CONVERT || !(FLOAT64_TYPES >> next->type & 1))
        return 0;
    if (next->result == RST_TYPE_F32 || next->result == RST_TYPE_C64)
        return RSTI_ARRAY_TO_NEAREST;
    return next->result >= RST_TYPE_F8_E4M3FN && next->result <= RST_TYPE_BF16 ? RSTI_ARRAY_TO_ODD
                                                                               : 0;
}

static uint32_t scalar_flags(const struct computing *computing, uint32_t k) {
    const rst_instruction *first = rst_instructions(computing->builder->params, computing->record);
    const rst_instruction *end = first + computing->record->n_instructions;
    if (!is_uniform(operand_of(computing, k)))
        return 0;
    uint32_t rounding = RSTI_ARRAY_TO_NEAREST | RSTI_ARRAY_TO_ODD;
    for (const rst_instruction *load = first; load < end; load++)
        if (load->action == RST_DO_LOAD && load->operand == k)
            rounding &= rounding_after(load, end);
    return rounding || operand_of(computing, k)->element_bytes <= sizeof(uint64_t)
               ? RSTI_ARRAY_SCALAR | rounding
               : 0;
}

/* Leaves float64 out of the program where only scalars have it, and are narrowed at once. */
static void copy_program(struct computing *computing) {
    const rst_compute *record = computing->record;
    const rst_instruction *given = rst_instructions(computing->builder->params, record);
    for (uint32_t k = 0; k < record->n_operands; k++)
        computing->scalars[k] = scalar_flags(computing, k);
    rst_instruction *next = computing->program;
    for (uint32_t i = 0; i < record->n_instructions; i++) {
        *next++ = given[i];
        if (given[i].action != RST_DO_LOAD ||
            computing->scalars[given[i].operand] <= RSTI_ARRAY_SCALAR)
            continue;
        uint32_t rounded = given[i].result == RST_TYPE_C128 ? RST_TYPE_C64 : RST_TYPE_F32;
        next[-1].type = next[-1].result = rounded;
        if (given[++i].result != rounded)
            *next++ = (rst_instruction){RST_DO_CONVERT, rounded, given[i].result, 0};
    }
    computing->n_instructions = (uint32_t)(next - computing->program);
}

static void choose_kernel(struct computing *computing) {
    uint32_t named = 0, computed = 0;
    for (uint32_t i = 0; i < computing->n_instructions; i++) {
        const rst_instruction *instruction = &computing->program[i];
        uint32_t types = 1U << instruction->type | 1U << instruction->result;
        named |= types;
        if (instruction->action == RST_DO_CONVERT || instruction->action >= RST_DO_NEGATE)
            computed |= types;
    }
    rsti_gpu_need_floats(computing->builder, computed & FLOAT64_TYPES, computed & FLOAT32_TYPES);
    computing->task.kernel = computed & FLOAT64_TYPES ? KERNEL_COMPUTE_FLOAT64
                             : named & LONG_TYPES     ? KERNEL_COMPUTE64
                                                      : KERNEL_COMPUTE32;
    computing->lanes = computing->task.kernel == KERNEL_COMPUTE32 ? 4 : 1;
}

static void find_shape(struct computing *computing) {
    const rst_move *move = &computing->record->move;
    int64_t positions = 1;
    computing->shape.rank = 0;
    for (uint32_t index = move->rank; index-- > 0;) {
        struct dimension dimension = rsti_gpu_dimension(computing->builder, &move->record, index);
        for (uint32_t k = 0; k < computing->record->n_operands; k++) {
            const rst_move *operand = operand_of(computing, k);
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
                              .bytes[DESTINATION] = computing->record->move.element_bytes};
    /* Half stays free on a small device, for the registers of maps. */
    uint64_t room = least(TILE_BYTES, computing->builder->limits.local_bytes / 2);
    room -= least(room, CORNERS_BYTES);
    uint64_t elements = MOST_ELEMENTS;
    uint32_t staged_bytes = 0;
    for (uint32_t k = 0; k < computing->record->n_operands; k++) {
        const rst_move *operand = operand_of(computing, k);
        int side = FIRST_OPERAND + (int)k;
        uint32_t bytes = operand->element_bytes;
        if (is_indexed(operand) || (operand->flags & RST_MOVE_POSITION) ||
            room < BANK_ROW + (uint64_t)FEWEST_ELEMENTS / 4 * (staged_bytes + bytes) ||
            computing->record->move.count < FEWEST_ELEMENTS ||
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
    const rst_move *operand = operand_of(computing, k);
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
    if (computing->scalars[k])
        array.flags = computing->scalars[k];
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

struct task rsti_gpu_compute_task(struct builder *builder, const rst_compute *compute,
                                  struct choice *choice) {
    struct computing computing;
    computing.builder = builder;
    computing.record = compute;
    computing.task = (struct task){.is_tiled = true};
    copy_program(&computing);
    choose_kernel(&computing);
    find_shape(&computing);
    choose_tile(&computing);
    uint64_t n_tiles = rsti_gpu_count_tiles(&computing.tiling);
    bool wide = rsti_gpu_is_wide(builder, n_tiles);

    uint32_t n_operands = compute->n_operands;
    rsti_array arrays[RST_PARAMS_MAX_OPERANDS + 1];
    arrays[n_operands] = (rsti_array){.offset = compute->dst_offset,
                                      .slot = compute->move.dst_slot,
                                      .bytes = compute->move.element_bytes};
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
        .n_instructions = computing.n_instructions,
        .n_positions = count_positions(&computing.tile),
        .corners = task->local_bytes,
        .registers = task->local_bytes + CORNERS_BYTES,
    };
    details.instructions = rsti_gpu_store(builder, computing.program,
                                          computing.n_instructions * sizeof *computing.program);
    details.overlaps = store_overlaps(&computing);
    task->local_bytes = details.registers;
    task->job = (rsti_job){.end = n_tiles,
                           .record = link_to(builder, compute),
                           .flags = wide ? RSTI_JOB_WIDE : 0,
                           .details = rsti_gpu_store(builder, &details, sizeof details)};
    return *task;
}
