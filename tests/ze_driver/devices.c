/* The driver, its contexts, and which GPUs and tiles it shows. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct _ze_driver_handle_t {
    bool started;
    struct _ze_device_handle_t gpus[MAX_GPUS], tiles[MAX_GPUS][MAX_TILES];
    ze_device_handle_t roots[MAX_GPUS * MAX_TILES];
    uint32_t root_count;
} the_driver;

/* Whether ZE_AFFINITY_MASK, a list of "DEVICE" and "DEVICE.TILE", lets a tile through. */
static bool mask_allows(uint32_t device, uint32_t tile) {
    const char *term = getenv("ZE_AFFINITY_MASK");
    if (!term || !*term)
        return true;
    for (;;) {
        char *end = NULL;
        bool matches = strtoul(term, &end, 10) == device && end != term;
        if (*end == '.' && strtoul(end + 1, &end, 10) != tile)
            matches = false;
        if (matches || *end != ',')
            return matches;
        term = end + 1;
    }
}

/* In the flat hierarchy tiles are the devices, and the mask counts them. */
static void show_gpu(uint32_t index, bool flat) {
    ze_device_handle_t gpu = &the_driver.gpus[index];
    gpu->gpu = index;
    for (uint32_t t = 0; t < settings.tiles; t++) {
        ze_device_handle_t tile = &the_driver.tiles[index][t];
        *tile = (struct _ze_device_handle_t){.gpu = index, .tile = t, .is_tile = true};
        if (flat && mask_allows(index * settings.tiles + t, 0))
            the_driver.roots[the_driver.root_count++] = tile;
        if (!flat && mask_allows(index, t)) {
            tile->is_subdevice = true;
            gpu->tiles[gpu->tile_count++] = tile;
        }
    }
    if (gpu->tile_count == 1) {
        /* A GPU masked down to one tile appears as that tile, with no sub-devices. */
        gpu = gpu->tiles[0];
        gpu->is_subdevice = false;
    } else if (settings.tiles ? gpu->tile_count == 0 : !mask_allows(index, 0)) {
        return;
    }
    the_driver.roots[the_driver.root_count++] = gpu;
}

static ze_result_t start_driver(void) {
    const char *hierarchy = getenv("ZE_FLAT_DEVICE_HIERARCHY");
    for (uint32_t gpu = 0; !the_driver.started && gpu < settings.gpus; gpu++)
        show_gpu(gpu, hierarchy && strcmp(hierarchy, "COMPOSITE") != 0);
    the_driver.started = true;
    return the_driver.root_count ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

static ze_result_t list_driver(uint32_t *count, ze_driver_handle_t *drivers) {
    if (!the_driver.root_count)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    if (entries_to_fill(count, drivers, 1))
        drivers[0] = &the_driver;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeInit(ze_init_flags_t flags) {
    BEGIN_CALL();
    return flags == ZE_INIT_FLAG_VPU_ONLY ? ZE_RESULT_ERROR_UNINITIALIZED : start_driver();
}

ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, void *description) {
    BEGIN_CALL_NAMED("zeInitDrivers");
    (void)description;
    (void)start_driver();
    return list_driver(count, drivers);
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
    BEGIN_CALL();
    return list_driver(count, drivers);
}

ze_result_t zeDriverGetApiVersion(ze_driver_handle_t driver, ze_api_version_t *version) {
    BEGIN_CALL();
    *version = (ze_api_version_t)settings.api_version;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t driver, ze_driver_properties_t *properties) {
    BEGIN_CALL();
    /* Like Intel's, it differs from one run to the next. */
    properties->uuid = (ze_driver_uuid_t){0};
    (void)snprintf((char *)properties->uuid.id, sizeof properties->uuid.id, "%d", (int)getpid());
    properties->driverVersion = (uint32_t)number_setting("ZE_TEST_DRIVER_VERSION", 0x01037000);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t driver, uint32_t *count,
                                           ze_driver_extension_properties_t *extensions) {
    BEGIN_CALL();
    if (entries_to_fill(count, extensions, settings.relaxed_limits ? 1 : 0))
        extensions[0] = (ze_driver_extension_properties_t){
            ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_RELAXED_ALLOCATION_LIMITS_EXP_VERSION_1_0};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t driver, const char *name,
                                                void **function) {
    BEGIN_CALL();
    *function = NULL;
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t list_devices(uint32_t *count, ze_device_handle_t *devices,
                                const ze_device_handle_t *all, uint32_t available) {
    for (uint32_t i = entries_to_fill(count, devices, available); i-- > 0;)
        devices[i] = all[i];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *devices) {
    BEGIN_CALL();
    return list_devices(count, devices, driver->roots, driver->root_count);
}

ze_result_t zeDeviceGetSubDevices(ze_device_handle_t device, uint32_t *count,
                                  ze_device_handle_t *tiles) {
    BEGIN_CALL();
    return list_devices(count, tiles, device->tiles, device->tile_count);
}

ze_result_t zeDeviceCanAccessPeer(ze_device_handle_t device, ze_device_handle_t peer,
                                  ze_bool_t *value) {
    BEGIN_CALL();
    *value = device->gpu == peer->gpu;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetStatus(ze_device_handle_t device) {
    BEGIN_CALL();
    return ZE_RESULT_SUCCESS;
}

uint64_t device_ticks(void) {
    return now_ns() / TICK_NS & ((UINT64_C(1) << settings.timestamp_bits) - 1);
}

ze_result_t zeDeviceGetGlobalTimestamps(ze_device_handle_t device, uint64_t *host_time,
                                        uint64_t *device_time) {
    BEGIN_CALL();
    *host_time = now_ns();
    *device_time = device_ticks();
    return ZE_RESULT_SUCCESS;
}

/* With no devices named, it spans all. */
static ze_result_t new_context(const ze_context_desc_t *description, uint32_t count,
                               const ze_device_handle_t *devices, ze_context_handle_t *context) {
    check_type(description, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
    *context = new_object(KIND_CONTEXT, sizeof **context, NULL);
    for (uint32_t i = 0; i < (count ? count : the_driver.root_count); i++)
        (*context)->gpus |= UINT64_C(1) << (count ? devices : the_driver.roots)[i]->gpu;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t driver, const ze_context_desc_t *description,
                            ze_context_handle_t *context) {
    BEGIN_CALL();
    return new_context(description, 0, NULL, context);
}

ze_result_t zeContextCreateEx(ze_driver_handle_t driver, const ze_context_desc_t *description,
                              uint32_t device_count, ze_device_handle_t *devices,
                              ze_context_handle_t *context) {
    BEGIN_CALL();
    return new_context(description, device_count, devices, context);
}

void check_member(ze_context_handle_t context, ze_device_handle_t device) {
    check_object(context, KIND_CONTEXT);
    if (device && !(context->gpus >> device->gpu & 1))
        misuse("GPU %u is not in the context", device->gpu);
}

ze_result_t zeContextGetStatus(ze_context_handle_t context) {
    BEGIN_CALL();
    check_object(context, KIND_CONTEXT);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextDestroy(ze_context_handle_t context) {
    BEGIN_RELEASE();
    destroy_object(context, KIND_CONTEXT);
    return injected;
}
