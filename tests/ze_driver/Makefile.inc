## A Level Zero driver for tests, and the script that runs a program on it.
if HAVE_LEVEL_ZERO
if HAVE_OPENCL
check_LTLIBRARIES += tests/ze_driver/libze_test.la
tests_ze_driver_libze_test_la_SOURCES = \
    tests/ze_driver/calls.c \
    tests/ze_driver/control.h \
    tests/ze_driver/devices.c \
    tests/ze_driver/driver.h \
    tests/ze_driver/empty_tables.c \
    tests/ze_driver/events.c \
    tests/ze_driver/executor.c \
    tests/ze_driver/kernels.c \
    tests/ze_driver/lists.c \
    tests/ze_driver/memory.c \
    tests/ze_driver/modules.c \
    tests/ze_driver/objects.c \
    tests/ze_driver/properties.c \
    tests/ze_driver/queues.c \
    tests/ze_driver/schedule.c \
    tests/ze_driver/settings.c \
    tests/ze_driver/spirv.c \
    tests/ze_driver/spirv.h \
    tests/ze_driver/tables.c
tests_ze_driver_libze_test_la_LIBADD = $(OPENCL_LIBS)
## The loader unloads drivers at exit, while the OpenCL runtime's threads still run.
tests_ze_driver_libze_test_la_LDFLAGS = $(test_module_ldflags) -Wl,-z,nodelete \
    -Wl,--version-script=$(srcdir)/tests/ze_driver/exports.map

check_SCRIPTS += tests/with-ze-test-driver
tests/with-ze-test-driver: tests/ze_driver/with-ze-test-driver.in tests/ze_driver/libze_test.la
	$(AM_V_GEN)sed -e 's|@builddir[@]|$(abs_builddir)|' -e 's|@srcdir[@]|$(abs_srcdir)|' \
	    -e 's|@LLVM_SPIRV[@]|$(LLVM_SPIRV)|' $(srcdir)/tests/ze_driver/with-ze-test-driver.in >$@ \
	    && chmod +x $@

if HAVE_SPIRV_COMPILER
if HAVE_CMOCKA
check_PROGRAMS += tests/ze_driver/strictness
tests_ze_driver_strictness_SOURCES = tests/ze_driver/strictness.c
tests_ze_driver_strictness_LDADD = $(LEVEL_ZERO_LIBS) $(CMOCKA_LIBS)
EXTRA_tests_ze_driver_strictness_DEPENDENCIES = tests/with-ze-test-driver tests/ze_driver/probes.spv
endif
tests/ze_driver/probes.spv: tests/ze_driver/probes.cl
	$(AM_V_GEN)$(MKDIR_P) $(@D) \
	    && $(SPIRV_CLANG) -c -target spir64-unknown-unknown -cl-std=CL1.2 -O2 -emit-llvm \
	        -Xclang -disable-llvm-passes $(srcdir)/tests/ze_driver/probes.cl -o $@.bc \
	    && $(LLVM_SPIRV) --spirv-max-version=1.2 $@.bc -o $@ && rm $@.bc
endif
endif
endif

script_tests += tests/ze_driver/strictness.sh
EXTRA_DIST += tests/ze_driver/README.md tests/ze_driver/exports.map \
    tests/ze_driver/leaks.supp tests/ze_driver/probes.cl \
    tests/ze_driver/require.sh tests/ze_driver/with-ze-test-driver.in
CLEANFILES += tests/with-ze-test-driver tests/ze_driver/probes.spv
clean_folders += tests/ze_driver/cache
