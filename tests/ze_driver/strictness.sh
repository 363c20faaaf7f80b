#!/bin/bash
# Checks the test driver itself.
set -eu
# shellcheck source=tests/ze_driver/require.sh
. "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
require_files tests/with-ze-test-driver tests/ze_driver/strictness
exec tests/with-ze-test-driver tests/ze_driver/strictness
