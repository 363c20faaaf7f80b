# shellcheck shell=bash
# What the scripts of ./dev share. Each starts with:
#
#     #!/usr/bin/env bash
#     # One line of help.
#     source "$(dirname "$0")/common.bash"
#
# and then runs at the top of the sources. .ci/run runs test.sh, lint.sh and every test-*.sh.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
builds=$root/build
cd "$root"

build_packages=(gcc make autoconf automake libtool pkg-config libhwloc-dev libffi-dev libze-dev
    ocl-icd-opencl-dev clang-14 llvm-spirv-14 libhdf5-dev libzip-dev libjansson-dev)
test_packages=(libcmocka-dev g++ gfortran cmake spirv-tools pocl-opencl-icd libopenmpi-dev
    openmpi-bin groff-base libdlpack-dev)
if [[ $(uname -m) == x86_64 ]]; then
    test_packages+=(intel-opencl-icd)
fi

say() {
    printf '== %s\n' "$*"
}

die() {
    printf 'dev: %s\n' "$*" >&2
    exit 1
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
    mkdir -p "$(dirname "$1")"
    "${@:2}" >"$1" 2>&1 || { tail -n 60 "$1" >&2 && die "failed: ${*:2} (see $1)"; }
}

as_root() {
    if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# take_turn NAME: waits for that lock, and holds it until the next call, or until the shell or
# subshell ends. .ci/run runs several scripts at once.
take_turn() {
    mkdir -p "$builds"
    exec 7>"$builds/$1.lock"
    flock 7
}

# need_packages NAME...: installs the Debian or Ubuntu packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "No apt-get here, so relying on your equivalents of: $*"
        return
    fi
    local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
    for name; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
            missing+=("$name")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    say "Installing missing packages: ${missing[*]}"
    (
        take_turn apt
        quietly "$builds/apt.log" as_root "${apt[@]}" update
        quietly "$builds/apt.log" as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
    )
}

# need_python NAME REQUIREMENT...: installs from PyPI in build/NAME-venv, and sets $python.
need_python() {
    local venv=$builds/$1-venv
    python=$venv/bin/python
    need_packages python3-venv
    (
        take_turn "$1-venv"
        [[ $(cat "$venv/requirements" 2>/dev/null) != "${*:2}" ]] || exit 0
        say "Installing in build/$1-venv: ${*:2}"
        quietly "$venv.log" python3 -m venv "$venv"
        quietly "$venv.log" "$python" -m pip install --no-compile "${@:2}"
        echo "${*:2}" >"$venv/requirements"
    )
}

# need_torch NAME REQUIREMENT...: need_python, with PyTorch. PyPI's brings gigabytes of CUDA with
# it, and conda-forge's need not.
need_torch() {
    if ! command -v micromamba >/dev/null; then
        need_python "$@" torch
        return
    fi
    (
        take_turn torch
        [[ -e $builds/torch/done ]] && exit
        say "Installing PyTorch in build/torch"
        quietly "$builds/torch.log" micromamba create -y -p "$builds/torch" -c conda-forge \
            python=3.13 'pytorch=*=cpu_*'
        touch "$builds/torch/done"
    )
    PATH=$builds/torch/bin:$PATH need_python "$@"
    sed -i '/^include-system-site-packages/s/false/true/' "$builds/$1-venv/pyvenv.cfg"
}

# configure_build NAME [CONFIGURE ARGUMENT...]: configures build/NAME, afresh if it had other
# arguments. With CI=true, warnings are errors.
configure_build() (
    local folder=$builds/$1 arguments=("${@:2}")
    if [[ ${CI:-} == true ]]; then
        arguments+=(--enable-werror)
    fi
    take_turn autoreconf
    [[ -x configure && -f Makefile.in ]] || quietly "$builds/autoreconf.log" autoreconf -i
    take_turn "$1-configure"
    if [[ -f $folder/Makefile && $(cat "$folder/arguments" 2>/dev/null) == "${arguments[*]}" ]]; then
        return
    fi
    say "Configuring build/$1"
    rm -rf "$folder"
    quietly "$folder/configure.log" env -C "$folder" ../../configure "${arguments[@]}"
    echo "${arguments[*]}" >"$folder/arguments"
)

# make_in NAME [MAKE ARGUMENT...]
make_in() (
    take_turn "$1"
    make -s -C "$builds/$1" -j "$(nproc)" "${@:2}" 7>&-
)

configure_default() {
    need_packages "${build_packages[@]}" "${test_packages[@]}"
    configure_build default --with-{level-zero,opencl,mpi,fortran,cmocka,hdf5,zip,json}
}

# Builds everything in build/default. Use this one where you can: it is built once for all scripts.
build_default() {
    configure_default
    say "Building build/default"
    quietly "$builds/default/make-$(basename "$0" .sh).log" make_in default
}

# tally PASSED FAILED SKIPPED: adds to the totals of .ci/run. A script that never calls this counts
# as one test.
tally() {
    echo "$1 $2 $3" >>"${RESTRIDE_TALLY:-/dev/null}"
}

# check_in NAME [MAKE ARGUMENT...]: runs `make check` or another target that runs tests, shows the
# logs of those that fail, and tallies the test programs.
check_in() (
    local status=0 results find=(find "$builds/$1" -name '*.trs' ! -path '*/_build/*')
    take_turn "$1-check"
    "${find[@]}" -delete
    [[ $# -gt 1 ]] || set -- "$1" check
    say "Building and running the tests in build/$1"
    # Without the line that make prints for each file.
    VERBOSE=1 make_in "$@" | sed -uE '/^  [A-Z]+ +[^ ]+$/d' || status=$?
    results=$("${find[@]}" -exec grep -h '^:test-result:' {} + || true)
    tally "$(grep -c ' PASS' <<<"$results")" "$(grep -cE ' (FAIL|ERROR|XPASS)' <<<"$results")" \
        "$(grep -c ' SKIP' <<<"$results")"
    return $status
)
