/* The helpers that fixture.h declares. */
#include "level_zero/fixture.h"

#include <stdio.h>

void assert_outcome(rst_status got, rst_status expected, const char *words, const char *file,
                    int line) {
    if (got == expected && strstr(rst_last_error(), words))
        return;
    print_error("expected %s \"%s\", and got %s \"%s\"\n", rst_status_name(expected), words,
                rst_status_name(got), got == RST_OK ? "" : rst_last_error());
    _fail(file, line);
}

const struct ze_test_control *driver(void) {
    static const struct ze_test_control *control;
    if (!control)
        control = ze_test_find_control();
    assert_non_null(control);
    return control;
}

static uint64_t objects_before;

struct gpu open_gpu(const char *selector) {
    struct gpu gpu = {0};
    objects_before = driver()->live_objects();
    assert_ok(rst_device_select(selector, &gpu.device));
    assert_string_equal(rst_device_get_info(gpu.device)->backend, "level_zero");
    assert_ok(rst_context_create(1, &gpu.device, &gpu.context));
    assert_ok(rst_queue_create(gpu.context, gpu.device, NULL, &gpu.queue));
    return gpu;
}

void close_gpu(struct gpu *gpu) {
    rst_queue_release(gpu->queue);
    rst_context_release(gpu->context);
    assert_int_equal(driver()->live_objects(), objects_before);
}

int32_t *counting(const struct gpu *gpu, size_t count) {
    int32_t *values = test_calloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int32_t)i;
    void *memory = NULL;
    assert_ok(rst_malloc(gpu->queue, RST_MEMORY_DEVICE, count * sizeof *values, &memory));
    assert_ok(rst_memcpy(gpu->queue, memory, values, count * sizeof *values, 0, NULL, NULL));
    assert_ok(rst_queue_wait(gpu->queue));
    test_free(values);
    return memory;
}

int32_t peek(const struct gpu *gpu, const int32_t *element) {
    int32_t value = -1;
    assert_ok(rst_memcpy(gpu->queue, &value, element, sizeof value, 0, NULL, NULL));
    assert_ok(rst_queue_wait(gpu->queue));
    return value;
}

rst_status plan_text(const struct gpu *gpu, const char *text, int64_t length, rst_plan **plan) {
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_I32, 1, &length, NULL);
    rst_input(graph, "i", RST_I32, 1, (int64_t[]){4}, NULL);
    rst_output output = {.expr = rst_parse(graph, text)};
    rst_status status = rst_plan_create(gpu->context, gpu->device, 1, &output, NULL, plan);
    rst_graph_free(graph);
    return status;
}

rst_status submit(rst_queue *queue, rst_plan *plan, void *x, void *i, void *out, rst_event *after,
                  rst_event **event) {
    const rst_buffer buffers[] = {{.data = x}, {.data = i}, {.data = out}};
    rst_arguments arguments = {sizeof arguments, 3, buffers, after != NULL, &after};
    return rst_submit(queue, plan, &arguments, event);
}

rst_kernel_source probe_source(const char *name) {
    static uint32_t spirv[1 << 14];
    FILE *file = fopen("tests/ze_driver/probes.spv", "rb");
    assert_non_null(file);
    rst_kernel_source source = {.size = sizeof source, .name = name, .spirv = spirv};
    source.spirv_bytes = fread(spirv, 1, sizeof spirv, file);
    (void)fclose(file);
    return source;
}
