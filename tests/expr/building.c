/* Graphs through the C API: shapes, sharing, names, and errors that travel down a chain. */
#include "expr/graphs.h"

static void every_operation_knows_its_shape(void **state) {
    (void)state;
    assert_shape(rst_slice(x, -1, RST_NONE, 0, -2), SHAPE(2, 3, 2));
    assert_shape(rst_index(x, 1, -1), SHAPE(2, 4));
    assert_shape(rst_new_axis(x, -1), SHAPE(2, 3, 4, 1));
    assert_shape(rst_squeeze(rst_slice(x, 1, 0, 1, 1), 0, NULL), SHAPE(2, 4));
    assert_shape(rst_permute(x, 3, (int[]){-1, 0, 1}), SHAPE(4, 2, 3));
    assert_shape(rst_reshape_order(x, SHAPE(-1, 8), RST_ORDER_F), SHAPE(3, 8));
    assert_shape(rst_broadcast(x, SHAPE(0, 2, 3, 4)), SHAPE(0, 2, 3, 4));
    assert_shape(rst_rot90(x, -1, 0, 2), SHAPE(4, 3, 2));
    assert_shape(rst_diagonal(x, 2, 1, 2), SHAPE(2, 2));
    assert_shape(rst_windows(x, SHAPE(2, 2), (int[]){2, 2}), SHAPE(2, 3, 2, 2, 2));
    assert_shape(
        rst_rearrange(x, "a ... (c d) -> (d ...) c a 5", 1, (const char *[]){"d"}, (int64_t[]){2}),
        SHAPE(6, 2, 2, 5));
    assert_shape(rst_tile(x, SHAPE(3, 1, 2, 0)), SHAPE(3, 2, 6, 0));
    assert_shape(rst_repeat(x, 1, 3, (int64_t[]){1000, 0, 1}), SHAPE(2, 1001, 4));
    assert_shape(rst_pad(x, (int64_t[]){0, 9, 1}, (int64_t[]){1, 0, 1}, RST_PAD_REFLECT, NULL),
                 SHAPE(3, 12, 6));
    assert_shape(rst_concatenate(2, (rst_expr *[]){x, x}, RST_FLAT), SHAPE(48));
    assert_shape(rst_stack(2, (rst_expr *[]){x, x}, -1), SHAPE(2, 3, 4, 2));
    assert_shape(rst_take(x, i, -2, RST_MODE_RAISE, NULL), SHAPE(2, 5, 4));
    assert_shape(rst_take_along_axis(x, i, RST_FLAT), SHAPE(5));
    assert_shape(rst_gather_nd(x, rst_new_axis(i, 1), 0), SHAPE(5, 3, 4));
    assert_shape(rst_parse(graph, "x[0, :, i]"), SHAPE(5, 3));
    assert_shape(rst_parse(graph, "x[:, 0, i]"), SHAPE(2, 5));
    assert_shape(rst_parse(graph, "oindex(x, mode='fill')[0, ..., seq(9, -1, 20)]"),
                 SHAPE(1, 3, 20));
}

static void inclusive_keys_keep_their_end(void **state) {
    (void)state;
    static const int64_t cases[][4] = {
        {0, -1, 1, 5},  {1, 3, 1, 3}, {0, -2, 1, 4}, {-1, 0, -1, 5},       {3, 1, -2, 2},
        {4, -5, -1, 5}, {1, 1, 0, 5}, {3, 2, 1, 0},  {0, INT64_MAX, 1, 5}, {4, INT64_MIN, -1, 5},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        rst_key key = rst_key_inclusive(cases[k][0], cases[k][1], cases[k][2]);
        assert_shape(rst_subscript(i, 1, &key), 1, &cases[k][3]);
    }
}

static void equal_expressions_are_one_but_inputs_are_not(void **state) {
    (void)state;
    const char *text = "at(pad(x, 1))[[0, 1]].set(take(pad(x, 1), [2, 9], 0, mode='fill'))";
    assert_ok(rst_expr_status(rst_parse(graph, text)));
    assert_ptr_equal(rst_parse(graph, text), rst_parse(graph, text));
    assert_ptr_equal(rst_parse(graph, "x.T"), rst_permute(x, 0, NULL));
    assert_ptr_not_equal(rst_parse(graph, "pad(x, 1, constant_values=0.0)"),
                         rst_parse(graph, "pad(x, 1, constant_values=-0.0)"));
    assert_ptr_not_equal(rst_input(graph, NULL, RST_I32, SHAPE(5), NULL),
                         rst_input(graph, NULL, RST_I32, SHAPE(5), NULL));
}

static void the_first_error_travels_down_a_chain(void **state) {
    (void)state;
    rst_expr *indices = rst_constant(graph, RST_I8, SHAPE(3), (int8_t[]){-3, 2, 7});
    rst_expr *bad = rst_take(x, indices, 1, RST_MODE_RAISE, NULL);
    rst_define(bad, "bad");
    rst_expr *later = rst_stack(2, (rst_expr *[]){x, rst_flip(bad, 1, (int[]){9})}, 0);
    const char *message = "take: index 7 at position 2 is outside axis 1 of length 3";
    assert_refused(rst_assign(x, x, later, RST_OP_SET), RST_ERROR_INDEX, message);
    assert_refused(rst_parse(graph, "bad.T"), RST_ERROR_INDEX, message);
    assert_int_equal(rst_expr_rank(later), -1);
    assert_null(rst_expr_shape(later));
    assert_int_equal(rst_expr_dtype(later), 0);
    assert_refused(rst_flip(rst_parse(NULL, "x"), 0, NULL), RST_ERROR_MEMORY, "out of host memory");
}

static void bad_arguments_are_named(void **state) {
    (void)state;
    assert_refused(rst_input(graph, "x", RST_F32, 0, NULL, NULL), RST_ERROR_VALUE, "'x' is taken");
    assert_refused(rst_input(graph, NULL, RST_DTYPE(RST_KIND_INT, 3), 0, NULL, NULL),
                   RST_ERROR_TYPE, "3 bytes");
    assert_refused(rst_input(graph, NULL, RST_F32, SHAPE(2, -1), NULL), RST_ERROR_VALUE, "(2, -1)");
    assert_refused(rst_constant(graph, RST_F32, SHAPE(2), NULL), RST_ERROR_VALUE, "NULL");
    assert_refused(rst_reshape(x, 2, NULL), RST_ERROR_VALUE, "NULL");
    assert_refused(rst_roll(x, -1, NULL, NULL), RST_ERROR_VALUE, "-1");
    assert_refused(rst_pad(x, NULL, NULL, RST_PAD_EDGE, NULL), RST_ERROR_VALUE, "NULL");
    assert_refused(rst_take(x, i, 0, (rst_mode)9, NULL), RST_ERROR_VALUE, "9 is no mode");
    assert_refused(rst_take(i, x, 0, RST_MODE_WRAP, NULL), RST_ERROR_TYPE, "not float32");
    assert_refused(rst_slice(x, 3, 0, 1, 1), RST_ERROR_AXIS, "no axis 3 in an array of rank 3");
    assert_refused(rst_concatenate(0, NULL, 0), RST_ERROR_VALUE, "at least one");
    rst_expr *tagged = rst_input(graph, NULL, RST_I32 | RST_TAG(4), SHAPE(5), NULL);
    assert_refused(rst_stack(2, (rst_expr *[]){i, tagged}, 0), RST_ERROR_TYPE, "int32 (variant 4)");
    rst_graph *other = rst_graph_new();
    rst_expr *foreign = rst_input(other, NULL, RST_I32, SHAPE(5), NULL);
    assert_refused(rst_take(x, foreign, 0, RST_MODE_WRAP, NULL), RST_ERROR_VALUE,
                   "different graphs");
    rst_graph_free(other);
    rst_expr *parts[2];
    assert_int_equal(rst_split(x, 1, 2, NULL, parts), RST_ERROR_VALUE);
    assert_refused(parts[1], RST_ERROR_VALUE, "length 3 does not make 2 equal parts");
}

static void a_view_reads_only_the_array_that_is_assigned(void **state) {
    (void)state;
    rst_input(graph, "y", RST_F32, SHAPE(2, 3, 4), NULL);
    rst_input(graph, "z", RST_C64, SHAPE(2), NULL);
    assert_shape(rst_parse(graph, "assign(x.T, pad(x.T.T, 1)[i], 0)"), SHAPE(4, 3, 2));
    static const char *const views[] = {"y", "stack([x, y])", "at(x)[0].set(1)", "ravel(1.0)"};
    for (size_t k = 0; k < COUNT_OF(views); k++)
        assert_refused(rst_assign(x, rst_parse(graph, views[k]), x, RST_OP_SET), RST_ERROR_VALUE,
                       "the view");
    assert_refused(rst_parse(graph, "assign(x.T, x, 0)"), RST_ERROR_VALUE, "the view");
    assert_refused(rst_parse(graph, "at(x)[0, 0, 0].set(i[0])"), RST_ERROR_TYPE, "int32");
    assert_refused(rst_parse(graph, "at(z)[0].min(1)"), RST_ERROR_TYPE, "no 'min' for complex64");
}

static void dtype_names_go_there_and_back(void **state) {
    (void)state;
    static const char *const names[] = {"bool",        "int8",       "uint64", "float16",
                                        "bfloat16",    "complex128", "S5",     "U3",
                                        "V2147483647", "datetime64"};
    char name[RST_DTYPE_NAME_SIZE];
    rst_dtype dtype, again;
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        assert_ok(rst_dtype_parse(names[k], &dtype));
        assert_string_equal(rst_dtype_name(dtype, name), names[k]);
    }
    static const rst_dtype wide[] = {RST_I32, RST_BF16, RST_C64, RST_DTYPE(RST_KIND_UNICODE, 8)};
    for (size_t k = 0; k < COUNT_OF(wide); k++) {
        assert_ok(rst_dtype_parse(rst_dtype_name(wide[k] | RST_SWAPPED, name), &again));
        assert_int_equal(again, wide[k] | RST_SWAPPED);
    }
    assert_ok(rst_dtype_parse(">u1", &dtype));
    assert_int_equal(dtype, RST_U8);
    static const char *const wrong[] = {"",  "<",           "int7",       "i3", "S0",
                                        "f", "V2147483648", "U999999999", "O",  "float32 "};
    for (size_t k = 0; k < COUNT_OF(wrong); k++)
        assert_int_equal(rst_dtype_parse(wrong[k], &dtype), RST_ERROR_TYPE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(every_operation_knows_its_shape),
        GRAPH_TEST(inclusive_keys_keep_their_end),
        GRAPH_TEST(equal_expressions_are_one_but_inputs_are_not),
        GRAPH_TEST(the_first_error_travels_down_a_chain),
        GRAPH_TEST(bad_arguments_are_named),
        GRAPH_TEST(a_view_reads_only_the_array_that_is_assigned),
        GRAPH_TEST(dtype_names_go_there_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
