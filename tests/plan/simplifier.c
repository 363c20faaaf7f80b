/* Each rule of the simplifier, seen in the plan that it leaves. */
#include "plan/plans.h"

#define COPY_OF_X "x+0 24:1>1 out+0"

static void operations_that_cancel_are_one_contiguous_copy(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("x.T.T", COPY_OF_X), GIVES("roll(roll(x, 3), -3)", COPY_OF_X),
                 GIVES("roll(roll(x, (1, 2), (0, 1)), (3, 4), (0, 1))", COPY_OF_X),
                 GIVES("concatenate([x[:2], x[2:]])", COPY_OF_X),
                 GIVES("concatenate([x[:, :1], x[:, 1:4], x[:, 4:]], axis=1)", COPY_OF_X),
                 GIVES("stack([x[0], x[1], x[2], x[3]])", COPY_OF_X),
                 GIVES("pad(x, 1)[1:-1, 1:-1]", COPY_OF_X),
                 GIVES("pad(x, 9, 'reflect')[9:-9, 9:-9]", COPY_OF_X),
                 GIVES("flip(x)[::-1, ::-1]", COPY_OF_X),
                 GIVES("ifftshift(fftshift(x))", COPY_OF_X),
                 GIVES("x.repeat(3, axis=1)[:, ::3]", COPY_OF_X),
                 GIVES("tile(x, (2, 2))[4:, 6:]", COPY_OF_X),
                 GIVES("x.T.reshape(3, 8).reshape(6, 4).T", COPY_OF_X),
                 GIVES("x.reshape(3, 8, order='F').reshape(4, 6, order='F')", COPY_OF_X));
}

static void slices_move_through_reshapes_and_transposes(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("x[1:3].reshape(2, 2, 3).transpose(2, 0, 1)", "x+6 3:1>4 4:3>1 out+0"),
                 GIVES("x.reshape(4, 2, 3).transpose(2, 0, 1)[:, 1:3]", "x+6 3:1>4 4:3>1 out+0"),
                 GIVES("x.T.reshape(-1)[4:12]", "x+1 2:1>4 4:6>1 out+0"),
                 GIVES("x[:, 1:3].T.reshape(-1)", "x+1 2:1>4 4:6>1 out+0"),
                 GIVES("x.T.reshape(-1)[1::4]", "x+6 6:1>1 out+0"));
}

static void parts_that_are_never_read_are_dropped(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("concatenate([x, y, x])[5:7]", "y+6 12:1>1 out+0"),
                 GIVES("concatenate([x, y], axis=1).T[7:9]", "y+1 2:1>4 4:6>1 out+0"),
                 GIVES("stack([x, y], axis=2).reshape(-1)[1::2]", "y+0 24:1>1 out+0"),
                 GIVES("concatenate([x[:0], y, x[:0]])", "y+0 24:1>1 out+0"),
                 GIVES("pad(x, 2)[:2]", "const 20:0>1 out+0"));
}

static void evenly_stepped_constant_indices_are_slices(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("take(v, [1, 3, 5], axis=0)", "v+1 3:2>1 out+0"),
                 GIVES("take(x.T, [1, 3, 5], axis=0)", "x+1 3:2>4 4:6>1 out+0"),
                 GIVES("v[[-1, -4, -7]]", "v+11 3:-3>1 out+0"),
                 GIVES("v[[[0, 1], [4, 5], [8, 9]]]", "v+0 3:4>2 2:1>1 out+0"),
                 GIVES("x[[0, 1, 2], [0, 1, 2]]", "x+0 3:7>1 out+0"),
                 GIVES("take(v, [13, 14, 15], mode='wrap')", "v+1 3:1>1 out+0"),
                 GIVES("take(v, [1, 3, 5, 0])[:3]", "v+1 3:2>1 out+0"),
                 GIVES("take(v, [1, 3, 6])", "v+0+1*const 3:0>1 out+0"));
}

static void axes_of_length_one_vanish(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("o.transpose(2, 1, 0)", "o+0 5:1>1 out+0"),
                 GIVES("roll(o, (7, -3), (0, 2))", "o+0 5:1>1 out+0"),
                 GIVES("flip(o, (0, 2))[None, :, None]", "o+0 5:1>1 out+0"),
                 GIVES("take(o, i[:1], axis=0, mode='wrap')", "o+0 5:1>1 out+0"),
                 GIVES("pad(o, ((2, 0), (0, 0), (0, 0)), 'reflect')", "o+0 3:0>5 5:1>1 out+0"),
                 GIVES("x[2:3, 4:5]", "x+16 out+0"));
}

static void tiles_and_repeats_are_zero_strides(void **state) {
    (void)state;
    ASSERT_PLANS(
        GIVES("tile(x, (3, 1))", "x+0 3:0>24 24:1>1 out+0"),
        GIVES("tile(x, 2)", "x+0 4:6>12 2:0>6 6:1>1 out+0"),
        GIVES("x.repeat(2, axis=1)", "x+0 24:1>2 2:0>1 out+0"),
        GIVES("x.repeat(2, axis=0).repeat(2, axis=1)", "x+0 4:6>24 2:0>12 6:1>2 2:0>1 out+0"));
}

static void contiguous_axes_merge_on_both_sides(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("c.transpose(2, 0, 1)", "c+0 4:1>6 6:4>1 out+0"),
                 GIVES("c[:, 1:]", "c+4 2:12>8 8:1>1 out+0"),
                 GIVES("flip(c)", "c+23 24:-1>1 out+0"), GIVES("diagonal(x, 1)", "x+1 4:7>1 out+0"),
                 GIVES("sliding_window_view(v, 3)", "v+0 10:1>3 3:1>1 out+0"));
}

static void shifts_pads_and_joins_are_cut_into_plain_boxes(void **state) {
    (void)state;
    ASSERT_PLANS(
        GIVES("roll(v, 5)", "v+7 5:1>1 out+0 | v+0 7:1>1 out+5"),
        GIVES("roll(roll(v, 2), 3)", "v+7 5:1>1 out+0 | v+0 7:1>1 out+5"),
        GIVES("roll(v, 6)", "v+6 2:-6>6 6:1>1 out+0"),
        GIVES("pad(v, (2, 3), 'edge')", "v+0 2:0>1 out+0 | v+0 12:1>1 out+2 | v+11 3:0>1 out+14"),
        GIVES("pad(v, (2, 3), 'reflect')",
              "v+2 2:-1>1 out+0 | v+0 12:1>1 out+2 | v+10 3:-1>1 out+14"),
        GIVES("concatenate([x, y], axis=1)", "x+0 4:6>12 6:1>1 out+0 | y+0 4:6>12 6:1>1 out+6"));
}

static void each_pad_keeps_its_own_fill(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("pad(pad(v, (2, 0), constant_values=7), (3, 0), constant_values=9)",
                       "const 3:0>1 out+0 | const 2:0>1 out+3 | v+0 12:1>1 out+5"));
}

static void gathers_stay_boxes_and_check_all_their_indices(void **state) {
    (void)state;
    ASSERT_PLANS(
        GIVES("take(x, i, axis=0).T", "check i | x+0+6*i 6:1>3 3:0>1 out+0"),
        GIVES("take(x[::-1, 1:], i[::-1], axis=0, mode='clip')", "x+19+-6*i 3:0>5 5:1>1 out+0"),
        GIVES("oindex(x)[p, i]", "check p | check i | x+0+6*p+1*i 4:0>3 3:0>1 out+0"),
        GIVES("take(x, i, axis=0)[:0]", "check i"),
        {"take(x, i, axis=0)", "x+0+6*i 3:0>6 6:1>1 out+0", NULL, RST_PLAN_VALID_INDICES, 0});
}

static void what_cannot_be_cut_is_still_one_pass(void **state) {
    (void)state;
    ASSERT_PLANS(GIVES("take(roll(x, 1, 0), i, axis=0, mode='wrap')", "map 3 6"),
                 GIVES("take(concatenate([x, y]), i, axis=0, mode='clip')", "map 3 6"));
}

static void only_computed_indices_and_assignments_that_are_read_are_temporaries(void **state) {
    (void)state;
    ASSERT_PLANS({"take(v, tile(i, 2), mode='clip')",
                  "i+0 2:0>12 3:4>4 work+0 | v+0+1*work 6:0>1 out+0", NULL, 0, 24},
                 {"at(x)[0].set(y[0]).T", "x+0 6:1>4 4:6>1 out+0 | y+0 6:1>4 out+0", NULL, 0, 0},
                 {"at(x)[0].set(y[0])[:, 1:]",
                  "x+0 24:1>1 work+0 | y+0 6:1>1 work+0 | work+1 4:6>5 5:1>1 out+0", NULL, 0, 24});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_that_cancel_are_one_contiguous_copy),
        cmocka_unit_test(slices_move_through_reshapes_and_transposes),
        cmocka_unit_test(parts_that_are_never_read_are_dropped),
        cmocka_unit_test(evenly_stepped_constant_indices_are_slices),
        cmocka_unit_test(axes_of_length_one_vanish),
        cmocka_unit_test(tiles_and_repeats_are_zero_strides),
        cmocka_unit_test(contiguous_axes_merge_on_both_sides),
        cmocka_unit_test(shifts_pads_and_joins_are_cut_into_plain_boxes),
        cmocka_unit_test(each_pad_keeps_its_own_fill),
        cmocka_unit_test(gathers_stay_boxes_and_check_all_their_indices),
        cmocka_unit_test(what_cannot_be_cut_is_still_one_pass),
        cmocka_unit_test(only_computed_indices_and_assignments_that_are_read_are_temporaries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
