## Tests of the restride command. harness.bash serves other shell tests too.
unit_tests += tests/cli/npy tests/cli/output_file
tests_cli_npy_LDADD = libcli.la $(public_ldadd)
tests_cli_output_file_LDADD = libcli.la $(public_ldadd)

script_tests += tests/cli/manual.sh tests/cli/reports.sh tests/cli/run.sh
EXTRA_DIST += tests/cli/files.bash tests/cli/harness.bash

## `./dev test files` runs these.
EXTRA_DIST += \
    tests/cli/files/command.py \
    tests/cli/files/conftest.py \
    tests/cli/files/test_checkpoint.py \
    tests/cli/files/test_formats.py \
    tests/cli/files/test_memory.py \
    tests/cli/files/test_outputs.py
