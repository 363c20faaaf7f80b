/* Many threads at once, and a failure at every step. */
#include "fixture.h"
#include "support/random.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 300 };

typedef struct sharing {
    rst_queue *queue, *other;
    rst_plan *increment;
    int32_t *counter;
    atomic_int seeds, failures;
} sharing;

static int increment_on_host(void *counter) {
    ++*(int32_t *)counter;
    return 0;
}

static rst_status increment_somehow(sharing *shared, random_state *random, rst_event **last) {
    rst_event *before = *last;
    rst_arguments arguments = {FROM_TO(shared->counter, NULL), .n_after = before != NULL,
                               .after = &before};
    rst_status status;
    *last = NULL;
    if (random_one_in(random, 2))
        status = rst_run(shared->queue, shared->increment, &arguments);
    else if (random_one_in(random, 8))
        status = rst_host_task(shared->queue, increment_on_host, shared->counter, 0, NULL, last);
    else
        status = rst_submit(shared->queue, shared->increment, &arguments, last);
    rst_event_release(before);
    return status;
}

static void *increment_often(void *argument) {
    sharing *shared = argument;
    random_state random = {shared->seeds++};
    rst_event *last = NULL;
    for (int k = 0; k < ROUNDS; k++) {
        shared->failures += increment_somehow(shared, &random, &last) != RST_OK;
        rst_event *before = last;
        if (before && random_one_in(&random, 4)) {
            shared->failures += rst_barrier(shared->other, 1, &before, &last) != RST_OK;
            (void)rst_event_get_state(before);
            rst_event_release(before);
        }
        if (random_one_in(&random, 16))
            shared->failures += rst_queue_wait(k % 2 ? shared->queue : shared->other) != RST_OK;
    }
    rst_event_release(last);
    return NULL;
}

static void an_in_order_queue_runs_the_work_of_many_threads_one_at_a_time(void **state) {
    sharing shared = {.queue = queue_on(*state, 0),
                      .other = queue_on("opencl:1", RST_QUEUE_OUT_OF_ORDER)};
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_I32, 0, NULL, NULL);
    rst_expr *one = rst_constant(graph, RST_I32, 0, NULL, &(int32_t){1});
    rst_output sum = {.expr = rst_assign(x, x, one, RST_OP_ADD), .alias = x};
    assert_ok(rst_plan_create(NULL, device_for(*state), 1, &sum, NULL, &shared.increment));
    rst_graph_free(graph);
    shared.counter = memory_on(shared.queue, RST_MEMORY_SHARED, sizeof(int32_t));
    *shared.counter = 0;
    pthread_t threads[THREADS];
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, increment_often, &shared), 0);
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    assert_ok(rst_queue_wait(shared.queue));
    assert_int_equal(shared.failures, 0);
    assert_int_equal(*shared.counter, THREADS * ROUNDS);
    assert_ok(rst_free(shared.queue, shared.counter));
    rst_plan_release(shared.increment);
    rst_queue_release(shared.other);
    rst_queue_release(shared.queue);
}

/* Takes every way to the device: a copy, overlap, a host task, a fill, and staging. */
static rst_status use_queue(rst_queue *queue, rst_plan *plan, int32_t *memory, int32_t *result) {
    static const int32_t values[] = {1, 2, 3, 4};
    rst_event *events[2] = {NULL, NULL};
    rst_status status = rst_memcpy(queue, memory, values, sizeof values, 0, NULL, &events[0]);
    rst_arguments overlapping = {FROM_TO(memory, memory), .n_after = 1, .after = events};
    if (status == RST_OK)
        status = rst_submit(queue, plan, &overlapping, &events[1]);
    if (status == RST_OK)
        status = rst_host_task(queue, increment_on_host, memory, 2, events, NULL);
    if (status == RST_OK)
        status = rst_fill(queue, memory + 3, &(int32_t){9}, 4, 1, 0, NULL, NULL);
    if (status == RST_OK)
        status = rst_run(queue, plan, &(rst_arguments){FROM_TO(memory, result)});
    rst_status late = rst_queue_wait(queue);
    rst_event_release(events[0]);
    rst_event_release(events[1]);
    return status ? status : late;
}

static rst_status whole_program(rst_device *device) {
    rst_context *context;
    rst_queue *queue = NULL;
    rst_plan *plan = NULL;
    void *memory = NULL;
    int32_t result[4];
    rst_status status = rst_context_create(1, &device, &context);
    if (status == RST_OK)
        status = rst_queue_create(context, NULL, NULL, &queue);
    if (status == RST_OK)
        status = try_plan(queue, "x[::-1]", 4, 0, false, &plan);
    if (status == RST_OK)
        status = rst_malloc(queue, RST_MEMORY_SHARED, sizeof result, &memory);
    if (status == RST_OK)
        status = use_queue(queue, plan, memory, result);
    if (status == RST_OK)
        assert_memory_equal(result, ((int32_t[]){9, 2, 3, 5}), sizeof result);
    assert_ok(rst_free(queue, memory));
    rst_plan_release(plan);
    rst_queue_release(queue);
    rst_context_release(context);
    return status;
}

static void fail_each_step(const char *selector, atomic_long *countdown, rst_status expected) {
    rst_device *device = device_for(selector);
    mock_controls *mock = controls_of("level_zero");
    long objects = mock->n_objects, step = 0;
    for (bool reached = true; reached;) {
        *countdown = ++step;
        rst_status status = whole_program(device);
        reached = atomic_exchange(countdown, 0) <= 0;
        assert_int_equal(status, reached ? expected : RST_OK);
        assert_int_equal(mock->n_objects, objects);
    }
    assert_true(step > 10);
}

static void any_allocation_may_fail(void **state) {
    fail_each_step(*state, &allocations_until_failure, RST_ERROR_MEMORY);
}

static void any_driver_call_may_fail(void **state) {
    (void)state;
    fail_each_step("gpu", &controls_of("level_zero")->calls_until_failure, RST_ERROR_DEVICE);
}

int test_stress(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(an_in_order_queue_runs_the_work_of_many_threads_one_at_a_time),
        ON_BOTH(any_allocation_may_fail),
        cmocka_unit_test(any_driver_call_may_fail),
    };
    return cmocka_run_group_tests_name("stress", tests, NULL, NULL);
}
