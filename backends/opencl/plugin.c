/* The OpenCL backend's entry point, and the wording of the driver's errors. */
#include "opencl.h"

const rst_services *services;

#define NAMED(code)                                                                                \
    { code, #code }

static const struct {
    cl_int code;
    const char *name;
} error_names[] = {
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_COMPILER_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_DEVICE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_KERNEL_NAME),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_WORK_ITEM_SIZE),
    NAMED(CL_INVALID_EVENT),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_BUFFER_SIZE),
};

static rst_status status_of(cl_int code) {
    switch (code) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:
        return RST_ERROR_MEMORY;
    case CL_INVALID_KERNEL_NAME:
    case CL_INVALID_ARG_VALUE:
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
        return RST_ERROR_VALUE;
    default:
        return RST_ERROR_DEVICE;
    }
}

rst_status checked(cl_int code, const char *call) {
    if (code == CL_SUCCESS)
        return RST_OK;
    for (size_t i = 0; i < sizeof error_names / sizeof *error_names; i++)
        if (error_names[i].code == code)
            return services->fail(status_of(code), "opencl: %s failed with %s", call,
                                  error_names[i].name);
    return services->fail(RST_ERROR_DEVICE, "opencl: %s failed with error %d", call, code);
}

const rst_backend *rst_backend_entry(const rst_services *given) {
    static const rst_backend table = {
        .abi = RST_BACKEND_ABI,
        .size = sizeof table,
        .name = "opencl",
        .records = RSTI_GPU_RECORDS,
        .discover = discover,
        .shut_down = forget_devices,
        .context_create = context_create,
        .context_adopt = context_adopt,
        .context_destroy = context_destroy,
        .queue_create = queue_create,
        .queue_get_native = queue_get_native,
        .queue_destroy = queue_destroy,
        .memory_allocate = memory_allocate,
        .memory_query = memory_query,
        .memory_free = memory_free,
        .kernel_create = kernel_create,
        .kernel_destroy = kernel_destroy,
        .plan_create = plan_create,
        .plan_describe = plan_describe,
        .plan_destroy = plan_destroy,
        .enqueue = enqueue,
        .event_import = event_import,
        .event_poll = event_poll,
        .event_get_native = event_get_native,
        .event_destroy = event_destroy,
        .priority = 10,
    };
    services = given;
    return &table;
}
