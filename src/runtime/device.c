/* The core's record of each device that a backend has enumerated or adopted. */
#include "base/alloc.h"
#include "runtime/plugin.h"

#include <stdlib.h>
#include <string.h>

const rst_device_info *rst_device_get_info(const rst_device *device) {
    return device ? &device->info : NULL;
}

rst_device *rsti_device_find(const rsti_plugin *plugin, const rst_backend_device *native) {
    rst_device *device = plugin->devices;
    while (device && device->native != native)
        device = device->next;
    return device;
}

rst_device *rsti_device_enrol(rsti_plugin *plugin, const rst_found_device *found,
                              rst_device **spare) {
    rst_device *device = rsti_device_find(plugin, found->device);
    if (device)
        return device;
    device = *spare;
    *spare = NULL;
    rst_device_info *info = &device->info;
    memcpy(info, found->info, found->info->size < sizeof *info ? found->info->size : sizeof *info);
    const char **texts[] = {&info->name, &info->vendor, &info->driver, &info->isa};
    for (size_t k = 0; k < sizeof texts / sizeof *texts; k++)
        if (!*texts[k])
            *texts[k] = "";
    info->size = sizeof *info;
    info->backend = plugin->info.name;
    info->index = -1;
    info->parent = NULL;
    device->plugin = plugin;
    device->native = found->device;
    device->platform = found->platform;
    device->next = plugin->devices;
    plugin->devices = device;
    return device;
}

static rst_status list_devices(rsti_plugin *plugin, size_t count, const rst_found_device *found) {
    rst_device **listed = rsti_allocate(count, sizeof(rst_device *));
    if (!listed)
        return RST_ERROR_MEMORY;
    for (size_t k = 0; k < count; k++) {
        rst_device *spare = rsti_allocate(1, sizeof *spare);
        if (!spare) {
            free(listed);
            return RST_ERROR_MEMORY;
        }
        listed[k] = rsti_device_enrol(plugin, &found[k], &spare);
        free(spare);
        rst_device_info *info = &listed[k]->info;
        info->parent = found[k].parent ? rsti_device_find(plugin, found[k].parent) : NULL;
        info->index = 0;
        for (size_t earlier = 0; earlier < k; earlier++)
            info->index += found[earlier].parent == found[k].parent;
    }
    plugin->listed = listed;
    plugin->n_listed = count;
    return RST_OK;
}

rst_status rsti_plugin_discover(rsti_plugin *plugin) {
    if (plugin->discovered || !rsti_plugin_load(plugin))
        return RST_OK;
    rst_status status = RST_OK;
    if (!plugin->found) {
        plugin->started = true;
        const rst_found_device *found = NULL;
        status = plugin->backend.discover(&plugin->n_found, &found);
        if (status == RST_OK && plugin->n_found == 0)
            status = rsti_fail(RST_ERROR_NO_DEVICE, "it found no device");
        plugin->found = status == RST_OK ? found : NULL;
    }
    if (status == RST_OK)
        status = list_devices(plugin, plugin->n_found, plugin->found);
    if (status != RST_OK)
        rsti_plugin_skip(plugin);
    plugin->discovered = status != RST_ERROR_MEMORY;
    return plugin->discovered ? RST_OK : status;
}
