/* Nests: a kernel inside plain loops. A nest moves one shape that is small enough for a cache. */
#ifndef RESTRIDE_CPU_NEST_H
#define RESTRIDE_CPU_NEST_H

#include "cpu/arena.h"
#include "cpu/strided/shape.h"

typedef struct rsti_nest {
    rsti_kernel *kernel;
    int64_t from, to; /* the offsets of the first patch */
    int n_loops;
    const rsti_axis *loops; /* innermost first */
    rsti_patch patch;

    const char *name; /* of the strategy */
} rsti_nest;

/* Fills a zeroed nest from a tidy shape, which it uses up. False if there is no memory. */
bool rsti_nest_plan(rsti_nest *nest, rsti_shape *shape, const rsti_kernels *kernels, bool streams,
                    rsti_cpu_arena *arena);

/* Whether a nest that `sweeps` would do so for this shape. */
bool rsti_suits_sweep(const rsti_shape *shape, const rsti_kernels *kernels);

void rsti_nest_run_loops(const rsti_nest *nest, int n_loops, char *to, const char *from,
                         rsti_flow *flow);

/* Moves the shape, whose offsets count from `to` and `from`. */
static inline void rsti_nest_run(const rsti_nest *nest, char *to, const char *from,
                                 rsti_flow *flow) {
    if (nest->n_loops == 0)
        nest->kernel(to + nest->to, from + nest->from, &nest->patch, flow);
    else
        rsti_nest_run_loops(nest, nest->n_loops, to + nest->to, from + nest->from, flow);
}

#endif
