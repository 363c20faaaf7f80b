/* The strategy that works in blocks. A phase's records become a list of grids, whose blocks are
 * shared out as tasks by their cost. */
#include "cpu/block/grid.h"

#include "cpu/compute/program.h"
#include "cpu/read/gather.h"
#include "cpu/write/stores.h"

#include <stdio.h>

enum {
    /* Enough to even out the threads. Each range of tasks fills and empties the pipeline once. A
     * band has half as many, which are too few for its stores to be timed. */
    TASKS_PER_THREAD = 8,
    MAX_CELL_BYTES = 128 << 10,
    START_COST = 16 << 10,
    MAX_TILED_WIDTH = 255,
    LONG_RUN = 256,
    MAX_SLICES = 1 << 20,
    GATHERED_COST = 8 /* of an element that is read through a lookup */
};

typedef struct block_job {
    rsti_cpu_job base;
    const rsti_kernels *kernels;
    rsti_member *members;
    size_t n_members, n_grids;
    rsti_cpu_grid *grids;
    int64_t *starts; /* the cost of all before each grid, and then the whole cost */
    int64_t task_cost;
    int64_t slices; /* unless 0, a task is this share of every grid instead */
} block_job;

static int64_t estimate(const rsti_cpu_request *request, const rst_record *record) {
    const rst_box *box = (const rst_box *)record;
    const int64_t bytes = rsti_cpu_cost(box->move.count, box->move.element_bytes);
    if (record->kind == RST_RECORD_COMPUTE || rsti_is_plain_box(record) ||
        rsti_picks_channels(request->params, record))
        return START_COST + bytes;
    const rst_lookup *lookups = rst_follow(request->params, box->lookups);
    bool scatters = box->move.flags & RST_MOVE_ORDERED;
    for (uint32_t k = 0; k < box->n_lookups; k++)
        scatters |= lookups[k].side == RST_SIDE_DESTINATION;
    if (scatters || box->move.element_bytes > MAX_TILED_WIDTH)
        return RSTI_DECLINED;
    if (box->n_lookups == 0 || rsti_plain_rank(request->params, box))
        return START_COST + bytes;
    bool in_rows = rsti_box_transposes(request->params, box);
    return START_COST + 2 * bytes + (in_rows ? 0 : rsti_cpu_cost(box->move.count, GATHERED_COST));
}

/* Returns the records' groups and sets n_grids, or returns NULL. */
static rsti_group *find_groups(block_job *job, const rsti_cpu_request *request, bool each_alone) {
    if (!(job->members = rsti_make_members(request, &job->n_members)))
        return NULL;
    size_t count = job->n_members;
    rsti_member **list = rsti_cpu_take(request->arena, count, sizeof(void *));
    rsti_group *groups = rsti_cpu_take(request->arena, count, sizeof *groups);
    if (!list || !groups)
        return NULL;
    for (size_t i = 0; i < count; i++)
        list[i] = &job->members[i];
    if (each_alone) {
        for (job->n_grids = 0; job->n_grids < count; job->n_grids++)
            groups[job->n_grids] =
                (rsti_group){&list[job->n_grids], 1, list[job->n_grids]->shape.width};
        return groups;
    }
    if (!rsti_join_members(list, &count, request->arena))
        return NULL;
    int64_t max_cell_bytes = rsti_cpu_min(request->resources->l2_bytes / 4, MAX_CELL_BYTES);
    job->n_grids = rsti_find_groups(list, count, max_cell_bytes, groups, request->arena);
    return job->n_grids ? groups : NULL;
}

/* What is read includes the short gaps that a step leaves. */
static void count_bytes(const block_job *job, int64_t *read, int64_t *written) {
    *read = *written = 0;
    for (const rsti_member *member = job->members; member < job->members + job->n_members;
         member++) {
        if (member->joined_to)
            continue;
        rsti_cpu_axis axes[RSTI_MAX_AXES];
        rsti_shape source = member->shape, runs = {.axes = axes};
        source.width = member->record ? member->source_width : source.width;
        rsti_shape_source_runs(&source, &runs);
        *read = rsti_cpu_min(*read + rsti_shape_bytes(&runs), RSTI_CPU_MAX_COST);
        *written = rsti_cpu_min(*written + rsti_shape_bytes(&member->shape), RSTI_CPU_MAX_COST);
    }
}

/* Boxes that share lines of the destination but form no group would each fetch them all again, so
 * they go through it side by side. Gives the number of slices for that, or 0. */
static int64_t count_slices(const block_job *job, const rsti_group *groups, int64_t written,
                            int64_t l2_bytes) {
    int64_t sparse_bytes = 0, count = 0;
    for (const rsti_group *group = groups; group < groups + job->n_grids; group++) {
        const rsti_member *first = group->members[0];
        rsti_shape shared = {group->cell_bytes, .rank = first->shape.rank - first->own_rank,
                             .axes = first->shape.axes + first->own_rank};
        int64_t run = shared.width;
        for (int axis = 0; axis < shared.rank && shared.axes[axis].to == run; axis++)
            run *= shared.axes[axis].extent;
        if (run < 2 * RSTI_LINE_BYTES &&
            rsti_shape_bytes(&shared) > written / (4 * (int64_t)job->n_grids)) {
            sparse_bytes += rsti_shape_bytes(&shared);
            count++;
        }
    }
    return count > 1 && sparse_bytes > written / 16 && written > l2_bytes
               ? rsti_cpu_min(written / (l2_bytes / 4), MAX_SLICES)
               : 0;
}

/* Whether nearly all of its bytes are long runs that keep their order. */
static bool keeps_order(const block_job *job, int64_t written) {
    int64_t kept = 0;
    for (const rsti_member *member = job->members; member < job->members + job->n_members;
         member++) {
        const rsti_shape *shape = &member->shape;
        bool keeps = !member->record && !member->joined_to && shape->width >= LONG_RUN;
        for (int axis = 0; axis < shape->rank; axis++)
            keeps &= shape->axes[axis].from > (axis ? shape->axes[axis - 1].from : 0);
        kept = rsti_cpu_min(kept + (keeps ? rsti_shape_bytes(shape) : 0), written);
    }
    return kept > written - written / 8;
}

static bool add_grid(block_job *job, size_t number, const rsti_group *group,
                     const rsti_builder *start) {
    rsti_cpu_grid *grid = &job->grids[number];
    if (!rsti_grid_plan(grid, group, start))
        return false;
    for (int i = 0; i < group->count; i++) {
        rsti_member *member = group->members[i];
        member->grid = grid;
        job->base.computes |=
            member->program || (member->record && member->record->combine != RST_COMBINE_SET);
        if (!member->program)
            continue;
        grid->step_bytes =
            rsti_cpu_max(grid->step_bytes, (int64_t)rsti_cpu_program_scratch(member->program));
        rsti_shape own = rsti_own_shape(member);
        grid->block_cost += grid->forms[0].bytes / group->cell_bytes * rsti_shape_bytes(&own) /
                            own.width * rsti_cpu_program_cost(member->program);
    }
    job->starts[number + 1] = job->starts[number] + grid->blocks * grid->block_cost;
    size_t scratch_bytes = (size_t)(grid->route_bytes + grid->tile_bytes + grid->step_bytes);
    job->base.scratch_bytes =
        scratch_bytes > job->base.scratch_bytes ? scratch_bytes : job->base.scratch_bytes;
    return true;
}

/* Runs the blocks whose cost starts within the tasks'. */
static bool run(const rsti_cpu_job *base, int64_t first_task, int64_t end_task,
                const rsti_cpu_call *call) {
    const block_job *job = (const block_job *)base;
    for (int64_t slice = first_task; job->slices && slice < end_task; slice++) {
        for (const rsti_cpu_grid *grid = job->grids; grid < job->grids + job->n_grids; grid++) {
            int64_t first = grid->blocks * slice / job->slices,
                    end = grid->blocks * (slice + 1) / job->slices;
            if (first < end)
                rsti_grid_run(grid, job->kernels, first, end, call);
        }
    }
    if (job->slices)
        return true;
    const int64_t low = first_task * job->task_cost, high = end_task * job->task_cost;
    size_t at = 0;
    for (size_t end = job->n_grids; end - at > 1;) {
        size_t middle = (at + end) / 2;
        *(job->starts[middle] <= low ? &at : &end) = middle;
    }
    for (; at < job->n_grids && job->starts[at] < high; at++) {
        const rsti_cpu_grid *grid = &job->grids[at];
        int64_t first = rsti_divide_up(rsti_cpu_max(low - job->starts[at], 0), grid->block_cost);
        int64_t end =
            rsti_cpu_min(rsti_divide_up(high - job->starts[at], grid->block_cost), grid->blocks);
        if (first < end)
            rsti_grid_run(grid, job->kernels, first, end, call);
    }
    return true;
}

static void describe(const rsti_cpu_job *job, size_t record, char *text, size_t capacity) {
    const rsti_member *member = &((const block_job *)job)->members[record];
    while (member->joined_to)
        member = member->joined_to;
    static const char *const routes[] = {"", ", streamed in a sweep", ", streamed from the source",
                                         ", streamed", ", streamed in a pipeline"};
    const rsti_cpu_grid *grid = member->grid;
    snprintf(text, capacity, "%s of %lld-byte elements, in %sblocks of %lld bytes%s%s",
             member->label.kernel, (long long)member->label.width,
             grid->n_members > 1 ? "shared " : "", (long long)grid->forms[0].bytes,
             grid->tile_bytes ? ", through tiles" : "", routes[grid->route]);
}

static rsti_cpu_job *plan(const rsti_cpu_request *request) {
    const rsti_cpu_resources *resources = request->resources;
    block_job *job = rsti_cpu_take(request->arena, 1, sizeof *job);
    /* If one record of a phase is an exchange, all are. */
    const bool exchanges = ((const rst_move *)*request->records)->flags & RST_MOVE_EXCHANGE;
    rsti_group *groups = job ? find_groups(job, request, exchanges) : NULL;
    if (!groups ||
        !(job->grids = rsti_cpu_take(request->arena, job->n_grids, sizeof *job->grids)) ||
        !(job->starts = rsti_cpu_take(request->arena, job->n_grids + 1, sizeof *job->starts)))
        return NULL;
    job->base = (rsti_cpu_job){run, describe, .tasks = 1};
    job->kernels = request->kernels;
    int64_t read, written, blocks = 0, heaviest = 0;
    count_bytes(job, &read, &written);
    /* A band of a large plan finds its source in memory too. But in a shift, each thread writes the
     * lines that it read for the band before, and a plain copy was a third faster on Zen 3. */
    job->base.keeps_order = request->is_large && keeps_order(job, written);
    const bool is_large = rsti_is_beyond_cache(resources, read, written);
    const bool is_band =
        !is_large && request->is_large && written >= resources->l2_bytes / 4 &&
        !(job->base.keeps_order && request->before && request->before->keeps_order);
    job->slices = count_slices(job, groups, written, resources->l2_bytes);
    rsti_builder start = {request, .job_bytes = written / (int64_t)job->n_grids,
                          .exchanges = exchanges,
                          .beyond_cache = (is_large || is_band) && !job->slices};
    for (size_t i = 0; i < job->n_grids; i++) {
        start.stays_cached = is_band && groups[i].members[0]->to_slot == RST_SLOT_WORKSPACE;
        if (!add_grid(job, i, &groups[i], &start))
            return NULL;
        const rsti_cpu_grid *grid = &job->grids[i];
        blocks += grid->blocks;
        if (grid->route == RSTI_ROUTE_DIRECT || grid->blocks * grid->block_cost < heaviest)
            continue;
        heaviest = grid->blocks * grid->block_cost;
        job->base.store_kind =
            rsti_store_kind(grid->route == RSTI_ROUTE_SWEPT      ? RSTI_WRITER_SWEEP
                            : grid->route == RSTI_ROUTE_ELEMENTS ? RSTI_WRITER_ELEMENTS
                            : grid->one_run                      ? RSTI_WRITER_RUN
                                                                 : RSTI_WRITER_RUNS,
                            read, written);
    }
    int64_t cost = job->starts[job->n_grids];
    if ((resources->threads > 1 || start.beyond_cache) && cost >= resources->l2_bytes / 2) {
        int64_t tasks =
            rsti_cpu_min(blocks, (int64_t)resources->threads *
                                     (is_band ? TASKS_PER_THREAD / 2 : TASKS_PER_THREAD));
        job->base.tasks = rsti_cpu_max(rsti_cpu_min(tasks, cost / resources->l1_bytes / 2), 1);
    }
    job->base.cost = rsti_cpu_min(
        job->base.tasks > 1 ? rsti_cpu_max(cost, RSTI_CPU_SHARE_COST) : cost, RSTI_CPU_MAX_COST);
    job->task_cost = rsti_divide_up(cost, job->base.tasks);
    job->base.tasks = job->slices ? job->slices : job->base.tasks;
    return &job->base;
}

const rsti_cpu_strategy rsti_block_strategy = {1 << RST_RECORD_BOX | 1 << RST_RECORD_COMPUTE, true,
                                               estimate, plan};
