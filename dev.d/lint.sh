#!/usr/bin/env bash
# Runs clang-format, clang-tidy, shellcheck, ruff and mypy, on all files or those named.
source "$(dirname "$0")/common.bash"

need_packages git clang-format-14 clang-tidy-14 shellcheck python3-dev libfftw3-dev libfftw3-mpi-dev
need_python lint 'ruff==0.14.*' 'mypy==1.18.*' 'numpy>=2.2,<2.4'

files=("$@")
[[ $# -gt 0 ]] || mapfile -t files < <(git ls-files)
matching() {
    printf '%s\n' "${files[@]}" | grep -E "$1" || true
}

# tidy ARGUMENT...: checks the files on standard input. compile_flags.txt has the common flags.
tidy() {
    local flags=(-include "$builds/default/config.h" -I"$builds/default"
        -isystem "$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')"
        -I"$builds/default/bindings/fortran")
    for flag in $(mpicc -show) $(pkg-config --cflags hdf5); do
        [[ $flag != -I* ]] || flags+=(-isystem "${flag#-I}")
    done
    [[ $(uname -m) != x86_64 ]] || flags+=(-mavx2 -mavx512{f,bw,vl,dq,vbmi})
    xargs -r -n 4 -P "$(nproc)" clang-tidy-14 --quiet "${flags[@]/#/--extra-arg=}" 2>&1 |
        sed '/^[0-9]* warning.* generated\.$/d'
}

status=0
say clang-format
matching '\.(c|h|cl|cpp|hpp)$' | xargs -r clang-format-14 --dry-run --Werror || status=1
say shellcheck
matching '\.(sh|bash)$|^dev$|^\.ci/run$' | xargs -r shellcheck || status=1
say ruff
matching '\.pyi?$' | xargs -r "$python" -m ruff check --no-cache --quiet || status=1
matching '\.pyi?$' | xargs -r "$python" -m ruff format --no-cache --quiet --diff || status=1
say mypy
for folder in bench bindings/python bindings/mpi packaging/kit; do
    matching "^$folder/.*\.pyi?$" | sed '/\/tests\//d' |
        MYPYPATH=bench xargs -r "$python" -m mypy || status=1
done

if [[ $(matching '\.(c|h|hpp)$') ]]; then
    configure_default # for config.h
    [[ -z $(matching fortran) ]] || make_in default bindings/fortran/ISO_Fortran_binding.h
    say clang-tidy
    foreign=neon
    [[ $(uname -m) == x86_64 ]] || foreign=avx
    matching '\.c$' | sed "/$foreign/d" | tidy || status=1
    say "The public headers, each alone, as C++"
    matching '^include/.*\.h$' | sed '/mpi\.h/d' |
        xargs -r clang++-14 -xc++ -std=c++11 -Iinclude -Wall -Wextra -Wno-unused-function -Werror \
            -fsyntax-only || status=1
fi
exit $status
