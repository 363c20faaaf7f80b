/* Plugins, selectors and contexts. */
#include "fixture.h"

#include <stdio.h>

static int append_name(char *text, const rst_device *device) {
    const rst_device_info *info = rst_device_get_info(device);
    int length =
        info->parent ? append_name(text, info->parent) : sprintf(text, "%c", *info->backend);
    return length + sprintf(text + length, info->parent ? ".%d" : "%d", info->index);
}

/* Such as "l0.1" for sub-device 1 of level_zero:0. */
static const char *name_of(const rst_device *device) {
    static char text[32];
    append_name(text, device);
    return text;
}

static const char *visible_under(const char *filter) {
    static char text[256];
    rst_device *devices[32];
    size_t count;
    setenv("ONEAPI_DEVICE_SELECTOR", filter, 1);
    assert_ok(rst_device_list(COUNT_OF(devices), devices, &count));
    for (size_t k = 0, length = 0; k < count; k++)
        length += sprintf(text + length, k ? " %s" : "%s", name_of(devices[k]));
    return text;
}

static int clear_settings(void **state) {
    (void)state;
    use_mock_plugins();
    return 0;
}

static const char *why_skipped(const char *name) {
    const rst_plugin_info *plugin;
    for (size_t k = 0; (plugin = rst_plugin_get_info(k)); k++)
        if (strcmp(plugin->name, name) == 0)
            return plugin->skipped ? plugin->skipped : "(in use)";
    return "(unlisted)";
}

static void broken_plugins_are_skipped_with_a_reason(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"text", "cannot be loaded"}, {"no_entry", "no rst_backend_entry"},
        {"future", "plugin ABI 2"},   {"short", "lacks required functions"},
        {"tableless", "no table"},    {"misnamed", "called cpu"},
        {"failing", "too old"},       {"cpu", "cannot be loaded"},
        {"truncated", "cut short"},   {"pipe", "not a regular file"},
        {"level_zero", "(in use)"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        if (!strstr(why_skipped(cases[k][0]), cases[k][1]))
            fail_msg("%s: %s", cases[k][0], why_skipped(cases[k][0]));
    rst_device *device;
    assert_fails(rst_device_select("failing:0", &device), RST_ERROR_NO_DEVICE,
                 "failing: its driver is too old");
    assert_int_equal(controls_of("failing")->n_discoveries, 1);
    assert_non_null(device_for("cpu"));
}

static void the_oneapi_variable_filters_devices_but_never_the_cpu_backend(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "c0 l0 l1 o0 o1 o2"},
        {"opencl:*", "c0 o0 o1 o2"},
        {"level_zero:gpu", "c0 l0 l1"},
        {"LEVEL_ZERO:GPU;OpenCL:Fpga", "c0 l0 l1 o2"},
        {"opencl:gpu,cpu", "c0 o0 o1"},
        {"opencl:0,2", "c0 o0 o2"},
        {"*:1", "c0 l1 o1"},
        {"*:gpu;!opencl:*", "c0 l0 l1"},
        {"opencl:*;!opencl:0", "c0 o1 o2"},
        {"!*:cpu", "c0 l0 l1 o1 o2"},
        {"!*:*", "c0"},
        {"!cpu:*;!level_zero:0;!*:fpga", "c0 l1 o0 o1"},
        {"cuda:*;hip:0,2", "c0"},
        {"level_zero:1.0", "c0 l1.0"},
        {"level_zero:0.*", "c0 l0.0 l0.1"},
        {"level_zero:*,*.*", "c0 l0 l1 l0.0 l0.1 l1.0 l1.1"},
        {"level_zero:0.1.1", "c0 l0.1.1"},
        {"level_zero:*.*.*", "c0 l0.1.0 l0.1.1"},
        {"level_zero:*.*;!level_zero:0", "c0 l1.0 l1.1"},
        {"level_zero:*.*;!level_zero:1.1", "c0 l0.0 l0.1 l1.0"},
        {"level_zero:4294967296", "c0"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_string_equal(visible_under(cases[k][0]), cases[k][1]);
    assert_non_null(strstr(why_skipped("opencl"), "hidden by ONEAPI_DEVICE_SELECTOR"));
}

static void a_malformed_selector_is_refused_with_its_column(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"level_zero", "column 11"}, {"opencl:", "column 8"},    {":gpu", "column 1"},
        {"opencl:gpus", "column 8"}, {"opencl:0;", "column 10"}, {"opencl:0,", "column 10"},
        {"opencl:0.", "column 10"},  {"*:0.0.0.0", "column 8"},  {"!*:cpu;opencl:*", "column 8"},
        {"opencl:-1", "column 8"}};
    rst_device *device;
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_fails(rst_device_select(cases[k][0], &device), RST_ERROR_SYNTAX, cases[k][1]);
    setenv("ONEAPI_DEVICE_SELECTOR", "gpu", 1);
    assert_fails(rst_device_select(NULL, &device), RST_ERROR_SYNTAX, "ONEAPI_DEVICE_SELECTOR");
    assert_string_equal(name_of(device_for("cpu")), "c0");
}

static void selection_prefers_level_zero_then_any_gpu_then_the_cpu_backend(void **state) {
    (void)state;
    /* The variable, the selector, and the choice. */
    static const char *const cases[][3] = {
        {"", "", "l0"},
        {"opencl:*", "", "o1"},
        {"opencl:cpu,fpga", "", "c0"},
        {"level_zero:1.*", "", "l1.0"},
        {"level_zero:1.*", "gpu", "l1.0"},
        {"level_zero:gpu", "cpu", "c0"},
        {"level_zero:gpu", "level_zero:0.1", "l0.1"},
        {"", "*:cpu", "c0"},
        {"", "opencl:cpu", "o0"},
        {"", "opencl:*", "o1"},
        {"", "cpu:0", "c0"},
        {"", "!level_zero:0", "l1"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        setenv("ONEAPI_DEVICE_SELECTOR", cases[k][0], 1);
        assert_string_equal(name_of(device_for(cases[k][1])), cases[k][2]);
    }
    setenv("RESTRIDE_DEVICE", "opencl:2", 1);
    assert_string_equal(name_of(device_for(NULL)), "o2");
    rst_device *device;
    setenv("ONEAPI_DEVICE_SELECTOR", "level_zero:1", 1);
    assert_fails(rst_device_select("level_zero:0", &device), RST_ERROR_NO_DEVICE,
                 "limited by ONEAPI_DEVICE_SELECTOR");
    assert_null(device);
}

static void the_ranks_of_a_node_take_its_gpus_in_turn(void **state) {
    (void)state;
    /* The launcher's variable, its value, the visible devices, and the choice. */
    static const char *const cases[][4] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "1", "", "l1"},
        {"MPI_LOCALRANKID", "2", "", "l0"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "3", "", "l1"},
        {"PALS_LOCAL_RANKID", "6", "level_zero:*.*", "l1.0"},
        {"SLURM_LOCALID", "1", "", "l1"},
        {"SLURM_LOCALID", "1", "level_zero:0", "l0"},
        {"SLURM_LOCALID", "2", "opencl:*", "o1"},
        {"SLURM_LOCALID", "-1", "", "l0"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        setenv(cases[k][0], cases[k][1], 1);
        setenv("ONEAPI_DEVICE_SELECTOR", cases[k][2], 1);
        assert_string_equal(name_of(device_for(NULL)), cases[k][3]);
        assert_string_equal(name_of(device_for("gpu")), cases[k][3]);
        unsetenv(cases[k][0]);
    }
    setenv("SLURM_LOCALID", "0", 1); /* of the batch script that started mpirun */
    setenv("OMPI_COMM_WORLD_LOCAL_RANK", "1", 1);
    assert_string_equal(name_of(device_for(NULL)), "l1");
    assert_string_equal(name_of(device_for("level_zero:0")), "l0");
}

static int score_type(const rst_device *device, void *type) {
    const rst_device_info *info = rst_device_get_info(device);
    return (int)info->type == *(int *)type ? info->index : -1;
}

static void the_highest_score_wins_and_negative_scores_rule_out(void **state) {
    (void)state;
    rst_device *device;
    assert_ok(rst_device_select_by(score_type, &(int){RST_DEVICE_GPU}, &device));
    assert_string_equal(name_of(device), "l1");
    assert_fails(rst_device_select_by(score_type, &(int){99}, &device), RST_ERROR_NO_DEVICE,
                 "ruled out all 6");
}

static void a_context_takes_devices_of_one_driver_and_plans_stay_in_theirs(void **state) {
    (void)state;
    rst_device *devices[] = {device_for("level_zero:0"), device_for("level_zero:1"),
                             device_for("opencl:1")};
    rst_context *context;
    rst_queue *queue, *usual = queue_on("level_zero:1", 0);
    assert_fails(rst_context_create(3, devices, &context), RST_ERROR_VALUE, "cannot share");
    assert_ok(rst_context_create(2, devices, &context));
    assert_fails(rst_queue_create(context, devices[2], NULL, &queue), RST_ERROR_VALUE,
                 "not in the context");
    assert_ok(rst_queue_create(context, devices[1], NULL, &queue));
    rst_context_release(context);
    rst_plan *plan = plan_of(queue, "x[::-1]", 2);
    int32_t x[2] = {0}, y[2];
    assert_fails(rst_run(usual, plan, &(rst_arguments){FROM_TO(x, y)}), RST_ERROR_VALUE,
                 "another context");
    rst_queue_release(queue);
    char *text;
    assert_ok(rst_plan_explain(plan, RST_FORMAT_TEXT, &text));
    assert_non_null(strstr(text, "mock kernel 0 of 1"));
    free(text);
    rst_plan_release(plan);
    rst_queue_release(usual);
}

static void a_plan_that_the_device_cannot_run_is_refused_at_planning(void **state) {
    (void)state;
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_F64, 1, (int64_t[]){4}, NULL);
    rst_expr *x = rst_parse(graph, "x");
    rst_output sum = {.expr = rst_assign(x, x, rst_flip(x, 0, NULL), RST_OP_ADD)};
    rst_plan *plan;
    assert_fails(rst_plan_create(NULL, device_for("gpu"), 1, &sum, NULL, &plan),
                 RST_ERROR_UNSUPPORTED, "float64");
    rst_output vast = {.expr = rst_parse(graph, "tile(x, 0x80000000001)")};
    assert_fails(rst_plan_create(NULL, device_for("cpu"), 1, &vast, NULL, &plan), RST_ERROR_LIMIT,
                 "256 TiB");
    rst_plan_options unknown = {.size = sizeof unknown, .flags = 1 << 20};
    assert_fails(rst_plan_create(NULL, NULL, 1, &sum, &unknown, &plan), RST_ERROR_VALUE, "flags");
    assert_ok(rst_plan_create(NULL, NULL, 1, &sum, NULL, &plan));
    rst_queue *queue = queue_on("cpu", 0);
    assert_fails(rst_run(queue, plan, NULL), RST_ERROR_VALUE, "no device");
    rst_queue_release(queue);
    rst_plan_release(plan);
    rst_graph_free(graph);
}

int test_devices(void) {
#define TEST(name) cmocka_unit_test_teardown(name, clear_settings)
    const struct CMUnitTest tests[] = {
        TEST(broken_plugins_are_skipped_with_a_reason),
        TEST(the_oneapi_variable_filters_devices_but_never_the_cpu_backend),
        TEST(a_malformed_selector_is_refused_with_its_column),
        TEST(selection_prefers_level_zero_then_any_gpu_then_the_cpu_backend),
        TEST(the_ranks_of_a_node_take_its_gpus_in_turn),
        TEST(the_highest_score_wins_and_negative_scores_rule_out),
        TEST(a_context_takes_devices_of_one_driver_and_plans_stay_in_theirs),
        TEST(a_plan_that_the_device_cannot_run_is_refused_at_planning),
    };
    return cmocka_run_group_tests_name("devices", tests, NULL, NULL);
}
