#!/usr/bin/env bash
# The suite in the test driver's device memory, which faults if MPI or the host touches it.
source "${abs_top_srcdir:?}/tests/mpi/common.bash"
if [[ ! -x tests/with-ze-test-driver ]]; then
    echo "this build was configured without Level Zero"
    exit 77
fi
tests/with-ze-test-driver tests/with-mpi 3 tests/mpi/suite level_zero:0 0 25 '*on_any_device*'
