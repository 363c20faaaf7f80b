#!/bin/bash
# The plugin on the test driver.
set -eu
# shellcheck source=tests/ze_driver/require.sh
. "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
programs=(tests/level_zero/{submits,user_kernels,native,machines,failures})
require_files tests/with-ze-test-driver tests/ze_driver/probes.spv "${programs[@]}"
status=0
for program in "${programs[@]}"; do
    tests/with-ze-test-driver "$program" || status=1
done
exit $status
