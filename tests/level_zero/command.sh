#!/usr/bin/env bash
# `restride info`, `bench` and `selftest` on the test driver.
# shellcheck source=tests/cli/harness.bash
source "${abs_top_srcdir:?}/tests/cli/harness.bash"
# shellcheck source=tests/ze_driver/require.sh
source "$abs_top_srcdir/tests/ze_driver/require.sh"
require_files tests/with-ze-test-driver

restride() {
    "${abs_top_builddir:?}/tests/with-ze-test-driver" "$abs_top_builddir/bin/restride" "$@"
}

test_info_marks_the_gpu_as_the_default() {
    exits 0 restride info
    says '* level_zero:0  Test GPU 0'
}

test_info_says_why_there_is_no_gpu() {
    ZE_TEST_GPUS=0 exits 0 restride info
    says '* cpu:0' 'it finds no GPU'
}

test_info_says_that_the_loader_is_unusable() {
    touch libze_loader.so.1
    LD_LIBRARY_PATH=$PWD exits 0 restride info
    says '* cpu:0' 'libze_loader.so.1'
}

test_bench_times_the_gpu_beside_its_own_copy() {
    exits 0 restride bench x.T x='float32[64,64]' --time 0
    says 'level_zero:0' 'of the copy ceiling'
}

test_binaries_are_cached_in_the_users_cache_folder() {
    local bench=("$abs_top_builddir/tests/with-ze-test-driver" env -u RESTRIDE_CACHE_DIR
        "HOME=$PWD/home" "$abs_top_builddir/bin/restride" bench x.T 'x=float32[64,64]' --time 0)
    XDG_CACHE_HOME=$PWD/xdg exits 0 "${bench[@]}"
    exits 0 ls xdg/restride
    says level_zero-
    XDG_CACHE_HOME=relative exits 0 "${bench[@]}"
    exits 0 ls home/.cache/restride
    says level_zero-
}

test_the_selftest_passes_and_launches_every_kernel() {
    need spirv-dis
    ZE_TEST_TRACE=1 restride selftest --time 0 >report 2>trace || fail "$(cat report)"
    output=$(cat report)
    says 'level_zero:0' 'families agree'
    local modules=("$abs_top_builddir"/backends/gpu/*.spv) shipped
    [[ -e ${modules[0]} ]] || modules=("$abs_top_srcdir"/backends/gpu/*.spv)
    shipped=$(printf '%s\0' "${modules[@]}" | xargs -0 -n 1 spirv-dis |
        sed -n 's/.*OpEntryPoint [^"]*"\([^"]*\)".*/\1/p' | sort)
    equal "$(sed -n 's/^ze test driver: kernel //p' trace | sort -u)" "$shipped"
}

test_the_selftest_leaves_out_what_a_small_gpu_lacks() {
    ZE_TEST_FP64=0 ZE_TEST_INT64_ATOMICS=0 ZE_TEST_RELAXED_LIMITS=0 exits 0 restride selftest --time 0
    says 'skipped: level_zero: cannot allocate' 'families agree'
}

test_the_selftest_reports_a_lost_device() {
    ZE_TEST_FAIL_CALL=zeCommandListAppendLaunchKernel ZE_TEST_FAIL_NTH=3 \
        ZE_TEST_FAIL_RESULT=0x70000001 exits 1 restride selftest --time 0
    says 'the device was lost' 'families failed'
}

run_tests
