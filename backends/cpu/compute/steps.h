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
typedef struct rsti_cpu_pass {
    rsti_cpu_vector_loop *loop;
    uint16_t inputs[RSTI_CPU_MAX_INPUTS]; /* those that are not used repeat the first */
    uint8_t n_inputs;
    uint8_t parts; /* the loop's elements in each of the step's: 2 floats for a complex number */
    uint8_t chunk; /* the fewest elements that the loop takes */
    uint8_t bytes, buffer; /* of an element of the result, and where in the scratch it goes */
    bool is_constant;      /* throughout the record */
} rsti_cpu_pass;

/* Turns the instructions into one or more steps, and gives their number. `constants` has a bit for
 * each operand that is one value throughout. */
int rsti_cpu_lower(const rst_header *params, const rst_compute *compute, uint32_t constants,
                   const rsti_cpu_loop_table *table, rsti_cpu_pass steps[RSTI_CPU_MAX_STEPS]);

#endif
