## The Level Zero plugin, on the test driver and on Intel's own.
if HAVE_LEVEL_ZERO
unit_tests += tests/level_zero/clock
tests_level_zero_clock_SOURCES = tests/level_zero/clock.c backends/level_zero/clock.c
tests_level_zero_clock_CPPFLAGS = $(AM_CPPFLAGS)
tests_level_zero_clock_LDADD = $(CMOCKA_LIBS)

if HAVE_CMOCKA
check_LTLIBRARIES += tests/level_zero/libfixture.la tests/level_zero/recorder.la
tests_level_zero_libfixture_la_SOURCES = tests/level_zero/fixture.c tests/level_zero/fixture.h \
    tests/level_zero/workloads.c tests/level_zero/workloads.h
tests_level_zero_recorder_la_SOURCES = tests/level_zero/recorder.c
tests_level_zero_recorder_la_LDFLAGS = $(test_module_ldflags)
level_zero_test_ldadd = tests/level_zero/libfixture.la $(public_ldadd)

check_PROGRAMS += tests/level_zero/failures
tests_level_zero_failures_SOURCES = tests/level_zero/failures.c
tests_level_zero_failures_LDADD = $(level_zero_test_ldadd)

check_PROGRAMS += tests/level_zero/intel_driver
tests_level_zero_intel_driver_SOURCES = tests/level_zero/intel_driver.c
tests_level_zero_intel_driver_LDADD = $(level_zero_test_ldadd) libgpu.la $(LEVEL_ZERO_LIBS)

check_PROGRAMS += tests/level_zero/machines
tests_level_zero_machines_SOURCES = tests/level_zero/machines.c
tests_level_zero_machines_LDADD = $(level_zero_test_ldadd)

check_PROGRAMS += tests/level_zero/native
tests_level_zero_native_SOURCES = tests/level_zero/native.c
tests_level_zero_native_LDADD = $(level_zero_test_ldadd) $(LEVEL_ZERO_LIBS)

check_PROGRAMS += tests/level_zero/quirks
tests_level_zero_quirks_SOURCES = tests/level_zero/quirks.c
tests_level_zero_quirks_LDADD = $(level_zero_test_ldadd) $(LEVEL_ZERO_LIBS)

check_PROGRAMS += tests/level_zero/same_bytes
tests_level_zero_same_bytes_SOURCES = tests/level_zero/same_bytes.c
tests_level_zero_same_bytes_LDADD = $(level_zero_test_ldadd)

check_PROGRAMS += tests/level_zero/submits
tests_level_zero_submits_SOURCES = tests/level_zero/submits.c
tests_level_zero_submits_LDADD = $(level_zero_test_ldadd)

check_PROGRAMS += tests/level_zero/user_kernels
tests_level_zero_user_kernels_SOURCES = tests/level_zero/user_kernels.c
tests_level_zero_user_kernels_LDADD = $(level_zero_test_ldadd)
endif
endif

script_tests += tests/level_zero/command.sh tests/level_zero/conformance.sh \
    tests/level_zero/intel_driver.sh tests/level_zero/plugin.sh tests/level_zero/same_bytes.sh
clean_folders += tests/level_zero/intel-cache
dist_doc_DATA += docs/level-zero.md
