#!/usr/bin/env bash
# Tests the AVX-512 kernels on any processor with AVX2, by emulating their intrinsics.
source "$(dirname "$0")/common.bash"

if ! grep -qw avx2 /proc/cpuinfo; then
    say "Skipped: the AVX-512 kernels are laid over those for AVX2, which this processor lacks"
    tally 0 0 1
    exit
fi
need_packages make gcc
say "Building and running build/avx512"
mkdir -p "$builds/avx512"
make_in avx512 -f "$root/tests/cpu/cross/cross.mk" "root=$root" target=avx512
