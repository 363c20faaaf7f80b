#!/usr/bin/env bash
# Tests the command on files as other libraries write and read them, with any ARGUMENTS of pytest's.
#
# One test downloads distilbert/distilgpt2 (350 MB) from Hugging Face, to build/huggingface.
source "$(dirname "$0")/common.bash"

need_packages time
need_torch files 'numpy>=2.3,<3' 'pytest>=8,<10' 'h5py>=3.13,<4' 'netCDF4>=1.7,<2' \
    'safetensors>=0.7,<1' 'ml_dtypes>=0.5,<0.6' 'huggingface_hub>=0.30,<2'
build_default

export RESTRIDE=$builds/default/bin/restride HF_HUB_CACHE=$builds/huggingface
export PYTHONPYCACHEPREFIX=$builds/pycache
unset RESTRIDE_DEVICE
status=0
"$python" -m pytest -q -p no:cacheprovider -o tmp_path_retention_policy=failed tests/cli/files "$@" |
    tee "$builds/files.log" || status=1
count() {
    tail -n 1 "$builds/files.log" | grep -oE "[0-9]+ ($1)" | awk '{n += $1} END {print n + 0}' || true
}
tally "$(count passed)" "$(count 'failed|error')" "$(count skipped)"
exit $status
