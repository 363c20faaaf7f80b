/* Checks index arrays, in the order of their memory. Only the search for the first bad index goes
 * in the order of their positions. */
#include "cpu/block/walk_job.h"

/* Shorter lines do not repay the vector loop's start. */
enum { MIN_VECTOR_COUNT = 32, PATCH_POSITIONS = 1 << 16 };

RSTI_INLINE int64_t find_of_type(uintptr_t indices, int64_t step, int64_t count, uint32_t type,
                                 int64_t length) {
    int is_unsigned = (type & RST_INDEX_UNSIGNED) != 0;
    int64_t k = 0;
    while (k < count &&
           rst_index_is_valid(rsti_cpu_load_index(indices + (uintptr_t)(k * step), type),
                              is_unsigned, length))
        k++;
    return k;
}

/* The first bad one of `count` indices, or `count`. */
RSTI_INLINE int64_t find_in_line(const rsti_walk_job *job, uintptr_t indices, int64_t step,
                                 int64_t count) {
    const rst_check *check = (const rst_check *)job->record;
    uint32_t type = check->index_type;
    if (count >= MIN_VECTOR_COUNT && step == (type & RST_INDEX_SIZE) &&
        !(type & RST_INDEX_SWAPPED) &&
        job->mover.kernels->check(indices, count, type, check->length, true))
        return count;
    if (type == 8)
        return find_of_type(indices, step, count, 8, check->length);
    if (type == 4)
        return find_of_type(indices, step, count, 4, check->length);
    return find_of_type(indices, step, count, type, check->length);
}

/* Whether the tasks have a bad index. Its position is counted from their first. */
static bool find(const rsti_walk_job *job, int64_t first, int64_t end, void *const *addresses,
                 rst_fault *fault) {
    const rst_check *check = (const rst_check *)job->record;
    uintptr_t base = (uintptr_t)addresses[check->slot] + (uintptr_t)check->offset;
    const rst_dim *dims = job->dims;
    rsti_cpu_walk walk;
    rsti_walk_tasks(job, first, end, &walk);
    for (int64_t position = 0; walk.left > 0;) {
        rsti_area patch = rsti_cpu_walk_area(&walk, PATCH_POSITIONS);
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

static bool run(const rsti_cpu_job *base, int64_t first, int64_t end, const rsti_cpu_call *call) {
    const rsti_walk_job *job = (const rsti_walk_job *)base;
    rst_fault fault;
    return !base->cost || !find(job, first, end, call->addresses, &fault);
}

bool rsti_cpu_check_find(const rsti_cpu_job *job, void *const *addresses, rst_fault *fault) {
    rsti_walk_job in_order = *(const rsti_walk_job *)job;
    in_order.dims = rst_dims(in_order.record);
    return find(&in_order, 0, job->tasks, addresses, fault);
}

/* One task in one dimension does without a walk. */
static bool run_line(const rsti_cpu_job *base, int64_t first, int64_t end,
                     const rsti_cpu_call *call) {
    const rsti_walk_job *job = (const rsti_walk_job *)base;
    (void)first;
    (void)end;
    const rst_check *check = (const rst_check *)job->record;
    const rst_dim *dim = (const rst_dim *)(check + 1);
    return find_in_line(job, (uintptr_t)call->addresses[check->slot] + (uintptr_t)check->offset,
                        dim->src_stride, dim->extent) == dim->extent;
}

static rsti_cpu_job *plan(const rsti_cpu_request *request) {
    const rst_check *check = (const rst_check *)request->records[0];
    rsti_walk_job *job = rsti_new_walk_job(request, &check->record);
    rst_dim *dims = rsti_cpu_take(request->arena, check->rank, sizeof *dims);
    if (!job || !dims)
        return NULL;
    job->kernel = "index check";
    job->base.cost = 4;
    for (uint32_t d = 0; d < check->rank; d++) {
        const rst_dim next = job->dims[d];
        job->base.cost = rsti_cpu_cost(job->base.cost, next.extent);
        rst_dim *at = dims + d;
        for (; at > dims && rsti_cpu_abs(at[-1].src_stride) < rsti_cpu_abs(next.src_stride); at--)
            *at = at[-1];
        *at = next;
    }
    job->dims = dims;
    if (rsti_cpu_always_valid(check->index_type, check->length))
        job->base.cost = 0;
    rsti_divide_walk(job, request->resources->threads, (int)check->rank, (int)check->rank, 1);
    job->base.run = check->rank == 1 && job->base.tasks == 1 ? run_line : run;
    return &job->base;
}

const rsti_cpu_strategy rsti_check_strategy = {.kinds = 1 << RST_RECORD_CHECK, .plan = plan};
