#!/usr/bin/env bash
# Fails each call of the OpenCL plugin, on PoCL. The wrapper sets that up, with its cache.
source "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
require_files tests/faults/opencl_failures tests/with-ze-test-driver /etc/OpenCL/vendors/pocl.icd
exec tests/with-ze-test-driver tests/faults/opencl_failures
