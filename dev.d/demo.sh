#!/usr/bin/env bash
# Builds, then shows the device, the plan and the speed of one job.
source "$(dirname "$0")/common.bash"

need_packages "${build_packages[@]}"
configure_build demo --without-mpi --without-fortran --without-cmocka CFLAGS=-O2
say "Building build/demo"
quietly "$builds/demo/make.log" make_in demo
restride=$builds/demo/bin/restride

expression="((x.astype(float32) / 255 - m) / s).transpose(0, 3, 1, 2)"
inputs=('x=uint8[128,224,224,3]' 'm=float32[3]' 's=float32[3]')
say "A batch of images, converted, normalised and put in a model's layout, in one pass"
printf '%s\n' "$expression" "${inputs[*]}"
say "Where the elements of a tiny image go (restride draw)"
"$restride" draw "$expression" 'x=uint8[1,2,2,3]' "${inputs[@]:1}"
say "The plan (restride explain)"
"$restride" explain "$expression" "${inputs[@]}"
say "The speed, beside the fastest copy of as many bytes (restride bench)"
"$restride" bench "$expression" "${inputs[@]}" --time 2
say "Try your own: build/demo/bin/restride --help"
