#!/usr/bin/env bash
# Both of DPC++'s Level Zero adapters on the test driver, where the newest command always overtakes.
# shellcheck source=tests/sycl/common.bash
source "${abs_top_srcdir:?}/tests/sycl/common.bash"
use_dpcpp
export ONEAPI_DEVICE_SELECTOR=level_zero:0 ZE_TEST_ORDER=newest

test_plans_run_between_sycl_kernels_on_the_first_adapter() {
    SYCL_UR_USE_LEVEL_ZERO_V2=0 timeout 600 "$on_test_driver" "$interop"
}

test_plans_run_between_sycl_kernels_on_the_second_adapter() {
    SYCL_UR_USE_LEVEL_ZERO_V2=1 ZE_TEST_API_MINOR=12 timeout 600 "$on_test_driver" "$interop"
}

test_the_program_in_the_manual_runs() {
    manual_is_right "$on_test_driver"
}

# This loader validates more than Debian's.
test_the_stencil_runs_behind_a_current_loader() {
    glider_flies_on level_zero "$on_test_driver"
}

run_tests
