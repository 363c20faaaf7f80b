/* What several commands print on standard output. */
#include "cli/print.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const type_names[] = {"cpu", "gpu", "accelerator"};

void print_json_string(const char *before, const char *text) {
    printf("%s%s", before, text ? "\"" : "null");
    if (!text)
        return;
    rsti_write_json_text(stdout, text);
    putchar('"');
}

void print_selector(const rst_device *device) {
    const rst_device_info *info = rst_device_get_info(device);
    if (info->parent) {
        print_selector(info->parent);
        printf(".%d", info->index);
    } else {
        printf("%s:%d", info->backend, info->index);
    }
}

void print_device(const rst_device *device) {
    const rst_device_info *info = rst_device_get_info(device);
    print_selector(device);
    if (strcmp(info->backend, "cpu") == 0)
        printf("  %s, %d thread%s, instruction set %s\n", info->name, info->compute_units,
               info->compute_units == 1 ? "" : "s", info->isa);
    else
        printf("  %s (%s), %d compute units, %.1f GiB, driver %s\n", info->name,
               type_names[info->type], info->compute_units, (double)info->memory_bytes / (1 << 30),
               info->driver);
}

void print_device_json(const rst_device *device) {
    const rst_device_info *info = rst_device_get_info(device);
    fputs("{\"selector\": \"", stdout);
    print_selector(device);
    print_json_string("\", \"backend\": ", info->backend);
    print_json_string(", \"type\": ", type_names[info->type]);
    print_json_string(", \"name\": ", info->name);
    print_json_string(", \"vendor\": ", info->vendor);
    print_json_string(", \"driver\": ", info->driver);
    print_json_string(", \"isa\": ", info->isa);
    printf(", \"compute_units\": %d, \"memory_bytes\": %" PRIu64 ", \"cache_bytes\": %" PRIu64
           ", \"fp64\": %s}",
           info->compute_units, info->memory_bytes, info->cache_bytes,
           info->aspects & RST_ASPECT_FP64 ? "true" : "false");
}
