#!/usr/bin/env bash
# Prints what Intel's compiler makes of each kernel, and fails if one spills or has private memory.
# usage: [OCLOC=PROGRAM] listings.sh 'DEVICE...' MODULE.spv...
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

field() {
    sed -n "s|^//\.$1 *||p" "$2"
}

status=0
printf '%-8s%-18s%6s%14s%18s\n' device kernel SIMD instructions 'spill + private'
for device in $1; do
    for module in "${@:2}"; do
        [[ $module != *float64* || ! $device =~ ^(dg2|tgllp)$ ]] || continue
        dump=$(mktemp -d -p "$work")
        IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=$dump "${OCLOC:-ocloc}" compile -q -spirv_input \
            -file "$module" -device "$device" -out_dir "$dump" \
            -options -ze-opt-greater-than-4GB-buffer-required >&2
        # The compiler may try a kernel twice. Each try counts.
        for listing in "$dump"/*.asm; do
            [[ $(field kernel "$listing") != Intel_Symbol_Table* ]] || continue
            spilled=$(field 'spill size' "$listing")
            private=$(field 'private memory size' "$listing")
            memory=$((${spilled:-0} + ${private:-0}))
            ((memory == 0)) || status=1
            printf '%-8s%-18s%6s%14s%18s\n' "$device" "$(field kernel "$listing")" \
                "$(sed -E 's/.*_simd([0-9]+).*/\1/' <<<"$listing")" \
                "$(field instCount "$listing")" "$memory"
        done
    done
done
exit $status
