/* The one block loop: for each block, read each operand, compute, and write. Beyond the cache it is
 * a pipeline, in which the next block is prefetched and the last written while this one is made. */
#include "cpu/block/grid.h"

#include "cpu/read/lookup.h"

typedef struct located_block {
    const rsti_block_form *form;
    char *to;
    void *places[RSTI_PLACE_SOURCES + RSTI_MAX_SOURCES];
} located_block;

/* Finds the block at `index`, and moves that on to the next. */
static void locate(const rsti_cpu_grid *grid, int64_t *index, void *const *addresses,
                   located_block *found) {
    unsigned form = 0;
    int64_t to = grid->to;
    for (int axis = 0; axis < grid->rank; axis++) {
        to += index[axis] * grid->axes[axis].to;
        if (index[axis] == grid->axes[axis].blocks - 1)
            form |= grid->axes[axis].last_form;
    }
    found->form = &grid->forms[form];
    found->to = (char *)addresses[grid->to_slot] + to;
    for (int i = 0; i < grid->n_sources; i++) {
        const rsti_source *source = &grid->sources[i];
        uintptr_t place = source->slot == RSTI_NO_SLOT ? 0 : (uintptr_t)addresses[source->slot];
        for (int axis = 0; axis < grid->rank; axis++)
            place += (uintptr_t)(index[axis] * source->from[axis]);
        found->places[RSTI_PLACE_SOURCES + i] = (void *)place;
        if (source->lookup) {
            void **moved = &found->places[source->moved_place];
            *moved = (void *)((uintptr_t)*moved +
                              (uintptr_t)rsti_cpu_look_up_one(source->lookup, place));
        }
    }
    for (int axis = 0; axis < grid->rank && ++index[axis] == grid->axes[axis].blocks; axis++)
        index[axis] = 0;
}

/* Sets a pace that fetches all of `next`, which may be NULL, in the time that `block` takes. For
 * cached stores, that includes the lines that will be written meanwhile or soon after. */
static void start_prefetching(rsti_pipeline *pipeline, const located_block *block,
                              located_block *next, bool staged, bool with_destination) {
    rsti_prefetcher *prefetcher = &pipeline->prefetcher;
    int64_t lines = next ? next->form->lines[with_destination] : 0;
    prefetcher->rate = lines ? rsti_divide_up(lines * RSTI_PREFETCH_UNIT, block->form->bytes) : 0;
    if (!lines)
        return;
    next->places[RSTI_PLACE_DESTINATION] = staged ? block->to : next->to;
    prefetcher->owed = prefetcher->at = prefetcher->end = 0;
    prefetcher->places = next->places;
    prefetcher->next = next->form->footprints;
    prefetcher->last = prefetcher->next + next->form->n_footprints[with_destination];
    prefetcher->runs.shape = NULL;
}

/* Whether each run of `next` starts where the same run of `block` ends. */
static bool continues(const located_block *block, const located_block *next) {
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

/* Finishes writing the block before, and starts on this one. `other` is the next one's buffer.
 * If that is the same, this block is written at once. */
static void start_writing(const rsti_kernels *kernels, rsti_pipeline *pipeline,
                          const located_block *block, const located_block *next, char *other) {
    kernels->finish_writing(pipeline);
    rsti_writer *writer = &pipeline->writer;
    writer->carried_in = writer->carries;
    writer->destination = block->to;
    writer->staging = block->places[RSTI_PLACE_OUTPUT];
    writer->carries = next && continues(block, next);
    writer->carry = other - writer->staging;
    writer->width = block->form->runs.width;
    rsti_runs_start(&writer->runs, &block->form->runs);
    if (!writer->carry)
        rsti_report(pipeline, block->form->bytes / pipeline->step * pipeline->price);
    if (!next || !writer->carry)
        kernels->finish_writing(pipeline);
}

/* Field by field, since its walks are too large to clear. */
static void start_pipeline(rsti_pipeline *pipeline, const rsti_kernels *kernels,
                           const rsti_cpu_call *call) {
    pipeline->credit = pipeline->prefetcher.rate = 0;
    pipeline->advance = kernels->advance;
    pipeline->non_temporal = call->stores == RSTI_STORES_NON_TEMPORAL;
    pipeline->scratch = call->scratch;
    rsti_writer *writer = &pipeline->writer;
    writer->carries = false;
    writer->owed = writer->at = writer->row.extent = 0;
    writer->runs.shape = NULL;
}

void rsti_grid_run(const rsti_cpu_grid *grid, const rsti_kernels *kernels, int64_t first,
                   int64_t end, const rsti_cpu_call *call) {
    rsti_pipeline pipeline;
    start_pipeline(&pipeline, kernels, call);
    const rsti_route route =
        grid->one_run && !pipeline.non_temporal ? RSTI_ROUTE_DIRECT : grid->route;
    const bool staged = route >= RSTI_ROUTE_STREAMED;
    const bool cached = route == RSTI_ROUTE_DIRECT || !pipeline.non_temporal;
    const uintptr_t scratch = (uintptr_t)call->scratch,
                    tiles = scratch + (uintptr_t)grid->route_bytes;
    const uintptr_t second = route == RSTI_ROUTE_PIPELINED ? (uintptr_t)grid->route_bytes / 2 : 0;
    char *const buffers[2] = {(char *)(scratch + RSTI_LINE_BYTES),
                              (char *)(scratch + RSTI_LINE_BYTES + second)};
    if (route == RSTI_ROUTE_ELEMENTS)
        memset(call->scratch, 0, RSTI_PARTIAL_BYTES);
    const bool busy =
        route == RSTI_ROUTE_SWEPT || (grid->prefetches && route != RSTI_ROUTE_STREAMED);
    rsti_block work = {NULL,
                       busy ? &pipeline : NULL,
                       {call->addresses, .scratch = (void *)(tiles + (uintptr_t)grid->tile_bytes)}};

    int64_t index[RSTI_MAX_AXES];
    for (int64_t axis = 0, rest = first; axis < grid->rank; rest /= grid->axes[axis++].blocks)
        index[axis] = rest % grid->axes[axis].blocks;
    located_block blocks[2];
    locate(grid, index, call->addresses, &blocks[first & 1]);
    for (int64_t number = first; number < end; number++) {
        located_block *block = &blocks[number & 1],
                      *next = number + 1 < end ? &blocks[~number & 1] : NULL;
        if (next)
            locate(grid, index, call->addresses, next);
        start_prefetching(&pipeline, block, next, staged, cached);
        pipeline.price = block->form->price;
        pipeline.step = block->form->step;
        block->places[RSTI_PLACE_OUTPUT] = staged ? buffers[number & 1] : block->to;
        block->places[RSTI_PLACE_TILES] = (void *)tiles;
        work.places = block->places;
        for (const rsti_cpu_step *step = block->form->steps; step; step = step->next)
            step->run(step, &work);
        if (staged)
            start_writing(kernels, &pipeline, block, next, buffers[~number & 1]);
    }
    if (route == RSTI_ROUTE_ELEMENTS)
        kernels->flush_partial_lines(&pipeline);
}
