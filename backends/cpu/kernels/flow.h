/* A flow keeps memory busy while a kernel works in the cache. As the kernel assembles one block of
 * the destination in a staging buffer, the flow streams out the block before it, and prefetches the
 * source of the block after it. Taking these in turns instead leaves memory idle in one direction,
 * which costs a quarter of the speed. */
#ifndef RESTRIDE_CPU_KERNELS_FLOW_H
#define RESTRIDE_CPU_KERNELS_FLOW_H

#include "cpu/kernels/kernels.h"

enum {
    RSTI_FLOW_STEP = 512,  /* the credit that is spent at a time */
    RSTI_SCOUT_UNIT = 4096 /* a scout's rate is in lines for this many bytes of the destination */
};

/* Visits the elements of a shape, which are long runs of bytes. */
typedef struct rsti_walk {
    const rsti_shape *shape; /* NULL once it has ended */
    int64_t from, to;        /* the offsets of the next run */
    int64_t index[RSTI_MAX_AXES];
} rsti_walk;

/* Streams a staged block. Only whole lines are streamed. So that a line shared with the next block
 * is whole too, the end of each run is handed on, into the line that is spare before the same run
 * in the other staging buffer. */
typedef struct rsti_drain {
    char *to;         /* the rest of the current run: */
    const char *from; /* its whole lines */
    int64_t bytes;
    char *destination;
    const char *staging;
    char *heir;     /* the buffer to hand on to, or NULL; runs are then a line or longer */
    bool inherited; /* whether the block before handed on to this one */

    rsti_walk runs;
} rsti_drain;

/* The source of a box within a block. */
typedef struct rsti_target {
    const rsti_shape *runs; /* NULL if the scout is to leave it alone */
    const char *source;
} rsti_target;

/* Prefetches the runs of a list of targets. */
typedef struct rsti_scout {
    int64_t rate, owed;
    int64_t at, end; /* the rest of each current run */
    int count;
    const char *starts[RSTI_STREAMS];
    const char *source;
    const rsti_target *next, *last; /* `last` is one past the end */
    rsti_walk runs;
} rsti_scout;

/* Where a poured element starts or ends within a line. */
typedef struct rsti_seam {
    char *to; /* NULL if nothing waits here */
    const char *from;
    bool is_end;
} rsti_seam;

/* A table of this size has few collisions among the seams of one block. */
enum { RSTI_SEAM_BITS = 9, RSTI_SEAM_BYTES = sizeof(rsti_seam) << RSTI_SEAM_BITS };

struct rsti_flow {
    int64_t credit; /* bytes assembled, and not yet matched by bytes streamed */
    void (*advance)(rsti_flow *flow);
    void *scratch; /* a sweep's rows, or the seams */

    rsti_drain drain;
    rsti_scout scout;
};

static inline void rsti_flow_report(rsti_flow *flow, int64_t bytes) {
    if (flow && (flow->credit += bytes) >= RSTI_FLOW_STEP)
        flow->advance(flow);
}

static inline void rsti_walk_start(rsti_walk *walk, const rsti_shape *shape) {
    walk->shape = shape;
    walk->from = shape->from;
    walk->to = shape->to;
    for (int axis = 0; axis < shape->rank; axis++)
        walk->index[axis] = 0;
}

static inline void rsti_walk_step(rsti_walk *walk) {
    for (int level = 0; level < walk->shape->rank; level++) {
        const rsti_axis *axis = &walk->shape->axes[level];
        if (++walk->index[level] < axis->extent) {
            walk->from += axis->from;
            walk->to += axis->to;
            return;
        }
        walk->index[level] = 0;
        walk->from -= (axis->extent - 1) * axis->from;
        walk->to -= (axis->extent - 1) * axis->to;
    }
    walk->shape = NULL;
}

/* Steps past up to `most` runs along the innermost axis, and returns them as an axis. */
static inline rsti_axis rsti_walk_take(rsti_walk *walk, int64_t most) {
    rsti_axis row = {.extent = 1};
    if (walk->shape->rank > 0) {
        row = walk->shape->axes[0];
        row.extent -= walk->index[0];
        row.extent = row.extent < most ? row.extent : most;
        walk->index[0] += row.extent - 1;
        walk->from += (row.extent - 1) * row.from;
        walk->to += (row.extent - 1) * row.to;
    }
    rsti_walk_step(walk);
    return row;
}

#endif
