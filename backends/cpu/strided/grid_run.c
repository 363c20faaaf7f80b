/* Runs a range of a grid's blocks, as a pipeline if they are staged or scouted. */
#include "cpu/kernels/flow.h"
#include "cpu/strided/grid.h"

#include <string.h>

/* Where a block is. */
typedef struct place {
    const rsti_block_form *form;
    char *to;
    rsti_target sources[RSTI_MAX_MEMBERS];
} place;

static void seek(const rsti_grid *grid, int64_t block, int64_t *index) {
    for (int axis = 0; axis < grid->rank; axis++) {
        index[axis] = block % grid->axes[axis].blocks;
        block /= grid->axes[axis].blocks;
    }
}

/* Finds the block at `index`, and moves that on to the next. */
static void take_place(const rsti_grid *grid, int64_t *index, void *const *addresses,
                       place *found) {
    unsigned form = 0;
    int64_t to = grid->to;
    for (int axis = 0; axis < grid->rank; axis++) {
        to += index[axis] * grid->axes[axis].to;
        if (index[axis] == grid->axes[axis].blocks - 1)
            form |= grid->axes[axis].last_form;
    }
    found->form = &grid->forms[form];
    found->to = (char *)addresses[grid->to_slot] + to;
    for (int i = 0; i < grid->n_members; i++) {
        const rsti_grid_member *member = &grid->members[i];
        int64_t from = 0;
        for (int axis = 0; axis < grid->rank; axis++)
            from += index[axis] * member->from[axis];
        const rsti_shape *runs = &found->form->shares[i].source_runs;
        found->sources[i] = (rsti_target){runs->width ? runs : NULL,
                                          (const char *)addresses[member->from_slot] + from};
    }
    for (int axis = 0; axis < grid->rank && ++index[axis] == grid->axes[axis].blocks; axis++)
        index[axis] = 0;
}

static void assemble(const rsti_grid *grid, const place *block, char *to, rsti_flow *flow) {
    for (int i = 0; i < grid->n_members; i++)
        rsti_nest_run(&block->form->shares[i].nest, to, block->sources[i].source, flow);
}

/* Sets a pace that fetches all of `next`, which may be NULL, in the time that `block` takes. */
static void start_scout(rsti_scout *scout, const rsti_grid *grid, const place *block,
                        const place *next) {
    scout->rate = next ? next->form->scout_rate : 0;
    if (!scout->rate)
        return;
    if (next->form != block->form)
        scout->rate = rsti_divide_up(scout->rate * next->form->bytes, block->form->bytes);
    scout->owed = scout->at = scout->end = 0;
    scout->next = next->sources;
    scout->last = next->sources + grid->n_members;
    scout->runs.shape = NULL;
}

/* Whether each run of `next` starts where the same run of `block` ends. */
static bool continues(const place *block, const place *next) {
    const rsti_shape *runs = &block->form->runs, *next_runs = &next->form->runs;
    if (runs->width < RSTI_LINE_BYTES || next->to != block->to + runs->width ||
        runs->rank != next_runs->rank)
        return false;
    for (int axis = 0; axis < runs->rank; axis++)
        if (runs->axes[axis].extent != next_runs->axes[axis].extent ||
            runs->axes[axis].to != next_runs->axes[axis].to)
            return false;
    return true;
}

static void start_drain(rsti_drain *drain, const place *block, const char *staging, char *heir) {
    drain->inherited = drain->heir != NULL;
    drain->heir = heir;
    drain->destination = block->to;
    drain->staging = staging;
    rsti_walk_start(&drain->runs, &block->form->runs);
}

static void copy_out(const rsti_kernels *kernels, const place *block, const char *staging) {
    rsti_patch patch = {.width = block->form->runs.width, .rows.extent = 1, .layers.extent = 1};
    rsti_walk runs;
    for (rsti_walk_start(&runs, &block->form->runs); runs.shape;) {
        char *to = block->to + runs.to;
        const char *from = staging + runs.from;
        patch.columns = rsti_walk_take(&runs, INT64_MAX);
        kernels->copy[rsti_width_class(patch.width)](to, from, &patch, NULL);
    }
}

static void move_block(const rsti_grid *grid, const rsti_kernels *kernels, const place *block,
                       const place *next, char *staging, char *other, rsti_flow *flow) {
    start_scout(&flow->scout, grid, block, next);
    /* With one buffer, the next source is fetched while this block streams out. */
    bool busy =
        grid->route == RSTI_ROUTE_SWEPT || (grid->flows && grid->route != RSTI_ROUTE_STREAMED);
    assemble(grid, block, staging ? staging : block->to, busy ? flow : NULL);

    if (!staging)
        return;
    if (grid->route == RSTI_ROUTE_COPIED) {
        copy_out(kernels, block, staging);
        return;
    }
    kernels->finish_streaming(flow);
    start_drain(&flow->drain, block, staging, next && continues(block, next) ? other : NULL);
    if (grid->route == RSTI_ROUTE_STREAMED || !next)
        kernels->finish_streaming(flow);
}

void rsti_grid_run(const rsti_grid *grid, const rsti_kernels *kernels, int64_t first, int64_t end,
                   void *const *addresses, char *scratch) {
    rsti_flow flow; /* its walks are too large to clear */
    flow.credit = 0;
    flow.advance = kernels->advance;
    flow.scratch = scratch;
    flow.scout.rate = 0;

    flow.drain.to = flow.drain.heir = NULL;
    flow.drain.from = NULL;
    flow.drain.bytes = 0;
    flow.drain.runs.shape = NULL;
    char *buffers[2] = {NULL, NULL};
    if (grid->route >= RSTI_ROUTE_COPIED)
        buffers[0] = buffers[1] = scratch + RSTI_LINE_BYTES;
    if (grid->route == RSTI_ROUTE_PIPELINED)
        buffers[1] += grid->scratch_bytes / 2;
    if (grid->route == RSTI_ROUTE_POURED)
        memset(scratch, 0, RSTI_SEAM_BYTES);

    int64_t index[RSTI_MAX_AXES];
    place places[2];
    seek(grid, first, index);
    take_place(grid, index, addresses, &places[first & 1]);
    for (int64_t number = first; number < end; number++) {
        place *next = number + 1 < end ? &places[~number & 1] : NULL;
        if (next)
            take_place(grid, index, addresses, next);
        move_block(grid, kernels, &places[number & 1], next, buffers[number & 1],
                   buffers[~number & 1], &flow);
    }
    if (grid->route == RSTI_ROUTE_POURED)
        kernels->close_seams(&flow);
}
