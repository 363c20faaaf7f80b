/* Native handles, and users' own kernels. */
#include "fixture.h"

static void count_return(void *count) {
    ++*(atomic_int *)count;
}

static void adopted_handles_order_work_on_the_device_and_come_back(void **state) {
    (void)state;
    mock_controls *mock = controls_of("level_zero");
    for (rst_ownership ownership = RST_KEEP; ownership <= RST_TRANSFER; ownership++) {
        mock_handle their_context = {0}, their_queue = {0}, their_event = {0}, *ours;
        atomic_int returned = 0;
        rst_loan loan = {sizeof loan, ownership, count_return, &returned, 0};
        rst_native native = {sizeof native, "level_zero", NULL, "device", &their_context, NULL};
        rst_context *context;
        rst_device *device;
        rst_queue *queue;
        rst_event *before, *copied;
        assert_ok(rst_context_adopt(&native, &loan, &context, &device));
        assert_ptr_equal(device, device_for("level_zero:1"));
        assert_ok(rst_queue_adopt(context, NULL, &their_queue, &loan, NULL, &queue));
        assert_ok(rst_queue_get_native(queue, &native));
        assert_true(native.queue == &their_queue && native.context == &their_context);
        assert_ok(rst_event_import(context, &their_event, &loan, &before));
        rst_context_release(context);

        int32_t from = 5, to = 0;
        long waits = mock->n_waits;
        assert_ok(rst_memcpy(queue, &to, &from, sizeof to, 1, &before, &copied));
        rst_event_release(before);
        assert_ok(rst_event_get_native(copied, (void **)&ours));
        assert_true(mock->n_waits == waits && !ours->signalled && returned == 0);
        their_event.signalled = true;
        assert_ok(rst_event_wait(copied));
        assert_true(to == 5 && ours->signalled);
        rst_event_release(copied);
        rst_queue_release(queue);
        assert_int_equal(returned, 3);
        assert_int_equal(their_context.destroyed + their_queue.destroyed + their_event.destroyed,
                         ownership == RST_TRANSFER ? 3 : 0);
    }
}

static void a_refused_handle_stays_the_callers(void **state) {
    (void)state;
    mock_handle handle = {0};
    atomic_int returned = 0;
    rst_loan loan = {sizeof loan, RST_TRANSFER, count_return, &returned, 0};
    rst_native native = {sizeof native, "cuda", NULL, "device", &handle, NULL};
    rst_context *context;
    assert_fails(rst_context_adopt(&native, &loan, &context, NULL), RST_ERROR_NO_DEVICE, "cuda");
    native.backend = "cpu";
    assert_fails(rst_context_adopt(&native, &loan, &context, NULL), RST_ERROR_UNSUPPORTED,
                 "no native handles");
    native.backend = "level_zero";
    fail_at(&controls_of("level_zero")->calls, 1, false);
    assert_int_equal(rst_context_adopt(&native, &loan, &context, NULL), RST_ERROR_DEVICE);
    assert_true(!context && !returned && !handle.destroyed);
}

static void work_that_ends_on_the_host_exports_a_finished_event(void **state) {
    (void)state;
    rst_queue *queue = queue_on("gpu", 0);
    rst_event *event;
    mock_handle *first, *second;
    assert_ok(rst_host_task(queue, return_seven, NULL, 0, NULL, &event));
    rst_queue_release(queue);
    assert_ok(rst_event_get_native(event, (void **)&first));
    assert_ok(rst_event_get_native(event, (void **)&second));
    assert_true(first == second && first->signalled);
    assert_int_equal(rst_event_wait(event), RST_ERROR_TASK);
    rst_event_release(event);
}

typedef struct parameters {
    int8_t tag;
    struct {
        double weight;
        int16_t steps[3];
    } inner[2];
    int32_t last;
} parameters;

static void on_host(const rst_block *block, int32_t *sums, parameters given) {
    for (size_t k = block->begin[0]; k < block->end[0]; k++)
        sums[k] = given.tag + given.inner[1].steps[2] + given.last;
}

static void on_mock(const rst_command *command) {
    const rst_command_arg *given = &command->args[1];
    const size_t *global = command->range->global;
    if (given->bytes == sizeof(parameters) && given->arg.fields[1].fields[1].length == 3 &&
        global[1] == 1 && global[2] == 1)
        on_host(&(rst_block){.end = {global[0]}}, *(int32_t *const *)command->args[0].arg.value,
                *(const parameters *)given->arg.value);
}

static rst_kernel *kernel_on(rst_queue *queue) {
    bool on_cpu = rst_queue_device(queue) == device_for("cpu");
    rst_kernel_source source = {.size = sizeof source,
                                .host = on_cpu ? (void (*)(void))on_host : (void (*)(void))on_mock};
    rst_kernel *kernel;
    assert_ok(rst_kernel_create(NULL, rst_queue_device(queue), &source, &kernel));
    return kernel;
}

static void a_launch_copies_its_arguments_and_their_descriptions(void **state) {
    rst_queue *queue = queue_on(*state, 0);
    rst_kernel *kernel = kernel_on(queue);
    int32_t sums[3] = {0}, *pointer = sums;
    parameters given = {.tag = 1, .inner[1].steps[2] = 20, .last = 300};
    rst_field inner[] = {{.kind = RST_ARG_F64}, {.kind = RST_ARG_I16, .length = 3}};
    rst_field outer[] = {
        {.kind = RST_ARG_I8}, {RST_ARG_STRUCT, 2, 2, inner}, {.kind = RST_ARG_I32}};
    rst_arg args[] = {{.kind = RST_ARG_POINTER, .value = &pointer},
                      {RST_ARG_STRUCT, &given, 3, outer}};
    rst_nd_range range = {.rank = 1, .global = {3, 9, 9}};
    sem_t gate;
    sem_init(&gate, 0, 0);
    assert_ok(rst_host_task(queue, wait_at_gate, &gate, 0, NULL, NULL));
    assert_ok(rst_launch(queue, kernel, &range, 2, args, 0, NULL, NULL));
    rst_kernel_release(kernel);
    memset(&given, 0, sizeof given);
    memset(inner, 0, sizeof inner);
    memset(outer, 0, sizeof outer);
    memset(args, 0, sizeof args);
    memset(&range, 0, sizeof range);
    sem_post(&gate);
    assert_ok(rst_queue_wait(queue));
    assert_memory_equal(sums, ((int32_t[]){321, 321, 321}), sizeof sums);
    rst_queue_release(queue);
}

static void a_launch_that_makes_no_sense_is_refused(void **state) {
    (void)state;
    rst_queue *queue = queue_on("cpu", 0);
    rst_kernel *kernel = kernel_on(queue);
    rst_field endless = {RST_ARG_STRUCT, 0, 1, &endless},
              huge = {RST_ARG_F64, SIZE_MAX / 4, 0, NULL};
    rst_nd_range one = {.rank = 1, .global = {1}};
    const struct {
        rst_nd_range range;
        rst_arg arg;
        rst_status status;
        const char *words;
    } cases[] = {
        {{.rank = 4}, {0}, RST_ERROR_VALUE, "rank"},
        {{2, {4, 6}, {2, 4}}, {0}, RST_ERROR_VALUE, "4 does not divide global size 6"},
        {{2, {4, 6}, {0, 2}}, {0}, RST_ERROR_VALUE, "all be 0"},
        {{2, {SIZE_MAX / 2, 3}, {0}}, {0}, RST_ERROR_LIMIT, "too many"},
        {one, {.value = ""}, RST_ERROR_TYPE, "argument 0 has the unknown kind"},
        {one, {.kind = RST_ARG_POINTER}, RST_ERROR_VALUE, "no value"},
        {one, {RST_ARG_STRUCT, "", 1, &endless}, RST_ERROR_LIMIT, "levels"},
        {one, {RST_ARG_STRUCT, "", 1, &huge}, RST_ERROR_LIMIT, "bytes"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_fails(rst_launch(queue, kernel, &cases[k].range, 1, &cases[k].arg, 0, NULL, NULL),
                     cases[k].status, cases[k].words);
    assert_ok(rst_launch(queue, kernel, &(rst_nd_range){.rank = 2}, 0, NULL, 0, NULL, NULL));
    assert_ok(rst_queue_wait(queue));
    rst_kernel_release(kernel);
    rst_queue_release(queue);
}

static void null_handles_are_errors_and_releasing_them_does_nothing(void **state) {
    (void)state;
    rst_queue *queue = queue_on("cpu", 0);
    rst_event *none = NULL;
    void *pointer;
    const rst_status statuses[] = {rst_device_list(1, NULL, &(size_t){0}),
                                   rst_device_select("cpu", NULL),
                                   rst_device_select_by(NULL, NULL, NULL),
                                   rst_context_create(1, NULL, &(rst_context *){0}),
                                   rst_queue_create(NULL, NULL, NULL, NULL),
                                   rst_queue_wait(NULL),
                                   rst_event_wait(NULL),
                                   rst_event_get_times(NULL, NULL),
                                   rst_malloc(NULL, RST_MEMORY_HOST, 1, &pointer),
                                   rst_malloc(queue, RST_MEMORY_PLAIN, 1, &pointer),
                                   rst_free(NULL, &pointer),
                                   rst_pointer_get_info(NULL, NULL, NULL),
                                   rst_memcpy(queue, NULL, "", 1, 0, NULL, NULL),
                                   rst_fill(queue, &pointer, NULL, 1, 1, 0, NULL, NULL),
                                   rst_barrier(queue, 1, &none, NULL),
                                   rst_barrier(queue, 1, NULL, NULL),
                                   rst_host_task(queue, NULL, NULL, 0, NULL, NULL),
                                   rst_plan_create(NULL, NULL, 0, NULL, NULL, NULL),
                                   rst_plan_explain(NULL, RST_FORMAT_TEXT, &(char *){0}),
                                   rst_submit(queue, NULL, NULL, NULL),
                                   rst_run(NULL, NULL, NULL),
                                   rst_run(queue, NULL, &(rst_arguments){0}),
                                   rst_kernel_create(NULL, NULL, NULL, &(rst_kernel *){0}),
                                   rst_launch(queue, NULL, NULL, 0, NULL, 0, NULL, NULL),
                                   rst_copy(NULL, NULL, NULL),
                                   rst_evaluate(NULL, "x", 1, NULL, NULL, 0, NULL),
                                   rst_context_adopt(NULL, NULL, &(rst_context *){0}, NULL),
                                   rst_queue_adopt(NULL, NULL, NULL, NULL, NULL, &(rst_queue *){0}),
                                   rst_event_import(NULL, NULL, NULL, &(rst_event *){0}),
                                   rst_queue_get_native(NULL, NULL),
                                   rst_event_get_native(NULL, &pointer)};
    for (size_t k = 0; k < COUNT_OF(statuses); k++)
        if (statuses[k] != RST_ERROR_VALUE)
            fail_msg("call %zu gave %s", k, rst_status_name(statuses[k]));
    rst_context_release(rst_context_retain(NULL));
    rst_queue_release(rst_queue_retain(NULL));
    rst_event_release(rst_event_retain(NULL));
    rst_plan_release(rst_plan_retain(NULL));
    rst_kernel_release(rst_kernel_retain(NULL));
    rst_queue_release(queue);
}

int test_interop(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adopted_handles_order_work_on_the_device_and_come_back),
        cmocka_unit_test(a_refused_handle_stays_the_callers),
        cmocka_unit_test(work_that_ends_on_the_host_exports_a_finished_event),
        ON_BOTH(a_launch_copies_its_arguments_and_their_descriptions),
        cmocka_unit_test(a_launch_that_makes_no_sense_is_refused),
        cmocka_unit_test(null_handles_are_errors_and_releasing_them_does_nothing),
    };
    return cmocka_run_group_tests_name("interop", tests, NULL, NULL);
}
