#!/usr/bin/env bash
# Fuzzes expression, files, npy and selector, or those named, for ten minutes each.
#
# Arguments that start with - go to libFuzzer, such as -max_total_time=60. The corpus grows from run
# to run in build/corpus. An input that fails is left in build/findings: once it is fixed, add it to
# tests/fuzz/NAME.txt, which `make check` runs.
source "$(dirname "$0")/sanitizers.bash"

targets=() options=()
for argument; do
    if [[ $argument == -* ]]; then options+=("$argument"); else targets+=("$argument"); fi
done
[[ ${#targets[@]} -gt 0 ]] || targets=(expression files npy selector)
programs=(plugins/restride-cpu.la)
for target in "${targets[@]}"; do
    [[ -f tests/fuzz/$target.txt ]] || die "there is no fuzz target called $target"
    programs+=("tests/fuzz/$target-fuzzer")
done

configure_sanitizers
say "Building the fuzzers in build/sanitizers"
quietly "$builds/sanitizers/make.log" make_in sanitizers "${programs[@]}"

export RESTRIDE_PLUGIN_PATH=plugins/.libs
mkdir -p "$builds/findings"
for target in "${targets[@]}"; do
    say "Fuzzing $target"
    corpus=${FUZZ_CORPUS:-$builds/corpus}/$target
    mkdir -p "$corpus"
    awk -v to="$corpus/seed-" '/^[^#]/ { printf "%s", $0 > (to NR); close(to NR) }' \
        "tests/fuzz/$target.txt"
    quietly "$builds/sanitizers/$target.log" env -C "$builds/sanitizers" \
        "tests/fuzz/$target-fuzzer" -max_total_time=600 -max_len=400 -timeout=120 \
        -artifact_prefix="$builds/findings/$target-" "${options[@]}" "$corpus"
    tail -n 2 "$builds/sanitizers/$target.log"
done
