/* Checks index arrays. */
#include "cpu/indexed/indexed.h"

/* Shorter lines do not repay the vector loop's start. */
enum { LEAST_VECTOR_COUNT = 32, PATCH_POSITIONS = 1 << 16 };

RSTI_CPU_TEMPLATE int64_t find_of_type(uintptr_t indices, int64_t step, int64_t count,
                                       uint32_t type, int64_t length) {
    int is_unsigned = (type & RST_INDEX_UNSIGNED) != 0;
    int64_t k = 0;
    while (k < count &&
           rst_index_is_valid(rsti_cpu_load_index(indices + (uintptr_t)(k * step), type),
                              is_unsigned, length))
        k++;
    return k;
}

/* The first bad one of `count` indices, or `count`. */
RSTI_CPU_TEMPLATE int64_t find_in_line(const rsti_cpu_job *job, uintptr_t indices, int64_t step,
                                       int64_t count) {
    const rst_check *check = (const rst_check *)job->record;
    uint32_t type = check->index_type;
    if (count >= LEAST_VECTOR_COUNT && step == (type & RST_INDEX_SIZE) &&
        !(type & RST_INDEX_SWAPPED) &&
        job->mover.loops->check(indices, count, type, check->length, true))
        return count;
    if (type == 8)
        return find_of_type(indices, step, count, 8, check->length);
    if (type == 4)
        return find_of_type(indices, step, count, 4, check->length);
    return find_of_type(indices, step, count, type, check->length);
}

/* Whether the tasks have a bad index. Its position is counted from their first. */
static bool find(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                 rst_fault *fault) {
    const rst_check *check = (const rst_check *)job->record;
    uintptr_t base = (uintptr_t)addresses[check->slot] + (uintptr_t)check->offset;
    const rst_dim *dims = rst_dims(job->record);
    rsti_cpu_walk walk;
    rsti_cpu_job_walk(job, first, end, &walk);
    for (int64_t position = 0; walk.left > 0;) {
        rsti_cpu_patch patch = rsti_cpu_walk_patch(&walk, PATCH_POSITIONS);
        rsti_cpu_track track = rsti_cpu_walk_track(&walk, base, &dims->src_stride, sizeof *dims);
        for (int64_t row = 0; row < patch.rows; row++, position += patch.columns) {
            uintptr_t line = track.start + (uintptr_t)(row * track.row_step);
            int64_t bad = find_in_line(job, line, track.step, patch.columns);
            if (bad == patch.columns)
                continue;
            fault->check = (rst_link)((const char *)check - (const char *)job->params);
            fault->position = position + bad;
            fault->index =
                rsti_cpu_load_index(line + (uintptr_t)(bad * track.step), check->index_type);
            return true;
        }
        rsti_cpu_walk_pass(&walk, patch);
    }
    return false;
}

static bool run(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                void *scratch) {
    (void)scratch;
    rst_fault fault;
    return !find(job, first, end, addresses, &fault);
}

bool rsti_cpu_check_find(const rsti_cpu_job *job, void *const *addresses, rst_fault *fault) {
    return find(job, 0, job->division.tasks, addresses, fault);
}

/* One task in one dimension does without a walk. */
static bool run_line(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                     void *scratch) {
    (void)first;
    (void)end;
    (void)scratch;
    const rst_check *check = (const rst_check *)job->record;
    const rst_dim *dim = (const rst_dim *)(check + 1);
    return find_in_line(job, (uintptr_t)addresses[check->slot] + (uintptr_t)check->offset,
                        dim->src_stride, dim->extent) == dim->extent;
}

void rsti_cpu_check_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine) {
    const rst_check *check = (const rst_check *)job->record;
    job->kernel = "index check";
    job->mover.loops = rsti_cpu_loops_for(machine->isa);
    job->cost = 4;
    for (uint32_t d = 0; d < check->rank; d++)
        job->cost = rsti_cpu_cost(job->cost, rst_dims(job->record)[d].extent);
    rsti_cpu_job_divide(job, machine->threads, (int)check->rank, (int)check->rank, 1);
    job->run = check->rank == 1 && job->tasks == 1 ? run_line : run;
}
