/* The selftest of the kernels with 64-bit addresses. */
#ifndef CLI_FAR_CHECK_H
#define CLI_FAR_CHECK_H

#include <restride.h>

#include <stdbool.h>

/* Prints the rest of a line of the table, which says so if the device cannot allocate enough. */
bool check_far_addresses(rst_device *device);

#endif
