/* Memory, the checks on buffers, overlap, staging, and the one-call functions. */
#include "fixture.h"

static void a_buffer_too_small_for_its_layout_is_refused(void **state) {
    rst_queue *queue = queue_on(*state, 0);
    rst_plan *plan = plan_of(queue, "x[::-1]", 4);
    int32_t x[4] = {0}, y[4], *small = memory_on(queue, RST_MEMORY_SHARED, 15);
    assert_fails(rst_run(queue, plan, &(rst_arguments){BUFFERS({x, 15, NULL}, {y, 16, NULL})}),
                 RST_ERROR_VALUE, "input x spans bytes 0 to 16");
    assert_fails(rst_run(queue, plan, &(rst_arguments){BUFFERS({x, 16, x}, {y, 16, y + 1})}),
                 RST_ERROR_VALUE, "output 0 spans");
    assert_fails(rst_run(queue, plan, &(rst_arguments){FROM_TO(x, small)}), RST_ERROR_VALUE,
                 "allocation of 15");
    assert_fails(rst_run(queue, plan, &(rst_arguments){FROM_TO(NULL, y)}), RST_ERROR_VALUE,
                 "input x has no data");
    assert_fails(rst_run(queue, plan, &(rst_arguments){BUFFERS({x, 0, NULL})}), RST_ERROR_VALUE,
                 "takes 2 buffers");
    assert_fails(rst_memcpy(queue, small + 1, x, 12, 0, NULL, NULL), RST_ERROR_VALUE,
                 "destination spans");
    assert_fails(rst_memcpy(queue, x + 1, x, 8, 0, NULL, NULL), RST_ERROR_VALUE, "overlap");
    assert_fails(rst_fill(queue, small, "ab", 2, 8, 0, NULL, NULL), RST_ERROR_VALUE, "allocation");
    assert_fails(rst_fill(queue, x, "ab", 2, SIZE_MAX, 0, NULL, NULL), RST_ERROR_LIMIT,
                 "too large");
    assert_ok(rst_fill(queue, small, "abc", 3, 5, 0, NULL, NULL));
    assert_ok(rst_queue_wait(queue));
    assert_memory_equal(small, "abcabcabcabcabc", 15);
    assert_ok(rst_free(queue, small));
    rst_plan_release(plan);
    rst_queue_release(queue);
}

static void memory_belongs_to_its_context(void **state) {
    (void)state;
    rst_queue *owner = queue_on("gpu", 0);
    char *device = memory_on(owner, RST_MEMORY_DEVICE, 16), plain[16];
    rst_pointer_info info = {.size = sizeof info};
    assert_ok(rst_pointer_get_info(rst_queue_context(owner), device + 15, &info));
    assert_true(info.kind == RST_MEMORY_DEVICE && info.device == rst_queue_device(owner));
    assert_true(info.base == device && info.bytes == 16);
    for (int k = 0; k < 2; k++) {
        rst_queue *other = queue_on(k ? "cpu" : "level_zero:1", 0);
        rst_plan *plan = plan_of(other, "x[::-1]", 4);
        assert_fails(rst_run(other, plan, &(rst_arguments){FROM_TO(device, plain)}),
                     RST_ERROR_VALUE, "cannot reach");
        assert_fails(rst_free(other, device), RST_ERROR_VALUE, "another context");
        assert_ok(rst_pointer_get_info(rst_queue_context(other), device, &info));
        assert_int_equal(info.kind, RST_MEMORY_PLAIN);
        rst_plan_release(plan);
        rst_queue_release(other);
    }
    assert_fails(rst_free(owner, device + 1), RST_ERROR_VALUE, "not from rst_malloc");
    assert_ok(rst_free(owner, device));
    assert_fails(rst_free(owner, device), RST_ERROR_VALUE, "already free");
    rst_queue_release(owner);
}

static void an_input_that_is_overwritten_is_read_first(void **state) {
    enum { LENGTH = 3000, ROOM = LENGTH + 8 };
    rst_queue *queue = queue_on(*state, 0);
    rst_plan *plan = plan_of(queue, "x[:1:-1]", LENGTH);
    int32_t plain[ROOM], *shared = memory_on(queue, RST_MEMORY_SHARED, sizeof plain);
    for (int k = 0; k < 16; k++) {
        int32_t *room = k % 2 ? shared : plain;
        int shift = k / 2;
        count_up(room, ROOM);
        assert_ok(rst_submit(queue, plan, &(rst_arguments){FROM_TO(room + 4, room + shift)}, NULL));
        assert_ok(rst_queue_wait(queue));
        for (int j = 0; j < ROOM; j++) {
            bool written = j >= shift && j < shift + LENGTH - 2;
            assert_int_equal(room[j], written ? 4 + LENGTH - 1 - (j - shift) : j);
        }
    }
    assert_ok(rst_free(queue, shared));
    rst_plan_release(plan);
    rst_queue_release(queue);
}

static void outputs_may_interleave_but_not_overlap(void **state) {
    int32_t x[4] = {0, 1, 2, 3}, y[10] = {0};
    int64_t four = 4, every_other = 8;
    rst_queue *queue = queue_on(*state, 0);
    rst_array input = {x, RST_I32, 1, &four, NULL};
    rst_array outputs[] = {{y, RST_I32, 1, &four, &every_other},
                           {y + 1, RST_I32, 1, &four, &every_other}};
    const char *name = "x";
    assert_ok(rst_evaluate(queue, "x, x[::-1]", 1, &name, &input, 2, outputs));
    assert_memory_equal(y, ((int32_t[]){0, 3, 1, 2, 2, 1, 3, 0, 0, 0}), sizeof y);
    outputs[1].data = y + 2;
    assert_fails(rst_evaluate(queue, "x, x[::-1]", 1, &name, &input, 2, outputs), RST_ERROR_VALUE,
                 "outputs 0 and 1 overlap");
    rst_queue_release(queue);
}

static void a_bad_index_leaves_a_staged_array_unchanged(void **state) {
    (void)state;
    rst_queue *queue = queue_on("gpu", 0);
    rst_plan *plan;
    assert_ok(try_plan(queue, "x[i]", 4, 2, false, &plan));
    int32_t x[] = {10, 11, 12, 13}, y[] = {-1, -1};
    int64_t i[] = {3, 4};
    rst_arguments arguments = {BUFFERS({.data = x}, {.data = i}, {.data = y})};
    assert_fails(rst_run(queue, plan, &arguments), RST_ERROR_INDEX, "index 4");
    assert_memory_equal(y, ((int32_t[]){-1, -1}), sizeof y);
    i[1] = -4;
    assert_ok(rst_run(queue, plan, &arguments));
    assert_memory_equal(y, ((int32_t[]){13, 10}), sizeof y);
    rst_plan_release(plan);
    rst_queue_release(queue);
}

/* Wide elements keep the mock's work small. Only the first word of each tells them apart. */
enum { ROWS = 150, COLUMNS = 131, WORDS = 256, ELEMENT = WORDS * 4, DEVICE_BYTES = 17 << 20 };

static void large_boxes_are_staged_in_pieces_and_gaps_are_left_alone(void **state) {
    (void)state;
    mock_controls *mock = controls_of("level_zero");
    int32_t(*x)[COLUMNS][WORDS] = calloc(ROWS, sizeof *x);
    int32_t(*y)[ROWS + 2][WORDS + 1] = malloc(COLUMNS * sizeof *y);
    memset(y, 0xff, COLUMNS * sizeof *y);
    for (int k = 0; k < ROWS * COLUMNS; k++)
        x[k / COLUMNS][k % COLUMNS][0] = k + 1;
    rst_dtype dtype = RST_DTYPE(RST_KIND_OPAQUE, ELEMENT);
    rst_array from = {x, dtype, 2, (int64_t[]){ROWS, COLUMNS}, NULL};
    rst_array to = {y[COLUMNS - 1], dtype, 2, (int64_t[]){COLUMNS, ROWS + 2},
                    (int64_t[]){-(int64_t)sizeof *y, sizeof **y}};
    rst_queue *queue = queue_on("gpu", 0);
    mock->memory_limit = mock->memory_bytes + DEVICE_BYTES;
    const char *name = "x";
    assert_ok(rst_evaluate(queue, "pad(x[::-1].T, ((0, 0), (1, 1)))", 1, &name, &from, 1, &to));
    for (int column = 0; column < COLUMNS; column++) {
        for (int row = -1; row <= ROWS; row++) {
            const int32_t *element = y[COLUMNS - 1 - column][row + 1];
            bool inside = row >= 0 && row < ROWS;
            assert_int_equal(element[0], inside ? x[ROWS - 1 - row][column][0] : 0);
            assert_true(element[WORDS - 1] == 0 && element[WORDS] == -1);
        }
    }
    to = (rst_array){x, dtype, 2, (int64_t[]){COLUMNS, ROWS}, NULL};
    rst_array inputs[] = {from, {(int64_t[]){1, 0}, RST_I64, 1, (int64_t[]){2}, NULL}};
    rst_array rows = {y, dtype, 2, (int64_t[]){2, COLUMNS}, NULL};
    assert_fails(rst_evaluate(queue, "x[i]", 2, (const char *[]){"x", "i"}, inputs, 1, &rows),
                 RST_ERROR_MEMORY, "plain host memory on Mock at once");
    mock->memory_limit = 0;
    assert_ok(rst_transpose(queue, &to, &from, NULL));
    for (int k = 0; k < ROWS * COLUMNS; k++)
        assert_int_equal(x[k / COLUMNS][k % COLUMNS][0], k % ROWS * COLUMNS + k / ROWS + 1);
    rst_queue_release(queue);
    free(x);
    free(y);
}

static void a_sum_in_place_is_staged_in_pieces(void **state) {
    (void)state;
    enum { LENGTH = 5 << 20, STEP = 1 << 10 };
    rst_queue *queue = queue_on("gpu", 0);
    mock_controls *mock = controls_of("level_zero");
    rst_graph *graph = rst_graph_new();
    rst_expr *input = rst_input(graph, "x", RST_I32, 1, &(int64_t){LENGTH}, NULL);
    rst_expr *five = rst_constant(graph, RST_I32, 0, NULL, &(int32_t){5});
    rst_expr *some = rst_slice(input, 0, 1, RST_NONE, STEP);
    rst_output sum = {.expr = rst_assign(input, some, five, RST_OP_ADD), .alias = input};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &sum, NULL, &plan));
    int32_t *x = calloc(LENGTH, sizeof *x);
    for (int k = 1; k < LENGTH; k += STEP)
        x[k] = k;
    assert_fails(rst_run(queue, plan, &(rst_arguments){FROM_TO(x, x + 1)}), RST_ERROR_VALUE,
                 "planned in place");
    mock->memory_limit = mock->memory_bytes + DEVICE_BYTES;
    assert_ok(rst_run(queue, plan, &(rst_arguments){FROM_TO(x, NULL)}));
    mock->memory_limit = 0;
    for (int k = 1; k < LENGTH; k += STEP)
        assert_true(x[k - 1] == 0 && x[k] == k + 5 && x[k + 1] == 0);
    free(x);
    rst_plan_release(plan);
    rst_graph_free(graph);
    rst_queue_release(queue);
}

static void idle_workspace_gives_way_to_an_allocation(void **state) {
    (void)state;
    mock_controls *mock = controls_of("level_zero");
    rst_queue *queue = queue_on("gpu", 0);
    static int32_t x[1 << 14];
    rst_plan *plan = plan_of(queue, "x[::-1]", COUNT_OF(x));
    assert_ok(rst_run(queue, plan, &(rst_arguments){FROM_TO(x, x)}));
    mock->memory_limit = mock->memory_bytes;
    void *memory = memory_on(queue, RST_MEMORY_DEVICE, sizeof x);
    mock->memory_limit = 0;
    assert_ok(rst_free(queue, memory));
    rst_plan_release(plan);
    rst_queue_release(queue);
}

static void one_call_works_where_the_data_is(void **state) {
    (void)state;
    mock_controls *mock = controls_of("level_zero");
    rst_queue *queue = queue_on("level_zero:1", 0);
    int32_t row[] = {1, 2, 3}, grid[6], *device = memory_on(queue, RST_MEMORY_DEVICE, sizeof grid);
    rst_array from = {row, RST_I32, 1, (int64_t[]){3}, NULL};
    rst_array wide = {grid, RST_I32, 2, (int64_t[]){2, 3}, NULL};
    rst_array tall = {device, RST_I32, 2, (int64_t[]){3, 2}, NULL};
    long commands = mock->n_commands;
    assert_ok(rst_copy(NULL, &wide, &from));
    assert_int_equal(mock->n_commands, commands);
    assert_ok(rst_transpose(NULL, &tall, &wide, NULL));
    assert_true(mock->n_commands > commands);
    assert_memory_equal(device, ((int32_t[]){1, 1, 2, 2, 3, 3}), sizeof grid);
    assert_fails(rst_transpose(NULL, &wide, &wide, NULL), RST_ERROR_VALUE,
                 "axis 0 of output 0 has length 2");
    const char *name = "x";
    assert_ok(rst_evaluate(NULL, "roll(x, 1)", 1, &name, &from, 1, &from));
    assert_memory_equal(row, ((int32_t[]){3, 1, 2}), sizeof row);
    assert_fails(rst_evaluate(NULL, "x, x", 1, &name, &from, 1, &from), RST_ERROR_VALUE,
                 "has 2 outputs");
    assert_ok(rst_free(queue, device));
    rst_queue_release(queue);
}

int test_buffers(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_buffer_too_small_for_its_layout_is_refused),
        cmocka_unit_test(memory_belongs_to_its_context),
        ON_BOTH(an_input_that_is_overwritten_is_read_first),
        ON_BOTH(outputs_may_interleave_but_not_overlap),
        cmocka_unit_test(a_bad_index_leaves_a_staged_array_unchanged),
        cmocka_unit_test(large_boxes_are_staged_in_pieces_and_gaps_are_left_alone),
        cmocka_unit_test(a_sum_in_place_is_staged_in_pieces),
        cmocka_unit_test(idle_workspace_gives_way_to_an_allocation),
        cmocka_unit_test(one_call_works_where_the_data_is),
    };
    return cmocka_run_group_tests_name("buffers", tests, NULL, NULL);
}
