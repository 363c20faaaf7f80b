#!/usr/bin/env bash
# Runs the GPU kernels in Oclgrind, which reports data races and stray or misaligned accesses.
source "$(dirname "$0")/common.bash"

need_packages oclgrind
build_default
build=$builds/default
quietly "$build/races-make.log" make_in default tests/conformance/suite tests/gpu/kernels \
    tests/gpu/restride-opencl.la tests/gpu/oclgrind.la

# A small device makes tiles of small arrays, and its compare-and-swaps lose.
export RESTRIDE_PLUGIN_PATH=$build/tests/gpu/.libs:$build/plugins/.libs RIGGED_DEVICE=small
export OCLGRIND_DATA_RACES=1 OCLGRIND_MAX_ERRORS=5 OCLGRIND_LOG=$build/races.log
simulate() {
    LD_PRELOAD="$build/tests/gpu/.libs/oclgrind.so /usr/lib/oclgrind/liboclgrind-rt.so" "$@"
    [[ ! -s $OCLGRIND_LOG ]] || die "Oclgrind says: $(cat "$OCLGRIND_LOG")"
}

simulate "$build/tests/gpu/kernels" 'opencl:*' 'maps*'
simulate "$build/tests/gpu/kernels" 'opencl:*' 'atomics*'
simulate "$build/tests/conformance/suite" --device 'opencl:*' --only 'each_number*'
simulate "$build/tests/conformance/suite" --device 'opencl:*' --only 'random*' --chains 200 "$@"
