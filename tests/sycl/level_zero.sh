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

test_a_current_loader_is_started_the_way_that_sycl_starts_it() {
    local calls
    calls=$(ZE_TEST_TRACE=1 "$on_test_driver" "$abs_top_builddir/bin/restride" info 2>&1)
    grep -q 'driver: zeInitDrivers$' <<<"$calls"
    equal "$(grep -cE 'driver: (zeInit|zeDriverGet)$' <<<"$calls")" 0
}

run_tests
