## Tests of the restride command. harness.bash serves other shell tests too.
unit_tests += tests/cli/npy tests/cli/output_file
tests_cli_npy_LDADD = libcli.la $(public_ldadd)
tests_cli_output_file_LDADD = libcli.la $(public_ldadd)

script_tests += tests/cli/manual.sh tests/cli/reports.sh tests/cli/run.sh
EXTRA_DIST += tests/cli/files.bash tests/cli/harness.bash
