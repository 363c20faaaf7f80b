/* Faults that other libraries shipped, and more of each kind, with the values that NumPy gives.
 * The input x counts from 0 in row-major order. */
#include "support/testing.h"

#include <stdbool.h>

enum { MOST_VALUES = 70000 * 6 };

static const struct hard_case {
    const char *kind, *input_shape, *text, *shape, *values;
} cases[] = {
    {"a step beside an index array", "1 10", "oindex(x)[[0], 0:10:2]", "1 5", "0 2 4 6 8"},
    {"a step beside an index array", "3 6", "oindex(x)[::-2, [5, 0, 5]]", "2 3", "17 12 17 5 0 5"},
    {"a step beside an index array", "3 6", "x[[2, 0], 4::-3]", "2 2", "16 13 4 1"},
    {"a step beside an index array, assigned", "3 10", "at(x)[[2, 0], 1::3].set(x[:2, :3])", "3 10",
     "0 10 2 3 11 5 6 12 8 9 10 11 12 13 14 15 16 17 18 19 20 0 22 23 1 25 26 2 28 29"},
    {"a step beside an index array, assigned", "3 4",
     "assign(x, oindex(x)[[2, 0], seq(3, -2, 2)], x[:2, :2])", "3 4", "0 5 2 4 4 5 6 7 8 1 10 0"},
    {"steps composed", "12", "x[::2][::3]", "2", "0 6"},
    {"steps composed", "20", "x[17:2:-2][1::3][::-1]", "3", "3 9 15"},
    {"a shift beside a length-1 axis", "1 3", "roll(x, 1, axis=1)", "1 3", "2 0 1"},
    {"a shift beside a length-1 axis", "2 1 3", "roll(x, (1, 5, -1), (0, 1, 2))", "2 1 3",
     "4 5 3 1 2 0"},
    {"a gather after a permute", "12",
     "x.reshape(2, 3, 2, order='F').transpose(0, 2, 1)[:, [1, 1], :]", "2 2 3",
     "6 8 10 6 8 10 7 9 11 7 9 11"},
    {"ArrayFire's out-of-range rule", "5", "take(x, [-12, -6, -5, -1, 5, 9, 10, 12], mode='trim')",
     "8", "1 0 4 0 4 0 4 2"},
    {"a broadcast of a sliced axis", "4", "broadcast_to(x[1:2], (3,))", "3", "1 1 1"},
    {"a broadcast of a sliced axis", "3 4", "broadcast_to(x[::-1, 2:3], (3, 2))", "3 2",
     "10 10 6 6 2 2"},
    {"a slice moved through reshape and transpose", "2 8",
     "x[:, :4].reshape(2, 2, 2).transpose(1, 0, 2)", "2 2 2", "0 1 8 9 2 3 10 11"},
    {"a reshape whose factors do not align", "2 3", "x.T.reshape(2, 3).T", "3 2", "0 4 3 2 1 5"},
    {"a reshape whose factors do not align", "3 4", "x[:, ::-1].reshape(4, 3)[1:, ::2]", "3 2",
     "0 6 5 11 10 8"},
    {"a slice across merged axes", "2 3", "x.T.reshape(6)[1:5]", "4", "3 1 4 2"},
    {"a negative step with a stop", "10", "x[9:2:-1]", "7", "9 8 7 6 5 4 3"},
    {"a negative step with a stop", "5", "x[9:-9:-2]", "3", "4 2 0"},
    {"a negative step with a stop", "5", "x[-9::-1]", "0", ""},
    {"a negative step on an empty axis", "0 3", "x[::-1]", "0 3", ""},
    {"a roll of an empty axis", "2 0 3", "roll(x, 1, axis=1)", "2 0 3", ""},
    {"a roll of an empty axis", "0", "pad(roll(x, 3), 1, constant_values=4)", "2", "4 4"},
    {"a pad wider than its axis", "4", "pad(x, (5, 2), mode='wrap')", "11",
     "3 0 1 2 3 0 1 2 3 0 1"},
    {"a pad wider than its axis", "3", "pad(x, (7, 1), mode='reflect')", "11",
     "1 2 1 0 1 2 1 0 1 2 1"},
    {"a pad wider than its axis", "3", "pad(x, (7, 1), mode='symmetric')", "11",
     "0 0 1 2 2 1 0 0 1 2 2"},
    {"a pad wider than its axis", "1", "pad(x, 2, mode='reflect')", "5", "0 0 0 0 0"},
    {"two pads with their own fill values", "2 2",
     "pad(pad(x, 1, constant_values=7).T, (0, 2), constant_values=9)", "6 6",
     "7 7 7 7 9 9 7 0 2 7 9 9 7 1 3 7 9 9 7 7 7 7 9 9 9 9 9 9 9 9 9 9 9 9 9 9"},
    {"two pads with their own fill values", "1 1", "pad(x, 1, constant_values=((1, 2), (3, 4)))",
     "3 3", "3 1 4 3 0 4 3 2 4"},
    {"source and destination overlap", "4 4", "at(x)[:3, :3].set(x[:3, :3].T)", "4 4",
     "0 4 8 3 1 5 9 7 2 6 10 11 12 13 14 15"},
    {"source and destination overlap", "6", "at(x)[1:].set(x[:-1])", "6", "0 0 1 2 3 4"},
    {"source and destination overlap", "6", "at(x)[::-1].add(x)", "6", "5 5 5 5 5 5"},
    {"repeated scatter positions", "5", "at(x)[[1, 1, 3, 1]].set(x[1:])", "5", "0 4 2 3 4"},
    {"repeated scatter positions", "4",
     "assign(x, sliding_window_view(x, 2), [[4, 5], [6, 7], [8, 9]])", "4", "4 6 8 9"},
    {"repeated scatter positions", "3", "assign(x, pad(x, 2, mode='edge'), 1, op='add')", "3",
     "3 2 5"},
    {"a scalar index drops the axis", "3 4", "take(x, 2, axis=-1)", "3", "2 6 10"},
    {"ArrayFire's rule on a sequence", "5 2", "oindex(x, mode='trim')[seq(-2, 3, 4), [1, 2]]",
     "4 2", "3 3 3 3 9 9 5 5"},
    {"ArrayFire's rule on a sequence", "3", "oindex(x, mode='trim')[seq(7, -1, 15)]", "15",
     "1 2 0 1 2 2 1 0 0 1 2 0 1 2 0"},
    {"a padding index is skipped when written", "4 2",
     "assign(x, take(x, [2, -1], 0, mode='fill'), x[:2])", "4 2", "0 1 2 3 0 1 6 7"},
    {"a padding index is skipped when written", "3",
     "assign(x, oindex(x, mode='fill')[seq(-2, 2, 4)], [5, 6, 7, 8])", "3", "6 1 7"},
    {"broadcast values in a combining scatter", "4", "at(x)[[[0, 1], [2, 1]]].add(x[2:])", "4",
     "2 7 4 3"},
};

static int64_t input[MOST_VALUES], output[MOST_VALUES], wanted[MOST_VALUES];

static int read_numbers(const char *text, int64_t *numbers) {
    int count = 0;
    for (char *end; *text; text = end)
        numbers[count++] = strtoll(text, &end, 10);
    return count;
}

/* Compares the result with the first `count` of `wanted`. */
static void check(const struct hard_case *c, size_t count, bool in_place) {
    int64_t input_shape[RST_MAX_RANK], shape[RST_MAX_RANK];
    rst_array x = {input, RST_I64, read_numbers(c->input_shape, input_shape), input_shape, NULL};
    rst_array y = {in_place ? input : output, RST_I64, read_numbers(c->shape, shape), shape, NULL};
    for (int k = 0; k < MOST_VALUES && (k < 100 || count > 100); k++) {
        input[k] = k;
        output[k] = -1;
    }
    if (rst_evaluate(NULL, c->text, 1, (const char *[]){"x"}, &x, 1, &y) != RST_OK)
        fail_msg("%s: %s: %s", c->kind, c->text, rst_last_error());
    if (memcmp(y.data, wanted, count * sizeof *wanted))
        fail_msg("%s: %s gives wrong values%s", c->kind, c->text, in_place ? " in place" : "");
}

static void hard_cases_keep_their_values(void **state) {
    (void)state;
    for (const struct hard_case *c = cases; c < cases + COUNT_OF(cases); c++) {
        size_t count = read_numbers(c->values, wanted);
        check(c, count, false);
        if (!strcmp(c->shape, c->input_shape))
            check(c, count, true);
    }
}

static void a_gather_takes_more_batches_than_a_launch_grid_holds(void **state) {
    (void)state;
    enum { COUNT = 70000 * 4 };
    for (int k = 0; k < COUNT; k++)
        wanted[k] = k / 4 * 6 + (k & 2 ? 0 : 4) + k % 2;
    check(&(struct hard_case){"many batches", "70000 3 2", "take(x, [2, 0], axis=1)", "70000 2 2",
                              NULL},
          COUNT, false);
}

static void a_transpose_of_rank_twelve_reverses_the_bits(void **state) {
    (void)state;
    wanted[0] = 0;
    for (int k = 1; k < 4096; k++)
        wanted[k] = wanted[k / 2] / 2 + k % 2 * 2048;
    check(&(struct hard_case){"a high rank", "4096",
                              "x.reshape(2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2).T",
                              "2 2 2 2 2 2 2 2 2 2 2 2", NULL},
          4096, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_cases_keep_their_values),
        cmocka_unit_test(a_gather_takes_more_batches_than_a_launch_grid_holds),
        cmocka_unit_test(a_transpose_of_rank_twelve_reverses_the_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
