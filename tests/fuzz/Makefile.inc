## Fuzz targets. `make check` runs each on the lines of its .txt file. `./dev fuzz` links them with
## libFuzzer, as tests/fuzz/NAME-fuzzer.
EXTRA_DIST += tests/fuzz/expression.txt tests/fuzz/npy.txt tests/fuzz/selector.txt \
    tests/fuzz/unguided.txt
unit_tests += tests/fuzz/expression tests/fuzz/npy tests/fuzz/selector
fuzzers = tests/fuzz/expression-fuzzer tests/fuzz/npy-fuzzer tests/fuzz/selector-fuzzer
EXTRA_PROGRAMS += $(fuzzers)
CLEANFILES += $(fuzzers)

fuzz_replay = tests/fuzz/replay.c tests/fuzz/target.h
fuzz_inputs = tests/fuzz/inputs.c tests/fuzz/inputs.h
fuzz_expression = tests/fuzz/expression.c tests/fuzz/reference.c tests/fuzz/reference.h \
    $(fuzz_inputs)

tests_fuzz_expression_SOURCES = $(fuzz_expression) $(fuzz_replay)
tests_fuzz_expression_LDADD = tests/oracle/libinterpreter.la $(LDADD)
tests_fuzz_expression_fuzzer_SOURCES = $(fuzz_expression) tests/fuzz/expression_mutator.c
tests_fuzz_expression_fuzzer_LDADD = tests/oracle/libinterpreter.la libcore.la
tests_fuzz_expression_fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer

tests_fuzz_npy_SOURCES = tests/fuzz/npy.c $(fuzz_replay)
tests_fuzz_npy_LDADD = libcli.la libcore.la
tests_fuzz_npy_fuzzer_SOURCES = tests/fuzz/npy.c
tests_fuzz_npy_fuzzer_LDADD = libcli.la libcore.la
tests_fuzz_npy_fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer

tests_fuzz_selector_SOURCES = tests/fuzz/selector.c $(fuzz_replay)
EXTRA_tests_fuzz_selector_DEPENDENCIES = $(runtime_mocks)
tests_fuzz_selector_fuzzer_SOURCES = tests/fuzz/selector.c
tests_fuzz_selector_fuzzer_LDADD = libcore.la
tests_fuzz_selector_fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer
EXTRA_tests_fuzz_selector_fuzzer_DEPENDENCIES = $(runtime_mocks)
