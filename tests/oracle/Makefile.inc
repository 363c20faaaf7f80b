## The plain evaluator and the generator of random chains. A test that uses them links
## $(oracle_ldadd), and then the library.
check_LTLIBRARIES += tests/oracle/liboracle.la
tests_oracle_liboracle_la_SOURCES = \
    tests/oracle/assignments.c \
    tests/oracle/chain.c \
    tests/oracle/check.c \
    tests/oracle/evaluate.h \
    tests/oracle/gathers.c \
    tests/oracle/generate.c tests/oracle/generate.h \
    tests/oracle/layouts.c \
    tests/oracle/numbers.c \
    tests/oracle/oracle.h \
    tests/oracle/random_gathers.c \
    tests/oracle/random_operands.c \
    tests/oracle/random_steps.c \
    tests/oracle/shifts.c \
    tests/oracle/strides.c \
    tests/oracle/tuples.c \
    tests/oracle/values.c
oracle_ldadd = tests/oracle/liboracle.la tests/support/libsupport.la -lm

unit_tests += tests/oracle/planning
tests_oracle_planning_SOURCES = tests/oracle/planning.c
tests_oracle_planning_LDADD = $(oracle_ldadd) $(public_ldadd)
