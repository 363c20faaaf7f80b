#!/usr/bin/env bash
# On an OpenCL GPU: the conformance suite, then the speed cases beside a copy and PyTorch.
source "$(dirname "$0")/common.bash"

# usage: ./dev gpu [SELECTOR] [OPTION of tests/gpu/speed.py...]
selector=opencl:gpu
if [[ ${1:--} != -* ]]; then
    selector=$1
    shift
fi

need_packages "${build_packages[@]}" libcmocka-dev python3
configure_build gpu --with-opencl --with-cmocka --without-mpi --without-fortran CFLAGS=-O2
say "Building build/gpu"
quietly "$builds/gpu/make.log" make_in gpu
quietly "$builds/gpu/make.log" make_in gpu tests/conformance/suite tests/gpu/kernels
export RESTRIDE_PLUGIN_PATH=$builds/gpu/plugins/.libs

say "Conformance on $selector"
"$builds/gpu/tests/conformance/suite" --device "$selector"
"$builds/gpu/tests/gpu/kernels" "$selector"
say "Speed on $selector"
python3 tests/gpu/speed.py "$builds/gpu/bin/restride" bench/cases.json "$selector" "$@"
