## The loop planner and its kernels, without the core or the pool.
cpu_strided_trial = tests/cpu_strided/trial.c tests/cpu_strided/trial.h

unit_tests += tests/cpu_strided/kernels
tests_cpu_strided_kernels_SOURCES = tests/cpu_strided/kernels.c $(cpu_strided_trial)
tests_cpu_strided_kernels_LDADD = libcpu.la $(CMOCKA_LIBS)

unit_tests += tests/cpu_strided/jobs
tests_cpu_strided_jobs_SOURCES = tests/cpu_strided/jobs.c $(cpu_strided_trial)
tests_cpu_strided_jobs_LDADD = libcpu.la $(CMOCKA_LIBS)

EXTRA_DIST += tests/cpu_strided/cross/arm.mk tests/cpu_strided/cross/cmocka.h
