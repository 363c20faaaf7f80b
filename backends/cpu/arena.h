/* Memory that is taken piece by piece and freed all at once. */
#ifndef RESTRIDE_CPU_ARENA_H
#define RESTRIDE_CPU_ARENA_H

#include <restride/backend.h>

typedef struct rsti_cpu_arena {
    const rst_services *services;
    size_t next_bytes; /* the size to ask for next */
    void *chunks;
    char *room;
    size_t room_bytes;
} rsti_cpu_arena;

/* Zeroed memory for `count` items, aligned to 16 bytes, or NULL with the error recorded. */
void *rsti_cpu_arena_take(rsti_cpu_arena *arena, size_t count, size_t size);

/* Frees an arena's `chunks`, which may be NULL. */
void rsti_cpu_arena_free(const rst_services *services, void *chunks);

#endif
