#!/bin/bash
# Intel's own driver in its mode without hardware, as a data centre GPU, an Arc and an integrated GPU.
set -eu
# shellcheck source=tests/ze_driver/require.sh
. "${abs_top_srcdir:?}/tests/ze_driver/require.sh"
require_files tests/level_zero/intel_driver tests/ze_driver/probes.spv
if [ "$(uname -m)" != x86_64 ]; then
    echo "Intel's driver exists for x86-64 only"
    exit 77
fi
PATH=$PATH:/sbin ldconfig -p | grep libze_intel_gpu >/dev/null ||
    skip "Intel's Level Zero driver (intel-opencl-icd) is not installed"

unset ZE_ENABLE_ALT_DRIVERS
export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
export NEOReadDebugKeys=1 SetCommandStreamReceiver=1 AUBDumpCaptureFileName=/dev/null
export RESTRIDE_CACHE_DIR=$PWD/tests/level_zero/intel-cache
# Sanitizers refuse deep binding, and the driver keeps memory until exit.
export DisableDeepBind=1 ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
rm -rf "$RESTRIDE_CACHE_DIR"
status=0
for gpu in pvc:2x4x16 dg2:2x4x16 tgllp:1x6x16; do
    export ProductFamilyOverride=${gpu%:*} HardwareInfoOverride=${gpu#*:}
    echo "== $ProductFamilyOverride"
    tests/level_zero/intel_driver || status=1
    bin/restride info | grep '^\* level_zero:0 .*Intel' || status=1
done

echo "== The selftest must notice a GPU that executes nothing, and meet no other failure"
cached=$(ls -i "$RESTRIDE_CACHE_DIR")
report=$(bin/restride selftest --time 0 2>&1) && status=1
echo "$report"
grep -qE ' ([0-9]+) of \1 families failed' <<<"$report" || status=1
! grep 'level_zero: ' <<<"$report" || status=1

echo "== It must have found its kernels in the cache"
diff <(echo "$cached") <(ls -i "$RESTRIDE_CACHE_DIR") || status=1
exit $status
