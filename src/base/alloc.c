/* Host memory for the library's own objects. */
#include "base/alloc.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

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

void *rsti_allocate_unzeroed(size_t count, size_t size) {
    void *memory = whole_lines(count, size) ? malloc(count * size + (count * size == 0)) : NULL;
    return memory ? memory : exhausted(count, size);
}

void *rsti_arena_copy(rsti_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = rsti_arena_take(arena, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

void rsti_arena_free(rsti_arena *arena) {
    rsti_arena_release(arena, free);
}
