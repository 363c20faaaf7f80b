/* Plans grow with the expression: never with the data, and never exponentially. Each case would
 * take years or all memory otherwise, so none needs a clock. */
#include "support/testing.h"

static rst_graph *graph;
static rst_queue *queue;

static int open_graph(void **state) {
    (void)state;
    rst_device *cpu;
    graph = rst_graph_new();
    return rst_device_select("cpu", &cpu) || rst_queue_create(NULL, cpu, NULL, &queue);
}

static int close_graph(void **state) {
    (void)state;
    rst_graph_free(graph);
    rst_queue_release(queue);
    return 0;
}

/* Runs an expression, in one pass and from at most `most_bytes` of parameters. */
static void run(rst_expr *expr, size_t most_bytes, size_t n_buffers, const rst_buffer *buffers) {
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &(rst_output){.expr = expr}, NULL,
                              &plan));
    assert_int_equal(rst_plan_get_info(plan)->temporary_bytes, 0);
    assert_in_range(rst_plan_get_info(plan)->params_bytes, 1, most_bytes);
    rst_arguments arguments = {
        .size = sizeof arguments, .n_buffers = n_buffers, .buffers = buffers};
    assert_ok(rst_run(queue, plan, &arguments));
    rst_plan_release(plan);
}

static int32_t *count_up(int count) {
    int32_t *numbers = test_malloc(count * sizeof *numbers);
    for (int k = 0; k < count; k++)
        numbers[k] = k;
    return numbers;
}

/* `step` makes a longer expression of one over 0, 1, 2, ..., and `source` says where it reads. */
static void assert_steps(int length, int steps, rst_expr *(*step)(rst_expr *), int (*source)(int)) {
    rst_expr *x = rst_input(graph, NULL, RST_I32, 1, (int64_t[]){length}, NULL);
    for (int k = 0; k < steps; k++)
        x = step(x);
    int32_t *in = count_up(length), *out = count_up(length);
    run(x, (size_t)steps * 1024 + 600000, 2, (rst_buffer[]){{.data = in}, {.data = out}});
    for (int n = 0; n < length; n++) {
        int wanted = n;
        for (int k = 0; k < steps; k++)
            wanted = source(wanted);
        assert_int_equal(out[n], wanted);
    }
    test_free(in);
    test_free(out);
}

static void ten_thousand_inputs_join(void **state) {
    (void)state;
    enum { PARTS = 10000 };
    static rst_expr *parts[PARTS];
    static rst_buffer buffers[PARTS + 1];
    int32_t *in = count_up(2 * PARTS), *out = count_up(2 * PARTS);
    for (size_t k = 0; k < PARTS; k++) {
        parts[k] = rst_input(graph, NULL, RST_I32, 2, (int64_t[]){2, 1}, NULL);
        buffers[k].data = in + 2 * k;
    }
    buffers[PARTS].data = out;
    run(rst_concatenate(PARTS, parts, 1), (size_t)PARTS * 256, PARTS + 1, buffers);
    for (int n = 0; n < 2 * PARTS; n++)
        assert_int_equal(out[n], n % PARTS * 2 + n / PARTS);
    test_free(in);
    test_free(out);
}

static void every_axis_of_rank_twenty_rolls(void **state) {
    (void)state;
    enum { RANK = 20 };
    int64_t shape[RANK], shifts[RANK];
    int axes[RANK];
    for (int d = 0; d < RANK; d++) {
        shape[d] = 2;
        shifts[d] = 1;
        axes[d] = d;
    }
    rst_expr *x = rst_input(graph, NULL, RST_I32, RANK, shape, NULL);
    int32_t *in = count_up(1 << RANK), *out = count_up(1 << RANK);
    run(rst_roll(x, RANK, shifts, axes), 16384, 2, (rst_buffer[]){{.data = in}, {.data = out}});
    for (int n = 0; n < 1 << RANK; n++)
        assert_int_equal(out[n], (1 << RANK) - 1 - n);
    test_free(in);
    test_free(out);

    /* Here each of the 2^20 blocks is a box of its own shape. */
    for (int d = 0; d < RANK; d++)
        shape[d] = 3;
    x = rst_input(graph, NULL, RST_U8, RANK, shape, NULL);
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1,
                              &(rst_output){.expr = rst_roll(x, RANK, shifts, axes)}, NULL, &plan));
    assert_in_range(rst_plan_get_info(plan)->params_bytes, 1, 16384);
    rst_plan_release(plan);
}

/* A perfect shuffle of 100 uses its operand twice. */
static rst_expr *shuffle(rst_expr *x) {
    rst_expr *halves[] = {rst_slice(x, 0, 50, RST_NONE, 1), rst_slice(x, 0, 0, 50, 1)};
    return rst_reshape(rst_stack(2, halves, 1), 1, (int64_t[]){-1});
}

static int shuffle_source(int n) {
    return n / 2 + (n % 2 ? 0 : 50);
}

static void a_part_is_reused_sixty_times_over(void **state) {
    (void)state;
    assert_steps(100, 60, shuffle, shuffle_source);
}

/* Each adds terms that nothing removes. */
static rst_expr *scramble(rst_expr *x) {
    x = rst_permute(rst_reshape(x, 2, (int64_t[]){7, 11}), 2, NULL);
    return rst_roll(rst_reshape(x, 1, (int64_t[]){-1}), 1, (int64_t[]){3}, NULL);
}

static int scramble_source(int n) {
    n = (n + 77 - 3) % 77;
    return n % 7 * 11 + n / 7;
}

static void a_chain_of_twenty_thousand_operations_needs_no_deep_stack(void **state) {
    (void)state;
    assert_steps(77, 5000, scramble, scramble_source);
}

static void a_plan_is_the_same_size_for_any_amount_of_data(void **state) {
    (void)state;
    size_t bytes[2];
    for (int k = 0; k < 2; k++) {
        rst_graph *own = rst_graph_new();
        int64_t side = k ? 7 << 20 : 70;
        rst_input(own, "x", RST_F32, 2, (int64_t[]){side, side}, NULL);
        rst_output output = {
            .expr =
                rst_parse(own, "pad(roll(x, (-3, -3), (0, 1)), 7, 'reflect').reshape(-1, 7).T")};
        rst_plan *plan;
        assert_ok(rst_plan_create(NULL, NULL, 1, &output, NULL, &plan));
        bytes[k] = rst_plan_get_info(plan)->params_bytes;
        rst_plan_release(plan);
        rst_graph_free(own);
    }
    assert_int_equal(bytes[0], bytes[1]);
}

/* Its runs are long enough that a temporary would only add a pass. */
static void each_long_row_rolls_by_its_own_shift_in_one_pass(void **state) {
    (void)state;
    enum { ROWS = 40, LENGTH = 3000 };
    rst_input(graph, "x", RST_I32, 2, (int64_t[]){ROWS, LENGTH}, NULL);
    rst_input(graph, "s", RST_I32, 1, (int64_t[]){ROWS}, NULL);
    int32_t *x = count_up(ROWS * LENGTH), *out = count_up(ROWS * LENGTH), shifts[ROWS];
    for (int row = 0; row < ROWS; row++)
        shifts[row] = row * 757 % LENGTH;
    run(rst_parse(graph, "w = sliding_window_view(concatenate([x, x], 1), 3000, 1); "
                         "take_along_axis(w, s[:, None, None], 1)[:, 0]"),
        4096, 3, (rst_buffer[]){{.data = x}, {.data = shifts}, {.data = out}});
    for (int n = 0; n < ROWS * LENGTH; n++)
        assert_int_equal(out[n], n / LENGTH * LENGTH + (n + shifts[n / LENGTH]) % LENGTH);
    test_free(x);
    test_free(out);
}

#define LARGE_TEST(test) cmocka_unit_test_setup_teardown(test, open_graph, close_graph)

int main(void) {
    const struct CMUnitTest tests[] = {
        LARGE_TEST(ten_thousand_inputs_join),
        LARGE_TEST(every_axis_of_rank_twenty_rolls),
        LARGE_TEST(a_part_is_reused_sixty_times_over),
        LARGE_TEST(a_chain_of_twenty_thousand_operations_needs_no_deep_stack),
        LARGE_TEST(each_long_row_rolls_by_its_own_shift_in_one_pass),
        cmocka_unit_test(a_plan_is_the_same_size_for_any_amount_of_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
