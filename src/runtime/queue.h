/* Queues: the work on each, the failures that nobody has read, and the workspace that it leases. */
#ifndef RSTI_QUEUE_H
#define RSTI_QUEUE_H

#include "runtime/event.h"

/* Each holds a reference to its events. */
typedef struct rsti_event_list {
    rst_event *first, *last;
    size_t count;
} rsti_event_list;

/* Device memory, aligned to 64 bytes. */
typedef struct rsti_lease {
    struct rsti_lease *next;
    char *memory;
    size_t bytes;
    size_t n_users;
    bool outgrown; /* later work will use a larger one instead */
} rsti_lease;

/* Bits of a queue's `activity`, which lets a job on an idle queue run with no lock and no event. */
enum { RSTI_HAS_PENDING = 1, RSTI_RUNS_DIRECTLY = 2 };

struct rst_queue {
    atomic_uint activity;
    atomic_size_t references;
    const rst_backend *backend;
    rst_backend_queue *native;
    rst_context *context;
    rst_device *device;
    rst_queue_options options;
    rst_loan loan;
    bool in_order, profiling;
    bool traces;            /* RESTRIDE_VERBOSE was set when it was made */
    size_t most_idle_bytes; /* of workspace */
    /* Held from linking work to enqueuing it, so that work from two threads reaches a device in the
     * queue's order with no help from a third. */
    pthread_mutex_t handing;

    /* The order lock guards the rest. */
    rst_queue *next;
    rsti_event_list pending, unread;
    uint64_t n_submitted;
    rst_event *barrier;   /* the latest that is pending */
    rst_event *held;      /* work that the direct job blocks */
    rsti_lease *leases;   /* the most recently returned first */
    rst_event *abandoned; /* the work of the process that this one was forked from */
    rsti_errand closing;
};

/* With `native` NULL the backend makes its own. */
rst_status rsti_queue_create(rst_context *context, rst_device *device, void *native,
                             const rst_loan *loan, const rst_queue_options *options,
                             rst_queue **queue);

/* Every queue, linked by `next`. This and the next two need the order lock. */
rst_queue *rsti_queues(void);
void rsti_list_append(rsti_event_list *list, rst_event *event);
void rsti_list_remove(rsti_event_list *list, rst_event *event);

/* Leases at least `bytes`. With `in_turn`, the work runs after all that has leased before, so
 * memory that is still in use will do. */
rst_status rsti_lease_take(rst_queue *queue, size_t bytes, bool in_turn, rsti_lease **lease);
void rsti_lease_return(rst_queue *queue, rsti_lease *lease);
/* Frees unused memory beyond `most_bytes`, and says whether there was any. */
bool rsti_leases_trim(rst_queue *queue, size_t most_bytes);

#endif
