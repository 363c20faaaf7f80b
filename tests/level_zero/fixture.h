/* What the tests of the Level Zero plugin share. They use it as a program would, on the test
 * driver, and ask the driver what it saw. */
#ifndef TESTS_LEVEL_ZERO_FIXTURE_H
#define TESTS_LEVEL_ZERO_FIXTURE_H

#include "support/testing.h"
#include "ze_driver/control.h"

#include <level_zero/ze_api.h>

#define assert_refused(call, status, words) assert_outcome(call, status, words, __FILE__, __LINE__)
void assert_outcome(rst_status got, rst_status expected, const char *words, const char *file,
                    int line);

const struct ze_test_control *driver(void);

/* A context of its own, and an in-order queue. */
struct gpu {
    rst_device *device;
    rst_context *context;
    rst_queue *queue;
};

struct gpu open_gpu(const char *selector);
/* Also checks that nothing is left in the driver. */
void close_gpu(struct gpu *gpu);

/* Device memory that holds 0, 1, 2... */
int32_t *counting(const struct gpu *gpu, size_t count);
int32_t peek(const struct gpu *gpu, const int32_t *element);

/* Plans text over `x`, which is int32[length], and `i`, which is int32[4]. */
rst_status plan_text(const struct gpu *gpu, const char *text, int64_t length, rst_plan **plan);
rst_status submit(rst_queue *queue, rst_plan *plan, void *x, void *i, void *out, rst_event *after,
                  rst_event **event);

/* An entry point of tests/ze_driver/probes.cl. */
rst_kernel_source probe_source(const char *name);

#endif
