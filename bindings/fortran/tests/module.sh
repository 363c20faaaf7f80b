#!/usr/bin/env bash
# Compiles the Fortran tests, the example and the manual's programs as a user would, and runs them.
source "${abs_top_srcdir:?}/tests/cli/harness.bash"
build=${abs_top_builddir:?}
sources=$abs_top_srcdir/bindings/fortran/tests

configured() {
    sed -n "s/^$1 = *//p" "$build/Makefile"
}

if [[ $(configured FC) == no ]]; then
    echo "this build has no Fortran module"
    exit 77
fi
read -ra fc <<<"$(configured FC) $(configured FCFLAGS) -O0 -fopenmp -I$build"
read -ra libraries <<<"${LDFLAGS:-} $build/librestride-fortran.a -L$build/.libs -lrestride \
    -Wl,-rpath,$build/.libs -pthread"

# compile SOURCE...: the program is named after the last.
compile() {
    "${fc[@]}" "$@" "${libraries[@]}" -o "$(basename "${*: -1}" .f90)"
}

passes() {
    compile "$sources/testing.f90" "$sources/$1.f90"
    "./$1"
}

test_each_operation_matches_its_intrinsic() {
    passes intrinsics
}

test_chains_match_the_same_statements() {
    passes chains
}

test_arithmetic_matches_the_same_statements() {
    passes arithmetic
}

test_any_array_is_taken_as_it_is() {
    passes arrays
    if [[ -x $build/tests/with-ze-test-driver ]]; then
        "$build/tests/with-ze-test-driver" ./arrays level_zero:0
    fi
}

test_a_failure_sets_stat_or_else_stops_the_program() {
    passes errors
    exits 1 ./errors without-stat
    says 'restride: the result has shape [4, 3]'
}

test_the_example_fills_every_ghost_cell() {
    compile "$abs_top_srcdir/examples/halo.f90"
    equal "$(./halo)" 'filled 20928 ghost cells'
}

test_the_programs_of_the_manual_print_what_it_says() {
    page=$abs_top_srcdir/docs/fortran.md
    code_blocks fortran "$page" | awk '/^program/ { file = sprintf("%02d.f90", ++n) } { print >file }'
    for source in *.f90; do
        compile "$source"
        "./${source%.f90}" >>printed
    done
    equal "$(cat printed)" "$(code_blocks output "$page")"
}

run_tests
