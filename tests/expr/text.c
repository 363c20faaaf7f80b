/* What NumPy cannot be the judge of: messages, refusals, and constants that it rounds twice. */
#include "expr/graphs.h"

#include "expr/node.h"

#include <stdio.h>

static void a_caret_stands_under_the_mistake(void **state) {
    (void)state;
    assert_refused(rst_parse(graph, "roll(x, 1 2)"), RST_ERROR_SYNTAX,
                   "expected ',' or ')', not an integer (column 11)\n"
                   "    roll(x, 1 2)\n"
                   "              ^");
    assert_refused(rst_parse(graph, "(x # first\r\n\t.take('\xc3\xa9' $)\r\n)"), RST_ERROR_SYNTAX,
                   "(line 2, column 12)\n"
                   "     .take('\xc3\xa9' $)\n"
                   "               ^");
    assert_refused(rst_parse(graph, "flip(x[0]"), RST_ERROR_SYNTAX,
                   "never closed (column 5)\n"
                   "    flip(x[0]\n"
                   "        ^");
}

static void long_text_is_shown_around_the_mistake(void **state) {
    (void)state;
    char text[4096];
    (void)snprintf(text, sizeof text, "x%2000s?%2000s", "", ".T");
    assert_refused(rst_parse(graph, text), RST_ERROR_SYNTAX, "(column 2002)\n    ...");
    const char *line = strchr(rst_last_error(), '\n');
    const char *caret_line = strrchr(line, '\n');
    assert_int_equal(strchr(line, '?') - line, strchr(caret_line, '^') - caret_line);
    assert_in_range(caret_line - line, 80, 120);
}

static void what_the_language_lacks_is_refused_by_name(void **state) {
    (void)state;
    static const struct {
        const char *text;
        rst_status status;
        const char *words;
    } cases[] = {
        {"", RST_ERROR_SYNTAX, "the text ends"},
        {"y", RST_ERROR_VALUE, "unknown name 'y': the inputs are x, i"},
        {"sum(x)", RST_ERROR_SYNTAX, "function 'sum'"},
        {"x.flip()", RST_ERROR_SYNTAX, "but the function is"},
        {"x.sum()", RST_ERROR_SYNTAX, "no reductions"},
        {"np.exp(x)", RST_ERROR_SYNTAX, "nothing transcendental"},
        {"x * np.pi", RST_ERROR_SYNTAX, "'np.pi'"},
        {"x ** 2", RST_ERROR_SYNTAX, "no powers"},
        {"x @ x", RST_ERROR_SYNTAX, "'@'"},
        {"0 < x < 2", RST_ERROR_SYNTAX, "(a < b) & (b < c)"},
        {"x * (1.5 // 1)", RST_ERROR_TYPE, "no '//' for a float"},
        {"x.astype(float32) % 2", RST_ERROR_TYPE, "float32"},
        {"x / 1j", RST_ERROR_TYPE, "complex"},
        {"abs(x * 1j)", RST_ERROR_TYPE, "complex"},
        {"x * 1j < 1", RST_ERROR_TYPE, "complex"},
        {"(x * 1j).astype(float32)", RST_ERROR_TYPE, ".real"},
        {"x.astype(float8_e5m2) + 1", RST_ERROR_TYPE, "float8_e5m2"},
        {"x.astype('longdouble')", RST_ERROR_TYPE, "float"},
        {"concatenate([x, x.astype(int8)])", RST_ERROR_TYPE, "astype"},
        {"x.at[0].set(x[0] * 1j)", RST_ERROR_TYPE, "astype"},
        {"x[0] = 1", RST_ERROR_SYNTAX, "x.at[keys].set(values)"},
        {"y = x.T", RST_ERROR_SYNTAX, "must end with its result"},
        {"x\n.T", RST_ERROR_SYNTAX, "put it in parentheses"},
        {"x +\nx", RST_ERROR_SYNTAX, "put it in parentheses"},
        {"x.permute(2, 0, 1)", RST_ERROR_SYNTAX, "write x.transpose("},
        {"x.T.contiguous()", RST_ERROR_SYNTAX, "x.copy()"},
        {"x.view(2, 12)", RST_ERROR_TYPE, "x.reshape("},
        {"stack([x, x], dim=1)", RST_ERROR_TYPE, "write axis="},
        {"torch.cat([x, x])", RST_ERROR_SYNTAX, "write concatenate("},
        {"x.astype(torch.float16)", RST_ERROR_SYNTAX, "leave out 'torch.'"},
        {"x.astype(\u2018f4\u2019)", RST_ERROR_SYNTAX, "a straight quote"},
        {"x[\u22121]", RST_ERROR_SYNTAX, "a hyphen"},
        {"x[2\u22121]", RST_ERROR_SYNTAX, "a hyphen"},
        {"x[[0] * 99999999999]", RST_ERROR_LIMIT, "limit"},
        {"a = [[]] * 999; b = [a] * 999; x[[b] * 999]", RST_ERROR_LIMIT, "items in all"},
        {"x[1 // 0]", RST_ERROR_VALUE, "division by zero"},
        {"x.shape", RST_ERROR_TYPE, "an output must be an array"},
        {"()", RST_ERROR_VALUE, "no output"},
        {"x, x", RST_ERROR_VALUE, "2 outputs"},
        {"at(x)[0]", RST_ERROR_TYPE, ".set"},
        {"x[True]", RST_ERROR_INDEX, "not a boolean"},
        {"x[[True, False]]", RST_ERROR_INDEX, "not a boolean"},
        {"x[seq(0, 1, 2)]", RST_ERROR_TYPE, "only oindex"},
        {"x[:i[0]]", RST_ERROR_TYPE, "an integer constant"},
        {"roll(x, i[0])", RST_ERROR_TYPE, "shift must be an integer constant"},
        {"flip(x, -2147483648)", RST_ERROR_AXIS, "axis"},
        {"x.reshape(-2)", RST_ERROR_VALUE, "negative"},
        {"x.reshape(24, copy=True)", RST_ERROR_TYPE, "'copy'"},
        {"concatenate([x], dtype=None)", RST_ERROR_TYPE, "'dtype'"},
        {"x.take(i, out=x)", RST_ERROR_TYPE, "'out'"},
        {"x.ravel('K')", RST_ERROR_VALUE, "'C' or 'F', not 'K'"},
        {"pad(x, 1, 'mean')", RST_ERROR_VALUE, "not 'mean'"},
        {"pad(x, 1, 'reflect', reflect_type='odd')", RST_ERROR_VALUE, "not 'odd'"},
        {"pad(i, 1, constant_values=0.5)", RST_ERROR_VALUE, "not exact in int32"},
        {"pad(i, 1, constant_values=nan)", RST_ERROR_VALUE, "not exact in int32"},
        {"pad(i, 1, constant_values=2147483648)", RST_ERROR_LIMIT, "does not fit int32"},
        {"rearrange(x, 'a b c -> a b')", RST_ERROR_VALUE, "'c' is missing on the right"},
        {"rearrange(x, 'a (b d) c -> a b c d', d=2)", RST_ERROR_VALUE, "not a multiple of 2"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_refused(rst_parse(graph, cases[k].text), cases[k].status, cases[k].words);
}

/* The constant that an assignment to a scalar of `dtype` makes. */
static const void *element(rst_dtype dtype, const char *constant) {
    char name[16], text[128];
    (void)snprintf(name, sizeof name, "v%zu", graph->n_inputs);
    (void)snprintf(text, sizeof text, "assign(%s, %s, %s)", name, name, constant);
    rst_input(graph, name, dtype, 0, NULL, NULL);
    const rst_expr *assigned = rst_parse(graph, text);
    return rst_expr_status(assigned) ? NULL : assigned->assign.values->array.data;
}

static void constants_are_rounded_once(void **state) {
    (void)state;
    static const struct {
        rst_dtype dtype;
        const char *text;
        uint16_t bits;
    } halves[] = {
        {RST_BF16, "1", 0x3f80},
        {RST_BF16, "-inf", 0xff80},
        {RST_BF16, "nan", 0x7fc0},
        {RST_BF16, "1.00390625", 0x3f80},
        {RST_BF16, "1.01171875", 0x3f82},
        {RST_BF16, "1.00390625000001", 0x3f81},
        {RST_BF16, "1e-40", 0x0001},
        {RST_BF16, "3.4e38", 0x7f80},
        {RST_BF16 | RST_SWAPPED, "1", 0x803f},
        {RST_F16, "1.00048828125001", 0x3c01},
        {RST_BF16, "0x101000000000000000000001", 0x6d81},
    };
    for (size_t k = 0; k < COUNT_OF(halves); k++)
        assert_memory_equal(element(halves[k].dtype, halves[k].text), &halves[k].bits, 2);
    assert_memory_equal(element(RST_F8_E4M3FN, "-1.06250000001"), "\xb9", 1);
    assert_memory_equal(element(RST_F8_E5M2, "inf"), "\x7c", 1);
    /* 2^60 + 2^36 + 1: a double on the way would drop the 1, and make it a tie. */
    assert_memory_equal(element(RST_F32, "0x1000001000000001"), &(uint32_t){0x5d800001}, 4);
    const long double *wide = element(RST_DTYPE(RST_KIND_FLOAT, sizeof *wide), "-0.1");
    assert_true(wide && *wide == (long double)-0.1);
}

static void strings_fit_or_are_refused(void **state) {
    (void)state;
    rst_dtype bytes = RST_DTYPE(RST_KIND_BYTES, 3);
    assert_memory_equal(element(bytes, "'ab'"), "ab", 3);
    assert_null(element(bytes, "'abcd'"));
    assert_null(element(bytes, "'\\xe9'"));
    assert_null(element(RST_DTYPE(RST_KIND_UNICODE, 8), "'\xff'"));
    assert_memory_equal(element(RST_DTYPE(RST_KIND_OPAQUE, 3), "0"), "\0\0", 3);
    assert_null(element(RST_DTYPE(RST_KIND_OPAQUE, 3), "1"));
}

static void several_outputs_are_flattened_left_to_right(void **state) {
    (void)state;
    size_t count;
    rst_expr *const *outputs;
    assert_ok(rst_parse_all(graph, "i, [split(x, [1], 2), (x,)],", &count, &outputs));
    assert_int_equal(count, 4);
    assert_ptr_equal(outputs[0], i);
    assert_shape(outputs[2], SHAPE(2, 3, 3));
    assert_ptr_equal(outputs[3], x);
    assert_int_equal(rst_parse_all(graph, "i, x[2]", &count, &outputs), RST_ERROR_INDEX);
    assert_int_equal(count, 0);
}

static void names_cannot_nest_lists_without_end(void **state) {
    (void)state;
    char text[4096] = "a = x; ", *end = strchr(text, 0);
    for (int k = 0; k < 300; k++)
        end = stpcpy(end, "a = [a]; ");
    stpcpy(end, "a");
    assert_refused(rst_parse(graph, text), RST_ERROR_LIMIT, "200 levels");
}

static void a_list_of_arrays_has_one_name(void **state) {
    (void)state;
    assert_ok(rst_define_list(graph, "xs", 3, (rst_expr *[]){x, x, x}, 0));
    assert_shape(rst_parse(graph, "concatenate(xs + [xs[len(xs) - 1]], 1)"), SHAPE(2, 12, 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_caret_stands_under_the_mistake),
        GRAPH_TEST(long_text_is_shown_around_the_mistake),
        GRAPH_TEST(what_the_language_lacks_is_refused_by_name),
        GRAPH_TEST(constants_are_rounded_once),
        GRAPH_TEST(names_cannot_nest_lists_without_end),
        GRAPH_TEST(a_list_of_arrays_has_one_name),
        GRAPH_TEST(strings_fit_or_are_refused),
        GRAPH_TEST(several_outputs_are_flattened_left_to_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
