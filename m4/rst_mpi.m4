# RST_MPI
# The option for librestride-mpi, and a record of the MPI and the compiler that it is built with.
AC_DEFUN([RST_MPI], [
RST_OPTIONAL([mpi], [librestride-mpi], [an MPI library (libopenmpi-dev, libmpich-dev)],
    [RST_PROBE_MPI])
MPI_FAMILY= MPI_NAME=none
AS_IF([test "$have_mpi" = yes], [
    rst_save_LIBS=$LIBS
    AC_SEARCH_LIBS([shm_open], [rt])
    test "$LIBS" = "$rst_save_LIBS" || MPI_LIBS="$MPI_LIBS -lrt"
    LIBS=$rst_save_LIBS
    RST_MPI_NAME])
AC_SUBST([MPI_FAMILY])
AC_SUBST([MPI_NAME])
RST_TOOL_NAME([COMPILER_NAME], [$CC])
RST_TOOL_NAME([FORTRAN_NAME], [$FC])
AC_CONFIG_FILES([include/restride/mpi_build.h:packaging/mpi_build.h.in])
])

# RST_TOOL_NAME(VARIABLE, COMMAND)
# The first line of its version, with nothing that Tcl or make would read.
AC_DEFUN([RST_TOOL_NAME], [
AC_SUBST([$1], [`$2 --version 2>/dev/null | sed q | LC_ALL=C tr -cd 'A-Za-z0-9 ().+~_-'`])
])

# RST_MPI_NAME
# Sets MPI_FAMILY, which says whose handles the library takes, and MPI_NAME, which has the version.
AC_DEFUN([RST_MPI_NAME], [
AC_MSG_CHECKING([which MPI that is])
cat >conftest.c <<'END'
#include <mpi.h>
#ifdef OPEN_MPI
rst_mpi_is "Open MPI " OMPI_MAJOR_VERSION "." OMPI_MINOR_VERSION "." OMPI_RELEASE_VERSION
#elif defined I_MPI_VERSION
rst_mpi_is "Intel MPI " I_MPI_VERSION
#elif defined MPICH_VERSION
rst_mpi_is "MPICH " MPICH_VERSION
#else
rst_mpi_is "another MPI"
#endif
END
MPI_NAME=`$CC -E -P $CPPFLAGS $MPI_CFLAGS conftest.c 2>&AS_MESSAGE_LOG_FD |
    sed -n '/^rst_mpi_is /{s///;s/ *"\."  */./g;s/" *//g;p;}'`
rm -f conftest.c
AS_CASE([$MPI_NAME], [Open*], [MPI_FAMILY=1], [Intel*|MPICH*], [MPI_FAMILY=2], [MPI_FAMILY=0])
AC_MSG_RESULT([$MPI_NAME])
])
