/* Host memory for the library's own objects. */
#include "base/alloc.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };

struct rsti_chunk {
    struct rsti_chunk *previous;
    size_t bytes;
    _Alignas(16) char memory[];
};

static void *exhausted(size_t count, size_t size) {
    rsti_fail(RST_ERROR_MEMORY, "out of host memory for %zu items of %zu bytes", count, size);
    return NULL;
}

/* count * size, rounded up to whole cache lines and never 0; or 0 if that is beyond any memory. */
static size_t whole_lines(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return 0;
    return bytes ? (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE : CACHE_LINE;
}

void *rsti_allocate(size_t count, size_t size) {
    void *memory = whole_lines(count, size) ? calloc(count ? count : 1, size ? size : 1) : NULL;
    return memory ? memory : exhausted(count, size);
}

void *rsti_allocate_aligned(size_t count, size_t size) {
    size_t bytes = whole_lines(count, size);
    void *memory = bytes ? aligned_alloc(CACHE_LINE, bytes) : NULL;
    return memory ? memset(memory, 0, bytes) : exhausted(count, size);
}

void *rsti_reallocate(void *memory, size_t count, size_t size) {
    size_t bytes = whole_lines(count, size);
    void *moved = bytes ? realloc(memory, bytes) : NULL;
    return moved ? moved : exhausted(count, size);
}

void *rsti_arena_grow(rsti_arena *arena, size_t count, size_t size) {
    size_t needed = whole_lines(count, size);
    size_t bytes = arena->chunks ? arena->chunks->bytes * 2 : FIRST_CHUNK;
    if (bytes > LARGEST_CHUNK)
        bytes = LARGEST_CHUNK;
    if (bytes < needed)
        bytes = needed;
    if (RSTI_EXACT_ARENAS && needed)
        bytes = needed = count * size + (count * size == 0);
    struct rsti_chunk *chunk = needed ? malloc(sizeof *chunk + bytes) : NULL;
    if (!chunk)
        return exhausted(count, size);
    chunk->previous = arena->chunks;
    chunk->bytes = bytes;
    arena->chunks = chunk;
    arena->next = chunk->memory + needed;
    arena->end = chunk->memory + bytes;
    return chunk->memory;
}

void *rsti_arena_copy(rsti_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = rsti_arena_take(arena, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

void rsti_arena_free(rsti_arena *arena) {
    while (arena->chunks) {
        struct rsti_chunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    arena->next = arena->end = NULL;
}
