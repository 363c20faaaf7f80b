/* Conversions, arithmetic and views of bytes, with random arguments. */
#include "oracle/generate.h"

static bool is_allowed(const generator *g, rst_dtype dtype) {
    return dtype && !(g->recipe.no_fp64 && (part_type(dtype) & ~RST_SWAPPED) == RST_F64);
}

rst_dtype random_number_type(generator *g) {
    static const rst_dtype types[] = {RST_BOOL, RST_I8,  RST_I16,  RST_I32,       RST_I64,
                                      RST_U8,   RST_U16, RST_U32,  RST_U64,       RST_F16,
                                      RST_BF16, RST_F32, RST_F32,  RST_F32,       RST_F64,
                                      RST_F64,  RST_C64, RST_C128, RST_F8_E4M3FN, RST_F8_E5M2};
    rst_dtype dtype = RANDOM_ITEM(g->random, types);
    if (!is_allowed(g, dtype))
        return random_number_type(g);
    return RST_DTYPE_SIZE(dtype) > 1 && one_in(g, 8) ? dtype | RST_SWAPPED : dtype;
}

oracle_array *random_conversion(generator *g, oracle_array *x, rst_dtype dtype) {
    if (is_complex(x->dtype) && !is_complex(dtype))
        x = oracle_complex_part(x, one_in(g, 2));
    return x->dtype == dtype ? x : oracle_cast(x, dtype);
}

static oracle_array *cast(generator *g, oracle_array *x) {
    return random_conversion(g, x, random_number_type(g));
}

static oracle_array *unary(generator *g, oracle_array *x) {
    rst_unary_op op = (rst_unary_op)between(g, RST_UNARY_NEGATE, RST_UNARY_CEIL);
    return is_allowed(g, unary_type(op, x->dtype)) ? oracle_unary(op, x) : NULL;
}

/* An integer that fits every type, or a float that comes with the plan or with the submit. */
static oracle_array *weak_number(generator *g, const oracle_array *x) {
    bool whole = g->recipe.no_fp64 || one_in(g, is_floating(x->dtype) ? 4 : 2);
    rst_dtype dtype = whole ? RST_I64 : one_in(g, 6) ? RST_C128 : RST_F64;
    oracle_array *value = oracle_values(g->chain, dtype, EMPTY_TUPLE, ORACLE_DATA);
    if (whole)
        oracle_set_integer(value, 0, between(g, 0, one_in(g, 2) ? 9 : 127));
    /* Whether a weak NaN keeps its payload is left open. */
    for (int c = 0; !whole && c < components(dtype); c++)
        store_float(dtype, value->data, c, load_float(dtype, value->data, c));
    return oracle_weak(whole || one_in(g, 2) ? oracle_constant(value)
                                             : oracle_input(value, ORACLE_DENSE));
}

/* Something that broadcasts against x: mostly of its type, and often x's own elements. */
static oracle_array *partner(generator *g, oracle_array *x) {
    if (one_in(g, 6))
        return weak_number(g, x);
    if (one_in(g, 5) && x->shape.count > 0) {
        oracle_array *turned =
            one_in(g, 2) ? oracle_permute(x, NO_TUPLE) : oracle_flip(x, NO_TUPLE);
        return one_in(g, 4) ? x : random_fit(g, turned, x->shape);
    }
    tuple shape = one_in(g, 2) ? random_narrowing(g, x->shape, false) : x->shape;
    if (one_in(g, 12) && shape.count > 0) {
        int64_t start = between(g, -3, 3), step = one_in(g, 4) ? -1 : between(g, 1, 3);
        return oracle_arange(g->chain, start, start + step * shape.at[shape.count - 1], step);
    }
    oracle_array kind = {.dtype = one_in(g, 3) ? random_number_type(g) : x->dtype};
    return random_operand(g, &kind, one_in(g, 6) ? EMPTY_TUPLE : shape);
}

static oracle_array *binary(generator *g, oracle_array *x) {
    oracle_array *other = is_float8(x->dtype) ? NULL : partner(g, x);
    bool is_first = one_in(g, 2);
    oracle_array *a = is_first ? x : other, *b = is_first ? other : x;
    for (int attempt = 0; other && attempt < 8; attempt++) {
        rst_binary_op op = (rst_binary_op)between(g, RST_BINARY_ADD, RST_BINARY_MAXIMUM);
        /* A bool hides most faults of the steps before it. */
        if (is_allowed(g, binary_type(op, a, b)) && (!is_comparison(op) || one_in(g, 3)))
            return oracle_binary(op, a, b);
    }
    return NULL;
}

static oracle_array *where(generator *g, oracle_array *x) {
    oracle_array *other = is_float8(x->dtype) ? NULL : partner(g, x);
    if (!other || !is_allowed(g, common_type(x, other)))
        return NULL;
    rst_binary_op op = (rst_binary_op)between(g, RST_BINARY_LESS, RST_BINARY_NOT_EQUAL);
    oracle_array *condition = one_in(g, 2) && binary_type(op, x, other)
                                  ? oracle_binary(op, x, other)
                                  : random_operand(g, &(oracle_array){.dtype = RST_BOOL},
                                                   random_narrowing(g, x->shape, false));
    return one_in(g, 2) ? oracle_where(condition, x, other) : oracle_where(condition, other, x);
}

/* The bits of a NaN that was computed are open, and not every byte is a bool. */
static oracle_array *reinterpret(generator *g, oracle_array *x) {
    rst_dtype dtype = random_number_type(g);
    int64_t width = RST_DTYPE_SIZE(dtype), rank = x->shape.count;
    int64_t row_bytes = rank > 0 ? x->shape.at[rank - 1] * x->width : 0;
    if (is_bool(dtype) || (width != x->width && (row_bytes == 0 || row_bytes % width != 0)) ||
        x->count * x->width / width > g->most)
        return NULL;
    for (int64_t k = 0; k < x->count; k++)
        if (has_any_nan(x->dtype, x->data + k * x->width))
            return NULL;
    return oracle_reinterpret(x, dtype);
}

static oracle_array *complex_part(generator *g, oracle_array *x) {
    return is_complex(x->dtype) ? oracle_complex_part(x, one_in(g, 2)) : NULL;
}

oracle_array *random_arithmetic(generator *g, oracle_array *x) {
    static random_step *const steps[] = {cast,        cast,        binary,      binary,
                                         binary,      binary,      unary,       where,
                                         reinterpret, reinterpret, complex_part};
    oracle_array *y = NULL;
    while (!y)
        y = RANDOM_ITEM(g->random, steps)(g, x);
    remember(g, y);
    return y;
}

oracle_array *random_computed_indices(generator *g, const oracle_array *x, tuple shape) {
    oracle_array *any = random_input(g, RST_I32, shape, ORACLE_DATA);
    if (one_in(g, 2) && shape.count > 0)
        any = oracle_binary(RST_BINARY_ADD, any,
                            oracle_arange(g->chain, 0, shape.at[shape.count - 1], 1));
    oracle_array *length = oracle_values(g->chain, RST_I32, EMPTY_TUPLE, ORACLE_DATA);
    oracle_set_integer(length, 0, integer_within(x->dtype, x->domain.length));
    oracle_array *within = oracle_binary(RST_BINARY_REMAINDER, any, oracle_constant(length));
    oracle_array *indices = random_conversion(g, within, x->dtype);
    indices->domain = x->domain;
    return indices;
}
