/* Jobs. A small one is a few nests. Any other is a list of grids, whose blocks are shared
 * out as tasks by their cost. */
#include "cpu/strided/grid.h"
#include "cpu/strided/small.h"

#include <stdio.h>

enum {
    /* For a cache whose size is not known. */
    USUAL_L1_BYTES = 32 << 10,
    USUAL_L2_BYTES = 512 << 10,
    USUAL_LAST_BYTES = 16 << 20,
    /* Enough to even out the threads. Each range of tasks fills and empties the pipeline once. */
    TASKS_PER_THREAD = 8,
    CACHE_PERCENT = 75,
    MOST_CELL_BYTES = 128 << 10
};

struct rsti_strided_job {
    void *chunks; /* of the arena that holds all of it */
    size_t n_boxes, n_steps, n_grids;
    rsti_small_step *steps; /* for a small job, instead of all the rest */
    const rsti_kernels *kernels;
    rsti_piece *pieces; /* for each box */
    rsti_grid *grids;
    int64_t *starts; /* the cost of all before each grid, and then the whole cost */
    int64_t task_cost;
    bool streams;
};

static bool prepare_small(rsti_strided_job *job, const rst_box *const *boxes,
                          rsti_cpu_arena *arena) {
    job->steps = rsti_cpu_arena_take(arena, job->n_boxes, sizeof *job->steps);
    if (job->steps)
        job->n_steps = rsti_plan_small_steps(job->steps, job->n_boxes, boxes, job->kernels, arena);
    return job->n_steps > 0;
}

/* Returns the boxes' groups and sets n_grids, or returns NULL. */
static rsti_group *find_groups(rsti_strided_job *job, const rst_box *const *boxes,
                               int64_t most_cell_bytes, rsti_cpu_arena *arena) {
    size_t count = job->n_boxes;
    job->pieces = rsti_cpu_arena_take(arena, count, sizeof *job->pieces);
    rsti_piece **list = rsti_cpu_arena_take(arena, count, sizeof *list);
    rsti_group *groups = rsti_cpu_arena_take(arena, count, sizeof *groups);
    if (!job->pieces || !list || !groups)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        rsti_piece *piece = list[i] = &job->pieces[i];
        piece->from_slot = boxes[i]->src_slot;
        piece->to_slot = boxes[i]->move.dst_slot;
        piece->shape.axes = rsti_cpu_arena_take(arena, boxes[i]->move.rank, sizeof(rsti_axis));
        if (!piece->shape.axes)
            return NULL;
        rsti_shape_from_box(&piece->shape, boxes[i]);
    }
    if (!rsti_join_pieces(list, &count, arena))
        return NULL;
    job->n_grids = rsti_find_groups(list, count, most_cell_bytes, groups, arena);
    return job->n_grids ? groups : NULL;
}

/* Whether the destination and the source together overflow most of the last cache. */
static bool is_beyond_cache(const rsti_group *groups, size_t count, int64_t last_bytes) {
    int64_t room = last_bytes * CACHE_PERCENT / 100;
    for (const rsti_group *group = groups; group < groups + count && room >= 0; group++) {
        for (int i = 0; i < group->count && room >= 0; i++) {
            const rsti_shape *shape = &group->members[i]->shape;
            rsti_axis axes[RSTI_MAX_AXES];
            rsti_shape runs = {.axes = axes}; /* with the short gaps that a step leaves */
            rsti_shape_source_runs(shape, &runs);
            room -= rsti_shape_bytes(shape) + rsti_shape_bytes(&runs);
        }
    }
    return room < 0;
}

static bool prepare_grids(rsti_strided_job *job, const rst_box *const *boxes,
                          const rsti_strided_machine *machine, rsti_cpu_arena *arena,
                          rsti_strided_needs *needs) {
    rsti_grid_setting setting = {job->kernels, machine->l1_bytes, machine->l2_bytes, false};
    rsti_group *groups =
        find_groups(job, boxes, rsti_least(machine->l2_bytes / 4, MOST_CELL_BYTES), arena);
    if (!groups)
        return false;
    setting.beyond_cache = is_beyond_cache(groups, job->n_grids, machine->last_bytes);
    job->grids = rsti_cpu_arena_take(arena, job->n_grids, sizeof *job->grids);
    job->starts = rsti_cpu_arena_take(arena, job->n_grids + 1, sizeof *job->starts);
    if (!job->grids || !job->starts)
        return false;
    int64_t blocks = 0, scratch_bytes = 0;
    for (size_t i = 0; i < job->n_grids; i++) {
        rsti_grid *grid = &job->grids[i];
        if (!rsti_grid_plan(grid, &groups[i], &setting, arena))
            return false;
        for (int member = 0; member < groups[i].count; member++) {
            groups[i].members[member]->grid = grid;
            groups[i].members[member]->member = member;
        }
        job->starts[i + 1] = job->starts[i] + grid->blocks * grid->block_cost;
        blocks += grid->blocks;
        scratch_bytes = rsti_most(scratch_bytes, grid->scratch_bytes);
        job->streams |= grid->route != RSTI_ROUTE_DIRECT && grid->route != RSTI_ROUTE_COPIED;
    }
    int64_t cost = job->starts[job->n_grids];
    if (machine->threads > 1 && cost >= machine->l2_bytes / 2)
        needs->tasks = rsti_least(rsti_least(blocks, cost / machine->l1_bytes / 2),
                                  (int64_t)machine->threads * TASKS_PER_THREAD);
    needs->tasks = rsti_most(needs->tasks, 1);
    needs->scratch_bytes = (size_t)scratch_bytes;
    job->task_cost = rsti_divide_up(cost, needs->tasks);

    return true;
}

static bool is_small(size_t count, const rst_box *const *boxes, int64_t room) {
    for (size_t i = 0; i < count && room >= 0; i++)
        room -= boxes[i]->move.count * boxes[i]->move.element_bytes;
    return room >= 0;
}

rst_status rsti_strided_prepare(const rst_services *services, const rsti_strided_machine *machine,
                                size_t count, const rst_box *const *boxes, rsti_strided_job **job,
                                rsti_strided_needs *needs) {
    rsti_strided_machine known = *machine;
    known.l1_bytes = known.l1_bytes > 0 ? known.l1_bytes : USUAL_L1_BYTES;
    known.l2_bytes = known.l2_bytes > 0 ? known.l2_bytes : USUAL_L2_BYTES;
    known.last_bytes = known.last_bytes > 0 ? known.last_bytes : USUAL_LAST_BYTES;
    bool small = is_small(count, boxes, known.l1_bytes / 2);
    /* Most jobs fit their first chunk. */
    size_t guess = small ? 512 + 256 * count : 3072 + 768 * count;
    rsti_cpu_arena arena = {.services = services, .next_bytes = guess};
    rsti_strided_job *made = rsti_cpu_arena_take(&arena, 1, sizeof *made);
    if (!made)
        return RST_ERROR_MEMORY;
    made->n_boxes = count;
    made->kernels = rsti_kernels_for(machine->isa);
    *needs = (rsti_strided_needs){.tasks = 1};
    if (small ? !prepare_small(made, boxes, &arena)
              : !prepare_grids(made, boxes, &known, &arena, needs)) {
        rsti_cpu_arena_free(services, arena.chunks);
        return RST_ERROR_MEMORY;
    }
    made->chunks = arena.chunks;
    *job = made;
    return RST_OK;
}

/* Runs the blocks whose cost starts in low..high-1. Inlined, it would slow every small job. */
__attribute__((noinline)) static void run_grids(const rsti_strided_job *job, int64_t low,
                                                int64_t high, void *const *addresses,
                                                char *scratch) {
    size_t at = 0;
    for (size_t end = job->n_grids; end - at > 1;) {
        size_t middle = (at + end) / 2;
        *(job->starts[middle] <= low ? &at : &end) = middle;
    }
    for (; at < job->n_grids && job->starts[at] < high; at++) {
        const rsti_grid *grid = &job->grids[at];
        int64_t first = rsti_divide_up(rsti_most(low - job->starts[at], 0), grid->block_cost);
        int64_t end =
            rsti_least(rsti_divide_up(high - job->starts[at], grid->block_cost), grid->blocks);
        if (first < end)
            rsti_grid_run(grid, job->kernels, first, end, addresses, scratch);
    }
    if (job->streams)
        job->kernels->fence();
}

void rsti_strided_run(const rsti_strided_job *job, int64_t first, int64_t end,
                      void *const *addresses, void *scratch) {
    if (!job->steps) {
        run_grids(job, first * job->task_cost, end * job->task_cost, addresses, scratch);
        return;
    }
    const rsti_small_step *last = job->steps + (first < end ? job->n_steps : 0);
    for (const rsti_small_step *step = job->steps; step < last; step++)
        rsti_nest_run(&step->nest, addresses[step->to_slot], addresses[step->from_slot], NULL);
}

void rsti_strided_describe(const rsti_strided_job *job, size_t index, char *text, size_t capacity) {
    if (job->steps) {
        const rsti_small_step *step = job->steps;
        while (step->end <= index)
            step++;
        const rsti_nest *nest = &step->nest;
        snprintf(text, capacity, "%s of %lld-byte elements", nest->name,
                 (long long)nest->patch.width);
        return;
    }
    const rsti_piece *piece = &job->pieces[index];
    while (piece->heir)
        piece = piece->heir;
    static const char *const routes[] = {
        "",           ", streamed in a sweep",   ", streamed from the source", ", staged",
        ", streamed", ", streamed in a pipeline"};
    const rsti_grid *grid = piece->grid;
    const rsti_nest *nest = &grid->forms[0].shares[piece->member].nest;
    snprintf(text, capacity, "%s of %lld-byte elements, in %sblocks of %lld bytes%s", nest->name,
             (long long)nest->patch.width, grid->n_members > 1 ? "shared " : "",
             (long long)grid->forms[0].bytes, routes[grid->route]);
}

void rsti_strided_free(const rst_services *services, rsti_strided_job *job) {
    if (job)
        rsti_cpu_arena_free(services, job->chunks);
}
