/* Finds the GPUs and their tiles, and keeps one record for each native device. */
#include "level_zero/plugin.h"

#include <stdio.h>
#include <string.h>

/* Entries beyond these are left unread. A node has at most a few dozen tiles. */
enum { MOST_DRIVERS = 16, MOST_DEVICES = 256, MOST_ENTRIES = 32 };

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static rst_backend_device *_Atomic registry;
static rst_found_device found[MOST_DEVICES];
static size_t found_count;

static rst_status read_extensions(rst_backend_device *device) {
    uint32_t count = 0;
    TRY(check(zeDriverGetExtensionProperties(device->driver, &count, NULL), "list extensions"));
    if (count == 0)
        return RST_OK;
    ze_driver_extension_properties_t *extensions = services->allocate(count, sizeof *extensions);
    if (!extensions)
        return RST_ERROR_MEMORY;
    ze_result_t result = zeDriverGetExtensionProperties(device->driver, &count, extensions);
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(extensions[i].name, ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME) == 0)
            device->has_relaxed_limits = true;
    services->release(extensions);
    return check(result, "list extensions");
}

static rst_status read_identity(rst_backend_device *device) {
    ze_api_version_t api = ZE_API_VERSION_1_0;
    ze_driver_properties_t driver = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    TRY(check(zeDriverGetApiVersion(device->driver, &api), "read the driver's version"));
    TRY(check(zeDriverGetProperties(device->driver, &driver), "read the driver's properties"));
    /* From 1.2 on the timer's rate comes in hertz, and before as a rounded period. */
    bool in_hertz = api >= ZE_API_VERSION_1_2;
    ze_device_properties_t own = {.stype = in_hertz ? ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                                                    : ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    TRY(check(zeDeviceGetProperties(device->handle, &own), "read the device's properties"));

    double resolution = own.timerResolution ? (double)own.timerResolution : 1;
    device->clock.tick_ns = in_hertz ? 1e9 / resolution : resolution;
    device->clock.bits = own.kernelTimestampValidBits;
    device->max_allocation = own.maxMemAllocSize;
    device->has_in_order_lists = api >= ZE_MAKE_VERSION(1, 7);
    memcpy(device->name, own.name, sizeof device->name - 1);
    (void)snprintf(device->version, sizeof device->version, "Level Zero %u.%u, driver %#x",
                   (unsigned)ZE_MAJOR_VERSION(api), (unsigned)ZE_MINOR_VERSION(api),
                   driver.driverVersion);
    /* Not the driver's UUID: Intel's has the time at which the process started it. */
    (void)snprintf(device->target, sizeof device->target, "%x %x:%x " BUILD_FLAGS,
                   driver.driverVersion, own.vendorId, own.deviceId);

    device->info.name = device->name;
    device->info.driver = device->version;
    device->info.vendor = own.vendorId == 0x8086 ? "Intel" : "unknown";
    device->info.type = own.type == ZE_DEVICE_TYPE_GPU   ? RST_DEVICE_GPU
                        : own.type == ZE_DEVICE_TYPE_CPU ? RST_DEVICE_CPU
                                                         : RST_DEVICE_ACCELERATOR;
    device->info.compute_units =
        (int)(own.numSlices * own.numSubslicesPerSlice * own.numEUsPerSubslice);
    return RST_OK;
}

static rst_status read_abilities(rst_backend_device *device) {
    ze_device_module_properties_t modules = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
    ze_device_memory_access_properties_t access = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES};
    device->compute.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES;
    TRY(check(zeDeviceGetComputeProperties(device->handle, &device->compute),
              "read the device's limits"));
    TRY(check(zeDeviceGetModuleProperties(device->handle, &modules), "read the device's features"));
    TRY(check(zeDeviceGetMemoryAccessProperties(device->handle, &access),
              "read the kinds of memory"));
    if (modules.spirvVersionSupported < ZE_MAKE_VERSION(1, 2))
        return services->fail(RST_ERROR_UNSUPPORTED, "level_zero: %s does not run SPIR-V 1.2",
                              device->name);

    const ze_memory_access_cap_flags_t abilities[] = {
        [RST_MEMORY_HOST] = access.hostAllocCapabilities,
        [RST_MEMORY_DEVICE] = access.deviceAllocCapabilities,
        [RST_MEMORY_SHARED] = access.sharedSingleDeviceAllocCapabilities};
    for (int kind = RST_MEMORY_HOST; kind <= RST_MEMORY_SHARED; kind++)
        device->atomic_kinds |= abilities[kind] & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC ? 1U << kind : 0;
    device->has_int64_atomics = modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
    device->flushes_denormals = !(modules.fp32flags & ZE_DEVICE_FP_FLAG_DENORM);
    device->info.max_group_size = (int)device->compute.maxTotalGroupSize;
    device->info.aspects = RST_ASPECT_SPIRV;
    if (modules.flags & ZE_DEVICE_MODULE_FLAG_FP64)
        device->info.aspects |= RST_ASPECT_FP64;
    if (access.sharedSingleDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW)
        device->info.aspects |= RST_ASPECT_SHARED_MEMORY;
    return RST_OK;
}

static uint32_t at_most(uint32_t count, uint32_t most) {
    return count < most ? count : most;
}

static rst_status read_memory_sizes(rst_backend_device *device) {
    ze_device_memory_properties_t memories[MOST_ENTRIES];
    ze_device_cache_properties_t caches[MOST_ENTRIES];
    for (size_t i = 0; i < MOST_ENTRIES; i++) {
        memories[i] =
            (ze_device_memory_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
        caches[i] =
            (ze_device_cache_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES};
    }
    uint32_t count = 0;
    TRY(check(zeDeviceGetMemoryProperties(device->handle, &count, NULL), "list memories"));
    count = at_most(count, MOST_ENTRIES);
    TRY(check(zeDeviceGetMemoryProperties(device->handle, &count, memories), "list memories"));
    count = 0;
    TRY(check(zeDeviceGetCacheProperties(device->handle, &count, NULL), "list caches"));
    count = at_most(count, MOST_ENTRIES);
    TRY(check(zeDeviceGetCacheProperties(device->handle, &count, caches), "list caches"));
    for (size_t i = 0; i < MOST_ENTRIES; i++) {
        device->info.memory_bytes += memories[i].totalSize;
        if (caches[i].cacheSize > device->info.cache_bytes)
            device->info.cache_bytes = caches[i].cacheSize;
    }
    return RST_OK;
}

/* The first group whose flags under `mask` are `wanted`, or `count`. */
static uint32_t find_group(const ze_command_queue_group_properties_t *groups, uint32_t count,
                           uint32_t mask, uint32_t wanted) {
    uint32_t group = 0;
    while (group < count && (groups[group].flags & mask) != wanted)
        group++;
    return group;
}

static rst_status find_engines(rst_backend_device *device) {
    ze_command_queue_group_properties_t groups[MOST_ENTRIES];
    for (size_t i = 0; i < MOST_ENTRIES; i++)
        groups[i] = (ze_command_queue_group_properties_t){
            .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    uint32_t count = 0;
    TRY(check(zeDeviceGetCommandQueueGroupProperties(device->handle, &count, NULL),
              "list engines"));
    count = at_most(count, MOST_ENTRIES);
    TRY(check(zeDeviceGetCommandQueueGroupProperties(device->handle, &count, groups),
              "list engines"));
    const uint32_t computes = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    const uint32_t copies = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    device->compute_group = find_group(groups, count, computes, computes);
    device->copy_group = find_group(groups, count, computes | copies, copies);
    if (device->copy_group == count)
        device->copy_group = device->compute_group;
    if (device->compute_group < count)
        return RST_OK;
    return services->fail(RST_ERROR_UNSUPPORTED, "level_zero: %s has no compute engine",
                          device->name);
}

static rst_status describe(rst_backend_device *device) {
    device->info = (rst_device_info){.size = sizeof device->info, .isa = ""};
    TRY(read_identity(device));
    TRY(read_extensions(device));
    TRY(read_abilities(device));
    TRY(read_memory_sizes(device));
    return find_engines(device);
}

rst_backend_device *known_device(ze_device_handle_t handle) {
    rst_backend_device *device = registry;
    while (device && device->handle != handle)
        device = device->next;
    return device;
}

static rst_status add_device(ze_driver_handle_t driver, ze_device_handle_t handle,
                             rst_backend_device **added) {
    rst_backend_device *device = services->allocate(1, sizeof *device);
    if (!device)
        return RST_ERROR_MEMORY;
    device->driver = driver;
    device->handle = handle;
    rst_status status = describe(device);
    if (status != RST_OK) {
        services->release(device);
        return status;
    }
    device->clock.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    device->next = registry;
    registry = *added = device;
    return RST_OK;
}

rst_status register_device(ze_driver_handle_t driver, ze_device_handle_t handle,
                           rst_found_device *entry) {
    pthread_mutex_lock(&registry_lock);
    rst_backend_device *device = known_device(handle);
    rst_status status = device ? RST_OK : add_device(driver, handle, &device);
    pthread_mutex_unlock(&registry_lock);
    if (status == RST_OK)
        *entry = (rst_found_device){.device = device, .info = &device->info, .platform = driver};
    return status;
}

static rst_status list_gpu(ze_driver_handle_t driver, ze_device_handle_t handle) {
    ze_device_handle_t tiles[MOST_ENTRIES];
    uint32_t count = 0;
    TRY(check(zeDeviceGetSubDevices(handle, &count, NULL), "list tiles"));
    count = at_most(count, MOST_ENTRIES);
    if (count > 0)
        TRY(check(zeDeviceGetSubDevices(handle, &count, tiles), "list tiles"));
    if (found_count + 1 + count > MOST_DEVICES)
        return RST_OK;
    rst_found_device *gpu = &found[found_count];
    TRY(register_device(driver, handle, gpu));
    for (uint32_t i = 0; i < count; i++) {
        TRY(register_device(driver, tiles[i], &gpu[1 + i]));
        gpu[1 + i].parent = gpu->device;
    }
    found_count += 1 + count;
    return RST_OK;
}

/* A device of a kind that cannot run the kernels is passed over. Any other failure ends the search,
 * since leaving a GPU out would give its number to the next one. */
static rst_status list_driver(ze_driver_handle_t driver, rst_status *passed_over) {
    ze_device_handle_t gpus[MOST_DEVICES];
    uint32_t count = 0;
    TRY(check(zeDeviceGet(driver, &count, NULL), "list devices"));
    count = at_most(count, MOST_DEVICES);
    TRY(check(zeDeviceGet(driver, &count, gpus), "list devices"));
    for (uint32_t i = 0; i < count; i++) {
        rst_status status = list_gpu(driver, gpus[i]);
        if (status == RST_ERROR_UNSUPPORTED)
            *passed_over = status;
        else if (status != RST_OK)
            return status;
    }
    return RST_OK;
}

/* zeInitDrivers() of Level Zero 1.10, which older headers and loaders lack. */
struct driver_type {
    uint32_t stype;
    const void *next;
    uint32_t flags;
};
extern ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers,
                                struct driver_type *type) __asm__("zeInitDrivers")
    __attribute__((weak, visibility("default")));

/* SYCL starts the drivers the new way where it can, and the two ways must not be mixed. */
static rst_status start_drivers(uint32_t *count, ze_driver_handle_t drivers[MOST_DRIVERS]) {
    enum { DRIVER_TYPE_DESCRIPTION = 0x20021, GPU_DRIVERS = 1 };
    struct driver_type gpus = {DRIVER_TYPE_DESCRIPTION, NULL, GPU_DRIVERS};
    *count = 0;
    if (init_drivers && init_drivers(count, NULL, &gpus) == ZE_RESULT_SUCCESS && *count > 0) {
        *count = at_most(*count, MOST_DRIVERS);
        return check(init_drivers(count, drivers, &gpus), "list drivers");
    }
    *count = 0;
    TRY(check(zeInit(ZE_INIT_FLAG_GPU_ONLY), "start"));
    TRY(check(zeDriverGet(count, NULL), "list drivers"));
    *count = at_most(*count, MOST_DRIVERS);
    return check(zeDriverGet(count, drivers), "list drivers");
}

rst_status discover(size_t *count, const rst_found_device **devices) {
    ze_driver_handle_t drivers[MOST_DRIVERS];
    uint32_t driver_count = 0;
    TRY(start_drivers(&driver_count, drivers));

    rst_status passed_over = RST_OK;
    found_count = 0;
    for (uint32_t i = 0; i < driver_count; i++)
        TRY(list_driver(drivers[i], &passed_over));
    if (found_count == 0)
        return passed_over != RST_OK
                   ? passed_over
                   : services->fail(RST_ERROR_NO_DEVICE, "level_zero: the driver shows no GPU");
    *count = found_count;
    *devices = found;
    return RST_OK;
}

bool several_devices_known(void) {
    const rst_backend_device *first = registry;
    return first && first->next;
}

void forget_devices(void) {
    while (registry) {
        rst_backend_device *device = registry;
        registry = device->next;
        services->release(device);
    }
}
