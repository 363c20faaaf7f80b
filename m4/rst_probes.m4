# Probes for libraries and compilers, in the form that rst_optional.m4 describes.

# RST_PROBE_LINK(PREFIX, HEADER, FUNCTION)
# Whether PREFIX_CFLAGS finds the header and PREFIX_LIBS the function. Clears both if not.
AC_DEFUN([RST_PROBE_LINK], [
AC_ARG_VAR([$1_CFLAGS], [compiler flags that find $2])
AC_ARG_VAR([$1_LIBS], [linker flags that find $3])
AC_MSG_CHECKING([for $2 and $3])
rst_save_CPPFLAGS=$CPPFLAGS rst_save_LIBS=$LIBS
CPPFLAGS="$$1_CFLAGS $CPPFLAGS" LIBS="$$1_LIBS $LIBS"
rst_found=no
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
    #include <setjmp.h>
    #include <stdarg.h>
    #include <stddef.h>
    #include <stdint.h>
    #include <$2>]])],
    [AC_LINK_IFELSE([AC_LANG_CALL([], [$3])], [rst_found=yes])])
CPPFLAGS=$rst_save_CPPFLAGS LIBS=$rst_save_LIBS
AC_MSG_RESULT([$rst_found])
AS_IF([test "$rst_found" = no], [$1_CFLAGS= $1_LIBS=])
])

# RST_PROBE_LIBRARY(PREFIX, PKG-CONFIG MODULE, HEADER, FUNCTION, PLAIN LINKER FLAGS)
# Takes the flags from the user, else from pkg-config, else from the usual layout. Given a folder,
# pkg-config sees only that folder, so that another copy of the library is never taken instead.
AC_DEFUN([RST_PROBE_LIBRARY], [
AS_IF([test -z "$$1_LIBS"], [
    rst_module=$2 rst_libdir=
    AS_IF([test -n "$rst_dir"], [
        rst_libdir=$rst_dir/lib
        for rst_try in "$rst_dir/lib64" "$rst_dir/lib/$host_cpu-$host_os"; do
            test -f "$rst_try/m4_bpatsubst([$5], [^-l], [lib]).so" && rst_libdir=$rst_try
        done
        rst_module=$rst_libdir/pkgconfig/$2.pc])
    AS_IF([test -n "$PKG_CONFIG" && $PKG_CONFIG --exists "$rst_module" 2>/dev/null],
        [$1_CFLAGS=${$1_CFLAGS:-`$PKG_CONFIG --cflags "$rst_module"`}
         $1_LIBS=`$PKG_CONFIG --libs "$rst_module"`],
        [test -z "$rst_dir"], [$1_LIBS=$5],
        [test -f "$rst_dir/include/$3"],
        [$1_CFLAGS=-I$rst_dir/include $1_LIBS="-L$rst_libdir $5"])
    AS_IF([test -n "$rst_dir" && test -n "$$1_LIBS"],
        [$1_LIBS="-Wl,-rpath,$rst_libdir $$1_LIBS"])])
RST_PROBE_LINK([$1], [$3], [$4])
])

# RST_PROBE_MPI
# Asks the compiler wrapper for its flags, so that one C compiler builds everything. With no
# wrapper, the compiler may know MPI by itself, as Cray's does.
AC_DEFUN([RST_PROBE_MPI], [
AC_ARG_VAR([MPICC], [the MPI compiler wrapper])
AC_ARG_VAR([MPIEXEC], [the command that starts MPI programs in the tests])
rst_path=$PATH
test -n "$rst_dir" && rst_path=$rst_dir/bin
AC_PATH_PROGS([MPICC], [${MPICC:-mpicc}], [], [$rst_path])
AC_PATH_PROGS([MPIEXEC], [${MPIEXEC:-mpiexec}], [], [$rst_path])
AS_IF([test -z "$MPI_LIBS" && test -n "$MPICC"], [
    for rst_flag in `$MPICC -show 2>/dev/null`; do
        AS_CASE([$rst_flag],
            [-I*], [MPI_CFLAGS="$MPI_CFLAGS $rst_flag"],
            [-[[Ll]]*|-Wl,*], [MPI_LIBS="$MPI_LIBS $rst_flag"])
    done])
RST_PROBE_LINK([MPI], [mpi.h], [MPI_Init])
])

# RST_PROBE_FORTRAN
# The module passes arrays of any type and rank as C descriptors.
AC_DEFUN([RST_PROBE_FORTRAN], [
AS_IF([test -n "$rst_dir" && test -z "$FC"],
    [AC_PATH_PROGS([FC], [gfortran ifx flang-new ftn], [false], [$rst_dir/bin])])
AC_PROG_FC
AS_IF([test -n "$FC" && test "$FC" != no], [
    AC_MSG_CHECKING([whether $FC passes arrays of any type and rank to C])
    cat >conftest.f90 <<'END'
subroutine probe(a) bind(c)
type(*), dimension(..) :: a
end subroutine
END
    $FC $FCFLAGS -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1 && rst_found=yes
    rm -f conftest.f90 conftest.$OBJEXT
    AC_MSG_RESULT([$rst_found])])
])

# RST_COMPILER_FLAG(VARIABLE, FLAG)
# Appends FLAG to VARIABLE if the C compiler takes it.
AC_DEFUN([RST_COMPILER_FLAG], [
AC_MSG_CHECKING([whether $CC accepts $2])
rst_save_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -Werror $2"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int probe; int probe;]])],
    [AC_MSG_RESULT([yes]); $1="$$1 $2"], [AC_MSG_RESULT([no])])
CFLAGS=$rst_save_CFLAGS
AC_SUBST([$1])
])
