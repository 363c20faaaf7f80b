## The CPU backend's pool, and its strategies and kernels.
unit_tests += tests/cpu/pool
thread_tests += tests/cpu/pool
tests_cpu_pool_SOURCES = tests/cpu/pool.c
tests_cpu_pool_LDADD = libbuiltin.la $(CMOCKA_LIBS)

cpu_reached = tests/cpu/reached.c tests/cpu/reached.h

unit_tests += tests/cpu/indexed
tests_cpu_indexed_SOURCES = tests/cpu/indexed.c tests/cpu/trial.c tests/cpu/trial.h $(cpu_reached)
tests_cpu_indexed_LDADD = tests/oracle/libinterpreter.la \
    tests/support/libsupport.la libbuiltin.la $(CMOCKA_LIBS)

unit_tests += tests/cpu/memory
tests_cpu_memory_SOURCES = tests/cpu/memory.c
tests_cpu_memory_LDADD = libbuiltin.la $(CMOCKA_LIBS)
tests_cpu_memory_LDFLAGS = \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=posix_memalign

cpu_sketch = tests/cpu/sketch.c tests/cpu/sketch.h $(cpu_reached)

unit_tests += tests/cpu/kernels
tests_cpu_kernels_SOURCES = tests/cpu/kernels.c $(cpu_sketch)
tests_cpu_kernels_LDADD = libcpu.la $(CMOCKA_LIBS)

unit_tests += tests/cpu/jobs
tests_cpu_jobs_SOURCES = tests/cpu/jobs.c $(cpu_sketch)
tests_cpu_jobs_LDADD = libcpu.la $(CMOCKA_LIBS)

EXTRA_DIST += tests/cpu/cross/cross.mk tests/cpu/cross/cmocka.h tests/cpu/cross/host.c \
    tests/cpu/cross/avx512/immintrin.h tests/cpu/cross/avx512/intrinsics.c

include tests/compute/Makefile.inc
