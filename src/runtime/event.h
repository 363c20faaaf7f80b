/* An event is both a piece of work and its outcome. Unless a field says otherwise, the order lock
 * guards it from the time the event is submitted, but for the thread that is running or polling it.
 *
 *     BLOCKED -> READY -> RUNNING -> COMPLETE                work that a host thread does
 *     BLOCKED -> READY -> RUNNING -> HANDED -> COMPLETE      work that a device does
 *
 * Work is blocked until all that it follows is handed or complete, and completes after all of that.
 * Nothing watches a device: handed work completes when some thread asks after it. */
#ifndef RSTI_EVENT_H
#define RSTI_EVENT_H

#include "runtime/context.h"
#include "runtime/workers.h"

typedef enum rsti_stage_of_work {
    RSTI_BLOCKED,
    RSTI_READY,
    RSTI_RUNNING,
    RSTI_HANDED,
    RSTI_COMPLETE
} rsti_stage_of_work;

/* Where and when work runs. */
typedef enum rsti_manner {
    RSTI_ON_DEVICE, /* its commands are enqueued */
    RSTI_BRIEF,     /* on the host, and cheaper than waking a thread */
    RSTI_COMPUTES,
    RSTI_MAY_BLOCK
} rsti_manner;

/* `after` follows `before`, and holds a reference to it. */
typedef struct rsti_edge {
    rst_event *before, *after;
    struct rsti_edge *next; /* among those that `before` blocks */
    bool passes_failure;
} rsti_edge;

/* Memory that stays with an event when it is used again, so that a warm submit allocates nothing.
 */
typedef struct rsti_room {
    void *memory;
    size_t bytes;
} rsti_room;

struct rst_event {
    atomic_size_t references;
    _Atomic rsti_stage_of_work stage; /* once COMPLETE, the outcome may be read without the lock */
    rst_event *previous, *next;       /* in one list of its queue, or in the cache */
    rst_queue *queue;                 /* while it is in one of that queue's lists */
    rst_context *context;             /* held only if it is a device's */
    rst_device *device;
    uint64_t sequence;

    /* The work. `perform` does it, or with RSTI_ON_DEVICE enqueues it. */
    rst_status (*perform)(rst_event *event);
    rsti_manner manner;
    bool is_barrier;
    bool caller_runs; /* its submitter is waiting to run it */
    rst_plan *plan;
    rst_kernel *kernel;
    struct rsti_lease *lease;
    rsti_errand errand;

    /* Its place in the order. */
    rsti_edge *edges;
    size_t n_edges;
    size_t n_blocking;
    size_t n_settled; /* the first edges, whose work is known to be complete */
    rsti_edge *blocks;
    bool claimed;       /* a thread is polling it, or what it follows */
    rst_event *claimer; /* the event for whose sake */

    /* Its commands on the device, each of which follows the one before. */
    rst_backend_event **commands;
    size_t n_commands, n_ended;
    rst_backend_event *_Atomic stand_in; /* what it exports, if it has no command */
    rst_loan loan;
    bool may_stall; /* imported, and its device would hold up all queues while it waited for it */

    /* The outcome. */
    rst_status status;
    char *message; /* NULL if there was no memory for it */
    bool read;
    bool profiled;
    rst_event_times times;
    uint64_t handed_ns;

    struct rsti_rooms {
        rsti_room payload, edges, commands, awaited;
    } rooms;
};

/* Stands for all work that succeeded before its submit returned. It is not counted. */
extern rst_event rsti_succeeded;

/* An event with `payload_bytes` of zeroed memory in its room, and room for `most_commands`. */
rst_event *rsti_event_new(size_t payload_bytes, size_t most_commands);
/* Makes a room hold `count` items, losing what it held. NULL if there is no memory. */
void *rsti_room_fit(rsti_room *room, size_t count, size_t size);

/* Makes `status`, with this thread's last error, the outcome, unless there is a failure already. */
void rsti_event_fail(rst_event *event, rst_status status);
const char *rsti_event_message(const rst_event *event);

static inline bool rsti_is_complete(const rst_event *event) {
    return atomic_load_explicit(&event->stage, memory_order_acquire) == RSTI_COMPLETE;
}

/* The rest needs the order lock. Destroying an event calls a driver and perhaps the user, so events
 * that lose their last reference under the lock gather in a list, which is swept later. */
void rsti_event_drop(rst_event *event, rst_event **dropped);
void rsti_events_sweep(rst_event *dropped);
/* Waits until other threads have swept, so that the caller may destroy the handles it lent. */
void rsti_events_await_sweeps(void);
/* The cache of spare events is kept only while there are queues. */
void rsti_events_keep_spares(bool keep);
void rsti_events_forget_sweeps(void);

#endif
