/* Modules, their build logs and their native binaries. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct _ze_module_build_log_handle_t {
    struct object object;
    char text[1024];
};

/* The "native" binary is the SPIR-V behind this header. */
struct binary {
    uint64_t checksum; /* of all that follows */
    uint32_t built_with_fp64, large_buffers;
    uint32_t spirv[];
};

static uint64_t checksum(const struct binary *binary, size_t size) {
    return hash_bytes(&binary->checksum + 1, size - sizeof binary->checksum);
}

static void wrap_spirv(ze_module_handle_t module, const ze_module_desc_t *description) {
    const char *flags = description->pBuildFlags ? description->pBuildFlags : "";
    module->binary_size = sizeof(struct binary) + description->inputSize;
    struct binary *binary = module->binary = allocate(module->binary_size);
    binary->built_with_fp64 = settings.fp64;
    binary->large_buffers = strstr(flags, "-ze-opt-greater-than-4GB-buffer-required") != NULL;
    memcpy(binary->spirv, description->pInputModule, description->inputSize);
    binary->checksum = checksum(binary, module->binary_size);
    compilations++;
}

static bool take_binary(ze_module_handle_t module, const ze_module_desc_t *description) {
    module->binary_size = description->inputSize;
    struct binary *binary = module->binary =
        duplicate(description->pInputModule, module->binary_size);
    return module->binary_size >= sizeof *binary &&
           binary->checksum == checksum(binary, module->binary_size) &&
           binary->built_with_fp64 == settings.fp64;
}

static ze_result_t build(ze_module_handle_t module, const ze_module_desc_t *description, char *log,
                         size_t log_size) {
    if (description->pConstants && description->pConstants->numConstants)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if (description->format == ZE_MODULE_FORMAT_IL_SPIRV)
        wrap_spirv(module, description);
    else if (!take_binary(module, description))
        return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;

    const struct binary *binary = module->binary;
    size_t size = module->binary_size - sizeof *binary;
    module->large_buffers = binary->large_buffers;
    if (!read_spirv(&module->spirv, binary->spirv, size))
        (void)snprintf(log, log_size, "error: the input is not SPIR-V");
    else if (module->spirv.needs_fp64 && !settings.fp64)
        (void)snprintf(log, log_size, "error: this device has no double type");
    else if (module->spirv.needs_int64_atomics && !settings.int64_atomics)
        (void)snprintf(log, log_size, "error: this device has no 64-bit atomics");
    else
        module->program = build_program(binary->spirv, size, log, log_size);
    return module->program ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
}

static void destroy_module(ze_module_handle_t module) {
    destroy_object(module, KIND_MODULE);
    free_spirv(&module->spirv);
    free(module->binary);
}

ze_result_t zeModuleCreate(ze_context_handle_t context, ze_device_handle_t device,
                           const ze_module_desc_t *description, ze_module_handle_t *created,
                           ze_module_build_log_handle_t *log_wanted) {
    ENTER(__func__);
    if (injected != ZE_RESULT_SUCCESS && injected != ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)
        return injected;
    check_object(context, KIND_CONTEXT);
    check_type(description, ZE_STRUCTURE_TYPE_MODULE_DESC);
    ze_module_handle_t module = new_object(KIND_MODULE, sizeof *module, context);
    module->context = context;
    module->device = device;

    ze_module_build_log_handle_t log = new_object(KIND_LOG, sizeof *log, NULL);
    ze_result_t result = injected;
    if (injected == ZE_RESULT_SUCCESS)
        result = build(module, description, log->text, sizeof log->text);
    else
        (void)snprintf(log->text, sizeof log->text, "error: the build was told to fail");
    if (log_wanted)
        *log_wanted = log;
    else
        destroy_object(log, KIND_LOG);
    if (result == ZE_RESULT_SUCCESS)
        *created = module;
    else
        destroy_module(module);
    return result;
}

ze_result_t zeModuleDestroy(ze_module_handle_t module) {
    BEGIN_RELEASE();
    destroy_module(module);
    return injected;
}

ze_result_t zeModuleGetNativeBinary(ze_module_handle_t module, size_t *size, uint8_t *binary) {
    BEGIN_CALL();
    check_object(module, KIND_MODULE);
    return return_bytes(size, binary, module->binary, module->binary_size);
}

ze_result_t zeModuleGetKernelNames(ze_module_handle_t module, uint32_t *count, const char **names) {
    BEGIN_CALL();
    check_object(module, KIND_MODULE);
    for (uint32_t i = entries_to_fill(count, names, module->spirv.kernel_count); i-- > 0;)
        names[i] = module->spirv.kernels[i].name;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleGetProperties(ze_module_handle_t module, ze_module_properties_t *properties) {
    BEGIN_CALL();
    check_object(module, KIND_MODULE);
    properties->flags = 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t log, size_t *size, char *text) {
    BEGIN_CALL();
    check_object(log, KIND_LOG);
    return return_bytes(size, text, log->text, strlen(log->text) + 1);
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t log) {
    BEGIN_RELEASE();
    destroy_object(log, KIND_LOG);
    return injected;
}
