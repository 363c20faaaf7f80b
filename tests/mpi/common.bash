# shellcheck shell=bash
# What the MPI test scripts start with.
set -euo pipefail
source "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
if [[ ! -x tests/with-mpi ]]; then
    echo "this build was configured without MPI"
    exit 77
fi
[[ -x tests/mpi/suite ]] || skip "the MPI tests need cmocka"
# MPI libraries keep memory until the end.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0:verify_asan_link_order=0
