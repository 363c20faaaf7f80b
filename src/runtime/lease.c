/* A queue's cache of workspace. */
#include "base/alloc.h"
#include "runtime/queue.h"

#include <stdlib.h>

enum { MOST_IDLE = 64, GRAIN = 4096 };

bool rsti_leases_trim(rst_queue *queue, size_t most_bytes) {
    rsti_lease *surplus = NULL;
    int n_idle = 0;
    rsti_lock();
    for (rsti_lease **link = &queue->leases, *lease; (lease = *link);) {
        if (lease->n_users) {
            link = &lease->next;
        } else if (!lease->outgrown && lease->bytes <= most_bytes && n_idle++ < MOST_IDLE) {
            most_bytes -= lease->bytes;
            link = &lease->next;
        } else {
            *link = lease->next;
            lease->next = surplus;
            surplus = lease;
        }
    }
    rsti_unlock();
    bool any = surplus;
    while (surplus) {
        rsti_lease *lease = surplus;
        surplus = lease->next;
        /* Nobody could act on a failure to free. */
        (void)queue->backend->memory_free(queue->context->native, lease->memory);
        free(lease);
    }
    return any;
}

static rsti_lease *take_cached(rst_queue *queue, size_t bytes, bool in_turn) {
    rsti_lease *best = NULL;
    rsti_lock();
    for (rsti_lease *lease = queue->leases; lease; lease = lease->next)
        if ((in_turn || !lease->n_users) && !lease->outgrown && lease->bytes >= bytes &&
            (!best || lease->bytes < best->bytes))
            best = lease;
    if (best)
        best->n_users++;
    rsti_unlock();
    return best;
}

/* No block would do, so all that the work could have had are too small. */
static void drop_outgrown(rst_queue *queue, bool in_turn) {
    rsti_lock();
    for (rsti_lease *lease = queue->leases; lease; lease = lease->next)
        lease->outgrown |= in_turn;
    rsti_unlock();
    rsti_leases_trim(queue, 0);
}

rst_status rsti_lease_take(rst_queue *queue, size_t bytes, bool in_turn, rsti_lease **lease) {
    *lease = take_cached(queue, bytes, in_turn);
    if (*lease)
        return RST_OK;
    if (bytes > PTRDIFF_MAX)
        return rsti_fail(RST_ERROR_MEMORY, "%zu bytes of workspace are beyond any memory", bytes);
    rsti_lease *made = rsti_allocate(1, sizeof *made);
    if (!made)
        return RST_ERROR_MEMORY;
    bytes = (bytes + GRAIN - 1) / GRAIN * GRAIN;
    drop_outgrown(queue, in_turn);
    void *memory;
    rst_status status = queue->backend->memory_allocate(
        queue->context->native, queue->device->native, RST_MEMORY_DEVICE, bytes, &memory);
    if (status != RST_OK) {
        free(made);
        return rsti_fail(status, "no workspace of %zu bytes: %s", bytes, rst_last_error());
    }
    rsti_lock();
    *made = (rsti_lease){.next = queue->leases, .memory = memory, .bytes = bytes, .n_users = 1};
    queue->leases = made;
    rsti_unlock();
    *lease = made;
    return RST_OK;
}

void rsti_lease_return(rst_queue *queue, rsti_lease *lease) {
    if (!lease)
        return;
    rsti_lock();
    lease->n_users--;
    rsti_lease **link = &queue->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    lease->next = queue->leases;
    queue->leases = lease;
    bool within_bounds = !lease->next && !lease->outgrown && lease->bytes <= queue->most_idle_bytes;
    rsti_unlock();
    if (!within_bounds)
        rsti_leases_trim(queue, queue->most_idle_bytes);
}
