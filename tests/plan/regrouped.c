/* Reshapes whose factors do not line up go through a small temporary, and give what one pass gives.
 *
 * Large arrays are only planned. Small ones are planned under a budget, which cuts the same kinds
 * of band, and are run by the interpreter. */
#include "oracle/interpreter.h"
#include "plan/lower.h"
#include "support/random.h"
#include "support/testing.h"

#include <inttypes.h>
#include <stdio.h>

/* x is int32, of shape (a, b, c), and each text has these three in the place of its numbers. */
static const char *const texts[] = {
    "x.transpose(2, 0, 1).reshape(%d, %d, %d)[:, ::-1]",
    "x.transpose(2, 0, 1).reshape(%d, %d, %d)[::-1, ::-1]",
    "x.transpose(2, 1, 0).reshape(%d, %d, %d).transpose(0, 2, 1)",
    "x.transpose(1, 0, 2)[::-1].reshape(%d, %d, %d)[1:, :, ::2]",
    "pad(x.transpose(2, 0, 1).reshape(%d, %d, %d), 1, 'reflect')",
    "pad(x.transpose(2, 0, 1).reshape(%d, %d, %d), ((7, 2), (0, 1), (0, 0)))",
    "roll(x.transpose(2, 0, 1).reshape(%d, %d, %d), 3, 1) * 2 + 1",
    "take(roll(x.reshape(%d, %d, %d), 5, 0), [7, 1, 9] * 30, 0)",
    "(-x).transpose(2, 0, 1).reshape(%d, %d, %d)[:, [2, 0, 1]]",
};

static rsti_program lower(const char *form, const int64_t shape[3], uint64_t flags,
                          uint64_t budget) {
    char text[256];
    snprintf(text, sizeof text, form, (int)shape[0], (int)shape[1], (int)shape[2]);
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_I32, 3, shape, NULL);
    rsti_program program;
    assert_ok(rsti_lower_within(1, &(rst_output){.expr = rst_parse(graph, text)}, flags, budget,
                                &program));
    rst_graph_free(graph);
    return program;
}

static char *run(const rsti_program *program, char *x) {
    const size_t bytes = program->params->workspace_bytes, out_bytes = program->buffers[1].high;
    char *params = (char *)program->params, *workspace = calloc(bytes + 1, 1),
         *out = calloc(out_bytes, 1);
    interpreter_bounds bounds[] = {{params, params + program->params->bytes},
                                   {workspace, workspace + bytes},
                                   {x, x + program->buffers[0].high},
                                   {out, out + out_bytes}};
    assert_int_equal(
        interpret(program->params, (void *[]){params, workspace, x, out}, bounds).check, 0);
    free(workspace);
    return out;
}

/* Plans for a `share` of the array, and gives the bytes of the temporary. */
static size_t check_values(random_state *random, const char *text, const int64_t shape[3],
                           int64_t share) {
    const size_t bytes = (size_t)(shape[0] * shape[1] * shape[2]) * sizeof(int32_t);
    char *x = malloc(bytes);
    random_bytes(random, x, bytes);
    rsti_program one = lower(text, shape, RST_PLAN_ONE_PASS | RST_PLAN_NO_SIMPLIFY, 0),
                 two = lower(text, shape, 0, bytes / (size_t)share);
    char *wanted = run(&one, x), *given = run(&two, x);
    if (memcmp(given, wanted, (size_t)one.buffers[1].high) != 0)
        fail_msg("%s is wrong for %" PRId64 ", %" PRId64 ", %" PRId64, text, shape[0], shape[1],
                 shape[2]);
    const size_t temporary_bytes = two.temporary_bytes;
    rsti_program_free(&one);
    rsti_program_free(&two);
    free(x);
    free(wanted);
    free(given);
    return temporary_bytes;
}

static void bands_of_rows_and_of_columns_give_the_bytes_of_one_pass(void **state) {
    (void)state;
    random_state random = {13};
    int within_a_row = 0, larger = 0;
    for (int round = 0; round < 6 * (int)COUNT_OF(texts); round++) {
        const int64_t c = random_between(&random, 2, round % 3 ? 7 : 90),
                      b = random_between(&random, 3, 30);
        const int64_t shape[] = {random_between(&random, 60000, 90000) / (b * c), b, c};
        const size_t taken = check_values(&random, texts[round % COUNT_OF(texts)], shape,
                                          random_between(&random, 2, 9));
        if (taken)
            ++*(taken < (size_t)(shape[0] * b) * sizeof(int32_t) ? &within_a_row : &larger);
    }
    assert_true(within_a_row > 0 && larger > 0);
}

static void large_arrays_take_two_passes_and_eight_mebibytes_at_most(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {{3217, 132, 20}, {50021, 132, 20}, {1700, 176, 215}};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        rsti_program program = lower(texts[k % 2], shapes[k], 0, 0);
        assert_in_range(program.temporary_bytes, 1, 8 << 20);
        rsti_program_free(&program);
    }
}

static void a_short_first_axis_is_sliced_along_a_later_one_too(void **state) {
    (void)state;
    const char *text = "x.transpose(0, 2, 1).reshape(3, 25, 3, 119, -1).transpose(0, 4, 3, 1, 2)";
    rsti_program large = lower(text, (int64_t[]){1752, 50, 357}, 0, 0);
    assert_in_range(large.temporary_bytes, 1, 8 << 20);
    rsti_program_free(&large);
    random_state random = {5};
    const int64_t shape[] = {12, 50, 357};
    assert_in_range(check_values(&random, text, shape, 4), 1, 12 * 50 * 357 * sizeof(int32_t) / 4);
}

static void axes_that_continue_each_other_make_one_run_of_a_general_map(void **state) {
    (void)state;
    rsti_program program =
        lower("take(roll(x, 5, 0), [7, 1, 9], 0)", (int64_t[]){50, 224, 3}, 0, 0);
    const rst_record *map = rst_work(program.params, program.params->n_work - 1);
    assert_int_equal(map->kind, RST_RECORD_MAP);
    assert_int_equal(rst_dims(map)[1].extent, 224 * 3);
    rsti_program_free(&program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bands_of_rows_and_of_columns_give_the_bytes_of_one_pass),
        cmocka_unit_test(large_arrays_take_two_passes_and_eight_mebibytes_at_most),
        cmocka_unit_test(a_short_first_axis_is_sliced_along_a_later_one_too),
        cmocka_unit_test(axes_that_continue_each_other_make_one_run_of_a_general_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
