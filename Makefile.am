## The one Makefile. Each folder describes itself in a Makefile.inc, which appends (+=) to the
## variables below and gives paths from the top of the tree. List headers with their sources.
##
## Includes     <restride.h>, and "base/status.h" (src), "cpu/pool.h" (backends), "support/x.h"
##              (tests). Every file gets _GNU_SOURCE, config.h (PACKAGE_VERSION, RST_HAVE_AVX2,
##              RST_HAVE_AVX512, RST_HAVE_NEON) and the include paths of all dependencies. A target's
##              own _CPPFLAGS or _CFLAGS must start with $(AM_CPPFLAGS) or $(AM_CFLAGS).
##
## The core     core_sources += src/base/status.c src/base/status.h
##              A file that reads RST_PLUGIN_DIR (the configured plugin folder) or RST_BUILTIN_CPU
##              goes in loader_sources instead. Those are compiled twice: for librestride.so, and
##              with RST_BUILTIN_CPU for librestride.a, where rst_backend_entry is the CPU backend.
##
## CPU backend  cpu_sources and cpu_{avx2,avx512,neon}_sources, with no conditional. They make
##              libcpu.la, which is the plugin and also part of librestride.a. So its global names
##              need a prefix that neither the core nor a user's program has, such as rsti_cpu_.
##
## A plugin     if HAVE_OPENCL
##              plugin_LTLIBRARIES += plugins/restride-opencl.la
##              plugins_restride_opencl_la_SOURCES = backends/opencl/plugin.c
##              plugins_restride_opencl_la_LIBADD = $(OPENCL_LIBS)
##              plugins_restride_opencl_la_LDFLAGS = $(plugin_ldflags)
##              endif
##              It exports only rst_backend_entry, is built in plugins/.libs (the tests'
##              RESTRIDE_PLUGIN_PATH) and is installed in $(libdir)/restride.
##
## A test       unit_tests += tests/plan/boxes
##              tests_plan_boxes_SOURCES = tests/plan/boxes.c
##              That links cmocka and libcore.la, the core's objects with their internal names. To
##              link the shared library instead, as a user does:
##              tests_plan_boxes_LDADD = $(public_ldadd)
##              Shell tests go in script_tests, and end in .sh. Programs and libraries that tests
##              only use go in check_PROGRAMS and check_LTLIBRARIES (a loadable one takes
##              $(test_module_ldflags)). Status 77 means skipped. Tests run in the build folder,
##              with the variables of AM_TESTS_ENVIRONMENT; one runs by
##              make check TESTS=tests/plan/boxes, or sooner by make run-tests T=tests/plan/boxes,
##              which builds only the plugins and that test. Tests that are also listed in
##              thread_tests run once more under ThreadSanitizer.
##
## Conditionals HAVE_AVX2 HAVE_AVX512 HAVE_NEON HAVE_LEVEL_ZERO HAVE_OPENCL HAVE_MPI HAVE_FORTRAN
##              HAVE_CMOCKA HAVE_SPIRV_COMPILER, and HAVE_SPIRV (a compiler, or backends/gpu/*.spv
##              in a release; both GPU conditionals imply it).
## Variables    {HWLOC,FFI,LEVEL_ZERO,OPENCL,MPI,CMOCKA}_LIBS MPI_CFLAGS MPIEXEC
##              SPIRV_CLANG LLVM_SPIRV SPIRV_VAL OCLOC

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/include -I$(srcdir)/src \
    -I$(srcdir)/backends -I$(srcdir)/tests \
    $(HWLOC_CFLAGS) $(FFI_CFLAGS) $(LEVEL_ZERO_CFLAGS) $(OPENCL_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra $(OWN_CFLAGS)
AM_MAKEFLAGS = --no-print-directory
ARFLAGS = cr
AR_FLAGS = cr

plugindir = $(libdir)/restride
restrideincludedir = $(includedir)/restride
plugin_ldflags = -module -avoid-version -shared \
    -Wl,--version-script=$(srcdir)/packaging/plugin.map
test_module_ldflags = -module -avoid-version -shared -rpath $(abs_builddir)
relocatable_ldflags = -Wl,-rpath,'$$ORIGIN/$(LIB_FROM_BIN)'
LDADD = libcore.la $(CMOCKA_LIBS)
public_ldadd = librestride.la $(CMOCKA_LIBS) $(NO_INSTALL)

core_sources =
loader_sources =
cpu_sources =
cpu_avx2_sources =
cpu_avx512_sources =
cpu_neon_sources =
unit_tests =
script_tests =
thread_tests =

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
EXTRA_LTLIBRARIES =
check_LTLIBRARIES =
check_SCRIPTS =
check_DATA =
noinst_DATA =
noinst_HEADERS =
include_HEADERS =
restrideinclude_HEADERS =
nodist_include_HEADERS =
dist_doc_DATA = LICENSE
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
DISTCLEANFILES =
MAINTAINERCLEANFILES =
EXTRA_DIST = $(script_tests) dev dev.d .clang-format .clang-tidy .shellcheckrc \
    compile_flags.txt mypy.ini ruff.toml
## Folders that `make clean` removes.
clean_folders =

## The core.
noinst_LTLIBRARIES = libcommon.la libcore.la
libcommon_la_SOURCES = $(core_sources)
libcore_la_SOURCES = $(loader_sources)
libcore_la_CPPFLAGS = $(AM_CPPFLAGS) -DRST_PLUGIN_DIR='"$(plugindir)"'
libcore_la_LIBADD = libcommon.la

plugin_LTLIBRARIES =
lib_LTLIBRARIES = librestride.la
librestride_la_SOURCES =
librestride_la_LIBADD = libcore.la
librestride_la_LDFLAGS = -version-info $(LIBRARY_VERSION) \
    -Wl,--version-script=$(srcdir)/packaging/librestride.map

## The static library: the core with the CPU backend built in.
noinst_LTLIBRARIES += libbuiltin.la
libbuiltin_la_SOURCES = $(loader_sources)
libbuiltin_la_CPPFLAGS = $(libcore_la_CPPFLAGS) -DRST_BUILTIN_CPU=1
libbuiltin_la_LIBADD = libcommon.la libcpu.la

archivedir = $(libdir)
archive_DATA = librestride.a
CLEANFILES += librestride.a
librestride.a: libbuiltin.la
	$(AM_V_GEN)cp .libs/libbuiltin.a $@

## The uninstalled library finds its plugins beside itself, as the installed one does.
all-local: librestride.la
	@test -h .libs/restride || $(LN_S) ../plugins/.libs .libs/restride

clean-local:
	rm -rf $(clean_folders)

## Tests.
if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
TESTS = $(unit_tests) $(script_tests)
else
TESTS = $(script_tests)
endif
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = \
    export RESTRIDE_PLUGIN_PATH='$(abs_builddir)/plugins/.libs' \
    abs_top_srcdir='$(abs_top_srcdir)' abs_top_builddir='$(abs_top_builddir)' \
    CC='$(CC)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)'; \
    unset RESTRIDE_DEVICE ONEAPI_DEVICE_SELECTOR;

.PHONY: run-tests run-thread-tests
run-thread-tests:
	@$(MAKE) $(AM_MAKEFLAGS) run-tests T='$(thread_tests)'

run-tests: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) $(plugin_LTLIBRARIES) $(T)
	@$(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS='$(T)' check_PROGRAMS= check_LTLIBRARIES= VERBOSE=1

include include/Makefile.inc
include src/base/Makefile.inc
include src/expr/Makefile.inc
include src/text/Makefile.inc
include src/map/Makefile.inc
include src/plan/Makefile.inc
include src/runtime/Makefile.inc
include src/dlpack/Makefile.inc
include src/draw/Makefile.inc
include src/cli/Makefile.inc
include src/mpi/Makefile.inc
include backends/cpu/Makefile.inc
include backends/gpu/Makefile.inc
include backends/level_zero/Makefile.inc
include backends/opencl/Makefile.inc
include bindings/fortran/Makefile.inc
include bindings/python/Makefile.inc
include bindings/mpi/Makefile.inc
include tests/support/Makefile.inc
include tests/oracle/Makefile.inc
include tests/expr/Makefile.inc
include tests/language/Makefile.inc
include tests/plan/Makefile.inc
include tests/runtime/Makefile.inc
include tests/conformance/Makefile.inc
include tests/cpu/Makefile.inc
include tests/guest/Makefile.inc
include tests/gpu/Makefile.inc
include tests/ze_driver/Makefile.inc
include tests/level_zero/Makefile.inc
include tests/dlpack/Makefile.inc
include tests/cli/Makefile.inc
include tests/sycl/Makefile.inc
include tests/mpi/Makefile.inc
include tests/faults/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/docs/Makefile.inc
include tests/install/Makefile.inc
include bench/Makefile.inc
include bench/mpi/Makefile.inc
include examples/Makefile.inc
include docs/Makefile.inc
include man/Makefile.inc
include packaging/Makefile.inc
