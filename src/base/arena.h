/* Memory that is taken piece by piece and freed all at once. Plugins use it too, so it calls
 * nothing of the core's. */
#ifndef RSTI_ARENA_H
#define RSTI_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* A zeroed arena is empty. It may instead start with `next` and `end` around memory of the
 * caller's, aligned to 16 bytes. */
typedef struct rsti_arena {
    char *next, *end;
    struct rsti_chunk *chunks;
} rsti_arena;

typedef struct rsti_chunk {
    struct rsti_chunk *previous;
    size_t bytes;
    _Alignas(16) char memory[];
} rsti_chunk;

/* Gives room for `count` items, or NULL with the error recorded. */
typedef void *rsti_allocator(size_t count, size_t size);

/* Builds for testing may set this to 1, which gives each item a block of its own. Then
 * AddressSanitizer sees an item's end, and a test can make any one fail. */
#ifndef RSTI_EXACT_ARENAS
#define RSTI_EXACT_ARENAS 0
#endif

static __attribute__((noinline, unused)) void *
rsti_arena_grow(rsti_arena *arena, size_t count, size_t size, rsti_allocator *allocate) {
    enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };
    size_t needed;
    if (__builtin_mul_overflow(count, size, &needed) || needed > PTRDIFF_MAX / 2)
        return allocate(count, size); /* which refuses it */
    needed = RSTI_EXACT_ARENAS ? needed + !needed : (needed + 15) & ~(size_t)15;
    size_t bytes = arena->chunks ? 2 * arena->chunks->bytes : FIRST_CHUNK;
    bytes = bytes < LARGEST_CHUNK ? bytes : LARGEST_CHUNK;
    bytes = bytes < needed || RSTI_EXACT_ARENAS ? needed : bytes;
    rsti_chunk *chunk = allocate(1, sizeof *chunk + bytes);
    if (!chunk)
        return NULL;
    chunk->previous = arena->chunks;
    chunk->bytes = bytes;
    *arena = (rsti_arena){chunk->memory + needed, chunk->memory + bytes, chunk};
    return chunk->memory;
}

/* Room for `count` items, aligned to 16 bytes, as `allocate` leaves it. */
static inline void *rsti_arena_take_from(rsti_arena *arena, size_t count, size_t size,
                                         rsti_allocator *allocate) {
    size_t bytes;
    if (RSTI_EXACT_ARENAS || __builtin_mul_overflow(count, size, &bytes) ||
        bytes >= (size_t)(arena->end - arena->next))
        return rsti_arena_grow(arena, count, size, allocate);
    void *memory = arena->next;
    arena->next += (bytes + 15) & ~(size_t)15;
    return memory;
}

/* The arena may lie in its own memory. */
static inline void rsti_arena_release(rsti_arena *arena, void (*release)(void *memory)) {
    rsti_chunk *chunk = arena->chunks;
    *arena = (rsti_arena){0};
    for (rsti_chunk *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        release(chunk);
    }
}

#endif
