/* Directed cases without index arrays, large enough for tiles, their edges, and threads. */
#include "conformance/suite.h"

static const int64_t widths[] = {1, 2, 4, 8, 16, 3, 12, 40, 0};

static oracle_array *stepped(oracle_array *x, int axis, int64_t step) {
    return oracle_slice(x, axis, RST_NONE, RST_NONE, step);
}

static void transposes_are_right_around_the_edges_of_tiles(void **state) {
    (void)state;
    static const int64_t sides[][2] = {{7, 9},   {8, 8},    {15, 33}, {16, 64},  {17, 31},
                                       {32, 32}, {63, 129}, {65, 5},  {128, 64}, {2, 257}};
    for (const int64_t *width = widths; *width; width++)
        for (size_t k = 0; k < COUNT_OF(sides); k++) {
            oracle_array *x = case_input(opaque(*width), TUPLE(sides[k][0], sides[k][1]));
            oracle_add_output(oracle_rot90(x, 1 + 2 * (int64_t)k, 0, 1), ORACLE_SPACED);
            case_check(oracle_permute(x, NO_TUPLE));
        }
}

static void large_transposes_are_right_for_each_width(void **state) {
    (void)state;
    for (const int64_t *width = widths; *width; width++) {
        case_check(
            oracle_permute(case_input(opaque(*width), TUPLE(1031, 1100 / *width)), NO_TUPLE));
        oracle_array *x = case_input(opaque(*width), TUPLE(3, 128, 256 / *width));
        case_check(oracle_permute(x, TUPLE(0, 2, 1)));
    }
    /* Larger than most caches. */
    case_check(oracle_permute(case_input(opaque(16), TUPLE(1200, 1028)), NO_TUPLE));
}

static void permutations_of_high_rank_are_right(void **state) {
    (void)state;
    const tuple shapes[] = {TUPLE(37, 35, 33), TUPLE(6, 32, 9, 64), TUPLE(5, 7, 3, 11, 4, 6),
                            TUPLE(2, 3, 2, 2, 4, 2, 2, 3, 2, 2, 2, 2, 2)};
    for (const int64_t *width = widths; *width; width++)
        for (size_t k = 0; k < COUNT_OF(shapes); k++) {
            oracle_array *x = case_input(opaque(*width), shapes[k]);
            tuple axes = shapes[k];
            random_permutation(&x->chain->random, axes.count, axes.at);
            case_check(oracle_permute(x, axes));
        }
}

static void channels_interleave_and_separate(void **state) {
    (void)state;
    for (int64_t width = 1; width <= 16; width *= 2)
        for (int64_t channels = 2; channels <= 5; channels++) {
            int64_t pixels = channels == 3 ? 100003 / width : 1000 + 24 * (channels / 4);
            oracle_array *x = case_input(opaque(width), TUPLE(2, pixels, channels));
            oracle_array *planes = input_like(x, TUPLE(2, channels, pixels));
            oracle_add_output(oracle_permute(planes, TUPLE(0, 2, 1)), ORACLE_DENSE);
            case_check(oracle_permute(x, TUPLE(0, 2, 1)));
            case_check(oracle_flip(case_input(opaque(width), TUPLE(333, channels)), TUPLE(1)));
        }
}

static void runs_reversals_and_steps_are_right(void **state) {
    (void)state;
    static const int64_t steps[] = {1, -1, 2, -2, 3, 4, 7};
    for (const int64_t *width = widths; *width; width++) {
        oracle_array *x = case_input(opaque(*width), TUPLE(19, 4099 / *width));
        for (size_t k = 0; k < COUNT_OF(steps); k++) {
            oracle_array *y = stepped(oracle_slice(x, 1, (int64_t)k, -1, 1), 1, steps[k]);
            oracle_add_output(y, k % 3 == 2 ? ORACLE_SPACED : ORACLE_DENSE);
        }
        case_check(oracle_flip(x, NO_TUPLE));
    }
    oracle_array *x = case_input(RST_F64, TUPLE(400001));
    oracle_add_output(x, ORACLE_DENSE);
    oracle_add_output(stepped(x, 0, 2), ORACLE_DENSE);
    case_check(stepped(x, 0, -1));
}

static void rows_of_every_short_length_are_copied(void **state) {
    (void)state;
    for (int64_t length = 1; length < 300; length += 1 + length / 24)
        case_check(oracle_slice(case_input(RST_U8, TUPLE(67, length + 16)), 1, 0, length, 1));
}

static void broadcasts_repeats_and_windows_are_right(void **state) {
    (void)state;
    for (const int64_t *width = widths; *width; width++) {
        oracle_array *x = case_input(opaque(*width), TUPLE(61, 1, 67));
        oracle_array *one = input_like(x, EMPTY_TUPLE);
        oracle_add_output(oracle_broadcast(one, TUPLE(600001 / *width)), ORACLE_DENSE);
        oracle_add_output(oracle_broadcast(x, TUPLE(2, 61, 5, 67)), ORACLE_DENSE);
        for (int64_t copies = 2; copies < 20; copies += copies < 4 ? 1 : 13)
            oracle_add_output(oracle_repeat(x, -1, 1, &copies), ORACLE_DENSE);
        oracle_add_output(oracle_tile(x, TUPLE(2, 1, 3)), ORACLE_DENSE);
        case_check(oracle_windows(x, TUPLE(3, 3), TUPLE(0, 2)));
    }
}

static void pads_and_rolls_of_many_boxes_are_right(void **state) {
    (void)state;
    for (rst_pad_mode mode = RST_PAD_CONSTANT; mode <= RST_PAD_WRAP; mode++) {
        oracle_array *x = case_input(opaque(1 << mode), TUPLE(40, 50, 60));
        case_check(oracle_pad(x, TUPLE(1, 2, 3), TUPLE(3, 2, 1), mode,
                              mode == RST_PAD_CONSTANT ? "fill" : NULL));
    }
    oracle_array *x = case_input(RST_F32, TUPLE(2, 56, 56, 48));
    x = oracle_reshape(oracle_roll(x, TUPLE(-3, -3), TUPLE(1, 2)), TUPLE(-1, 8, 7, 8, 7, 48), 0);
    case_check(oracle_permute(x, TUPLE(0, 1, 3, 2, 4, 5)));
    case_check(
        oracle_fftshift(case_input(RST_C64, TUPLE(3, 4, 5, 3, 4, 5, 3, 4)), NO_TUPLE, false));
}

static void plans_of_many_buffers_are_right(void **state) {
    (void)state;
    oracle_array *parts[150] = {case_input(RST_I16, TUPLE(90, 3))};
    for (int p = 1; p < (int)COUNT_OF(parts); p++)
        parts[p] = input_like(parts[0], TUPLE(90, p % 11));
    oracle_array *x = oracle_concatenate(COUNT_OF(parts), parts, 1);
    oracle_add_output(oracle_reshape(oracle_permute(x, NO_TUPLE), TUPLE(45, -1), RST_ORDER_F),
                      ORACLE_DENSE);
    oracle_split(x, 0, 30, NO_TUPLE, parts);
    for (int p = 0; p < 30; p++)
        oracle_add_output(parts[p], p % 2 ? ORACLE_DENSE : ORACLE_SPACED);
    case_check(x);
}

/* Reshapes whose factors do not align cannot be cut into boxes. */
static void general_maps_are_right(void **state) {
    (void)state;
    for (const int64_t *width = widths; *width; width++) {
        oracle_array *x = case_input(opaque(*width), TUPLE(*width == 4 ? 1009 : 101, 17 * 19));
        x = oracle_reshape(oracle_permute(x, NO_TUPLE), TUPLE(-1, 19, 17), RST_ORDER_C);
        x = oracle_pad(oracle_roll(x, TUPLE(5, 7), TUPLE(0, 2)), TUPLE(1, 0, 2), TUPLE(0, 3, 1),
                       (rst_pad_mode)(*width % 5), NULL);
        case_check(oracle_permute(oracle_reshape(x, TUPLE(20, -1), RST_ORDER_C), NO_TUPLE));
    }
}

static void overlapping_outputs_read_everything_first(void **state) {
    (void)state;
    for (int declared = 0; declared < 2; declared++) {
        oracle_array *x = case_input(RST_F32, TUPLE(515 + declared, 515 + declared));
        oracle_add_in_place(oracle_permute(x, NO_TUPLE), x, declared);
        case_check_outputs(x->chain, 0);
        x = case_input(RST_I64, TUPLE(150001 + declared));
        oracle_add_in_place(oracle_roll(x, TUPLE(1), NO_TUPLE), x, declared);
        case_check_outputs(x->chain, 0);
    }
}

/* Each face reads what the one before wrote, so the corners need the steps in order. */
static void a_halo_fill_in_place_gets_its_corners(void **state) {
    (void)state;
    for (int64_t side = 9; side < 70; side += 19) {
        oracle_array *input = case_input(RST_F64, TUPLE(side, side + 1, side + 2)), *x = input;
        for (int axis = 0; axis < 3; axis++) {
            oracle_array *low = oracle_slice(oracle_target(x), axis, 0, 2, 1);
            x = oracle_assign(x, low, oracle_slice(x, axis, -4, -2, 1), RST_OP_SET);
            oracle_array *high = oracle_slice(oracle_target(x), axis, -2, RST_NONE, 1);
            x = oracle_assign(x, high, oracle_slice(x, axis, 2, 4, 1), RST_OP_SET);
        }
        oracle_add_in_place(x, input, true);
        case_check_outputs(x->chain, 0);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(transposes_are_right_around_the_edges_of_tiles),
    cmocka_unit_test(large_transposes_are_right_for_each_width),
    cmocka_unit_test(permutations_of_high_rank_are_right),
    cmocka_unit_test(channels_interleave_and_separate),
    cmocka_unit_test(runs_reversals_and_steps_are_right),
    cmocka_unit_test(rows_of_every_short_length_are_copied),
    cmocka_unit_test(broadcasts_repeats_and_windows_are_right),
    cmocka_unit_test(pads_and_rolls_of_many_boxes_are_right),
    cmocka_unit_test(plans_of_many_buffers_are_right),
    cmocka_unit_test(general_maps_are_right),
    cmocka_unit_test(overlapping_outputs_read_everything_first),
    cmocka_unit_test(a_halo_fill_in_place_gets_its_corners),
};
const test_list strided_tests = {tests, COUNT_OF(tests)};
