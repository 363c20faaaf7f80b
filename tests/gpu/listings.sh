#!/usr/bin/env bash
# Prints the table of docs/gpu-kernels.md: what Intel's compiler makes of each kernel.
# usage: listings.sh MODULE.spv...
set -euo pipefail
devices=(pvc dg2 tgllp)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The bytes for each work-item in the widest global `load` or `store`. Newer devices spell out a
# message's size. Older ones keep log2 of its number of words in bits 10 and 11 of its descriptor.
widest() {
    local bits count descriptor kind old=read
    [[ $2 == load ]] || old='write'
    {
        sed -nE "s/.*$2\.ugm\.d(32|64)(x([0-9]))?\.a64.*/\1 \3/p" "$1" |
            while read -r bits count; do echo $((bits * ${count:-1} / 8)); done
        sed -nE "s/.* (0x[0-9A-F]{8}) .*a64 ([dq])word [a-z]+ $old.*/\1 \2/p" "$1" |
            while read -r descriptor kind; do
                [[ $kind == d ]] && bits=32 || bits=64
                echo $((bits / 8 << (descriptor >> 10 & 3)))
            done
    } | sort -n | tail -n 1 | grep . || echo -
}

# KERNEL | SIMD width, instructions, widest load/store
describe() {
    local name simd count trouble=
    name=$(sed -n 's|^//\.kernel ||p' "$1")
    simd=$(sed -E 's/.*_simd([0-9]+).*/\1/' <<<"$1")
    count=$(sed -n 's|^//\.instCount ||p' "$1")
    if grep -qE '^//\.(spill size|private memory size) [1-9]' "$1"; then trouble=' (spills)'; fi
    echo "$name|$simd, $count, $(widest "$1" load)/$(widest "$1" store)$trouble"
}

for device in "${devices[@]}"; do
    for module; do
        # Only pvc has float64.
        [[ $module != *float64* || $device == pvc ]] || continue
        dump=$(mktemp -d -p "$work")
        IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=$dump ocloc compile -q -spirv_input \
            -file "$module" -device "$device" --format zebin -out_dir "$dump" \
            -options -ze-opt-greater-than-4GB-buffer-required >&2
        for listing in "$dump"/*.asm; do
            describe "$listing"
        done
    done | LC_ALL=C sort -t '|' -k 1,1 >"$work/$device"
done

echo '| Kernel | pvc | dg2 | tgllp |'
echo '|---|---|---|---|'
export LC_ALL=C
join -t '|' -a 1 -e - -o auto "$work/pvc" "$work/dg2" | join -t '|' -a 1 -e - -o auto - "$work/tgllp" |
    sed 's/|/ | /g; s/.*/| & |/'
