/* Many threads at once. */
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

int test_stress(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(an_in_order_queue_runs_the_work_of_many_threads_one_at_a_time),
    };
    return cmocka_run_group_tests_name("stress", tests, NULL, NULL);
}
