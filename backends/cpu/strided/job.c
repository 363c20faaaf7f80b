/* Jobs: each box is a nest, and one task runs them all. */
#include "cpu/strided/nest.h"

#include <stdio.h>

typedef struct member {
    uint32_t from_slot, to_slot;
    rsti_nest nest;
} member;

struct rsti_strided_job {
    void *chunks;
    size_t count;
    member members[];
};

rst_status rsti_strided_prepare(const rst_services *services, const rsti_strided_machine *machine,
                                size_t count, const rst_box *const *boxes, rsti_strided_job **job,
                                rsti_strided_needs *needs) {
    rsti_cpu_arena arena = {.services = services, .next_bytes = 1024};
    rsti_strided_job *made = rsti_cpu_arena_take(&arena, 1, sizeof *made + count * sizeof(member));
    for (size_t i = 0; made && i < count; i++) {
        rsti_axis axes[RSTI_MAX_AXES];
        rsti_shape shape = {.axes = axes};
        rsti_shape_from_box(&shape, boxes[i]);
        made->members[i].from_slot = boxes[i]->src_slot;
        made->members[i].to_slot = boxes[i]->move.dst_slot;
        if (!rsti_nest_plan(&made->members[i].nest, &shape, rsti_kernels_for(machine->isa), &arena))
            made = NULL;
    }
    if (!made) {
        rsti_cpu_arena_free(services, arena.chunks);
        return RST_ERROR_MEMORY;
    }
    made->chunks = arena.chunks;
    made->count = count;
    *job = made;
    *needs = (rsti_strided_needs){.tasks = 1};
    return RST_OK;
}

void rsti_strided_run(const rsti_strided_job *job, int64_t first, int64_t end,
                      void *const *addresses, void *scratch) {
    (void)scratch;
    for (size_t i = 0; first < end && i < job->count; i++) {
        const member *box = &job->members[i];
        rsti_nest_run(&box->nest, addresses[box->to_slot], addresses[box->from_slot]);
    }
}

void rsti_strided_describe(const rsti_strided_job *job, size_t index, char *text, size_t capacity) {
    snprintf(text, capacity, "%s", job->members[index].nest.name);
}

void rsti_strided_free(const rst_services *services, rsti_strided_job *job) {
    if (job)
        rsti_cpu_arena_free(services, job->chunks);
}
