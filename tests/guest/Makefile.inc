## The CPU backend as a guest: on imagined machines, and in real processes.
guest_fixture = tests/guest/fixture.c tests/guest/fixture.h
guest_library = $(guest_fixture) tests/guest/library.c tests/guest/library.h

unit_tests += tests/guest/machines
tests_guest_machines_SOURCES = tests/guest/machines.c $(guest_fixture)
tests_guest_machines_LDADD = libbuiltin.la $(CMOCKA_LIBS)
tests_guest_machines_LDFLAGS = -Wl,--wrap=hwloc_get_cpubind,--wrap=hwloc_set_thread_cpubind

unit_tests += tests/guest/processes
tests_guest_processes_SOURCES = tests/guest/processes.c $(guest_library)
tests_guest_processes_LDADD = backends/cpu/host/quota.lo $(CMOCKA_LIBS)
EXTRA_tests_guest_processes_DEPENDENCIES = librestride.la

unit_tests += tests/guest/openmp
tests_guest_openmp_SOURCES = tests/guest/openmp.c $(guest_library)
tests_guest_openmp_LDADD = backends/cpu/host/quota.lo $(CMOCKA_LIBS)
EXTRA_tests_guest_openmp_DEPENDENCIES = librestride.la
