## The plain evaluator and the generator of random chains. A test that uses them links
## $(oracle_ldadd), and then the library.
check_LTLIBRARIES += tests/oracle/liboracle.la tests/oracle/libinterpreter.la
tests_oracle_liboracle_la_SOURCES = \
    tests/oracle/arithmetic.c \
    tests/oracle/assignments.c \
    tests/oracle/chain.c \
    tests/oracle/check.c \
    tests/oracle/evaluate.h \
    tests/oracle/gathers.c \
    tests/oracle/generate.c tests/oracle/generate.h \
    tests/oracle/layouts.c \
    tests/oracle/numbers.c \
    tests/oracle/oracle.h \
    tests/oracle/random_arithmetic.c \
    tests/oracle/random_gathers.c \
    tests/oracle/random_operands.c \
    tests/oracle/random_steps.c \
    tests/oracle/shifts.c \
    tests/oracle/strides.c \
    tests/oracle/tuples.c \
    tests/oracle/values.c
tests_oracle_liboracle_la_LIBADD = tests/oracle/libinterpreter.la

## The interpreter of records, with the arithmetic of single elements. It needs nothing else.
tests_oracle_libinterpreter_la_SOURCES = \
    tests/oracle/elements.c tests/oracle/elements.h \
    tests/oracle/interpreter.c tests/oracle/interpreter.h \
    tests/oracle/operations.c
tests_oracle_libinterpreter_la_LIBADD = -lm
oracle_ldadd = tests/oracle/liboracle.la tests/support/libsupport.la -lm

unit_tests += tests/oracle/planning
tests_oracle_planning_SOURCES = tests/oracle/planning.c
tests_oracle_planning_LDADD = $(oracle_ldadd) $(public_ldadd)
