#!/usr/bin/env bash
# Runs the examples of the command's help, its man page and docs/command.md.
source "$(dirname "$0")/files.bash"

# Runs the commands on standard input, among the files that the examples name.
run_examples() {
    local examples
    examples=$(cat)
    [[ $(grep -c '^ *restride ' <<<"$examples") -ge 4 ]] || fail "too few examples: $examples"
    save images.npy "'|u1'" '(2, 2, 2, 3)' abcdefghijklmnopqrstuvwx
    save chosen.npy "'|u1'" '(1,)' '\x01'
    if ! restride run 'x, x' x=chosen.npy -o a.h5 -o a.safetensors; then # both are optional
        examples=$(grep -vE '[.](h5|safetensors)' <<<"$examples")
    fi
    RESTRIDE_DEVICE=cpu bash -ex -c "$examples"
    holds planar.npy "'|u1'" '(2, 3, 2, 2)' adgjbehkcfilmpsvnqtworux
}

test_the_examples_of_the_help_run() {
    restride --help | sed -n '/^Examples:/,/^$/s/^  //p' | run_examples
}

test_the_examples_of_the_man_page_run() {
    sed -n "/^.SH EXAMPLES/,/^.SH/{s/\\\\-/-/g; s/\\\\(aq/'/g; /^restride /p}" \
        "${abs_top_srcdir:?}/man/restride.1" | run_examples
}

test_the_examples_of_the_manual_run() {
    code_blocks sh "$abs_top_srcdir/docs/command.md" | run_examples
}

test_the_man_page_has_every_option() {
    output=$(sed 's/\\-/-/g' "$abs_top_srcdir/man/restride.1")
    mapfile -t words < <(restride --help | grep -oE -- '--[a-z-]+')
    says --json "${words[@]}"
}

test_the_man_pages_format_without_warnings() {
    need groff
    equal "$(groff -man -ww -z "$abs_top_srcdir"/man/*.[1-9] 2>&1)" ''
}

run_tests
