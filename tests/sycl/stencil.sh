#!/usr/bin/env bash
# examples/stencil, on the CPU and from SPIR-V. Its glider must cross both edges of the torus whole.
# shellcheck source=tests/sycl/common.bash
source "${abs_top_srcdir:?}/tests/sycl/common.bash"

test_the_cpu_calls_the_c_function() {
    glider_flies_on cpu
}

test_level_zero_runs_the_spirv() {
    need "$on_test_driver"
    [[ -e $stencil.spv ]] || need "clang and llvm-spirv"
    glider_flies_on level_zero "$on_test_driver"
    exits 1 "$on_test_driver" "$stencil"
    says SPIR-V
}

run_tests
