#!/usr/bin/env bash
# The conformance suite on the CPU backend, with the best vector kernels that the processor runs.
source "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
[ -x tests/conformance/suite ] || skip "the conformance suite needs cmocka"
unset RESTRIDE_ISA
exec tests/conformance/suite --device cpu --chains 3000 --huge
