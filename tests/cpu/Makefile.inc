## The CPU backend's pool, and its kernels for all but plain boxes.
unit_tests += tests/cpu/pool
thread_tests += tests/cpu/pool
tests_cpu_pool_SOURCES = tests/cpu/pool.c
tests_cpu_pool_LDADD = libbuiltin.la $(CMOCKA_LIBS)

unit_tests += tests/cpu/indexed
tests_cpu_indexed_SOURCES = tests/cpu/indexed.c tests/cpu/interpreter.c tests/cpu/interpreter.h \
    tests/cpu/trial.c tests/cpu/trial.h
tests_cpu_indexed_LDADD = tests/support/libsupport.la libbuiltin.la $(CMOCKA_LIBS)

unit_tests += tests/cpu/memory
tests_cpu_memory_SOURCES = tests/cpu/memory.c
tests_cpu_memory_LDADD = libbuiltin.la $(CMOCKA_LIBS)
tests_cpu_memory_LDFLAGS = \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=posix_memalign

include tests/cpu_strided/Makefile.inc
