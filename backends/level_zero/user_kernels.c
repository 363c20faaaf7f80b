/* Users' own SPIR-V kernels. */
#include "level_zero/plugin.h"

#include <stdio.h>
#include <string.h>

enum { SPIRV_MAGIC = 0x07230203, SPIRV_HEADER_BYTES = 20 };

struct rst_backend_kernel {
    rst_backend_context *context;
    ze_module_handle_t module;
    ze_kernel_handle_t handle;
    pthread_mutex_t lock; /* held from setting the arguments to appending the launch */
    ze_kernel_properties_t properties;
    char name[64]; /* for messages */
};

static rst_status check_source(const rst_kernel_source *source) {
    if (!source->spirv || !source->name)
        return services->fail(RST_ERROR_UNSUPPORTED,
                              "level_zero: a kernel needs SPIR-V and the name of its entry point");
    uint32_t magic = 0;
    if (source->spirv_bytes >= SPIRV_HEADER_BYTES && source->spirv_bytes % sizeof magic == 0)
        memcpy(&magic, source->spirv, sizeof magic);
    if (magic != SPIRV_MAGIC)
        return services->fail(RST_ERROR_VALUE,
                              "level_zero: the %zu bytes given for kernel %s are not SPIR-V",
                              source->spirv_bytes, source->name);
    return RST_OK;
}

static rst_status build(rst_backend_kernel *kernel, const rst_backend_device *device,
                        const rst_kernel_source *source) {
    TRY(build_module(kernel->context, device, source->spirv, source->spirv_bytes, &kernel->module));
    /* Its structs and buffers may hold pointers. */
    TRY(make_kernel(kernel->module, source->name, REACH_ALL, &kernel->handle));
    kernel->properties.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES;
    return check(zeKernelGetProperties(kernel->handle, &kernel->properties),
                 "read a kernel's properties");
}

rst_status kernel_create(rst_backend_context *context, rst_backend_device *device,
                         const rst_kernel_source *source, rst_backend_kernel **made) {
    TRY(check_usable(context));
    TRY(check_source(source));
    rst_backend_kernel *kernel = services->allocate(1, sizeof *kernel);
    if (!kernel)
        return RST_ERROR_MEMORY;
    *kernel = (rst_backend_kernel){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
    (void)snprintf(kernel->name, sizeof kernel->name, "%s", source->name);
    rst_status status = build(kernel, device, source);
    if (status == RST_OK)
        *made = kernel;
    else
        kernel_destroy(kernel);
    return status;
}

void kernel_destroy(rst_backend_kernel *kernel) {
    if (kernel->handle && may_release(kernel->context))
        (void)zeKernelDestroy(kernel->handle);
    if (kernel->module && may_release(kernel->context))
        (void)zeModuleDestroy(kernel->module);
    services->release(kernel);
}

/* The driver's advice takes 32-bit sizes. For a longer axis, a divisor stands in for it. */
static uint32_t advisable_size(size_t size) {
    if (size <= UINT32_MAX)
        return (uint32_t)size;
    uint32_t divisor = 1024;
    while (size % divisor != 0)
        divisor--;
    return divisor;
}

static rst_status choose_group(const rst_backend_kernel *kernel, const rst_nd_range *range,
                               uint32_t size[3]) {
    const ze_kernel_properties_t *own = &kernel->properties;
    if (range->local[0] != 0) {
        for (int axis = 0; axis < 3; axis++)
            size[axis] =
                range->local[axis] > UINT32_MAX ? UINT32_MAX : (uint32_t)range->local[axis];
        return RST_OK;
    }
    size[0] = own->requiredGroupSizeX;
    size[1] = own->requiredGroupSizeY;
    size[2] = own->requiredGroupSizeZ;
    if (size[0] != 0)
        return RST_OK;
    return check(zeKernelSuggestGroupSize(kernel->handle, advisable_size(range->global[0]),
                                          advisable_size(range->global[1]),
                                          advisable_size(range->global[2]), &size[0], &size[1],
                                          &size[2]),
                 "choose a group size");
}

static rst_status set_geometry(const rst_backend_kernel *kernel, const rst_backend_device *device,
                               const rst_nd_range *range, ze_group_count_t *groups) {
    const ze_device_compute_properties_t *limits = &device->compute;
    const uint32_t most[3] = {limits->maxGroupCountX, limits->maxGroupCountY,
                              limits->maxGroupCountZ};
    uint32_t size[3];
    uint32_t count[3];
    uint32_t room = limits->maxTotalGroupSize;
    TRY(choose_group(kernel, range, size));
    for (int axis = 0; axis < 3; axis++) {
        if (size[axis] == 0 || range->global[axis] % size[axis] != 0)
            return services->fail(
                RST_ERROR_VALUE,
                "level_zero: kernel %s: groups of %u do not divide %zu in dimension %d",
                kernel->name, size[axis], range->global[axis], axis);
        room /= size[axis];
        if (room == 0)
            return services->fail(RST_ERROR_LIMIT,
                                  "level_zero: kernel %s: a group may have at most %u work-items",
                                  kernel->name, limits->maxTotalGroupSize);
        if (range->global[axis] / size[axis] > most[axis])
            return services->fail(
                RST_ERROR_LIMIT,
                "level_zero: kernel %s: dimension %d has %zu groups, and the device allows %u",
                kernel->name, axis, range->global[axis] / size[axis], most[axis]);
        count[axis] = (uint32_t)(range->global[axis] / size[axis]);
    }
    *groups = (ze_group_count_t){count[0], count[1], count[2]};
    return check(zeKernelSetGroupSize(kernel->handle, size[0], size[1], size[2]),
                 "set the group size");
}

/* Newer drivers take any pointer, and the device then faults on plain memory. */
static rst_status check_pointer(const rst_backend_queue *queue, const rst_backend_kernel *kernel,
                                size_t index, const void *value) {
    void *pointer = NULL;
    rst_memory kind = RST_MEMORY_PLAIN;
    memcpy(&pointer, value, sizeof pointer);
    TRY(check_reachable(queue, pointer, &kind));
    if (pointer && kind == RST_MEMORY_PLAIN)
        return services->fail(RST_ERROR_VALUE,
                              "level_zero: argument %zu of kernel %s points to plain host memory, "
                              "which the device cannot reach",
                              index, kernel->name);
    return RST_OK;
}

static rst_status set_arguments(const rst_backend_queue *queue, const rst_command *command) {
    const rst_backend_kernel *kernel = command->kernel;
    if (command->n_args != kernel->properties.numKernelArgs)
        return services->fail(RST_ERROR_VALUE, "level_zero: kernel %s takes %u arguments, not %zu",
                              kernel->name, kernel->properties.numKernelArgs, command->n_args);
    for (uint32_t i = 0; i < command->n_args; i++) {
        const rst_command_arg *given = &command->args[i];
        if (given->arg.kind == RST_ARG_POINTER)
            TRY(check_pointer(queue, kernel, i, given->arg.value));
        ze_result_t result =
            zeKernelSetArgumentValue(kernel->handle, i, given->bytes, given->arg.value);
        if (result != ZE_RESULT_SUCCESS) {
            char action[128];
            (void)snprintf(action, sizeof action, "pass %zu bytes as argument %u of kernel %s",
                           given->bytes, i, kernel->name);
            return check(result, action);
        }
    }
    return RST_OK;
}

static rst_status set_and_launch(struct batch *batch, const rst_command *command) {
    ze_group_count_t groups;
    TRY(set_geometry(command->kernel, batch->queue->member->device, command->range, &groups));
    TRY(set_arguments(batch->queue, command));
    return append_launch(batch, command->kernel->handle, &groups, true);
}

rst_status append_user_kernel(struct batch *batch, const rst_command *command) {
    pthread_mutex_lock(&command->kernel->lock);
    rst_status status = set_and_launch(batch, command);
    pthread_mutex_unlock(&command->kernel->lock);
    return status;
}
