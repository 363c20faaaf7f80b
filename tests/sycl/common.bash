# shellcheck shell=bash
# What the scripts of this folder share.
# shellcheck source=tests/cli/harness.bash
source "${abs_top_srcdir:?}/tests/cli/harness.bash"

stencil=${abs_top_builddir:?}/examples/stencil
# shellcheck disable=SC2034 # for the scripts
on_test_driver=$abs_top_builddir/tests/with-ze-test-driver \
    interop=$abs_top_builddir/tests/sycl/interop suite=$abs_top_builddir/tests/conformance/suite

# glider_flies_on BACKEND [WRAPPER]
glider_flies_on() {
    local spirv=("$stencil.spv") printed
    [[ $1 != cpu ]] || spirv=()
    printed=$(RESTRIDE_DEVICE=$1:0 "${@:2}" "$stencil" "${spirv[@]}")
    equal "$printed" "$1"$'\n'"$(cat "$abs_top_srcdir/tests/sycl/glider.txt")"
}

# manual_is_right [WRAPPER]: the program in docs/sycl.md prints what the page says.
manual_is_right() {
    local printed
    printed=$("$@" "$abs_top_builddir/tests/sycl/manual")
    equal "$printed" "$(code_blocks output "$abs_top_srcdir/docs/sycl.md")"
}

# Programs then get DPC++'s libraries, its Level Zero loader, and its OpenCL runtime for CPUs.
use_dpcpp() {
    export LD_LIBRARY_PATH=${DPCPP_PREFIX:?run this by ./dev test sycl}/lib
    export OCL_ICD_VENDORS=$DPCPP_PREFIX/etc/OpenCL/vendors
    export RESTRIDE_CACHE_DIR=$abs_top_builddir/tests/sycl/cache
    # Vectorising the kernels would take longer than all the tests.
    export CL_CONFIG_USE_VECTORIZER=false
}
