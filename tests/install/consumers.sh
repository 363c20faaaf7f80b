#!/usr/bin/env bash
# Builds and runs users' programs against an installation: consumers.sh BINDIR LIBDIR
source "$(dirname "$0")/../cli/harness.bash"
sources=$(cd "$(dirname "$0")" && pwd)
bindir=$1 libdir=$(realpath "$2")
export PKG_CONFIG_PATH=$libdir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
unset RESTRIDE_PLUGIN_PATH RESTRIDE_DEVICE MAKEFLAGS MAKELEVEL
read -ra cc <<<"${CC:-cc} ${CFLAGS:-} ${LDFLAGS:-}"
read -ra cxx <<<"${CXX:-c++} ${LDFLAGS:-}"
strict=(-Wall -Wextra -Wpedantic -Werror)

# Leaves pkg-config's answer in $flags.
ask_pkg_config() {
    need pkg-config
    read -ra flags < <(pkg-config "$@" restride)
}

uses_the_installed_plugin() {
    LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exits 0 "$1"
    equal "$(realpath "${output#* from }")" "$libdir/restride/restride-cpu.so"
}

test_the_command_finds_its_library_and_plugins() {
    exits 0 "$bindir/restride" info
    says "$libdir/restride/restride-cpu.so"
    exits 0 "$bindir/restride" bench x.T 'x=float32[64,64]' --device cpu --time 0
}

test_a_c_program_builds_with_pkg_config() {
    ask_pkg_config --cflags --libs
    "${cc[@]}" -std=c11 "${strict[@]}" "$sources/consumer.c" "${flags[@]}" -o consumer
    uses_the_installed_plugin ./consumer
    says "$(pkg-config --modversion restride) from"
}

test_the_example_of_the_man_page_runs() {
    ask_pkg_config --cflags --libs
    sed -n '/^.EX/,/^.EE/{/^\./d; s/\\-/-/g; p}' "$sources/../../man/librestride.3" >example.c
    "${cc[@]}" -std=c11 "${strict[@]}" example.c "${flags[@]}" -Wl,-rpath,"$libdir" -o example
    equal "$(./example)" '4 1'
}

test_a_cxx_program_builds_with_pkg_config() {
    need "${cxx[0]}"
    ask_pkg_config --cflags --libs
    "${cxx[@]}" -std=c++11 "${strict[@]}" -x c++ "$sources/consumer.c" "${flags[@]}" -o consumer
    uses_the_installed_plugin ./consumer
}

test_a_static_program_has_the_cpu_backend_built_in() {
    ask_pkg_config --cflags --libs --static
    "${cc[@]}" "$sources/consumer.c" "${flags[@]/#-lrestride/-l:librestride.a}" -o consumer
    exits 0 ./consumer
    says 'from within'
}

test_a_cmake_project_finds_the_package() {
    need cmake
    local with_mpi=OFF
    [[ ! -e $libdir/librestride-mpi.so ]] || with_mpi=ON
    exits 0 cmake -S "$sources" -B . -DCMAKE_PREFIX_PATH="$libdir/cmake" -DWITH_MPI=$with_mpi
    exits 0 cmake --build .
    uses_the_installed_plugin ./shared
    exits 0 ./static
    says 'from within'
}

run_tests
