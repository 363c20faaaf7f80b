/* The order of work, and what becomes of its failures. */
#include "fixture.h"

#include <stdio.h>

static const int32_t forward[] = {0, 1, 2, 3}, backward[] = {3, 2, 1, 0};

static void a_submit_returns_before_its_turn_and_the_queue_keeps_order(void **state) {
    rst_queue *queue = queue_on(*state, 0);
    rst_plan *plan = plan_of(queue, "x[::-1]", 4);
    int32_t *a = memory_on(queue, RST_MEMORY_SHARED, 32), *b = a + 4, result[4] = {0};
    sem_t gate;
    sem_init(&gate, 0, 0);
    rst_event *last;
    assert_ok(rst_host_task(queue, wait_at_gate, &gate, 0, NULL, NULL));
    assert_ok(rst_memcpy(queue, a, forward, 16, 0, NULL, NULL));
    assert_ok(rst_submit(queue, plan, &(rst_arguments){FROM_TO(a, b)}, NULL));
    rst_plan_release(plan);
    assert_ok(rst_memcpy(queue, result, b, 16, 0, NULL, &last));
    assert_int_equal(rst_event_get_state(last), RST_EVENT_SUBMITTED);
    sem_post(&gate);
    assert_ok(rst_event_wait(last));
    assert_int_equal(rst_event_get_state(last), RST_EVENT_COMPLETE);
    assert_memory_equal(result, backward, 16);
    assert_ok(rst_free(queue, a));
    rst_queue_release(queue);
    rst_event_release(last);
}

static void a_small_job_on_an_idle_cpu_queue_is_done_at_once_with_no_allocation(void **state) {
    (void)state;
    rst_queue *queue = queue_on("cpu", 0);
    rst_plan *plan = plan_of(queue, "x[::-1]", 4);
    int32_t y[4], z[4];
    long before = allocations.n_calls;
    rst_event *event;
    assert_ok(rst_submit(queue, plan, &(rst_arguments){FROM_TO((void *)forward, y)}, &event));
    assert_memory_equal(y, backward, 16);
    assert_ok(rst_run(queue, plan, &(rst_arguments){FROM_TO(y, z), .n_after = 1, .after = &event}));
    assert_memory_equal(z, forward, 16);
    assert_ok(rst_event_wait(event));
    rst_event_release(event);
    assert_int_equal(allocations.n_calls, before);
    rst_plan_release(plan);
    rst_queue_release(queue);
}

static void a_warm_submit_on_device_memory_neither_allocates_nor_waits(void **state) {
    (void)state;
    mock_controls *mock = controls_of("level_zero");
    for (uint64_t flags = 0; flags <= RST_QUEUE_OUT_OF_ORDER; flags++) {
        rst_queue *queue = queue_on("gpu", flags);
        rst_plan *plan = plan_of(queue, "x[::-1]", 4);
        int32_t *x = memory_on(queue, RST_MEMORY_DEVICE, 16);
        for (int round = 0; round < 3; round++) {
            long made = allocations.n_calls + mock->n_allocations, waits = mock->n_waits;
            long commands = mock->n_commands;
            for (int k = 0; k < 20; k++)
                assert_ok(rst_submit(queue, plan, &(rst_arguments){FROM_TO(x, x)}, NULL));
            assert_int_equal(mock->n_commands - commands, 20);
            assert_int_equal(mock->n_waits, waits);
            if (round > 0)
                assert_int_equal(allocations.n_calls + mock->n_allocations, made);
            assert_ok(rst_queue_wait(queue));
        }
        assert_ok(rst_free(queue, x));
        rst_plan_release(plan);
        rst_queue_release(queue);
    }
}

static void a_queue_that_is_never_waited_for_does_not_pile_up_events(void **state) {
    (void)state;
    mock_controls *mock = controls_of("level_zero");
    rst_queue *queue = queue_on("gpu", 0);
    long before = mock->calls.n_live;
    mock->eager = true;
    for (int k = 0; k < 1000; k++)
        assert_ok(rst_barrier(queue, 0, NULL, NULL));
    mock->eager = false;
    assert_in_range(mock->calls.n_live - before, 0, 16);
    rst_queue_release(queue);
}

static void dependencies_hold_across_queues_contexts_and_backends(void **state) {
    (void)state;
    const char *selectors[] = {"gpu", "gpu", "cpu", "opencl:1", "level_zero:1", "cpu", "gpu"};
    enum { STEPS = COUNT_OF(selectors) };
    rst_queue *queues[STEPS];
    rst_event *events[STEPS];
    int32_t values[STEPS + 1] = {42};
    for (int k = 0; k < STEPS; k++) {
        queues[k] = queue_on(selectors[k], RST_QUEUE_OUT_OF_ORDER);
        assert_ok(rst_memcpy(queues[k], &values[k + 1], &values[k], 4, k > 0,
                             k ? &events[k - 1] : NULL, &events[k]));
    }
    assert_ok(rst_event_wait(events[STEPS - 1]));
    assert_int_equal(values[STEPS], 42);
    for (int k = 0; k < STEPS; k++) {
        rst_event_release(events[k]);
        rst_queue_release(queues[k]);
    }
}

static void host_tasks_that_block_do_not_starve_independent_work(void **state) {
    enum { BLOCKED = 20 };
    rst_queue *queue = queue_on(*state, RST_QUEUE_OUT_OF_ORDER);
    sem_t gate;
    sem_init(&gate, 0, 0);
    for (int k = 0; k < BLOCKED; k++)
        assert_ok(rst_host_task(queue, wait_at_gate, &gate, 0, NULL, NULL));
    for (int k = 0; k < BLOCKED; k++)
        assert_ok(rst_host_task(queue, open_gate, &gate, 0, NULL, NULL));
    assert_ok(rst_queue_wait(queue));
    assert_int_equal(sem_trywait(&gate), -1);
    rst_queue_release(queue);
}

static void a_barrier_divides_an_out_of_order_queue(void **state) {
    rst_queue *queue = queue_on(*state, RST_QUEUE_OUT_OF_ORDER);
    int32_t middle[4] = {0}, result[4] = {0};
    sem_t gate;
    sem_init(&gate, 0, 0);
    rst_event *opened, *last;
    assert_ok(rst_host_task(queue, wait_at_gate, &gate, 0, NULL, &opened));
    for (int k = 0; k < 4; k++)
        assert_ok(rst_memcpy(queue, &middle[k], &backward[k], 4, k % 2, &opened, NULL));
    assert_ok(rst_barrier(queue, 0, NULL, NULL));
    assert_ok(rst_barrier(queue, 0, NULL, NULL));
    assert_ok(rst_memcpy(queue, result, middle, 16, 0, NULL, &last));
    sem_post(&gate);
    assert_ok(rst_event_wait(last));
    assert_memory_equal(result, backward, 16);
    rst_event_release(opened);
    rst_event_release(last);
    rst_queue_release(queue);
}

static void a_failure_passes_to_dependants_but_not_down_the_queue(void **state) {
    rst_queue *queue = queue_on(*state, 0);
    rst_plan *plan;
    assert_ok(try_plan(queue, "x[i]", 4, 2, false, &plan));
    int64_t *i = memory_on(queue, RST_MEMORY_SHARED, 64);
    int32_t *x = (int32_t *)(i + 2), *y = x + 4;
    i[0] = 1, i[1] = 9;
    rst_arguments arguments = {BUFFERS({.data = x}, {.data = i}, {.data = y})};
    rst_event *bad, *child, *grandchild, *later;
    assert_ok(rst_submit(queue, plan, &arguments, &bad));
    assert_ok(rst_barrier(queue, 1, &bad, &child));
    assert_ok(rst_host_task(queue, return_seven, NULL, 1, &child, &grandchild));
    assert_ok(rst_barrier(queue, 0, NULL, &later));
    assert_ok(rst_event_wait(later));
    assert_fails(rst_event_wait(grandchild), RST_ERROR_DEPENDENCY, "index 9");
    assert_fails(rst_event_wait(bad), RST_ERROR_INDEX, "index 9");
    assert_fails(rst_queue_wait(queue), RST_ERROR_DEPENDENCY, "index 9");
    assert_ok(rst_queue_wait(queue));

    assert_fails(rst_run(queue, plan, &arguments), RST_ERROR_INDEX, "index 9");
    assert_ok(rst_queue_wait(queue));
    assert_ok(rst_submit(queue, plan, &arguments, NULL));
    assert_fails(rst_queue_wait(queue), RST_ERROR_INDEX, "index 9");
    rst_event *events[] = {bad, child, grandchild, later};
    for (size_t k = 0; k < COUNT_OF(events); k++)
        rst_event_release(events[k]);
    assert_ok(rst_free(queue, i));
    rst_plan_release(plan);
    rst_queue_release(queue);
}

static void count_failure(void *count, rst_status status, const char *message) {
    *(int *)count += status == RST_ERROR_TASK && strstr(message, "returned 7");
}

static void the_handler_gets_each_failure_that_nobody_read(void **state) {
    int count = 0;
    rst_queue_options options = {.size = sizeof options, .on_error = count_failure, .user = &count};
    rst_queue *queue;
    rst_event *read;
    assert_ok(rst_queue_create(NULL, device_for(*state), &options, &queue));
    for (int k = 0; k < 3; k++)
        assert_ok(rst_host_task(queue, return_seven, NULL, 0, NULL, k == 1 ? &read : NULL));
    assert_int_equal(rst_event_wait(read), RST_ERROR_TASK);
    assert_ok(rst_queue_wait(queue));
    assert_int_equal(count, 2);
    assert_ok(rst_host_task(queue, return_seven, NULL, 0, NULL, NULL));
    rst_queue_release(queue);
    assert_int_equal(count, 3);
    rst_event_release(read);
}

static int wait_for_own_queue(void *queue) {
    return rst_queue_wait(queue);
}

static int release_own_queue(void *queue) {
    rst_queue_release(queue);
    return 0;
}

static void open_gate_on_error(void *gate, rst_status status, const char *message) {
    if (status == RST_ERROR_TASK && *message)
        sem_post(gate);
}

static void work_may_release_its_own_queue_but_not_wait_for_it(void **state) {
    (void)state;
    sem_t start, closed;
    sem_init(&start, 0, 0);
    sem_init(&closed, 0, 0);
    rst_queue_options options = {sizeof options, 0, open_gate_on_error, NULL, &closed};
    rst_queue *queue;
    rst_event *event;
    assert_ok(rst_queue_create(NULL, device_for("cpu"), &options, &queue));
    assert_ok(rst_host_task(queue, wait_for_own_queue, queue, 0, NULL, &event));
    assert_fails(rst_event_wait(event), RST_ERROR_TASK, "returned 1");
    rst_event_release(event);
    assert_ok(rst_host_task(queue, wait_at_gate, &start, 0, NULL, NULL));
    assert_ok(rst_host_task(queue, release_own_queue, queue, 0, NULL, NULL));
    assert_ok(rst_host_task(queue, return_seven, NULL, 0, NULL, NULL));
    sem_post(&start);
    assert_int_equal(sem_wait(&closed), 0);
}

static void profiled_work_has_ordered_times_on_one_clock(void **state) {
    rst_queue *queue = queue_on(*state, RST_QUEUE_PROFILING), *plain = queue_on(*state, 0);
    int32_t to[4];
    rst_event *events[3];
    assert_ok(rst_memcpy(queue, to, forward, 16, 0, NULL, &events[0]));
    assert_ok(rst_memcpy(queue, to, backward, 16, 0, NULL, &events[1]));
    assert_ok(rst_barrier(plain, 0, NULL, &events[2]));
    rst_event_times first = {.size = sizeof first}, second = first;
    assert_ok(rst_event_get_times(events[0], &first));
    assert_ok(rst_event_get_times(events[1], &second));
    assert_in_range(first.start_ns, first.submit_ns, first.end_ns);
    assert_in_range(second.start_ns, first.end_ns, second.end_ns);
    assert_in_range(second.submit_ns, first.submit_ns, second.start_ns);
    assert_true(second.end_ns - first.submit_ns < UINT64_C(3600000000000));
    assert_fails(rst_event_get_times(events[2], &first), RST_ERROR_VALUE, "RST_QUEUE_PROFILING");
    for (int k = 0; k < 3; k++)
        rst_event_release(events[k]);
    rst_queue_release(queue);
    rst_queue_release(plain);
}

static void a_long_chain_on_a_device_takes_linear_memory_and_no_deep_recursion(void **state) {
    (void)state;
    rst_queue *queue = queue_on("gpu", RST_QUEUE_OUT_OF_ORDER);
    enum { LENGTH = 20000 };
    rst_event *last = NULL;
    long before_all = allocated_bytes;
    for (int k = 0; k < LENGTH; k++) {
        rst_event *before = last;
        assert_ok(rst_barrier(queue, k > 0, &before, &last));
        rst_event_release(before);
    }
    assert_in_range((allocated_bytes - before_all) / LENGTH, 1, 2048);
    assert_int_equal(rst_event_get_state(last), RST_EVENT_RUNNING);
    assert_ok(rst_event_wait(last));
    rst_event_release(last);
    rst_queue_release(queue);
}

int test_queues(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_submit_returns_before_its_turn_and_the_queue_keeps_order),
        cmocka_unit_test(a_small_job_on_an_idle_cpu_queue_is_done_at_once_with_no_allocation),
        cmocka_unit_test(a_warm_submit_on_device_memory_neither_allocates_nor_waits),
        cmocka_unit_test(a_queue_that_is_never_waited_for_does_not_pile_up_events),
        cmocka_unit_test(dependencies_hold_across_queues_contexts_and_backends),
        ON_BOTH(host_tasks_that_block_do_not_starve_independent_work),
        ON_BOTH(a_barrier_divides_an_out_of_order_queue),
        ON_BOTH(a_failure_passes_to_dependants_but_not_down_the_queue),
        ON_BOTH(the_handler_gets_each_failure_that_nobody_read),
        ON_BOTH(profiled_work_has_ordered_times_on_one_clock),
        cmocka_unit_test(a_long_chain_on_a_device_takes_linear_memory_and_no_deep_recursion),
        cmocka_unit_test(work_may_release_its_own_queue_but_not_wait_for_it),
    };
    return cmocka_run_group_tests_name("queues", tests, NULL, NULL);
}
