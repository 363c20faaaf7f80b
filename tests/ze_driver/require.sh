# shellcheck shell=bash
# For test scripts: `require_files PATH...` skips the test if the build could not make one of them.
skip() {
    echo "$1"
    if [ "${CI:-}" = true ]; then exit 1; else exit 77; fi
}

require_files() {
    for file in "$@"; do
        [ -e "$file" ] ||
            skip "no $file: it needs Level Zero, OpenCL with PoCL, cmocka, clang and llvm-spirv"
    done
}
