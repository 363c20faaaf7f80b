#!/usr/bin/env bash
# Reports the lines and branches that `make check` reaches.
source "$(dirname "$0")/common.bash"

need_packages "${build_packages[@]}" "${test_packages[@]}" libclang-rt-14-dev llvm-14
configure_build coverage --with-{level-zero,opencl,mpi,cmocka,hdf5,zip,json} \
    --without-fortran CC=clang-14 CPPFLAGS='-DRSTI_EXACT_ARENAS=1' CFLAGS='-O1 -fprofile-instr-generate -fcoverage-mapping'
folder=$builds/coverage
rm -rf "$folder/counts" "$folder/html"
status=0
LLVM_PROFILE_FILE=$folder/counts/%m.profraw check_in coverage "$@" || status=$?

llvm-profdata-14 merge -sparse -o "$folder/counts/all" "$folder"/counts/*.profraw
measured=(-instr-profile="$folder/counts/all" -ignore-filename-regex='/(tests|bench|examples)/|^/usr/')
for file in "$folder"/{.,plugins}/.libs/*.so "$folder"/bin/.libs/restride*; do
    measured+=(-object "$file")
done
llvm-cov-14 show -format=html -show-branches=count -output-dir="$folder/html" "${measured[@]}"
llvm-cov-14 export -format=lcov "${measured[@]}" >"$folder/coverage.info"

awk -F: -v root="$root/" '
    $1 == "SF" {
        $2 = substr($2, length(root) + 1)
        sub(/.*\.\.\//, "", $2)
        split($2, path, "/")
        part = path[1] "/" path[2]
    }
    $1 ~ /^(LF|LH|BRF|BRH)$/ { parts[part]; sum[part, $1] += $2; sum["total", $1] += $2 }
    function row(p) {
        return sprintf("%-24s %6d %6.1f%% %9d %6.1f%%", p, sum[p, "LF"], 100 * sum[p, "LH"] / sum[p, "LF"],
            sum[p, "BRF"], sum[p, "BRF"] ? 100 * sum[p, "BRH"] / sum[p, "BRF"] : 100)
    }
    END {
        printf "%31s %7s %9s %7s\n", "lines", "reached", "branches", "reached"
        for (p in parts) if (sum[p, "LF"]) print row(p) | "sort"
        close("sort")
        print row("total")
    }' "$folder/coverage.info"
say "Each line's count is in build/coverage/html/index.html"
exit $status
