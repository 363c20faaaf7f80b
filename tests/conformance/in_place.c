/* Work in place. A budget of a third of the array leaves no room for a copy, so small arrays go
 * the way of large ones. */
#include "conformance/suite.h"

/* Declared if the shape stays, and otherwise just the same address. */
static void check_within(oracle_array *result, oracle_array *x, bool keeps_shape) {
    oracle_chain *chain = x->chain;
    if (keeps_shape)
        oracle_add_in_place(result, x, true);
    else
        oracle_add_output(result, ORACLE_DENSE)->host = x;
    chain->budget = (uint64_t)(x->count * x->width / 3);
    assert_true(suite_try(chain, 2 * chain->seed & 2, 0));
}

static void in_place_squares_swap_their_tiles(void **state) {
    (void)state;
    static const int64_t sides[] = {1024, 701, 515, 300, 333}, widths[] = {1, 2, 4, 16, 6};
    for (size_t k = 0; k < COUNT_OF(sides); k++) {
        oracle_array *x = case_input(opaque(widths[k]), TUPLE(sides[k], sides[k]));
        check_within(oracle_permute(x, NO_TUPLE), x, k % 2 == 0);
    }
    oracle_array *x = case_input(opaque(8), TUPLE(48, 48, 48));
    check_within(oracle_permute(x, TUPLE(2, 0, 1)), x, true);
}

static void in_place_rectangles_and_other_permutations_are_right(void **state) {
    (void)state;
    const tuple shapes[] = {TUPLE(384, 640), TUPLE(499, 613), TUPLE(100003, 3), TUPLE(5, 60013)};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        oracle_array *x = case_input(opaque(k == 1 ? 3 : 4), shapes[k]);
        check_within(oracle_permute(x, NO_TUPLE), x, false);
    }
    for (int64_t k = 0; k < 6; k++) {
        oracle_array *x = case_input(opaque(8), TUPLE(7 + k, 12, 5, 23 - k, 16));
        tuple axes = x->shape;
        random_permutation(&x->chain->random, axes.count, axes.at);
        check_within(oracle_permute(x, axes), x, false);
    }
}

static void in_place_flips_rolls_and_shifts_are_right(void **state) {
    (void)state;
    const tuple shapes[] = {TUPLE(150001), TUPLE(401, 333), TUPLE(51, 48, 55)};
    for (size_t k = 0; k < 4 * COUNT_OF(shapes); k++) {
        oracle_array *x = case_input(opaque(8), shapes[k / 4]), *result;
        if (k % 4 == 0)
            result = oracle_flip(x, NO_TUPLE);
        else if (k % 4 == 1)
            result = oracle_roll(x, TUPLE(-17, 1001), TUPLE(0, -1));
        else if (k % 4 == 2)
            result = oracle_fftshift(x, NO_TUPLE, false);
        else
            result = oracle_assign(x, oracle_slice(oracle_target(x), 0, 2, RST_NONE, 1),
                                   oracle_slice(x, 0, 0, -2, 1), RST_OP_SET);
        check_within(result, x, true);
    }
}

static void in_place_rows_are_gathered_with_repeats(void **state) {
    (void)state;
    oracle_array *x = case_input(opaque(16), TUPLE(12, 9, 700));
    oracle_array *rows = oracle_values(x->chain, RST_I64, TUPLE(12), (oracle_domain){12, false});
    check_within(oracle_take(x, oracle_input(rows, ORACLE_DENSE), 0, 0, NULL), x, true);
}

static void in_place_an_array_meets_its_own_transpose(void **state) {
    (void)state;
    oracle_array *x = case_input(RST_F32, TUPLE(451, 451));
    oracle_array *sum = oracle_binary(RST_BINARY_SUBTRACT, x, oracle_permute(x, NO_TUPLE));
    check_within(oracle_binary(RST_BINARY_ADD, sum, input_like(x, EMPTY_TUPLE)), x, true);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(in_place_squares_swap_their_tiles),
    cmocka_unit_test(in_place_rectangles_and_other_permutations_are_right),
    cmocka_unit_test(in_place_flips_rolls_and_shifts_are_right),
    cmocka_unit_test(in_place_rows_are_gathered_with_repeats),
    cmocka_unit_test(in_place_an_array_meets_its_own_transpose),
};
const test_list in_place_tests = {tests, COUNT_OF(tests)};
