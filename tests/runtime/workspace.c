/* What a run takes besides its arrays: for overlap, within a budget, and between runs. */
#include "fixture.h"

#include <sys/mman.h>

static rst_plan *plan_with_budget(rst_queue *queue, rst_graph *graph, const char *text,
                                  uint64_t budget) {
    rst_plan *plan;
    rst_plan_options options = {.size = sizeof options, .workspace_budget = budget};
    assert_ok(rst_plan_create(rst_queue_context(queue), rst_queue_device(queue), 1,
                              &(rst_output){.expr = rst_parse(graph, text)}, &options, &plan));
    rst_graph_free(graph);
    return plan;
}

static rst_graph *graph_of(int64_t length, int64_t stride) {
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_I32, 1, &length, &stride);
    return graph;
}

static uint64_t extra_bytes(const rst_plan *plan) {
    return rst_plan_get_info(plan)->temporary_bytes + rst_plan_get_info(plan)->workspace_bytes;
}

/* The matrix spans 4 GiB, of which a few pages are ever touched. */
static void a_column_is_copied_onto_a_row_in_memory_that_follows_the_column(void **state) {
    enum { SIDE = 512, ROW = 2 << 20, BUDGET = 8 * SIDE * sizeof(int32_t) };
    int32_t(*x)[ROW] = mmap(NULL, SIDE * sizeof *x, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(x != MAP_FAILED);
    madvise(x, SIDE * sizeof *x, MADV_NOHUGEPAGE);
    rst_queue *queue = queue_on(*state, 0);
    rst_plan *plan = plan_with_budget(queue, graph_of(SIDE, sizeof *x), "x", BUDGET);
    for (int column = 1; column < 8; column++) {
        for (int k = 0; k < SIDE; k++)
            x[k][column] = column * SIDE + k;
        assert_ok(rst_run(queue, plan, &(rst_arguments){FROM_TO(&x[0][column], x[0])}));
        for (int k = 0; k < SIDE; k++)
            assert_int_equal(x[0][k], column * SIDE + k);
    }
    rst_plan_release(plan);
    rst_queue_release(queue);
    munmap(x, SIDE * sizeof *x);
}

static void the_plan_for_overlapping_buffers_states_its_workspace(void **state) {
    enum { LENGTH = 1000 };
    int32_t x[2 * LENGTH], y[LENGTH];
    rst_queue *queue = queue_on(*state, 0);
    rst_plan *plan = plan_with_budget(queue, graph_of(LENGTH, 8), "x[::-1]", 0), *actual, *again;
    assert_ok(rst_plan_for_buffers(plan, 2, (rst_buffer[]){{.data = x}, {.data = y}}, &actual));
    assert_ptr_equal(actual, plan);
    rst_plan_release(actual);
    rst_arguments overlapping = {FROM_TO(x, x + 1)};
    assert_ok(rst_plan_for_buffers(plan, 2, overlapping.buffers, &actual));
    assert_ok(rst_plan_for_buffers(plan, 2, overlapping.buffers, &again));
    assert_ptr_equal(again, actual);
    assert_in_range(extra_bytes(actual), extra_bytes(plan) + 1, 2 * sizeof y);
    assert_fails(rst_plan_for_buffers(plan, 1, overlapping.buffers, &(rst_plan *){NULL}),
                 RST_ERROR_VALUE, "takes 2 buffers");
    rst_plan_release(plan);

    count_up(x, COUNT_OF(x));
    assert_fails(rst_run(queue, actual, &(rst_arguments){FROM_TO(x, y)}), RST_ERROR_VALUE,
                 "overlapped in another way");
    assert_ok(rst_run(queue, actual, &overlapping));
    for (int k = 0; k < LENGTH; k++)
        assert_int_equal(x[1 + k], 2 * (LENGTH - 1 - k));
    rst_plan_release(actual);
    rst_plan_release(again);
    rst_queue_release(queue);
}

static void overlap_beyond_the_budget_is_refused_before_anything_is_written(void **state) {
    enum { LENGTH = 1000 };
    int32_t expected[2 * LENGTH];
    int64_t indices[LENGTH];
    rst_queue *queue = queue_on(*state, 0);
    int32_t *x = memory_on(queue, RST_MEMORY_SHARED, sizeof expected);
    count_up(x, 2 * LENGTH);
    count_up(expected, 2 * LENGTH);
    rst_graph *graph = graph_of(LENGTH, 8);
    for (int k = 0; k < LENGTH; k++)
        indices[k] = k * k % LENGTH;
    rst_define(rst_constant(graph, RST_I64, 1, &(int64_t){LENGTH}, indices), "i");
    rst_plan *plan = plan_with_budget(queue, graph, "x[i]", 256);
    assert_fails(rst_submit(queue, plan, &(rst_arguments){FROM_TO(x, x + 1)}, NULL),
                 RST_ERROR_LIMIT, "an output overlaps an input");
    assert_non_null(strstr(rst_last_error(), "budget"));
    assert_memory_equal(x, expected, sizeof expected);
    assert_ok(rst_free(queue, x));
    rst_plan_release(plan);
    rst_queue_release(queue);
}

static void staging_keeps_to_the_budget_or_is_refused(void **state) {
    (void)state;
    enum { LENGTH = 20000, BUDGET = 16 << 10 };
    static int32_t x[LENGTH], y[LENGTH];
    count_up(x, LENGTH);
    mock_controls *mock = controls_of("level_zero");
    rst_queue *queue = queue_on("gpu", 0);
    rst_plan *plan = plan_with_budget(queue, graph_of(LENGTH, 4), "x[::-1]", BUDGET);
    mock->memory_limit = mock->memory_bytes + BUDGET;
    assert_ok(rst_run(queue, plan, &(rst_arguments){FROM_TO(x, y)}));
    mock->memory_limit = 0;
    for (int k = 0; k < LENGTH; k++)
        assert_int_equal(y[k], LENGTH - 1 - k);
    rst_plan_release(plan);
    rst_graph *graph = graph_of(LENGTH, 4);
    rst_define(rst_constant(graph, RST_I64, 1, &(int64_t){3}, (int64_t[]){9, LENGTH - 1, 0}), "i");
    plan = plan_with_budget(queue, graph, "x[i]", BUDGET);
    assert_fails(rst_run(queue, plan, &(rst_arguments){FROM_TO(x, y)}), RST_ERROR_LIMIT,
                 "its budget is 16384");
    assert_int_equal(y[0], LENGTH - 1);
    rst_plan_release(plan);
    rst_queue_release(queue);
}

static void arithmetic_is_staged_in_pieces(void **state) {
    (void)state;
    enum { ROWS = 90, COLUMNS = 70, BUDGET = 8 << 10 };
    static uint8_t x[COLUMNS][ROWS];
    static int32_t y[ROWS][COLUMNS];
    for (int k = 0; k < ROWS * COLUMNS; k++) {
        x[k % COLUMNS][k / COLUMNS] = (uint8_t)(k * 7);
        y[k / COLUMNS][k % COLUMNS] = k;
    }
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_U8, 2, (int64_t[]){COLUMNS, ROWS}, NULL);
    rst_input(graph, "y", RST_I32, 2, (int64_t[]){ROWS, COLUMNS}, NULL);
    rst_queue *queue = queue_on("gpu", 0);
    rst_plan *plan =
        plan_with_budget(queue, graph, "3 * y + x.T + arange(70).astype('int32')", BUDGET);
    assert_ok(
        rst_run(queue, plan, &(rst_arguments){BUFFERS({.data = x}, {.data = y}, {.data = y})}));
    for (int k = 0; k < ROWS * COLUMNS; k++)
        assert_int_equal(y[k / COLUMNS][k % COLUMNS], 3 * k + (uint8_t)(k * 7) + k % COLUMNS);
    rst_plan_release(plan);
    rst_queue_release(queue);
}

/* Each piece is an assignment in place, so a failure among them would leave a mixture. */
static void staging_in_pieces_runs_out_of_memory_before_the_first_byte_changes(void **state) {
    (void)state;
    enum { LENGTH = 3001, BUDGET = 4 << 10 };
    static int32_t x[LENGTH];
    rst_queue *queue = queue_on("gpu", 0);
    rst_graph *graph = graph_of(LENGTH, 4);
    rst_output zeros = {.expr = rst_parse(graph, "at(x)[1:].set(0)"),
                        .alias = rst_parse(graph, "x")};
    rst_plan_options options = {.size = sizeof options, .workspace_budget = BUDGET};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &zeros, &options, &plan));
    rst_graph_free(graph);
    rst_status status = RST_ERROR_MEMORY;
    long nth = 0;
    while (status == RST_ERROR_MEMORY) {
        count_up(x, LENGTH);
        fail_at(&allocations, ++nth, false);
        status = rst_run(queue, plan, &(rst_arguments){FROM_TO(x, NULL)});
        stop_failing(&allocations);
        for (int k = 0; k < LENGTH; k++)
            assert_int_equal(x[k], status == RST_OK ? 0 : k);
    }
    assert_true(status == RST_OK && nth > 3);
    rst_plan_release(plan);
    rst_queue_release(queue);
}

/* The mock's OpenCL CPU has host memory for workspace, as the CPU backend has. */
static void a_queue_drops_outgrown_workspace_and_keeps_little_on_the_host(void **state) {
    (void)state;
    mock_controls *mock = controls_of("opencl");
    rst_queue *queue = queue_on("opencl:cpu", 0);
    size_t before = mock->memory_bytes;
    for (int64_t bytes = 4 << 20; bytes <= 40 << 20; bytes += 4 << 20) {
        rst_graph *graph = rst_graph_new();
        rst_input(graph, "x", RST_DTYPE(RST_KIND_OPAQUE, 8), 1, &(int64_t){3},
                  &(int64_t){bytes / 2});
        rst_input(graph, "i", RST_I64, 0, NULL, NULL);
        rst_plan *plan = plan_with_budget(queue, graph, "x[i]", 0);
        int64_t *x = calloc(1, (size_t)bytes + 8), i = 2, y;
        assert_ok(rst_run(queue, plan,
                          &(rst_arguments){BUFFERS({.data = x}, {.data = &i}, {.data = &y})}));
        if (bytes < 32 << 20)
            assert_in_range(mock->memory_bytes - before, bytes, bytes + (64 << 10));
        else
            assert_int_equal(mock->memory_bytes, before);
        free(x);
        rst_plan_release(plan);
    }
    rst_queue_release(queue);
}

enum { MANY = 600, DEPTH = 3 };

/* Splits x, which is int32[DEPTH, MANY], into columns that have the given stride. */
static rst_plan *plan_columns(rst_queue *queue, int64_t stride) {
    static rst_output outputs[MANY];
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_I32, 2, (int64_t[]){DEPTH, MANY}, NULL);
    for (int k = 0; k < MANY; k++)
        outputs[k] = (rst_output){.expr = rst_index(x, 1, k), .strides = &stride};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), MANY, outputs, NULL, &plan));
    rst_graph_free(graph);
    return plan;
}

static void overlap_is_found_among_many_buffers_in_any_order(void **state) {
    (void)state;
    static int32_t x[DEPTH * MANY], y[DEPTH * MANY + 1];
    static rst_buffer buffers[1 + MANY];
    rst_arguments arguments = {sizeof arguments, 1 + MANY, buffers, 0, NULL};
    rst_queue *queue = queue_on("cpu", 0);
    for (int round = 0; round < 4; round++) {
        int step = round % 2 ? MANY : 1, apart = round % 2 ? 1 : DEPTH; /* as columns, or as rows */
        int32_t *to = round / 2 ? x : y;
        rst_plan *plan = plan_columns(queue, step * 4);
        count_up(x, COUNT_OF(x));
        buffers[0].data = x;
        for (int k = 0; k < MANY; k++)
            buffers[1 + k].data = to + k * 7 % MANY * apart;
        assert_ok(rst_run(queue, plan, &arguments));
        for (int k = 0; k < DEPTH * MANY; k++)
            assert_int_equal(((int32_t *)buffers[1 + k % MANY].data)[k / MANY * step], k);
        if (to == y) {
            buffers[1 + 257].data = y + (round % 2 ? MANY : 1); /* it was the last in memory */
            assert_fails(rst_run(queue, plan, &arguments), RST_ERROR_VALUE, "0 and 257 overlap");
        }
        rst_plan_release(plan);
    }
    rst_queue_release(queue);
}

int test_workspace(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_column_is_copied_onto_a_row_in_memory_that_follows_the_column),
        ON_BOTH(the_plan_for_overlapping_buffers_states_its_workspace),
        ON_BOTH(overlap_beyond_the_budget_is_refused_before_anything_is_written),
        cmocka_unit_test(staging_keeps_to_the_budget_or_is_refused),
        cmocka_unit_test(arithmetic_is_staged_in_pieces),
        cmocka_unit_test(staging_in_pieces_runs_out_of_memory_before_the_first_byte_changes),
        cmocka_unit_test(a_queue_drops_outgrown_workspace_and_keeps_little_on_the_host),
        cmocka_unit_test(overlap_is_found_among_many_buffers_in_any_order),
    };
    return cmocka_run_group_tests_name("workspace", tests, NULL, NULL);
}
