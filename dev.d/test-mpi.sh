#!/usr/bin/env bash
# Runs the MPI tests with MPICH, and restride.mpi's with both MPIs. `./dev test` has Open MPI's.
source "$(dirname "$0")/common.bash"

# Debian ranks Open MPI above MPICH, so with both installed, mpicc and mpiexec stay Open MPI's.
need_packages "${build_packages[@]}" "${test_packages[@]}" libmpich-dev mpich python3-dev
# The wheel of mpi4py has a module for each kind of MPI.
need_python mpi 'mpi4py==4.1.*' 'numpy>=2.2,<2.4'
# The other builds have the optimiser, and fail on warnings.
configure_build mpich --with-{mpi,cmocka,fortran,hdf5,zip,json} --without-{level-zero,opencl} \
    MPICC=mpicc.mpich MPIEXEC=mpiexec.mpich CFLAGS='-O0 -Wno-error' FCFLAGS=-O0
say "Building build/mpich"
quietly "$builds/mpich/make.log" make_in mpich tests/mpi/{suite,libinterlude.la} tests/with-mpi \
    examples/pencil_fft bin/restride{,-mpi} plugins/restride-cpu.la librestride{-mpi,}-fortran.a
quietly "$builds/mpich/make.log" make_in mpich python PYTHON="$python"
readelf -d "$builds/mpich/.libs/librestride-mpi.so" | grep -q libmpich ||
    die "build/mpich does not link MPICH"
status=0
check_in mpich run-tests T='tests/mpi/library.sh tests/mpi/command.sh bindings/mpi/tests/fortran.sh' ||
    status=1

# The package for Open MPI differs in one file.
configure_default
rm -rf "$builds/mpich/python-open-mpi"
cp -r "$builds"/mpich/python{,-open-mpi}
quietly "$builds/default/make-mpi.log" make_in default tests/with-mpi plugins/restride-cpu.la \
    librestride{-mpi,}-fortran.a python-mpi python_folder="$builds/mpich/python-open-mpi"
say "Testing restride.mpi, and programs that mix the two MPIs"
bash bindings/mpi/tests/both.sh "$builds" "$python" | tee "$builds/mpich/both.log" || status=1
tally "$(grep -c ' OK ]' "$builds/mpich/both.log")" "$(grep -c ' FAILED  ]' "$builds/mpich/both.log")" 0
exit $status
