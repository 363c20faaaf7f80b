/* An operand that is dense or uniform along the result's rows is used where it lies. Any other is
 * read into a tile: by the strided kernels, by a gather or by a map. */
#include "cpu/block/operands.h"

#include "cpu/compute/program.h"
#include "cpu/read/gather.h"
#include "cpu/read/map.h"

enum {
    MIN_PLAIN_BYTES = 2048,
    MAX_ROW_BYTES = 32 << 10,
    LONG_ROW = 64,     /* elements, which repay starting each operation's loop */
    SHORT_ROW = 24,    /* and these do not repay a tile for the result */
    CALL_BYTES = 2048, /* of the result, between which the pipeline goes on */
    MAX_VIEWS = RST_PARAMS_MAX_OPERANDS + 1
};

/* Further than any run of a source. */
#define FAR_APART ((int64_t)1 << 40)

static int count_operands(const rst_move *record) {
    return record->record.kind == RST_RECORD_COMPUTE
               ? (int)((const rst_compute *)record)->n_operands
               : 1;
}

static const rst_move *operand_of(const rst_header *params, const rst_move *record, int k) {
    return record->record.kind == RST_RECORD_COMPUTE
               ? rst_operand(params, (const rst_compute *)record, (rst_u32)k)
               : record;
}

static const rst_box *as_box(const rst_move *operand) {
    return operand->record.kind == RST_RECORD_BOX ? (const rst_box *)operand : NULL;
}

static int sources_of(const rst_move *operand) {
    return 1 + (as_box(operand) ? (int)as_box(operand)->n_lookups : 0);
}

/* Whether its lookups can be done apart from its elements. */
static bool is_unguarded(const rst_header *params, const rst_box *box) {
    const rst_lookup *lookups = rst_follow(params, box->lookups);
    for (uint32_t k = 0; k < box->n_lookups; k++)
        if (lookups[k].fold == RST_FOLD_GUARD)
            return false;
    return true;
}

int rsti_plain_rank(const rst_header *params, const rst_box *box) {
    int first = (int)box->move.rank;
    int64_t bytes = box->move.element_bytes, pitch = INT64_MAX;
    for (; first > 0 && !rsti_lookups_along(params, box, first - 1, first); first--) {
        bytes = rsti_cpu_cost(bytes, rst_dims(&box->move.record)[first - 1].extent);
        pitch = rsti_cpu_min(pitch, rsti_source_pitch(params, box, first - 1));
    }
    /* Boxes that share the source's lines are better read together. */
    bool pays = bytes >= MIN_PLAIN_BYTES && (pitch < RSTI_LINE_BYTES || first == 0);
    return pays && is_unguarded(params, box) ? (int)box->move.rank - first : 0;
}

/* The bytes of the row that a box's only lookup picks from, if that is short; otherwise 0. */
static int64_t row_reach(const rst_header *params, const rst_move *operand) {
    const rst_box *box = as_box(operand);
    if (!box || box->n_lookups != 1 || operand->flags & RST_MOVE_POSITION)
        return 0;
    const rst_lookup *lookup = rst_follow(params, box->lookups);
    bool is_row = lookup->stride > 0 && lookup->stride < RSTI_LINE_BYTES &&
                  lookup->length < MAX_ROW_BYTES / lookup->stride;
    return is_row ? lookup->length * lookup->stride : 0;
}

/* The stride that stands for a dimension when blocks are shaped. A map is taken to be dense. */
static int64_t nominal_stride(const rst_header *params, const rst_move *operand, int dim) {
    const rst_box *box = as_box(operand);
    if (!box)
        return rst_dims(&operand->record)[dim].dst_stride;
    int64_t pitch = rsti_source_pitch(params, box, dim);
    return pitch >= RSTI_LINE_BYTES && rsti_lookups_along(params, box, dim, dim + 1) ? FAR_APART
                                                                                     : pitch;
}

void rsti_set_operands(rsti_member *member, const rst_header *params, const rst_move *record) {
    const int rank = (int)record->rank;
    const rst_dim *dims = rst_dims(&record->record);
    const rst_move *leader = operand_of(params, record, 0);
    double heaviest = 0;
    member->record = record;
    for (int k = 0; k < count_operands(record); k++) {
        const rst_move *operand = operand_of(params, record, k);
        member->n_sources += sources_of(operand);
        /* The lines that it would read without tiles, less those that a broadcast reads again. */
        double weight = operand->element_bytes;
        for (int d = rank - 1, inner = 1; d >= 0; d--) {
            int64_t stride = nominal_stride(params, operand, d);
            if (stride == 0)
                weight /= (double)rsti_cpu_min(dims[d].extent, RSTI_LINE_BYTES);
            else if (inner && stride > operand->element_bytes)
                weight *= (double)rsti_cpu_min(stride, RSTI_LINE_BYTES) / operand->element_bytes;
            inner &= dims[d].extent < 8 && stride < RSTI_LINE_BYTES;
        }
        member->read_bytes += operand->element_bytes;
        leader = weight > heaviest ? operand : leader;
        heaviest = weight > heaviest ? weight : heaviest;
    }
    member->source_width = leader->element_bytes;
    member->looks_within_rows =
        row_reach(params, leader) && rsti_box_transposes(params, as_box(leader));
    member->shape.width = record->element_bytes;
    member->shape.rank = rank;
    member->shape.to =
        as_box(record) ? as_box(record)->dst_offset : ((const rst_compute *)record)->dst_offset;
    for (int d = 0; d < rank; d++)
        member->shape.axes[rank - 1 - d] =
            (rsti_cpu_axis){dims[d].extent, nominal_stride(params, leader, d), dims[d].dst_stride};
    if (as_box(record) && rsti_plain_rank(params, as_box(record)))
        member->block_rank = rsti_plain_rank(params, as_box(record));
}

/* Whether a box's indices stay the same throughout each block. */
static bool is_plain_in_blocks(const rst_header *params, const rst_box *box, int own_rank,
                               const int64_t *extents) {
    for (int rank = (int)box->move.rank, axis = 0; axis < rank; axis++)
        if ((axis < own_rank || extents[axis - own_rank] > 1) &&
            rsti_lookups_along(params, box, rank - 1 - axis, rank - axis))
            return false;
    return is_unguarded(params, box) && !(box->move.flags & RST_MOVE_POSITION);
}

/* Source 0 of a box is its elements, and the others are its indices. That of a map is its position.
 */
static void set_source(rsti_source *source, const rst_header *params, const rst_move *operand,
                       int k) {
    const rst_box *box = as_box(operand);
    const rst_lookup *lookup =
        k ? (const rst_lookup *)rst_follow(params, box->lookups) + (k - 1) : NULL;
    rsti_shape *shape = &source->shape;
    source->slot = k                                              ? lookup->slot
                   : box && !(operand->flags & RST_MOVE_POSITION) ? box->src_slot
                                                                  : RSTI_NO_SLOT;
    shape->width = k ? lookup->index_type & RST_INDEX_SIZE : operand->element_bytes;
    shape->from = k ? lookup->offset : box ? box->src_offset : 0;
    shape->rank = (int)operand->rank;
    const rst_dim *dims = rst_dims(&operand->record);
    for (int64_t d = shape->rank - 1, positions = 1; d >= 0; positions *= dims[d--].extent) {
        int64_t stride = k     ? ((const rst_i64 *)rst_follow(params, lookup->strides))[d]
                         : box ? dims[d].src_stride
                               : positions;
        shape->axes[shape->rank - 1 - d] =
            (rsti_cpu_axis){.extent = dims[d].extent, .from = stride};
    }
    source->lookup = lookup;
}

bool rsti_list_sources(const rsti_cpu_request *request, const rsti_member *member,
                       const int64_t *extents, rsti_source *sources) {
    for (int k = 0, first = 0; k < count_operands(member->record); k++) {
        const rst_move *operand = operand_of(request->params, member->record, k);
        bool plain = as_box(operand) && is_plain_in_blocks(request->params, as_box(operand),
                                                           member->own_rank, extents);
        for (int i = 0; i < sources_of(operand); i++) {
            rsti_source *source = &sources[first + i];
            source->shape.axes =
                rsti_cpu_arena_take(request->arena, operand->rank, sizeof(rsti_cpu_axis));
            if (!source->shape.axes)
                return false;
            set_source(source, request->params, operand, i);
            source->is_strided = plain || i > 0;
            source->prefetched = source->is_strided ||
                                 (member->looks_within_rows && row_reach(request->params, operand));
            if (!source->is_strided)
                source->shape.width = rsti_cpu_max(row_reach(request->params, operand), 1);
            source->lookup = plain ? source->lookup : NULL;
            source->moved_place = member->place + first;
        }
        first += sources_of(operand);
    }
    return true;
}

/* ---- Reading ---- */

/* An array over the axes of a part. */
typedef struct block_view {
    int place;
    int64_t offset, width, strides[RSTI_MAX_AXES];
} block_view;

/* Lays a tile out along `order`, or the part's own axes if that is NULL. If `row_rank` is not 0,
 * the rows that end there are spread over the cache's sets, and repeats of them are left out. */
static block_view take_tile(rsti_builder *builder, const rsti_shape *part, int64_t width,
                            const int *order, int row_rank, const rsti_cpu_axis *repeats) {
    block_view tile = {RSTI_PLACE_TILES, .width = width};
    int64_t bytes = width;
    for (int k = 0; k < part->rank; k++) {
        int axis = order ? order[k] : k;
        if (k && k == row_rank && bytes % (4 * RSTI_LINE_BYTES) == 0)
            bytes = rsti_odd_lines(bytes);
        if (repeats && k >= row_rank && repeats[axis].from == 0)
            continue;
        tile.strides[axis] = bytes;
        bytes *= part->axes[axis].extent;
    }
    tile.offset = rsti_take_tile(builder, bytes);
    return tile;
}

static block_view view_of(const rsti_shape *shape, int place, bool as_source) {
    block_view view = {place, as_source ? shape->from : shape->to, .width = shape->width};
    for (int axis = 0; axis < shape->rank; axis++)
        view.strides[axis] = as_source ? shape->axes[axis].from : shape->axes[axis].to;
    return view;
}

static bool move_view(rsti_builder *builder, const rsti_shape *part, const block_view *from,
                      const block_view *to) {
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    rsti_shape shape = {from->width, from->offset, to->offset, part->rank, axes};
    for (int axis = 0; axis < part->rank; axis++)
        axes[axis] = (rsti_cpu_axis){to->strides[axis] ? part->axes[axis].extent : 1,
                                     from->strides[axis], to->strides[axis]};
    return rsti_plan_move(builder, &shape, from->place, to->place);
}

/* A job that walks, run for one block. */
typedef struct reader_step {
    rsti_cpu_step step;
    const rsti_walk_job *job;
    int place;
} reader_step;

static void run_reader(const rsti_cpu_step *step, const rsti_block *block) {
    const reader_step *reader = (const reader_step *)step;
    const rsti_walk_job *job = reader->job;
    if (job->record->kind == RST_RECORD_MAP) {
        char *tile = (char *)block->places[RSTI_PLACE_TILES] + job->box.dst_offset;
        rsti_read_map(job, &block->call, (intptr_t)block->places[reader->place], tile);
    } else {
        job->base.run(&job->base, 0, 1,
                      &(rsti_cpu_call){block->places, .scratch = block->call.scratch});
    }
}

/* Points a gather's arrays at the block's places, with its dimensions along `axes`. */
static bool aim_gather(rsti_walk_job *job, rsti_cpu_arena *arena, const rsti_source *sources,
                       int place, const int *axes) {
    const rst_box *box = (const rst_box *)job->record;
    const size_t rank = job->box.move.rank;
    rst_lookup *lookups = rsti_cpu_arena_take(arena, box->n_lookups, sizeof *lookups);
    rst_i64 *strides = rsti_cpu_arena_take(arena, box->n_lookups * rank, sizeof *strides);
    if (!lookups || !strides)
        return false;
    job->box.src_slot = (uint32_t)place;
    job->box.src_offset = box->src_offset;
    job->box.n_lookups = box->n_lookups;
    job->lookups = lookups;
    for (uint32_t k = 0; k < box->n_lookups; k++) {
        lookups[k] = ((const rst_lookup *)rst_follow(job->params, box->lookups))[k];
        lookups[k].slot = (uint32_t)place + 1 + k;
        job->index_strides[k] = strides;
        for (size_t d = 0; d < rank; d++)
            *strides++ = sources[1 + k].shape.axes[axes[d]].from;
    }
    return true;
}

/* Adds a step that reads a gather or a map into `to`, visiting the axes in `order`. */
static bool add_reader(rsti_builder *builder, const rsti_shape *part, const rst_move *operand,
                       const rsti_source *sources, int place, const int *order,
                       const block_view *to) {
    const rsti_cpu_request *request = builder->request;
    rsti_walk_job *job = rsti_new_walk_job(request, &operand->record);
    rst_dim *dims = rsti_cpu_arena_take(request->arena, (size_t)part->rank, sizeof *dims);
    reader_step *step = rsti_add_step(builder, sizeof *step, run_reader);
    if (!job || !dims || !step)
        return false;
    rst_move *move = &job->box.move;
    *move = (rst_move){.element_bytes = operand->element_bytes,
                       .flags = operand->flags & RST_MOVE_POSITION,
                       .dst_slot = (uint32_t)to->place,
                       .count = 1};
    int axes[RSTI_MAX_AXES];
    for (int k = part->rank - 1; k >= 0; k--) {
        int axis = axes[move->rank] = order ? order[k] : k;
        move->count *= part->axes[axis].extent;
        if (part->axes[axis].extent > 1 || !as_box(operand))
            dims[move->rank++] = (rst_dim){part->axes[axis].extent, sources->shape.axes[axis].from,
                                           .dst_stride = to->strides[axis]};
    }
    job->base.store_kind = 0;
    job->mover = rsti_cpu_mover_for(request->kernels, move);
    job->is_reader = true;
    job->dims = dims;
    job->box.dst_offset = to->offset;
    if (!as_box(operand))
        rsti_choose_map(job, 1);
    else if (aim_gather(job, request->arena, sources, place, axes))
        rsti_choose_gather(job, 1, request->resources->l2_bytes);
    else
        return false;
    step->job = job;
    step->place = place;
    builder->scratch_bytes =
        (size_t)rsti_cpu_max((int64_t)builder->scratch_bytes, (int64_t)job->base.scratch_bytes);
    return true;
}

/* Reads an operand into `to`. A gather that transposes goes by way of a tile in the source's order.
 */
static bool read_operand(rsti_builder *builder, const rsti_shape *part, const rst_move *operand,
                         const rsti_source *sources, int place, const block_view *to) {
    if (sources->is_strided) {
        block_view from = view_of(&sources->shape, place, true);
        return move_view(builder, part, &from, to);
    }
    const rst_header *params = builder->request->params;
    if (!as_box(operand) || !rsti_box_transposes(params, as_box(operand)))
        return add_reader(builder, part, operand, sources, place, NULL, to);
    int order[RSTI_MAX_AXES], row_rank = 0;
    uint64_t pitches[RSTI_MAX_AXES];
    for (int axis = 0; axis < part->rank; axis++) {
        /* A broadcast goes last. */
        pitches[axis] =
            (uint64_t)rsti_source_pitch(params, as_box(operand), part->rank - 1 - axis) - 1;
        row_rank += pitches[axis] < RSTI_LINE_BYTES - 1;
        int at = axis;
        for (; at > 0 && pitches[order[at - 1]] > pitches[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    block_view tile = take_tile(builder, part, to->width, order, row_rank, NULL);
    bool planned = add_reader(builder, part, operand, sources, place, order, &tile) &&
                   move_view(builder, part, &tile, to);
    builder->tile_top = tile.offset;
    return planned;
}

/* ---- Computing ---- */

typedef struct compute_loop {
    int64_t extent, strides[MAX_VIEWS];
} compute_loop;

/* Its last view is the result. Without a program, it combines one operand into that. */
typedef struct compute_step {
    rsti_cpu_step step;
    const rsti_cpu_program *program;
    rsti_cpu_mover mover;
    int n_views, n_loops, places[MAX_VIEWS];
    int64_t offsets[MAX_VIEWS], max_length, max_rows;
    compute_loop loops[]; /* innermost first; two or more */
} compute_step;

static void compute_rows(const compute_step *plan, const rsti_block *block, char *const *starts) {
    const compute_loop *along = &plan->loops[0], *across = &plan->loops[1];
    for (int64_t row = 0; row < across->extent; row += plan->max_rows) {
        for (int64_t column = 0; column < along->extent; column += plan->max_length) {
            int64_t rows = rsti_cpu_min(plan->max_rows, across->extent - row);
            int64_t length = rsti_cpu_min(plan->max_length, along->extent - column);
            rsti_cpu_rows views[MAX_VIEWS];
            for (int k = 0; k < plan->n_views; k++)
                views[k] = (rsti_cpu_rows){starts[k] + row * across->strides[k] +
                                               column * along->strides[k],
                                           across->strides[k], along->strides[k]};
            const rsti_cpu_rows *result = &views[plan->n_views - 1];
            if (plan->program)
                rsti_cpu_program_run(plan->program, block->call.scratch, views, *result, rows,
                                     length);
            for (int64_t k = 0; !plan->program && k < rows; k++)
                rsti_cpu_move_line(&plan->mover, (uintptr_t)(result->data + k * result->row_stride),
                                   result->step, (uintptr_t)(views->data + k * views->row_stride),
                                   views->step, length);
            rsti_report(block->pipeline, rows * length * plan->mover.bytes);
        }
    }
}

static void compute_loops(const compute_step *plan, const rsti_block *block, int level,
                          char *const *starts) {
    if (level < 2) {
        compute_rows(plan, block, starts);
        return;
    }
    for (int64_t i = 0; i < plan->loops[level].extent; i++) {
        char *inner[MAX_VIEWS];
        for (int k = 0; k < plan->n_views; k++)
            inner[k] = starts[k] + i * plan->loops[level].strides[k];
        compute_loops(plan, block, level - 1, inner);
    }
}

static void run_compute(const rsti_cpu_step *step, const rsti_block *block) {
    const compute_step *plan = (const compute_step *)step;
    char *starts[MAX_VIEWS];
    for (int k = 0; k < plan->n_views; k++)
        starts[k] = (char *)block->places[plan->places[k]] + plan->offsets[k];
    compute_loops(plan, block, plan->n_loops - 1, starts);
}

static bool add_compute(rsti_builder *builder, const rsti_member *member, const rsti_shape *part,
                        const block_view *views, int n_views) {
    size_t room = sizeof(compute_step) + ((size_t)part->rank + 2) * sizeof(compute_loop);
    compute_step *plan = rsti_add_step(builder, room, run_compute);
    if (!plan)
        return false;
    plan->program = member->program;
    plan->mover = rsti_cpu_mover_for(builder->request->kernels, member->record);
    plan->n_views = n_views;
    for (int k = 0; k < n_views; k++) {
        plan->places[k] = views[k].place;
        plan->offsets[k] = views[k].offset;
        plan->loops[0].strides[k] = views[k].width;
    }
    for (int axis = 0; axis < part->rank; axis++) {
        if (part->axes[axis].extent == 1)
            continue;
        compute_loop *loop = &plan->loops[plan->n_loops ? plan->n_loops - 1 : 0];
        bool continues = plan->n_loops > 0;
        for (int k = 0; k < n_views; k++)
            continues &= views[k].strides[axis] == loop->strides[k] * loop->extent;
        loop = continues ? loop : &plan->loops[plan->n_loops++];
        loop->extent = (continues ? loop->extent : 1) * part->axes[axis].extent;
        for (int k = 0; !continues && k < n_views; k++)
            loop->strides[k] = views[k].strides[axis];
    }
    while (plan->n_loops < 2)
        plan->loops[plan->n_loops++].extent = 1;
    /* A row is cut only where that leaves no sliver. */
    int64_t length = plan->loops[0].extent,
            wanted = rsti_cpu_max(CALL_BYTES / part->width, 4 * LONG_ROW);
    plan->max_length = length < 2 * wanted ? length : wanted;
    plan->max_rows = rsti_cpu_max(wanted / length, 1);
    builder->reported += rsti_shape_bytes(part);
    return true;
}

/* Whether a view has one step, of `step` bytes, along the first `rank` axes. */
static bool is_even(const rsti_shape *part, const block_view *view, int rank, int64_t step) {
    for (int axis = 0; axis < rank; step *= part->axes[axis++].extent)
        if (part->axes[axis].extent > 1 && view->strides[axis] != step)
            return false;
    return true;
}

/* How many inner axes make a row. */
static int find_rows(const rsti_shape *part, const block_view *output) {
    int rank = 0;
    for (int64_t length = 1; rank < part->rank && length < LONG_ROW;
         length *= part->axes[rank++].extent)
        if (length >= SHORT_ROW && is_even(part, output, rank, part->width) &&
            !is_even(part, output, rank + 1, part->width))
            break;
    return rank;
}

bool rsti_plan_operands(rsti_builder *builder, const rsti_member *member,
                        const rsti_source *sources, rsti_cpu_part *part) {
    const rst_move *record = member->record;
    rsti_shape *shape = &part->shape;
    const int count = count_operands(record);
    block_view views[MAX_VIEWS], *result = &views[count];
    *result = view_of(shape, RSTI_PLACE_OUTPUT, false);
    part->place = RSTI_PLACE_OUTPUT;
    if (!member->program && record->combine == RST_COMBINE_SET)
        return read_operand(builder, shape, record, sources, member->place, result);

    const int row_rank = find_rows(shape, result);
    if (member->program && !is_even(shape, result, row_rank, shape->width)) {
        *result = take_tile(builder, shape, shape->width, NULL, 0, NULL);
        part->place = RSTI_PLACE_TILES;
        shape->from = result->offset;
        for (int axis = 0; axis < shape->rank; axis++)
            shape->axes[axis].from = result->strides[axis];
    }
    const int64_t top = builder->tile_top;
    for (int k = 0, first = 0; k < count; k++) {
        const rst_move *operand = operand_of(builder->request->params, record, k);
        const rsti_source *source = &sources[first];
        const int place = member->place + first;
        const int64_t width = operand->element_bytes;
        first += sources_of(operand);
        views[k] = view_of(&source->shape, place, true);
        if (source->is_strided && (is_even(shape, &views[k], row_rank, width) ||
                                   (member->program && is_even(shape, &views[k], row_rank, 0))))
            continue;
        views[k] = take_tile(builder, shape, width, NULL, as_box(operand) ? row_rank : 0,
                             source->is_strided ? source->shape.axes : NULL);
        if (!read_operand(builder, shape, operand, source, place, &views[k]))
            return false;
    }
    builder->tile_top = top;
    return add_compute(builder, member, shape, views, count + 1);
}
