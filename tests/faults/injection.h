/* Makes the library's allocations and threads fail. A program that uses this links the library's
 * own objects, with $(injection_ldflags). */
#ifndef TESTS_FAULTS_INJECTION_H
#define TESTS_FAULTS_INJECTION_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Calls that can be made to fail. */
typedef struct weak_point {
    atomic_long until_failure; /* the call that brings it to 0 fails; 0 for none */
    atomic_bool lasting;       /* and so do all after it */
    atomic_long n_calls, n_failures;
    atomic_long n_live; /* what they made, less what was destroyed */
} weak_point;

/* Relaxed, or ThreadSanitizer would take the counting for synchronisation and miss races. */
static inline long add_relaxed(atomic_long *counter, long amount) {
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed) + amount;
}

static inline bool gives_way(weak_point *point) {
    add_relaxed(&point->n_calls, 1);
    bool fails = point->until_failure > 0 ? add_relaxed(&point->until_failure, -1) == 0
                                          : point->lasting && point->n_failures > 0;
    add_relaxed(&point->n_failures, fails);
    return fails;
}

static inline void fail_at(weak_point *point, long call, bool lasting) {
    point->n_failures = 0;
    point->lasting = lasting;
    point->until_failure = call;
}

/* Whether any call failed since fail_at(). */
static inline bool stop_failing(weak_point *point) {
    point->until_failure = 0;
    point->lasting = false;
    return point->n_failures > 0;
}

extern weak_point allocations;
extern atomic_long allocated_bytes, n_threads_started;
extern atomic_long threads_allowed; /* or -1 for any number */

#endif
