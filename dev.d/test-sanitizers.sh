#!/usr/bin/env bash
# Runs the tests built by clang, under AddressSanitizer and UBSan.
source "$(dirname "$0")/sanitizers.bash"

configure_sanitizers
# The other builds run the MPI suite on more numbers of processes.
MPI_TEST_RUNS='1:100 3:200 4:100' check_in sanitizers
