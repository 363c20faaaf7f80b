#!/usr/bin/env bash
# DPC++ on Intel's OpenCL runtime for CPUs. Unlike Debian's PoCL, that takes SPIR-V and has USM.
# shellcheck source=tests/sycl/common.bash
source "${abs_top_srcdir:?}/tests/sycl/common.bash"
use_dpcpp
export ONEAPI_DEVICE_SELECTOR=opencl:cpu

test_plans_run_between_sycl_kernels() {
    timeout 600 "$interop"
}

test_the_program_in_the_manual_runs() {
    manual_is_right env
}

test_the_stencil_runs_from_spirv() {
    glider_flies_on opencl
}

test_the_plugin_conforms_with_spirv_and_usm() {
    "$suite" --device opencl:0 --chains 100
}

run_tests
