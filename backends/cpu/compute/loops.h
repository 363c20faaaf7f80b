/* The vector loops that programs are made of: one for each operation and type, and one for each of
 * the commonest runs of them. loops_body.h defines them, once for each instruction set. */
#ifndef RESTRIDE_CPU_COMPUTE_LOOPS_H
#define RESTRIDE_CPU_COMPUTE_LOOPS_H

#include <restride/params.h>

enum { RSTI_CPU_MAX_INPUTS = 4, RSTI_CPU_LONGEST_CHUNK = 64 };

/* Loops work in chunks of this many elements, given the bytes of their narrowest type. */
#define RSTI_CPU_CHUNK(bytes) ((bytes) == 1 ? RSTI_CPU_LONGEST_CHUNK : (bytes) < 8 ? 32 : 16)

/* Some rows of a value. */
typedef struct rsti_cpu_strip {
    const char *data;
    ptrdiff_t row_stride;
} rsti_cpu_strip;

/* `step` is the size of an element, or 0 if the value is the same along each row: then a row is one
 * chunk of copies. An input that the loop does not use has any strip, and a step of 0. */
typedef struct rsti_cpu_input {
    const rsti_cpu_strip *strip;
    ptrdiff_t step;
} rsti_cpu_input;

/* In each row, to[i] = f(inputs[0][i], ...) for i below `count`, which is at least a chunk. The
 * last chunk may repeat elements, so `to` overlaps no input. */
typedef void rsti_cpu_vector_loop(char *to, ptrdiff_t to_stride, const rsti_cpu_input *inputs,
                                  ptrdiff_t rows, ptrdiff_t count);

/* `fused` does `outer` with the result of `inner` as its input `place`. It takes the inputs of
 * `inner` there instead. */
typedef struct rsti_cpu_fusion {
    rsti_cpu_vector_loop *outer, *inner, *fused;
    int place;
} rsti_cpu_fusion;

/* lower.c builds what is missing here from what is not. */
typedef struct rsti_cpu_loop_table {
    rsti_cpu_vector_loop *operations[RST_DO_COUNT][RST_TYPE_COUNT];
    rsti_cpu_vector_loop *conversions[RST_TYPE_COUNT][RST_TYPE_COUNT]; /* from, to */
    rsti_cpu_vector_loop *to_odd[RST_TYPE_COUNT]; /* a float32, rounded to odd */
    const rsti_cpu_fusion *fusions;
    size_t n_fusions;
    /* Fills `bytes` of each row, rounded up to whole lines, with the first element of that row of
     * `from`. It has 1, 2, 4, 8 or 16 bytes. */
    void (*spread)(char *to, size_t bytes, const rsti_cpu_strip *from, size_t element_bytes,
                   ptrdiff_t rows);
} rsti_cpu_loop_table;

/* On Arm, the generic loops are compiled to NEON. */
extern const rsti_cpu_loop_table rsti_cpu_compute_generic, rsti_cpu_compute_avx2,
    rsti_cpu_compute_avx512;

#endif
