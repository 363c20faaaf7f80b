## The values that text gives. `./dev test language` runs the comparison with NumPy.
unit_tests += tests/language/hard_cases
tests_language_hard_cases_SOURCES = tests/language/hard_cases.c
tests_language_hard_cases_LDADD = $(public_ldadd)

EXTRA_DIST += \
    tests/language/differential.py \
    tests/language/expressions.py \
    tests/language/hard-cases.json \
    tests/language/library.py \
    tests/language/random_arguments.py \
    tests/language/random_arithmetic.py \
    tests/language/random_text.py \
    tests/language/texts.txt \
    tests/language/values.py
