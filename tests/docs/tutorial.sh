#!/usr/bin/env bash
# The commands of the README and the manual print what those pages show.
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

test_the_architecture_shows_lines_of_the_real_plan() {
    code_blocks text "$abs_top_srcdir/docs/architecture.md" >shown
    [[ -s shown ]]
    restride explain 'roll(x, 100, axis=1).T[::2] * 0.5' x='float32[1024,768]' --device cpu >plan
    equal "$(grep -Fxf shown plan)" "$(<shown)"
}

run_tests
