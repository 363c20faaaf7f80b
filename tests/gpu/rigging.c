/* The rigged plugin's device. RIGGED_DEVICE is a list of words:
 *
 *     coarse   coarse-grained shared virtual memory only, as on NVIDIA's GPUs
 *     small    groups of 8, 50 groups, 1 KiB of local memory, no 64-bit atomics, rounds of 61 keys,
 *              and compare-and-swaps that lose
 *     wide     64-bit arithmetic */
#include "gpu/rigging.h"

#include <stdlib.h>
#include <string.h>

_Atomic long rigging_countdown;

bool rigging_fails(void) {
    return --rigging_countdown == 0;
}

static bool is(const char *word) {
    const char *words = getenv("RIGGED_DEVICE");
    return words && strstr(words, word);
}

/* Parentheses around a name keep its macro away. */
cl_int rigged_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                          size_t *needed) {
    cl_int code = (clGetDeviceInfo)(device, name, size, value, needed);
    if (code == CL_SUCCESS && name == CL_DEVICE_SVM_CAPABILITIES && is("coarse"))
        *(cl_device_svm_capabilities *)value &= CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    return code;
}

rst_status rigged_plan_create(const rst_services *given, const rsti_gpu_limits *limits,
                              const rst_header *params, rsti_gpu_plan **created) {
    rsti_gpu_limits rigged = *limits;
    if (is("small"))
        rigged = (rsti_gpu_limits){
            8, 50, 1024, .float64 = limits->float64, .round_keys = 61, .most_swaps = 1};
    rigged.always_wide = is("wide");
    return (rsti_gpu_plan_create)(given, &rigged, params, created);
}
