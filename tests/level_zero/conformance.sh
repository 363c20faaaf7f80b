#!/bin/bash
# The conformance suite on the test driver: on a roomy GPU with in-order lists, and on a tile with
# small limits and an old driver.
set -eu
# shellcheck source=tests/ze_driver/require.sh
. "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
require_files tests/with-ze-test-driver tests/conformance/suite
# An old loader's validation refuses such lists.
ZE_TEST_API_MINOR=7 ZE_ENABLE_PARAMETER_VALIDATION=0 \
    tests/with-ze-test-driver tests/conformance/suite --device level_zero:0 --chains 400

export ZE_TEST_GPUS=2 ZE_TEST_TILES=2 ZE_TEST_FP64=0 ZE_TEST_INT64_ATOMICS=0 ZE_TEST_ORDER=newest
export ZE_TEST_MAX_GROUP_SIZE=64 ZE_TEST_MAX_GROUP_COUNT=50 ZE_TEST_LOCAL_MEMORY=32768
export ZE_TEST_MAX_ALLOCATION=65536 ZE_TEST_CPU_COPIES=0
tests/with-ze-test-driver tests/conformance/suite --device level_zero:1.1 --seed 2000000 --chains 200
