/* Giving commands to a backend, and collecting how they ended. */
#ifndef RSTI_COMMAND_H
#define RSTI_COMMAND_H

#include "runtime/queue.h"

uint64_t rsti_now_ns(void);

/* From rst_set_num_threads(). */
extern atomic_int rsti_thread_limit;

/* Does a command on a backend that works on the host. */
static inline rst_status rsti_command_execute(const rst_queue *queue, rst_command *command,
                                              rst_fault *fault) {
    command->threads = atomic_load_explicit(&rsti_thread_limit, memory_order_relaxed);
    return queue->backend->execute(queue->native, command, fault);
}

/* Runs a command to its end, on either kind of backend. */
rst_status rsti_command_finish(const rst_queue *queue, const rst_command *command,
                               rst_fault *fault);

/* Gives one command of an event's work to its backend: enqueued behind the event's earlier ones if
 * the work is RSTI_ON_DEVICE, and otherwise run to its end. Not for plans that the host runs. */
rst_status rsti_command_issue(rst_event *event, const rst_command *command);

/* Work with nothing to do but follow what it follows. */
rst_status rsti_perform_nothing(rst_event *event);

/* Whether a handed event's commands have all ended. If so, their outcome is the event's. */
bool rsti_commands_poll(rst_event *event, bool wait);

/* How to run work that moves `bytes`. */
static inline rsti_manner rsti_manner_for(const rst_queue *queue, uint64_t bytes) {
    /* About what a core moves in the time that it takes to wake another thread and hear back. */
    enum { BRIEF_BYTES = 64 << 10 };
    if (!queue->backend->execute)
        return RSTI_ON_DEVICE;
    return bytes <= BRIEF_BYTES ? RSTI_BRIEF : RSTI_COMPUTES;
}

#endif
