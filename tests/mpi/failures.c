/* What is wrong on one process, usually the last, is reported on all. */
#include "mpi/suite.h"

enum { SIDE = 84 }; /* divides evenly among 1, 2, 3, 4 or 7 processes */

static const int64_t shape[] = {SIDE, SIDE};
static rst_graph *graph;
static rst_expr *x;
static rst_mpi_layout *rows;
static bool is_last;

static int set_up(void **state) {
    (void)state;
    graph = rst_graph_new();
    x = rst_input(graph, "x", RST_I32, 2, shape, NULL);
    rst_input(graph, "y", RST_I32, 2, shape, NULL);
    rows = rst_mpi_slabs(MPI_COMM_WORLD, RST_I32, 2, shape, 0, NULL);
    is_last = suite.process == suite.processes - 1;
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    rst_graph_free(graph);
    rst_mpi_layout_free(rows);
    return 0;
}

static void refused(const char *text, const rst_mpi_layout *from, const rst_mpi_layout *to,
                    rst_status expected, const char *words) {
    rst_mpi_plan *plan = (rst_mpi_plan *)graph;
    assert_says(plan_pair(x, from, rst_parse(graph, text), to, NULL, &plan), expected, words);
    assert_null(plan);
}

/* The last process has this layout for its output, and frees it. */
static void refused_layout(rst_mpi_layout *layout, rst_status expected, const char *words) {
    refused("x.T", rows, is_last ? layout : rows, expected, words);
    rst_mpi_layout_free(layout);
}

static void what_cannot_be_done_is_refused_by_name(void **state) {
    (void)state;
    refused("x[x[0]]", rows, rows, RST_ERROR_UNSUPPORTED, "indices must be constants");
    refused("take(x, x[0], 0, mode='wrap')", rows, rows, RST_ERROR_UNSUPPORTED,
            "must be constants");
    refused("at(x)[1:].add(x[:-1])", rows, rows, RST_ERROR_UNSUPPORTED, "assignments");
    refused("y", rows, rows, RST_ERROR_VALUE, "not among the plan's inputs");
    rst_mpi_plan *plan;
    rst_expr *strided = rst_input(graph, NULL, RST_I32, 2, shape, (int64_t[]){4, 4 * SIDE});
    assert_says(plan_pair(strided, rows, strided, rows, NULL, &plan), RST_ERROR_VALUE,
                "NULL strides");
}

static void a_bad_request_on_one_process_fails_on_all(void **state) {
    (void)state;
    char words[40];
    snprintf(words, sizeof words, "process %d: output 0:", suite.processes - 1);
    refused(is_last ? "x[" : "x", rows, rows, RST_ERROR_SYNTAX, words);
    refused(is_last ? "x[1:]" : "x", rows, rows, RST_ERROR_VALUE, "84 there, and not 83");
    MPI_Comm all = MPI_COMM_WORLD;
    refused_layout(NULL, RST_ERROR_MEMORY, "out of memory");
    refused_layout(rst_mpi_slabs(all, RST_U32, 2, shape, 0, NULL), RST_ERROR_TYPE,
                   "it is int32, but its layout has another dtype, uint32");
    refused_layout(rst_mpi_slabs(all, RST_I32, 2, shape, 2, NULL), RST_ERROR_AXIS, "no axis 2");
    refused_layout(rst_mpi_slabs(all, RST_I32, 2, (int64_t[]){INT64_MAX, 2}, 0, NULL),
                   RST_ERROR_LIMIT, "2^56");
    refused_layout(rst_mpi_pencils(all, RST_I32, 2, shape, 2, NULL, (int[]){9, 9}, NULL),
                   RST_ERROR_VALUE, "the grid must have");
    refused_layout(rst_mpi_boxes(RST_I32, 2, shape, 1, &(rst_mpi_box){.end = {1, SIDE + 1}}),
                   RST_ERROR_VALUE, "0:85 on axis 1");
    refused_layout(
        rst_mpi_boxes(RST_I32, 2, shape, 1, &(rst_mpi_box){.end = {2, 2}, .strides = {-8, 4}}),
        RST_ERROR_VALUE, "before the start");
}

static void processes_that_disagree_are_found(void **state) {
    (void)state;
    if (suite.processes == 1)
        skip_because("one process cannot disagree");
    refused(is_last ? "roll(x, 1)" : "roll(x, 2)", rows, rows, RST_ERROR_VALUE,
            "disagree about the expression");
    refused(is_last ? "pad(x[2:, 2:], 1, constant_values=1)" : "pad(x[2:, 2:], 1)", rows, rows,
            RST_ERROR_VALUE, "disagree about the expression");
    refused_layout(rst_mpi_slabs(MPI_COMM_WORLD, RST_I32, 2, shape, 1, NULL), RST_ERROR_VALUE,
                   "disagree about the layouts");
    refused_layout(rst_mpi_slabs(MPI_COMM_SELF, RST_I32, 2, shape, 0, NULL), RST_ERROR_VALUE,
                   "another communicator");
    rst_mpi_options options = {.size = sizeof options, .chunk_bytes = is_last};
    assert_says(plan_pair(x, rows, x, rows, &options, &(rst_mpi_plan *){NULL}), RST_ERROR_VALUE,
                "disagree about chunk_bytes");
}

static void holes_and_overlapping_inputs_are_found(void **state) {
    (void)state;
    /* The last process also holds an element twice, so the sizes add up. */
    rst_mpi_box boxes[3];
    assert_mpi_ok(rst_mpi_layout_box(rows, 0, boxes));
    boxes[0].end[0] -= is_last;
    boxes[1] = (rst_mpi_box){.begin = {SIDE - 1, 0}, .end = {SIDE, SIDE - 1}};
    boxes[2] = (rst_mpi_box){.begin = {SIDE - 1, SIDE - 2}, .end = {SIDE, SIDE - 1}};
    rst_mpi_layout *layout = rst_mpi_boxes(RST_I32, 2, shape, is_last ? 3 : 1, boxes);
    refused("x", rows, layout, RST_ERROR_VALUE,
            "output 0: its layout has a hole: nobody holds (83, 83)");
    refused("x", layout, rows, RST_ERROR_VALUE, "input 0: its boxes overlap");
    rst_mpi_layout_free(layout);
}

static void output_boxes_that_share_memory_are_found(void **state) {
    (void)state;
    const rst_mpi_box cases[][2] = {
        /* Offsets left out, in a dense buffer and in a padded one. */
        {{.end = {40, SIDE}}, {.begin = {40}, .end = {SIDE, SIDE}, .offset = 4}},
        {{.end = {40, SIDE}, .strides = {4000, 4}},
         {.begin = {40}, .end = {SIDE, SIDE}, .strides = {4000, 4}}},
        /* One row too early, in a padded buffer. */
        {{.end = {40, SIDE}, .strides = {4000, 4}},
         {.begin = {40}, .end = {SIDE, SIDE}, .strides = {4000, 4}, .offset = 39 * 4000}},
        /* Strides in elements, for both axes and for one. */
        {{.end = {SIDE, SIDE}, .strides = {SIDE, 1}}},
        {{.end = {SIDE, SIDE}, .strides = {4000, 1}}}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        rst_mpi_layout *layout = rst_mpi_boxes(RST_I32, 2, shape, is_last ? 2 : 0, cases[k]);
        refused("x", rows, layout, RST_ERROR_VALUE, "overlap in the buffer");
        rst_mpi_layout_free(layout);
    }
}

static int fail_task(void *user) {
    (void)user;
    return 1;
}

static void a_failed_run_fails_on_all_and_spares_the_plan(void **state) {
    (void)state;
    static int32_t from[SIDE * SIDE], to[SIDE * SIDE];
    int height = SIDE / suite.processes;
    for (int k = 0; k < height * SIDE; k++)
        from[k] = suite.process * height * SIDE + k;
    rst_mpi_plan *plan;
    rst_mpi_options options = {.size = sizeof options, .chunk_bytes = 600};
    suite.pretended_nodes = 1 + (suite.processes > 2); /* both kinds of message, where possible */
    assert_mpi_ok(plan_pair(x, rows, rst_parse(graph, "x.T"), rows, &options, &plan));
    stop_pretending(NULL);
    assert_says(rst_mpi_run(plan, TWO_BUFFERS(from, is_last ? NULL : to)), RST_ERROR_VALUE,
                "buffer 1 is NULL");
    rst_buffer buffers[] = {{from, rst_mpi_layout_bytes(rows) - is_last, NULL}, {to, 0, NULL}};
    rst_arguments arguments = {sizeof arguments, 2, buffers, 0, NULL};
    assert_says(rst_mpi_run(plan, &arguments), RST_ERROR_VALUE, "buffer 0 is too small");
    buffers[0].bytes = 0;

    if (!is_last)
        rst_mpi_start(plan, &arguments);
    assert_says(rst_mpi_wait(plan), RST_ERROR_VALUE, "not started");

    rst_event *failed = NULL;
    assert_ok(rst_host_task(suite.queue, fail_task, NULL, 0, NULL, &failed));
    assert_int_equal(rst_event_wait(failed), RST_ERROR_TASK);
    assert_says(rst_mpi_run(plan, &(rst_arguments){sizeof arguments, 2, buffers, is_last, &failed}),
                RST_ERROR_DEPENDENCY, "process");
    rst_event_release(failed);

    assert_mpi_ok(rst_mpi_run(plan, &arguments));
    for (int k = 0; k < height * SIDE; k++)
        assert_int_equal(to[k], k % SIDE * SIDE + suite.process * height + k / SIDE);
    rst_mpi_plan_free(plan);
}

static void a_bad_argument_on_one_process_costs_the_others_no_data(void **state) {
    (void)state;
    static const char *const texts[] = {"x.T", "roll(x, 21, 0)", "x + y.T", "x[::-1]"};
    static int32_t u[SIDE * SIDE], other[SIDE * SIDE];
    rst_mpi_array inputs[] = {{x, rows}, {rst_parse(graph, "y"), rows}};
    for (size_t k = 0; k < COUNT_OF(texts); k++) {
        rst_mpi_plan *plan, *back = NULL;
        assert_mpi_ok(rst_mpi_plan_create(MPI_COMM_WORLD, suite.queue, 2, inputs, 1,
                                          &(rst_mpi_array){rst_parse(graph, texts[k]), rows}, NULL,
                                          &plan));
        if (k == COUNT_OF(texts) - 1)
            assert_mpi_ok(rst_mpi_plan_reverse(plan, RST_OP_ADD, &back));
        static int32_t output[SIDE * SIDE];
        for (int at = 0; at < SIDE * SIDE; at++)
            u[at] = other[at] = output[at] = 1 + at + suite.process;
        rst_buffer buffers[] = {
            {.data = u}, {.data = is_last ? NULL : other}, {.data = back ? output : u}};
        assert_says(rst_mpi_run(back ? back : plan,
                                &(rst_arguments){sizeof(rst_arguments), 3, buffers, 0, NULL}),
                    RST_ERROR_VALUE, "buffer 1 is NULL");
        assert_memory_equal(u, other, sizeof u);
        rst_mpi_plan_free(plan);
        rst_mpi_plan_free(back);
    }
}

int test_failures(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_cannot_be_done_is_refused_by_name),
        cmocka_unit_test(a_bad_request_on_one_process_fails_on_all),
        cmocka_unit_test(processes_that_disagree_are_found),
        cmocka_unit_test(holes_and_overlapping_inputs_are_found),
        cmocka_unit_test(output_boxes_that_share_memory_are_found),
        cmocka_unit_test(a_failed_run_fails_on_all_and_spares_the_plan),
        cmocka_unit_test(a_bad_argument_on_one_process_costs_the_others_no_data),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
