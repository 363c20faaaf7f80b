/* The core's services, for all files of the CPU backend. */
#ifndef RESTRIDE_CPU_SERVICES_H
#define RESTRIDE_CPU_SERVICES_H

#include "base/arena.h"

#include <restride/backend.h>

/* Set by rst_backend_entry(), before any other call. */
extern const rst_services *rsti_cpu_services;

/* Zeroed room for `count` items, aligned to 16 bytes, or NULL with the error recorded. */
static inline void *rsti_cpu_take(rsti_arena *arena, size_t count, size_t size) {
    return rsti_arena_take_from(arena, count, size, rsti_cpu_services->allocate);
}

static inline void rsti_cpu_free_arena(rsti_arena *arena) {
    rsti_arena_release(arena, rsti_cpu_services->release);
}

#endif
