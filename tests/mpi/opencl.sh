#!/usr/bin/env bash
# Halos on a device that reaches no host memory, as NVIDIA's do under OpenCL.
source "${abs_top_srcdir:?}/tests/mpi/common.bash"
rigged=${abs_top_builddir:?}/tests/gpu/.libs
if [[ ! -e $rigged/restride-opencl.so ]]; then
    echo "this build was configured without OpenCL"
    exit 77
fi
# The same settings as in tests/gpu/opencl.sh, so that the kernels are compiled once.
export OCL_ICD_VENDORS=pocl.icd POCL_WORK_GROUP_SPECIALIZATION=0
export POCL_EXTRA_BUILD_FLAGS=-DRSTI_ROUND_ADDRESSES
export POCL_CACHE_DIR=${POCL_CACHE_DIR:-$abs_top_builddir/tests/gpu/cache}
RESTRIDE_PLUGIN_PATH=$rigged:$RESTRIDE_PLUGIN_PATH RIGGED_DEVICE=coarse \
    tests/with-mpi 2 tests/mpi/suite opencl:cpu 0 0 'halos_fill*'
