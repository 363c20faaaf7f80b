#!/usr/bin/env bash
# The commands of the README and the tutorial print what those pages show.
source "${abs_top_srcdir:?}/tests/cli/harness.bash"
PATH=${abs_top_builddir:?}/bin:$PATH

prints_what_it_shows() {
    code_blocks console "$abs_top_srcdir/$1" >shown
    sed -n 's/^\$ //p' shown >commands
    [[ -s commands ]]
    equal "$(bash -e commands)" "$(sed '/^\$ /d' shown)"
}

test_the_readme() {
    prints_what_it_shows README.md
}

test_the_tutorial() {
    prints_what_it_shows docs/tutorial.md
}

run_tests
