## Graphs and text, up to the point of planning.
unit_tests += tests/expr/building tests/expr/limits tests/expr/text
tests_expr_building_SOURCES = tests/expr/building.c tests/expr/graphs.h
tests_expr_limits_SOURCES = tests/expr/limits.c tests/expr/graphs.h
tests_expr_text_SOURCES = tests/expr/text.c tests/expr/graphs.h
