/* Fuzzes selectors, on the mock plugins' devices. Text before a | is the selector, and text after
 * it is ONEAPI_DEVICE_SELECTOR. */
#include "runtime/selector.h"
#include "fuzz/target.h"
#include "runtime/plugin.h"

#include <string.h>

#define VISIBILITY "ONEAPI_DEVICE_SELECTOR"

enum { MOST_DEVICES = 16, LONGEST = 4096 };

static bool is_listed(const rst_device *device, size_t count, rst_device *const *listed) {
    for (; device; device = rst_device_get_info(device)->parent)
        for (size_t k = 0; k < count; k++)
            if (listed[k] == device)
                return true;
    return false;
}

/* A driver is started only if the selector concerns it, so that must never hide a device. */
static void check_shortcut(const char *selector) {
    if (rsti_selector_check(selector, "the selector") != RST_OK)
        return;
    for (const rsti_plugin *plugin = rsti_plugins_found(); plugin; plugin = plugin->next)
        for (const rst_device *device = plugin->devices; device; device = device->next)
            require(rsti_selector_concerns(selector, device->info.backend) ||
                    !rsti_selector_accepts(selector, &device->info, true) ||
                    rsti_selector_discards(selector, &device->info));
}

static void check(const char *selector, const char *visibility) {
    rst_device *listed[MOST_DEVICES], *device;
    size_t count;
    static char setting[LONGEST]; /* setenv() would keep every value */
    snprintf(setting, sizeof setting, VISIBILITY "=%s", visibility);
    putenv(setting);
    rst_status listing = rst_device_list(MOST_DEVICES, listed, &count);
    require(listing == RST_OK || listing == RST_ERROR_SYNTAX);
    require(count >= 1 && count <= MOST_DEVICES);
    require(strcmp(rst_device_get_info(listed[0])->backend, "cpu") == 0);

    rst_status status = rst_device_select(selector, &device);
    require((status == RST_OK) == (device != NULL));
    if (status == RST_OK)
        require(listing != RST_OK || is_listed(device, count, listed));
    else if (status == RST_ERROR_SYNTAX)
        require(strstr(rst_last_error(), "at column"));
    else
        require(status == RST_ERROR_NO_DEVICE && strstr(rst_last_error(), "no device matches"));
    check_shortcut(selector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!rsti_plugins_found()) {
        size_t count;
        setenv("RESTRIDE_PLUGIN_PATH", "tests/runtime/mocks/working:plugins/.libs", 1);
        unsetenv(VISIBILITY);
        unsetenv("RESTRIDE_DEVICE");
        require(rst_device_list(0, NULL, &count) == RST_OK && count == 6);
    }
    char *text = strndup((const char *)data, size), *bar = strchr(text, '|');
    if (bar)
        *bar = '\0';
    check(text, bar ? bar + 1 : "");
    free(text);
    return 0;
}
