/* How a test steers and observes the test driver from inside the process. */
#ifndef ZE_DRIVER_CONTROL_H
#define ZE_DRIVER_CONTROL_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* A `prefix` selects entry points by the start of their names: "zeMemAlloc" is the three
 * allocators, and "ze" is everything. */
struct ze_test_control {
    /* Calls made so far, failed ones included. */
    uint64_t (*calls)(const char *prefix);
    /* Makes the nth matching call from now return `result`, or every one if nth is 0. A call that
     * releases something still does so. ZE_RESULT_ERROR_DEVICE_LOST also loses the device. A NULL
     * prefix cancels the failure and brings a lost device back. */
    void (*inject)(const char *prefix, uint64_t nth, uint32_t result);
    /* The name of the latest call that was made to fail since `inject`, or NULL. */
    const char *(*failed_call)(void);
    /* Drops every pending command, and fails every later call. */
    void (*lose_device)(void);
    /* While held, the device runs nothing, so whoever waits for it blocks. */
    void (*hold)(bool held);
    /* Commands submitted and not yet run. */
    uint64_t (*pending_commands)(void);
    /* Handles and allocations not yet released. */
    uint64_t (*live_objects)(void);
    /* Modules made from SPIR-V, as opposed to a native binary. */
    uint64_t (*compilations)(void);
    /* How often shared memory was moved to the device only because a list had indirect access. */
    uint64_t (*migrations)(void);
    /* A bit for each GPU for which host memory has been allocated. */
    uint64_t (*gpus_touched)(void);
};

/* NULL unless the process runs under with-ze-test-driver. */
static inline const struct ze_test_control *ze_test_find_control(void) {
    const char *path = getenv("ZE_ENABLE_ALT_DRIVERS");
    void *driver = path ? dlopen(path, RTLD_NOW) : NULL;
    return (const struct ze_test_control *)(driver ? dlsym(driver, "ze_test_control") : NULL);
}

#endif
