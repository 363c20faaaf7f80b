#!/bin/bash
# Puts a recorder in the place of each plugin, and compares what they were handed.
set -eu
# shellcheck source=tests/ze_driver/require.sh
. "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
require_files tests/with-ze-test-driver tests/level_zero/same_bytes
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
for backend in cpu level_zero opencl; do
    cp tests/level_zero/.libs/recorder.so "$folder/restride-$backend.so"
done
export RECORDER_PLUGINS=$RESTRIDE_PLUGIN_PATH
RESTRIDE_PLUGIN_PATH=$folder \
    tests/with-ze-test-driver tests/level_zero/same_bytes
