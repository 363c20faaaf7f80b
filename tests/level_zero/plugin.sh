#!/bin/bash
# The plugin on the test driver.
set -eu
# shellcheck source=tests/ze_driver/require.sh
. "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
programs=(tests/level_zero/{submits,user_kernels,native,machines,failures})
require_files tests/with-ze-test-driver tests/ze_driver/probes.spv tests/level_zero/quirks \
    "${programs[@]}"
status=0
for program in "${programs[@]}"; do
    tests/with-ze-test-driver "$program" || status=1
done
# An old loader's validation refuses in-order lists.
ZE_ENABLE_PARAMETER_VALIDATION=0 tests/with-ze-test-driver tests/level_zero/quirks || status=1
# With a small window on its memory, as many cards have, even a small copy is the device's.
ZE_TEST_CPU_COPIES=0 tests/with-ze-test-driver tests/level_zero/quirks '*held_back*' || status=1
exit $status
