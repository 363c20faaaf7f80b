/* Checking a submit's buffers against its plan: their sizes, where they are, and what overlaps. */
#include "runtime/memory.h"
#include "runtime/plan.h"

#include <inttypes.h>

/* Puts the buffer's name before this thread's last error. */
static rst_status blame(const rsti_program *program, size_t k, rst_status status) {
    if (k >= program->n_inputs)
        return rsti_fail(status, "output %zu %s", k - program->n_inputs, rst_last_error());
    if (program->buffers[k].name)
        return rsti_fail(status, "input %.200s %s", program->buffers[k].name, rst_last_error());
    return rsti_fail(status, "input %zu %s", k, rst_last_error());
}

static rst_status too_small(const rsti_buffer_use *use, const rst_buffer *buffer) {
    intptr_t first =
        buffer->base ? (intptr_t)((uintptr_t)buffer->base - (uintptr_t)buffer->data) : 0;
    return rsti_fail(RST_ERROR_VALUE,
                     "spans bytes %" PRId64 " to %" PRId64
                     " from its pointer, but its buffer has %zu bytes from byte %" PRIdPTR,
                     use->low, use->high, buffer->bytes, first);
}

static rst_status bind_one(rsti_job *job, const rst_queue *queue, const rst_buffer *buffers,
                           size_t k) {
    const rsti_buffer_use *use = &job->plan->program.buffers[k];
    const rst_buffer *buffer = &buffers[k];
    bool used = use->read || use->written;
    job->addresses[RST_SLOT_BUFFERS + k] = used ? buffer->data : NULL;
    job->treatments[k] = RSTI_AS_IT_IS;
    if (!buffer->data)
        return used ? rsti_fail(RST_ERROR_VALUE, "has no data") : RST_OK;
    if (use->low == use->high)
        return RST_OK;
    if (use->alias >= 0 && buffer->data != buffers[use->alias].data)
        return rsti_fail(RST_ERROR_VALUE,
                         "was planned in place, but is not at its input's address");
    if (buffer->bytes &&
        !rsti_lies_within(buffer->data, use->low, use->high,
                          buffer->base ? buffer->base : buffer->data, buffer->bytes))
        return too_small(use, buffer);
    if (!used)
        return RST_OK;
    rst_memory kind;
    rst_status status = rsti_memory_check(queue, buffer->data, use->low, use->high, &kind);
    job->kinds[RST_SLOT_BUFFERS + k] = kind == RST_MEMORY_PLAIN ? RST_MEMORY_DEVICE : kind;
    if (kind == RST_MEMORY_PLAIN && !(queue->device->info.aspects & RST_ASPECT_HOST_ACCESS)) {
        job->treatments[k] = RSTI_STAGED;
        job->stages = true;
    }
    return status;
}

static bool overlap(const rsti_buffer_use *a, const void *a_data, const rsti_buffer_use *b,
                    const void *b_data) {
    uintptr_t a_at = (uintptr_t)a_data, b_at = (uintptr_t)b_data;
    if (a_at + (uintptr_t)a->used_high <= b_at + (uintptr_t)b->used_low ||
        b_at + (uintptr_t)b->used_high <= a_at + (uintptr_t)a->used_low)
        return false;
    rsti_layout moved = b->layout;
    return __builtin_add_overflow(moved.offset, (int64_t)(b_at - a_at), &moved.offset) ||
           rsti_may_overlap(&a->layout, &moved);
}

/* The output that buffer `k` is, or that was planned in its place. */
static size_t output_at(const rsti_program *program, size_t k) {
    for (size_t output = 0; output < program->n_outputs; output++)
        if (program->buffers[program->n_inputs + output].alias == (ptrdiff_t)k)
            return output;
    return k - program->n_inputs;
}

/* Compares a buffer that is written with the first `count`, but for those written that come later.
 */
static rst_status protect_from(rsti_job *job, size_t writer, size_t count) {
    const rsti_program *program = &job->plan->program;
    const rsti_buffer_use *uses = program->buffers;
    void *const *data = job->addresses + RST_SLOT_BUFFERS;
    for (size_t k = 0; k < count; k++) {
        if (!data[k] || (uses[k].written && k >= writer) ||
            !overlap(&uses[writer], data[writer], &uses[k], data[k]))
            continue;
        if (uses[k].written)
            return rsti_fail(RST_ERROR_VALUE, "outputs %zu and %zu overlap", output_at(program, k),
                             output_at(program, writer));
        if (job->treatments[k] == RSTI_STAGED) {
            job->stages_overlap = true;
        } else {
            job->treatments[k] = RSTI_SET_ASIDE;
            job->sets_aside = true;
        }
    }
    return RST_OK;
}

/* An output that lies beyond all earlier ones need not be compared with each. So the many parts of
 * a split take linear time, if their addresses rise or fall. */
static rst_status find_overlap(rsti_job *job) {
    const rsti_program *program = &job->plan->program;
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    for (size_t k = 0; k < job->plan->n_buffers; k++) {
        const rsti_buffer_use *use = &program->buffers[k];
        if (!use->written)
            continue;
        uintptr_t at = (uintptr_t)job->addresses[RST_SLOT_BUFFERS + k];
        uintptr_t low = at + (uintptr_t)use->used_low, high = at + (uintptr_t)use->used_high;
        bool among_outputs = k > program->n_inputs && low < highest && high > lowest;
        if (protect_from(job, k, among_outputs ? k : program->n_inputs) != RST_OK)
            return RST_ERROR_VALUE;
        lowest = low < lowest ? low : lowest;
        highest = high > highest ? high : highest;
    }
    return RST_OK;
}

rst_status rsti_job_bind(rsti_job *job, const rst_queue *queue, const rst_buffer *buffers) {
    const rst_plan *plan = job->plan;
    job->addresses[RST_SLOT_PARAMS] = (void *)plan->program.params;
    job->addresses[RST_SLOT_WORKSPACE] = NULL;
    job->kinds[RST_SLOT_PARAMS] = job->kinds[RST_SLOT_WORKSPACE] = RST_MEMORY_DEVICE;
    for (size_t k = 0; k < plan->n_buffers; k++) {
        rst_status status = bind_one(job, queue, buffers, k);
        if (status != RST_OK)
            return blame(&plan->program, k, status);
    }
    return plan->flags & RST_PLAN_NO_OVERLAP ? RST_OK : find_overlap(job);
}
