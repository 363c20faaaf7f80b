## librestride-mpi and the restride-mpi command. Both call only the core's public API.
mpi_cppflags = $(AM_CPPFLAGS) $(MPI_CFLAGS)
mpi_ldadd = librestride-mpi.la librestride.la $(MPI_LIBS)

if HAVE_MPI
restrideinclude_HEADERS += include/restride/mpi.h
nodist_restrideinclude_HEADERS = include/restride/mpi_build.h
noinst_LTLIBRARIES += libspread.la
lib_LTLIBRARIES += librestride-mpi.la
bin_PROGRAMS += bin/restride-mpi
pkgconfig_mpidir = $(libdir)/pkgconfig
pkgconfig_mpi_DATA = src/mpi/restride-mpi.pc
endif

libspread_la_SOURCES = \
    src/mpi/axpby.c \
    src/mpi/block.c src/mpi/block.h \
    src/mpi/bundles.c \
    src/mpi/census.c \
    src/mpi/constants.c \
    src/mpi/errors.c src/mpi/errors.h \
    src/mpi/exchange.c \
    src/mpi/ghosts.c \
    src/mpi/grid.c \
    src/mpi/halo.c \
    src/mpi/layout.c src/mpi/layout.h \
    src/mpi/list.h \
    src/mpi/messages.c \
    src/mpi/node.c \
    src/mpi/operands.c \
    src/mpi/periods.c \
    src/mpi/pieces.c \
    src/mpi/plan.c src/mpi/plan.h \
    src/mpi/planner.c src/mpi/planner.h \
    src/mpi/program.c src/mpi/program.h \
    src/mpi/region.c src/mpi/region.h \
    src/mpi/reverse.c \
    src/mpi/scalapack.c \
    src/mpi/steps.c \
    src/mpi/trace.c src/mpi/trace.h \
    src/mpi/transfers.c
libspread_la_CPPFLAGS = $(mpi_cppflags)

librestride_mpi_la_SOURCES = src/base/layout.c src/plan/pieces.c
librestride_mpi_la_CPPFLAGS = $(mpi_cppflags)
librestride_mpi_la_LIBADD = libspread.la librestride.la $(MPI_LIBS)
librestride_mpi_la_LDFLAGS = -version-info $(LIBRARY_VERSION) -Wl,-rpath,'$$ORIGIN' \
    -Wl,--version-script=$(srcdir)/packaging/librestride-mpi.map

EXTRA_DIST += packaging/librestride-mpi.map packaging/librestride-mpi.symbols

bin_restride_mpi_SOURCES = \
    src/cli/job.c \
    src/mpi/command/main.c \
    src/mpi/command/share.c src/mpi/command/share.h \
    src/mpi/command/sources.c src/mpi/command/sources.h
bin_restride_mpi_CPPFLAGS = $(mpi_cppflags)
bin_restride_mpi_LDADD = libcli.la $(mpi_ldadd)
bin_restride_mpi_LDFLAGS = $(relocatable_ldflags)

## The compiler wrapper supplies MPI's own flags.
CLEANFILES += src/mpi/restride-mpi.pc
src/mpi/restride-mpi.pc: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '%s\n' 'Name: restride-mpi' \
	    'Description: restride for arrays that are spread over processes, with $(MPI_NAME)' \
	    'Version: $(VERSION)' 'Requires: restride = $(VERSION)' 'Libs: -lrestride-mpi' >$@
