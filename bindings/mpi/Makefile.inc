## The bindings of librestride-mpi. As with the module restride, the Fortran library is static and
## its source is installed.
mpi_fortran_sources = bindings/mpi/fortran.c bindings/mpi/restride_mpi.f90
mpifortransrcdir = $(pkgdatadir)/mpi
dist_mpifortransrc_DATA = $(mpi_fortran_sources)

if HAVE_MPI
if HAVE_FORTRAN
noinst_LTLIBRARIES += libmpifortran.la
libmpifortran_la_SOURCES = $(mpi_fortran_sources)
libmpifortran_la_CPPFLAGS = $(mpi_cppflags) -Ibindings/fortran
mpifortranlibdir = $(libdir)
mpifortranlib_DATA = librestride-mpi-fortran.a
mpifortranmoddir = $(includedir)/restride/fortran
mpifortranmod_DATA = restride_mpi.mod
pkgconfig_mpi_DATA += bindings/mpi/restride-mpi-fortran.pc

bindings/mpi/libmpifortran_la-fortran.lo: bindings/fortran/ISO_Fortran_binding.h
bindings/mpi/restride_mpi.lo: bindings/fortran/restride.lo
restride_mpi.mod: bindings/mpi/restride_mpi.lo
endif
endif

installcheck-local: installcheck-mpi
.PHONY: installcheck-mpi
if HAVE_MPI
installcheck-mpi: tests/with-mpi
	FC='$(FC)' CC='$(CC)' MPICC='$(MPICC)' FORTRAN_BINDING_H='$(FORTRAN_BINDING_H)' \
	    bash $(srcdir)/bindings/mpi/tests/installed.sh '$(DESTDIR)$(libdir)' \
	    '$(DESTDIR)$(datadir)' '$(abs_builddir)/tests/with-mpi'
else
installcheck-mpi:
endif

librestride-mpi-fortran.a: libmpifortran.la
	$(AM_V_GEN)cp .libs/libmpifortran.a $@

bindings/mpi/restride-mpi-fortran.pc: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '%s\n' 'Name: restride-mpi-fortran' \
	    'Description: The Fortran module restride_mpi, for $(FC) and $(MPI_NAME)' \
	    'Version: $(VERSION)' 'Requires: restride-fortran = $(VERSION) restride-mpi = $(VERSION)' \
	    'Libs: -lrestride-mpi-fortran' >$@

## restride.mpi calls a library of its own, with the core and the CPU backend built in. So the rest
## of the Python package never loads MPI.
EXTRA_LTLIBRARIES += bindings/mpi/_mpi.la
bindings_mpi__mpi_la_SOURCES =
bindings_mpi__mpi_la_LIBADD = libspread.la libbuiltin.la $(MPI_LIBS)
bindings_mpi__mpi_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir) -Wl,-Bsymbolic \
    -Wl,--version-script=$(srcdir)/packaging/librestride.map

python_extras += python-mpi
.PHONY: python-mpi
if HAVE_MPI
python-mpi: bindings/mpi/_mpi.la
	$(AM_V_at)cp bindings/mpi/.libs/_mpi.so $(python_package)
else
python-mpi:
endif

CLEANFILES += restride_mpi.mod librestride-mpi-fortran.a bindings/mpi/restride-mpi-fortran.pc \
    bindings/mpi/_mpi.la
script_tests += bindings/mpi/tests/fortran.sh
EXTRA_DIST += bindings/mpi/tests/exchanges.f90 bindings/mpi/tests/exchanges.py \
    bindings/mpi/tests/CMakeLists.txt bindings/mpi/tests/installed.sh bindings/mpi/tests/both.sh \
    examples/mpi_heat.f90 bindings/mpi/examples/fft.py
