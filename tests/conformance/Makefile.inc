## One suite for every backend. Each backend's folder has a script that runs it on its device.
if HAVE_CMOCKA
check_PROGRAMS += tests/conformance/suite
endif
tests_conformance_suite_SOURCES = \
    tests/conformance/all_floats.c \
    tests/conformance/arithmetic.c \
    tests/conformance/chains.c \
    tests/conformance/huge.c \
    tests/conformance/in_place.c \
    tests/conformance/indexed.c \
    tests/conformance/main.c \
    tests/conformance/ordering.c \
    tests/conformance/strided.c \
    tests/conformance/suite.h
tests_conformance_suite_LDADD = $(oracle_ldadd) $(public_ldadd)

script_tests += tests/conformance/cpu.sh tests/conformance/cpu-narrower.sh
