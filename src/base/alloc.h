/* Host memory for the library's own objects: single blocks, and arenas that are freed at once.
 * Every function that returns NULL has recorded an RST_ERROR_MEMORY message. */
#ifndef RSTI_ALLOC_H
#define RSTI_ALLOC_H

#include "base/arena.h"

/* Zeroed memory for `count` items. free() releases it. */
void *rsti_allocate(size_t count, size_t size) __attribute__((malloc));
/* The same, aligned to a cache line. */
void *rsti_allocate_aligned(size_t count, size_t size) __attribute__((malloc));
/* As reallocarray(): on failure, `memory` is untouched. */
void *rsti_reallocate(void *memory, size_t count, size_t size);
void *rsti_allocate_unzeroed(size_t count, size_t size) __attribute__((malloc));

/* Room for `count` items, aligned to 16 bytes and not zeroed. */
static inline void *rsti_arena_take(rsti_arena *arena, size_t count, size_t size) {
    return rsti_arena_take_from(arena, count, size, rsti_allocate_unzeroed);
}

/* A copy of `count` items. */
void *rsti_arena_copy(rsti_arena *arena, const void *items, size_t count, size_t size);
void rsti_arena_free(rsti_arena *arena);

#endif
