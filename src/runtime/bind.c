/* Checking a submit's buffers against its plan: their sizes, and where they are. */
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
    job->staged[k] = false;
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
    job->kinds[RST_SLOT_BUFFERS + k] = RST_MEMORY_DEVICE;
    if (rsti_is_known_plain(queue, buffer->data, use->low, use->high))
        return RST_OK;
    rst_memory kind;
    rst_status status = rsti_memory_check(queue, buffer->data, use->low, use->high, &kind);
    job->kinds[RST_SLOT_BUFFERS + k] = kind == RST_MEMORY_PLAIN ? RST_MEMORY_DEVICE : kind;
    if (kind == RST_MEMORY_PLAIN && !(queue->device->info.aspects & RST_ASPECT_HOST_ACCESS))
        job->stages = job->staged[k] = true;
    return status;
}

rst_status rsti_job_bind(rsti_job *job, const rst_queue *queue, const rst_buffer *buffers) {
    const rst_plan *plan = job->plan;
    job->addresses[RST_SLOT_WORKSPACE] = NULL;
    job->kinds[RST_SLOT_PARAMS] = job->kinds[RST_SLOT_WORKSPACE] = RST_MEMORY_DEVICE;
    for (size_t k = 0; k < plan->n_buffers; k++) {
        rst_status status = bind_one(job, queue, buffers, k);
        if (status != RST_OK)
            return blame(&plan->program, k, status);
    }
    rst_status status = rsti_plan_for_overlap(job->plan, buffers, &job->variant);
    job->plan = job->variant ? job->variant : job->plan;
    job->addresses[RST_SLOT_PARAMS] = (void *)job->plan->program.params;
    return status;
}
