/* The steps of a job: lease workspace, copy inputs into it, run the plan, copy staged outputs back.
 * An input is copied if it is overwritten, or if the device cannot reach it. */
#include "runtime/job.h"

#include "base/checked.h"
#include "runtime/command.h"
#include "runtime/packing.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

/* The part of a buffer for which a copy has room. A driver may refuse a pointer that lies outside
 * its allocation, so on a device that takes in the pointer itself. */
static void copy_span(const rsti_buffer_use *use, const rst_queue *queue, int64_t *low,
                      int64_t *high) {
    bool on_host = queue->backend->execute;
    *low = on_host ? use->used_low : rsti_min(use->used_low, 0);
    *high = on_host ? use->used_high : rsti_max(use->used_high, 1);
}

static size_t copy_bytes(const rsti_buffer_use *use, const rst_queue *queue) {
    int64_t low, high;
    copy_span(use, queue, &low, &high);
    return rsti_size_align((uint64_t)high - (uint64_t)low + ALIGNMENT);
}

static size_t bytes_for(const rsti_job *job, const rst_queue *queue, rsti_treatment treatment) {
    size_t bytes = 0;
    for (size_t k = 0; k < job->plan->n_buffers; k++)
        if (job->treatments[k] == treatment)
            bytes = rsti_size_add(bytes, copy_bytes(&job->plan->program.buffers[k], queue));
    return bytes;
}

size_t rsti_job_lease_bytes(const rsti_job *job, const rst_queue *queue) {
    return rsti_size_add(rsti_size_align(job->plan->lease_bytes),
                         job->sets_aside ? bytes_for(job, queue, RSTI_SET_ASIDE) : 0);
}

static rst_status copy(const rst_queue *queue, rst_event *event, void *to, const void *from,
                       int64_t bytes) {
    rst_command command = {.kind = RST_COMMAND_COPY, .to = to, .from = from, .bytes = bytes};
    return event ? rsti_command_issue(event, &command) : rsti_command_finish(queue, &command, NULL);
}

static char *shifted(const void *pointer, int64_t bytes) {
    return (char *)((uintptr_t)pointer + (uintptr_t)bytes);
}

/* Points the slots with the given treatment at copies from `*room` on, which are aligned as the
 * originals are. Outputs are written in full, so only inputs are copied in. */
static rst_status copy_in(rsti_job *job, const rst_queue *queue, rst_event *event,
                          rsti_treatment treatment, char **room) {
    const rsti_program *program = &job->plan->program;
    rst_status status = RST_OK;
    for (size_t k = 0; k < job->plan->n_buffers && status == RST_OK; k++) {
        if (job->treatments[k] != treatment)
            continue;
        const rsti_buffer_use *use = &program->buffers[k];
        void **slot = &job->addresses[RST_SLOT_BUFFERS + k];
        const char *original = *slot;
        int64_t low, high;
        copy_span(use, queue, &low, &high);
        *slot = shifted(*room + (uintptr_t)shifted(original, low) % ALIGNMENT, -low);
        *room += copy_bytes(use, queue);
        if (k < program->n_inputs)
            status = copy(queue, event, shifted(*slot, use->used_low), original + use->used_low,
                          use->used_high - use->used_low);
    }
    return status;
}

/* Writes only the array's own elements: the bytes between them may be another thread's. */
static rst_status copy_out(const rst_queue *queue, const rsti_buffer_use *use, char *original,
                           const char *staged) {
    rsti_runs runs;
    rsti_runs_of(&use->layout, &runs);
    int64_t bytes = use->used_high - use->used_low;
    if (runs.rank == 0)
        return copy(queue, NULL, original + use->used_low, staged + use->used_low, bytes);
    char *landed = rsti_reallocate(NULL, bytes, 1);
    if (!landed)
        return RST_ERROR_MEMORY;
    rst_status status = copy(queue, NULL, landed, staged + use->used_low, bytes);
    if (status == RST_OK)
        rsti_runs_merge(&runs, original, landed, use->used_low, use->used_high);
    free(landed);
    return status;
}

static rst_status finish_plan(const rsti_job *job, const rst_queue *queue,
                              const rst_command *command) {
    rst_fault fault = {0};
    rst_status status = rsti_command_finish(queue, command, &fault);
    return status == RST_OK && fault.check ? rsti_plan_fail(job->plan, &fault) : status;
}

static rst_status stage_whole(rsti_job *job, const rst_queue *queue, const rst_command *command,
                              char *room) {
    const rst_plan *plan = job->plan;
    void *const *slots = job->addresses + RST_SLOT_BUFFERS;
    void **originals = rsti_allocate(plan->n_buffers, sizeof(void *));
    if (!originals)
        return RST_ERROR_MEMORY;
    for (size_t k = 0; k < plan->n_buffers; k++)
        originals[k] = slots[k];
    rst_status status = copy_in(job, queue, NULL, RSTI_STAGED, &room);
    if (status == RST_OK)
        status = finish_plan(job, queue, command);
    for (size_t k = 0; k < plan->n_buffers && status == RST_OK; k++)
        if (job->treatments[k] == RSTI_STAGED && plan->program.buffers[k].written)
            status = copy_out(queue, &plan->program.buffers[k], originals[k], slots[k]);
    free(originals);
    return status;
}

rst_status rsti_job_run(rsti_job *job, rst_queue *queue, rst_event *event, rsti_lease **lease) {
    const rst_plan *plan = job->plan;
    bool enqueues = event && event->manner == RSTI_ON_DEVICE;
    size_t staged_bytes = job->stages ? bytes_for(job, queue, RSTI_STAGED) : 0;
    bool in_chunks = staged_bytes > 2 * (size_t)RSTI_CHUNK_BYTES && !job->stages_overlap &&
                     rsti_chunks_can_stage(plan->program.params);
    size_t bytes = rsti_size_add(rsti_job_lease_bytes(job, queue), in_chunks ? 0 : staged_bytes);
    rst_status status =
        bytes ? rsti_lease_take(queue, bytes, enqueues && queue->in_order, lease) : RST_OK;
    if (status == RST_ERROR_MEMORY && job->stages && !in_chunks)
        return rsti_fail(status,
                         "this plan must stage %zu bytes of plain host memory on %s at once; use "
                         "rst_malloc or the CPU: %s",
                         staged_bytes, queue->device->info.name, rst_last_error());
    if (status != RST_OK)
        return status;

    job->leased_bytes = bytes;
    job->staged_bytes = staged_bytes;
    char *workspace = bytes ? (*lease)->memory : NULL;
    rst_command command = rsti_job_command(job, workspace);
    char *room = bytes ? workspace + rsti_size_align(plan->lease_bytes) : NULL;
    if (job->sets_aside && (status = copy_in(job, queue, event, RSTI_SET_ASIDE, &room)) != RST_OK)
        return status;
    if (job->stages)
        return in_chunks ? rsti_chunks_stage(job, queue) : stage_whole(job, queue, &command, room);
    return enqueues ? rsti_command_issue(event, &command) : finish_plan(job, queue, &command);
}
