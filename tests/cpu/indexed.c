/* Gathers, scatters, checks, general maps and programs give the interpreter's bytes, whatever the
 * instruction set, the caches and the number of threads. */
#include "cpu/trial.h"

#include <stdio.h>

static void gathers_of_rows(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"take(x, i, axis=0, mode=M)", "x[A,B] i[C]<A", 0},
        {"take(x, i, axis=0)", "x[A,B] i[C]<A", 0},
        {"take(x, i, axis=1, mode=M)", "x[A,B,C] i[D]<B", 0},
        {"take(x, i, axis=0, mode=M)[:, ::-2]", "x[A,B] i[C]<A", 0},
        {"take(x, i, axis=0).transpose(1, 0, 2)", "x[A,B,C] i[D]<A", 0},
        {"take(x, i, axis=0).T", "x[A,B] i[C]<A", 0},
        {"take(x, i, axis=1, mode=M).T", "x[A,B] i[C]<B", 0},
        {"take(x, i, axis=0, mode=M).T[::-1]", "x[A,B] i[C]<A", 0},
        {"take(x, i, axis=0).transpose(0, 2, 1)", "x[A,B,C] i[D]<A", 0},
        {"take(x, i[0], axis=0).T", "x[2,B,C] i[1]<2", 0},
        {"x[i, j]", "x[A,B,C] i[D]<A j[D]<B", 0},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached("gather of rows (*by position)");
    assert_reached("gather from a list (*by position)");
    assert_reached("gather of *-byte elements, in blocks");
    assert_reached("gather of *-byte elements, in blocks, through tiles");
    assert_reached_from(RSTI_ISA_AVX2, "gather of *, through tiles, streamed*");
}

static void gathers_of_elements(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"take(x, i, mode=M)", "x[A] i[B]<A", 0},
        {"take(x, i, axis=1, mode=M)", "x[A,B] i[C]<B", 0},
        {"take(x[:, ::-1], i, axis=1)", "x[A,B] i[C]<B", 0},
        {"oindex(x, mode=M)[i, j]", "x[A,B] i[C]<A j[D]<B", 0},
        {"take_along_axis(x, i, axis=1)", "x[A,B] i[A,C]<B", 0},
        {"take_along_axis(x, i, axis=0)", "x[A,B] i[C,B]<A", 0},
        {"take_along_axis(x, i[:, ::2], axis=1)", "x[A,B] i[A,C]<B", 0},
        {"oindex(x, mode=M)[i, j]", "x[A,B] i[C]<A j[3]<B", 0},
        {"take(x, i, axis=1, mode=M)", "x[A,4] i[3]<4", 0},
        {"take(x, i, axis=1, mode=M)", "x[A,B] i[C,D]<B", 0},
        {"take_along_axis(x, i, axis=2)[j]", "x[A,B,C] i[A,B,D]<C j[E]<A", 0},
        {"x[i, j]", "x[A,B] i[C]<A j[C]<B", 0},
        {"x[i, j]", "x[A,B] i[3]<A j[C,3]<B", 0},
        {"x[:, i, j]", "x[2,A,B] i[5]<A j[C,5]<B", 0},
        {"take(x, i.T, mode=M)", "x[A] i[B,C]<A", 0},
        {"take(x, i, axis=1, mode=M).repeat(3, 1)", "x[A,9] i[B]<9", 0},
        {"take(x, i, axis=1)[j, :, ::-1]", "x[A,7,3] i[5]<7 j[B]<A", 0},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached("gather within rows (*by position)");
    assert_reached("gather of elements (*by position)");
    assert_reached("gather within several rows (*by position)");
}

static void bytes_are_translated_through_a_table_for_each_channel(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"take(x, i, mode=M)", "x[A] i[B]<A", TRIAL_BYTES},
        {"x[i, j]", "x[A,B] i[2]<A j[C,2]<B", TRIAL_BYTES},
        {"x[i, j]", "x[A,B] i[3]<A j[C,3]<B", TRIAL_BYTES},
        {"take_along_axis(x, i, 0)", "x[A,4] i[B,4]<A", TRIAL_BYTES},
        {"take_along_axis(x, i, 1)", "x[2,A] i[2,B]<A", TRIAL_BYTES},
    };
    for (size_t k = 0; k < COUNT_OF(recipes); k++) {
        try_recipes(1, &recipes[k]);
        assert_reached("translation of bytes*");
    }
}

static void scatters_keep_their_order(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"at(y)[i].set(x)", "y[A,B] i[C]<A x[C,B]", TRIAL_IN_PLACE},
        {"at(y)[i].add(x)", "y[A,B] i[C]<A x[C,B]", TRIAL_IN_PLACE},
        {"at(y)[i].set(x)", "y[A] i[B]<A x[B]", TRIAL_IN_PLACE},
        {"at(y)[i].add(x)", "y[A] i[B]<A x[B]", TRIAL_IN_PLACE},
        {"at(y)[:, i].add(x)", "y[A,B] i[C]<B x[A,C]", TRIAL_IN_PLACE},
        {"at(y)[:, i].set(x)", "y[A,B] i[C]<B x[A,C]", TRIAL_IN_PLACE},
        {"at(y)[i, j].add(x)", "y[A,B] i[C]<A j[C]<B x[C]", TRIAL_IN_PLACE},
        {"at(y)[...].add(x.T)", "y[A,B] x[B,A]", TRIAL_IN_PLACE},
        {"at(y)[:, ::2].add(x[i].T)", "y[A,6] i[3]<B x[B,A]", TRIAL_IN_PLACE},
        {"at(y)[:, :3].add(x)", "y[A,5] x[A,3]", TRIAL_IN_PLACE},
        {"at(y)[...].add(x[i].T)", "y[A,B] i[B]<C x[C,A]", TRIAL_IN_PLACE},
        {"at(y)[i].add(x.T)", "y[A,B] i[C]<A x[B,C]", TRIAL_IN_PLACE},
        {"at(y)[i].add(x[j])", "y[A,B] i[C]<A j[C]<C x[C,B]", TRIAL_IN_PLACE},
        {"assign(y, take(y, i, axis=0, mode=M), x, 'add')", "y[A,B] i[C]<A x[C,B]", TRIAL_IN_PLACE},
        {"scatter_along_axis(y, i, x, 1)", "y[A,B] i[A,C]<B x[A,C]", TRIAL_IN_PLACE},
        {"scatter_along_axis(y, i, x, 0, 'add')", "y[A,B] i[C,B]<A x[C,B]", TRIAL_IN_PLACE},
        {"at(y)[i].set(x)", "y[A,B] i[A]<A x[A,B]", TRIAL_IN_PLACE | TRIAL_UNIQUE},
        {"at(y)[:, i].add(x)", "y[A,B] i[B]<B x[A,B]", TRIAL_IN_PLACE | TRIAL_UNIQUE},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached("scatter of rows (*by destination)");
    assert_reached("scatter of rows (*along a dimension)");
    assert_reached("scatter of rows (*by position)");
    assert_reached("scatter of rows in strips (*)");
    assert_reached("update of *, through tiles");
    assert_reached("scatter within rows (*along a dimension)");
    assert_reached("scatter of elements (*along a dimension)");
}

static void a_scatter_through_a_transposition_goes_in_strips(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"at(y.T)[i].add(x).T", "y[A,B] i[C]<B x[C,A]", TRIAL_IN_PLACE},
        {"at(y.T)[i].set(x).T", "y[A,B] i[C]<B x[C,A]", TRIAL_IN_PLACE},
    };
    for (size_t k = 0; k < COUNT_OF(recipes); k++) {
        try_recipes(1, &recipes[k]);
        assert_reached("scatter of rows in strips (*)");
    }
}

static void general_maps(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"roll(x.T.ravel(), 5).reshape(A, B).T", "x[A,B]", 0},
        {"pad(x.T.reshape(A, B), (3, C), mode='reflect')[::-1, ::3]", "x[A,B]", TRIAL_LITERAL},
        {"pad(roll(x, 7), (2, 1))[:, ::-1]", "x[A,B]", TRIAL_LITERAL},
        {"pad(x, (C, 1), mode='symmetric').T.ravel()[1::2]", "x[A,B]", 0},
        {"take(concatenate([x, y, x[::-1]]), i, axis=0, mode=M)", "x[A,B] y[C,B] i[D]<C", 0},
        {"take(pad(x, 2).T, i, mode=M)", "x[A,B] i[C]<A", 0},
        {"take(roll(x, 3, axis=1), i, axis=1)", "x[A,B] i[C]<B", 0},
        {"x.repeat(3, axis=1).T.ravel()[1:]", "x[A,B]", TRIAL_LITERAL},
        {"assign(y, take(y.T, i, mode=M), x, 'add')", "y[A,B] i[C]<A x[C]", TRIAL_IN_PLACE},
        {"assign(y, pad(y, ((0, C), (0, 0)), mode='wrap')[:C], roll(x, 1), 'add')", "y[A,B] x[C,B]",
         TRIAL_IN_PLACE | TRIAL_LITERAL},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached("general map (*by position)");
    assert_reached("general map (*by destination)");
}

static void programs_read_any_operand_and_write_any_layout(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"x.T * y + z", "x[A,B] y[B,A] z[A]", TRIAL_NUMBERS},
        {"y + x.T + x.T", "y[A,B] x[B,A]", TRIAL_NUMBERS | TRIAL_IN_PLACE},
        {"(x.astype('float64') - m).transpose(2, 0, 1)", "x[A,B,3] m[3]", TRIAL_NUMBERS},
        {"stack([x + y, x - y], -1)", "x[A,B] y[A,1]", TRIAL_NUMBERS},
        {"pad(concatenate([-x, x[:, ::-1]], 1), 1)", "x[A,B]", TRIAL_NUMBERS},
        {"take(x, i, axis=0, mode=M).T + y", "x[A,B] i[C]<A y[C]", TRIAL_NUMBERS},
        {"take(x, i, axis=0).astype('float64')", "x[A,B] i[C]<A", TRIAL_NUMBERS},
        {"pad(roll(x, 7), 2, 'reflect').T + y", "x[A,B] y[1]", TRIAL_NUMBERS | TRIAL_LITERAL},
        {"where(arange(B) < roll(arange(A), 3)[:, None], x, y)", "x[A,B] y[1]", TRIAL_NUMBERS},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached("program of *, in blocks");
    assert_reached("program of *, in shared blocks, through tiles");
    assert_reached_from(RSTI_ISA_AVX2, "program of *, through tiles, streamed*");
}

static void the_first_bad_index_is_found_and_nothing_moves(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"take(x, i)", "x[A] i[B]<A", TRIAL_BAD_INDEX},
        {"take(x, i.T)", "x[A] i[B,C]<A", TRIAL_BAD_INDEX},
        {"take_along_axis(x, i, axis=1)", "x[A,B] i[A,C]<B", TRIAL_BAD_INDEX},
        {"at(y)[i, j].set(x)", "y[A,B] i[C]<A j[C]<B x[C]", TRIAL_IN_PLACE | TRIAL_BAD_INDEX},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached("index check (*by position)");
}

static void channels_that_a_list_picks_are_shuffled(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"x[..., [2, 1, 0, 3]]", "x[A,B,4]", TRIAL_BYTES},
        {"take(x, [3, 0, 3, -1, 2], 1, mode=M)", "x[A,6]", 0},
        {"take(x, [9, 0, -8, 1], 1, mode='wrap')[::-1]", "x[A,5]", 0},
        {"x[:, [1, 0, 2]]", "x[A,3,2]", TRIAL_BYTES},
        {"stack([x[:, [1, 2, 0]], x[:, ::-1]], -1)", "x[A,3]", 0},
        {"x[:, [2, 0, 1]].T", "x[A,3]", 0},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached_from(RSTI_ISA_AVX2, "joint shuffle of 1-byte*");
}

static void a_last_slice_may_have_rows_of_one_element(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"x.T * y", "x[4097,4] y[4,4097]", TRIAL_NUMBERS},
        {"x.T * y", "x[129,200] y[200,129]", TRIAL_NUMBERS},
        {"x.T + y.T * z", "x[257,99] y[257,99] z[99,257]", TRIAL_NUMBERS},
        {"x.T * y + z", "x[5281,4] y[4,5281] z[5281]", TRIAL_NUMBERS}};
    try_recipes(COUNT_OF(recipes), recipes);
}

static void bands_that_trade_places_are_exchanged(void **state) {
    (void)state;
    static const recipe recipes[] = {
        {"x[::-1]", "x[A,B]", TRIAL_IN_BANDS},
        {"flip(x)", "x[A,B]", TRIAL_IN_BANDS},
        {"x.T", "x[A,A]", TRIAL_IN_BANDS},
        {"flip(x).T", "x[A,A]", TRIAL_IN_BANDS},
        {"x.transpose(1, 0, 2)", "x[A,A,B]", TRIAL_IN_BANDS},
        {"x.T.reshape(x.shape)", "x[A,B]", TRIAL_IN_BANDS},
        {"fftshift(x)", "x[A,B]", TRIAL_IN_BANDS},
        /* In two halves, whose exchanges must not run together. */
        {"fftshift(x)", "x[16,4,6,A]", TRIAL_IN_BANDS},
        {"rot90(x)", "x[A,A]", TRIAL_IN_BANDS},
    };
    try_recipes(COUNT_OF(recipes), recipes);
    assert_reached("exchange of 4-byte elements*");
    assert_reached("none*");
}

static int start_the_backend(void **state) {
    (void)state;
    char threads[8];
    snprintf(threads, sizeof threads, "%d", TRIAL_THREADS);
    setenv("RESTRIDE_NUM_THREADS", threads, 1);
    rst_device *device;
    return rst_device_select("cpu", &device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gathers_of_rows),
        cmocka_unit_test(gathers_of_elements),
        cmocka_unit_test(bytes_are_translated_through_a_table_for_each_channel),
        cmocka_unit_test(scatters_keep_their_order),
        cmocka_unit_test(a_scatter_through_a_transposition_goes_in_strips),
        cmocka_unit_test(general_maps),
        cmocka_unit_test(programs_read_any_operand_and_write_any_layout),
        cmocka_unit_test(channels_that_a_list_picks_are_shuffled),
        cmocka_unit_test(a_last_slice_may_have_rows_of_one_element),
        cmocka_unit_test(bands_that_trade_places_are_exchanged),
        cmocka_unit_test(the_first_bad_index_is_found_and_nothing_moves),
    };
    return cmocka_run_group_tests(tests, start_the_backend, NULL);
}
