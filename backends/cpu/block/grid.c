/* Plans a grid: the size of its blocks, their route, and the steps of each form. */
#include "cpu/block/grid.h"

#include "cpu/block/footprints.h"
#include "cpu/block/sizes.h"
#include "cpu/read/strided.h"

/* Measured on Zen 3 to 5, for data within the last cache and beyond it. */
static const rsti_block_goal near_goal = {1024, 256, 256, 8 << 10, 64 << 10};
static const rsti_block_goal far_goal = {4096, 256, 1024, 8 << 10, RSTI_LARGEST_STAGED_BLOCK};
static const rsti_block_goal stepped_goal = {8192, 128, 128, 8 << 10,
                                             2 * RSTI_LARGEST_STAGED_BLOCK};
static const rsti_block_goal swept_goal = {RSTI_SWEEP_BAND_BYTES, 8192, 0, 256 << 10, 0};
static const rsti_block_goal elements_goal = {16 << 10, 1024, 0, 8 << 10, 256 << 10};

enum {
    SWEPT_BLOCKS_PER_THREAD = 8,
    MIN_STREAMED_ELEMENT = 256, /* shorter ones have too many partial lines, unless aligned */
    PIPELINE_SIXTEENTHS = 5,    /* of the second cache, for each of two staging buffers */
    MAX_STAGING_BYTES = 1 << 20,
    AHEAD_BYTES = 4096,
    WIDEST_UNCUT = 1024, /* a wider element may be cut into blocks itself */
    MIN_STAGED_RUN = 2 * RSTI_LINE_BYTES,
    CALL_COST = 128 /* a kernel's call, in bytes that could be moved meanwhile */
};

typedef struct grid_draft {
    rsti_cpu_grid *grid;
    const rsti_group *group;
    const rsti_builder *start;
    const rsti_cpu_request *request;
    const rsti_member *leader; /* the member that blocks are shaped for */
    rsti_shape cells;          /* the shared axes, with its source strides */
    rsti_cpu_axis cell_axes[RSTI_MAX_AXES];
    int64_t extents[RSTI_MAX_AXES];    /* of a whole block */
    int order[RSTI_MAX_AXES];          /* the axis that each of the grid's is */
    unsigned form_bits[RSTI_MAX_AXES]; /* for an axis that ends in a short block */
    int64_t strides[RSTI_MAX_AXES]; /* where steps write: the staging buffer or the destination */
    int run_rank;                   /* the axes below this make one run in the destination */
    int64_t source_lines;           /* of a whole block */
} grid_draft;

static const rsti_cpu_axis *shared_axes(const rsti_member *member) {
    return member->shape.axes + member->own_rank;
}

/* Returns the bytes that the largest member reads in one run in a cell. One that jumps from cell to
 * cell counts a line more, since it gains most from blocks of its own shape. */
static int64_t find_cells(grid_draft *plan) {
    int64_t heaviest = 0;
    plan->leader = plan->group->members[0];
    for (int i = 0; i < plan->group->count; i++) {
        const rsti_member *member = plan->group->members[i];
        rsti_shape own = rsti_own_shape(member);
        int64_t bytes = rsti_shape_bytes(&own);
        if (own.rank < member->shape.rank &&
            rsti_cpu_abs(shared_axes(member)->from) >= bytes + RSTI_LINE_BYTES)
            bytes += RSTI_LINE_BYTES;
        plan->leader = bytes > heaviest ? member : plan->leader;
        heaviest = rsti_cpu_max(bytes, heaviest);
    }
    const rsti_member *leader = plan->leader;
    plan->cells = (rsti_shape){.width = plan->group->cell_bytes,
                               .rank = leader->shape.rank - leader->own_rank,
                               .axes = plan->cell_axes};
    memcpy(plan->cell_axes, shared_axes(leader), (size_t)plan->cells.rank * sizeof(rsti_cpu_axis));
    rsti_cpu_axis run_axes[RSTI_MAX_AXES];
    rsti_shape own = rsti_own_shape(leader), runs = {.axes = run_axes};
    own.width = leader->record ? leader->source_width : own.width;
    rsti_shape_source_runs(&own, &runs);
    return rsti_cpu_min(rsti_shape_bytes(&own), runs.width);
}

static void choose_extents(grid_draft *plan, int64_t source_bytes) {
    const rsti_member *leader = plan->leader;
    const rsti_shape *shape = &leader->shape;
    rsti_block_goal goal = plan->start->beyond_cache ? far_goal : near_goal;

    /* The sources and tiles of a block share its cache. */
    int64_t step =
        shape->rank ? rsti_cpu_abs(shape->axes[rsti_shape_nearest_in_source(shape)].from) : 0;
    int64_t read = rsti_cpu_max(leader->read_bytes, step < RSTI_LINE_BYTES ? step : 0);
    if (plan->start->beyond_cache && !leader->record && read > shape->width)
        goal = stepped_goal;
    goal.max_bytes = rsti_cpu_min(goal.max_bytes, plan->request->resources->l2_bytes);
    if (read > shape->width)
        goal.max_bytes = goal.max_bytes * 5 * shape->width / (3 * read + 2 * shape->width);
    goal.min_bytes =
        rsti_cpu_min(rsti_cpu_max(goal.min_bytes,
                                  plan->group->count > 1
                                      ? rsti_cpu_max(plan->group->count * 1024,
                                                     rsti_cpu_min(32 * plan->cells.width, 32 << 10))
                                      : 0),
                     goal.max_bytes / 2);
    if (leader->looks_within_rows) {
        goal.source_run = goal.max_bytes;
        goal.min_run = 2 * RSTI_LINE_BYTES;
    }
    rsti_shape cells = plan->cells;
    cells.rank = (int)rsti_cpu_min(cells.rank, leader->block_rank);
    for (int axis = cells.rank; axis < plan->cells.rank; axis++)
        plan->extents[axis] = 1;
    rsti_choose_block(&cells, source_bytes, &goal, plan->extents);
}

/* One that reads its destination has those lines in the cache anyway. */
static bool updates(const rsti_member *member) {
    return member->record && (member->record->combine != RST_COMBINE_SET ||
                              member->record->flags & RST_MOVE_IN_PLACE);
}

static rsti_route route_for(const grid_draft *plan, int64_t staging_bytes) {
    const rsti_builder *start = plan->start;
    if (!start->beyond_cache || start->stays_cached || start->exchanges || updates(plan->leader) ||
        staging_bytes > MAX_STAGING_BYTES)
        return RSTI_ROUTE_DIRECT;
    const int64_t half = plan->request->resources->l2_bytes * PIPELINE_SIXTEENTHS / 16;
    return staging_bytes <= rsti_cpu_min(half, MAX_STAGING_BYTES / 2) ? RSTI_ROUTE_PIPELINED
                                                                      : RSTI_ROUTE_STREAMED;
}

static void write_unstaged(grid_draft *plan, rsti_route route, int64_t scratch_bytes) {
    plan->grid->route = route;
    plan->grid->route_bytes = scratch_bytes;
    for (int axis = 0; axis < plan->cells.rank; axis++)
        plan->strides[axis] = plan->cell_axes[axis].to;
}

/* Lays out a staging buffer, if blocks are long runs in the destination. Each run has a spare line
 * before it. */
static void plan_staging(grid_draft *plan) {
    const rsti_shape *cells = &plan->cells;
    int64_t bytes = cells->width;
    int axis = 0;
    for (; axis < cells->rank && cells->axes[axis].to == bytes; axis++) {
        plan->strides[axis] = bytes;
        bytes *= plan->extents[axis];
    }
    plan->run_rank = axis;
    bool long_runs = bytes >= MIN_STAGED_RUN;
    const int64_t pitch = bytes = rsti_odd_lines(bytes + RSTI_LINE_BYTES);
    for (; axis < cells->rank; axis++) {
        plan->strides[axis] = bytes;
        bytes *= plan->extents[axis];
    }
    rsti_route route = long_runs ? route_for(plan, bytes) : RSTI_ROUTE_DIRECT;
    plan->grid->route = route;
    plan->grid->route_bytes = route == RSTI_ROUTE_PIPELINED ? 2 * bytes : bytes;
    plan->grid->one_run = bytes == pitch;
    if (route == RSTI_ROUTE_DIRECT)
        write_unstaged(plan, route, 0);
}

/* Takes a box that is a transposition with long sides. Its blocks need fit no cache. */
static bool plan_sweep(grid_draft *plan) {
    rsti_block_goal goal = swept_goal;
    int64_t blocks = SWEPT_BLOCKS_PER_THREAD * rsti_cpu_max(plan->request->resources->threads, 2);
    goal.max_bytes = rsti_cpu_max(rsti_shape_bytes(&plan->cells) / blocks, 1);
    rsti_choose_block(&plan->cells, plan->cells.width, &goal, plan->extents);
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    rsti_shape block = rsti_shape_copy(&plan->cells, axes);
    for (int axis = 0; axis < block.rank; axis++)
        axes[axis].extent = plan->extents[axis];
    rsti_shape_tidy(&block);
    if (rsti_sweep_cost(&(rsti_builder){plan->request, .streams = true}, &block, 1) ==
        RSTI_DECLINED)
        return false;
    write_unstaged(plan, RSTI_ROUTE_SWEPT, RSTI_SWEEP_SCRATCH_BYTES);
    plan->grid->prefetches = false;
    return true;
}

/* Takes a single plain box whose kernel can make non-temporal stores itself. */
static bool plan_unstaged_streams(grid_draft *plan, int64_t width) {
    plan->run_rank = 0;
    if (!plan->start->beyond_cache || plan->start->stays_cached || plan->group->count > 1 ||
        plan->leader->record || plan->start->exchanges)
        return false;
    if (width < MIN_STREAMED_ELEMENT)
        return plan_sweep(plan);
    rsti_choose_block(&plan->cells, plan->cells.width, &elements_goal, plan->extents);
    write_unstaged(plan, RSTI_ROUTE_ELEMENTS, RSTI_PARTIAL_BYTES);
    return true;
}

/* The grid's axes are in the destination's order, so a block's runs continue the one's before. But
 * an axis along which blocks read the same lines again goes first. */
static bool plan_axes(grid_draft *plan) {
    rsti_cpu_grid *grid = plan->grid;
    grid->axes = rsti_cpu_take(plan->request->arena, (size_t)plan->cells.rank, sizeof *grid->axes);
    grid->blocks = 1;
    unsigned next_bit = 1;
    for (int axis = 0; grid->axes && axis < plan->cells.rank; axis++) {
        const rsti_cpu_axis *cells = &plan->cell_axes[axis];
        int64_t extent = plan->extents[axis], blocks = rsti_divide_up(cells->extent, extent);
        plan->form_bits[axis] = blocks * extent == cells->extent ? 0 : next_bit++;
        grid->blocks *= blocks;
        if (blocks == 1)
            continue;
        bool rereads = axis >= plan->leader->block_rank && cells->from &&
                       rsti_cpu_abs(cells->from) < RSTI_LINE_BYTES;
        int at = grid->rank++;
        for (; rereads && at > 0; at--) {
            grid->axes[at] = grid->axes[at - 1];
            plan->order[at] = plan->order[at - 1];
        }
        grid->axes[at] = (rsti_grid_axis){blocks, cells->to * extent, plan->form_bits[axis]};
        plan->order[at] = axis;
    }
    return grid->axes != NULL;
}

/* Plain boxes that move alike through one buffer share a place. */
static bool borrow_place(const grid_draft *plan, int number) {
    rsti_member *member = plan->group->members[number];
    for (int i = 0; !member->record && i < number; i++) {
        const rsti_member *other = plan->group->members[i];
        bool same = !other->record && other->from_slot == member->from_slot;
        for (int axis = 0; same && axis < plan->cells.rank; axis++)
            same = shared_axes(other)[axis].from == shared_axes(member)[axis].from;
        if (same) {
            member->place = other->place;
            return true;
        }
    }
    return false;
}

static bool plan_sources(grid_draft *plan) {
    rsti_cpu_grid *grid = plan->grid;
    size_t count = 0;
    for (int i = 0; i < plan->group->count; i++)
        count += (size_t)plan->group->members[i]->n_sources;
    grid->sources = rsti_cpu_take(plan->request->arena, count, sizeof *grid->sources);
    int64_t *strides =
        rsti_cpu_take(plan->request->arena, count * (size_t)grid->rank, sizeof *strides);
    if (!grid->sources || !strides)
        return false;
    for (int i = 0; i < plan->group->count; i++) {
        if (borrow_place(plan, i))
            continue;
        rsti_member *member = plan->group->members[i];
        rsti_source *source = &grid->sources[grid->n_sources];
        member->place = RSTI_PLACE_SOURCES + grid->n_sources;
        grid->n_sources += member->n_sources;
        if (!member->record)
            *source = (rsti_source){member->from_slot, .shape = member->shape};
        else if (!rsti_list_sources(plan->request, member, plan->extents, source))
            return false;
        for (; source < grid->sources + grid->n_sources; source++) {
            source->from = strides;
            for (const int *axis = plan->order; axis < plan->order + grid->rank; axis++)
                *strides++ =
                    source->shape.axes[member->own_rank + *axis].from * plan->extents[*axis];
        }
    }
    return true;
}

/* Adds the runs that `source` has within a part. */
static bool add_footprint(grid_draft *plan, rsti_block_form *form, const rsti_shape *part,
                          const rsti_shape *source, int place) {
    const bool counted = form == plan->grid->forms && place != RSTI_PLACE_DESTINATION;
    if (!counted && !plan->grid->prefetches)
        return true;
    rsti_cpu_axis axes[RSTI_MAX_AXES], run_axes[RSTI_MAX_AXES];
    rsti_shape shape = rsti_shape_copy(source, axes), runs = {.axes = run_axes};
    for (int axis = 0; axis < shape.rank; axis++)
        axes[axis].extent = part->axes[axis].extent;
    rsti_shape_source_runs(&shape, &runs);
    plan->source_lines += counted ? rsti_lines_of(&runs) : 0;
    return !plan->grid->prefetches ||
           rsti_add_footprint(plan->grid, form, &runs, place, plan->request->arena);
}

/* Sets a member's part of a block, and adds its footprints and all its steps but the last move. */
static bool plan_part(grid_draft *plan, rsti_block_form *form, rsti_builder *builder,
                      const rsti_member *member, const int64_t *extents, rsti_cpu_part *part) {
    *part = (rsti_cpu_part){member->shape, member->own_rank, member->place};
    if (!rsti_shape_keep(&part->shape, plan->request->arena))
        return false;
    part->shape.to -= plan->grid->to;
    for (int axis = 0; axis < plan->cells.rank; axis++) {
        part->shape.axes[member->own_rank + axis].extent = extents[axis];
        part->shape.axes[member->own_rank + axis].to = plan->strides[axis];
    }
    if (!member->record)
        return add_footprint(plan, form, &part->shape, &part->shape, member->place);
    const rsti_source *sources = &plan->grid->sources[member->place - RSTI_PLACE_SOURCES];
    for (int k = 0; k < member->n_sources; k++)
        if (sources[k].prefetched &&
            !add_footprint(plan, form, &part->shape, &sources[k].shape, member->place + k))
            return false;
    return rsti_plan_operands(builder, member, sources, part);
}

static bool plan_steps(grid_draft *plan, rsti_block_form *form, const int64_t *extents) {
    rsti_cpu_grid *grid = plan->grid;
    rsti_builder builder = *plan->start;
    builder.tail = &form->steps;
    builder.streams = grid->route == RSTI_ROUTE_SWEPT || grid->route == RSTI_ROUTE_ELEMENTS;
    builder.has_tiles = !builder.streams;
    rsti_cpu_part parts[RSTI_MAX_MEMBERS];
    rsti_label labels[RSTI_MAX_MEMBERS];
    rsti_member *moved[RSTI_MAX_MEMBERS];
    int count = 0;
    for (int i = 0; i < grid->n_members; i++) {
        moved[count] = plan->group->members[i];
        if (!plan_part(plan, form, &builder, moved[count], extents, &parts[count]))
            return false;
        count += parts[count].place != RSTI_PLACE_OUTPUT;
    }
    rsti_drop_covered(grid, form);
    builder.may_prefetch = grid->prefetches && !builder.exchanges;
    for (int i = 0; i < grid->n_members; i++)
        builder.may_prefetch &= !plan->group->members[i]->record;
    builder.ahead = builder.may_prefetch && rsti_reads_straight_on(grid, form) ? AHEAD_BYTES : 0;
    if (builder.exchanges
            ? !rsti_plan_exchange(&builder, &parts->shape, parts->place, labels)
            : !rsti_plan_parts(&builder, parts, count,
                               count == grid->n_members ? plan->cells.width : INT64_MAX, labels))
        return false;
    for (int i = 0; form == grid->forms && i < count; i++)
        moved[i]->label = moved[i]->record ? moved[i]->label : labels[i];
    if (builder.prefetches)
        form->lines[0] = form->lines[1] = form->n_footprints[0] = form->n_footprints[1] = 0;
    /* A long burst of prefetches holds up the loads behind it. */
    const int64_t read = form->lines[0] * RSTI_LINE_BYTES;
    form->step = RSTI_PIPELINE_STEP >> ((2 * read > form->bytes) + (2 * read > 3 * form->bytes));
    form->price = rsti_cpu_max(form->step * builder.reported / form->bytes, form->step);
    grid->tile_bytes = rsti_cpu_max(grid->tile_bytes, builder.tile_bytes);
    grid->step_bytes = rsti_cpu_max(grid->step_bytes, (int64_t)builder.scratch_bytes);
    return true;
}

static bool plan_form(grid_draft *plan, unsigned number) {
    rsti_block_form *form = &plan->grid->forms[number];
    int64_t extents[RSTI_MAX_AXES];
    rsti_cpu_axis run_axes[RSTI_MAX_AXES], to_axes[RSTI_MAX_AXES];
    rsti_shape runs = {.width = plan->cells.width, .axes = run_axes};
    for (int axis = 0; axis < plan->cells.rank; axis++) {
        extents[axis] = plan->extents[axis];
        if (number & plan->form_bits[axis])
            extents[axis] = plan->cell_axes[axis].extent % extents[axis];
        to_axes[axis] = (rsti_cpu_axis){.extent = extents[axis], .from = plan->cell_axes[axis].to};
        if (axis < plan->run_rank)
            runs.width *= extents[axis];
        else if (extents[axis] > 1)
            run_axes[runs.rank++] =
                (rsti_cpu_axis){extents[axis], plan->strides[axis], plan->cell_axes[axis].to};
    }
    form->runs = runs;
    form->bytes = rsti_shape_bytes(&runs);
    size_t room =
        plan->grid->prefetches ? (size_t)(plan->grid->n_members + plan->grid->n_sources) : 0;
    form->footprints = rsti_cpu_take(plan->request->arena, room, sizeof(rsti_footprint));
    if (!form->footprints || !rsti_shape_keep(&form->runs, plan->request->arena) ||
        !plan_steps(plan, form, extents))
        return false;
    const rsti_shape destination = {plan->cells.width, .rank = plan->cells.rank, .axes = to_axes};
    return plan->start->stays_cached || (plan->leader->program && updates(plan->leader)) ||
           add_footprint(plan, form, &destination, &destination, RSTI_PLACE_DESTINATION);
}

/* Turns an element into an axis of bytes. */
static bool unfold(rsti_shape *shape, rsti_arena *arena) {
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    axes[0] = (rsti_cpu_axis){shape->width, 1, 1};
    memcpy(axes + 1, shape->axes, (size_t)shape->rank * sizeof *axes);
    shape->axes = axes;
    shape->rank++;
    shape->width = 1;
    return rsti_shape_keep(shape, arena);
}

bool rsti_grid_plan(rsti_cpu_grid *grid, const rsti_group *group, const rsti_builder *start) {
    rsti_group cut = *group;
    if (group->count == 1 && group->cell_bytes > WIDEST_UNCUT && !group->members[0]->record) {
        if (!unfold(&group->members[0]->shape, start->request->arena))
            return false;
        cut.cell_bytes = 1;
    }
    grid->to_slot = group->members[0]->to_slot;
    grid->to = group->members[0]->shape.to;
    grid->n_members = group->count;
    grid->prefetches = start->beyond_cache;
    grid_draft plan; /* too large to clear for nothing */
    plan.grid = grid;
    plan.group = &cut;
    plan.start = start;
    plan.request = start->request;
    plan.source_lines = 0;
    int64_t source_bytes = find_cells(&plan);
    if (!plan_unstaged_streams(&plan, group->cell_bytes)) {
        choose_extents(&plan, source_bytes);
        plan_staging(&plan);
    }
    if (!plan_axes(&plan) || !plan_sources(&plan))
        return false;
    unsigned last_form = 0;
    for (int axis = 0; axis < grid->rank; axis++)
        last_form |= grid->axes[axis].last_form;
    for (unsigned number = 0; number <= last_form; number++)
        if (!plan_form(&plan, number))
            return false;
    grid->block_cost = rsti_cpu_max(grid->forms[0].bytes, plan.source_lines * RSTI_LINE_BYTES) +
                       group->count * CALL_COST;
    return true;
}
