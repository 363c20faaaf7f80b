/* An arena is a list of chunks, each starting with the address of the one before. */
#include "cpu/arena.h"

enum { ALIGNMENT = 16, MAX_SPARE_BYTES = 256 << 10 };

void *rsti_cpu_arena_take(rsti_cpu_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        bytes = SIZE_MAX / 2; /* which the allocator refuses */
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->room_bytes || !arena->chunks) {
        size_t room = bytes > arena->next_bytes ? bytes : arena->next_bytes;
        void **chunk = arena->services->allocate(1, ALIGNMENT + room);
        if (!chunk)
            return NULL;
        *chunk = arena->chunks;
        arena->chunks = chunk;
        arena->room = (char *)chunk + ALIGNMENT;
        arena->room_bytes = room;
        if (arena->next_bytes < MAX_SPARE_BYTES)
            arena->next_bytes *= 2;
    }
    void *piece = arena->room;
    arena->room += bytes;
    arena->room_bytes -= bytes;
    return piece;
}

void rsti_cpu_arena_free(const rst_services *services, void *chunks) {
    while (chunks) {
        void *before = *(void **)chunks;
        services->release(chunks);
        chunks = before;
    }
}
