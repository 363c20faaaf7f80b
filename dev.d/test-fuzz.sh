#!/usr/bin/env bash
# Fuzzes briefly, from the checked-in inputs and a fixed seed.
source "$(dirname "$0")/common.bash"

FUZZ_CORPUS=$(mktemp -d)
trap 'rm -rf "$FUZZ_CORPUS"' EXIT
export FUZZ_CORPUS
./dev fuzz expression -seed=1 -runs=10000
./dev fuzz npy selector -seed=1 -runs=20000
./dev fuzz files -seed=1 -runs=5000
tally 4 0 0
