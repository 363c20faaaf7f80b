/* Machines of other shapes. A driver starts once in a process, so each plays in a child. */
#include "level_zero/fixture.h"

#include <glob.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *expected;

/* `settings` is "NAME=value NAME=value...". */
static pid_t start_on(const char *settings, void (*scene)(void)) {
    (void)fflush(NULL);
    pid_t child = fork();
    if (child != 0)
        return child;
    static char words[256];
    (void)snprintf(words, sizeof words, "CMOCKA_TEST_ABORT=1 %s", settings);
    for (char *word = strtok(words, " "); word; word = strtok(NULL, " "))
        putenv(word);
    scene();
    _exit(0);
}

static int end_of(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void play_on(const char *settings, void (*scene)(void), const char *expectation) {
    expected = expectation;
    if (end_of(start_on(settings, scene)) != 0)
        fail_msg("failed with %s", settings);
}

static void reverse_on(const char *selector) {
    enum { LENGTH = 5000 };
    struct gpu gpu = open_gpu(selector);
    int32_t *x = counting(&gpu, 2 * LENGTH);
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::-1]", LENGTH, &plan));
    assert_ok(submit(gpu.queue, plan, x, NULL, x + LENGTH, NULL, NULL));
    assert_int_equal(peek(&gpu, &x[LENGTH]), LENGTH - 1);
    assert_int_equal(peek(&gpu, &x[2 * LENGTH - 1]), 0);
    rst_plan_release(plan);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

static void name_the_device(void) {
    const char *selector = getenv("SELECTOR");
    rst_device *device = NULL;
    if (!expected) {
        assert_refused(rst_device_select(selector, &device), RST_ERROR_NO_DEVICE, "");
        return;
    }
    assert_ok(rst_device_select(selector, &device));
    assert_string_equal(rst_device_get_info(device)->name, expected);
}

#define NODE "ZE_TEST_GPUS=3 ZE_TEST_TILES=2 "

static void selectors_count_the_gpus_and_tiles_that_the_mask_leaves(void **state) {
    (void)state;
    play_on(NODE, name_the_device, "Test GPU 0");
    play_on(NODE "SELECTOR=level_zero:2.1", name_the_device, "Test GPU 2 tile 1");
    play_on(NODE "SELECTOR=level_zero:3", name_the_device, NULL);
    play_on(NODE "ZE_AFFINITY_MASK=2", name_the_device, "Test GPU 2");
    play_on(NODE "ZE_AFFINITY_MASK=1.1", name_the_device, "Test GPU 1 tile 1");
    play_on(NODE "ZE_AFFINITY_MASK=0.0,2 SELECTOR=level_zero:1.0", name_the_device,
            "Test GPU 2 tile 0");
    play_on(NODE "ZE_AFFINITY_MASK=2 SELECTOR=level_zero:1", name_the_device, NULL);
    play_on(NODE "ZE_FLAT_DEVICE_HIERARCHY=FLAT SELECTOR=level_zero:3", name_the_device,
            "Test GPU 1 tile 1");
    play_on(NODE "ZE_FLAT_DEVICE_HIERARCHY=FLAT ZE_AFFINITY_MASK=4", name_the_device,
            "Test GPU 2 tile 0");
}

static void work_across_a_node(void) {
    reverse_on("level_zero:1.1");
    rst_device *devices[3];
    struct gpu gpus[3];
    rst_context *context = NULL;
    const char *const selectors[] = {"level_zero:0.0", "level_zero:0.1", "level_zero:1"};
    for (int d = 0; d < 3; d++)
        assert_ok(rst_device_select(selectors[d], &devices[d]));
    assert_ok(rst_context_create(3, devices, &context));
    for (int d = 0; d < 3; d++) {
        gpus[d] = (struct gpu){devices[d], context, NULL};
        assert_ok(rst_queue_create(context, devices[d], NULL, &gpus[d].queue));
    }
    int32_t *x = counting(&gpus[0], 8);
    assert_int_equal(peek(&gpus[1], &x[5]), 5);
    int32_t value = 0;
    rst_status status = rst_memcpy(gpus[2].queue, &value, x, sizeof value, 0, NULL, NULL);
    assert_refused(status != RST_OK ? status : rst_queue_wait(gpus[2].queue), RST_ERROR_UNSUPPORTED,
                   "memory of another GPU");
}

static void tiles_share_memory_and_gpus_without_a_link_say_so(void **state) {
    (void)state;
    play_on(NODE, work_across_a_node, NULL);
}

static void fall_back_to_the_cpu(void) {
    rst_device *device = NULL;
    assert_ok(rst_device_select(NULL, &device));
    assert_string_equal(rst_device_get_info(device)->backend, "cpu");
    size_t index = 0;
    while (strcmp(rst_plugin_get_info(index)->name, "level_zero") != 0)
        index++;
    const char *reason = rst_plugin_get_info(index)->skipped;
    if (!reason || !strstr(reason, expected))
        fail_msg("the reason given is: %s", reason ? reason : "none");
}

static void without_a_gpu_the_cpu_is_picked_and_the_reason_is_kept(void **state) {
    (void)state;
    play_on("ZE_TEST_GPUS=0", fall_back_to_the_cpu, "finds no GPU");
    play_on("ZE_AFFINITY_MASK=5", fall_back_to_the_cpu, "finds no GPU");
    play_on("ZE_ENABLE_ALT_DRIVERS=absent.so", fall_back_to_the_cpu, "no driver is installed");
    play_on("ZE_TEST_FAIL_CALL=zeDeviceGetCompute", fall_back_to_the_cpu,
            "cannot read the device's limits");
}

static void fail_during_discovery(void) {
    rst_device *device = NULL;
    rst_status status = rst_device_select("level_zero:*", &device);
    if (!driver()->failed_call())
        _exit(2);
    /* The loader itself tries a driver out before it starts it, and passes over that failure. */
    if (strcmp(driver()->failed_call(), "zeInit") != 0)
        assert_refused(status, RST_ERROR_NO_DEVICE, "");
}

static void any_call_of_discovery_may_fail(void **state) {
    (void)state;
    int nth = 0;
    int status = 0;
    while (status == 0) {
        char settings[96];
        (void)snprintf(settings, sizeof settings, "ZE_TEST_FAIL_CALL=ze ZE_TEST_FAIL_NTH=%d",
                       ++nth);
        status = end_of(start_on(settings, fail_during_discovery));
    }
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 2 && nth > 15);
}

static void work_without_float64(void) {
    struct gpu gpu = open_gpu(NULL);
    assert_false(rst_device_get_info(gpu.device)->aspects & RST_ASPECT_FP64);
    double from[3][2] = {{1, 2}, {3, 4}, {5, 6}};
    double to[2][3] = {{0}};
    assert_ok(rst_transpose(gpu.queue, &(rst_array){to, RST_F64, 2, (int64_t[]){2, 3}, NULL},
                            &(rst_array){from, RST_F64, 2, (int64_t[]){3, 2}, NULL}, NULL));
    assert_memory_equal(to, ((double[]){1, 3, 5, 2, 4, 6}), sizeof to);

    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_F64, 1, (int64_t[]){6}, NULL);
    rst_expr *i = rst_input(graph, "i", RST_I32, 1, (int64_t[]){6}, NULL);
    rst_output sums = {.expr = rst_scatter_along_axis(x, i, x, 0, RST_OP_ADD)};
    rst_plan *plan = NULL;
    assert_refused(rst_plan_create(gpu.context, gpu.device, 1, &sums, NULL, &plan),
                   RST_ERROR_UNSUPPORTED, "float64");
}

static void a_device_without_float64_moves_it_and_refuses_its_arithmetic(void **state) {
    (void)state;
    play_on("ZE_TEST_FP64=0 ZE_TEST_INT64_ATOMICS=0", work_without_float64, NULL);
}

static void allocate_too_much(void) {
    struct gpu gpu = open_gpu(NULL);
    void *memory = NULL;
    assert_refused(rst_malloc(gpu.queue, RST_MEMORY_DEVICE, (1 << 20) + 1, &memory),
                   RST_ERROR_MEMORY, expected);
}

static void a_driver_that_cannot_relax_its_limit_names_it(void **state) {
    (void)state;
    play_on("ZE_TEST_RELAXED_LIMITS=0 ZE_TEST_MAX_ALLOCATION=1048576", allocate_too_much,
            "at most 1048576");
}

static void start_a_rank(void) {
    reverse_on(NULL);
    if (expected)
        assert_int_equal(driver()->compilations(), strcmp(expected, "compiles") == 0);
}

static void many_ranks_share_one_cache_and_a_new_driver_does_not(void **state) {
    (void)state;
    enum { RANKS = 6 };
    char folder[] = "tests/level_zero/cache-XXXXXX";
    char text[128];
    assert_non_null(mkdtemp(folder));
    (void)snprintf(text, sizeof text, "RESTRIDE_CACHE_DIR=%s", folder);
    pid_t ranks[RANKS];
    expected = NULL;
    for (int rank = 0; rank < RANKS; rank++)
        ranks[rank] = start_on(text, start_a_rank);
    for (int rank = 0; rank < RANKS; rank++)
        assert_int_equal(end_of(ranks[rank]), 0);
    play_on(text, start_a_rank, "loads");
    (void)snprintf(text, sizeof text, "RESTRIDE_CACHE_DIR=%s ZE_TEST_DRIVER_VERSION=7", folder);
    play_on(text, start_a_rank, "compiles");

    glob_t entries;
    (void)snprintf(text, sizeof text, "%s/*", folder);
    assert_int_equal(glob(text, 0, NULL, &entries), 0);
    assert_int_equal(entries.gl_pathc, 2);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        assert_int_equal(unlink(entries.gl_pathv[i]), 0);
    globfree(&entries);
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selectors_count_the_gpus_and_tiles_that_the_mask_leaves),
        cmocka_unit_test(tiles_share_memory_and_gpus_without_a_link_say_so),
        cmocka_unit_test(without_a_gpu_the_cpu_is_picked_and_the_reason_is_kept),
        cmocka_unit_test(any_call_of_discovery_may_fail),
        cmocka_unit_test(a_device_without_float64_moves_it_and_refuses_its_arithmetic),
        cmocka_unit_test(a_driver_that_cannot_relax_its_limit_names_it),
        cmocka_unit_test(many_ranks_share_one_cache_and_a_new_driver_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
