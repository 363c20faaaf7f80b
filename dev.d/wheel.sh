#!/usr/bin/env bash
# Makes a manylinux wheel in dist/, or in FOLDER. It carries all libraries but the GPU loaders.
#
# The wheel works with this system's glibc and later ones, so build it on the oldest that matters.
source "$(dirname "$0")/common.bash"

folder=${1:-$root/dist}
need_packages "${build_packages[@]}" python3-dev
need_python wheel 'build>=1.2,<2' 'auditwheel>=6.4,<7' 'patchelf>=0.17'
work=$builds/wheel
rm -rf "$work"

say "Making an sdist at the root, and from that a wheel"
# MPI must be the cluster's own.
RESTRIDE_CONFIGURE_ARGS="--without-mpi ${RESTRIDE_CONFIGURE_ARGS:-}" \
    quietly "$work/build.log" "$python" -m build --outdir "$work"

say "Adding its libraries"
PATH=$(dirname "$python"):$PATH quietly "$work/repair.log" auditwheel repair --strip \
    --exclude 'libze_loader.so.*' --exclude 'libOpenCL.so.*' --wheel-dir "$folder" "$work"/*.whl
ls "$folder"/*.whl
