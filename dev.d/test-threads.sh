#!/usr/bin/env bash
# Runs the tests that share objects between threads, under ThreadSanitizer.
source "$(dirname "$0")/common.bash"

need_packages "${build_packages[@]}" libcmocka-dev libclang-rt-14-dev llvm-14
configure_build threads --with-cmocka --without-{level-zero,opencl,mpi,fortran} \
    CC=clang-14 CFLAGS='-O1 -gline-tables-only -fsanitize=thread'
export TSAN_OPTIONS='halt_on_error=1 die_after_fork=0 allocator_may_return_null=1'
check_in threads run-thread-tests
