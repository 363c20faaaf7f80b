/* A program as the CPU runs it: calls of vector loops, each over a strip of a few hundred elements.
 */
#ifndef RESTRIDE_CPU_COMPUTE_STEPS_H
#define RESTRIDE_CPU_COMPUTE_STEPS_H

#include "cpu/compute/loops.h"
#include "cpu/compute/program.h"

#include <stdbool.h>

enum {
    /* No instruction needs more than four loops. */
    RSTI_CPU_MAX_STEPS = 4 * RST_PARAMS_MAX_INSTRUCTIONS,
    /* Values are numbered: the operands first, and from here the results of the steps. */
    RSTI_CPU_FIRST_RESULT = RST_PARAMS_MAX_OPERANDS
};

/* Each result is the input of just one later step, and the last is the program's. */
typedef struct rsti_cpu_step {
    rsti_cpu_loop *loop;
    uint16_t inputs[RSTI_CPU_MAX_INPUTS]; /* those that are not used repeat the first */
    uint8_t n_inputs;
    uint8_t parts;         /* 2 if a loop over floats takes both parts of complex numbers */
    uint8_t chunk;         /* the fewest elements that the loop takes */
    uint8_t bytes, buffer; /* of an element of the result, and where in the scratch it goes */
} rsti_cpu_step;

/* Turns the instructions into steps, and gives their number. With none, the result is the bits of
 * operand `*only`. */
int rsti_cpu_lower(const rst_header *params, const rst_compute *compute,
                   const rsti_cpu_loop_table *table, rsti_cpu_step steps[RSTI_CPU_MAX_STEPS],
                   uint16_t *only);

#endif
