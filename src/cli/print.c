/* What several commands print on standard output. */
#include "cli/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const type_names[] = {"cpu", "gpu", "accelerator"};

/* The length of the well-formed UTF-8 sequence of several bytes that starts here, or 0. */
static int sequence_length(const unsigned char *text) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*text < 0xc0 || *text > 0xf4)
        return 0;
    int length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    uint32_t code = *text & 0x7fu >> length;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

void print_json_string(const char *before, const char *text) {
    printf("%s%s", before, text ? "\"" : "null");
    if (!text)
        return;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = sequence_length(at);
        if (length)
            fwrite(at, 1, (size_t)length, stdout);
        else if (*at < ' ' || *at >= 0x7f)
            printf("\\u%04x", *at);
        else
            printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
        at += length ? length : 1;
    }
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
