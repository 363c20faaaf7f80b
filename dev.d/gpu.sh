#!/usr/bin/env bash
# Builds the GPU kit, and runs it on this machine. --help lists its options.
source "$(dirname "$0")/common.bash"

./dev gpu-kit
exec "$builds/gpu-kit/run" --report "$builds/gpu-report.json" "$@"
