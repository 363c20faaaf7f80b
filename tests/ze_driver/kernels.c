/* Kernels: their arguments and geometry, checked against the SPIR-V and the device's limits. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct launch copy_launch(const struct launch *launch) {
    uint32_t count = launch->kernel->signature->parameter_count;
    struct launch copy = *launch;
    copy.arguments = duplicate(launch->arguments, count * sizeof *copy.arguments);
    for (uint32_t i = 0; i < count; i++)
        copy.arguments[i].value = duplicate(copy.arguments[i].value, copy.arguments[i].size);
    return copy;
}

void free_launch(struct launch *launch) {
    for (uint32_t i = 0; i < launch->kernel->signature->parameter_count; i++)
        free(launch->arguments[i].value);
    free(launch->arguments);
}

static void *argument_pointer(const struct launch *launch, uint32_t index) {
    bool is_pointer = launch->kernel->signature->parameters[index].kind == PARAMETER_POINTER;
    return is_pointer ? *(void **)launch->arguments[index].value : NULL;
}

struct allocation *argument_allocation(const struct launch *launch, uint32_t index) {
    void *pointer = argument_pointer(launch, index);
    return pointer ? find_allocation(pointer) : NULL;
}

ze_result_t zeKernelCreate(ze_module_handle_t module, const ze_kernel_desc_t *description,
                           ze_kernel_handle_t *created) {
    BEGIN_CALL();
    check_object(module, KIND_MODULE);
    check_type(description, ZE_STRUCTURE_TYPE_KERNEL_DESC);
    for (uint32_t i = 0; i < module->spirv.kernel_count; i++) {
        const struct spirv_kernel *signature = &module->spirv.kernels[i];
        if (strcmp(signature->name, description->pKernelName) != 0)
            continue;
        ze_kernel_handle_t kernel = *created = new_object(KIND_KERNEL, sizeof *kernel, module);
        kernel->module = module;
        kernel->signature = signature;
        kernel->next_launch = (struct launch){
            .kernel = kernel,
            .arguments = allocate(signature->parameter_count * sizeof(struct argument)),
        };
        return ZE_RESULT_SUCCESS;
    }
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t kernel) {
    BEGIN_RELEASE();
    destroy_object(kernel, KIND_KERNEL);
    free_launch(&kernel->next_launch);
    return injected;
}

ze_result_t zeKernelGetProperties(ze_kernel_handle_t kernel, ze_kernel_properties_t *properties) {
    BEGIN_CALL();
    check_object(kernel, KIND_KERNEL);
    check_type(properties, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
    *properties = (ze_kernel_properties_t){
        .stype = properties->stype,
        .pNext = properties->pNext,
        .numKernelArgs = kernel->signature->parameter_count,
        .requiredGroupSizeX = kernel->signature->required_group_size[0],
        .requiredGroupSizeY = kernel->signature->required_group_size[1],
        .requiredGroupSizeZ = kernel->signature->required_group_size[2],
        .maxSubgroupSize = 16,
        .maxNumSubgroups = settings.max_group_size / 16,
    };
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelGetName(ze_kernel_handle_t kernel, size_t *size, char *name) {
    BEGIN_CALL();
    check_object(kernel, KIND_KERNEL);
    return return_bytes(size, name, kernel->signature->name, strlen(kernel->signature->name) + 1);
}

ze_result_t zeKernelSetIndirectAccess(ze_kernel_handle_t kernel,
                                      ze_kernel_indirect_access_flags_t flags) {
    BEGIN_CALL();
    check_object(kernel, KIND_KERNEL);
    kernel->next_launch.indirect |= flags; /* Intel's driver never clears one */
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
    BEGIN_CALL();
    check_object(kernel, KIND_KERNEL);
    const uint32_t size[3] = {x, y, z};
    const uint32_t *required = kernel->signature->required_group_size;
    if (!x || !y || !z || (uint64_t)x * y > settings.max_group_size / z ||
        (required[0] && memcmp(size, required, sizeof size) != 0))
        return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
    memcpy(kernel->next_launch.group_size, size, sizeof size);
    return ZE_RESULT_SUCCESS;
}

static uint32_t largest_divisor(uint32_t number, uint32_t most) {
    while (number % most != 0)
        most--;
    return most;
}

ze_result_t zeKernelSuggestGroupSize(ze_kernel_handle_t kernel, uint32_t global_x,
                                     uint32_t global_y, uint32_t global_z, uint32_t *x, uint32_t *y,
                                     uint32_t *z) {
    BEGIN_CALL();
    check_object(kernel, KIND_KERNEL);
    *x = largest_divisor(global_x, settings.max_group_size);
    *y = largest_divisor(global_y, settings.max_group_size / *x);
    *z = largest_divisor(global_z, settings.max_group_size / *x / *y);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t kernel, uint32_t index, size_t size,
                                     const void *value) {
    BEGIN_CALL();
    static void *const null_pointer = NULL;
    check_object(kernel, KIND_KERNEL);
    if (index >= kernel->signature->parameter_count)
        return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
    const struct spirv_parameter *parameter = &kernel->signature->parameters[index];
    if (parameter->kind == PARAMETER_LOCAL ? value || size == 0 : size != parameter->size)
        return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
    if (parameter->kind == PARAMETER_VALUE && !value)
        return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
    if (parameter->kind == PARAMETER_POINTER) {
        void *pointer = NULL;
        value = value ? value : &null_pointer;
        memcpy(&pointer, value, sizeof pointer);
        if (pointer && !find_allocation(pointer))
            return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    }
    struct argument *argument = &kernel->next_launch.arguments[index];
    free(argument->value);
    *argument = (struct argument){duplicate(value, size), size};
    kernel->being_set = true;
    kernel->setter = pthread_self();
    return ZE_RESULT_SUCCESS;
}

static void check_pointer(const struct launch *launch, uint32_t index, ze_device_handle_t device) {
    const char *name = launch->kernel->signature->name;
    const struct allocation *allocation = argument_allocation(launch, index);
    if (!allocation)
        misuse("argument %u of %s points to freed memory", index, name);
    if (allocation->type == ZE_MEMORY_TYPE_DEVICE && allocation->device->gpu != device->gpu)
        misuse("argument %u of %s is on another GPU", index, name);
    if (!(allocation->context->gpus >> device->gpu & 1))
        misuse("argument %u of %s is of a context without this GPU", index, name);
    if (allocation->size > settings.max_allocation && !launch->kernel->module->large_buffers)
        misuse("argument %u of %s needs a module built for large buffers", index, name);
}

static ze_result_t check_arguments(const struct launch *launch, ze_device_handle_t device) {
    const struct spirv_kernel *signature = launch->kernel->signature;
    size_t local_bytes = 0;
    size_t value_bytes = 0;
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        if (launch->arguments[i].size == 0)
            misuse("argument %u of %s was never set", i, signature->name);
        if (argument_pointer(launch, i))
            check_pointer(launch, i, device);
        if (signature->parameters[i].kind == PARAMETER_LOCAL)
            local_bytes += launch->arguments[i].size;
        value_bytes += signature->parameters[i].size;
    }
    if (value_bytes > MAX_ARGUMENT_BYTES)
        return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
    return local_bytes > settings.local_memory ? ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
                                               : ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t list,
                                            ze_kernel_handle_t kernel,
                                            const ze_group_count_t *groups,
                                            ze_event_handle_t signal, uint32_t wait_count,
                                            ze_event_handle_t *waits) {
    BEGIN_CALL();
    check_object(list, KIND_LIST);
    check_object(kernel, KIND_KERNEL);
    if (list->stream.group != GROUP_COMPUTE)
        misuse("a copy engine runs no kernels");
    if (kernel->module->context != list->stream.context ||
        kernel->module->device->gpu != list->stream.device->gpu)
        misuse("the kernel was built for another context or GPU");
    if (kernel->being_set && !pthread_equal(kernel->setter, pthread_self()))
        misuse("another thread is setting the arguments of %s", kernel->signature->name);
    kernel->being_set = false;
    if (settings.trace)
        (void)fprintf(stderr, "ze test driver: kernel %s\n", kernel->signature->name);

    struct command command = {.action = DO_LAUNCH, .launch = kernel->next_launch};
    const uint32_t count[3] = {groups->groupCountX, groups->groupCountY, groups->groupCountZ};
    for (int axis = 0; axis < 3; axis++) {
        if (command.launch.group_size[axis] == 0)
            misuse("the group size of %s was never set", kernel->signature->name);
        if (count[axis] == 0 || count[axis] > settings.max_group_count)
            return ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION;
        command.launch.group_count[axis] = count[axis];
    }
    if (command.launch.indirect & ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED)
        list->stream.moves_shared_memory = true;
    ze_result_t result = check_arguments(&command.launch, list->stream.device);
    return result == ZE_RESULT_SUCCESS ? append(list, command, signal, wait_count, waits) : result;
}
