/* What a simulated GPU says about itself. */
#include "driver.h"

#include <stdio.h>

ze_result_t zeDeviceGetProperties(ze_device_handle_t device, ze_device_properties_t *properties) {
    BEGIN_CALL();
    /* The structure's type chooses the unit of the timer's resolution. */
    bool in_hertz = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    if (!in_hertz)
        check_type(properties, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    *properties = (ze_device_properties_t){
        .stype = properties->stype,
        .pNext = properties->pNext,
        .type = ZE_DEVICE_TYPE_GPU,
        .vendorId = 0x8086,
        .deviceId = settings.fp64 ? 0xfffe : 0xfffd,
        .flags = device->is_subdevice ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0,
        .subdeviceId = device->tile,
        .coreClockRate = 1000,
        .maxMemAllocSize = settings.max_allocation,
        .maxHardwareContexts = 1024,
        .numThreadsPerEU = 8,
        .physicalEUSimdWidth = 8,
        .numEUsPerSubslice = 8,
        .numSubslicesPerSlice = 2,
        .numSlices = device->tile_count ? device->tile_count : 1,
        .timerResolution = in_hertz ? 1000000000 / TICK_NS : TICK_NS,
        .timestampValidBits = settings.timestamp_bits,
        .kernelTimestampValidBits = settings.timestamp_bits,
        .uuid = {{0x86, 0x80, (uint8_t)device->gpu, (uint8_t)(device->is_tile + device->tile)}},
    };
    (void)snprintf(properties->name, sizeof properties->name,
                   device->is_tile ? "Test GPU %u tile %u" : "Test GPU %u", device->gpu,
                   device->tile);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetComputeProperties(ze_device_handle_t device,
                                         ze_device_compute_properties_t *properties) {
    BEGIN_CALL();
    check_type(properties, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
    properties->maxTotalGroupSize = settings.max_group_size;
    properties->maxGroupSizeX = settings.max_group_size;
    properties->maxGroupSizeY = settings.max_group_size;
    properties->maxGroupSizeZ = settings.max_group_size;
    properties->maxGroupCountX = settings.max_group_count;
    properties->maxGroupCountY = settings.max_group_count;
    properties->maxGroupCountZ = settings.max_group_count;
    properties->maxSharedLocalMemory = settings.local_memory;
    properties->numSubGroupSizes = 1;
    properties->subGroupSizes[0] = 16;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t device,
                                        ze_device_module_properties_t *properties) {
    BEGIN_CALL();
    check_type(properties, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
    const ze_device_fp_flags_t ieee = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN |
                                      ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST | ZE_DEVICE_FP_FLAG_FMA;
    *properties = (ze_device_module_properties_t){
        .stype = properties->stype,
        .pNext = properties->pNext,
        .spirvVersionSupported = ZE_MAKE_VERSION(1, 2),
        .flags = (settings.fp64 ? ZE_DEVICE_MODULE_FLAG_FP64 : 0) |
                 (settings.int64_atomics ? ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS : 0),
        .fp32flags = ieee,
        .fp64flags = settings.fp64 ? ieee : 0,
        .maxArgumentsSize = MAX_ARGUMENT_BYTES,
    };
    return ZE_RESULT_SUCCESS;
}

/* The copy engine comes first, to catch a caller that takes group 0 for the compute engine. */
ze_result_t zeDeviceGetCommandQueueGroupProperties(ze_device_handle_t device, uint32_t *count,
                                                   ze_command_queue_group_properties_t *groups) {
    BEGIN_CALL();
    for (uint32_t i = entries_to_fill(count, groups, 2); i-- > 0;) {
        check_type(&groups[i], ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
        groups[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        if (i == GROUP_COMPUTE)
            groups[i].flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        groups[i].maxMemoryFillPatternSize = settings.max_fill_pattern;
        groups[i].numQueues = 1;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t device, uint32_t *count,
                                        ze_device_memory_properties_t *memories) {
    BEGIN_CALL();
    if (entries_to_fill(count, memories, 1)) {
        check_type(memories, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        *memories = (ze_device_memory_properties_t){.stype = memories->stype,
                                                    .pNext = memories->pNext,
                                                    .maxClockRate = 1000,
                                                    .maxBusWidth = 64,
                                                    .totalSize = settings.device_memory,
                                                    .name = "HBM"};
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryAccessProperties(ze_device_handle_t device,
                                              ze_device_memory_access_properties_t *properties) {
    BEGIN_CALL();
    check_type(properties, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
    const ze_memory_access_cap_flags_t atomic =
        ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    properties->hostAllocCapabilities =
        settings.host_atomics ? atomic : ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    properties->deviceAllocCapabilities = atomic;
    properties->sharedSingleDeviceAllocCapabilities = atomic;
    properties->sharedCrossDeviceAllocCapabilities = 0;
    properties->sharedSystemAllocCapabilities = 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCacheProperties(ze_device_handle_t device, uint32_t *count,
                                       ze_device_cache_properties_t *caches) {
    BEGIN_CALL();
    if (entries_to_fill(count, caches, 1)) {
        caches->flags = 0;
        caches->cacheSize = 1 << 20;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetImageProperties(ze_device_handle_t device,
                                       ze_device_image_properties_t *properties) {
    BEGIN_CALL();
    *properties =
        (ze_device_image_properties_t){.stype = properties->stype, .pNext = properties->pNext};
    return ZE_RESULT_SUCCESS;
}
