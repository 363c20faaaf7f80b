#!/usr/bin/env bash
# The OpenCL plugin and the kernels, on PoCL. One script, so that each kernel is compiled once.
source "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
rigged=${abs_top_builddir:?}/tests/gpu/.libs
require_files tests/conformance/suite tests/gpu/{kernels,plugin} "$rigged/restride-opencl.so" \
    /etc/OpenCL/vendors/pocl.icd
set -ex

export OCL_ICD_VENDORS=pocl.icd POCL_WORK_GROUP_SPECIALIZATION=0
export POCL_EXTRA_BUILD_FLAGS=-DRSTI_ROUND_ADDRESSES
export POCL_CACHE_DIR=${POCL_CACHE_DIR:-$abs_top_builddir/tests/gpu/cache}
export LSAN_OPTIONS="suppressions='$abs_top_srcdir/tests/ze_driver/leaks.supp':print_suppressions=0"

tests/conformance/suite --device opencl:cpu
tests/gpu/kernels opencl:cpu

# Devices that differ from PoCL's: see rigging.c.
export RESTRIDE_PLUGIN_PATH=$rigged:$RESTRIDE_PLUGIN_PATH
tests/gpu/plugin "$rigged/restride-opencl.so"
for device in 'coarse small' wide; do
    export RIGGED_DEVICE=$device
    tests/conformance/suite --device opencl:cpu --only 'random*' --seed 1000 --chains 200
    tests/gpu/kernels opencl:cpu
done
