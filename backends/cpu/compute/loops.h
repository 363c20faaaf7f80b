/* The vector loops that programs are made of: one for each operation and type, and one for each of
 * the commonest runs of them. loops_body.h defines them, once for each instruction set. */
#ifndef RESTRIDE_CPU_COMPUTE_LOOPS_H
#define RESTRIDE_CPU_COMPUTE_LOOPS_H

#include <restride/params.h>

enum { RSTI_CPU_MAX_INPUTS = 4, RSTI_CPU_LONGEST_CHUNK = 64 };

/* Loops work in chunks of this many elements, given the bytes of their narrowest type. */
#define RSTI_CPU_CHUNK(bytes) ((bytes) < 4 ? RSTI_CPU_LONGEST_CHUNK / (bytes) : 16)

/* The chunk that starts at element i lies at element i & mask. So a value that is the same
 * everywhere has a mask of 0, and needs just one chunk. */
typedef struct rsti_cpu_strip {
    const char *data;
    ptrdiff_t mask;
} rsti_cpu_strip;

/* to[i] = f(strips[inputs[0]][i], ...) for i below `count`, which is at least a chunk. The last
 * chunk may repeat elements, so `to` overlaps no input. */
typedef void rsti_cpu_loop(char *to, const rsti_cpu_strip *strips, const uint16_t *inputs,
                           ptrdiff_t count);

/* `fused` does `outer` with the result of `inner` as its input `place`. It takes the inputs of
 * `inner` there instead. */
typedef struct rsti_cpu_fusion {
    rsti_cpu_loop *outer, *inner, *fused;
    int place;
} rsti_cpu_fusion;

/* lower.c builds what is missing here from what is not. */
typedef struct rsti_cpu_loop_table {
    rsti_cpu_loop *operations[RST_DO_COUNT][RST_TYPE_COUNT];
    rsti_cpu_loop *conversions[RST_TYPE_COUNT][RST_TYPE_COUNT]; /* from, to */
    rsti_cpu_loop *to_odd[RST_TYPE_COUNT];                      /* a float32, rounded to odd */
    const rsti_cpu_fusion *fusions;
    size_t n_fusions;
    /* Fills whole lines with copies of one element of 1, 2, 4, 8 or 16 bytes. */
    void (*spread)(char *to, const char *element, size_t element_bytes, size_t bytes);
} rsti_cpu_loop_table;

/* On Arm, the generic loops are compiled to NEON. */
extern const rsti_cpu_loop_table rsti_cpu_compute_generic, rsti_cpu_compute_avx2,
    rsti_cpu_compute_avx512;

#endif
