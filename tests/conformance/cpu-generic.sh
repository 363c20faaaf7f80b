#!/usr/bin/env bash
# The conformance suite on the CPU backend's kernels in plain C, with other chains.
source "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
[ -x tests/conformance/suite ] || skip "the conformance suite needs cmocka"
RESTRIDE_ISA=generic exec tests/conformance/suite --device cpu --seed 1000000 --chains 1500
