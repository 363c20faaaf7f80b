## The programs and pictures in the README and the docs.
script_tests += tests/docs/examples.sh tests/docs/pictures.sh tests/docs/tutorial.sh
unit_tests += tests/expr/pictures
tests_expr_pictures_SOURCES = tests/expr/pictures.c
