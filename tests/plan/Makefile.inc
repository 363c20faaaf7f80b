## The simplifier and the lowering, seen in the plans that they make.
plan_fixture = tests/plan/plans.c tests/plan/plans.h
unit_tests += \
    tests/plan/bounded \
    tests/plan/in_place \
    tests/plan/large \
    tests/plan/layouts \
    tests/plan/overlap \
    tests/plan/regrouped \
    tests/plan/requests \
    tests/plan/simplifier \
    tests/plan/tables
tests_plan_bounded_SOURCES = tests/plan/bounded.c
tests_plan_bounded_LDADD = tests/oracle/libinterpreter.la $(LDADD)
tests_plan_in_place_SOURCES = tests/plan/in_place.c $(plan_fixture)
tests_plan_large_SOURCES = tests/plan/large.c
tests_plan_layouts_SOURCES = tests/plan/layouts.c
tests_plan_overlap_SOURCES = tests/plan/overlap.c
tests_plan_overlap_LDADD = tests/oracle/libinterpreter.la $(LDADD)
tests_plan_regrouped_SOURCES = tests/plan/regrouped.c
tests_plan_regrouped_LDADD = tests/oracle/libinterpreter.la $(LDADD)
tests_plan_requests_SOURCES = tests/plan/requests.c $(plan_fixture)
tests_plan_simplifier_SOURCES = tests/plan/simplifier.c $(plan_fixture)
tests_plan_tables_SOURCES = tests/plan/tables.c
script_tests += tests/plan/speed_cases.sh
