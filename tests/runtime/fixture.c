/* Short ways to the objects that the runtime's tests need. */
#include "fixture.h"

#include <dlfcn.h>
#include <limits.h>

void in_fresh_process(void **state) {
    in_child((void (*)(void)) * state, exit);
}

void use_mock_plugins(void) {
    setenv("RESTRIDE_PLUGIN_PATH", MOCKS ":plugins/.libs", 1);
    unsetenv("RESTRIDE_DEVICE");
    for (size_t k = 0; rst_setting_get_info(k); k++)
        if (strstr(rst_setting_get_info(k)->help, ": the rank "))
            unsetenv(rst_setting_get_info(k)->name);
    unsetenv("ONEAPI_DEVICE_SELECTOR");
}

mock_controls *controls_of(const char *backend) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, MOCKS "/restride-%s.so", backend);
    void *plugin = dlopen(path, RTLD_NOW);
    assert_non_null(plugin);
    return ((mock_controls * (*)(void)) dlsym(plugin, "mock_get_controls"))();
}

rst_device *device_for(const char *selector) {
    rst_device *device;
    assert_ok(rst_device_select(selector, &device));
    return device;
}

rst_queue *queue_on(const char *selector, uint64_t flags) {
    rst_queue *queue;
    rst_queue_options options = {.size = sizeof options, .flags = flags};
    assert_ok(rst_queue_create(NULL, device_for(selector), &options, &queue));
    return queue;
}

void *memory_on(rst_queue *queue, rst_memory kind, size_t bytes) {
    void *memory;
    assert_ok(rst_malloc(queue, kind, bytes, &memory));
    return memory;
}

rst_status try_plan(rst_queue *queue, const char *text, int64_t length, int64_t n_indices,
                    bool in_place, rst_plan **plan) {
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_I32, 1, &length, NULL);
    rst_status status = rst_expr_status(x);
    if (status == RST_OK && n_indices)
        status = rst_expr_status(rst_input(graph, "i", RST_I64, 1, &n_indices, NULL));
    rst_output output = {.expr = rst_parse(graph, text), .alias = in_place ? x : NULL};
    *plan = NULL;
    if (status == RST_OK)
        status = rst_plan_create(rst_queue_context(queue), rst_queue_device(queue), 1, &output,
                                 NULL, plan);
    rst_graph_free(graph);
    return status;
}

rst_plan *plan_of(rst_queue *queue, const char *text, int64_t length) {
    rst_plan *plan;
    assert_ok(try_plan(queue, text, length, 0, false, &plan));
    return plan;
}

void count_up(int32_t *array, size_t length) {
    for (size_t k = 0; k < length; k++)
        array[k] = (int32_t)k;
}

int wait_at_gate(void *semaphore) {
    return sem_wait(semaphore);
}

int open_gate(void *semaphore) {
    return sem_post(semaphore);
}

int return_seven(void *unused) {
    (void)unused;
    return 7;
}
