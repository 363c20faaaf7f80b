/* Expressions that between them need every kind of record, and every kernel. */
#ifndef TESTS_LEVEL_ZERO_WORKLOADS_H
#define TESTS_LEVEL_ZERO_WORKLOADS_H

#include <restride.h>

#include <stdbool.h>

/* No input or output is larger than WORKLOAD_BYTES, but for an x that is spread. */
enum { WORKLOAD_INPUTS = 3, WORKLOAD_BYTES = 1 << 20, SPREAD_ROW_BYTES = 66 << 20 };
#define SPREAD_BYTES ((size_t)64 * SPREAD_ROW_BYTES)

struct workload {
    const char *text; /* over x[64, 48, 3], values[40, 48, 3] and the indices i[40] */
    rst_dtype dtype;
    bool spread; /* x, of single bytes, spans more than 4 GiB, which takes the 64-bit kernels */
};

extern const struct workload workloads[];
extern const size_t workload_count;

rst_status plan_workload(const struct workload *workload, rst_device *device, rst_plan **plan);

#endif
