/* Plans a grid: the size of its blocks, their staging buffer, and the nests of each form. */
#include "cpu/strided/grid.h"

#include "cpu/kernels/flow.h"
#include "cpu/strided/block.h"

#include <string.h>

/* Measured on Zen 4 and Zen 5, for data within the last cache and beyond it. */
static const rsti_block_goal near_goal = {512, 256, 256, 8 << 10, 32 << 10};
static const rsti_block_goal far_goal = {4096, 256, 1024, 4 << 10, RSTI_LARGEST_STAGED_BLOCK};
static const rsti_block_goal swept_goal = {RSTI_SWEEP_BAND_BYTES, 8192, 0, 256 << 10, 0};
static const rsti_block_goal poured_goal = {16 << 10, 1024, 0, 8 << 10, 256 << 10};

enum {
    LEAST_SWEPT_BLOCKS = 16,
    LEAST_POURED_BYTES = 256, /* shorter ones have too many seams, unless they are aligned */
    PIPELINE_SIXTEENTHS = 5,  /* of the second cache, for each of two staging buffers */
    CROWDED_STRIDE = 4096,
    PREFETCH_BYTES = 256,
    WIDEST_UNCUT = 1024, /* a wider element may be cut into blocks itself */
    LEAST_STAGED_RUN = 2 * RSTI_LINE_BYTES,
    CALL_COST = 128 /* a kernel's call, in bytes that could be moved meanwhile */
};

typedef struct draft {
    rsti_grid *grid;
    const rsti_group *group;
    const rsti_grid_setting *setting;
    rsti_cpu_arena *arena;
    rsti_shape cells; /* the shared axes, with the source strides of the largest member */
    rsti_axis cell_axes[RSTI_MAX_AXES];
    int64_t extents[RSTI_MAX_AXES];    /* of a whole block */
    unsigned form_bits[RSTI_MAX_AXES]; /* for an axis that ends in a short block */
    int64_t strides[RSTI_MAX_AXES]; /* where nests write: the staging buffer or the destination */
    int run_rank;                   /* the axes below this make one run in the destination */
    int64_t source_lines;           /* of a whole block */
} draft;

static const rsti_axis *shared_axes(const rsti_piece *piece) {
    return piece->shape.axes + piece->own_rank;
}

/* Returns the bytes that the largest member reads in one run in a cell. One that jumps from cell to
 * cell counts a line more, since it gains most from blocks of its own shape. */
static int64_t find_cells(draft *plan) {
    const rsti_piece *largest = NULL;
    int64_t most = 0, heaviest = 0;
    for (int i = 0; i < plan->group->count; i++) {
        const rsti_piece *member = plan->group->members[i];
        rsti_shape own = rsti_own_shape(member);
        int64_t bytes = rsti_shape_bytes(&own);
        bool jumps = own.rank < member->shape.rank &&
                     rsti_magnitude(shared_axes(member)->from) >= bytes + RSTI_LINE_BYTES;
        if (bytes + jumps * RSTI_LINE_BYTES > heaviest) {
            heaviest = bytes + jumps * RSTI_LINE_BYTES;
            most = bytes;
            largest = member;
        }
    }
    plan->cells = (rsti_shape){.width = plan->group->cell_bytes,
                               .rank = largest->shape.rank - largest->own_rank,
                               .axes = plan->cell_axes};
    memcpy(plan->cell_axes, shared_axes(largest), (size_t)plan->cells.rank * sizeof(rsti_axis));
    rsti_axis run_axes[RSTI_MAX_AXES];
    rsti_shape own = rsti_own_shape(largest), runs = {.axes = run_axes};
    rsti_shape_source_runs(&own, &runs);
    return rsti_least(most, runs.width);
}

static rsti_block_goal goal_for(const rsti_grid_setting *setting, int members) {
    rsti_block_goal goal = setting->beyond_cache ? far_goal : near_goal;
    goal.most = rsti_least(goal.most, setting->l2_bytes);
    goal.least = rsti_least(rsti_most(goal.least, members * 1024), goal.most / 2);
    return goal;
}

static rsti_route route_for(const draft *plan, int64_t staging_bytes) {
    const rsti_grid_setting *setting = plan->setting;
    if (staging_bytes > RSTI_STRIDED_MAX_SCRATCH)
        return RSTI_ROUTE_DIRECT;
    if (plan->grid->flows)
        return staging_bytes <= rsti_least(setting->l2_bytes * PIPELINE_SIXTEENTHS / 16,
                                           RSTI_STRIDED_MAX_SCRATCH / 2)
                   ? RSTI_ROUTE_PIPELINED
                   : RSTI_ROUTE_STREAMED;
    /* Rows of a tile that share a few sets of the first cache push each other out half written. */
    int64_t rows = 1;
    for (int axis = plan->run_rank; axis < plan->cells.rank; axis++)
        if (plan->cell_axes[axis].to % CROWDED_STRIDE == 0)
            rows *= plan->extents[axis];
    return rows > 2 * RSTI_STREAMS && plan->cells.width < RSTI_LINE_BYTES ? RSTI_ROUTE_COPIED
                                                                          : RSTI_ROUTE_DIRECT;
}

static void write_in_place(draft *plan, rsti_route route, int64_t scratch_bytes) {
    plan->grid->route = route;
    plan->grid->scratch_bytes = scratch_bytes;
    for (int axis = 0; axis < plan->cells.rank; axis++)
        plan->strides[axis] = plan->cell_axes[axis].to;
}

/* Lays out a staging buffer, if blocks are long runs in the destination. Each run has a spare line
 * before it. Runs are an odd number of lines apart, so that they spread over a cache's sets. */
static void plan_staging(draft *plan) {
    const rsti_shape *cells = &plan->cells;
    int64_t bytes = cells->width;
    int axis = 0;
    for (; axis < cells->rank && cells->axes[axis].to == bytes; axis++) {
        plan->strides[axis] = bytes;
        bytes *= plan->extents[axis];
    }
    plan->run_rank = axis;
    bool long_runs = bytes >= LEAST_STAGED_RUN;
    bytes = ((rsti_divide_up(bytes, RSTI_LINE_BYTES) + 1) | 1) * RSTI_LINE_BYTES;
    for (; axis < cells->rank; axis++) {
        plan->strides[axis] = bytes;
        bytes *= plan->extents[axis];
    }
    rsti_route route = long_runs ? route_for(plan, bytes) : RSTI_ROUTE_DIRECT;
    plan->grid->route = route;
    plan->grid->scratch_bytes = route == RSTI_ROUTE_PIPELINED ? 2 * bytes : bytes;
    if (route == RSTI_ROUTE_DIRECT)
        write_in_place(plan, route, 0);
}

/* Takes a box that is a transposition with long sides. Its blocks need fit no cache. */
static bool plan_sweep(draft *plan) {
    rsti_block_goal goal = swept_goal;
    goal.most = rsti_most(rsti_shape_bytes(&plan->cells) / LEAST_SWEPT_BLOCKS, 1);
    rsti_choose_block(&plan->cells, plan->cells.width, &goal, plan->extents);
    rsti_axis axes[RSTI_MAX_AXES];
    rsti_shape block = {.width = plan->cells.width, .rank = plan->cells.rank, .axes = axes};
    for (int axis = 0; axis < block.rank; axis++) {
        axes[axis] = plan->cell_axes[axis];
        axes[axis].extent = plan->extents[axis];
    }
    rsti_shape_tidy(&block);
    if (!rsti_suits_sweep(&block, plan->setting->kernels))
        return false;
    write_in_place(plan, RSTI_ROUTE_SWEPT, RSTI_SWEEP_SCRATCH_BYTES);
    plan->grid->flows = false;
    return true;
}

/* Takes a single box whose kernel can make non-temporal stores itself. */
static bool plan_unstaged_streams(draft *plan, int64_t width) {
    plan->run_rank = 0;
    if (!plan->grid->flows || plan->group->count > 1)
        return false;
    if (width < LEAST_POURED_BYTES)
        return plan_sweep(plan);
    rsti_choose_block(&plan->cells, plan->cells.width, &poured_goal, plan->extents);
    write_in_place(plan, RSTI_ROUTE_POURED, RSTI_SEAM_BYTES);
    return true;
}

/* The grid's axes are in the destination's order, so a block's runs continue the one's before. */
static bool plan_axes(draft *plan) {
    rsti_grid *grid = plan->grid;
    size_t rank = 0, count = (size_t)grid->n_members;
    for (int axis = 0; axis < plan->cells.rank; axis++)
        rank += plan->extents[axis] < plan->cell_axes[axis].extent;
    grid->axes = rsti_cpu_arena_take(plan->arena, rank, sizeof *grid->axes);
    grid->members = rsti_cpu_arena_take(plan->arena, count, sizeof *grid->members);
    int64_t *strides = rsti_cpu_arena_take(plan->arena, count * rank, sizeof *strides);
    if (!grid->axes || !grid->members || !strides)
        return false;
    for (size_t i = 0; i < count; i++)
        grid->members[i] =
            (rsti_grid_member){plan->group->members[i]->from_slot, strides + i * rank};
    grid->blocks = 1;
    unsigned next_bit = 1;
    for (int axis = 0; axis < plan->cells.rank; axis++) {
        int64_t whole = plan->cell_axes[axis].extent, extent = plan->extents[axis];
        plan->form_bits[axis] = 0;
        if (extent == whole)
            continue;
        int64_t blocks = rsti_divide_up(whole, extent);
        if (blocks * extent != whole)
            plan->form_bits[axis] = next_bit++;
        for (size_t i = 0; i < count; i++)
            grid->members[i].from[grid->rank] =
                shared_axes(plan->group->members[i])[axis].from * extent;
        grid->axes[grid->rank++] =
            (rsti_grid_axis){blocks, plan->cell_axes[axis].to * extent, plan->form_bits[axis]};
        grid->blocks *= blocks;
    }
    return true;
}

/* About how many lines the runs touch. */
static int64_t lines_of(rsti_shape runs) {
    runs.width = (runs.width + 2 * RSTI_LINE_BYTES - RSTI_LANE_BYTES) / RSTI_LINE_BYTES;
    return rsti_shape_bytes(&runs);
}

static bool plan_share(draft *plan, const rsti_piece *piece, const int64_t *extents, bool whole,
                       rsti_share *share) {
    rsti_axis axes[RSTI_MAX_AXES], run_axes[RSTI_MAX_AXES];
    rsti_shape shape = piece->shape, runs = {.axes = run_axes};
    shape.axes = memcpy(axes, shape.axes, (size_t)shape.rank * sizeof *axes);
    shape.to -= plan->grid->to;
    for (int axis = 0; axis < plan->cells.rank; axis++) {
        axes[piece->own_rank + axis].extent = extents[axis];
        axes[piece->own_rank + axis].to = plan->strides[axis];
    }
    rsti_shape_tidy(&shape);
    if (whole || plan->grid->flows)
        rsti_shape_source_runs(&shape, &runs);
    if (whole)
        plan->source_lines += lines_of(runs);
    rsti_nest *nest = &share->nest;
    bool streams = plan->grid->route == RSTI_ROUTE_SWEPT || plan->grid->route == RSTI_ROUTE_POURED;
    if (!rsti_nest_plan(nest, &shape, plan->setting->kernels, streams, plan->arena))
        return false;
    if (nest->kernel == rsti_transpose && plan->setting->beyond_cache && shape.width < 8)
        nest->patch.ahead = PREFETCH_BYTES;
    bool one_line = runs.rank == 0 && runs.width <= RSTI_LINE_BYTES;
    if (!plan->grid->flows || one_line)
        return true;
    share->source_runs = runs;
    return rsti_shape_keep(&share->source_runs, plan->arena);
}

static bool plan_form(draft *plan, unsigned number) {
    rsti_block_form *form = &plan->grid->forms[number];
    int64_t extents[RSTI_MAX_AXES];
    rsti_axis run_axes[RSTI_MAX_AXES];
    rsti_shape runs = {.width = plan->cells.width, .axes = run_axes};
    for (int axis = 0; axis < plan->cells.rank; axis++) {
        extents[axis] = plan->extents[axis];
        if (number & plan->form_bits[axis])
            extents[axis] = plan->cell_axes[axis].extent % extents[axis];
        if (axis < plan->run_rank)
            runs.width *= extents[axis];
        else if (extents[axis] > 1)
            run_axes[runs.rank++] =
                (rsti_axis){extents[axis], plan->strides[axis], plan->cell_axes[axis].to};
    }
    form->runs = runs;
    form->bytes = rsti_shape_bytes(&runs);
    form->shares = rsti_cpu_arena_take(plan->arena, (size_t)plan->group->count, sizeof(rsti_share));
    if (!form->shares || !rsti_shape_keep(&form->runs, plan->arena))
        return false;
    int64_t lines = 0;
    for (int i = 0; i < plan->group->count; i++) {
        if (!plan_share(plan, plan->group->members[i], extents, number == 0, &form->shares[i]))
            return false;
        if (form->shares[i].source_runs.width)
            lines += lines_of(form->shares[i].source_runs);
    }
    if (lines)
        form->scout_rate = rsti_divide_up(lines * RSTI_SCOUT_UNIT, form->bytes);
    return true;
}

/* Turns an element into an axis of bytes. */
static bool unfold(rsti_shape *shape, rsti_cpu_arena *arena) {
    rsti_axis axes[RSTI_MAX_AXES];
    axes[0] = (rsti_axis){shape->width, 1, 1};
    memcpy(axes + 1, shape->axes, (size_t)shape->rank * sizeof *axes);
    shape->axes = axes;
    shape->rank++;
    shape->width = 1;
    return rsti_shape_keep(shape, arena);
}

bool rsti_grid_plan(rsti_grid *grid, const rsti_group *group, const rsti_grid_setting *setting,
                    rsti_cpu_arena *arena) {
    rsti_group cut = *group;
    if (group->count == 1 && group->cell_bytes > WIDEST_UNCUT) {
        if (!unfold(&group->members[0]->shape, arena))
            return false;
        cut.cell_bytes = 1;
    }
    grid->to_slot = group->members[0]->to_slot;
    grid->to = group->members[0]->shape.to;
    grid->n_members = group->count;
    grid->flows = setting->beyond_cache && setting->kernels->advance;
    draft plan; /* too large to clear for nothing */
    plan.grid = grid;
    plan.group = &cut;
    plan.setting = setting;
    plan.arena = arena;
    plan.source_lines = 0;
    int64_t source_bytes = find_cells(&plan);
    rsti_block_goal goal = goal_for(setting, group->count);
    if (!plan_unstaged_streams(&plan, group->cell_bytes)) {
        rsti_choose_block(&plan.cells, source_bytes, &goal, plan.extents);
        plan_staging(&plan);
    }
    if (!plan_axes(&plan))
        return false;
    unsigned last_form = 0;
    for (int axis = 0; axis < grid->rank; axis++)
        last_form |= grid->axes[axis].last_form;
    for (unsigned number = 0; number <= last_form; number++)
        if (!plan_form(&plan, number))
            return false;
    int64_t bytes = grid->forms[0].bytes;
    grid->block_cost =
        rsti_most(bytes, plan.source_lines * RSTI_LINE_BYTES) + group->count * CALL_COST;
    return true;
}
