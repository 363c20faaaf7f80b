/* The tables through which the loader finds the entry points. Those left out stay NULL, which the
 * loader reports as unsupported. */
#include "driver.h"

#include <level_zero/ze_ddi.h>
#include <string.h>

/* A table is as long as the loader's own version makes it, which may be longer than in our headers.
 * Entries are only ever appended, so a newer one is set by its position. */
static void set_newer_entry(void *table, size_t position, void (*function)(void)) {
    memcpy((char *)table + position * sizeof function, &function, sizeof function);
}

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t *table) {
    table->pfnInit = zeInit;
    if (version >= ZE_MAKE_VERSION(1, 10))
        set_newer_entry(table, 1, (void (*)(void))init_drivers);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t *table) {
    table->pfnGet = zeDriverGet;
    table->pfnGetApiVersion = zeDriverGetApiVersion;
    table->pfnGetProperties = zeDriverGetProperties;
    table->pfnGetExtensionProperties = zeDriverGetExtensionProperties;
    table->pfnGetExtensionFunctionAddress = zeDriverGetExtensionFunctionAddress;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version, ze_device_dditable_t *table) {
    table->pfnGet = zeDeviceGet;
    table->pfnGetSubDevices = zeDeviceGetSubDevices;
    table->pfnGetProperties = zeDeviceGetProperties;
    table->pfnGetComputeProperties = zeDeviceGetComputeProperties;
    table->pfnGetModuleProperties = zeDeviceGetModuleProperties;
    table->pfnGetCommandQueueGroupProperties = zeDeviceGetCommandQueueGroupProperties;
    table->pfnGetMemoryProperties = zeDeviceGetMemoryProperties;
    table->pfnGetMemoryAccessProperties = zeDeviceGetMemoryAccessProperties;
    table->pfnGetCacheProperties = zeDeviceGetCacheProperties;
    table->pfnGetImageProperties = zeDeviceGetImageProperties;
    table->pfnCanAccessPeer = zeDeviceCanAccessPeer;
    table->pfnGetStatus = zeDeviceGetStatus;
    table->pfnGetGlobalTimestamps = zeDeviceGetGlobalTimestamps;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t version, ze_context_dditable_t *table) {
    table->pfnCreate = zeContextCreate;
    table->pfnDestroy = zeContextDestroy;
    table->pfnGetStatus = zeContextGetStatus;
    table->pfnMakeMemoryResident = zeContextMakeMemoryResident;
    table->pfnCreateEx = zeContextCreateEx;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetCommandQueueProcAddrTable(ze_api_version_t version,
                                           ze_command_queue_dditable_t *table) {
    table->pfnCreate = zeCommandQueueCreate;
    table->pfnDestroy = zeCommandQueueDestroy;
    table->pfnExecuteCommandLists = zeCommandQueueExecuteCommandLists;
    table->pfnSynchronize = zeCommandQueueSynchronize;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t version,
                                          ze_command_list_dditable_t *table) {
    table->pfnCreate = zeCommandListCreate;
    table->pfnCreateImmediate = zeCommandListCreateImmediate;
    table->pfnDestroy = zeCommandListDestroy;
    table->pfnClose = zeCommandListClose;
    table->pfnReset = zeCommandListReset;
    table->pfnAppendWriteGlobalTimestamp = zeCommandListAppendWriteGlobalTimestamp;
    table->pfnAppendBarrier = zeCommandListAppendBarrier;
    table->pfnAppendMemoryCopy = zeCommandListAppendMemoryCopy;
    table->pfnAppendMemoryFill = zeCommandListAppendMemoryFill;
    table->pfnAppendSignalEvent = zeCommandListAppendSignalEvent;
    table->pfnAppendWaitOnEvents = zeCommandListAppendWaitOnEvents;
    table->pfnAppendEventReset = zeCommandListAppendEventReset;
    table->pfnAppendLaunchKernel = zeCommandListAppendLaunchKernel;
    if (version >= ZE_MAKE_VERSION(1, 6))
        set_newer_entry(table, 28, (void (*)(void))synchronize_list);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetFenceProcAddrTable(ze_api_version_t version, ze_fence_dditable_t *table) {
    table->pfnCreate = zeFenceCreate;
    table->pfnDestroy = zeFenceDestroy;
    table->pfnHostSynchronize = zeFenceHostSynchronize;
    table->pfnQueryStatus = zeFenceQueryStatus;
    table->pfnReset = zeFenceReset;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t version, ze_event_pool_dditable_t *table) {
    table->pfnCreate = zeEventPoolCreate;
    table->pfnDestroy = zeEventPoolDestroy;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventProcAddrTable(ze_api_version_t version, ze_event_dditable_t *table) {
    table->pfnCreate = zeEventCreate;
    table->pfnDestroy = zeEventDestroy;
    table->pfnHostSignal = zeEventHostSignal;
    table->pfnHostSynchronize = zeEventHostSynchronize;
    table->pfnQueryStatus = zeEventQueryStatus;
    table->pfnHostReset = zeEventHostReset;
    table->pfnQueryKernelTimestamp = zeEventQueryKernelTimestamp;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleProcAddrTable(ze_api_version_t version, ze_module_dditable_t *table) {
    table->pfnCreate = zeModuleCreate;
    table->pfnDestroy = zeModuleDestroy;
    table->pfnGetNativeBinary = zeModuleGetNativeBinary;
    table->pfnGetKernelNames = zeModuleGetKernelNames;
    table->pfnGetProperties = zeModuleGetProperties;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t version,
                                             ze_module_build_log_dditable_t *table) {
    table->pfnDestroy = zeModuleBuildLogDestroy;
    table->pfnGetString = zeModuleBuildLogGetString;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelProcAddrTable(ze_api_version_t version, ze_kernel_dditable_t *table) {
    table->pfnCreate = zeKernelCreate;
    table->pfnDestroy = zeKernelDestroy;
    table->pfnSetGroupSize = zeKernelSetGroupSize;
    table->pfnSuggestGroupSize = zeKernelSuggestGroupSize;
    table->pfnSetArgumentValue = zeKernelSetArgumentValue;
    table->pfnSetIndirectAccess = zeKernelSetIndirectAccess;
    table->pfnGetProperties = zeKernelGetProperties;
    table->pfnGetName = zeKernelGetName;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetMemProcAddrTable(ze_api_version_t version, ze_mem_dditable_t *table) {
    table->pfnAllocShared = zeMemAllocShared;
    table->pfnAllocDevice = zeMemAllocDevice;
    table->pfnAllocHost = zeMemAllocHost;
    table->pfnFree = zeMemFree;
    table->pfnFreeExt = zeMemFreeExt;
    table->pfnGetAllocProperties = zeMemGetAllocProperties;
    table->pfnGetAddressRange = zeMemGetAddressRange;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetPhysicalMemProcAddrTable(ze_api_version_t version,
                                          ze_physical_mem_dditable_t *table) {
    table->pfnCreate = zePhysicalMemCreate;
    table->pfnDestroy = zePhysicalMemDestroy;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetVirtualMemProcAddrTable(ze_api_version_t version,
                                         ze_virtual_mem_dditable_t *table) {
    table->pfnReserve = zeVirtualMemReserve;
    table->pfnMap = zeVirtualMemMap;
    table->pfnUnmap = zeVirtualMemUnmap;
    return ZE_RESULT_SUCCESS;
}
