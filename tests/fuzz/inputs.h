/* The arrays that the texts of expression.txt, and those made from them, may name. */
#ifndef TESTS_FUZZ_INPUTS_H
#define TESTS_FUZZ_INPUTS_H

#include <restride.h>

enum { N_INPUTS = 17 };

/* Each buffer is no larger than its layout needs. Without `values`, all its elements differ. */
extern const struct input {
    const char *name;
    rst_dtype dtype;
    int rank;
    int64_t shape[3], strides[3];
    size_t origin, bytes;
    const void *values;
} inputs[N_INPUTS];

void declare_inputs(rst_graph *graph, rst_expr *declared[N_INPUTS]);

rst_buffer new_input(const struct input *input);
rst_buffer new_buffer(size_t origin, size_t bytes, int filler);
void free_buffers(size_t count, const rst_buffer *buffers);

#endif
