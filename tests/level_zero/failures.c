/* Whatever call of the driver fails, the program gets a status with a message, or the right answer.
 * Nothing leaks, and nothing is freed under running work, which the test driver would abort on. */
#include "level_zero/fixture.h"

enum { LENGTH = 16 };

struct job {
    struct gpu gpu;
    rst_plan *plan;
    rst_kernel *kernel;
    rst_event *event;
    void *x;
    int32_t out[4];
};

#define STEP(call)                                                                                 \
    do {                                                                                           \
        rst_status status = (call);                                                                \
        if (status != RST_OK)                                                                      \
            return status;                                                                         \
    } while (0)

/* A user's kernel counts from 100, and a checked gather on staged memory picks from that. */
static rst_status run_steps(struct job *job) {
    static int32_t picks[] = {3, -1, 0, 7};
    static const rst_field fields[] = {{.kind = RST_ARG_I8}, {.kind = RST_ARG_I64}};
    const struct {
        int8_t step;
        int64_t first;
    } series = {1, 100};
    const rst_arg args[] = {{RST_ARG_POINTER, &job->x, 0, NULL},
                            {RST_ARG_STRUCT, &series, 2, fields}};
    rst_kernel_source source = probe_source("count");
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_PROFILING};
    struct gpu *gpu = &job->gpu;

    STEP(rst_context_create(1, &gpu->device, &gpu->context));
    STEP(rst_queue_create(gpu->context, gpu->device, &options, &gpu->queue));
    STEP(rst_malloc(gpu->queue, RST_MEMORY_DEVICE, LENGTH * sizeof(int32_t), &job->x));
    STEP(rst_kernel_create(gpu->context, gpu->device, &source, &job->kernel));
    STEP(plan_text(gpu, "x[i]", LENGTH, &job->plan));
    STEP(rst_launch(gpu->queue, job->kernel, &(rst_nd_range){.rank = 1, .global = {LENGTH}}, 2,
                    args, 0, NULL, NULL));
    STEP(submit(gpu->queue, job->plan, job->x, picks, job->out, NULL, &job->event));
    STEP(rst_event_wait(job->event));
    return rst_queue_wait(gpu->queue);
}

static rst_status run_job(void) {
    struct job job = {0};
    assert_ok(rst_device_select("level_zero:0", &job.gpu.device));
    rst_status status = run_steps(&job);
    if (status == RST_OK)
        assert_memory_equal(job.out, ((int32_t[]){103, 115, 100, 107}), sizeof job.out);
    else if (!strstr(rst_last_error(), "level_zero: cannot "))
        fail_msg("a failed %s gave: %s", driver()->failed_call(), rst_last_error());
    if (job.gpu.queue)
        (void)rst_queue_wait(job.gpu.queue);
    if (job.x && rst_free(job.gpu.queue, job.x) != RST_OK) {
        /* The memory is still there if it was the look-up before the release that failed. */
        const char *failed = driver()->failed_call();
        if (strcmp(failed, "zeMemFree") != 0)
            (void)rst_free(job.gpu.queue, job.x);
    }
    rst_event_release(job.event);
    rst_plan_release(job.plan);
    rst_kernel_release(job.kernel);
    rst_queue_release(job.gpu.queue);
    rst_context_release(job.gpu.context);
    return status;
}

/* Fails each call in turn, and returns how many of the failures reached the program. */
static unsigned fail_each_call(ze_result_t result, rst_status expected) {
    unsigned reported = 0;
    assert_ok(run_job());
    for (uint64_t nth = 1;; nth++) {
        uint64_t objects = driver()->live_objects();
        driver()->inject("ze", nth, result);
        rst_status status = run_job();
        const char *failed = driver()->failed_call();
        driver()->inject(NULL, 0, 0);
        if (!failed)
            return reported;
        if (status != RST_OK && status != expected && status != RST_ERROR_DEPENDENCY)
            fail_msg("a failed %s gave %s", failed, rst_status_name(status));
        if (driver()->live_objects() != objects || driver()->pending_commands() != 0)
            fail_msg("call %llu, a failed %s, left something behind", (unsigned long long)nth,
                     failed);
        reported += status != RST_OK;
        /* Events are made and destroyed by the dozen, and all alike. */
        if (strcmp(failed, "zeEventCreate") == 0 || strcmp(failed, "zeEventDestroy") == 0)
            nth += nth % 16 == 0 ? 0 : 2;
    }
}

static void any_call_may_run_out_of_memory(void **state) {
    (void)state;
    assert_true(fail_each_call(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, RST_ERROR_MEMORY) > 50);
}

static void the_device_may_be_lost_at_any_call(void **state) {
    (void)state;
    assert_true(fail_each_call(ZE_RESULT_ERROR_DEVICE_LOST, RST_ERROR_DEVICE) > 50);
}

static void a_failed_build_gives_the_log_and_can_be_tried_again(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, LENGTH);
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::-1]", 4, &plan));
    driver()->inject("zeModuleCreate", 0, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
    rst_status status = submit(gpu.queue, plan, x, NULL, x + 4, NULL, NULL);
    assert_refused(status != RST_OK ? status : rst_queue_wait(gpu.queue), RST_ERROR_DEVICE,
                   "the build was told to fail");
    driver()->inject(NULL, 0, 0);
    assert_ok(submit(gpu.queue, plan, x, NULL, x + 4, NULL, NULL));
    assert_int_equal(peek(&gpu, &x[4]), 3);
    rst_plan_release(plan);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

/* This one leaves its context behind, so it comes last. */
static void nothing_is_freed_if_the_driver_will_not_say_that_work_ended(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, LENGTH);
    driver()->inject("zeEventHostSynchronize", 0, ZE_RESULT_ERROR_UNKNOWN);
    driver()->hold(true);
    assert_ok(rst_memcpy(gpu.queue, x, x + 1, sizeof *x, 0, NULL, NULL));
    assert_refused(rst_queue_wait(gpu.queue), RST_ERROR_DEVICE, "cannot finish the work");
    assert_refused(rst_free(gpu.queue, x), RST_ERROR_DEVICE, "unusable");
    rst_queue_release(gpu.queue);
    rst_context_release(gpu.context);
    assert_int_equal(driver()->pending_commands(), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_may_run_out_of_memory),
        cmocka_unit_test(the_device_may_be_lost_at_any_call),
        cmocka_unit_test(a_failed_build_gives_the_log_and_can_be_tried_again),
        cmocka_unit_test(nothing_is_freed_if_the_driver_will_not_say_that_work_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
