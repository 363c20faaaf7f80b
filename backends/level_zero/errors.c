/* Turns the driver's result codes into statuses with messages. */
#include "level_zero/plugin.h"

static const struct meaning {
    ze_result_t result;
    rst_status status;
    const char *text;
} meanings[] = {
    {ZE_RESULT_ERROR_DEVICE_LOST, RST_ERROR_DEVICE, "the device was lost"},
    {ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET, RST_ERROR_DEVICE, "the device needs a reset"},
    {ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE, RST_ERROR_DEVICE, "the device is powered down"},
    {ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, RST_ERROR_MEMORY, "out of host memory"},
    {ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, RST_ERROR_MEMORY, "out of device memory"},
    {ZE_RESULT_ERROR_UNSUPPORTED_SIZE, RST_ERROR_MEMORY, "the size is more than the device allows"},
    {ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, RST_ERROR_DEVICE, "the module does not build"},
    {ZE_RESULT_ERROR_MODULE_LINK_FAILURE, RST_ERROR_DEVICE, "the module does not link"},
    {ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED, RST_ERROR_VALUE, "the module has unresolved imports"},
    {ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS, RST_ERROR_SYSTEM, "permission denied"},
    {ZE_RESULT_ERROR_NOT_AVAILABLE, RST_ERROR_DEVICE, "the device is in use or was removed"},
    {ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE, RST_ERROR_DEVICE,
     "a library of the driver is missing"},
    {ZE_RESULT_ERROR_UNINITIALIZED, RST_ERROR_NO_DEVICE,
     "no driver is installed, or it finds no GPU"},
    {ZE_RESULT_ERROR_UNSUPPORTED_VERSION, RST_ERROR_UNSUPPORTED, "the driver is too old"},
    {ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, RST_ERROR_UNSUPPORTED, "the driver does not support it"},
    {ZE_RESULT_ERROR_INVALID_ARGUMENT, RST_ERROR_VALUE, "the driver rejects an argument"},
    {ZE_RESULT_ERROR_OVERLAPPING_REGIONS, RST_ERROR_VALUE, "the ranges overlap"},
    {ZE_RESULT_ERROR_INVALID_KERNEL_NAME, RST_ERROR_VALUE, "the module has no such kernel"},
    {ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION, RST_ERROR_VALUE,
     "the kernel cannot run in groups of that size"},
    {ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION, RST_ERROR_LIMIT, "the range is too large"},
    {ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE, RST_ERROR_TYPE,
     "the kernel's parameter has another size"},
};

static const struct meaning *meaning_of(ze_result_t result) {
    static const struct meaning unknown = {ZE_RESULT_ERROR_UNKNOWN, RST_ERROR_DEVICE,
                                           "the driver failed"};
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
        if (meanings[i].result == result)
            return &meanings[i];
    return &unknown;
}

rst_status explain_failure(ze_result_t result, const char *action, const char *detail) {
    const struct meaning *meaning = meaning_of(result);
    return services->fail(meaning->status, "level_zero: cannot %s: %s (result %#x)%s%s", action,
                          meaning->text, (unsigned)result, *detail ? ": " : "", detail);
}

rst_status check(ze_result_t result, const char *action) {
    return result == ZE_RESULT_SUCCESS ? RST_OK : explain_failure(result, action, "");
}
