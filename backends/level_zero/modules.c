/* Makes modules from SPIR-V, through the cache of native binaries, and kernels from modules. */
#include "level_zero/cache.h"
#include "level_zero/plugin.h"

static ze_module_handle_t load_cached(const rst_backend_context *context,
                                      const rst_backend_device *device,
                                      const struct cache_key *key) {
    ze_module_desc_t description = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                    .format = ZE_MODULE_FORMAT_NATIVE};
    void *binary = cache_load(key, &description.inputSize);
    if (!binary)
        return NULL;
    description.pInputModule = binary;
    ze_module_handle_t module = NULL;
    ze_result_t result =
        zeModuleCreate(context->handle, device->handle, &description, &module, NULL);
    services->release(binary);
    return result == ZE_RESULT_SUCCESS ? module : NULL;
}

static void store_cached(ze_module_handle_t module, const struct cache_key *key) {
    size_t bytes = 0;
    if (zeModuleGetNativeBinary(module, &bytes, NULL) != ZE_RESULT_SUCCESS || bytes == 0)
        return;
    uint8_t *binary = services->allocate(bytes, 1);
    if (!binary)
        return;
    if (zeModuleGetNativeBinary(module, &bytes, binary) == ZE_RESULT_SUCCESS)
        cache_store(key, binary, bytes);
    services->release(binary);
}

static rst_status explain_build_failure(ze_result_t result, ze_module_build_log_handle_t log) {
    size_t bytes = 0;
    char *text = NULL;
    if (log && zeModuleBuildLogGetString(log, &bytes, NULL) == ZE_RESULT_SUCCESS)
        text = services->allocate(bytes + 1, 1);
    bool has_text = text && zeModuleBuildLogGetString(log, &bytes, text) == ZE_RESULT_SUCCESS;
    rst_status status = explain_failure(result, "compile kernels", has_text ? text : "");
    if (text)
        services->release(text);
    return status;
}

rst_status build_module(const rst_backend_context *context, const rst_backend_device *device,
                        const void *spirv, size_t bytes, ze_module_handle_t *built) {
    const struct cache_key key = {device->target, spirv, bytes};
    *built = load_cached(context, device, &key);
    if (*built)
        return RST_OK;

    ze_module_desc_t description = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                    .format = ZE_MODULE_FORMAT_IL_SPIRV,
                                    .inputSize = bytes,
                                    .pInputModule = spirv,
                                    .pBuildFlags = BUILD_FLAGS};
    ze_module_handle_t module = NULL;
    ze_module_build_log_handle_t log = NULL;
    ze_result_t result =
        zeModuleCreate(context->handle, device->handle, &description, &module, &log);
    rst_status status = result == ZE_RESULT_SUCCESS ? RST_OK : explain_build_failure(result, log);
    if (log)
        (void)zeModuleBuildLogDestroy(log);
    if (status == RST_OK) {
        store_cached(module, &key);
        *built = module;
    }
    return status;
}

rst_status make_kernel(ze_module_handle_t module, const char *name, enum reach reach,
                       ze_kernel_handle_t *made) {
    ze_kernel_desc_t description = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    ze_kernel_handle_t kernel = NULL;
    ze_result_t result = zeKernelCreate(module, &description, &kernel);
    if (result != ZE_RESULT_SUCCESS)
        return explain_failure(result, "make a kernel", name);
    if (reach != REACH_ARGUMENTS)
        result = zeKernelSetIndirectAccess(
            kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                        (reach == REACH_ALL ? ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED : 0));
    if (result == ZE_RESULT_SUCCESS)
        *made = kernel;
    else
        (void)zeKernelDestroy(kernel);
    return check(result, "allow indirect access");
}
