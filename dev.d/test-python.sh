#!/usr/bin/env bash
# Installs the Python package in each way, and runs pytest on it with any ARGUMENTS.
source "$(dirname "$0")/common.bash"

need_packages git python3-dev
requirements=('numpy>=2.3,<3' 'pytest>=8,<10' 'hypothesis>=6.130,<7' 'einops>=0.8,<0.9'
    'onnx==1.22.*' 'jax>=0.7,<0.11' 'build>=1.2,<2')
# PyPI's PyTorch brings gigabytes of CUDA with it, and conda-forge's need not.
if command -v micromamba >/dev/null; then
    (
        take_turn torch
        [[ -e $builds/torch/done ]] && exit
        say "Installing PyTorch in build/torch"
        quietly "$builds/torch.log" micromamba create -y -p "$builds/torch" -c conda-forge \
            python=3.13 'pytorch=*=cpu_*'
        touch "$builds/torch/done"
    )
    PATH=$builds/torch/bin:$PATH need_python python "${requirements[@]}"
    sed -i '/^include-system-site-packages/s/false/true/' "$builds/python-venv/pyvenv.cfg"
else
    need_python python "${requirements[@]}" torch
fi
configure_default
# The extension is built here only for the optimiser's warnings.
quietly "$builds/default/make-python.log" make_in default tests/with-ze-test-driver \
    bindings/python/_core.la PYTHON="$python"

work=$builds/python
rm -rf "$work"
unset PYTHONPATH RESTRIDE_PLUGIN_PATH RESTRIDE_DEVICE ONEAPI_DEVICE_SELECTOR
export PYTHONPYCACHEPREFIX=$builds/pycache
# Two builds with the optimiser would take most of this script's time.
export CFLAGS=-O0

say "Making an sdist at the root, and from that a wheel"
quietly "$work/wheel.log" "$python" -m build --outdir "$work"
quietly "$work/install.log" "$python" -m pip install --force-reinstall --no-deps "$work"/*.whl

# pip clones the last commit and installs at its root, here for the system's Python.
from_git() {
    quietly "$work/git.log" /usr/bin/python3 -m venv "$work/venv"
    RESTRIDE_CONFIGURE_ARGS="--without-level-zero --without-opencl" \
        quietly "$work/git.log" "$work/venv/bin/pip" install --no-compile "git+file://$root"
    quietly "$work/git.log" "$work/venv/bin/python" examples/image_batches.py
    # One wheel serves every Python.
    quietly "$work/git.log" "$work/venv/bin/pip" install --force-reinstall --no-deps "$work"/*.whl
    quietly "$work/git.log" "$work/venv/bin/python" -m doctest docs/python.md
}
say "Installing from a git URL, beside the tests"
from_git &

status=0
"$builds/default/tests/with-ze-test-driver" "$python" -m pytest -q "$@" | tee "$work/tests.log" ||
    status=1
count() {
    tail -n 1 "$work/tests.log" | grep -oE "[0-9]+ ($1)" | awk '{n += $1} END {print n + 0}' || true
}
tally "$(count passed)" "$(count 'failed|error')" "$(count skipped)"
wait $! || status=1
exit $status
