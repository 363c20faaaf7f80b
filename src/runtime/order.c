/* Linking new work behind what it follows, and running it when its turn comes. */
#include "runtime/order.h"

#include "runtime/command.h"

#include <time.h>

/* A submit looks for finished work on a device once this much is pending. Sooner would cost each
 * submit a call to the driver. */
enum { PENDING_BEFORE_POLLING = 8 };

/* The work that a thread is running, innermost first: one that waits may run more. */
typedef struct running {
    const rst_queue *queue;
    const struct running *outer;
} running;

static _Thread_local const running *innermost;

bool rsti_order_is_within(const rst_queue *queue) {
    for (const running *work = innermost; work; work = work->outer)
        if (work->queue == queue)
            return true;
    return false;
}

/* Whether a host thread must wait for `before`, as the device cannot. */
static bool is_foreign(const rst_event *event, const rst_event *before) {
    return !rsti_is_complete(before) && (event->manner != RSTI_ON_DEVICE ||
                                         before->context != event->context || !before->n_commands);
}

static bool follows_foreign(const rst_event *event) {
    for (size_t k = 0; k < event->n_edges; k++)
        if (is_foreign(event, event->edges[k].before))
            return true;
    return false;
}

/* Whether work follows an event that its device had better not wait for. A caller that wants the
 * work's native event means to wait on the device anyway. */
static bool would_stall(const rst_event *event, rst_event **dropped) {
    for (size_t k = 0; k < event->n_edges; k++) {
        rst_event *before = event->edges[k].before;
        if (before->may_stall && !is_foreign(event, before) && !before->context->n_exporting &&
            !rsti_order_settle(before, false, dropped))
            return true;
    }
    return false;
}

/* It polls, since no driver's wait can be interrupted when such a caller comes. */
static void hold_back(const rst_event *event, rst_event **dropped) {
    enum { SHORTEST_NS = 10000, LONGEST_NS = 500000 };
    for (long pause = SHORTEST_NS; would_stall(event, dropped);) {
        rsti_unlock();
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        rsti_lock();
        pause = pause < LONGEST_NS ? pause + pause / 4 : pause;
    }
}

static void perform(rst_event *event) {
    running work = {event->queue, innermost};
    innermost = &work;
    rsti_work_inherit_failure(event);
    if (event->profiled || event->queue->traces)
        event->handed_ns = event->times.start_ns = event->times.end_ns = rsti_now_ns();
    if (event->status == RST_OK)
        rsti_event_fail(event, event->perform(event));
    if (event->manner != RSTI_ON_DEVICE) {
        if (event->profiled)
            event->times.end_ns = rsti_now_ns();
        rsti_work_let_go(event);
    }
    innermost = work.outer;
}

/* Takes work that nothing blocks as far as the host can: to HANDED or to COMPLETE. */
static void run(rst_event *event, rst_event **dropped) {
    for (size_t k = 0; k < event->n_edges; k++)
        if (is_foreign(event, event->edges[k].before))
            rsti_order_settle(event->edges[k].before, true, dropped);
    event->stage = RSTI_RUNNING;
    rsti_unlock();
    perform(event);
    rsti_lock();
    if (event->stage != RSTI_RUNNING) /* it forked, and this is the child */
        return;
    if (event->manner != RSTI_ON_DEVICE) {
        rsti_order_complete(event, dropped);
        return;
    }
    event->stage = RSTI_HANDED;
    rsti_order_unblock(event);
}

static void run_errand(void *event) {
    rst_event *dropped = NULL;
    hold_back(event, &dropped);
    run(event, &dropped);
    rsti_events_sweep(dropped);
}

static void make_ready(rst_event *event) {
    event->stage = RSTI_READY;
    if (event->caller_runs)
        return;
    int most_computing = 0;
    /* More jobs than cores would only fight over them. With two, a long one delays no short one. */
    if (event->manner == RSTI_COMPUTES && !follows_foreign(event))
        most_computing = event->device->info.compute_units + 1;
    event->errand = (rsti_errand){NULL, run_errand, event, most_computing};
    rsti_workers_post(&event->errand);
}

void rsti_order_unblock(rst_event *event) {
    /* The list has the newest first, and the oldest should start first. */
    rsti_edge *oldest = NULL;
    while (event->blocks) {
        rsti_edge *edge = event->blocks;
        event->blocks = edge->next;
        edge->next = oldest;
        oldest = edge;
    }
    for (; oldest; oldest = oldest->next)
        if (--oldest->after->n_blocking == 0)
            make_ready(oldest->after);
    rsti_announce();
}

void rsti_order_release_held(rst_queue *queue) {
    rsti_lock();
    queue->activity &= ~(unsigned)RSTI_RUNS_DIRECTLY;
    if (queue->held && --queue->held->n_blocking == 0)
        make_ready(queue->held);
    queue->held = NULL;
    rsti_announce();
    rsti_workers_dispatch();
    rsti_unlock();
}

static void follow(rst_event *event, rst_event *before, bool passes_failure) {
    if (!before || (rsti_is_complete(before) && (before->status == RST_OK || !passes_failure)))
        return;
    rsti_edge *edge = &event->edges[event->n_edges++];
    *edge = (rsti_edge){rst_event_retain(before), event, NULL, passes_failure};
    if (before->stage < RSTI_HANDED) {
        edge->next = before->blocks;
        before->blocks = edge;
        event->n_blocking++;
    }
}

static void follow_queue(rst_event *event, rst_queue *queue) {
    bool follows_all = queue->in_order || event->is_barrier;
    if (queue->in_order) {
        follow(event, queue->pending.last, false);
    } else {
        rst_event *before = follows_all ? queue->pending.last : NULL;
        for (; before && before != queue->barrier; before = before->previous)
            follow(event, before, false);
        follow(event, queue->barrier, false);
    }
    unsigned activity = atomic_fetch_or(&queue->activity, RSTI_HAS_PENDING);
    if (activity & RSTI_RUNS_DIRECTLY && follows_all && !queue->held) {
        queue->held = event;
        event->n_blocking++;
    }
    if (event->is_barrier)
        queue->barrier = event;
}

static void add_pending(rst_event *event, rst_queue *queue) {
    event->sequence = ++queue->n_submitted;
    rsti_list_append(&queue->pending, rst_event_retain(event));
}

/* How many events follow_queue() can add. */
static size_t most_followed(const rst_event *event, const rst_queue *queue) {
    if (queue->in_order || !event->is_barrier)
        return 1;
    uint64_t since = queue->barrier ? queue->n_submitted - queue->barrier->sequence : UINT64_MAX;
    return 1 + (since < queue->pending.count ? since : queue->pending.count);
}

static rst_status link_event(const rsti_request *request, rst_event *event) {
    rst_queue *queue = request->queue;
    size_t most = request->n_after + most_followed(event, queue);
    event->edges = rsti_room_fit(&event->rooms.edges, most, sizeof(rsti_edge));
    if (!event->edges || !rsti_room_fit(&event->rooms.awaited, most, sizeof(void *)))
        return RST_ERROR_MEMORY;
    for (size_t k = 0; k < request->n_after; k++)
        follow(event, request->after[k], true);
    follow_queue(event, queue);
    add_pending(event, queue);
    return RST_OK;
}

/* Frees the events and the workspace of work that the device has finished, for the next to use. */
static void reap(rst_queue *queue, const rst_event *next) {
    rst_event *oldest, *dropped = NULL;
    rsti_lock();
    bool wants_workspace = !queue->in_order && queue->leases && next->plan;
    bool more = wants_workspace || queue->pending.count >= PENDING_BEFORE_POLLING;
    while (more && (oldest = queue->pending.first) && oldest->stage == RSTI_HANDED) {
        more = rsti_order_settle(rst_event_retain(oldest), false, &dropped);
        rsti_event_drop(oldest, &dropped);
    }
    rsti_events_sweep(dropped);
    rsti_unlock();
}

/* Runs new work here if that waits for nothing. It fails if the device refused all of it. */
static rst_status start(rst_event *event, rst_event **dropped) {
    if (event->n_blocking)
        return RST_OK;
    if (event->manner > RSTI_BRIEF || follows_foreign(event) || would_stall(event, dropped)) {
        make_ready(event);
        return RST_OK;
    }
    run(event, dropped);
    if (event->manner != RSTI_ON_DEVICE || event->n_commands || event->status == RST_OK ||
        event->status == RST_ERROR_DEPENDENCY)
        return RST_OK;
    event->read = true;
    return event->status;
}

static void run_when_ready(rst_event *event, rst_event **dropped) {
    while (event->stage == RSTI_BLOCKED)
        rsti_workers_wait();
    if (event->stage == RSTI_READY) {
        hold_back(event, dropped);
        run(event, dropped);
    }
    rsti_workers_dispatch();
    rsti_order_await(event, dropped);
}

static void assign(rst_event *event, const rsti_request *request) {
    rst_queue *queue = request->queue;
    event->queue = queue;
    event->device = queue->device;
    event->context = queue->backend->execute ? NULL : rst_context_retain(queue->context);
    event->read = event->caller_runs = request->wait;
    event->profiled = queue->profiling;
    if (event->profiled)
        event->times.submit_ns = rsti_now_ns();
}

rst_status rsti_order_submit(const rsti_request *request, rst_event *event) {
    rst_queue *queue = request->queue;
    assign(event, request);
    bool handing = event->manner == RSTI_ON_DEVICE;
    if (event->context)
        reap(queue, event);
    if (handing)
        pthread_mutex_lock(&queue->handing);
    rst_event *dropped = NULL;
    rsti_lock();
    rst_status status;
    if (request->wait && queue->in_order && rsti_order_is_within(queue))
        status = rsti_fail(RST_ERROR_VALUE, "work on an in-order queue cannot wait for later work");
    else
        status = link_event(request, event);
    bool linked = status == RST_OK;
    if (linked)
        status = start(event, &dropped);
    if (handing)
        pthread_mutex_unlock(&queue->handing);
    rsti_workers_dispatch();
    if (status == RST_OK && request->wait) {
        run_when_ready(event, &dropped);
        status = event->status;
    }
    rsti_events_sweep(dropped);
    rsti_unlock();

    if (!linked)
        rsti_work_let_go(event);
    else if (status != RST_OK)
        rsti_fail(status, "%s", rsti_event_message(event));
    if (status == RST_OK && request->event)
        *request->event = event;
    else
        rst_event_release(event);
    return status;
}

rst_status rsti_order_record_failure(const rsti_request *request, rst_status status) {
    rst_event *event = rsti_event_new(0, 0), *dropped = NULL;
    if (!event)
        return RST_ERROR_MEMORY;
    assign(event, request);
    rsti_event_fail(event, status);
    rsti_lock();
    add_pending(event, request->queue);
    if (request->event)
        *request->event = event;
    else
        rsti_event_drop(event, &dropped);
    rsti_order_complete(event, &dropped);
    rsti_unlock();
    return RST_OK;
}
