## The runtime, on the real CPU plugin and on copies of a mock one.
check_LTLIBRARIES += tests/runtime/mock.la tests/runtime/no_entry.la
tests_runtime_mock_la_SOURCES = tests/runtime/mock.c tests/runtime/mock.h
tests_runtime_mock_la_LIBADD = tests/oracle/libinterpreter.la
tests_runtime_mock_la_LDFLAGS = $(test_module_ldflags) -Wl,-Bsymbolic-functions
tests_runtime_no_entry_la_SOURCES = tests/runtime/no_entry.c
tests_runtime_no_entry_la_LDFLAGS = $(test_module_ldflags)

runtime_mocks = tests/runtime/mocks/restride-text.so
clean_folders += tests/runtime/mocks
$(runtime_mocks): tests/runtime/mock.la tests/runtime/no_entry.la
	$(AM_V_GEN)rm -rf $(@D) && $(MKDIR_P) $(@D)/working && \
	for name in failing future short misnamed tableless; do \
	    cp tests/runtime/.libs/mock.so $(@D)/restride-$$name.so || exit; \
	done && \
	for name in level_zero opencl; do \
	    cp tests/runtime/.libs/mock.so $(@D)/working/restride-$$name.so && \
	    $(LN_S) working/restride-$$name.so $(@D) || exit; \
	done && \
	cp tests/runtime/.libs/no_entry.so $(@D)/restride-no_entry.so && \
	head -c 8192 tests/runtime/.libs/mock.so >$(@D)/restride-truncated.so && \
	mkfifo $(@D)/restride-pipe.so && \
	echo 'broken, with a good one later on the path' >$(@D)/restride-cpu.so && \
	echo 'not a library' >$@

runtime_fixture = tests/runtime/fixture.c tests/runtime/fixture.h $(injection_sources)

unit_tests += tests/runtime/behaviour tests/runtime/process
thread_tests += tests/runtime/behaviour
tests_runtime_behaviour_SOURCES = tests/runtime/behaviour.c $(runtime_fixture) \
    tests/runtime/buffers.c tests/runtime/devices.c tests/runtime/interop.c \
    tests/runtime/queues.c tests/runtime/stress.c tests/runtime/workspace.c
tests_runtime_behaviour_LDFLAGS = $(injection_ldflags)
EXTRA_tests_runtime_behaviour_DEPENDENCIES = $(runtime_mocks)
tests_runtime_process_SOURCES = tests/runtime/process.c $(runtime_fixture)
tests_runtime_process_LDFLAGS = $(injection_ldflags)
EXTRA_tests_runtime_process_DEPENDENCIES = $(runtime_mocks) librestride.la
include packaging/kit/Makefile.inc
