/* Reads from a SPIR-V module what a driver must know: its kernels, and what it needs. */
#ifndef ZE_DRIVER_SPIRV_H
#define ZE_DRIVER_SPIRV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum parameter_kind { PARAMETER_VALUE, PARAMETER_POINTER, PARAMETER_LOCAL };

struct spirv_parameter {
    enum parameter_kind kind;
    size_t size; /* of the argument; 0 for local memory */
};

struct spirv_kernel {
    const char *name; /* inside the module's words */
    uint32_t id, parameter_count, required_group_size[3];
    struct spirv_parameter *parameters;
};

struct spirv_module {
    bool needs_fp64, needs_int64_atomics;
    uint32_t kernel_count;
    struct spirv_kernel *kernels;
};

/* False if the words are not SPIR-V. Either way, the module is to be freed. */
bool read_spirv(struct spirv_module *module, const uint32_t *words, size_t size);
void free_spirv(struct spirv_module *module);

#endif
