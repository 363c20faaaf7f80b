/* The calls to a backend that start commands and poll them. */
#include "runtime/command.h"

#include "runtime/plan.h"

#include <time.h>

uint64_t rsti_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

rst_status rsti_command_finish(const rst_queue *queue, const rst_command *command,
                               rst_fault *fault) {
    const rst_backend *backend = queue->backend;
    rst_outcome outcome = {0};
    rst_status status;
    rst_command own = *command;
    own.is_late = true;
    if (backend->execute) {
        status = rsti_command_execute(queue, &own, &outcome.fault);
    } else {
        rst_backend_event *started;
        status = backend->enqueue(queue->native, &own, 0, NULL, &started);
        if (status != RST_OK)
            return status;
        int done = 0;
        status = backend->event_poll(started, 1, &done, &outcome);
        backend->event_destroy(started);
    }
    if (fault)
        *fault = outcome.fault;
    return status;
}

/* The last commands of the unfinished work that the event follows. All are of its own context. */
static size_t gather_awaited(const rst_event *event, rst_backend_event **awaited) {
    if (event->n_commands) {
        awaited[0] = event->commands[event->n_commands - 1];
        return 1;
    }
    size_t count = 0;
    for (size_t k = 0; k < event->n_edges; k++) {
        const rst_event *before = event->edges[k].before;
        if (!rsti_is_complete(before))
            awaited[count++] = before->commands[before->n_commands - 1];
    }
    return count;
}

rst_status rsti_command_issue(rst_event *event, const rst_command *command) {
    const rst_queue *queue = event->queue;
    if (event->manner != RSTI_ON_DEVICE)
        return rsti_command_finish(queue, command, NULL);
    rst_backend_event **awaited = event->rooms.awaited.memory;
    size_t count = gather_awaited(event, awaited);
    rst_command own = *command;
    own.is_late = event->errand.run != NULL;
    rst_status status = queue->backend->enqueue(queue->native, &own, count, awaited,
                                                &event->commands[event->n_commands]);
    event->n_commands += status == RST_OK;
    return status;
}

rst_status rsti_perform_nothing(rst_event *event) {
    if (event->manner != RSTI_ON_DEVICE)
        return RST_OK;
    return rsti_command_issue(event, &(rst_command){.kind = RST_COMMAND_MARKER});
}

/* Moves an event's times from its device's clock to the host's. The offset between the clocks is
 * kept from event to event, and changes only as far as it must for no work to start before it was
 * handed over, or to end after now. */
static void convert_times(rst_event *event) {
    rst_event_times *times = &event->times;
    uint64_t offset = event->device->clock_offset;
    uint64_t now = rsti_now_ns();
    if ((int64_t)(times->end_ns + offset - now) > 0)
        offset = event->handed_ns - times->start_ns;
    if ((int64_t)(times->start_ns + offset - event->handed_ns) < 0)
        offset = event->handed_ns - times->start_ns;
    event->device->clock_offset = offset;
    times->start_ns += offset;
    times->end_ns += offset;
}

bool rsti_commands_poll(rst_event *event, bool wait) {
    for (; event->n_ended < event->n_commands; event->n_ended++) {
        rst_outcome outcome = {0};
        int done = 0;
        rst_status status = event->context->backend->event_poll(event->commands[event->n_ended],
                                                                wait, &done, &outcome);
        if (status == RST_OK && !done)
            return false;
        if (status == RST_OK && outcome.fault.check && event->plan)
            status = rsti_plan_fail(event->plan, &outcome.fault);
        rsti_event_fail(event, status);
        if (event->n_ended == 0)
            event->times.start_ns = outcome.start_ns;
        event->times.end_ns = outcome.end_ns;
    }
    if (event->profiled && event->status == RST_OK)
        convert_times(event);
    return true;
}
