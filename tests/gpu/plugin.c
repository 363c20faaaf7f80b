/* What is particular to the OpenCL plugin: native handles, users' kernels, and a failing driver.
 * It runs on the rigged plugin. usage: plugin RIGGED_PLUGIN.so */
#define CL_TARGET_OPENCL_VERSION 300
#include "support/testing.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <restride/native.h>
#include <stdbool.h>

static const char *rigged_path;
static rst_device *device;
static rst_queue *queue;

static int open_queue(void **state) {
    (void)state;
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_PROFILING};
    assert_ok(rst_device_select("opencl:*", &device));
    assert_ok(rst_queue_create(NULL, device, &options, &queue));
    return 0;
}

static int close_queue(void **state) {
    (void)state;
    rst_queue_release(queue);
    return 0;
}

static void adopted_handles_wait_for_the_applications_event(void **state) {
    (void)state;
    rst_native native = {.size = sizeof native};
    assert_ok(rst_queue_get_native(queue, &native));
    cl_device_id id = native.device;
    native.context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    native.queue = clCreateCommandQueueWithProperties(native.context, id, NULL, NULL);
    cl_event gate = clCreateUserEvent(native.context, NULL);

    rst_context *context = NULL;
    rst_device *adopted = NULL;
    rst_queue *ours = NULL;
    rst_event *after = NULL;
    rst_loan transfer = {.size = sizeof transfer, .ownership = RST_TRANSFER};
    assert_ok(rst_context_adopt(&native, &transfer, &context, &adopted));
    assert_ptr_equal(adopted, device);
    assert_int_equal(rst_queue_adopt(NULL, device, native.queue, NULL, NULL, &ours),
                     RST_ERROR_VALUE);
    assert_int_equal(rst_event_import(rst_queue_context(queue), gate, NULL, &after),
                     RST_ERROR_VALUE);
    assert_ok(rst_queue_adopt(context, adopted, native.queue, NULL, NULL, &ours));
    assert_ok(rst_event_import(context, gate, NULL, &after));

    void *memory = NULL;
    void *exported = NULL;
    rst_event *done = NULL;
    char text[] = "through the gate";
    char back[sizeof text] = "";
    assert_ok(rst_malloc(ours, RST_MEMORY_DEVICE, sizeof text, &memory));
    assert_ok(rst_memcpy(ours, memory, text, sizeof text, 1, &after, &done));
    assert_ok(rst_event_get_native(done, &exported));
    assert_int_not_equal(rst_event_get_state(done), RST_EVENT_COMPLETE);
    text[0] = 'T';
    assert_int_equal(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
    assert_int_equal(clEnqueueSVMMemcpy(native.queue, CL_TRUE, back, memory, sizeof back, 1,
                                        &(cl_event){exported}, NULL),
                     CL_SUCCESS);
    assert_string_equal(back, "Through the gate");

    assert_ok(rst_event_wait(done));
    assert_ok(rst_free(ours, memory));
    rst_event_release(done);
    rst_event_release(after);
    rst_queue_release(ours);
    assert_int_equal(clReleaseEvent(gate), CL_SUCCESS);
    assert_int_equal(clReleaseCommandQueue(native.queue), CL_SUCCESS);
    rst_context_release(context);
}

static void a_users_kernel_gets_its_arguments_and_is_timed(void **state) {
    (void)state;
    rst_kernel_source source = {
        .size = sizeof source,
        .name = "ramp",
        .opencl_c = "typedef struct { char start; long step; } line;\n"
                    "kernel void ramp(global int *to, line l, int more) {\n"
                    "    to[get_global_id(0)] = l.start + l.step * get_global_id(0) + more;\n"
                    "}"};
    rst_kernel *kernel = NULL;
    assert_ok(rst_kernel_create(NULL, device, &source, &kernel));
    int32_t values[4] = {0};
    void *memory = NULL;
    assert_ok(rst_malloc(queue, RST_MEMORY_DEVICE, sizeof values, &memory));
    const struct {
        int8_t start;
        int64_t step;
    } line = {3, 10};
    const rst_field fields[] = {{.kind = RST_ARG_I8}, {.kind = RST_ARG_I64}};
    const rst_arg args[] = {{RST_ARG_POINTER, .value = &memory},
                            {RST_ARG_STRUCT, &line, 2, fields},
                            {RST_ARG_I32, .value = &(int32_t){100}}};
    rst_nd_range range = {1, .global = {4}};
    rst_event *done = NULL;
    rst_event_times times = {.size = sizeof times};
    assert_ok(rst_launch(queue, kernel, &range, 3, args, 0, NULL, &done));
    assert_ok(rst_event_get_times(done, &times));
    assert_true(times.start_ns > 0 && times.start_ns < times.end_ns);
    assert_ok(rst_memcpy(queue, values, memory, sizeof values, 0, NULL, NULL));
    assert_ok(rst_queue_wait(queue));
    assert_memory_equal(values, ((int32_t[]){103, 113, 123, 133}), sizeof values);

    rst_status status = rst_launch(queue, kernel, &range, 2, args, 0, NULL, NULL);
    assert_int_equal(status == RST_OK ? rst_queue_wait(queue) : status, RST_ERROR_VALUE);
    assert_non_null(strstr(rst_last_error(), "takes 3 arguments"));
    rst_event_release(done);
    rst_kernel_release(kernel);
    assert_ok(rst_free(queue, memory));

    source.name = "absent";
    assert_int_equal(rst_kernel_create(NULL, device, &source, &kernel), RST_ERROR_VALUE);
    assert_non_null(strstr(rst_last_error(), "no kernel named absent"));
    source.opencl_c = "kernel void absent(global int *to) { *to = undeclared_name; }";
    assert_int_equal(rst_kernel_create(NULL, device, &source, &kernel), RST_ERROR_VALUE);
    assert_non_null(strstr(rst_last_error(), "undeclared_name"));
}

/* Enough inputs for an address table, a check, and staging. */
static rst_status gather_from_many(rst_queue *on) {
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "x", "i"};
    int64_t values[] = {5, 6, 7};
    int64_t indices[] = {2, 0, -2};
    int64_t result[3] = {0};
    rst_array arrays[COUNT_OF(names) + 1];
    const int64_t shape[] = {3};
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        arrays[k] = (rst_array){values, RST_I64, 1, shape, NULL};
    arrays[8].data = indices;
    arrays[9].data = result;
    rst_status status = rst_evaluate(on, "x[i]", COUNT_OF(names), names, arrays, 1, &arrays[9]);
    if (status == RST_OK)
        assert_memory_equal(result, ((int64_t[]){7, 5, 6}), sizeof result);
    return status;
}

static rst_status gather_in_new_context(void) {
    rst_context *context = NULL;
    rst_queue *fresh = NULL;
    rst_status status = rst_context_create(1, &device, &context);
    if (status == RST_OK)
        status = rst_queue_create(context, device, NULL, &fresh);
    if (status == RST_OK)
        status = gather_from_many(fresh);
    if (status != RST_OK)
        assert_non_null(strstr(rst_last_error(), "opencl: "));
    rst_queue_release(fresh);
    rst_context_release(context);
    return status;
}

static void each_driver_call_may_fail(void **state) {
    (void)state;
    void *plugin = dlopen(rigged_path, RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(plugin);
    _Atomic long *countdown = dlsym(plugin, "rigging_countdown");
    assert_non_null(countdown);

    /* Each new context builds the module again, so those go only as far as the first kernel. */
    long call = 0;
    bool is_built = false;
    while (!is_built) {
        *countdown = ++call;
        assert_int_not_equal(gather_in_new_context(), RST_OK);
        is_built = strstr(rst_last_error(), "clCreateKernel");
    }

    long failures = 0;
    for (call = 1, *countdown = 0; *countdown <= 0; call++) {
        assert_ok(gather_from_many(queue));
        *countdown = call;
        rst_status status = gather_from_many(queue);
        assert_true(status == RST_OK || status == RST_ERROR_DEVICE || status == RST_ERROR_MEMORY ||
                    status == RST_ERROR_DEPENDENCY);
        assert_true(status == RST_OK || strstr(rst_last_error(), "opencl: "));
        failures += status != RST_OK;
    }
    *countdown = 0;
    assert_true(failures > 30);
    dlclose(plugin);
}

int main(int argc, char **argv) {
    rigged_path = argv[argc - 1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adopted_handles_wait_for_the_applications_event),
        cmocka_unit_test(a_users_kernel_gets_its_arguments_and_is_timed),
        cmocka_unit_test(each_driver_call_may_fail),
    };
    return cmocka_run_group_tests(tests, open_queue, close_queue);
}
