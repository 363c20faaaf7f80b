/* The two ways to run a map: in runs along its last dimension, and in blocks of lanes. */
#ifndef RESTRIDE_CPU_READ_MAP_H
#define RESTRIDE_CPU_READ_MAP_H

#include "cpu/block/walk_job.h"

/* Loops over lanes go in whole groups, and may run over by up to one. */
enum { RSTI_CPU_LANE_GROUP = 16 };

/* What one thread needs to run some tasks of a map. */
typedef struct rsti_cpu_map_pass {
    const rsti_walk_job *job;
    const rst_map *map;
    void *const *addresses;
    void *scratch;
    rsti_cpu_mover mover;
    uintptr_t tile;    /* where a reader writes next */
    bool has_patterns; /* blocks have set up their part of the scratch */
    rsti_cpu_walk walk;
} rsti_cpu_map_pass;

/* Moves the walk's next `count` positions, which are in one line of it, and leaves the walk where
 * it is. So does an rsti_map_kernel, for at most job->lanes / job->line of them. */
void rsti_cpu_map_runs(rsti_cpu_map_pass *pass, int64_t count);

/* Chooses the blocks of a job whose dimensions are set. */
void rsti_choose_map(rsti_walk_job *job, int threads);

/* Runs a reader for the block that starts at this row-major position of its record. */
void rsti_read_map(const rsti_walk_job *job, const rsti_cpu_call *call, int64_t position,
                   char *tile);

/* The address of a slot. Positions count from 0. */
static inline uintptr_t rsti_map_base(const rsti_cpu_map_pass *pass, uint32_t slot) {
    return pass->mover.operation == RSTI_CPU_POSITION ? 0 : (uintptr_t)pass->addresses[slot];
}

/* Whether those positions start with runs that are long enough to beat blocks. Moves nothing. */
bool rsti_cpu_map_has_runs(rsti_cpu_map_pass *pass, int64_t count);

/* Blocks keep two lists of addresses in scratch, and then arrays of lanes: these, a pattern for
 * each coordinate that varies in a block, and the registers. */
enum {
    RSTI_CPU_FORM_LANES,
    RSTI_CPU_PART_LANES,
    RSTI_CPU_HOME_LANES,
    RSTI_CPU_ORDER_LANES,
    RSTI_CPU_SPARE_LANES,
    RSTI_CPU_PATTERN_LANES
};

/* The length of each, which has room for running over. */
static inline int64_t rsti_cpu_lane_pitch(const rsti_walk_job *job) {
    return job->lanes + RSTI_CPU_LANE_GROUP;
}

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
