/* The kernels' names, and the modules that the build has embedded. */
#include "builder.h"

#define DECLARE_MODULE(name)                                                                       \
    extern const unsigned char rsti_gpu_##name##_spv[], rsti_gpu_##name##_joined[];                \
    extern const size_t rsti_gpu_##name##_spv_bytes, rsti_gpu_##name##_joined_bytes

#define MODULE(name, ...)                                                                          \
    ((rsti_gpu_module){#name, rsti_gpu_##name##_spv, rsti_gpu_##name##_spv_bytes,                  \
                       (const char *)rsti_gpu_##name##_joined, rsti_gpu_##name##_joined_bytes,     \
                       __VA_ARGS__})

DECLARE_MODULE(main);
DECLARE_MODULE(float64);
DECLARE_MODULE(atomic64);
DECLARE_MODULE(compute32);
DECLARE_MODULE(compute64);
DECLARE_MODULE(compute_float64);

rsti_gpu_module rsti_gpu_get_module(uint32_t module) {
    const rsti_gpu_module modules[RSTI_GPU_MODULE_COUNT] = {
        [RSTI_GPU_MODULE_MAIN] = MODULE(main, false, false),
        [RSTI_GPU_MODULE_FLOAT64] = MODULE(float64, true, false),
        [RSTI_GPU_MODULE_ATOMIC64] = MODULE(atomic64, false, true),
        [RSTI_GPU_MODULE_COMPUTE32] = MODULE(compute32, false, false),
        [RSTI_GPU_MODULE_COMPUTE64] = MODULE(compute64, false, false),
        [RSTI_GPU_MODULE_COMPUTE_FLOAT64] = MODULE(compute_float64, true, false),
    };
    return modules[module];
}

const rsti_gpu_kernel rsti_gpu_kernels[RSTI_GPU_KERNEL_COUNT] = {
    [KERNEL_COPY32] = {"copy32", RSTI_GPU_MODULE_MAIN},
    [KERNEL_COPY64] = {"copy64", RSTI_GPU_MODULE_MAIN},
    [KERNEL_GATHER32] = {"gather32", RSTI_GPU_MODULE_MAIN},
    [KERNEL_GATHER64] = {"gather64", RSTI_GPU_MODULE_MAIN},
    [KERNEL_MAP32] = {"map32", RSTI_GPU_MODULE_MAIN},
    [KERNEL_MAP64] = {"map64", RSTI_GPU_MODULE_MAIN},
    [KERNEL_TILE] = {"tile", RSTI_GPU_MODULE_MAIN},
    [KERNEL_CHECK] = {"check", RSTI_GPU_MODULE_MAIN},
    [KERNEL_CLAIM] = {"claim", RSTI_GPU_MODULE_MAIN},
    [KERNEL_ASSIGN] = {"assign", RSTI_GPU_MODULE_MAIN},
    [KERNEL_SORT] = {"sort", RSTI_GPU_MODULE_MAIN},
    [KERNEL_COMBINE] = {"combine", RSTI_GPU_MODULE_MAIN},
    [KERNEL_ATOMIC32] = {"atomic32", RSTI_GPU_MODULE_MAIN},
    [KERNEL_COMBINE_FLOAT64] = {"combine_float64", RSTI_GPU_MODULE_FLOAT64},
    [KERNEL_ATOMIC64] = {"atomic64", RSTI_GPU_MODULE_ATOMIC64},
    [KERNEL_COMPUTE32] = {"compute32", RSTI_GPU_MODULE_COMPUTE32},
    [KERNEL_COMPUTE64] = {"compute64", RSTI_GPU_MODULE_COMPUTE64},
    [KERNEL_COMPUTE_FLOAT64] = {"compute_float64", RSTI_GPU_MODULE_COMPUTE_FLOAT64},
};
