/* How work ends: polling devices, passing failures on, and what a caller asks of an event. */
#include "runtime/command.h"
#include "runtime/order.h"
#include "runtime/trace.h"

void rsti_work_let_go(rst_event *event) {
    if (event->plan && event->handed_ns && event->queue->traces)
        rsti_trace(event);
    rsti_lease_return(event->queue, event->lease);
    rst_plan_release(event->plan);
    rst_kernel_release(event->kernel);
    event->lease = NULL;
    event->plan = NULL;
    event->kernel = NULL;
}

void rsti_work_inherit_failure(rst_event *event) {
    for (size_t k = 0; k < event->n_edges && event->status == RST_OK; k++) {
        const rst_event *before = event->edges[k].before;
        if (!event->edges[k].passes_failure || !rsti_is_complete(before) || !before->status)
            continue;
        /* However long the chain, the message names the first cause once. */
        const char *lead = before->status == RST_ERROR_DEPENDENCY ? "" : "a dependency failed: ";
        rsti_event_fail(event,
                        rsti_fail(RST_ERROR_DEPENDENCY, "%s%s", lead, rsti_event_message(before)));
    }
}

/* Without a handler only the first failure is reported. So the list need not grow past one that
 * nobody holds, and so nobody can read. */
static bool is_worth_keeping(const rst_queue *queue, const rst_event *event) {
    const rst_event *last = queue->unread.last;
    return event->status != RST_OK && !event->read &&
           (queue->options.on_error || !last || last->references > 1);
}

void rsti_order_complete(rst_event *event, rst_event **dropped) {
    event->stage = RSTI_COMPLETE;
    for (size_t k = 0; k < event->n_edges; k++)
        rsti_event_drop(event->edges[k].before, dropped);
    event->n_edges = 0;
    rsti_order_unblock(event);
    rst_queue *queue = event->queue;
    if (!queue)
        return;
    rsti_list_remove(&queue->pending, event);
    if (!queue->pending.first)
        queue->activity &= ~(unsigned)RSTI_HAS_PENDING;
    if (queue->barrier == event)
        queue->barrier = NULL;
    if (is_worth_keeping(queue, event)) {
        rsti_list_append(&queue->unread, event);
    } else {
        event->queue = NULL;
        rsti_event_drop(event, dropped);
    }
}

static rst_event *first_unsettled(rst_event *event) {
    for (; event->n_settled < event->n_edges; event->n_settled++)
        if (!rsti_is_complete(event->edges[event->n_settled].before))
            return event->edges[event->n_settled].before;
    return NULL;
}

static bool has_ended(rst_event *event, bool wait) {
    rsti_unlock();
    rsti_work_inherit_failure(event);
    bool ended = rsti_commands_poll(event, wait);
    if (ended)
        rsti_work_let_go(event);
    rsti_lock();
    return ended;
}

/* A depth-first walk, whose stack is the chain of claimed events: recursion would overflow on a
 * long queue. Claims go from newer work to older, so two walks cannot wait for each other. */
bool rsti_order_settle(rst_event *event, bool wait, rst_event **dropped) {
    rst_event *top = NULL;
    while (!rsti_is_complete(event)) {
        rst_event *next = top ? first_unsettled(top) : event;
        if (next && !next->claimed) {
            next->claimed = true;
            next->claimer = top;
            top = next;
        } else if (next && wait) {
            rsti_sleep();
        } else if (!next && has_ended(top, wait)) {
            rst_event *ended = top;
            top = ended->claimer;
            rsti_order_complete(ended, dropped);
        } else {
            for (; top; top = top->claimer)
                top->claimed = false;
            rsti_announce();
            return false;
        }
    }
    return true;
}

void rsti_order_await(rst_event *event, rst_event **dropped) {
    while (event->stage < RSTI_HANDED)
        rsti_workers_wait();
    rsti_order_settle(event, true, dropped);
}

rst_status rst_event_wait(rst_event *event) {
    if (!event)
        return rsti_missing("the event");
    if (rsti_is_complete(event) && event->status == RST_OK)
        return RST_OK;
    rst_event *dropped = NULL;
    rsti_lock();
    rsti_order_await(event, &dropped);
    event->read = true;
    if (event->queue) {
        rsti_list_remove(&event->queue->unread, event);
        event->queue = NULL;
        rsti_event_drop(event, &dropped);
    }
    rsti_events_sweep(dropped);
    rsti_unlock();
    return event->status ? rsti_fail(event->status, "%s", rsti_event_message(event)) : RST_OK;
}

rst_event_state rst_event_get_state(rst_event *event) {
    if (event && event->stage == RSTI_HANDED) {
        rst_event *dropped = NULL;
        rsti_lock();
        rsti_order_settle(event, false, &dropped);
        rsti_events_sweep(dropped);
        rsti_unlock();
    }
    rsti_stage_of_work stage = event ? event->stage : RSTI_COMPLETE;
    if (stage == RSTI_COMPLETE)
        return RST_EVENT_COMPLETE;
    return stage >= RSTI_RUNNING ? RST_EVENT_RUNNING : RST_EVENT_SUBMITTED;
}

rst_status rst_event_get_times(rst_event *event, rst_event_times *times) {
    if (event && !event->profiled)
        return rsti_fail(RST_ERROR_VALUE, "the event's queue lacks RST_QUEUE_PROFILING");
    rst_status status = rst_event_wait(event);
    if (status != RST_OK)
        return status;
    return rsti_write_sized(times, &event->times, sizeof event->times, "rst_event_times");
}
