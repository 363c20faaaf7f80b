#!/usr/bin/env bash
# Tests the CPU backend's strategies and NEON kernels, cross-compiled for 64-bit Arm, under qemu-user.
source "$(dirname "$0")/common.bash"

if [[ $(uname -m) == aarch64 ]]; then
    say "Skipped: on this machine, ./dev test runs the NEON kernels itself"
    tally 0 0 1
    exit
fi
need_packages make gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
say "Building and running build/arm"
mkdir -p "$builds/arm"
make_in arm -f "$root/tests/cpu/cross/cross.mk" "root=$root" target=arm
