#!/usr/bin/env bash
# Measures speed beside the copy ceiling and the peers; --quick leaves the peers out.
#
# BENCH_PYTHON names a Python that already has the packages.
source "$(dirname "$0")/common.bash"

if [[ ${BENCH_PYTHON:-} ]]; then
    python=$BENCH_PYTHON
elif [[ " $* " =~ \ (--quick|--list|--help|-h)\  ]]; then
    need_python bench-quick 'numpy>=2' ml_dtypes
else
    need_python bench 'numpy>=2' ml_dtypes torch jax onnx onnxruntime numexpr \
        opencv-python-headless mkl onednn-cpu-gomp
fi
need_packages python3-dev libfftw3-dev
configure_default
quietly "$builds/default/make.log" make_in default bench/timers.la all-local
quietly "$builds/default/make.log" make_in default python "PYTHON=$python"

export RESTRIDE_BUILD=$builds/default
export PYTHONPATH=bench:$builds/default/python
export PYTHONPYCACHEPREFIX=$builds/pycache
export TORCHINDUCTOR_CACHE_DIR=${TORCHINDUCTOR_CACHE_DIR:-$builds/inductor}
export KMP_BLOCKTIME=2 # milliseconds that a peer's idle threads spin, and the next must wait
# For the peers that allocate their results: malloc keeps freed pages, and asks for huge ones.
printf -v GLIBC_TUNABLES 'glibc.malloc.%s:' mmap_max=0 arena_max=1 hugetlb=1 trim_threshold=$((1 << 40))
export GLIBC_TUNABLES=${GLIBC_TUNABLES%:}
exec "$python" -m speed "$@"
