## Failed allocations and driver calls, many threads, and extreme integers.
EXTRA_DIST += tests/faults/unchecked.txt
injection_sources = tests/faults/injection.c tests/faults/injection.h
injection_ldflags = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc \
    -Wl,--wrap=posix_memalign,--wrap=strdup,--wrap=open_memstream,--wrap=tsearch,--wrap=free \
    -Wl,--wrap=pthread_create
fault_programs = tests/faults/programs.c tests/faults/programs.h

## With the CPU backend built in, so that its own allocations can fail too.
unit_tests += tests/faults/core tests/faults/expression
tests_faults_core_SOURCES = tests/faults/core.c $(fault_programs) $(runtime_fixture)
tests_faults_core_LDADD = libbuiltin.la $(CMOCKA_LIBS)
tests_faults_core_LDFLAGS = $(injection_ldflags)
EXTRA_tests_faults_core_DEPENDENCIES = $(runtime_mocks)
tests_faults_expression_SOURCES = tests/faults/expression.c $(injection_sources) $(fuzz_inputs) \
    $(fuzz_replay)
tests_faults_expression_LDADD = libbuiltin.la
tests_faults_expression_LDFLAGS = $(injection_ldflags)

script_tests += tests/faults/opencl.sh
if HAVE_OPENCL
if HAVE_CMOCKA
check_PROGRAMS += tests/faults/opencl_failures
endif
endif
tests_faults_opencl_failures_SOURCES = tests/faults/opencl.c tests/faults/opencl_calls.c \
    tests/faults/opencl_calls.h $(fault_programs) $(injection_sources)
tests_faults_opencl_failures_LDFLAGS = $(injection_ldflags) -export-dynamic

unit_tests += tests/faults/threads
thread_tests += tests/faults/threads
tests_faults_threads_SOURCES = tests/faults/threads.c $(runtime_fixture)
tests_faults_threads_LDFLAGS = $(injection_ldflags)
EXTRA_tests_faults_threads_DEPENDENCIES = $(runtime_mocks)

unit_tests += tests/faults/extremes tests/faults/growth tests/faults/layouts
tests_faults_extremes_SOURCES = tests/faults/extremes.c
tests_faults_extremes_LDADD = $(public_ldadd)
tests_faults_growth_SOURCES = tests/faults/growth.c
tests_faults_growth_LDADD = $(public_ldadd)
tests_faults_layouts_SOURCES = tests/faults/layouts.c
tests_faults_layouts_LDADD = tests/support/libsupport.la $(public_ldadd)
