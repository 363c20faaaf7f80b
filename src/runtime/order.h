/* Putting work on a queue, running it in its turn, and waiting for it. */
#ifndef RSTI_ORDER_H
#define RSTI_ORDER_H

#include "runtime/queue.h"

/* What every function that submits work is told, besides the work. */
typedef struct rsti_request {
    rst_queue *queue;
    size_t n_after;
    rst_event *const *after;
    rst_event **event; /* or NULL */
    bool wait;         /* for the work, and return its status */
} rsti_request;

/* Checks a request, and clears its event. */
static inline rst_status rsti_request_check(const rsti_request *request) {
    if (request->event)
        *request->event = NULL;
    if (!request->queue)
        return rsti_missing("the queue");
    for (size_t k = 0; k < request->n_after; k++)
        if (!request->after || !request->after[k])
            return rsti_missing("an event to wait for");
    return RST_OK;
}

/* Submits a new event, whose work is filled in. Takes over its reference, even on failure. */
rst_status rsti_order_submit(const rsti_request *request, rst_event *event);

/* Completes work that failed before it had an event, with this thread's last error. */
rst_status rsti_order_record_failure(const rsti_request *request, rst_status status);

/* Takes an idle queue for a job that the caller does at once. */
static inline bool rsti_direct_begin(const rsti_request *request) {
    for (size_t k = 0; k < request->n_after; k++)
        if (!rsti_is_complete(request->after[k]) || request->after[k]->status != RST_OK)
            return false;
    unsigned idle = 0;
    return atomic_compare_exchange_strong(&request->queue->activity, &idle, RSTI_RUNS_DIRECTLY);
}

void rsti_order_release_held(rst_queue *queue);

static inline void rsti_direct_end(rst_queue *queue) {
    unsigned alone = RSTI_RUNS_DIRECTLY;
    if (!atomic_compare_exchange_strong(&queue->activity, &alone, 0))
        rsti_order_release_held(queue);
}

/* Whether this thread is running some of the queue's work. */
bool rsti_order_is_within(const rst_queue *queue);

/* The rest needs the order lock, and a reference to the event. */

/* Waits until it is complete. */
void rsti_order_await(rst_event *event, rst_event **dropped);
/* Completes handed work, and all that it follows, if the device has finished it. */
bool rsti_order_settle(rst_event *event, bool wait, rst_event **dropped);
/* Marks work as complete that has ended, and of which nothing holds the workspace or the plan. */
void rsti_order_complete(rst_event *event, rst_event **dropped);
/* Lets the work that an event blocks go on. */
void rsti_order_unblock(rst_event *event);

/* These two must not have the lock. */
void rsti_work_let_go(rst_event *event);
/* Fails the event if work that it depends on is known to have failed. */
void rsti_work_inherit_failure(rst_event *event);

#endif
