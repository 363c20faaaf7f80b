/* How a record's positions are divided into tasks, and a walk over those of some tasks. */
#ifndef RESTRIDE_CPU_BLOCK_WALK_H
#define RESTRIDE_CPU_BLOCK_WALK_H

#include "cpu/common.h"

typedef enum rsti_cpu_divider {
    RSTI_CPU_BY_POSITION, /* units are positions of the walk, in row-major order */
    RSTI_CPU_BY_DIM,      /* units are the coordinates of one dimension */
    /* Every task visits all positions, and acts on those whose destinations it owns. Units are
     * RSTI_CPU_STRIPES sets of stripes, which take turns through the destination. */
    RSTI_CPU_BY_OWNER
} rsti_cpu_divider;

enum { RSTI_CPU_STRIPES = 64 };

/* Task t has units t * step up to (t + 1) * step, or to the last. */
typedef struct rsti_cpu_division {
    rsti_cpu_divider by;
    int rank; /* of the walk. Each of its positions stands for all of the later dimensions. */
    int dim;  /* RSTI_CPU_BY_DIM only; it may be a later one */
    int stripe_bits; /* RSTI_CPU_BY_OWNER only: the logarithm of a stripe's bytes */
    int64_t positions, units, step, tasks;
} rsti_cpu_division;

/* Coordinates `at` run from `low` up to `high`. Those of later dimensions stay at `low`. */
typedef struct rsti_cpu_walk {
    int rank, full_rank;
    int64_t left;   /* positions */
    uint64_t owned; /* a bit for each set of stripes */
    int64_t at[RST_PARAMS_MAX_RANK], low[RST_PARAMS_MAX_RANK], high[RST_PARAMS_MAX_RANK];
} rsti_cpu_walk;

/* The next positions of a walk, in its last two dimensions. Several rows are whole ones. */
typedef struct rsti_area {
    int64_t rows, columns;
} rsti_area;

/* Addresses in an area. */
typedef struct rsti_cpu_track {
    uintptr_t start;
    int64_t row_step, step;
} rsti_cpu_track;

static inline void rsti_cpu_walk_start(rsti_cpu_walk *walk, const rst_dim *dims, int full_rank,
                                       const rsti_cpu_division *division, int64_t first_task,
                                       int64_t end_task) {
    int64_t first = first_task * division->step;
    int64_t end = end_task == division->tasks ? division->units : end_task * division->step;
    walk->rank = division->rank;
    walk->full_rank = full_rank;
    walk->left = division->positions;
    walk->owned = UINT64_MAX;
    for (int d = 0; d < full_rank; d++) {
        walk->at[d] = walk->low[d] = 0;
        walk->high[d] = dims[d].extent;
    }
    if (division->by == RSTI_CPU_BY_POSITION) {
        walk->left = end - first;
        for (int d = walk->rank - 1; first > 0; first /= dims[d--].extent)
            walk->at[d] = first % dims[d].extent;
    } else if (division->by == RSTI_CPU_BY_DIM) {
        int d = division->dim;
        walk->at[d] = walk->low[d] = first;
        walk->high[d] = end;
        if (d < walk->rank)
            walk->left = walk->left / dims[d].extent * (end - first);
    } else {
        walk->owned = UINT64_MAX >> (RSTI_CPU_STRIPES - (end - first)) << first;
    }
}

static inline bool rsti_cpu_owns(uint64_t owned, int stripe_bits, uint64_t offset) {
    return owned >> (offset >> stripe_bits) % RSTI_CPU_STRIPES & 1;
}

/* How many of the next positions differ only in the walk's last dimension. */
static inline int64_t rsti_cpu_walk_line(const rsti_cpu_walk *walk) {
    int last = walk->rank - 1;
    return last < 0 ? 1 : rsti_cpu_min(walk->high[last] - walk->at[last], walk->left);
}

/* An area of at most `most` positions. */
static inline rsti_area rsti_cpu_walk_area(const rsti_cpu_walk *walk, int64_t most) {
    int last = walk->rank - 1;
    most = rsti_cpu_min(most, walk->left);
    int64_t columns = rsti_cpu_min(rsti_cpu_walk_line(walk), most);
    if (last < 1 || columns > most - columns || walk->at[last] != walk->low[last])
        return (rsti_area){1, columns};
    return (rsti_area){rsti_cpu_min(walk->high[last - 1] - walk->at[last - 1], most / columns),
                       columns};
}

static inline void rsti_cpu_walk_pass(rsti_cpu_walk *walk, rsti_area area) {
    walk->left -= area.rows * area.columns;
    if (walk->left == 0)
        return;
    int d = walk->rank - 1;
    if (area.rows > 1)
        walk->at[--d] += area.rows;
    else
        walk->at[d] += area.columns;
    while (walk->at[d] == walk->high[d]) {
        walk->at[d] = walk->low[d];
        walk->at[--d]++;
    }
}

/* The track of the next area. A dimension's stride is `spacing` bytes after the one before. */
static inline rsti_cpu_track rsti_cpu_walk_track(const rsti_cpu_walk *walk, uintptr_t base,
                                                 const rst_i64 *strides, size_t spacing) {
    rsti_cpu_track track = {base, 0, 0};
    for (int d = 0; d < walk->full_rank; d++) {
        int64_t stride = *(const rst_i64 *)((const char *)strides + d * spacing);
        track.start += (uintptr_t)(walk->at[d] * stride);
        if (d < walk->rank) {
            track.row_step = track.step;
            track.step = stride;
        }
    }
    return track;
}

#endif
