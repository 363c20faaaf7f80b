/* Conversions and arithmetic across processes, against the result of one. */
#include "mpi/suite.h"

enum { INPUTS = 7, SIDE = 28 };

/* `x` and `y` are float32, `i` is int16, `z` is complex64 and `b` is int32 in the other byte order.
 * `row` has one axis, and `alpha` has none. The first five are square. */
static oracle_chain *new_inputs(uint64_t seed) {
    static const char *const names[INPUTS] = {"x", "y", "i", "z", "b", "row", "alpha"};
    static const rst_dtype dtypes[INPUTS] = {
        RST_F32, RST_F32, RST_I16, RST_C64, RST_I32 | RST_SWAPPED, RST_F32, RST_F32};
    oracle_chain *chain = oracle_new(seed);
    chain->floats = ORACLE_FRACTIONS;
    for (int k = 0; k < INPUTS; k++) {
        oracle_array *x =
            named_input(chain, names[k], dtypes[k], tuple_of(k < 5 ? 2 : 6 - k, SIDE));
        /* Which NaN arithmetic gives is open, so there are only ordinary numbers. */
        for (int64_t at = 0; k != 2 && k != 4 && at < x->count * x->width / 4; at++)
            ((float *)x->data)[at] = ((float)random_between(&chain->random, -999, 999) + 0.5F) / 7;
    }
    return chain;
}

/* Runs `text`, into the buffer of the input `alias` unless that is -1. Frees the layouts. */
static rst_mpi_plan_info check(oracle_chain *chain, const char *text, rst_mpi_layout **layouts,
                               int alias, const rst_mpi_options *options) {
    oracle_array *result = evaluate_alone(chain, rst_parse(chain->graph, text));
    rst_mpi_array arrays[INPUTS + 1];
    rst_buffer buffers[INPUTS + 1] = {{0}};
    rst_mpi_layout *own = layouts[INPUTS] || alias >= 0 ? NULL : random_distribution(result, true);
    const rst_mpi_layout *to = alias >= 0 ? layouts[alias] : own ? own : layouts[INPUTS];
    for (int k = 0; k < INPUTS; k++) {
        arrays[k] = (rst_mpi_array){chain->inputs[k]->expr, layouts[k]};
        buffers[k].data =
            upload(share_of(chain->inputs[k], layouts[k]), rst_mpi_layout_bytes(layouts[k]));
    }
    arrays[INPUTS] = (rst_mpi_array){result->expr, to};
    buffers[INPUTS].data = alias >= 0 ? buffers[alias].data
                                      : upload(share_of(values_like(result, result->shape), to),
                                               rst_mpi_layout_bytes(to));
    rst_mpi_plan *plan;
    if (rst_mpi_plan_create(MPI_COMM_WORLD, suite.queue, INPUTS, arrays, 1, arrays + INPUTS,
                            options, &plan) != RST_OK ||
        rst_mpi_run(plan, &(rst_arguments){sizeof(rst_arguments), INPUTS + 1, buffers, 0, NULL}))
        fail_msg("%s, seed %" PRIu64 ": %s", text, chain->seed, rst_mpi_last_error());
    for (int k = 0; k <= INPUTS; k++)
        if (k != alias && !holds(buffers[k].data,
                                 share_of(k < INPUTS ? chain->inputs[k] : result, arrays[k].layout),
                                 rst_mpi_layout_bytes(arrays[k].layout)))
            fail_msg("%s, seed %" PRIu64 ": buffer %d is wrong", text, chain->seed, k);
    rst_mpi_plan_info info = *rst_mpi_plan_get_info(plan);
    rst_mpi_plan_free(plan);
    for (int k = 0; k <= INPUTS; k++)
        rst_mpi_layout_free(layouts[k]);
    rst_mpi_layout_free(own);
    oracle_free(chain);
    return info;
}

static void try_random_layouts(uint64_t seed, const char *text, int alias) {
    oracle_chain *chain = new_inputs(seed);
    rst_mpi_layout *layouts[INPUTS + 1] = {NULL};
    for (int k = 0; k < INPUTS; k++) {
        const oracle_array *x = chain->inputs[k];
        layouts[k] = k != alias && random_one_in(&chain->random, k < 5 ? 8 : 2)
                         ? rst_mpi_replicated(x->dtype, x->shape.count, x->shape.at)
                         : random_distribution(x, false);
    }
    rst_mpi_options options = random_options(chain, chain->inputs[0]);
    check(chain, text, layouts, alias, &options);
}

static void arithmetic_matches_one_process_in_any_layouts_on_any_device(void **state) {
    (void)state;
    static const char *const texts[] = {
        "x.T.astype('float16')",
        "i.astype('float64')[::-1].T",
        "alpha * x.T + 2 * y",
        "(x - row) / row[:, None]",
        "x + x.T + y[::-1] + roll(y, 3, 1)",
        "(x.astype('float64') * y.T).astype('bfloat16')",
        "where(x.T > y, i, -i.T) // 3 ^ ~i",
        "pad(x.T - alpha, 3, constant_values=5)",
        "pad(abs(x), 2, 'reflect') * 2",
        "concatenate([x.T * 2, y, floor(y.T) + ceil(x)], 1)",
        "stack([i & 15, i >> 4], -1).reshape(28, 56)",
        "conj(z.T) * z / 4 + z.real",
        "z.T.imag",
        "b.T + 1",
        "(i.T * 2).astype('>f4')",
        "arange(28) * 100 + arange(28)[:, None] + i",
        "arange(90).reshape(9, 10).T",
        "x[arange(28) * 5 % 28] + y",
        "x[[3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7]].astype('int8') < i[::2]",
        "broadcast_to(alpha * 2, (5, 7))",
        "minimum(x, y.T).view('int32') + x[3, 4].astype('int32')",
        "x.view('uint8')[:, 1::3].T",
        "i.view('int64').T",
        "repeat(rint(x.T), 2, 0)[3:].reshape(-1, 53)",
    };
    for (uint64_t k = 0; k < suite.chains / 2 + COUNT_OF(texts); k++)
        try_random_layouts(suite.first_seed + k, texts[k % COUNT_OF(texts)], -1);
}

/* A square array of integers, so that no NaN arises. */
static const char *random_text(oracle_chain *chain, int depth) {
    static const char *const leaves[] = {"i",
                                         "b",
                                         "x.astype('int16')",
                                         "(y * alpha).astype('int32')",
                                         "broadcast_to(row, (28, 28)).astype('int8')",
                                         "arange(784).reshape(28, 28)"};
    /* What comes before one operand, and after it, and after a second one if there is such. */
    static const char *const steps[][3] = {
        {"", ".T"},
        {"", "[::-1]"},
        {"roll(", ", 5)"},
        {"pad(", "[2:, :-3], ((1, 1), (3, 0)))"},
        {"pad(", "[9:], ((9, 0), (0, 0)), 'reflect')"},
        {"", "[:, arange(28) * 3 % 28]"},
        {"", ".reshape(16, 49).T.reshape(28, 28)"},
        {"tile(", "[:7, ::2], (4, 2))"},
        {"", ".astype('int8')"},
        {"(", " / 4).astype('int64')"},
        {"(", " + ", ")"},
        {"(", " * ", ")"},
        {"(", "[3] - ", ")"},
        {"where(", " > 0, ", ", 7)"},
        {"concatenate([", "[:9].astype('int16'), ", "[9:].astype('int16')])"}};
    if (depth == 0)
        return leaves[random_below(&chain->random, COUNT_OF(leaves))];
    const char *const *step = steps[random_below(&chain->random, COUNT_OF(steps))];
    const char *first = random_text(chain, depth - 1);
    const char *second =
        step[2] ? random_text(chain, (int)random_below(&chain->random, depth)) : "";
    return oracle_text(chain, "%s%s%s%s%s", step[0], first, step[1], second,
                       step[2] ? step[2] : "");
}

static void random_arithmetic_matches_one_process_on_any_device(void **state) {
    (void)state;
    for (uint64_t k = 0; k < suite.chains / 2; k++) {
        oracle_chain *words = oracle_new(suite.first_seed + k);
        try_random_layouts(words->seed, random_text(words, 3), -1);
        oracle_free(words);
    }
}

static void an_operand_may_be_the_output_on_any_device(void **state) {
    (void)state;
    static const char *const texts[] = {"alpha * x.T + 3 * y", "y * 2", "y + y.T", "y - x",
                                        "x.T * y + y[::-1] * x"};
    for (uint64_t k = 0; k < suite.chains / 8 + COUNT_OF(texts); k++)
        try_random_layouts(suite.first_seed + k, texts[k % COUNT_OF(texts)], 1);
}

/* With all arrays in slabs. */
static rst_mpi_plan_info costs_of(const char *text, rst_dtype dtype, int alias) {
    oracle_chain *chain = new_inputs(1);
    rst_mpi_layout *layouts[INPUTS + 1] = {NULL};
    for (int k = 0; k < INPUTS; k++) {
        const oracle_array *x = chain->inputs[k];
        layouts[k] = k < 5 ? rst_mpi_slabs(MPI_COMM_WORLD, x->dtype, 2, x->shape.at, 0, NULL)
                           : rst_mpi_replicated(x->dtype, x->shape.count, x->shape.at);
    }
    layouts[INPUTS] = rst_mpi_slabs(MPI_COMM_WORLD, dtype, 2, (int64_t[]){SIDE, SIDE}, 0, NULL);
    return check(chain, text, layouts, alias, NULL);
}

static void the_narrowest_value_travels(void **state) {
    (void)state;
    uint64_t elements = costs_of("x.T", RST_F32, -1).sent_bytes / 4;
    assert_int_equal(elements > 0, suite.processes > 1);
    assert_int_equal(costs_of("x.T.astype('float16')", RST_F16, -1).sent_bytes, 2 * elements);
    assert_int_equal(costs_of("(x * alpha).T.astype('int8')", RST_I8, -1).sent_bytes, elements);
    assert_int_equal(costs_of("i.astype('float64').T", RST_F64, -1).sent_bytes, 2 * elements);
    assert_int_equal(costs_of("where(x.T > 0, y, 1)", RST_F32, -1).sent_bytes, elements);
    rst_mpi_plan_info info = costs_of("alpha * x.T + alpha * y", RST_F32, 1);
    assert_int_equal(info.sent_bytes, 4 * elements);
    assert_int_equal(info.temporary_bytes, 0);
}

static void what_arithmetic_cannot_do_is_refused_by_name(void **state) {
    (void)state;
    oracle_chain *chain = new_inputs(1);
    rst_expr *x = chain->inputs[0]->expr;
    rst_mpi_layout *rows = rst_mpi_slabs(MPI_COMM_WORLD, RST_F32, 2, rst_expr_shape(x), 0, NULL);
    rst_mpi_layout *half =
        rst_mpi_slabs(MPI_COMM_WORLD, RST_F64, 2, (int64_t[]){SIDE, SIDE / 2}, 0, NULL);
    rst_mpi_plan *plan, *back;
    assert_says(
        plan_pair(x, rows, rst_parse(chain->graph, "x.view('float64') * 2"), half, NULL, &plan),
        RST_ERROR_UNSUPPORTED, "a view that joins elements");
    assert_mpi_ok(plan_pair(x, rows, rst_parse(chain->graph, "-x"), rows, NULL, &plan));
    assert_says(rst_mpi_plan_reverse(plan, RST_OP_ADD, &back), RST_ERROR_UNSUPPORTED, "arithmetic");
    rst_mpi_plan_free(plan);
    rst_mpi_layout_free(rows);
    rst_mpi_layout_free(half);
    oracle_free(chain);
}

int test_arithmetic(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_matches_one_process_in_any_layouts_on_any_device),
        cmocka_unit_test(random_arithmetic_matches_one_process_on_any_device),
        cmocka_unit_test(an_operand_may_be_the_output_on_any_device),
        cmocka_unit_test(the_narrowest_value_travels),
        cmocka_unit_test(what_arithmetic_cannot_do_is_refused_by_name),
    };
    for (size_t k = 0; k < COUNT_OF(tests); k++)
        tests[k].teardown_func = stop_pretending;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
