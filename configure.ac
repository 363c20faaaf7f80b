AC_PREREQ([2.69])
AC_INIT([restride], [0.2.0])
AC_CONFIG_SRCDIR([packaging/librestride.map])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Libtool's current:revision:age. It follows the binary interface, not the release.
AC_SUBST([LIBRARY_VERSION], [1:0:1])

AC_PROG_CC
AC_PROG_LN_S
AM_PROG_AR
AC_SYS_LARGEFILE
AC_ARG_VAR([PKG_CONFIG], [the pkg-config command])
AC_ARG_VAR([PKG_CONFIG_PATH], [more folders for pkg-config to search])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])

# Before LT_INIT, which looks at the Fortran compiler unless FC is "no".
RST_OPTIONAL([fortran], [the Fortran module], [a Fortran 2018 compiler (gfortran)],
    [RST_PROBE_FORTRAN
     RST_PROBE_FORTRAN_HEADER])
AS_IF([test "$have_fortran" = no], [FC=no])

# Every object is compiled once, as PIC. Makefile.am builds the static library from them.
LT_INIT([disable-static pic-only])

# Each arithmetic operation rounds once, so that every backend gives the same bits.
RST_COMPILER_FLAG([OWN_CFLAGS], [-fno-semantic-interposition -ffp-contract=off])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [OWN_CFLAGS="$OWN_CFLAGS -Werror"])

AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([ldexp], [m])

RST_VECTOR_KERNELS

RST_REQUIRED([hwloc 2 (libhwloc-dev, hwloc-devel)],
    [RST_PROBE_LIBRARY([HWLOC], [hwloc], [hwloc.h], [hwloc_topology_set_type_filter], [-lhwloc])])
RST_REQUIRED([libffi (libffi-dev, libffi-devel)],
    [RST_PROBE_LIBRARY([FFI], [libffi], [ffi.h], [ffi_call], [-lffi])])

RST_SPIRV_TOOLS

RST_OPTIONAL([level-zero], [the Level Zero plugin],
    [the Level Zero loader and headers (libze-dev, level-zero-devel)],
    [RST_PROBE_LIBRARY([LEVEL_ZERO], [libze_loader], [level_zero/ze_api.h], [zeInit], [-lze_loader])
     RST_PROBE_SPIRV])
RST_OPTIONAL([opencl], [the OpenCL plugin],
    [the OpenCL loader and headers (ocl-icd-opencl-dev, ocl-icd-devel)],
    [RST_PROBE_LIBRARY([OPENCL], [OpenCL], [CL/cl.h], [clGetPlatformIDs], [-lOpenCL])
     RST_PROBE_SPIRV])
RST_MPI
RST_COMMAND_FORMATS
RST_OPTIONAL([cmocka], [the unit tests], [cmocka (libcmocka-dev, libcmocka-devel)],
    [RST_PROBE_LIBRARY([CMOCKA], [cmocka], [cmocka.h], [_cmocka_run_group_tests], [-lcmocka])])

# Programs that link the library in the build tree get a run path instead of a wrapper script.
AC_SUBST([NO_INSTALL], [-no-install])

# The installed files refer to each other by relative paths, so that the tree can be moved.
RST_RELATIVE_PATH([LIB_FROM_BIN], [$libdir], [$bindir])
RST_RELATIVE_PATH([PREFIX_FROM_LIB], [$prefix], [$libdir])
RST_RELATIVE_PATH([PREFIX_FROM_DATA], [$prefix], [$datadir])
RST_RELATIVE_PATH([BIN_FROM_PREFIX], [$bindir], [$prefix])
RST_RELATIVE_PATH([LIB_FROM_PREFIX], [$libdir], [$prefix])
RST_RELATIVE_PATH([INCLUDE_FROM_PREFIX], [$includedir], [$prefix])
RST_RELATIVE_PATH([MAN_FROM_PREFIX], [$mandir], [$prefix])
AC_SUBST([STATIC_LIBS], [`echo $HWLOC_LIBS $FFI_LIBS $LIBS -pthread`])
AC_CHECK_SIZEOF([void *])
AC_SUBST([POINTER_BYTES], [$ac_cv_sizeof_void_p])

AC_CONFIG_FILES([Makefile
    packaging/modulefile
    packaging/restride.pc
    packaging/restride-config.cmake
    packaging/restride-config-version.cmake])
AC_OUTPUT

AS_ECHO(["
restride $PACKAGE_VERSION
  prefix          $prefix
  compiler        $CC $CFLAGS
  vector kernels  $vector_kernels
  SPIR-V          $spirv_origin$rst_summary
"])
