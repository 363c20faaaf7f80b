#!/usr/bin/env bash
# What needs Open MPI and MPICH side by side, as dev.d/test-mpi.sh builds them: both.sh BUILDS PYTHON
source "$(dirname "$0")/../../../tests/cli/harness.bash"
top=$(cd "$(dirname "$0")/../../.." && pwd) builds=$1 python=$2
declare -A build=([openmpi]=$builds/default [mpich]=$builds/mpich)
declare -A package=([openmpi]=$builds/mpich/python-open-mpi [mpich]=$builds/mpich/python)
declare -A library=([openmpi]=libmpi.so.40 [mpich]=libmpich.so.12)
export PYTHONPYCACHEPREFIX=$builds/pycache OPENBLAS_NUM_THREADS=1
unset RESTRIDE_PLUGIN_PATH
# mpi4py's wheel asks for MPICH by the name that its relatives share, which Debian's lacks.
mkdir -p "$builds/mpich/abi"
ln -sf "$(mpicc.mpich -print-file-name=libmpich.so.12)" "$builds/mpich/abi/libmpi.so.12"
export LD_LIBRARY_PATH=$builds/mpich/abi

# in_python MPI PROCESSES SCRIPT [MPI_OF_THE_PACKAGE]
in_python() {
    PYTHONPATH=${package[${4:-$1}]} MPI4PY_LIBMPI=${library[$1]} \
        "${build[$1]}/tests/with-mpi" "$2" "$python" -m mpi4py "$top/bindings/mpi/$3"
}

python_matches_numpy() {
    for processes in 1 2 3 4 7; do
        exits 0 in_python "$1" $processes tests/exchanges.py
        equal "$(grep -c '^passed' <<<"$output")" "$(grep -c '^def test_' "$top/bindings/mpi/tests/exchanges.py")"
    done
    exits 0 in_python "$1" 4 examples/fft.py
    says 'the transform is right'
}

test_python_matches_numpy_with_open_mpi() {
    python_matches_numpy openmpi
}

test_python_matches_numpy_with_mpich() {
    python_matches_numpy mpich
}

test_python_refuses_the_mpi4py_of_another_mpi() {
    output=$(in_python mpich 1 examples/fft.py openmpi 2>&1) && fail "it ran"
    says 'Open MPI' 'was built for'
}

test_c_for_another_mpi_is_refused_when_compiling() {
    local compile=(-fsyntax-only -I"$top/include" "$top/examples/pencil_fft.c")
    exits 0 mpicc.mpich -I"${build[mpich]}/include" "${compile[@]}"
    exits 1 mpicc.mpich -I"${build[openmpi]}/include" "${compile[@]}"
    says 'built with Open MPI' 'compiled with MPICH'
    exits 1 mpicc.openmpi -I"${build[mpich]}/include" "${compile[@]}"
    says 'built with MPICH' 'compiled with Open MPI'
}

# mixed MPI MPI_OF_THE_LIBRARY: builds the Fortran example, as a lenient linker would, and runs it.
mixed() {
    local own=${build[$2]}
    "mpifort.$1" -I"$own" "$top/examples/mpi_heat.f90" -o heat "$own"/librestride{-mpi,}-fortran.a \
        -Wl,--copy-dt-needed-entries -L"$own/.libs" -lrestride-mpi -lrestride -Wl,-rpath,"$own/.libs" &&
        "${build[$1]}/tests/with-mpi" 1 ./heat
}

test_fortran_for_another_mpi_is_refused_by_name() {
    output=$(mixed mpich openmpi 2>&1) && fail "it ran"
    says 'Open MPI'
    output=$(mixed openmpi mpich 2>&1) && fail "it ran"
    says 'MPICH'
}

run_tests
