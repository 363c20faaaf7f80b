/* A pipeline keeps memory busy while a kernel works in the cache. As the kernel assembles one block
 * of the destination in a staging buffer, the pipeline writes out the block before it, and
 * prefetches the source of the block after it. Taking these in turns instead leaves memory idle in
 * one direction, which costs a quarter of the speed. */
#ifndef RESTRIDE_CPU_KERNELS_PIPELINE_H
#define RESTRIDE_CPU_KERNELS_PIPELINE_H

#include "cpu/kernels/kernels.h"

enum {
    RSTI_PIPELINE_STEP = 1024, /* the longest step */
    RSTI_PREFETCH_UNIT =
        4096 /* a prefetcher's rate is in lines for this many bytes of the destination */
};

/* Visits the elements of a shape, which are long runs of bytes. */
typedef struct rsti_runs {
    const rsti_shape *shape; /* NULL once it has ended */
    int64_t from, to;        /* the offsets of the next run */
    int64_t index[RSTI_MAX_AXES];
} rsti_runs;

/* Writes a staged block in whole lines. So that a line shared with the next block is whole too, the
 * end of each run is carried over, into the line that is spare before the same run in that
 * block's staging buffer. */
typedef struct rsti_writer {
    char *destination, *to; /* of the block, and of the current run */
    const char *staging, *from;
    int64_t width, owed;      /* bytes of a run, and those to write now */
    int64_t at;               /* the next line of a long run, or 0 before its start */
    int64_t carry;            /* how far off the next block's buffer is */
    bool carried_in, carries; /* from the block before, and to the next */
    rsti_cpu_axis row;        /* the runs that were taken from the walk, and are left */
    rsti_runs runs;
} rsti_writer;

/* The runs that a block touches at one of its places. */
typedef struct rsti_footprint {
    rsti_shape runs;
    int place;
} rsti_footprint;

/* Prefetches a list of footprints. */
typedef struct rsti_prefetcher {
    int64_t rate, owed;
    int64_t at, end; /* the rest of each current run */
    int count;
    const char *starts[RSTI_STREAMS];
    const char *source;
    void *const *places;
    const rsti_footprint *next, *last; /* `last` is one past the end */
    rsti_runs runs;
} rsti_prefetcher;

/* Where an element of a streaming copy starts or ends within a line. */
typedef struct rsti_partial_line {
    char *to; /* NULL if nothing waits here */
    const char *from;
    bool is_end;
} rsti_partial_line;

/* A table of this size has few collisions within one block. */
enum { RSTI_PARTIAL_BITS = 9, RSTI_PARTIAL_BYTES = sizeof(rsti_partial_line) << RSTI_PARTIAL_BITS };

struct rsti_pipeline {
    int64_t credit; /* bytes that kernels have moved, and that writing has not yet matched */
    int64_t step;   /* the bytes that are written at a time */
    int64_t price;  /* of a step, in credit: more where a block's bytes are moved twice */
    void (*advance)(rsti_pipeline *pipeline);
    bool non_temporal;
    void *scratch; /* a sweep's rows, or the partial lines */

    rsti_writer writer;
    rsti_prefetcher prefetcher;
};

static inline void rsti_report(rsti_pipeline *pipeline, int64_t bytes) {
    if (pipeline && (pipeline->credit += bytes) >= pipeline->price)
        pipeline->advance(pipeline);
}

static inline void rsti_runs_start(rsti_runs *walk, const rsti_shape *shape) {
    walk->shape = shape;
    walk->from = shape->from;
    walk->to = shape->to;
    for (int axis = 0; axis < shape->rank; axis++)
        walk->index[axis] = 0;
}

static inline void rsti_runs_step(rsti_runs *walk) {
    for (int level = 0; level < walk->shape->rank; level++) {
        const rsti_cpu_axis *axis = &walk->shape->axes[level];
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
static inline rsti_cpu_axis rsti_runs_take(rsti_runs *walk, int64_t most) {
    rsti_cpu_axis row = {.extent = 1};
    if (walk->shape->rank > 0) {
        row = walk->shape->axes[0];
        row.extent -= walk->index[0];
        row.extent = row.extent < most ? row.extent : most;
        walk->index[0] += row.extent - 1;
        walk->from += (row.extent - 1) * row.from;
        walk->to += (row.extent - 1) * row.to;
    }
    rsti_runs_step(walk);
    return row;
}

#endif
