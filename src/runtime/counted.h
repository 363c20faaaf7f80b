/* Reference counts, and the checks that the entry points share. */
#ifndef RSTI_COUNTED_H
#define RSTI_COUNTED_H

#include "base/status.h"

#include <stdatomic.h>
#include <stdbool.h>

static inline void rsti_count_up(atomic_size_t *references) {
    atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

/* True for the last reference. */
static inline bool rsti_count_down(atomic_size_t *references) {
    return atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

static inline rst_status rsti_missing(const char *what) {
    rsti_fail(RST_ERROR_VALUE, "%s is NULL", what);
    return RST_ERROR_VALUE;
}

#endif
