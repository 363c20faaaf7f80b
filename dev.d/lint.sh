#!/usr/bin/env bash
# Runs clang-format, clang-tidy and shellcheck, on all files or those named.
source "$(dirname "$0")/common.bash"

need_packages git clang-format-14 clang-tidy-14 shellcheck python3-dev
build_default # for config.h and the generated headers

files=("$@")
[[ $# -gt 0 ]] || mapfile -t files < <(git ls-files)
matching() {
    printf '%s\n' "${files[@]}" | grep -E "$1" || true
}

# compile_flags.txt has the rest.
flags=(-include "$builds/default/config.h" -I"$builds/default"
    -isystem "$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')"
    -idirafter "$(gfortran -print-file-name=include)")
for flag in $(mpicc -show); do
    [[ $flag != -I* ]] || flags+=(-isystem "${flag#-I}")
done
foreign=neon
if [[ $(uname -m) == x86_64 ]]; then flags+=(-mavx2); else foreign=avx2; fi

tidy() {
    xargs -r -n 4 -P "$(nproc)" clang-tidy-14 --quiet "${flags[@]/#/--extra-arg=}" 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}

status=0
say clang-format
matching '\.(c|h|cl|cpp|hpp)$' | xargs -r clang-format-14 --dry-run --Werror || status=1
say shellcheck
matching '\.(sh|bash)$|^dev$|^\.ci/run$' | xargs -r shellcheck || status=1
say clang-tidy
matching '\.c$' | sed "/$foreign/d" | tidy || status=1
exit $status
