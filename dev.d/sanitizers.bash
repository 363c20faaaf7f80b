# shellcheck shell=bash
# The build with AddressSanitizer and UBSan, which the tests and the fuzzers share.
source "$(dirname "$0")/common.bash"

configure_sanitizers() {
    local flags=(-O1 -gline-tables-only '-fsanitize=address,undefined,fuzzer-no-link'
        -fno-sanitize-recover=all -fsanitize-ignorelist="$root/tests/faults/unchecked.txt"
        -fsanitize-coverage-ignorelist="$root/tests/fuzz/unguided.txt")
    need_packages "${build_packages[@]}" "${test_packages[@]}" libclang-rt-14-dev llvm-14
    # gfortran cannot link clang's sanitizer runtime.
    configure_build sanitizers --with-{level-zero,opencl,mpi,cmocka} --without-fortran \
        CC=clang-14 CPPFLAGS=-DRSTI_EXACT_ARENAS=1 CFLAGS="${flags[*]}"
    export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
}
