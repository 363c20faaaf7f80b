#!/usr/bin/env bash
# Builds the example against an installation in each way of the manual: installed.sh LIBDIR SOURCEDIR
source "$(dirname "$0")/../../../tests/cli/harness.bash"
top=$(cd "$(dirname "$0")/../../.." && pwd)
libdir=$(realpath "$1") installed_sources=$(realpath "$2")
export PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
unset RESTRIDE_PLUGIN_PATH MAKEFLAGS MAKELEVEL

test_the_commands_of_the_manual_build_a_program() {
    need pkg-config
    cp "$top/examples/halo.f90" .
    code_blocks sh "$top/docs/fortran.md" | sed 's/.* -o halo$/&\n.\/halo \&\& rm halo/' >commands
    exits 0 env "SOURCES=$installed_sources" "FC_INCLUDE=$(dirname "${FORTRAN_BINDING_H:?}")" \
        bash -e commands
    equal "$(grep -c 'filled 20928 ghost cells' <<<"$output")" 2
}

test_a_cmake_project_finds_the_component() {
    need cmake
    exits 0 cmake -S "$top/bindings/fortran/tests" -B . -DCMAKE_PREFIX_PATH="$libdir/cmake"
    exits 0 cmake --build .
    exits 0 ./halo
}

run_tests
