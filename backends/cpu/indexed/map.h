/* The two ways to run a map: in runs along its last dimension, and in blocks of lanes. */
#ifndef RESTRIDE_CPU_INDEXED_MAP_H
#define RESTRIDE_CPU_INDEXED_MAP_H

#include "cpu/indexed/indexed.h"

/* What one thread needs to run some tasks of a map. */
typedef struct rsti_cpu_map_pass {
    const rsti_cpu_job *job;
    const rst_map *map;
    void *const *addresses;
    void *scratch;
    rsti_cpu_walk walk;
} rsti_cpu_map_pass;

/* Moves the next `count` positions, which are in one line of a walk over all dimensions. */
void rsti_cpu_map_runs(rsti_cpu_map_pass *pass, int64_t count);

/* Whether those positions start with runs that are long enough to beat blocks. Moves nothing. */
bool rsti_cpu_map_has_runs(rsti_cpu_map_pass *pass, int64_t count);

static inline const rst_term *rsti_cpu_terms(const rst_stage *stage) {
    return (const rst_term *)(stage + 1);
}

/* Which of a stage's parts has k. */
static inline uint32_t rsti_cpu_part_with(const rst_part *parts, uint32_t count, int64_t k) {
    uint32_t part = 0;
    for (; count > 1; count -= count / 2)
        part += parts[part + count / 2].first <= k ? count / 2 : 0;
    return part;
}

#endif
