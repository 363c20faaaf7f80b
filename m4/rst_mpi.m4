# RST_MPI
# The option for librestride-mpi.
AC_DEFUN([RST_MPI], [
RST_OPTIONAL([mpi], [librestride-mpi], [an MPI library (libopenmpi-dev, libmpich-dev)],
    [RST_PROBE_MPI])
])
