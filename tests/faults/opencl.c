/* The OpenCL plugin, on PoCL, with each allocation and each call to the driver failing. */
#include "faults/opencl_calls.h"
#include "faults/programs.h"

static void any_call_to_the_driver_may_fail(void **state) {
    (void)state;
    fail_each_call("opencl:cpu", &opencl_calls, RST_ERROR_DEVICE, &opencl_calls);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    fail_each_call("opencl:cpu", &allocations, RST_ERROR_MEMORY, &opencl_calls);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_call_to_the_driver_may_fail),
                                       cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
