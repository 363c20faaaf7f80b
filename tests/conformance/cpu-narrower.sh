#!/usr/bin/env bash
# The conformance suite with other chains, on the kernels in plain C and on each
# narrower instruction set that the processor has.
source "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
[ -x tests/conformance/suite ] || skip "the conformance suite needs cmocka"
set -e
RESTRIDE_ISA=generic tests/conformance/suite --device cpu --seed 1000000 --chains 1500
if grep -qw avx512bw /proc/cpuinfo; then
    RESTRIDE_ISA=avx2 tests/conformance/suite --device cpu --seed 2000000 --chains 1000
fi
if grep -qw avx512vbmi /proc/cpuinfo; then
    RESTRIDE_ISA=avx512 tests/conformance/suite --device cpu --seed 3000000 --chains 1000 --only '*random*'
fi
