/* Staging whole buffers: copy the inputs to the device, run the plan, and copy the outputs back.
 * Buffers that overlap share one copy. */
#include "base/checked.h"
#include "runtime/job.h"
#include "runtime/packing.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

/* The copy of a buffer and of those that share its memory. Offsets count from its pointer. */
typedef struct copy {
    char *original;
    int64_t low, high; /* what the plan touches; both 0 if the buffer has no copy of its own */
    /* With the pointers themselves, since a driver may refuse one outside its allocation. */
    int64_t room_low, room_high;
    bool is_read;
} copy;

static rsti_sharing sharing_of(const rst_plan *plan, size_t k) {
    return plan->sharing ? plan->sharing[k] : (rsti_sharing){k, 0};
}

static bool is_staged(const rsti_job *job, size_t k) {
    return rsti_job_stages(job, (uint32_t)(RST_SLOT_BUFFERS + k));
}

static size_t room_bytes(const copy *one) {
    return one->low == one->high
               ? 0
               : rsti_size_align((uint64_t)one->room_high - (uint64_t)one->room_low + ALIGNMENT);
}

/* Gives the bytes of all the copies, and those that the largest output with gaps lands in. */
static size_t lay_out(const rsti_job *job, copy *copies, size_t *landing_bytes) {
    const rst_plan *plan = job->plan;
    size_t bytes = *landing_bytes = 0;
    for (size_t k = 0; k < plan->n_buffers; k++) {
        const rsti_buffer_use *use = &plan->program.buffers[k];
        if (!is_staged(job, k))
            continue;
        rsti_sharing place = sharing_of(plan, k);
        copy *shared = &copies[place.base];
        int64_t low = place.offset + use->used_low, high = place.offset + use->used_high;
        copies[k].original = job->addresses[RST_SLOT_BUFFERS + k];
        shared->low = place.base == k ? low : rsti_min(shared->low, low);
        shared->high = place.base == k ? high : rsti_max(shared->high, high);
        shared->room_low = rsti_min(shared->room_low, rsti_min(low, place.offset));
        shared->room_high = rsti_max(shared->room_high, rsti_max(high, place.offset + 1));
        shared->is_read |= k < plan->program.n_inputs; /* outputs are written in full */
        rsti_runs runs = {.rank = 0};
        if (use->written)
            rsti_runs_of(&use->layout, &runs);
        if (runs.rank && (size_t)(high - low) > *landing_bytes)
            *landing_bytes = (size_t)(high - low);
    }
    for (size_t k = 0; k < plan->n_buffers; k++)
        bytes = rsti_size_add(bytes, room_bytes(&copies[k]));
    return bytes;
}

static char *shifted(const void *pointer, int64_t bytes) {
    return (char *)((uintptr_t)pointer + (uintptr_t)bytes);
}

/* Points the slots at copies from `room` on, which are aligned as the originals are. */
static rst_status copy_in(rsti_job *job, const rst_queue *queue, const copy *copies, char *room) {
    void **slots = job->addresses + RST_SLOT_BUFFERS;
    rst_status status = RST_OK;
    for (size_t k = 0; k < job->plan->n_buffers && status == RST_OK; k++) {
        const copy *own = &copies[k];
        rsti_sharing place = sharing_of(job->plan, k);
        if (!is_staged(job, k))
            continue;
        if (place.base != k) {
            slots[k] = shifted(slots[place.base], place.offset);
            continue;
        }
        slots[k] = shifted(room + (uintptr_t)shifted(own->original, own->room_low) % ALIGNMENT,
                           -own->room_low);
        room += room_bytes(own);
        if (own->is_read)
            status = rsti_job_transfer(job, queue, shifted(slots[k], own->low),
                                       shifted(own->original, own->low), own->high - own->low);
    }
    return status;
}

/* Writes only the array's own elements: the bytes between them may be another thread's. */
static rst_status copy_out(rsti_job *job, const rst_queue *queue, size_t k, char *original,
                           char *landing) {
    const rsti_buffer_use *use = &job->plan->program.buffers[k];
    rsti_runs runs;
    rsti_runs_of(&use->layout, &runs);
    rst_status status =
        rsti_job_transfer(job, queue, runs.rank ? landing : original + use->used_low,
                          shifted(job->addresses[RST_SLOT_BUFFERS + k], use->used_low),
                          use->used_high - use->used_low);
    if (status == RST_OK && runs.rank)
        rsti_runs_merge(&runs, original, landing, use->used_low, use->used_high);
    return status;
}

static rst_status run_on_copies(rsti_job *job, const rst_queue *queue, const copy *copies,
                                char *memory, char *landing) {
    const rst_plan *plan = job->plan;
    rst_status status = copy_in(job, queue, copies, memory + rsti_size_align(plan->lease_bytes));
    if (status == RST_OK)
        status = rsti_job_finish(job, queue, memory);
    for (size_t k = 0; k < plan->n_buffers && status == RST_OK; k++)
        if (is_staged(job, k) && plan->program.buffers[k].written)
            status = copy_out(job, queue, k, copies[k].original, landing);
    return status;
}

static rst_status stage(rsti_job *job, rst_queue *queue, rsti_lease **lease, const copy *copies,
                        size_t bytes, size_t landing_bytes) {
    rst_status status = rsti_job_charge(job, rsti_size_add(bytes, landing_bytes));
    size_t leased = rsti_size_add(rsti_size_align(job->plan->lease_bytes), bytes);
    if (status == RST_OK)
        status = rsti_lease_take(queue, leased, false, lease);
    if (status != RST_OK)
        return rsti_fail(status,
                         "this plan must stage %zu bytes of plain host memory on %s at once; use "
                         "rst_malloc or the CPU: %s",
                         bytes, queue->device->info.name, rst_last_error());
    char *landing = landing_bytes ? rsti_reallocate(NULL, landing_bytes, 1) : NULL;
    if (landing_bytes && !landing)
        return RST_ERROR_MEMORY;
    status = run_on_copies(job, queue, copies, (*lease)->memory, landing);
    free(landing);
    return status;
}

rst_status rsti_stage_whole(rsti_job *job, rst_queue *queue, rsti_lease **lease, bool *declined) {
    copy *copies = rsti_allocate(job->plan->n_buffers, sizeof *copies);
    if (!copies)
        return RST_ERROR_MEMORY;
    size_t landing_bytes, bytes = lay_out(job, copies, &landing_bytes);
    *declined = (bytes > RSTI_STAGING_BYTES || bytes + landing_bytes > rsti_job_allowance(job)) &&
                rsti_can_stage_pieces(job->plan->program.params);
    rst_status status = *declined ? RST_OK : stage(job, queue, lease, copies, bytes, landing_bytes);
    free(copies);
    return status;
}
