## librestride-mpi and its command, under $(MPIEXEC).
if HAVE_MPI
if HAVE_CMOCKA
check_PROGRAMS += tests/mpi/suite
endif
check_PROGRAMS += examples/pencil_fft
check_LTLIBRARIES += tests/mpi/libinterlude.la tests/mpi/libyield.la
check_SCRIPTS += tests/with-mpi
endif
tests_mpi_suite_SOURCES = \
    tests/mpi/arithmetic.c \
    tests/mpi/exchanges.c \
    tests/mpi/failures.c \
    tests/mpi/halos.c \
    tests/mpi/layouts.c \
    tests/mpi/main.c \
    tests/mpi/matrices.c \
    tests/mpi/profiling.c \
    tests/mpi/random.c \
    tests/mpi/spread.c \
    tests/mpi/suite.h
tests_mpi_suite_CPPFLAGS = $(mpi_cppflags)
tests_mpi_suite_LDADD = $(oracle_ldadd) $(mpi_ldadd) $(CMOCKA_LIBS) -lm $(NO_INSTALL)

examples_pencil_fft_SOURCES = examples/pencil_fft.c
examples_pencil_fft_CPPFLAGS = $(mpi_cppflags)
examples_pencil_fft_LDADD = $(mpi_ldadd) -lm $(NO_INSTALL)

tests_mpi_libinterlude_la_SOURCES = tests/mpi/interlude.c
tests_mpi_libinterlude_la_CPPFLAGS = $(mpi_cppflags)
tests_mpi_libinterlude_la_LIBADD = $(MPI_LIBS)
tests_mpi_libinterlude_la_LDFLAGS = $(test_module_ldflags)
## libtool's wrapper loads it too, and a shell has no sanitizer's runtime.
unsanitized = tests/mpi/libinterlude.la
$(unsanitized): CFLAGS = -O1

tests_mpi_libyield_la_SOURCES = tests/mpi/yield.c
tests_mpi_libyield_la_LDFLAGS = $(test_module_ldflags)

tests/with-mpi: tests/mpi/with-mpi.in tests/mpi/libyield.la Makefile
	$(AM_V_GEN)sed -e 's|@MPIEXEC[@]|$(MPIEXEC)|' -e 's|@builddir[@]|$(abs_builddir)|' \
	    $(srcdir)/tests/mpi/with-mpi.in >$@ && chmod +x $@

## These skip, even in CI, in a build that was configured without MPI.
script_tests += tests/mpi/library.sh tests/mpi/command.sh tests/mpi/level-zero.sh tests/mpi/opencl.sh
EXTRA_DIST += tests/mpi/with-mpi.in tests/mpi/common.bash
CLEANFILES += tests/with-mpi
