#!/usr/bin/env bash
# Builds MPI programs against an installation: installed.sh LIBDIR DATADIR WITH_MPI
source "$(dirname "$0")/../../../tests/cli/harness.bash"
top=$(cd "$(dirname "$0")/../../.." && pwd)
libdir=$(realpath "$1") datadir=$(realpath "$2") with_mpi=$3
mpifort=${MPICC%/*}/$(basename "${MPICC:?}" | sed 's/mpicc/mpifort/')
export PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
unset RESTRIDE_PLUGIN_PATH MAKEFLAGS MAKELEVEL

need_fortran() {
    [[ -e $libdir/librestride-mpi-fortran.a ]] || { echo "has no Fortran module" && exit 77; }
    need "$mpifort"
}

heats() {
    exits 0 "$with_mpi" 2 "$1"
    says 'line: 36.641'
}

with_cmake() {
    need cmake
    exits 0 cmake -S "$top/bindings/mpi/tests" -B . -DCMAKE_PREFIX_PATH="$libdir/cmake" \
        -DLANGUAGE="$1" -DMPI_Fortran_COMPILER="$mpifort" -DMPI_CXX_COMPILER="${mpifort/mpifort/mpicxx}"
    exits 0 cmake --build .
}

test_a_cmake_project_with_only_cxx_finds_the_component() {
    with_cmake CXX
    exits 0 ./program
    says MPI
}

test_a_cmake_project_with_only_fortran_finds_the_component() {
    need_fortran
    with_cmake Fortran
    heats ./program
}

test_the_fortran_commands_of_the_manual_build_the_example() {
    need_fortran
    need pkg-config
    cp "$top/examples/mpi_heat.f90" "${FORTRAN_BINDING_H:?}" .
    read -ra flags < <(pkg-config --cflags --libs restride-mpi-fortran)
    "$mpifort" mpi_heat.f90 "${flags[@]}" -o heat
    heats ./heat
    # From the installed source, as for another compiler.
    local sources=$datadir/restride
    read -ra flags < <(pkg-config --cflags --libs restride-mpi)
    "$MPICC" -I. "${flags[@]}" -c "$sources"/{fortran,mpi}/*.c
    "$mpifort" "$sources"/{fortran/restride_chains,fortran/restride,mpi/restride_mpi}.f90 mpi_heat.f90 ./*.o \
        "${flags[@]}" -o heat
    heats ./heat
}

test_the_module_file_names_the_mpi_and_leads_to_the_modules() {
    need_fortran
    need modulecmd
    eval "$(MODULEPATH=$datadir/modulefiles modulecmd bash load restride)"
    output="$RESTRIDE_MPI, $RESTRIDE_COMPILER"
    says MPI "$(${CC:?} -dumpversion)"
    "$mpifort" "$RESTRIDE_FFLAGS" "$top/examples/mpi_heat.f90" -lrestride-{mpi-fortran,fortran,mpi} \
        -lrestride -o heat
    heats ./heat
}

run_tests
