/* Every float32 to every real type. It takes a minute, so it runs only on request.
 *
 * The oracle is too slow for 2^32 values. But within one sign, a conversion never turns back as the
 * bits rise, so where both ends of a run of equal results are right, all of it is. The wide types
 * have too many runs, and there the reference is the compiler's own cast. */
#include "conformance/suite.h"
#include "oracle/elements.h"

#include <stdlib.h>

/* Infinity starts a batch, so only that one holds both numbers and NaN. */
enum { BATCH = 1 << 16, INFINITE = 0x7f800000 };

static void check_one(rst_dtype dtype, const uint32_t *bits, const char *results, size_t k) {
    char right[8];
    convert(dtype, right, RST_F32, (const char *)&bits[k]);
    if (!element_matches(dtype, right, results + k * RST_DTYPE_SIZE(dtype)))
        fail_msg("the float32 0x%08x converts wrongly to dtype 0x%lx", bits[k],
                 (unsigned long)dtype);
}

static void check_runs(rst_dtype dtype, const uint32_t *bits, const char *results) {
    size_t width = (size_t)RST_DTYPE_SIZE(dtype);
    check_one(dtype, bits, results, 1); /* may be the first NaN */
    for (size_t first = 0, last = 0; first < BATCH; first = ++last) {
        const char *run = results + first * width;
        for (size_t step = BATCH / 2; step > 0; step /= 8)
            while (last + step < BATCH &&
                   memcmp(results + last * width, results + (last + 1) * width, step * width) == 0)
                last += step;
        while (last + 1 < BATCH && memcmp(run, results + (last + 1) * width, width) == 0)
            last++;
        check_one(dtype, bits, results, first);
        check_one(dtype, bits, results, last);
    }
}

#define CAST_ALL(type)                                                                             \
    for (size_t k = 0; k < BATCH; k++)                                                             \
    ((type *)right)[k] = (type)values[k]

/* Gives false, and checks nothing, unless the type is wide and holds the whole batch. */
static bool check_casts(rst_dtype dtype, const uint32_t *bits, const char *results) {
    static float values[BATCH];
    static _Alignas(8) char right[8 * BATCH];
    memcpy(values, bits, sizeof values);
    float far = values[BATCH - 1];
    bool fits = is_integer(dtype)
                    ? far > (float)lowest_integer(dtype) && far < (float)highest_integer(dtype)
                    : (bits[0] & INFINITE) != INFINITE;
    if (RST_DTYPE_SIZE(dtype) < 4 || !fits)
        return false;
    if (dtype == RST_F64)
        CAST_ALL(double);
    else if (dtype == RST_U64)
        CAST_ALL(uint64_t);
    else if (dtype == RST_I64)
        CAST_ALL(int64_t);
    else if (dtype == RST_U32)
        CAST_ALL(uint32_t);
    else
        CAST_ALL(int32_t);
    assert_true(memcmp(right, results, (size_t)(BATCH * RST_DTYPE_SIZE(dtype))) == 0);
    return true;
}

static void check_type(rst_dtype dtype) {
    static uint32_t bits[BATCH];
    static char results[8 * BATCH];
    rst_graph *graph = rst_graph_new();
    rst_output output = {
        .expr = rst_cast(rst_input(graph, NULL, RST_F32, 1, (int64_t[]){BATCH}, NULL), dtype)};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(suite.in_order), 1, &output, NULL, &plan));
    rst_buffer buffers[] = {{.data = bits}, {.data = results}};
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = buffers};
    for (uint64_t first = 0; first <= UINT32_MAX; first += BATCH) {
        for (uint32_t k = 0; k < BATCH; k++)
            bits[k] = (uint32_t)first + k;
        assert_ok(rst_run(suite.in_order, plan, &arguments));
        if (!check_casts(dtype, bits, results))
            check_runs(dtype, bits, results);
    }
    rst_plan_release(plan);
    rst_graph_free(graph);
}

static void every_float32_converts_to_every_real_type(void **state) {
    (void)state;
    static const rst_dtype types[] = {RST_BOOL,      RST_I8,      RST_U8,   RST_I16, RST_U16,
                                      RST_I32,       RST_U32,     RST_I64,  RST_U64, RST_F16,
                                      RST_F8_E4M3FN, RST_F8_E5M2, RST_BF16, RST_F64};
    for (size_t k = 0; k < COUNT_OF(types); k++)
        if (!lacks_arithmetic(types[k]))
            check_type(types[k]);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_float32_converts_to_every_real_type)};
const test_list all_floats_tests = {tests, COUNT_OF(tests)};
