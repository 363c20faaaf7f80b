/* The program of a compute record, run over rows that are already in reach. Whoever calls it picks
 * the blocks, reads the operands that are not dense, and writes the result. */
#ifndef RESTRIDE_CPU_COMPUTE_PROGRAM_H
#define RESTRIDE_CPU_COMPUTE_PROGRAM_H

#include "cpu/kernels/pipeline.h"
#include "cpu/services.h"

#include <restride/params.h>

/* Strides are in bytes, and nothing need be aligned. `step` is the size of an element, or in an
 * operand 0 for one value a row. */
typedef struct rsti_cpu_rows {
    char *data;
    ptrdiff_t row_stride, step;
} rsti_cpu_rows;

typedef struct rsti_cpu_program rsti_cpu_program;

/* NULL if the arena has no memory. The program keeps nothing of `params`. */
const rsti_cpu_program *rsti_cpu_program_build(const rst_header *params, const rst_compute *compute,
                                               rsti_isa isa, rsti_arena *arena);

/* The bytes of scratch that a run needs, aligned to 64. */
size_t rsti_cpu_program_scratch(const rsti_cpu_program *program);

/* The time for one element, as the bytes that memcpy would move meanwhile. */
int64_t rsti_cpu_program_cost(const rsti_cpu_program *program);

/* Computes `rows` rows of `length` elements, and writes each just once. The result is exactly one
 * of the operands, or overlaps none. Rows of 64 elements or more are the fastest. The bytes are
 * reported to the pipeline, which may be NULL, as they are made. */
void rsti_cpu_program_run(const rsti_cpu_program *program, void *scratch,
                          const rsti_cpu_rows *operands, rsti_cpu_rows result, int64_t rows,
                          int64_t length, rsti_pipeline *pipeline);

/* Makes this thread round to nearest, keep denormals and trap on nothing, whatever its program has
 * chosen: Intel's compilers and -ffast-math flush denormals. Gives what to restore on leaving,
 * which includes the flags of exceptions. */
uint64_t rsti_cpu_ieee_enter(void);
void rsti_cpu_ieee_leave(uint64_t saved);

#endif
