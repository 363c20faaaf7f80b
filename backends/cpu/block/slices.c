/* Runs steps for each slice of a block, so that their tiles fit the first cache. */
#include "cpu/block/step.h"

struct rsti_slices {
    rsti_cpu_step step, *steps;
    int64_t count, reported_before;
    int n_views;
    rsti_sliced_view views[];
};

static void run(const rsti_cpu_step *step, const rsti_block *block) {
    const rsti_slices *plan = (const rsti_slices *)step;
    void *places[RSTI_PLACE_SOURCES + RSTI_MAX_SOURCES];
    places[RSTI_PLACE_TILES] = block->places[RSTI_PLACE_TILES];
    const rsti_block slice = {places, block->pipeline, block->call};
    for (int64_t i = 0; i < plan->count; i++) {
        for (int k = 0; k < plan->n_views; k++)
            places[k + 1 < plan->n_views ? plan->views[k].place : RSTI_PLACE_OUTPUT] =
                (void *)((uintptr_t)block->places[plan->views[k].place] +
                         (uintptr_t)(plan->views[k].offset + i * plan->views[k].stride));
        for (const rsti_cpu_step *next = plan->steps; next; next = next->next)
            next->run(next, &slice);
    }
}

rsti_slices *rsti_start_slices(rsti_builder *builder, int64_t count, int n_views,
                               const rsti_sliced_view *views) {
    const size_t bytes = (size_t)n_views * sizeof *views;
    rsti_slices *plan = rsti_add_step(builder, sizeof *plan + bytes, run);
    if (!plan)
        return NULL;
    plan->count = count;
    plan->reported_before = builder->reported;
    plan->n_views = n_views;
    memcpy(plan->views, views, bytes);
    builder->tail = &plan->steps;
    return plan;
}

void rsti_end_slices(rsti_builder *builder, rsti_slices *slices) {
    builder->tail = &slices->step.next;
    builder->reported += (builder->reported - slices->reported_before) * (slices->count - 1);
}
