## The Fortran module. Its library is static and its source is installed, because both the .mod
## files and the array descriptors belong to one compiler.
fortran_sources = \
    bindings/fortran/arithmetic.c \
    bindings/fortran/binding.h \
    bindings/fortran/call.c \
    bindings/fortran/chain.c bindings/fortran/chain.h \
    bindings/fortran/message.c \
    bindings/fortran/operations.c \
    bindings/fortran/plan.c \
    bindings/fortran/positions.c \
    bindings/fortran/queue.c \
    bindings/fortran/restride_chains.f90 \
    bindings/fortran/restride.f90
fortran_modules = restride.mod restride_chains.mod

if HAVE_FORTRAN
noinst_LTLIBRARIES += libfortran.la
libfortran_la_SOURCES = $(fortran_sources)
libfortran_la_CPPFLAGS = $(AM_CPPFLAGS) -Ibindings/fortran
fortranlibdir = $(libdir)
fortranlib_DATA = librestride-fortran.a
fortranmoddir = $(includedir)/restride/fortran
fortranmod_DATA = $(fortran_modules)
fortranpcdir = $(libdir)/pkgconfig
fortranpc_DATA = bindings/fortran/restride-fortran.pc

bindings/fortran/libfortran_la-call.lo: bindings/fortran/ISO_Fortran_binding.h
bindings/fortran/restride.lo: bindings/fortran/restride_chains.lo
$(fortran_modules): bindings/fortran/restride.lo

installcheck-fortran:
	FC='$(FC)' CC='$(CC)' FORTRAN_BINDING_H='$(FORTRAN_BINDING_H)' \
	    bash $(srcdir)/bindings/fortran/tests/installed.sh '$(DESTDIR)$(libdir)' \
	    '$(DESTDIR)$(fortransrcdir)'
else
installcheck-fortran:
endif
installcheck-local: installcheck-fortran
.PHONY: installcheck-fortran

fortransrcdir = $(pkgdatadir)/fortran
dist_fortransrc_DATA = $(fortran_sources)

bindings/fortran/ISO_Fortran_binding.h: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#include "$(FORTRAN_BINDING_H)"' >$@

librestride-fortran.a: libfortran.la
	$(AM_V_GEN)cp .libs/libfortran.a $@

bindings/fortran/restride-fortran.pc: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '%s\n' 'Name: restride-fortran' \
	    'Description: The Fortran module of restride, for $(FC)' \
	    'Version: $(VERSION)' 'Requires: restride = $(VERSION)' \
	    'Cflags: -I$${pcfiledir}/../$(PREFIX_FROM_LIB)/$(INCLUDE_FROM_PREFIX)/restride/fortran' \
	    'Libs: -lrestride-fortran -pthread' >$@

CLEANFILES += $(fortran_modules) librestride-fortran.a bindings/fortran/ISO_Fortran_binding.h \
    bindings/fortran/restride-fortran.pc
script_tests += bindings/fortran/tests/module.sh
dist_doc_DATA += docs/fortran.md
EXTRA_DIST += bindings/fortran/speed.f90 examples/halo.f90 \
    bindings/fortran/tests/CMakeLists.txt \
    bindings/fortran/tests/arithmetic.f90 \
    bindings/fortran/tests/arrays.f90 \
    bindings/fortran/tests/chains.f90 \
    bindings/fortran/tests/errors.f90 \
    bindings/fortran/tests/installed.sh \
    bindings/fortran/tests/intrinsics.f90 \
    bindings/fortran/tests/testing.f90
