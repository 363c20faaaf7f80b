#!/usr/bin/env bash
# Runs the tests built by clang, under AddressSanitizer and UBSan.
source "$(dirname "$0")/common.bash"

need_packages "${build_packages[@]}" "${test_packages[@]}" libclang-rt-14-dev llvm-14
# gfortran cannot link clang's sanitizer runtime.
configure_build sanitizers --with-level-zero --with-opencl --with-cmocka --without-fortran \
    CC=clang-14 CPPFLAGS=-DRSTI_EXACT_ARENAS=1 \
    CFLAGS='-O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all'
export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
check_in sanitizers
