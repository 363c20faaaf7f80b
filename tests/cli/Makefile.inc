## Tests of the restride command. harness.bash serves other shell tests too.
unit_tests += tests/cli/memory tests/cli/npy tests/cli/output_file
tests_cli_memory_SOURCES = tests/cli/memory.c src/cli/engine/memory.c
tests_cli_npy_LDADD = libcli.la $(public_ldadd)
tests_cli_output_file_LDADD = libcli.la $(public_ldadd)

## Its own format.c, which comes before libcli's, has none of the optional libraries.
unit_tests += tests/cli/bare
tests_cli_bare_SOURCES = tests/cli/bare.c src/cli/formats/format.c
tests_cli_bare_LDADD = libcli.la $(public_ldadd)

unit_tests += tests/plan/pieces
tests_plan_pieces_LDADD = libcli.la tests/oracle/libinterpreter.la $(public_ldadd)

## A fuzz target, like those of tests/fuzz/Makefile.inc.
unit_tests += tests/fuzz/files
EXTRA_PROGRAMS += tests/fuzz/files-fuzzer
CLEANFILES += tests/fuzz/files-fuzzer
EXTRA_DIST += tests/fuzz/files.txt
tests_fuzz_files_SOURCES = tests/fuzz/files.c tests/fuzz/replay.c
tests_fuzz_files_LDADD = libcli.la libcore.la
tests_fuzz_files_fuzzer_SOURCES = tests/fuzz/files.c
tests_fuzz_files_fuzzer_LDADD = libcli.la libcore.la
tests_fuzz_files_fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer

script_tests += tests/cli/manual.sh tests/cli/reports.sh tests/cli/run.sh
EXTRA_DIST += tests/cli/files.bash tests/cli/harness.bash

## For `./dev bench-files` and `./dev test files`.
EXTRA_DIST += \
    bench/files.py \
    tests/cli/files/command.py \
    tests/cli/files/conftest.py \
    tests/cli/files/test_checkpoint.py \
    tests/cli/files/test_formats.py \
    tests/cli/files/test_memory.py \
    tests/cli/files/test_outputs.py
