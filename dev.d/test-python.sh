#!/usr/bin/env bash
# Installs the Python package in each way, and runs pytest on its wheel with any ARGUMENTS.
source "$(dirname "$0")/python.bash"

need_packages git python3-dev
need_torch python 'numpy>=2.3,<3' 'pytest>=8,<10' 'hypothesis>=6.130,<7' 'einops>=0.8,<0.9' \
    'onnx==1.22.*' 'jax>=0.7,<0.11' 'ml_dtypes>=0.5' 'threadpoolctl>=3.2,<4' 'h5py>=3.11,<4'
configure_default
# The extension is built here only for the optimiser's warnings.
quietly "$builds/default/make-python.log" make_in default tests/with-ze-test-driver \
    bindings/python/_core.la PYTHON="$python"

work=$builds/python
rm -rf "$work"
mkdir -p "$work"
unset PYTHONPATH RESTRIDE_PLUGIN_PATH RESTRIDE_DEVICE ONEAPI_DEVICE_SELECTOR
export PYTHONPYCACHEPREFIX=$builds/pycache TORCHINDUCTOR_CACHE_DIR=$builds/inductor
# Two builds with the optimiser would take most of this script's time.
export CFLAGS=-O0

./dev wheel "$work"
quietly "$work/install.log" "$python" -m pip install --force-reinstall --no-deps "$work"/*manylinux*.whl

# without_hwloc COMMAND...: the dynamic linker finds an empty file before the system's hwloc.
without_hwloc() {
    mkdir -p "$work/hidden"
    : >"$work/hidden/libhwloc.so.15"
    LD_LIBRARY_PATH=$work/hidden "$@"
}

# pip clones the last commit and installs at its root, here for the system's Python.
from_git() {
    local bin=$work/venv/bin
    quietly "$work/git.log" /usr/bin/python3 -m venv "$work/venv"
    RESTRIDE_CONFIGURE_ARGS="--without-level-zero --without-opencl --without-mpi" \
        quietly "$work/git.log" "$bin/pip" install --no-compile "git+file://$root"
    quietly "$work/git.log" "$bin/python" -m doctest docs/python.md
    if without_hwloc "$bin/python" -m doctest docs/python.md &>"$work/git.log"; then
        die "a build that uses the system's hwloc ran without it, so that test shows nothing"
    fi
    # One wheel serves every Python.
    quietly "$work/git.log" "$bin/pip" install --force-reinstall --no-deps "$work"/*manylinux*.whl
    quietly "$work/git.log" without_hwloc "$bin/python" -m doctest docs/python.md
    quietly "$work/git.log" without_hwloc "$bin/restride" explain x.T 'x=float32[2,3]'
}
say "Installing from a git URL, beside the tests"
from_git &

status=0
tally_pytest "$work/tests.log" "$builds/default/tests/with-ze-test-driver" "$python" -m pytest -q "$@" ||
    status=1
wait $! || status=1
exit $status
