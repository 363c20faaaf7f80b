/* Directed gathers and scatters, large enough for vectors and threads. */
#include "conformance/suite.h"

static const rst_dtype index_types[] = {RST_I64, RST_I32, RST_U16, RST_I32 | RST_SWAPPED,
                                        RST_U64, RST_I16, RST_U32};

static oracle_array *indices_for(const oracle_array *x, rst_dtype dtype, tuple shape,
                                 int64_t length, rst_mode mode) {
    oracle_domain domain = {length, mode != RST_MODE_RAISE};
    return oracle_input(oracle_values(x->chain, dtype, shape, domain), ORACLE_DENSE);
}

static oracle_array *rows_of(oracle_array *x, int64_t count, rst_mode mode) {
    rst_dtype dtype = RANDOM_ITEM(&x->chain->random, index_types);
    return oracle_take(x, indices_for(x, dtype, TUPLE(count), x->shape.at[0], mode), 0, mode, NULL);
}

static void check_in_place(oracle_array *result, oracle_array *input, uint64_t flags) {
    oracle_add_in_place(result, input, true);
    case_check_outputs(input->chain, flags);
}

static void rows_are_gathered_in_each_mode(void **state) {
    (void)state;
    static const int64_t lengths[] = {3, 16, 25, 64, 257, 5000};
    for (size_t k = 0; k < COUNT_OF(lengths); k++)
        for (rst_mode mode = RST_MODE_RAISE; mode <= RST_MODE_TRIM; mode++) {
            oracle_array *x = case_input(opaque(4 << k % 2), TUPLE(41 + mode, lengths[k]));
            int64_t elements = mode == k % 5 ? 300000 : 20000;
            case_check(rows_of(x, elements / lengths[k], mode));
        }
}

static void elements_are_gathered_for_each_width_and_index_type(void **state) {
    (void)state;
    static const int64_t widths[] = {1, 2, 4, 8, 16, 6};
    for (size_t w = 0; w < COUNT_OF(widths); w++) {
        oracle_array *x = case_input(opaque(widths[w]), TUPLE(9, 1000));
        for (size_t k = 0; k < COUNT_OF(index_types); k++) {
            rst_mode mode = (rst_mode)((k + w) % 5);
            oracle_array *along = indices_for(x, index_types[k], TUPLE(9, 403), 1000, 0);
            oracle_array *shared = indices_for(x, index_types[k], TUPLE(515), 1000, mode);
            oracle_add_output(oracle_take_along_axis(x, along, 1), ORACLE_DENSE);
            oracle_add_output(oracle_take(x, shared, 1, mode, NULL), ORACLE_DENSE);
        }
        oracle_array *pairs = indices_for(x, RST_I8, TUPLE(700, 2), 9, RST_MODE_RAISE);
        case_check(oracle_gather_nd(x, pairs, 0));
    }
    case_check(rows_of(case_input(RST_F32, TUPLE(30011)), 300007, RST_MODE_RAISE));
}

static void gathers_fuse_with_transposes_and_each_other(void **state) {
    (void)state;
    oracle_array *x = rows_of(case_input(RST_F32, TUPLE(300, 8, 65)), 333, RST_MODE_RAISE);
    x = oracle_permute(x, TUPLE(2, 1, 0));
    oracle_add_output(x, ORACLE_DENSE);
    x = oracle_reshape(rows_of(x, 37, RST_MODE_FILL), TUPLE(-1, 111), RST_ORDER_C);
    case_check(rows_of(x, 1500, RST_MODE_TRIM));
}

static void the_last_of_repeated_positions_wins(void **state) {
    (void)state;
    const tuple shapes[] = {TUPLE(1), TUPLE(5003), TUPLE(700, 3), TUPLE(90, 64), TUPLE(5, 3001)};
    static const int64_t widths[] = {1, 4, 8, 16, 3};
    for (size_t k = 0; k < COUNT_OF(shapes); k++)
        for (size_t w = 0; w < COUNT_OF(widths); w++) {
            oracle_array *x = case_input(opaque(widths[w]), shapes[k]);
            int64_t count = (w == 2 ? 150000 : 10000) * x->shape.at[0] / x->count;
            oracle_array *view = rows_of(oracle_target(x), count, (rst_mode)((k + w) % 5));
            check_in_place(oracle_assign(x, view, input_like(x, view->shape), RST_OP_SET), x, 0);
        }
}

static void unique_positions_are_scattered(void **state) {
    (void)state;
    for (int64_t length = 1; length < 1000; length *= 12) {
        int64_t rows = 150000 / length;
        oracle_array *x = case_input(RST_F32, TUPLE(rows, length));
        oracle_array *order = oracle_values(x->chain, RST_I64, TUPLE(rows), ORACLE_DATA);
        random_permutation(&x->chain->random, rows, (int64_t *)order->data);
        oracle_array *view =
            oracle_take(oracle_target(x), oracle_input(order, ORACLE_DENSE), 0, 0, NULL);
        rst_op op = length == 12 ? RST_OP_ADD : RST_OP_SET;
        check_in_place(oracle_assign(x, view, input_like(x, view->shape), op), x,
                       RST_PLAN_UNIQUE_INDICES);
    }
}

/* The values have fractions, NaN and zeros of both signs, so any other order would show. */
static void each_number_type_combines_over_repeated_positions(void **state) {
    (void)state;
    static const rst_dtype types[] = {RST_I8,
                                      RST_U8,
                                      RST_I16,
                                      RST_U16,
                                      RST_I32,
                                      RST_U32,
                                      RST_I64,
                                      RST_U64,
                                      RST_F16,
                                      RST_F32,
                                      RST_F64,
                                      RST_C64,
                                      RST_C128,
                                      RST_BF16,
                                      RST_I32 | RST_SWAPPED,
                                      RST_C64 | RST_SWAPPED};
    for (size_t k = 0; k < COUNT_OF(types); k++)
        for (rst_op op = RST_OP_ADD; op <= RST_OP_MAX && !lacks_arithmetic(types[k]); op++) {
            if (op >= RST_OP_MIN && RST_DTYPE_KIND(types[k]) == RST_KIND_COMPLEX)
                continue;
            oracle_array *x = case_input(types[k], TUPLE(101, (k + op) % 2 ? 1 : 19));
            x->chain->floats = ORACLE_HARD;
            oracle_array *rows =
                oracle_values(x->chain, RST_I32, TUPLE(280), (oracle_domain){101, 0});
            for (int64_t i = 0; i < rows->count; i++)
                oracle_set_integer(rows, i, i * 37 % 101);
            oracle_array *view =
                oracle_take(oracle_target(x), oracle_input(rows, ORACLE_DENSE), 0, 0, NULL);
            check_in_place(oracle_assign(x, view, input_like(x, view->shape), op), x, 0);
        }
}

static void float64_arithmetic_is_refused_only_without_the_aspect(void **state) {
    (void)state;
    oracle_array *x = case_input(RST_F64, TUPLE(9));
    oracle_array *view = rows_of(oracle_target(x), 5, RST_MODE_RAISE);
    oracle_add_output(oracle_assign(x, view, input_like(x, view->shape), RST_OP_ADD), ORACLE_DENSE);
    rst_plan *plan = NULL;
    assert_int_equal(oracle_plan(x->chain, suite.in_order, 0, &plan),
                     lacks_arithmetic(RST_F64) ? RST_ERROR_UNSUPPORTED : RST_OK);
    rst_plan_release(plan);
    oracle_free(x->chain);
}

/* Where the order is kept, the values have fractions, so that any other would show. */
static void large_sums_lose_no_update(void **state) {
    (void)state;
    const tuple shapes[] = {TUPLE(7), TUPLE(20011), TUPLE(50, 96)};
    for (size_t k = 0; k < 3 * COUNT_OF(shapes); k++) {
        oracle_array *x = case_input(k % 3 ? RST_F32 : RST_I16, shapes[k / 3]);
        uint64_t flags = k % 3 == 2 ? RST_PLAN_ANY_ORDER : 0;
        if (!flags)
            x->chain->floats = ORACLE_FRACTIONS;
        oracle_array *view = rows_of(oracle_target(x), 140000 * x->shape.at[0] / x->count, 0);
        check_in_place(oracle_assign(x, view, input_like(x, view->shape), RST_OP_ADD), x, flags);
    }
    /* Overlapping windows and reflections repeat positions without any index array. */
    oracle_array *x = case_input(RST_I32, TUPLE(120, 130));
    oracle_array *view =
        oracle_pad(oracle_target(x), TUPLE(2, 2), TUPLE(2, 2), RST_PAD_REFLECT, NULL);
    view = oracle_windows(view, TUPLE(3, 3), NO_TUPLE);
    check_in_place(oracle_assign(x, view, input_like(x, view->shape), RST_OP_ADD), x, 0);
}

static void the_first_of_many_bad_indices_is_named(void **state) {
    (void)state;
    static const int64_t firsts[] = {0, 77, 131073, 299999};
    for (size_t k = 0; k < COUNT_OF(firsts); k++) {
        oracle_array *x = case_input(RST_U8, TUPLE(1000 + (int64_t)k));
        oracle_array *indices =
            oracle_values(x->chain, index_types[k % 2], TUPLE(300000), (oracle_domain){1000, 0});
        for (int64_t i = firsts[k]; i < indices->count; i += 4099)
            oracle_set_integer(indices, i, 2000000 - i);
        oracle_array *view =
            oracle_take(oracle_target(x), oracle_input(indices, ORACLE_DENSE), 0, 0, NULL);
        check_in_place(oracle_assign(x, view, input_like(x, EMPTY_TUPLE), RST_OP_SET), x, 0);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(rows_are_gathered_in_each_mode),
    cmocka_unit_test(elements_are_gathered_for_each_width_and_index_type),
    cmocka_unit_test(gathers_fuse_with_transposes_and_each_other),
    cmocka_unit_test(the_last_of_repeated_positions_wins),
    cmocka_unit_test(unique_positions_are_scattered),
    cmocka_unit_test(each_number_type_combines_over_repeated_positions),
    cmocka_unit_test(float64_arithmetic_is_refused_only_without_the_aspect),
    cmocka_unit_test(large_sums_lose_no_update),
    cmocka_unit_test(the_first_of_many_bad_indices_is_named),
};
const test_list indexed_tests = {tests, COUNT_OF(tests)};
