/* Creating queues, waiting for them, and closing them. */
#include "base/alloc.h"
#include "runtime/order.h"
#include "runtime/trace.h"

#include <restride/cache.h>
#include <stdio.h>
#include <stdlib.h>

/* A GPU's queue keeps idle workspace up to a share of its memory, within these bounds. Any other
 * keeps the least, since its workspace is host memory. */
enum { IDLE_SHARE = 16, LEAST_IDLE_BYTES = 32 << 20, MOST_IDLE_BYTES = 1 << 30 };

static rst_queue *queues;

rst_queue *rsti_queues(void) {
    return queues;
}

void rsti_list_append(rsti_event_list *list, rst_event *event) {
    event->previous = list->last;
    event->next = NULL;
    *(list->last ? &list->last->next : &list->first) = event;
    list->last = event;
    list->count++;
}

void rsti_list_remove(rsti_event_list *list, rst_event *event) {
    *(event->previous ? &event->previous->next : &list->first) = event->next;
    *(event->next ? &event->next->previous : &list->last) = event->previous;
    list->count--;
}

static size_t idle_allowance(const rst_device *device) {
    uint64_t share = device->info.memory_bytes / IDLE_SHARE;
    if (device->info.type != RST_DEVICE_GPU || share < LEAST_IDLE_BYTES)
        return LEAST_IDLE_BYTES;
    return share < MOST_IDLE_BYTES ? share : MOST_IDLE_BYTES;
}

rst_status rsti_queue_create(rst_context *context, rst_device *device, void *native,
                             const rst_loan *loan, const rst_queue_options *options,
                             rst_queue **queue) {
    rst_queue_options own;
    rst_status status = rsti_read_sized(&own, sizeof own, options, "rst_queue_options");
    if (status == RST_OK && own.flags & ~(uint64_t)(RST_QUEUE_OUT_OF_ORDER | RST_QUEUE_PROFILING))
        status = rsti_fail(RST_ERROR_VALUE, "unknown queue flags in %#jx", (uintmax_t)own.flags);
    if (status == RST_OK)
        status = rsti_context_resolve(&context, &device);
    if (status != RST_OK)
        return status;
    /* A caller's own queue may be unable to take times. */
    bool traces = rsti_trace_is_wanted();
    if (traces && !native && !context->backend->execute)
        own.flags |= RST_QUEUE_PROFILING;
    rst_queue *made = rsti_allocate_aligned(1, sizeof *made);
    if (!made)
        return RST_ERROR_MEMORY;
    *made = (rst_queue){.references = 1,
                        .backend = context->backend,
                        .device = device,
                        .options = own,
                        .loan = *loan,
                        .in_order = !(own.flags & RST_QUEUE_OUT_OF_ORDER),
                        .profiling = own.flags & RST_QUEUE_PROFILING,
                        .traces = traces,
                        .most_idle_bytes = idle_allowance(device),
                        .handing = PTHREAD_MUTEX_INITIALIZER};
    status = made->backend->queue_create(context->native, device->native, &made->options, native,
                                         loan->ownership, &made->native);
    if (status != RST_OK) {
        free(made);
        return status;
    }
    made->context = rst_context_retain(context);
    if (!made->backend->execute) {
        rst_native handles = {.size = sizeof handles};
        made->backend->queue_get_native(made->native, &handles);
        context->handle = handles.context;
    }
    rsti_lock();
    made->next = queues;
    queues = made;
    rsti_events_keep_spares(true);
    rsti_unlock();
    *queue = made;
    return RST_OK;
}

rst_status rst_queue_create(rst_context *context, rst_device *device,
                            const rst_queue_options *options, rst_queue **queue) {
    if (!queue)
        return rsti_missing("the place for the queue");
    *queue = NULL;
    return rsti_queue_create(context, device, NULL, &(rst_loan){0}, options, queue);
}

rst_queue *rst_queue_retain(rst_queue *queue) {
    if (queue)
        rsti_count_up(&queue->references);
    return queue;
}

rst_context *rst_queue_context(const rst_queue *queue) {
    return queue ? queue->context : NULL;
}

rst_device *rst_queue_device(const rst_queue *queue) {
    return queue ? queue->device : NULL;
}

/* Waits for the work so far, and reports the failures among it that nobody has read. Like
 * close_queue(), it needs the lock. */
static rst_status drain(rst_queue *queue) {
    uint64_t last = queue->n_submitted;
    rst_event *event, *dropped = NULL, *first_failure = NULL;
    while ((event = queue->pending.first) && event->sequence <= last) {
        if (queue->in_order && queue->pending.last->sequence <= last)
            event = queue->pending.last;
        rsti_order_await(rst_event_retain(event), &dropped);
        rsti_event_drop(event, &dropped);
    }
    while ((event = queue->unread.first)) {
        rsti_list_remove(&queue->unread, event);
        event->queue = NULL;
        if (queue->options.on_error) {
            rsti_unlock();
            queue->options.on_error(queue->options.user, event->status, rsti_event_message(event));
            rsti_lock();
        } else if (!first_failure) {
            first_failure = rst_event_retain(event);
        }
        rsti_event_drop(event, &dropped);
    }
    rsti_events_sweep(dropped);
    if (!first_failure)
        return RST_OK;
    rst_status status = rsti_fail(first_failure->status, "%s", rsti_event_message(first_failure));
    dropped = NULL;
    rsti_event_drop(first_failure, &dropped);
    rsti_events_sweep(dropped);
    return status;
}

rst_status rst_queue_wait(rst_queue *queue) {
    if (!queue)
        return rsti_missing("the queue");
    if (rsti_order_is_within(queue))
        return rsti_fail(RST_ERROR_VALUE, "work on a queue cannot wait for that queue");
    rsti_lock();
    rst_status status = drain(queue);
    rsti_unlock();
    return status;
}

static void close_queue(void *subject) {
    rst_queue *queue = subject;
    /* A release must not change the last error, which a caller may be about to report. */
    char last_error[RSTI_MESSAGE_SIZE];
    (void)snprintf(last_error, sizeof last_error, "%s", rst_last_error());
    do /* a host task or the error handler may have submitted more */
        (void)drain(queue);
    while (queue->pending.first);
    if (!queue->backend->execute)
        rsti_events_await_sweeps();
    rst_queue **link = &queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    rsti_events_keep_spares(queues);
    rsti_unlock();

    rst_cache_clear(queue);
    rsti_leases_trim(queue, 0);
    queue->backend->queue_destroy(queue->native);
    rsti_loan_return(&queue->loan);
    rst_context_release(queue->context);
    free(queue);
    rsti_fail(RST_OK, "%s", last_error);
    rsti_lock();
}

void rst_queue_release(rst_queue *queue) {
    if (!queue || !rsti_count_down(&queue->references))
        return;
    /* So that work which retains and releases the queue while it closes does not close it again. */
    rsti_count_up(&queue->references);
    rsti_lock();
    if (rsti_order_is_within(queue)) {
        queue->closing = (rsti_errand){.run = close_queue, .subject = queue};
        rsti_workers_post(&queue->closing);
    } else {
        close_queue(queue);
    }
    rsti_unlock();
}
