#!/usr/bin/env bash
# The commands that report: explain, bench, info and selftest.
source "$(dirname "$0")/files.bash"

# json ARGUMENT...: leaves restride's output in $output, parsed and written again without spaces.
json() {
    need json_pp
    output=$(restride "$@" --json | json_pp -json_opt canonical,utf8)
}

test_explain_shows_the_same_plan_for_a_file_and_its_description() {
    save x.npy "'<i2'" '(2, 3)' aabbccddeeff
    equal "$(restride explain x.T x=x.npy)" "$(restride explain x.T x='int16[2, 3]')"
}

test_explain_has_the_keys_that_scripts_rely_on() {
    json explain 'x.T, x[0, 0]' x='float32[64,56]'
    says '"shape":[56,64]' '"shape":[]' '"dtype":"float32"' '"outputs":[{' '"boxes":[{' \
        '"temporary_bytes":0' '"workspace_bytes":'
}

test_in_place_may_change_the_shape() {
    json explain x.T x='float32[30000,20000]'
    says '"passes":1'
    json explain x.T x='float32[30000,20000]' --in-place x
    says '"shape":[20000,30000]'
    [[ $output != *'"passes":1'* ]]
    json bench x.T x='float32[30,20]' --in-place x --time 0 --device cpu
    says '"bytes":2400'
    exits 1 restride explain 'tile(x, 2)' x='int8[4]' --in-place x
    says larger
}

test_a_bad_description_is_named_with_its_cause() {
    for case in 'float33[2]|float33' 'int8[2,-1]|negative' 'int8[2|bracket' 'float32[2]<5|integers' \
        'int8[2]<129|128' 'uint8[300]:permutation|299' 'int8[2]<0|cannot hold' 'int8[2]x|BOUND' \
        'int64[4611686018427387904,2]|overflows'; do
        exits 1 restride explain x "x=${case%|*}"
        says "${case%|*}: " "${case#*|}"
    done
}

test_bench_gives_a_speed_and_its_fraction_of_the_ceiling() {
    exits 0 restride bench x.T x='float32[300,200]' --time 0 --device cpu
    says cpu:0 240000 GB/s 'of the copy ceiling'
    json bench x.T x='float32[300,200]' --time 0 --device cpu
    says '"bytes":240000'
    tr ',{}' '\n' <<<"$output" | awk -F: '{ value[$1] = $2 } END {
        speed = value["\"gb_per_s\""]
        ratio = speed / value["\"ceiling_gb_per_s\""] / value["\"fraction\""]
        bytes = speed * value["\"seconds\""] * 1e9
        exit !(ratio > 0.999 && ratio < 1.001 && bytes > 239000 && bytes < 241000) }'
}

test_bench_makes_indices_within_their_bound() {
    exits 0 restride bench 'x[i]' x='uint8[9,4]' i='>i2[500]<9' --time 0 --device cpu
    exits 1 restride bench 'x[i]' x='uint8[9,4]' i='>i2[500]<10' --time 0 --device cpu
    says 'index 9'
    exits 1 restride bench 'x[i]' x='uint8[9,4]' i='int8[10]:permutation' --time 0 --device cpu
    says 'index 9'
}

test_bench_spreads_indices_without_a_bound_over_their_axis() {
    exits 0 restride bench 'x[:, i]' x='float32[90,40]' i='int64[500]' --time 0 --device cpu
    says 'random below 40'
}

test_bench_in_place_counts_the_bytes_of_the_values() {
    json bench 'at(y)[i].set(x)' y='float32[90,4]' i='int8[7]:permutation' x='float32[7,4]' \
        --in-place y --time 0 --device cpu
    says '"bytes":112'
}

test_bench_counts_arithmetic_as_a_copy_of_what_it_reads_and_writes() {
    json bench 'x[:50].astype(float32) * a' x='uint8[100,10]' a=0.5 --time 0 --device cpu
    says '"bytes":1250'
    json bench 'a * x.T + y' x='float32[10,20]' y='float32[20,10]' a=2 --in-place y --time 0 --device cpu
    says '"bytes":1200'
}

test_explain_takes_numbers_and_lists_and_shows_arithmetic_in_one_pass() {
    json explain 'roll(x, k)[i].astype(bfloat16) * a' x='float8_e5m2[9]' k=2 a=-0.5 'i=[[1,0],[-1,3]]'
    says '"shape":[2,2]' '"dtype":"bfloat16"' '"temporary_bytes":0'
    exits 1 restride explain 'x[i]' x='int8[9]' 'i=[[1],[2,3]]'
    says 'rows differ'
}

test_bench_refuses_an_empty_result() {
    exits 1 restride bench x x='float32[0]' --device cpu
    says empty
}

test_info_lists_plugins_devices_threads_and_variables() {
    RESTRIDE_ISA=generic exits 0 restride info
    says restride-cpu.so cpu:0 thread 'instruction set generic' RESTRIDE_ISA=generic \
        RESTRIDE_DEVICE RESTRIDE_PLUGIN_PATH
}

test_info_says_why_a_plugin_was_skipped_and_why_there_is_no_default() {
    echo 'no library' >restride-opencl.so
    RESTRIDE_PLUGIN_PATH=$PWD:$RESTRIDE_PLUGIN_PATH RESTRIDE_DEVICE=level_zero:99 exits 0 restride info
    says "$PWD/restride-opencl.so" 'skipped: ' 'no default: '
}

test_any_bytes_in_a_variable_stay_a_json_string() {
    RESTRIDE_DEVICE=$'a"\\\n\xc3\xa9\xff\xe2\x80' json info
    says '"value":"a\"\\\néÿâ' '"default_device":null' '"plugins":[{' '"selector":"cpu:0"'
}

test_output_that_cannot_be_written_is_an_error() {
    exits 1 bash -c 'restride --help >/dev/full'
    says 'standard output'
}

test_selftest_checks_every_family() {
    exits 0 restride selftest --device cpu --time 0
    says transpose 'row gather' 'integer add' general convert 'families agree'
}

run_tests
