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

static void bands_of_rows_and_of_columns_give_the_bytes_of_one_pass(void **state) {
    (void)state;
    random_state random = {13};
    int within_a_row = 0, larger = 0;
    for (int round = 0; round < 6 * (int)COUNT_OF(texts); round++) {
        const int64_t c = random_between(&random, 2, round % 3 ? 7 : 90),
                      b = random_between(&random, 3, 30);
        const int64_t shape[] = {random_between(&random, 60000, 90000) / (b * c), b, c};
        const size_t bytes = (size_t)(shape[0] * b * c) * sizeof(int32_t);
        char *x = malloc(bytes);
        random_bytes(&random, x, bytes);
        const char *text = texts[round % COUNT_OF(texts)];
        rsti_program one = lower(text, shape, RST_PLAN_ONE_PASS, 0),
                     two = lower(text, shape, 0, bytes / (size_t)random_between(&random, 2, 9));
        char *wanted = run(&one, x), *given = run(&two, x);
        if (memcmp(given, wanted, (size_t)one.buffers[1].high) != 0)
            fail_msg("%s is wrong for %" PRId64 ", %" PRId64 ", %" PRId64, text, shape[0], b, c);
        if (two.temporary_bytes)
            ++*(two.temporary_bytes < bytes / (size_t)c ? &within_a_row : &larger);
        rsti_program_free(&one);
        rsti_program_free(&two);
        free(x);
        free(wanted);
        free(given);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bands_of_rows_and_of_columns_give_the_bytes_of_one_pass),
        cmocka_unit_test(large_arrays_take_two_passes_and_eight_mebibytes_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
