#!/usr/bin/env bash
# The suite on 1, 2, 3, 4 and 7 processes, and the example.
source "${abs_top_srcdir:?}/tests/mpi/common.bash"

# MPI_TEST_RUNS has PROCESSES:CHAINS[:TESTS] for each run.
for run in ${MPI_TEST_RUNS:-1:200 2:300 3:200 4:150 7:80}; do
    IFS=: read -r processes chains only <<<"$run"
    tests/with-mpi "$processes" tests/mpi/suite cpu $((processes * 100000)) "$chains" "${only:-*}"
done
tests/with-mpi 4 examples/pencil_fft
