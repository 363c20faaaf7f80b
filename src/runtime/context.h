/* Contexts. Queues, plans, kernels, allocations and devices' events each hold a reference to
 * theirs, so when no context is left, nothing of any backend is. */
#ifndef RSTI_CONTEXT_H
#define RSTI_CONTEXT_H

#include "runtime/plugin.h"

struct rst_context {
    atomic_size_t references;
    const rst_backend *backend;
    rst_backend_context *native;
    void *_Atomic handle;   /* the driver's, once it has been adopted or has had a queue */
    atomic_int n_exporting; /* threads in rst_event_get_native() that wait for work to be handed */
    rst_loan loan;
    size_t n_devices;
    rst_device *devices[];
};

/* A context with room for its devices, of which rst_context_release() takes care once `backend`
 * is set. */
rst_context *rsti_context_new(size_t n_devices);

/* Replaces a NULL context or device by its default, and checks that the two belong together. The
 * context is not retained. */
rst_status rsti_context_resolve(rst_context **context, rst_device **device);

bool rsti_contexts_remain(void);

static inline void rsti_loan_return(const rst_loan *loan) {
    if (loan->returned)
        loan->returned(loan->user);
}

#endif
