/* What several commands print on standard output. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include <restride.h>

/* `before`, then any bytes as a JSON string, or null for NULL. */
void print_json_string(const char *before, const char *text);

/* The selector that names just this device, such as level_zero:0.1. */
void print_selector(const rst_device *device);

/* One line, or one JSON object. */
void print_device(const rst_device *device);
void print_device_json(const rst_device *device);

#endif
