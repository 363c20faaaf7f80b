#!/usr/bin/env bash
# restride run, from files to files.
source "$(dirname "$0")/files.bash"

letters() {
    save x.npy "'|u1'" '(2, 3)' abcdef
}

test_a_transpose_is_written_as_numpy_writes_it() {
    letters
    exits 0 restride run x.T x=x.npy -o out.npy
    equal "$output" ''
    holds out.npy "'|u1'" '(3, 2)' adbecf
    only x.npy out.npy
}

test_options_and_the_expression_may_stand_anywhere() {
    letters
    POSIXLY_CORRECT=1 restride -o a.npy run x=x.npy --device=cpu 'flip(x, axis=1)'
    restride run --device cpu:0 'flip(x, axis=1)' --output b.npy -- x=x.npy
    holds a.npy "'|u1'" '(2, 3)' cbafed
    cmp a.npy b.npy
}

test_a_file_in_fortran_order_gives_one_in_c_order() {
    save x.npy "'|u1'" '(2, 3)' adbecf True
    restride run x x=x.npy -o out.npy
    holds out.npy "'|u1'" '(2, 3)' abcdef
}

test_byte_order_is_kept_and_is_honoured_for_indices_and_fill_values() {
    save x.npy "'>i2'" '(3,)' aAbBcC
    save i.npy "'>i4'" '(2,)' '\0\0\0\x02\xff\xff\xff\xfd'
    restride run 'pad(x[i], (1, 0), constant_values=258)' x=x.npy i=i.npy -o out.npy
    holds out.npy "'>i2'" '(3,)' '\x01\x02cCaA'
}

test_scalars_and_empty_arrays_are_read_and_written() {
    save scalar.npy "'<i2'" '()' ab
    save empty.npy "'<f8'" '(0, 3)' ''
    restride run 'broadcast_to(s, (2,)), s, e.T' s=scalar.npy e=empty.npy -o a.npy -o b.npy -o c.npy
    holds a.npy "'<i2'" '(2,)' abab
    holds b.npy "'<i2'" '()' ab
    holds c.npy "'<f8'" '(3, 0)' ''
}

test_strings_dates_and_records_keep_their_types() {
    for descr in "'|S8'" "'>U2'" "'<M8[ns]'" "'>m8[25s]'" "[('a', '<f4'), ('b', '|u1', (2, 2))]"; do
        save x.npy "$descr" '(2,)' 11112222aaaabbbb
        restride run 'concatenate([x[::-1], y[:1]])' x=x.npy y=x.npy -o out.npy
        holds out.npy "$descr" '(3,)' aaaabbbb1111222211112222
    done
}

test_elements_of_no_bytes_give_a_file_with_no_data() {
    save x.npy "[]" '(2, 3)' ''
    restride run x.T x=x.npy -o out.npy
    holds out.npy "[]" '(3, 2)' ''
}

test_types_of_one_size_are_not_mixed() {
    save days.npy "'<M8[D]'" '(1,)' 12345678
    save seconds.npy "'<M8[s]'" '(1,)' 12345678
    exits 1 restride run 'concatenate([a, b])' a=days.npy b=seconds.npy -o out.npy
    says concatenate 'datetime64[D]' 'datetime64[s]'
    restride run 'b, a' a=days.npy b=seconds.npy -o b.npy -o a.npy
    cmp a.npy days.npy
    cmp b.npy seconds.npy
}

test_an_output_may_replace_an_input_and_keeps_its_permissions() {
    letters
    chmod 640 x.npy
    restride run x.T x=x.npy -o x.npy
    holds x.npy "'|u1'" '(3, 2)' adbecf
    equal "$(stat -c %a x.npy)" 640
    only x.npy
}

test_an_output_is_written_through_links() {
    letters
    mkdir far
    ln -s real.npy far/link.npy
    ln -s far/link.npy out.npy
    restride run x x=x.npy -o out.npy
    cmp far/real.npy x.npy
    [[ -L out.npy && -L far/link.npy ]]
}

test_paths_may_hold_spaces_brackets_and_equals_signs() {
    save 'a=b [1].npy' "'|u1'" '(2,)' ab
    restride run 'x[::-1]' 'x=a=b [1].npy' -o '-é "q".npy'
    holds './-é "q".npy' "'|u1'" '(2,)' ba
}

test_a_bad_index_leaves_every_output_as_it_was() {
    letters
    save i.npy "'|i1'" '(2,)' '\x01\x07'
    echo precious >old.npy
    exits 1 restride run 'x, take(x, i, axis=1)' x=x.npy i=i.npy -o new.npy -o old.npy
    says 'index 7'
    equal "$(cat old.npy)" precious
    only x.npy i.npy old.npy
}

test_an_output_that_does_not_fit_leaves_what_was_there() {
    letters
    echo precious >old.npy
    ulimit -f 64
    exits 1 restride run 'x, tile(x, (1000, 1000))' x=x.npy -o small.npy -o old.npy
    says old.npy 'too large'
    equal "$(cat old.npy)" precious
    only x.npy old.npy
}

test_outputs_that_cannot_be_files_are_refused() {
    letters
    mkdir folder
    mkfifo pipe
    for path in folder pipe missing/out.npy new/ x.npy/out.npy; do
        exits 1 restride run x x=x.npy -o "$path"
        says "$path: cannot write it"
    done
    [[ -p pipe ]]
    only x.npy folder pipe
}

test_an_array_saved_after_the_first_is_kept() {
    letters
    save second.npy "'|u1'" '(2,)' yz
    cat second.npy >>x.npy
    restride run 'x[:, 1:].T' x=x.npy -o x.npy
    save first.npy "'|u1'" '(2, 2)' becf
    cat first.npy second.npy | cmp - x.npy
}

test_a_name_that_promises_another_format_is_refused() {
    letters
    for path in o.zarr o.CSV o.pt o.npy.gz o.mat:x; do
        exits 1 restride run x x=x.npy -o "$path"
        says 'cannot write that format'
    done
    exits 1 restride run x x=x.npy -o -
    says 'standard output'
    exits 1 restride run x x=x.npy -o o.npy:x
    says 'no name'
    cp x.npy npy.bin
    exits 1 restride run x x=npy.bin -o npy.bin
    says 'npy format'
    only x.npy npy.bin
}

# on_small_disk COMMAND: runs it in a folder of 1 MiB, which then must be empty again.
on_small_disk() {
    mkdir -p small
    unshare -rm mount -t tmpfs tmpfs small || { echo 'needs a mount namespace' && exit 77; }
    exits 0 unshare -rm bash -c \
        "mount -t tmpfs -o size=1m tmpfs small && cd small && $1 && [[ -z \$(ls -A) ]]"
}

test_outputs_are_compared_with_the_free_space_before_they_take_any() {
    letters
    on_small_disk "! restride run 'tile(x, 100000000)' x=../x.npy -o out.npy"
    says '600000000 bytes are needed, and 1048576 are free'
    on_small_disk "! restride run 'y = tile(x, 100000); y, y' x=../x.npy -o a.npy -o b.raw"
    says '1200000 bytes are needed, and 1048576 are free'
}

test_a_full_disk_is_found_at_once_in_every_format() {
    letters
    for kind in npz h5 safetensors; do
        restride run 'tile(x, 100000)' x=x.npy -o "old.$kind" || continue # each is optional
        on_small_disk "! restride run 'tile(x, 100000000)' x=../x.npy -o out.$kind"
        says '600000000 bytes are needed'
        on_small_disk "cp ../old.$kind . && ! restride run x x=../x.npy -o old.$kind:more &&
            cmp old.$kind ../old.$kind && rm old.$kind"
        says "old.$kind" 'bytes are needed'
    done
}

test_a_transposition_in_two_passes_needs_room_only_for_its_output() {
    seq -w 0 99999 >x.raw
    restride run x.T 'x=x.raw:u1[600,1000]' -o whole.raw
    on_small_disk "restride run x.T 'x=../x.raw:u1[600,1000]' -o t.raw --memory 2M && mv t.raw .."
    cmp whole.raw t.raw
}

test_a_transposition_in_little_memory_is_the_same() {
    seq -w 0 99999 | tr -d '\n' >x.raw
    for text in 'x.T' 'roll(x, 3, 1)[i]' 'pad(x, 1)[::-1]'; do
        restride run "$text" 'x=x.raw:u1[500,1000]' 'i=[7,499,7]' -o whole.npy
        restride run "$text" 'x=x.raw:u1[500,1000]' 'i=[7,499,7]' -o tiled.npy --memory 1M
        cmp whole.npy tiled.npy
    done
}

test_a_bad_input_is_named_with_its_cause() {
    save short.npy "'<f4'" '(2,)' abcdef
    save objects.npy "'|O'" '(1,)' pickle
    save huge.npy "'<f8'" '(4611686018427387904, 4)' ''
    echo 1,2,3 >table.npy
    letters
    sed 's/ $/ \r/' x.npy >windows.npy
    touch nothing.npy
    mkdir folder.npy
    mkfifo pipe.npy
    for case in short:truncated objects:'Python objects' huge:overflows table:'not a .npy' \
        nothing:empty folder:directory pipe:'not a regular file' absent:'No such file' \
        windows:'text mode'; do
        exits 1 restride run x "x=${case%%:*}.npy" -o out.npy
        says "${case%%:*}.npy: " "${case#*:}"
    done
    [[ ! -e out.npy ]]
}

test_a_bad_expression_or_device_exits_with_1() {
    letters
    exits 1 restride run 'x[1,, 2]' x=x.npy -o out.npy
    says 'x[1,, 2]' '^'
    exits 1 restride run missing.T x=x.npy -o out.npy
    says missing
    exits 1 restride run x x=x.npy -o out.npy --device level_zero:99
    says level_zero:99
    RESTRIDE_DEVICE=level_zero:99 exits 1 restride run x x=x.npy -o out.npy
    only x.npy
    RESTRIDE_DEVICE=level_zero:99 restride run x x=x.npy -o out.npy --device cpu
}

test_bad_usage_exits_with_2() {
    letters
    for line in '' frobnicate run 'run x x=x.npy' 'run x=x.npy -o a' 'run x x.npy -o a' \
        'run x x= -o a' 'run x x=x.npy -o' 'run x x=x.npy -o a --json' 'run x x=x.npy -o a -z' \
        'run x x=x.npy -o a -o b' 'run x,x x=x.npy -o a' 'run x,x x=x.npy -o a -o ./a' \
        'run x x=x.npy x=x.npy -o a' 'info x' 'bench x x=x.npy --time soon' \
        'explain x x=x.npy --in-place y'; do
        read -ra words <<<"$line"
        exits 2 restride "${words[@]}"
        says 'restride --help'
    done
    only x.npy
}

test_a_slice_of_a_file_larger_than_memory_reads_only_that_slice() {
    save x.npy "'|u1'" '(1048576, 1048576)' abc
    truncate -s $((128 + (1 << 40))) x.npy || { echo 'needs sparse files' && exit 77; }
    restride run 'x[::1048575, :3].T' x=x.npy -o out.npy
    holds out.npy "'|u1'" '(3, 2)' 'a\0b\0c\0'
}

run_tests
