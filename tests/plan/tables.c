/* Patterns that repeat along a batch become one box with a table of offsets. */
#include "support/random.h"
#include "support/testing.h"

#include <restride/params.h>

enum { TRIALS = 300, BATCH = 70, LONGEST = 23, MOST = BATCH * (LONGEST + 8) * (LONGEST + 8) };

/* Gives whether the plan was one box with one index array. */
static bool run(rst_queue *queue, rst_expr *expr, uint64_t flags, int32_t *x, int32_t *out) {
    rst_plan *plan;
    rst_plan_options options = {.size = sizeof options, .flags = flags};
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &(rst_output){.expr = expr},
                              &options, &plan));
    rst_buffer buffers[] = {{.data = x}, {.data = out}};
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = buffers};
    assert_ok(rst_run(queue, plan, &arguments));
    const rst_record *first = rst_work(rst_plan_get_info(plan)->params, 0);
    bool has_table = rst_plan_get_info(plan)->boxes == 1 && first->kind == RST_RECORD_BOX &&
                     ((const rst_box *)first)->n_lookups == 1;
    rst_plan_release(plan);
    return has_table;
}

static void a_table_gives_the_values_of_the_map(void **state) {
    (void)state;
    static const char *const endings[] = {
        "y",
        "roll(y, 5, 2).transpose(0, 2, 1)",
        "y.transpose(1, 0, 2)[::-1]",
        "y.transpose(2, 1, 0)",
        "pad(y, ((0, 0), (3, 4), (4, 1)), 'reflect')[::-1]",
        "pad(y, ((0, 0), (0, 2), (3, 0)), 'edge')[:, ::2]",
    };
    static int32_t x[MOST], got[MOST], wanted[MOST];
    for (int n = 0; n < MOST; n++)
        x[n] = n;
    rst_device *cpu;
    rst_queue *queue;
    assert_ok(rst_device_select("cpu", &cpu));
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    random_state random = {7};
    int tables = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t shape[] = {BATCH, 0, 0};
        shape[1] = random_between(&random, 2, LONGEST);
        shape[2] = random_between(&random, 2, LONGEST);
        rst_graph *graph = rst_graph_new();
        rst_expr *y = rst_input(graph, "x", RST_I32, 3, shape, NULL);
        y = rst_flip(y, 1, (int[]){(int)random_below(&random, 3)});
        rst_define(rst_reshape(rst_permute(y, 3, (int[]){0, 2, 1}), 3, shape), "y");
        const char *ending = RANDOM_ITEM(&random, endings);
        rst_expr *expr = rst_parse(graph, ending);
        tables += run(queue, expr, 0, x, got);
        run(queue, expr, RST_PLAN_NO_SIMPLIFY, x, wanted);
        if (memcmp(got, wanted, sizeof got) != 0)
            fail_msg("trial %d: %s gives other values when it is simplified", trial, ending);
        rst_graph_free(graph);
    }
    rst_queue_release(queue);
    assert_in_range(tables, TRIALS / 4, TRIALS - TRIALS / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_table_gives_the_values_of_the_map)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
