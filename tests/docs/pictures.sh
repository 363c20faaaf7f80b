#!/usr/bin/env bash
# The manual's pictures are what `restride draw` draws today, and the command draws what it should.
source "${abs_top_srcdir:?}/tests/cli/harness.bash"
restride=${abs_top_builddir:?}/bin/restride

test_the_manuals_pictures_are_current() {
    bash "$abs_top_srcdir/docs/pictures/draw.bash" "$restride" "$PWD"
    diff -r --exclude draw.bash "$abs_top_srcdir/docs/pictures" . || {
        echo "./dev pictures draws them again"
        false
    }
}

test_each_cell_has_the_number_of_its_source() {
    exits 0 "$restride" draw 'pad(concatenate([x.T, y[None]]), ((0, 0), (1, 0)))' \
        'x=float32[2,3]' 'y=float32[2]'
    equal "$output" "x (2, 3)
 0 1 2
 3 4 5

y (2,)
 6 7

output (4, 3)
 - 0 3
 - 1 4
 - 2 5
 - 6 7

- a fill or constant"
}

test_higher_ranks_are_grids_of_grids() {
    exits 0 "$restride" draw 'x.reshape(2, 2, 1, 2)' 'x=uint8[8]'
    equal "$(tail -n 3 <<<"$output")" " 0 1   2 3

 4 5   6 7"
}

test_a_computed_cell_has_its_largest_operand_and_a_star() {
    exits 0 "$restride" draw 'a * x[::-1], x.at[1].add(a), arange(2)' 'a=int8[]' 'x=int8[3]'
    says $'output 0 (3,)\n 3* 2* 1*' $'output 1 (3,)\n  1 0*  3' $'output 2 (2,)\n  *  *' '* computed'
}

test_indices_show_their_values() {
    exits 0 "$restride" draw "take(x, i - 1, mode='fill').view('u1')" 'x=int16[3]' 'i=[2,0]'
    says $'output (4,)\n 1 1 - -'
    "$restride" run 'arange(2, -1, -2)' -o i.npy
    exits 0 "$restride" draw 'x[i]' 'x=int16[3]' i=i.npy
    says $'i (2,)\n 2 0' $'output (2,)\n 2 0'
}

test_a_large_shape_is_refused_with_a_hint() {
    exits 1 "$restride" draw 'x[:2, :2]' 'x=float32[4096,4096]'
    says 'x (4096, 4096) is above the limit' 'small shapes of the same rank'
    exits 1 "$restride" draw 'tile(x, 65)' 'x=float32[1]'
    says 'output (65,) is above the limit'
}

test_only_a_terminal_gets_colour() {
    need script
    exits 0 env -u NO_COLOR TERM=xterm script -qec "'$restride' draw x 'x=int8[2]'" /dev/null
    says $'\e[30;48;2;'
    exits 0 "$restride" draw x 'x=int8[2]'
    [[ $output != *$'\e'* ]]
}

run_tests
