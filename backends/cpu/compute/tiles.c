/* The steps that compute one block, or combine it into the destination. An operand that is dense or
 * uniform along the rows is used where it lies, and any other goes through a tile. */
#include "cpu/block/operands.h"
#include "cpu/block/sizes.h"
#include "cpu/compute/program.h"
#include "cpu/write/mover.h"

enum {
    LONG_ROW = 64,         /* elements, which repay starting each operation's loop */
    SHORT_ROW = 24,        /* and these do not repay a tile for the result */
    AMPLE_PLANE = 1024,    /* elements, which repay setting a program up */
    COMBINED_BYTES = 1024, /* at a time, between which the pipeline goes on */
    /* Of a slice, in the view that it transposes. One line was a fifth slower on Zen 4. */
    SLICE_RUN = 4 * RSTI_LINE_BYTES,
    MAX_VIEWS = RST_PARAMS_MAX_OPERANDS + 1
};

typedef struct compute_loop {
    int64_t extent, strides[MAX_VIEWS];
} compute_loop;

/* Its last view is the result. Without a program, it combines one operand into that. */
typedef struct compute_step {
    rsti_cpu_step step;
    const rsti_cpu_program *program;
    rsti_cpu_mover mover;
    int n_views, n_loops, places[MAX_VIEWS];
    int64_t offsets[MAX_VIEWS];
    compute_loop loops[]; /* innermost first; two or more */
} compute_step;

static void combine_rows(const compute_step *plan, const rsti_block *block,
                         const rsti_cpu_rows *from, const rsti_cpu_rows *to) {
    rsti_cpu_axis line = {plan->loops[0].extent, from->step, to->step},
                  lines = {plan->loops[1].extent, from->row_stride, to->row_stride};
    if (line.extent < SHORT_ROW / 2 && lines.extent > line.extent) {
        const rsti_cpu_axis longer = lines;
        lines = line;
        line = longer;
    }
    const int64_t most = COMBINED_BYTES / plan->mover.bytes;
    for (int64_t k = 0; k < lines.extent; k++) {
        for (int64_t done = 0, count; done < line.extent; done += count) {
            count = line.extent - done < 2 * most ? line.extent - done : most;
            rsti_cpu_move_line(&plan->mover, (uintptr_t)(to->data + k * lines.to + done * line.to),
                               line.to, (uintptr_t)(from->data + k * lines.from + done * line.from),
                               line.from, count);
            rsti_report(block->pipeline, count * plan->mover.bytes);
        }
    }
}

static void compute_rows(const compute_step *plan, const rsti_block *block, char *const *starts) {
    const compute_loop *along = &plan->loops[0], *across = &plan->loops[1];
    rsti_cpu_rows views[MAX_VIEWS], *result = &views[plan->n_views - 1];
    for (int k = 0; k < plan->n_views; k++)
        views[k] = (rsti_cpu_rows){starts[k], across->strides[k], along->strides[k]};
    if (plan->program)
        rsti_cpu_program_run(plan->program, block->call.scratch, views, *result, across->extent,
                             along->extent, block->pipeline);
    else
        combine_rows(plan, block, views, result);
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
                        int row_rank, const rsti_block_view *views, int n_views) {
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
        /* Only along the rows are the views dense, so those come first even if they are 1 long. */
        if (axis == row_rank && plan->n_loops == 0)
            plan->loops[plan->n_loops++].extent = 1;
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
    /* A call should have enough rows to repay setting it up. */
    for (int k = 2;
         k < plan->n_loops && plan->loops[0].extent * plan->loops[1].extent < AMPLE_PLANE; k++) {
        compute_loop rows = plan->loops[1];
        if (plan->loops[k].extent > rows.extent) {
            plan->loops[1] = plan->loops[k];
            plan->loops[k] = rows;
        }
    }
    builder->reported += rsti_shape_bytes(part);
    return true;
}

/* Whether a view has one step, of `step` bytes, along the first `rank` axes. */
static bool is_even(const rsti_shape *part, const rsti_block_view *view, int rank, int64_t step) {
    for (int axis = 0; axis < rank; step *= part->axes[axis++].extent)
        if (part->axes[axis].extent > 1 && view->strides[axis] != step)
            return false;
    return true;
}

/* How many inner axes make a row. */
static int find_rows(const rsti_shape *part, const rsti_block_view *output) {
    int rank = 0;
    for (int64_t length = 1; rank < part->rank && length < LONG_ROW;
         length *= part->axes[rank++].extent)
        if (length >= SHORT_ROW && is_even(part, output, rank, part->width) &&
            !is_even(part, output, rank + 1, part->width))
            break;
    return rank;
}

/* A part, with a view of each operand and last of the result. */
typedef struct computation {
    const rsti_member *member;
    const rsti_source *sources;
    int count; /* of operands */
    rsti_shape shape;
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    rsti_block_view views[MAX_VIEWS];
    bool is_strided[MAX_VIEWS];
    int row_rank;
} computation;

static void copy_computation(computation *to, const computation *from) {
    memcpy(to, from, offsetof(computation, axes));
    to->shape = rsti_shape_copy(&from->shape, to->axes);
    memcpy(to->views, from->views, (size_t)(from->count + 1) * sizeof *to->views);
    memcpy(to->is_strided, from->is_strided, sizeof to->is_strided);
    to->row_rank = from->row_rank;
}

static bool needs_tile(const computation *work, int k) {
    const rsti_block_view *view = &work->views[k];
    if (!work->member->program && k == work->count)
        return false;
    bool may_be_uniform = work->member->program && k < work->count;
    return !work->is_strided[k] ||
           !(is_even(&work->shape, view, work->row_rank, view->width) ||
             (may_be_uniform && is_even(&work->shape, view, work->row_rank, 0)));
}

/* Of a view's tile, or 0 if it needs none. */
static int64_t tile_bytes(const computation *work, int k) {
    int64_t bytes = needs_tile(work, k) ? work->views[k].width : 0;
    for (int axis = 0; axis < work->shape.rank; axis++)
        bytes *=
            axis < work->row_rank || work->views[k].strides[axis] ? work->axes[axis].extent : 1;
    return bytes;
}

/* Gives the bytes of all tiles, and the view that has the largest. */
static int64_t weigh_tiles(const computation *work, int *heaviest) {
    int64_t sum = 0;
    *heaviest = 0;
    for (int k = 0; k <= work->count; k++) {
        sum += tile_bytes(work, k);
        *heaviest = tile_bytes(work, k) > tile_bytes(work, *heaviest) ? k : *heaviest;
    }
    return sum;
}

/* Computes in the order of an operand instead of the result's, unless more then goes through tiles.
 * So a conversion to a narrower type comes before a transposition, and one to a wider type after.
 */
static void choose_order(computation *work) {
    int leader, unused, order[RSTI_MAX_AXES];
    const int64_t bytes = weigh_tiles(work, &leader);
    if (!work->member->program || bytes == 0)
        return;
    const int64_t *strides = work->views[leader].strides;
    for (int axis = 0; axis < work->shape.rank; axis++) {
        int at = axis;
        for (; at > 0 && (uint64_t)strides[order[at - 1]] - 1 > (uint64_t)strides[axis] - 1; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    computation other;
    copy_computation(&other, work);
    for (int axis = 0; axis < work->shape.rank; axis++) {
        other.axes[axis] = work->axes[order[axis]];
        for (int k = 0; k <= work->count; k++)
            other.views[k].strides[axis] = work->views[k].strides[order[axis]];
    }
    other.row_rank = find_rows(&other.shape, &other.views[leader]);
    if (weigh_tiles(&other, &unused) <= bytes)
        copy_computation(work, &other);
}

/* Reads what needs tiles, computes, and moves the result on if that needed one. */
static bool add_steps(rsti_builder *builder, const computation *work) {
    const rsti_shape *shape = &work->shape;
    const int64_t top = builder->tile_top;
    rsti_block_view views[MAX_VIEWS];
    for (int k = 0, first = 0; k < work->count; k++) {
        const rst_move *operand =
            rsti_operand_of(builder->request->params, work->member->record, k);
        const rsti_block_view *view = &work->views[k];
        const rsti_source *source = &work->sources[first];
        first += rsti_sources_of(operand);
        views[k] = *view;
        if (!needs_tile(work, k))
            continue;
        views[k] = rsti_take_view(builder, shape, view->width, NULL,
                                  operand->record.kind == RST_RECORD_BOX ? work->row_rank : 0,
                                  work->is_strided[k] ? view->strides : NULL);
        if (!(work->is_strided[k]
                  ? rsti_move_view(builder, shape, view, &views[k])
                  : rsti_read_operand(builder, shape, operand, source, view->place, &views[k])))
            return false;
    }
    const rsti_block_view *result = &work->views[work->count];
    bool is_tiled = needs_tile(work, work->count);
    views[work->count] =
        is_tiled ? rsti_take_view(builder, shape, result->width, NULL, work->row_rank, NULL)
                 : *result;
    bool planned =
        add_compute(builder, work->member, shape, work->row_rank, views, work->count + 1) &&
        (!is_tiled || rsti_move_view(builder, shape, &views[work->count], result));
    builder->tile_top = top;
    return planned;
}

static bool add_slices(rsti_builder *builder, const computation *work, const int64_t *extents,
                       int axis);

/* `count` slices of `extent` positions along an axis, from position `first`. */
static bool add_slice_step(rsti_builder *builder, const computation *work, const int64_t *extents,
                           int axis, int64_t first, int64_t extent, int64_t count) {
    computation slice;
    copy_computation(&slice, work);
    slice.axes[axis].extent = extent;
    rsti_sliced_view views[MAX_VIEWS];
    for (int k = 0; k <= work->count; k++) {
        rsti_block_view *view = &slice.views[k];
        views[k] = (rsti_sliced_view){view->place, view->offset + first * view->strides[axis],
                                      extent * view->strides[axis]};
        view->offset = 0;
    }
    slice.views[work->count].place = RSTI_PLACE_OUTPUT;
    rsti_slices *slices = rsti_start_slices(builder, count, work->count + 1, views);
    if (!slices || !add_slices(builder, &slice, extents, axis - 1))
        return false;
    rsti_end_slices(builder, slices);
    return true;
}

/* Cuts the axes up to `axis` into slices with `extents`. */
static bool add_slices(rsti_builder *builder, const computation *work, const int64_t *extents,
                       int axis) {
    while (axis >= 0 && extents[axis] >= work->axes[axis].extent)
        axis--;
    if (axis < 0)
        return add_steps(builder, work);
    const int64_t extent = extents[axis], count = work->axes[axis].extent / extent;
    const int64_t rest = work->axes[axis].extent % extent;
    return add_slice_step(builder, work, extents, axis, 0, extent, count) &&
           (!rest || add_slice_step(builder, work, extents, axis, count * extent, rest, 1));
}

/* A block fits the second cache. It is cut into slices whose tiles fit the first. */
static bool add_sliced_steps(rsti_builder *builder, const computation *work) {
    int heaviest;
    const int64_t bytes = weigh_tiles(work, &heaviest),
                  room = builder->request->resources->l1_bytes / 4 * 3;
    if (bytes <= 2 * room)
        return add_steps(builder, work);
    const rsti_block_view *view = &work->views[heaviest];
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    rsti_shape cells = rsti_shape_copy(&work->shape, axes);
    cells.width = view->width;
    for (int axis = 0; axis < cells.rank; axis++)
        axes[axis].from = view->strides[axis];
    const int64_t most = room / rsti_divide_up(bytes, tile_bytes(work, heaviest));
    const rsti_block_goal goal = {SLICE_RUN, rsti_cpu_min(LONG_ROW * view->width, 2 * SLICE_RUN), 0,
                                  most, 2 * most};
    int64_t extents[RSTI_MAX_AXES];
    rsti_choose_block(&cells, view->width, &goal, extents);
    return add_slices(builder, work, extents, cells.rank - 1);
}

bool rsti_plan_operands(rsti_builder *builder, const rsti_member *member,
                        const rsti_source *sources, rsti_cpu_part *part) {
    const rst_move *record = member->record;
    rsti_shape *shape = &part->shape;
    computation work; /* too large to clear */
    work.member = member;
    work.sources = sources;
    work.count = rsti_count_operands(record);
    work.shape = rsti_shape_copy(shape, work.axes);
    rsti_block_view *result = &work.views[work.count];
    *result = rsti_view_of(shape, RSTI_PLACE_OUTPUT, false);
    part->place = RSTI_PLACE_OUTPUT;
    if (!member->program && record->combine == RST_COMBINE_SET)
        return rsti_read_operand(builder, shape, record, sources, member->place, result);

    work.row_rank = find_rows(shape, result);
    work.is_strided[work.count] = true;
    if (needs_tile(&work, work.count)) {
        *result = rsti_take_view(builder, shape, shape->width, NULL, 0, NULL);
        part->place = RSTI_PLACE_TILES;
        shape->from = result->offset;
        for (int axis = 0; axis < shape->rank; axis++)
            shape->axes[axis].from = result->strides[axis];
    }
    bool is_strided = true;
    for (int k = 0, first = 0; k < work.count; k++) {
        const rst_move *operand = rsti_operand_of(builder->request->params, record, k);
        work.views[k] = rsti_view_of(&sources[first].shape, member->place + first, true);
        work.views[k].width = operand->element_bytes;
        is_strided &= work.is_strided[k] = sources[first].is_strided;
        first += rsti_sources_of(operand);
    }
    if (!is_strided)
        return add_steps(builder, &work);
    choose_order(&work);
    return add_sliced_steps(builder, &work);
}
