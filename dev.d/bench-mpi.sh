#!/usr/bin/env bash
# Times exchanges on 2 processes beside MPI_Alltoallw, FFTW and ScaLAPACK, and planning for many.
#
# With an argument, times only the exchanges whose names contain it.
source "$(dirname "$0")/common.bash"

need_packages libfftw3-dev libfftw3-mpi-dev libscalapack-openmpi-dev
configure_default
quietly "$builds/default/make.log" make_in default plugins/restride-cpu.la tests/with-mpi \
    bench/mpi/{exchanges,matrices,scale}

cd "$builds/default"
export RESTRIDE_PLUGIN_PATH=$PWD/plugins/.libs
# With a core for each process, MPI is fastest when it spins.
for program in exchanges matrices; do
    OMPI_MCA_mpi_yield_when_idle=$(($(nproc) < 2)) tests/with-mpi 2 "bench/mpi/$program" "$@"
done
[[ $# -gt 0 ]] || tests/with-mpi 1 bench/mpi/scale
