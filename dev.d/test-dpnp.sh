#!/usr/bin/env bash
# Tests the Python package with dpnp and dpctl, which it installs from PyPI (3 GB).
source "$(dirname "$0")/python.bash"

if [[ $(uname -m) != x86_64 ]]; then
    say "Skipped: dpnp is packaged for x86-64 only"
    tally 0 0 1
    exit
fi

need_packages python3-dev
need_python dpnp 'dpnp==0.20.*' 'pytest>=8,<10'
# DPC++ crashes on the Level Zero loader of Debian 12.
loader=$builds/level-zero
if [[ ! -e $loader/lib/libze_loader.so.1 ]]; then
    command -v micromamba >/dev/null || die "installing a Level Zero loader needs micromamba"
    quietly "$loader.log" micromamba create --yes --prefix "$loader" \
        --override-channels --channel conda-forge level-zero=1.33
fi
build_default

work=$builds/dpnp
rm -rf "$work"
quietly "$work/make.log" make_in default tests/with-ze-test-driver python PYTHON="$python" \
    python_folder="$work"

export PYTHONPATH=$work PYTHONPYCACHEPREFIX=$builds/pycache RESTRIDE_CACHE_DIR=$work/cache
export LD_LIBRARY_PATH=$builds/dpnp-venv/lib:$loader/lib
unset RESTRIDE_PLUGIN_PATH RESTRIDE_DEVICE
tests=("$python" -m pytest -q --noconftest bindings/python/tests/dpnp_arrays.py "$@")
status=0

say "On Intel's OpenCL runtime for CPUs"
mkdir "$work"/{intel,pocl}
echo "$builds/dpnp-venv/lib/libintelocl.so" >"$work/intel/intel.icd"
# Vectorising the kernels would take longer than all the tests.
OCL_ICD_VENDORS=$work/intel CL_CONFIG_USE_VECTORIZER=false ONEAPI_DEVICE_SELECTOR=opencl:cpu \
    tally_pytest "$work/opencl.log" "${tests[@]}" || status=1

say "On the Level Zero test driver"
# The test driver runs its kernels on PoCL, and dpnp's OpenCL loader takes only a folder.
cp /etc/OpenCL/vendors/pocl.icd "$work/pocl"
OCL_ICD_VENDORS=$work/pocl ONEAPI_DEVICE_SELECTOR=level_zero:0 ZE_TEST_ORDER=newest \
    SYCL_UR_USE_LEVEL_ZERO_V2=1 ZE_TEST_API_MINOR=12 \
    tally_pytest "$work/level-zero.log" "$builds/default/tests/with-ze-test-driver" "${tests[@]}" ||
    status=1
exit $status
