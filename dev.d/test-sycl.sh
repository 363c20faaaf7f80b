#!/usr/bin/env bash
# Tests <restride/sycl.hpp> with DPC++, which it installs with micromamba (3 GB).
#
# DPCPP_PREFIX names another folder for that installation than build/dpcpp.
source "$(dirname "$0")/common.bash"

if [[ $(uname -m) != x86_64 ]]; then
    say "Skipped: DPC++ is packaged for x86-64 only"
    tally 0 0 1
    exit
fi

# DPC++ crashes on the Level Zero loader of Debian 12.
conda_packages=(dpcpp_impl_linux-64=2025.3 level-zero=1.33)
export DPCPP_PREFIX=${DPCPP_PREFIX:-$builds/dpcpp}
(
    take_turn dpcpp
    [[ $(cat "$DPCPP_PREFIX/requirements" 2>/dev/null) != "${conda_packages[*]}" ]] || exit 0
    command -v micromamba >/dev/null || die "installing DPC++ needs micromamba on the PATH"
    say "Installing in $DPCPP_PREFIX: ${conda_packages[*]}"
    quietly "$builds/dpcpp.log" micromamba create --yes --prefix "$DPCPP_PREFIX" \
        --override-channels --channel conda-forge "${conda_packages[@]}"
    echo "${conda_packages[*]}" >"$DPCPP_PREFIX/requirements"
)
build_default

say "Building the SYCL programs"
quietly "$builds/default/sycl.log" make_in default sycl-programs
check_in default run-sycl-tests
