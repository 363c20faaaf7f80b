## The CPU's programs, against the interpreter.
unit_tests += tests/compute/programs
tests_compute_programs_SOURCES = tests/compute/programs.c
tests_compute_programs_LDADD = $(oracle_ldadd) libbuiltin.la $(CMOCKA_LIBS)
