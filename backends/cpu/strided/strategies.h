/* Strategies: each looks at a tidy shape, and declines it or sets a nest's kernel and patch. One
 * that takes the shape removes the axes that are its columns and rows. */
#ifndef RESTRIDE_CPU_STRATEGIES_H
#define RESTRIDE_CPU_STRATEGIES_H

#include "cpu/strided/nest.h"

typedef enum rsti_verdict { RSTI_DECLINED, RSTI_TAKEN, RSTI_NO_MEMORY } rsti_verdict;

typedef struct rsti_request {
    rsti_nest *nest;
    rsti_shape *shape;
    const rsti_kernels *kernels;
    rsti_cpu_arena *arena;
    bool streams; /* whether the nest may stream by itself */
} rsti_request;

/* Those that work within vectors. */
rsti_verdict rsti_try_fill(const rsti_request *ask);
rsti_verdict rsti_try_step(const rsti_request *ask);
rsti_verdict rsti_try_deinterleave(const rsti_request *ask);
rsti_verdict rsti_try_interleave(const rsti_request *ask);
rsti_verdict rsti_try_shuffle(const rsti_request *ask);

/* Those that work from lists of offsets. */
rsti_verdict rsti_try_sweep(const rsti_request *ask);
rsti_verdict rsti_try_transpose(const rsti_request *ask);
rsti_verdict rsti_try_listed(const rsti_request *ask);

#endif
