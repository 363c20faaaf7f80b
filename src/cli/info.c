/* restride info: the plugins, the devices and the settings. */
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct survey {
    size_t count;
    rst_device **devices;
    rst_device *chosen; /* NULL, with the failure recorded, if there is no default device */
} survey;

static void print_text(const survey *found) {
    printf("restride %s\n\nPlugins\n", rst_version());
    const rst_plugin_info *plugin;
    for (size_t i = 0; (plugin = rst_plugin_get_info(i)); i++) {
        const char *no_path = plugin->skipped ? "not found" : "built in";
        printf("  %-12s%s\n", plugin->name, *plugin->path ? plugin->path : no_path);
        if (plugin->skipped)
            printf("  %-12sskipped: %s\n", "", plugin->skipped);
    }

    puts("\nDevices (* is the default)");
    for (size_t i = 0; i < found->count; i++) {
        fputs(found->devices[i] == found->chosen ? "* " : "  ", stdout);
        print_device(found->devices[i]);
    }
    if (!found->chosen)
        printf("  no default: %s\n", failure_message());

    puts("\nEnvironment");
    const rst_setting_info *setting;
    for (size_t i = 0; (setting = rst_setting_get_info(i)); i++) {
        const char *value = getenv(setting->name);
        printf("  %s%s%s\n      %s\n", setting->name, value ? "=" : "", value ? value : "",
               setting->help);
    }
}

static void print_json_devices(const survey *found) {
    const rst_device_info *cpu = NULL;
    fputs(" \"devices\": [", stdout);
    for (size_t i = 0; i < found->count; i++) {
        fputs(i ? ",\n  " : "\n  ", stdout);
        print_device_json(found->devices[i]);
        if (strcmp(rst_device_get_info(found->devices[i])->backend, "cpu") == 0)
            cpu = rst_device_get_info(found->devices[i]);
    }
    printf("],\n \"default_device\": %s", found->chosen ? "\"" : "null");
    if (found->chosen) {
        print_selector(found->chosen);
        putchar('"');
    }
    printf(",\n \"threads\": %d", cpu ? cpu->compute_units : 0);
    print_json_string(",\n \"isa\": ", cpu ? cpu->isa : NULL);
}

static void print_json(const survey *found) {
    print_json_string("{\"version\": ", rst_version());
    fputs(",\n \"plugins\": [", stdout);
    const rst_plugin_info *plugin;
    for (size_t i = 0; (plugin = rst_plugin_get_info(i)); i++) {
        print_json_string(i ? ",\n  {\"name\": " : "\n  {\"name\": ", plugin->name);
        print_json_string(", \"path\": ", plugin->path);
        print_json_string(", \"skipped\": ", plugin->skipped);
        putchar('}');
    }
    puts("],");
    print_json_devices(found);
    fputs(",\n \"environment\": [", stdout);
    const rst_setting_info *setting;
    for (size_t i = 0; (setting = rst_setting_get_info(i)); i++) {
        print_json_string(i ? ",\n  {\"name\": " : "\n  {\"name\": ", setting->name);
        print_json_string(", \"value\": ", getenv(setting->name));
        print_json_string(", \"help\": ", setting->help);
        putchar('}');
    }
    puts("]}");
}

bool command_info(const options *line) {
    survey found = {0};
    if (!succeeded(rst_device_list(0, NULL, &found.count)))
        return false;
    found.devices = calloc(found.count + 1, sizeof(rst_device *));
    if (!found.devices)
        return memory_failure();
    bool ok = succeeded(rst_device_list(found.count, found.devices, &found.count));
    if (ok) {
        if (!succeeded(rst_device_select(NULL, &found.chosen)))
            found.chosen = NULL;
        (line->given & OPTION_JSON ? print_json : print_text)(&found);
    }
    free(found.devices);
    return ok;
}
