# shellcheck shell=bash
# The build with AddressSanitizer and UBSan, which the tests and the fuzzers share.
source "$(dirname "$0")/common.bash"

configure_sanitizers() {
    local flags=(-O1 -gline-tables-only '-fsanitize=address,undefined,fuzzer-no-link'
        -fno-sanitize-recover=all -fsanitize-ignorelist="$root/tests/faults/unchecked.txt"
        -fsanitize-coverage-ignorelist="$root/tests/fuzz/unguided.txt")
    need_packages "${build_packages[@]}" "${test_packages[@]}" libclang-rt-14-dev llvm-14
    # gfortran cannot link clang's sanitizer runtime.
    configure_build sanitizers --with-{level-zero,opencl,mpi,cmocka,hdf5,zip,json} --without-fortran \
        CC=clang-14 CPPFLAGS=-DRSTI_EXACT_ARENAS=1 CFLAGS="${flags[*]}"
    # clang 14 misjudges the size of a plugin's thread-local block, and the leak check then crashes.
    export ASAN_OPTIONS=allocator_may_return_null=1:intercept_tls_get_addr=0
    export UBSAN_OPTIONS=print_stacktrace=1
    # Intel's driver loads libraries in a way that ASan forbids. Its own test turns that off.
    export ZE_ENABLE_ALT_DRIVERS=absent.so OCL_ICD_VENDORS=pocl.icd
}
