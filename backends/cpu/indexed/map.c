/* Plans a map, and runs it. */
#include "cpu/indexed/map.h"

enum { POSITION_COST = 16 };

static bool run(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                void *scratch) {
    rsti_cpu_map_pass pass;
    pass.job = job;
    pass.map = (const rst_map *)job->record;
    pass.addresses = addresses;
    pass.scratch = scratch;
    rsti_cpu_job_walk(job, first, end, &pass.walk);
    while (pass.walk.left > 0) {
        int64_t count = rsti_cpu_walk_line(&pass.walk);
        rsti_cpu_map_runs(&pass, count);
        rsti_cpu_walk_pass(&pass.walk, (rsti_cpu_patch){1, count});
    }
    rsti_cpu_mover_finish(&job->mover);
    return true;
}

void rsti_cpu_map_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine) {
    const rst_move *move = (const rst_move *)job->record;
    job->run = run;
    job->kernel = "general map";
    job->cost = rsti_cpu_cost(move->count, POSITION_COST + (int64_t)move->element_bytes);
    rsti_cpu_job_divide(job, machine->threads, (int)move->rank, (int)move->rank, 2);
}
