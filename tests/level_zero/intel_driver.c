/* Intel's own driver, simulating the GPU that intel_driver.sh names. It compiles and validates, but
 * executes nothing, so no result is looked at. */
#include "gpu/launches.h"
#include "level_zero/fixture.h"
#include "level_zero/workloads.h"

static uint32_t kernels_launched, memory_bytes; /* spilled and private, of the latest kernel */

static uint32_t bit_of(ze_kernel_handle_t kernel) {
    char name[128] = "";
    size_t size = sizeof name;
    assert_int_equal(zeKernelGetName(kernel, &size, name), ZE_RESULT_SUCCESS);
    for (uint32_t k = 0; k < RSTI_GPU_KERNEL_COUNT; k++)
        if (strcmp(name, rsti_gpu_kernels[k].name) == 0)
            return UINT32_C(1) << k;
    return 0;
}

/* The plugin's calls of these come here first, so the test sees the plugin's own kernels. */

ze_result_t zeKernelCreate(ze_module_handle_t hModule, const ze_kernel_desc_t *desc,
                           ze_kernel_handle_t *phKernel) {
    __typeof__(zeKernelCreate) *real = dlsym(RTLD_NEXT, "zeKernelCreate");
    ze_kernel_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    assert_int_equal(real(hModule, desc, phKernel), ZE_RESULT_SUCCESS);
    assert_int_equal(zeKernelGetProperties(*phKernel, &properties), ZE_RESULT_SUCCESS);
    memory_bytes = properties.spillMemSize + properties.privateMemSize;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t hCommandList,
                                            ze_kernel_handle_t hKernel,
                                            const ze_group_count_t *pLaunchFuncArgs,
                                            ze_event_handle_t hSignalEvent, uint32_t numWaitEvents,
                                            ze_event_handle_t *phWaitEvents) {
    __typeof__(zeCommandListAppendLaunchKernel) *real =
        dlsym(RTLD_NEXT, "zeCommandListAppendLaunchKernel");
    kernels_launched |= bit_of(hKernel);
    return real(hCommandList, hKernel, pLaunchFuncArgs, hSignalEvent, numWaitEvents, phWaitEvents);
}

/* Since nothing runs, no timestamp is ever ready. Any other answer is a refusal. */
ze_result_t zeEventQueryKernelTimestamp(ze_event_handle_t hEvent,
                                        ze_kernel_timestamp_result_t *dstptr) {
    __typeof__(zeEventQueryKernelTimestamp) *real = dlsym(RTLD_NEXT, "zeEventQueryKernelTimestamp");
    *dstptr = (ze_kernel_timestamp_result_t){0};
    ze_result_t result = real(hEvent, dstptr);
    return result == ZE_RESULT_NOT_READY ? ZE_RESULT_SUCCESS : result;
}

static rst_queue *default_queue(uint64_t flags) {
    rst_queue *queue = NULL;
    assert_ok(rst_queue_create(
        NULL, NULL, &(rst_queue_options){.size = sizeof(rst_queue_options), .flags = flags},
        &queue));
    return queue;
}

/* The kernels of the modules that the device has the features for. */
static uint32_t kernels_supported(rst_queue *queue) {
    rst_native native = {.size = sizeof native};
    ze_device_module_properties_t features = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
    assert_ok(rst_queue_get_native(queue, &native));
    assert_int_equal(zeDeviceGetModuleProperties(native.device, &features), ZE_RESULT_SUCCESS);
    uint32_t kernels = 0;
    for (uint32_t k = 0; k < RSTI_GPU_KERNEL_COUNT; k++) {
        rsti_gpu_module module = rsti_gpu_get_module(rsti_gpu_kernels[k].module);
        uint32_t needs = (module.needs_float64 ? ZE_DEVICE_MODULE_FLAG_FP64 : 0) |
                         (module.needs_int64_atomics ? ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS : 0);
        kernels |= (uint32_t)((features.flags & needs) == needs) << k;
    }
    return kernels;
}

static void the_gpu_is_picked_unasked(void **state) {
    (void)state;
    rst_device *device = NULL;
    assert_ok(rst_device_select(NULL, &device));
    const rst_device_info *info = rst_device_get_info(device);
    assert_string_equal(info->backend, "level_zero");
    assert_string_equal(info->vendor, "Intel");
    assert_int_equal(info->type, RST_DEVICE_GPU);
    assert_true(info->compute_units > 0 && info->memory_bytes > 0);
}

static uint32_t memory_of(rst_queue *queue, rst_kernel_source source) {
    rst_kernel *kernel = NULL;
    memory_bytes = UINT32_MAX;
    assert_ok(rst_kernel_create(NULL, rst_queue_device(queue), &source, &kernel));
    rst_kernel_release(kernel);
    return memory_bytes;
}

static void no_kernel_spills_or_has_private_memory(void **state) {
    (void)state;
    rst_queue *queue = default_queue(0);
    uint32_t supported = kernels_supported(queue);
    for (uint32_t k = 0; k < RSTI_GPU_KERNEL_COUNT; k++) {
        rsti_gpu_module module = rsti_gpu_get_module(rsti_gpu_kernels[k].module);
        rst_kernel_source source = {.size = sizeof source,
                                    .name = rsti_gpu_kernels[k].name,
                                    .spirv = module.spirv,
                                    .spirv_bytes = module.spirv_bytes};
        if ((supported >> k & 1) && memory_of(queue, source) != 0)
            fail_msg("%s has %u bytes of spills and private memory", source.name, memory_bytes);
    }
    /* The driver would tell, of a fresh module and of a cached one. */
    assert_in_range(memory_of(queue, probe_source("hoard")), 4096, 1 << 20);
    assert_in_range(memory_of(queue, probe_source("hoard")), 4096, 1 << 20);
    rst_queue_release(queue);
}

static void a_users_kernel_is_accepted(void **state) {
    (void)state;
    static const rst_field fields[] = {{.kind = RST_ARG_I8}, {.kind = RST_ARG_I64}};
    rst_queue *queue = default_queue(0);
    rst_kernel_source source = probe_source("count");
    rst_kernel *kernel = NULL;
    void *out = NULL;
    assert_ok(rst_kernel_create(NULL, rst_queue_device(queue), &source, &kernel));
    assert_ok(rst_malloc(queue, RST_MEMORY_DEVICE, 20 * 30 * sizeof(int32_t), &out));
    const rst_arg args[] = {{RST_ARG_POINTER, &out, 0, NULL},
                            {RST_ARG_STRUCT, (int64_t[]){1, 1}, 2, fields}};
    assert_ok(rst_launch(queue, kernel, &(rst_nd_range){2, {20, 30}, {0}}, 2, args, 0, NULL, NULL));
    assert_ok(rst_queue_wait(queue));
    assert_ok(rst_free(queue, out));
    rst_kernel_release(kernel);
    rst_queue_release(queue);
}

static void submit_workloads(rst_queue *queue, const rst_buffer *buffers, bool spread) {
    rst_device *device = rst_queue_device(queue);
    for (size_t w = 0; w < workload_count; w++) {
        if (workloads[w].spread != spread)
            continue;
        rst_plan *plan = NULL;
        rst_status status = plan_workload(&workloads[w], device, &plan);
        if (status != RST_OK && !(rst_device_get_info(device)->aspects & RST_ASPECT_FP64)) {
            assert_refused(status, RST_ERROR_UNSUPPORTED, "float64");
            continue;
        }
        assert_ok(status);
        rst_arguments arguments = {sizeof arguments, WORKLOAD_INPUTS + 1, buffers, 0, NULL};
        assert_ok(rst_submit(queue, plan, &arguments, NULL));
        rst_plan_release(plan);
    }
    assert_ok(rst_queue_wait(queue));
}

static void every_kernel_is_accepted_on_every_kind_of_memory(void **state) {
    (void)state;
    static char plain[WORKLOAD_BYTES];
    rst_queue *queue = default_queue(0), *timed = default_queue(RST_QUEUE_PROFILING);
    rst_buffer buffers[] = {{.data = plain}, {0}, {0}, {0}};
    for (size_t b = 1; b <= WORKLOAD_INPUTS; b++) {
        const rst_memory kinds[] = {RST_MEMORY_SHARED, RST_MEMORY_HOST, RST_MEMORY_DEVICE};
        assert_ok(rst_malloc(queue, kinds[b - 1], WORKLOAD_BYTES, &buffers[b].data));
        assert_ok(rst_fill(queue, buffers[b].data, "\0\0\0", 3, WORKLOAD_BYTES / 3, 0, NULL, NULL));
    }
    assert_ok(rst_barrier(queue, 0, NULL, NULL));
    submit_workloads(queue, buffers, false);
    submit_workloads(timed, buffers, false);
    assert_ok(rst_malloc(queue, RST_MEMORY_DEVICE, SPREAD_BYTES, &buffers[0].data));
    submit_workloads(queue, buffers, true);
    assert_int_equal(kernels_launched, kernels_supported(queue));
    for (size_t b = 0; b <= WORKLOAD_INPUTS; b++)
        assert_ok(rst_free(queue, buffers[b].data));
    rst_queue_release(timed);
    rst_queue_release(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gpu_is_picked_unasked),
        cmocka_unit_test(no_kernel_spills_or_has_private_memory),
        cmocka_unit_test(a_users_kernel_is_accepted),
        cmocka_unit_test(every_kernel_is_accepted_on_every_kind_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
