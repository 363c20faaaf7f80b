/* What the runtime's tests share. The mock plugin stands in for both level_zero and opencl. */
#ifndef TESTS_RUNTIME_FIXTURE_H
#define TESTS_RUNTIME_FIXTURE_H

#include "mock.h"
#include "support/child.h"

#include <semaphore.h>

#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        if (!strstr(rst_last_error(), words))                                                      \
            fail_msg("\"%s\" lacks \"%s\"", rst_last_error(), words);                              \
    } while (0)

/* A test whose state is the selector of a device, once for the CPU and once for the mock. */
#define ON_BOTH(test)                                                                              \
    {#test " (cpu)", test, NULL, NULL, "cpu"}, {                                                   \
#test " (device)", test, NULL, NULL, "gpu"                                                 \
    }

void in_fresh_process(void **state);
#define IN_FRESH_PROCESS(test)                                                                     \
    { #test, in_fresh_process, NULL, NULL, (void *)(test) }

#define MOCKS "tests/runtime/mocks"

/* Puts the mock plugins first on the path, and reads no plugin. */
void use_mock_plugins(void);
mock_controls *controls_of(const char *backend);

rst_device *device_for(const char *selector);
rst_queue *queue_on(const char *selector, uint64_t flags);
void *memory_on(rst_queue *queue, rst_memory kind, size_t bytes);

/* Plans text over x, which is `length` int32, and where `n_indices` is not 0, over int64 indices i.
 * With `in_place`, the output is x. */
rst_status try_plan(rst_queue *queue, const char *text, int64_t length, int64_t n_indices,
                    bool in_place, rst_plan **plan);
rst_plan *plan_of(rst_queue *queue, const char *text, int64_t length);

#define BUFFERS(...)                                                                               \
    .size = sizeof(rst_arguments), .buffers = (rst_buffer[]){__VA_ARGS__},                         \
    .n_buffers = sizeof((rst_buffer[]){__VA_ARGS__}) / sizeof(rst_buffer)
#define FROM_TO(from, to) BUFFERS({.data = (from)}, {.data = (to)})

void count_up(int32_t *array, size_t length);

/* Host tasks. */
int wait_at_gate(void *semaphore);
int open_gate(void *semaphore);
int return_seven(void *unused);

int test_devices(void);
int test_queues(void);
int test_buffers(void);
int test_workspace(void);
int test_interop(void);
int test_stress(void);

#endif
