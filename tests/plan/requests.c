/* What callers ask of the planner: views, explanations, and outputs that it must refuse. */
#include "plan/plans.h"

static rst_graph *graph;

static int open_graph(void **state) {
    (void)state;
    graph = new_graph();
    return 0;
}

static int close_graph(void **state) {
    (void)state;
    rst_graph_free(graph);
    return 0;
}

static rst_expr *parse(const char *text) {
    return rst_parse(graph, text);
}

static void a_view_gives_its_input_offset_and_strides(void **state) {
    (void)state;
    static const struct {
        const char *text, *input;
        int64_t offset, strides[3];
    } cases[] = {
        {"x[::-2, 1:].T", "x", 19, {1, -12}},
        {"broadcast_to(v[3], (2, 5))", "v", 3, {0, 0}},
        {"x.reshape(2, 2, 6)", "x", 0, {12, 6, 1}},
        {"concatenate([x, y])[4:, [0, 2, 4]]", "y", 0, {6, 2}},
        {"roll(pad(c, 1), 1, 0)[2:, 1:-1, 1:-1]", "c", 0, {12, 4, 1}},
        {"x[:0]", "x", 0, {0, 0}},
        {"x.T.reshape(-1)", NULL, 0, {0}},
        {"x.T.reshape(4, 6)", NULL, 0, {0}},
        {"roll(v, 1)", NULL, 0, {0}},
        {"roll(v, 6)", NULL, 0, {0}},
        {"take(v, i)", NULL, 0, {0}},
        {"pad(x, 2)[0]", NULL, 0, {0}},
        {"at(x)[0].add(y[0])", NULL, 0, {0}},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        rst_view view = {.size = sizeof view};
        assert_ok(rst_expr_view(parse(cases[k].text), &view));
        if (view.input != (cases[k].input ? parse(cases[k].input) : NULL) ||
            view.offset != cases[k].offset ||
            memcmp(view.strides, cases[k].strides, sizeof cases[k].strides) != 0)
            fail_msg("%s is not the view that it should be", cases[k].text);
    }
    assert_int_equal(rst_expr_view(parse("x[9]"), &(rst_view){.size = sizeof(rst_view)}),
                     RST_ERROR_INDEX);
}

static void assert_refused(size_t count, const rst_output *outputs, rst_status status,
                           const char *words) {
    rst_plan *plan;
    rst_status got = rst_plan_create(NULL, NULL, count, outputs, NULL, &plan);
    if (got != status || !strstr(rst_last_error(), words))
        fail_msg("wanted \"%s\", got %s: %s", words, rst_status_name(got), rst_last_error());
}

static void a_bad_output_is_refused_by_name(void **state) {
    (void)state;
    rst_expr *x = parse("x");
    rst_graph *other = new_graph();
    const struct {
        rst_output output;
        rst_status status;
        const char *words;
    } cases[] = {
        {{.expr = x, .dtype = RST_F32}, RST_ERROR_TYPE, "is float32, but its expression is uint8"},
        {{.expr = x, .strides = (int64_t[]){0, 1}}, RST_ERROR_VALUE, "two elements in one place"},
        {{.expr = x, .strides = (int64_t[]){5, 1}}, RST_ERROR_VALUE, "two elements in one place"},
        {{.expr = x, .strides = (int64_t[]){INT64_MAX, 1}}, RST_ERROR_LIMIT, "overflow"},
        {{.expr = x, .reserved = x}, RST_ERROR_VALUE, "reserved"},
        {{.expr = x, .alias = parse("x[::-1]")}, RST_ERROR_VALUE, "is not an input"},
        {{.expr = x, .alias = parse("x[9]")}, RST_ERROR_INDEX, "9"},
        {{.expr = x, .alias = rst_parse(other, "x")}, RST_ERROR_VALUE, "is not an input"},
        {{.expr = x, .alias = parse("i")}, RST_ERROR_TYPE, "differ in dtype"},
        {{.expr = x, .alias = parse("v")}, RST_ERROR_VALUE, "rank 2, but its alias has rank 1"},
        {{.expr = parse("x.T"), .alias = x}, RST_ERROR_VALUE, "length 6 in output 0, but 4"},
        {{.expr = x, .alias = x, .strides = (int64_t[]){1, 4}}, RST_ERROR_VALUE, "stride 1 in"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_refused(1, &cases[k].output, cases[k].status, cases[k].words);
    assert_refused(0, NULL, RST_ERROR_VALUE, "at least one output");
    assert_refused(2, (rst_output[]){{.expr = x}, {.expr = rst_parse(other, "x")}}, RST_ERROR_VALUE,
                   "different graphs");
    assert_refused(2, (rst_output[]){{.expr = x, .alias = x}, {.expr = parse("y"), .alias = x}},
                   RST_ERROR_VALUE, "the same alias");
    rst_graph_free(other);
}

static void assert_explains(const rst_output *output, rst_format format, const char *words) {
    rst_plan *plan;
    char *text;
    assert_ok(rst_plan_create(NULL, NULL, 1, output, NULL, &plan));
    assert_ok(rst_plan_explain(plan, format, &text));
    if (!strstr(text, words))
        fail_msg("no \"%s\" in:\n%s", words, text);
    free(text);
    rst_plan_release(plan);
}

static void an_explanation_shows_maps_boxes_and_checks(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"x.T", "out0: uint8[6, 4]\n1 box, 0 bytes of temporaries"},
        {"roll(v, 5)", "wrap(i0 + 7, 12)"},
        {"pad(v, 1)", "constant"},
        {"take(x, i, axis=0)", "check for take"},
        {"take(x, i, axis=0, mode='fill')", "guard"},
        {"at(pad(v, 1))[i].add(1)", "+="},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_explains(&(rst_output){.expr = parse(cases[k][0])}, RST_FORMAT_TEXT, cases[k][1]);
    assert_explains(&(rst_output){.expr = parse("x.T")}, RST_FORMAT_JSON,
                    "\"source\": {\"buffer\": \"x\", \"offset\": 0, \"strides\": [1, 6]}");
}

static void a_name_stays_text_in_json(void **state) {
    (void)state;
    rst_expr *odd = rst_input(graph, "a\"b\\\n\xff", RST_U8, 1, (int64_t[]){3}, NULL);
    assert_explains(&(rst_output){.expr = rst_flip(odd, 0, NULL), .alias = odd}, RST_FORMAT_JSON,
                    "\"alias\": \"a\\\"b\\\\\\u000a\\u00ff\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_view_gives_its_input_offset_and_strides),
        cmocka_unit_test(a_bad_output_is_refused_by_name),
        cmocka_unit_test(an_explanation_shows_maps_boxes_and_checks),
        cmocka_unit_test(a_name_stays_text_in_json),
    };
    return cmocka_run_group_tests(tests, open_graph, close_graph);
}
