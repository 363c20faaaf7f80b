#!/usr/bin/env bash
# Builds, then shows the device, the plan and the speed of one job.
source "$(dirname "$0")/common.bash"

need_packages "${build_packages[@]}"
configure_build demo --without-mpi --without-fortran --without-cmocka CFLAGS=-O2
say "Building build/demo"
quietly "$builds/demo/make.log" make_in demo
restride=$builds/demo/bin/restride

expression='roll(x, (-3, -3), axis=(1, 2)).reshape(64, 8, 7, 8, 7, 96).transpose(0, 1, 3, 2, 4, 5)'
input='x=float32[64,56,56,96]'
say "A Swin Transformer's shifted windows, for a batch of 64 images, in one pass"
printf '%s\n' "$expression" "$input"
say "The plan (restride explain)"
"$restride" explain "$expression" "$input"
say "The speed, beside the faster of memcpy and streaming stores (restride bench)"
"$restride" bench "$expression" "$input" --time 2
say "Try your own: build/demo/bin/restride --help"
