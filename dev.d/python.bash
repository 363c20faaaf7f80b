# shellcheck shell=bash
# What the scripts that test the Python package share.
# shellcheck source=dev.d/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

# tally_pytest LOG COMMAND...: runs pytest, and tallies its tests.
tally_pytest() {
    local status=0 counts=() words
    "${@:2}" | tee "$1" || status=1
    for words in passed 'failed|error' skipped; do
        counts+=("$(tail -n 1 "$1" | grep -oE "[0-9]+ ($words)" | awk '{n += $1} END {print n + 0}' || true)")
    done
    tally "${counts[@]}"
    return $status
}
