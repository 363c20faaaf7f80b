/* Small jobs, in which starting a kernel costs more than moving the bytes. */
#ifndef RESTRIDE_CPU_SMALL_H
#define RESTRIDE_CPU_SMALL_H

#include "cpu/strided/nest.h"

/* Moves one box, or several neighbours in the list. */
typedef struct rsti_small_step {
    uint32_t from_slot, to_slot;
    size_t end; /* the index after its last box */
    rsti_nest nest;
} rsti_small_step;

/* Fills zeroed steps, for which there must be as much room as for boxes. Returns how many there
 * are, or 0 if there is no memory. */
size_t rsti_plan_small_steps(rsti_small_step *steps, size_t count, const rst_box *const *boxes,
                             const rsti_kernels *kernels, rsti_cpu_arena *arena);

#endif
