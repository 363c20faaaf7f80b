/* Submitting to a Level Zero queue: its cost, its order, its times, and its kinds of memory. */
#include "level_zero/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LENGTH = 64 };

static uint64_t allocations(void) {
    static const char *const makers[] = {"zeMemAlloc",     "zeEventCreate",  "zeEventPoolCreate",
                                         "zeModuleCreate", "zeKernelCreate", "zeCommandListCreate"};
    uint64_t total = 0;
    for (size_t i = 0; i < sizeof makers / sizeof *makers; i++)
        total += driver()->calls(makers[i]);
    return total;
}

static void planning_builds_no_module_and_waits_for_nothing(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    uint64_t modules = driver()->calls("zeModuleCreate");
    rst_plan *plan = NULL;
    driver()->hold(true);
    assert_ok(plan_text(&gpu, "x[i]", LENGTH, &plan));
    driver()->hold(false);
    assert_int_equal(driver()->calls("zeModuleCreate"), modules);
    rst_plan_release(plan);
    close_gpu(&gpu);
}

static void a_warm_submit_allocates_nothing_and_does_not_wait(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, LENGTH);
    int32_t *out = counting(&gpu, LENGTH);
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::-1][i]", LENGTH, &plan));
    uint64_t warm = 0;
    for (int round = 0; round < 30; round++) {
        /* A submit that waited for the held device would never return. */
        driver()->hold(true);
        for (int k = 0; k < 8; k++)
            assert_ok(submit(gpu.queue, plan, x, x + k, out + 4 * k, NULL, NULL));
        assert_true(driver()->pending_commands() >= 8);
        driver()->hold(false);
        assert_ok(rst_queue_wait(gpu.queue));
        warm = round == 0 ? allocations() : warm;
    }
    assert_int_equal(allocations(), warm);
    assert_int_equal(peek(&gpu, &out[4 * 7 + 2]), LENGTH - 1 - 9);
    rst_plan_release(plan);
    assert_ok(rst_free(gpu.queue, x));
    assert_ok(rst_free(gpu.queue, out));
    close_gpu(&gpu);
}

static void plans_for_changing_shapes_reuse_their_memory_on_the_device(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, 2 * LENGTH);
    uint64_t warm = 0;
    for (int length = 2; length < 20; length++) {
        rst_plan *plan = NULL;
        assert_ok(plan_text(&gpu, "x[::-1]", length, &plan));
        assert_ok(submit(gpu.queue, plan, x, NULL, x + LENGTH, NULL, NULL));
        assert_int_equal(peek(&gpu, &x[LENGTH]), length - 1);
        rst_plan_release(plan);
        warm = warm ? warm : allocations();
    }
    assert_int_equal(allocations(), warm);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

static void a_command_waits_for_more_events_than_one_call_carries(void **state) {
    (void)state;
    enum { WRITERS = 40 };
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, LENGTH);
    int32_t *out = counting(&gpu, LENGTH);
    rst_queue *queues[WRITERS];
    rst_event *written[WRITERS];
    for (int k = 0; k < WRITERS; k++) {
        assert_ok(rst_queue_create(gpu.context, gpu.device, NULL, &queues[k]));
        assert_ok(rst_memcpy(queues[k], &out[k], &x[k + 1], sizeof *x, 0, NULL, &written[k]));
    }
    assert_ok(rst_memcpy(gpu.queue, x, out, WRITERS * sizeof *x, WRITERS, written, NULL));
    assert_ok(rst_queue_wait(gpu.queue));
    for (int k = 0; k < WRITERS; k++) {
        assert_int_equal(peek(&gpu, &x[k]), k + 1);
        rst_event_release(written[k]);
        rst_queue_release(queues[k]);
    }
    assert_ok(rst_free(gpu.queue, x));
    assert_ok(rst_free(gpu.queue, out));
    close_gpu(&gpu);
}

static void a_plan_may_have_more_buffers_than_a_kernel_has_arguments(void **state) {
    (void)state;
    enum { PARTS = 100 };
    struct gpu gpu = open_gpu(NULL);
    rst_graph *graph = rst_graph_new();
    rst_expr *parts[PARTS];
    rst_buffer buffers[PARTS + 1] = {[PARTS] = {.data = counting(&gpu, 2 * PARTS)}};
    for (size_t k = 0; k < PARTS; k++) {
        parts[k] = rst_input(graph, NULL, RST_I32, 1, (int64_t[]){2}, NULL);
        buffers[k].data = counting(&gpu, k + 2) + k;
    }
    rst_plan *plan = NULL;
    rst_output output = {.expr = rst_concatenate(PARTS, parts, 0)};
    assert_ok(rst_plan_create(gpu.context, gpu.device, 1, &output, NULL, &plan));
    assert_ok(rst_run(gpu.queue, plan,
                      &(rst_arguments){sizeof(rst_arguments), PARTS + 1, buffers, 0, NULL}));
    for (size_t k = 0; k < PARTS; k++) {
        assert_int_equal(peek(&gpu, (int32_t *)buffers[PARTS].data + 2 * k + 1), k + 1);
        assert_ok(rst_free(gpu.queue, (int32_t *)buffers[k].data - k));
    }
    assert_ok(rst_free(gpu.queue, buffers[PARTS].data));
    rst_plan_release(plan);
    rst_graph_free(graph);
    close_gpu(&gpu);
}

struct worker {
    const struct gpu *gpu;
    rst_plan *plan;
    int32_t *x, *out;
    rst_status status;
};

static void *reverse_many_times(void *argument) {
    struct worker *worker = argument;
    rst_queue *queue = NULL;
    worker->status = rst_queue_create(worker->gpu->context, worker->gpu->device, NULL, &queue);
    for (int k = 0; k < LENGTH && worker->status == RST_OK; k++)
        worker->status =
            submit(queue, worker->plan, worker->x + k, NULL, worker->out + 2 * k, NULL, NULL);
    rst_queue_release(queue);
    return NULL;
}

static void threads_share_a_plan_and_its_kernels(void **state) {
    (void)state;
    enum { THREADS = 4 };
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, LENGTH + THREADS);
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::-1]", 2, &plan));
    struct worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        workers[t] = (struct worker){&gpu, plan, x + t, counting(&gpu, 2 * LENGTH), RST_OK};
    for (int t = 0; t < THREADS; t++)
        assert_int_equal(pthread_create(&threads[t], NULL, reverse_many_times, &workers[t]), 0);
    for (int t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        assert_int_equal(workers[t].status, RST_OK);
        for (int k = 0; k < LENGTH; k++)
            assert_int_equal(peek(&gpu, &workers[t].out[2 * k]), t + k + 1);
        assert_ok(rst_free(gpu.queue, workers[t].out));
    }
    rst_plan_release(plan);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

static void timed_commands_follow_one_another(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    rst_queue *timed = NULL;
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_PROFILING};
    assert_ok(rst_queue_create(gpu.context, gpu.device, &options, &timed));
    int32_t *x = counting(&gpu, LENGTH);
    int32_t *out = counting(&gpu, LENGTH);
    uint64_t previous_end = 0;
    for (int round = 0; round < 4; round++) {
        rst_plan *plan = NULL;
        rst_event *event = NULL;
        rst_event_times times = {.size = sizeof times};
        assert_ok(plan_text(&gpu, round % 2 ? "x[i]" : "x[::-1]", LENGTH, &plan));
        assert_ok(submit(timed, plan, x, x, out, NULL, &event));
        assert_ok(rst_event_get_times(event, &times));
        assert_true(times.submit_ns <= times.start_ns && times.start_ns < times.end_ns);
        assert_true(previous_end <= times.start_ns);
        previous_end = times.end_ns;
        rst_event_release(event);
        rst_plan_release(plan);
    }
    rst_queue_release(timed);
    assert_ok(rst_free(gpu.queue, x));
    assert_ok(rst_free(gpu.queue, out));
    close_gpu(&gpu);
}

static void each_kind_of_memory_is_recognised_and_read(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, LENGTH);
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::-1]", LENGTH, &plan));
    for (rst_memory kind = RST_MEMORY_PLAIN; kind <= RST_MEMORY_SHARED; kind++) {
        int32_t plain[LENGTH];
        void *memory = plain;
        if (kind != RST_MEMORY_PLAIN)
            assert_ok(rst_malloc(gpu.queue, kind, sizeof plain, &memory));
        rst_pointer_info info = {.size = sizeof info};
        assert_ok(rst_pointer_get_info(gpu.context, (int32_t *)memory + 5, &info));
        assert_int_equal(info.kind, kind);
        assert_ptr_equal(info.base, kind == RST_MEMORY_PLAIN ? NULL : memory);
        assert_ptr_equal(info.device, kind >= RST_MEMORY_DEVICE ? gpu.device : NULL);
        assert_ok(submit(gpu.queue, plan, x, NULL, memory, NULL, NULL));
        assert_int_equal(peek(&gpu, (int32_t *)memory + 5), LENGTH - 6);
        if (kind != RST_MEMORY_PLAIN)
            assert_ok(rst_free(gpu.queue, memory));
    }
    rst_plan_release(plan);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

static void a_kernel_reaches_past_four_gibibytes(void **state) {
    (void)state;
    const int64_t length = (INT64_C(1) << 30) + 1000;
    struct gpu gpu = open_gpu(NULL);
    void *memory = NULL;
    assert_ok(rst_malloc(gpu.queue, RST_MEMORY_DEVICE, (size_t)length * sizeof(int32_t), &memory));
    int32_t *huge = memory;
    int32_t *small = counting(&gpu, LENGTH);
    assert_ok(rst_memcpy(gpu.queue, &huge[1 << 30], &small[41], sizeof *huge, 0, NULL, NULL));
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::268435456]", length, &plan));
    assert_ok(submit(gpu.queue, plan, huge, NULL, small, NULL, NULL));
    assert_int_equal(peek(&gpu, &small[4]), 41);
    rst_plan_release(plan);
    assert_ok(rst_free(gpu.queue, huge));
    assert_ok(rst_free(gpu.queue, small));
    assert_refused(rst_malloc(gpu.queue, RST_MEMORY_DEVICE, (size_t)1 << 40, &memory),
                   RST_ERROR_MEMORY, "1099511627776 bytes: out of device memory");
    close_gpu(&gpu);
}

/* The test driver aborts if a child calls it. */
static void a_forked_child_is_refused_and_leaves_the_parent_alone(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, LENGTH);
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        void *memory = NULL;
        bool refused = rst_malloc(gpu.queue, RST_MEMORY_DEVICE, 8, &memory) == RST_ERROR_DEVICE &&
                       strstr(rst_last_error(), "fork") &&
                       rst_memcpy(gpu.queue, x, x + 1, sizeof *x, 0, NULL, NULL) != RST_OK;
        rst_queue_release(gpu.queue);
        rst_context_release(gpu.context);
        _exit(!refused);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(peek(&gpu, &x[3]), 3);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planning_builds_no_module_and_waits_for_nothing),
        cmocka_unit_test(a_warm_submit_allocates_nothing_and_does_not_wait),
        cmocka_unit_test(plans_for_changing_shapes_reuse_their_memory_on_the_device),
        cmocka_unit_test(a_command_waits_for_more_events_than_one_call_carries),
        cmocka_unit_test(a_plan_may_have_more_buffers_than_a_kernel_has_arguments),
        cmocka_unit_test(threads_share_a_plan_and_its_kernels),
        cmocka_unit_test(timed_commands_follow_one_another),
        cmocka_unit_test(each_kind_of_memory_is_recognised_and_read),
        cmocka_unit_test(a_kernel_reaches_past_four_gibibytes),
        cmocka_unit_test(a_forked_child_is_refused_and_leaves_the_parent_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
