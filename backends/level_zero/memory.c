/* Host, device and shared memory, and who can reach a pointer. */
#include "level_zero/plugin.h"

#include <inttypes.h>
#include <stdio.h>

enum { ALIGNMENT = 64 };

rst_status memory_allocate(rst_backend_context *context, rst_backend_device *device,
                           rst_memory kind, size_t bytes, void **pointer) {
    TRY(check_usable(context));
    const ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        .stype = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
        .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    bool large = bytes > device->max_allocation;
    if (large && !device->has_relaxed_limits)
        return services->fail(
            RST_ERROR_MEMORY,
            "level_zero: cannot allocate %zu bytes: the driver allows at most %" PRIu64 " at once",
            bytes, device->max_allocation);
    ze_device_mem_alloc_desc_t on_device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                            .pNext = large ? &relaxed : NULL};
    ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC,
                                        .pNext = on_device.pNext};

    ze_result_t result;
    if (kind == RST_MEMORY_DEVICE)
        result = zeMemAllocDevice(context->handle, &on_device, bytes, ALIGNMENT, device->handle,
                                  pointer);
    else if (kind == RST_MEMORY_SHARED)
        result = zeMemAllocShared(context->handle, &on_device, &on_host, bytes, ALIGNMENT,
                                  device->handle, pointer);
    else
        result = zeMemAllocHost(context->handle, &on_host, bytes, ALIGNMENT, pointer);
    if (result == ZE_RESULT_SUCCESS)
        return RST_OK;
    *pointer = NULL;
    char action[48];
    (void)snprintf(action, sizeof action, "allocate %zu bytes", bytes);
    return check(result, action);
}

rst_status memory_free(rst_backend_context *context, void *pointer) {
    TRY(check_usable(context));
    return check(zeMemFree(context->handle, pointer), "free memory");
}

static rst_status classify(const rst_backend_context *context, const void *pointer,
                           rst_memory *kind, ze_device_handle_t *owner) {
    ze_memory_allocation_properties_t properties = {
        .stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    *owner = NULL;
    if (pointer)
        TRY(check(zeMemGetAllocProperties(context->handle, pointer, &properties, owner),
                  "classify a pointer"));
    *kind = properties.type == ZE_MEMORY_TYPE_DEVICE   ? RST_MEMORY_DEVICE
            : properties.type == ZE_MEMORY_TYPE_SHARED ? RST_MEMORY_SHARED
            : properties.type == ZE_MEMORY_TYPE_HOST   ? RST_MEMORY_HOST
                                                       : RST_MEMORY_PLAIN;
    return RST_OK;
}

rst_status memory_query(rst_backend_context *context, const void *pointer, rst_pointer_info *info,
                        rst_backend_device **device) {
    TRY(check_usable(context));
    ze_device_handle_t owner = NULL;
    TRY(classify(context, pointer, &info->kind, &owner));
    info->base = NULL;
    info->bytes = 0;
    *device = info->kind == RST_MEMORY_DEVICE || info->kind == RST_MEMORY_SHARED
                  ? known_device(owner)
                  : NULL;
    if (info->kind == RST_MEMORY_PLAIN)
        return RST_OK;
    return check(zeMemGetAddressRange(context->handle, pointer, &info->base, &info->bytes),
                 "find an allocation");
}

rst_status check_reachable(const rst_backend_queue *queue, const void *pointer, rst_memory *kind) {
    /* An adopted context may hold devices that the plugin has never seen. */
    if (!kind && !several_devices_known() && !queue->context->adopted)
        return RST_OK;
    const rst_backend_device *device = queue->member->device;
    rst_memory unwanted = RST_MEMORY_PLAIN;
    kind = kind ? kind : &unwanted;
    ze_device_handle_t owner = NULL;
    TRY(classify(queue->context, pointer, kind, &owner));
    if (*kind != RST_MEMORY_DEVICE || !owner || owner == device->handle)
        return RST_OK;
    ze_bool_t reachable = 0;
    TRY(check(zeDeviceCanAccessPeer(device->handle, owner, &reachable), "ask for peer access"));
    return reachable
               ? RST_OK
               : services->fail(RST_ERROR_UNSUPPORTED,
                                "level_zero: %p is memory of another GPU, which %s cannot reach",
                                pointer, device->name);
}
