/* Host memory for the library's own objects: single blocks, and arenas that are freed at once.
 * Every function that returns NULL has recorded an RST_ERROR_MEMORY message. */
#ifndef RSTI_ALLOC_H
#define RSTI_ALLOC_H

#include <stddef.h>

/* Zeroed memory for `count` items. free() releases it. */
void *rsti_allocate(size_t count, size_t size) __attribute__((malloc));
/* The same, aligned to a cache line. */
void *rsti_allocate_aligned(size_t count, size_t size) __attribute__((malloc));
/* As reallocarray(): on failure, `memory` is untouched. */
void *rsti_reallocate(void *memory, size_t count, size_t size);

/* A zeroed arena is empty. It may instead start with `next` and `end` around memory of the
 * caller's, aligned to 16 bytes. */
typedef struct rsti_arena {
    char *next, *end;
    struct rsti_chunk *chunks;
} rsti_arena;

/* Builds for testing may set this to 1, which gives each item a block of its own. Then
 * AddressSanitizer sees an item's end, and a test can make any one fail. */
#ifndef RSTI_EXACT_ARENAS
#define RSTI_EXACT_ARENAS 0
#endif

void *rsti_arena_grow(rsti_arena *arena, size_t count, size_t size);

/* Room for `count` items, aligned to 16 bytes and not zeroed. */
static inline void *rsti_arena_take(rsti_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (RSTI_EXACT_ARENAS || __builtin_mul_overflow(count, size, &bytes) ||
        bytes >= (size_t)(arena->end - arena->next))
        return rsti_arena_grow(arena, count, size);
    void *memory = arena->next;
    arena->next += (bytes + 15) & ~(size_t)15;
    return memory;
}

/* A copy of `count` items. */
void *rsti_arena_copy(rsti_arena *arena, const void *items, size_t count, size_t size);
void rsti_arena_free(rsti_arena *arena);

#endif
