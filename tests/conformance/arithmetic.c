/* Directed conversions and arithmetic: every small value, every operation, and jobs large enough
 * for tiles and threads. */
#include "conformance/suite.h"
#include "oracle/evaluate.h"

#include <fenv.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

static const rst_dtype types[] = {RST_BOOL, RST_I8,  RST_I16, RST_I32,       RST_I64,     RST_U8,
                                  RST_U16,  RST_U32, RST_U64, RST_F8_E4M3FN, RST_F8_E5M2, RST_F16,
                                  RST_BF16, RST_F32, RST_F64, RST_C64,       RST_C128};

static oracle_array *hard_input(oracle_chain *chain, rst_dtype dtype, tuple shape) {
    chain->floats = ORACLE_HARD;
    return oracle_input(oracle_values(chain, dtype, shape, ORACLE_DATA), ORACLE_DENSE);
}

static oracle_array *number(oracle_chain *chain, int64_t value) {
    oracle_array *x = oracle_values(chain, RST_I64, EMPTY_TUPLE, ORACLE_DATA);
    oracle_set_integer(x, 0, value);
    return oracle_weak(oracle_constant(x));
}

static void convert_to_every_type(oracle_array *x) {
    for (size_t k = 0; k < COUNT_OF(types); k++)
        if (!lacks_arithmetic(types[k]) && (!is_complex(x->dtype) || is_complex(types[k])))
            oracle_add_output(oracle_cast(x, types[k]), ORACLE_DENSE);
    case_check_outputs(x->chain, 0);
}

static void computed_every_value_of_1_or_2_bytes_converts_to_every_type(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(types); k++) {
        int64_t width = RST_DTYPE_SIZE(types[k]);
        if (width > 2)
            continue;
        oracle_array *x =
            oracle_values(oracle_new(k), types[k], TUPLE(1 << 8 * width), ORACLE_DATA);
        for (int64_t i = 0; i < x->count; i++)
            store_integer(RST_DTYPE(RST_KIND_UINT, width), x->data + i * width, i);
        convert_to_every_type(oracle_input(x, ORACLE_DENSE));
    }
}

static void computed_hard_values_of_wider_types_convert_in_either_byte_order(void **state) {
    (void)state;
    for (size_t k = 0; k < 2 * COUNT_OF(types); k++) {
        rst_dtype dtype = types[k / 2] | (k % 2 ? RST_SWAPPED : 0);
        if (RST_DTYPE_SIZE(dtype) > (k % 2 ? 1 : 2) && !lacks_arithmetic(dtype))
            convert_to_every_type(hard_input(oracle_new(k), dtype, TUPLE(k % 2 ? 301 : 5003)));
    }
}

/* A column against a row gives each pair of their values, and broadcasts on both sides. */
static void computed_each_operation_is_right_for_each_type(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(types); k++) {
        if (lacks_arithmetic(types[k]) || is_float8(types[k]))
            continue;
        oracle_chain *chain = oracle_new(k);
        oracle_array *a = hard_input(chain, types[k], TUPLE(45, 1));
        oracle_array *b = hard_input(chain, types[k], TUPLE(131));
        oracle_array *real = is_complex(b->dtype) ? oracle_complex_part(b, false) : b;
        for (rst_binary_op op = RST_BINARY_ADD; op <= RST_BINARY_MAXIMUM; op++) {
            oracle_array *second = op == RST_BINARY_DIVIDE ? real : b;
            rst_dtype dtype = binary_type(op, a, second);
            if (dtype && !lacks_arithmetic(dtype))
                oracle_add_output(oracle_binary(op, a, second), ORACLE_DENSE);
            if (dtype && !lacks_arithmetic(dtype) && second == b)
                oracle_add_output(oracle_binary(op, b, a), ORACLE_DENSE);
        }
        oracle_array *x = hard_input(chain, types[k], TUPLE(2003));
        for (rst_unary_op op = RST_UNARY_NEGATE; op <= RST_UNARY_CEIL; op++)
            if (unary_type(op, x->dtype) && !lacks_arithmetic(unary_type(op, x->dtype)))
                oracle_add_output(oracle_unary(op, x), ORACLE_DENSE);
        case_check(oracle_where(hard_input(chain, RST_BOOL, TUPLE(45, 131)), a, b));
    }
}

static void computed_every_pair_of_types_promotes_as_in_numpy(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(types); k++) {
        if (lacks_arithmetic(types[k]) || is_float8(types[k]))
            continue;
        oracle_array *a = hard_input(oracle_new(k), types[k], TUPLE(150));
        for (size_t j = 0; j < COUNT_OF(types); j++) {
            oracle_array *b = hard_input(a->chain, types[j], a->shape);
            if (!common_type(a, b) || lacks_arithmetic(common_type(a, b)))
                continue;
            oracle_add_output(oracle_binary(RST_BINARY_ADD, a, b), ORACLE_DENSE);
            rst_binary_op op =
                binary_type(RST_BINARY_LESS, a, b) ? RST_BINARY_LESS : RST_BINARY_EQUAL;
            oracle_add_output(oracle_binary(op, a, b), ORACLE_DENSE);
        }
        case_check_outputs(a->chain, 0);
    }
}

static void computed_images_convert_while_their_channels_move(void **state) {
    (void)state;
    for (int64_t channels = 1; channels <= 4; channels++) {
        oracle_chain *chain = oracle_new((uint64_t)channels);
        oracle_array *x =
            hard_input(chain, RST_U8, TUPLE(2, channels == 3 ? 150 : 20, 203, channels));
        x = oracle_cast(channels % 2 ? oracle_flip(x, TUPLE(-1)) : x, RST_F32);
        x = oracle_binary(RST_BINARY_DIVIDE, x, number(chain, 255));
        chain->floats = ORACLE_FRACTIONS;
        x = oracle_binary(RST_BINARY_SUBTRACT, x, input_like(x, TUPLE(channels)));
        x = oracle_binary(RST_BINARY_MULTIPLY, x, input_like(x, TUPLE(channels)));
        oracle_add_output(oracle_permute(x, TUPLE(0, 3, 1, 2)), ORACLE_DENSE);

        x = input_like(x, TUPLE(channels, channels == 3 ? 300 : 30, 211));
        x = oracle_binary(RST_BINARY_MULTIPLY, x, number(chain, 255));
        x = oracle_binary(RST_BINARY_MAXIMUM, x, number(chain, 0));
        x = oracle_unary(RST_UNARY_RINT, oracle_binary(RST_BINARY_MINIMUM, x, number(chain, 255)));
        case_check(oracle_permute(oracle_cast(x, RST_U8), TUPLE(1, 2, 0)));
    }
}

static void computed_transposes_change_width_either_way(void **state) {
    (void)state;
    static const rst_dtype pairs[][2] = {
        {RST_F32, RST_BF16},      {RST_U8, RST_F32},   {RST_F64 | RST_SWAPPED, RST_F32},
        {RST_F16, RST_F8_E4M3FN}, {RST_I16, RST_C128}, {RST_I64, RST_I8}};
    for (size_t k = 0; k < COUNT_OF(pairs); k++) {
        if (lacks_arithmetic(pairs[k][0]) || lacks_arithmetic(pairs[k][1]))
            continue;
        oracle_array *x =
            hard_input(oracle_new(k), pairs[k][0], k ? TUPLE(131, 203) : TUPLE(515, 390));
        case_check(oracle_cast(oracle_permute(x, NO_TUPLE), pairs[k][1]));
    }
}

/* Were an element written twice, beta would be applied twice. */
static void computed_alpha_and_beta_update_each_element_once_in_place(void **state) {
    (void)state;
    const tuple shapes[] = {TUPLE(3, 5), TUPLE(65, 67), TUPLE(401, 333), TUPLE(13, 9, 17, 19)};
    static const rst_dtype kinds[] = {RST_F32, RST_F16, RST_C128, RST_F64, RST_I8};
    for (size_t k = 0; k < 2 * COUNT_OF(kinds); k++) {
        rst_dtype dtype = kinds[k % COUNT_OF(kinds)];
        if (lacks_arithmetic(dtype))
            continue;
        oracle_array *x =
            oracle_permute(case_input(dtype, shapes[(k + 2) % COUNT_OF(shapes)]), NO_TUPLE);
        x->chain->floats = ORACLE_FRACTIONS;
        oracle_array *y = input_like(x, x->shape);
        x = oracle_binary(RST_BINARY_MULTIPLY, input_like(x, EMPTY_TUPLE),
                          oracle_unary(RST_UNARY_CONJ, x));
        oracle_array *old = oracle_binary(RST_BINARY_MULTIPLY, input_like(x, EMPTY_TUPLE), y);
        oracle_add_in_place(oracle_binary(RST_BINARY_ADD, x, old), y, k % 3 != 0);
        case_check_outputs(x->chain, 0);
    }
}

static void computed_parts_are_joined_interleaved_and_padded(void **state) {
    (void)state;
    oracle_chain *chain = oracle_new(1);
    oracle_array *x = hard_input(chain, RST_U8, TUPLE(150, 512));
    oracle_array *nibbles[] = {oracle_binary(RST_BINARY_AND, x, number(chain, 15)),
                               oracle_binary(RST_BINARY_SHIFT_RIGHT, x, number(chain, 4))};
    x = oracle_cast(oracle_reshape(oracle_stack(2, nibbles, -1), TUPLE(150, 8, 128), 0), RST_F16);
    x = oracle_binary(RST_BINARY_SUBTRACT, x, number(chain, 8));
    oracle_add_output(oracle_binary(RST_BINARY_MULTIPLY, x, input_like(x, TUPLE(150, 8, 1))),
                      ORACLE_DENSE);

    x = oracle_permute(hard_input(chain, RST_F32, TUPLE(2, 70, 5, 128)), TUPLE(0, 2, 1, 3));
    oracle_array *halves[] = {oracle_unary(RST_UNARY_NEGATE, oracle_slice(x, -1, 64, 128, 1)),
                              oracle_slice(x, -1, 0, 64, 1)};
    oracle_array *turned = oracle_binary(RST_BINARY_MULTIPLY, oracle_concatenate(2, halves, -1),
                                         input_like(x, TUPLE(70, 128)));
    x = oracle_binary(RST_BINARY_MULTIPLY, x, input_like(x, TUPLE(70, 128)));
    x = oracle_binary(RST_BINARY_ADD, x, turned);
    oracle_add_output(x, ORACLE_DENSE);
    case_check(oracle_pad(x, TUPLE(0, 0, 1, 2), TUPLE(0, 1, 2, 1), RST_PAD_CONSTANT, "fill"));
}

static void computed_indices_gather_values_that_are_converted(void **state) {
    (void)state;
    oracle_chain *chain = oracle_new(2);
    oracle_array *i = oracle_arange(chain, 0, 3001, 1), *page = number(chain, 16);
    oracle_array *table = oracle_values(chain, RST_I32, TUPLE(188), (oracle_domain){50, false});
    oracle_array *start = oracle_take(oracle_input(table, ORACLE_DENSE),
                                      oracle_binary(RST_BINARY_FLOOR_DIVIDE, i, page), 0, 0, NULL);
    i = oracle_binary(RST_BINARY_ADD, oracle_binary(RST_BINARY_MULTIPLY, start, page),
                      oracle_binary(RST_BINARY_REMAINDER, i, page));
    oracle_array *rows = oracle_take(hard_input(chain, RST_BF16, TUPLE(800, 33)), i, 0, 0, NULL);
    rows = oracle_cast(rows, RST_F32);
    oracle_add_output(rows, ORACLE_DENSE);
    case_check(oracle_permute(rows, NO_TUPLE));
}

static void computed_long_formulas_of_many_inputs_are_right(void **state) {
    (void)state;
    oracle_array *terms[64] = {case_input(RST_I32, TUPLE(37, 70))}, *sum = terms[0];
    for (size_t k = 1; k < COUNT_OF(terms); k++) {
        terms[k] = k % 3 ? input_like(sum, sum->shape)
                         : oracle_permute(input_like(sum, TUPLE(70, 37)), NO_TUPLE);
        sum = oracle_binary(k % 2 ? RST_BINARY_SUBTRACT : RST_BINARY_XOR, sum, terms[k]);
    }
    oracle_add_output(sum, ORACLE_DENSE);
    for (size_t count = COUNT_OF(terms) / 2; count > 0; count /= 2)
        for (size_t k = 0; k < count; k++)
            terms[k] = oracle_binary(count % 3 == 1 ? RST_BINARY_SUBTRACT : RST_BINARY_MULTIPLY,
                                     terms[k], terms[k + count]);
    case_check(terms[0]);
}

/* Intel's compilers and -ffast-math make whole programs flush denormals. */
static void computed_results_ignore_the_callers_rounding_and_flushing(void **state) {
    (void)state;
    if (strcmp(suite.device->backend, "cpu") != 0)
        return; /* a device has no caller's thread */
    oracle_array *x = hard_input(oracle_new(0), RST_F32, TUPLE(3000));
    oracle_array *y = hard_input(x->chain, RST_F32, x->shape);
    oracle_add_output(oracle_cast(oracle_binary(RST_BINARY_DIVIDE, x, y), RST_BF16), ORACLE_DENSE);
    oracle_add_output(oracle_assign(x, oracle_target(x), y, RST_OP_MULTIPLY), ORACLE_DENSE);
    oracle_array *scattered = oracle_roll(oracle_target(x), TUPLE(5), NO_TUPLE);
    oracle_add_output(oracle_assign(x, scattered, y, RST_OP_ADD), ORACLE_DENSE);
    fenv_t usual;
    fegetenv(&usual);
    fesetround(FE_DOWNWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
    bool right = suite_try(x->chain, 0, 0), restored = fegetround() == FE_DOWNWARD;
    fesetenv(&usual);
    assert_true(right && restored);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(computed_every_value_of_1_or_2_bytes_converts_to_every_type),
    cmocka_unit_test(computed_hard_values_of_wider_types_convert_in_either_byte_order),
    cmocka_unit_test(computed_each_operation_is_right_for_each_type),
    cmocka_unit_test(computed_every_pair_of_types_promotes_as_in_numpy),
    cmocka_unit_test(computed_images_convert_while_their_channels_move),
    cmocka_unit_test(computed_transposes_change_width_either_way),
    cmocka_unit_test(computed_alpha_and_beta_update_each_element_once_in_place),
    cmocka_unit_test(computed_parts_are_joined_interleaved_and_padded),
    cmocka_unit_test(computed_indices_gather_values_that_are_converted),
    cmocka_unit_test(computed_long_formulas_of_many_inputs_are_right),
    cmocka_unit_test(computed_results_ignore_the_callers_rounding_and_flushing),
};
const test_list arithmetic_tests = {tests, COUNT_OF(tests)};
