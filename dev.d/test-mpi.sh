#!/usr/bin/env bash
# Runs the MPI tests with MPICH. `./dev test` runs them with Open MPI.
source "$(dirname "$0")/common.bash"

# Debian ranks Open MPI above MPICH, so with both installed, mpicc and mpiexec stay Open MPI's.
need_packages "${build_packages[@]}" libcmocka-dev libopenmpi-dev openmpi-bin libmpich-dev mpich
# The other builds have the optimiser, and fail on warnings.
configure_build mpich --with-mpi --with-cmocka --without-{level-zero,opencl,fortran} \
    MPICC=mpicc.mpich MPIEXEC=mpiexec.mpich CFLAGS='-O0 -Wno-error'
say "Building build/mpich"
quietly "$builds/mpich/make.log" make_in mpich tests/mpi/suite tests/with-mpi examples/pencil_fft \
    bin/restride{,-mpi} plugins/restride-cpu.la
readelf -d "$builds/mpich/.libs/librestride-mpi.so" | grep -q libmpich ||
    die "build/mpich does not link MPICH"
check_in mpich run-tests T='tests/mpi/library.sh tests/mpi/command.sh'
