/* What the parts of the conformance suite share. */
#ifndef TESTS_CONFORMANCE_SUITE_H
#define TESTS_CONFORMANCE_SUITE_H

#include "oracle/oracle.h"
#include "support/testing.h"

extern struct suite {
    uint64_t first_seed, chains;
    bool keep_going, verbose, huge, all_floats;
    const rst_device_info *device;
    rst_queue *in_order, *out_of_order;
    bool has_host_memory;   /* a device with only coarse-grained shared virtual memory has none */
    rst_memory memories[4]; /* taken in turn; the first is the device's natural kind */
} suite;

typedef struct test_list {
    const struct CMUnitTest *tests;
    size_t count;
} test_list;

extern const test_list chain_tests, arithmetic_tests, in_place_tests, all_floats_tests,
    strided_tests, indexed_tests, ordering_tests, huge_tests;

/* Runs a chain and frees it. Prints it and gives false if the library is wrong. `turn` picks the
 * queue and the kind of memory. */
bool suite_try(oracle_chain *chain, uint64_t turn, uint64_t flags);

/* A directed case starts with its first input, and ends by checking x beside any other outputs. */
oracle_array *case_input(rst_dtype dtype, tuple shape);
void case_check(oracle_array *x);
void case_check_outputs(oracle_chain *chain, uint64_t flags);

/* Another dense input of x's dtype. */
oracle_array *input_like(const oracle_array *x, tuple shape);

static inline bool lacks_arithmetic(rst_dtype dtype) {
    dtype &= ~RST_SWAPPED;
    return (dtype == RST_F64 || dtype == RST_C128) && !(suite.device->aspects & RST_ASPECT_FP64);
}

static inline rst_dtype opaque(int64_t width) {
    return RST_DTYPE(RST_KIND_OPAQUE, width);
}

#endif
