/* Conversions, arithmetic and views of bytes, with NumPy's rules for the result's type. */
#include "oracle/evaluate.h"

#include <assert.h>

static const char *const unary_names[] = {"-",    "~",     "abs",   "conj",
                                          "rint", "round", "floor", "ceil"};
static const char *const binary_names[] = {"+",  "-",  "*",  "/",   "//", "%",  "&",
                                           "|",  "^",  "<<", ">>",  "<",  "<=", ">",
                                           ">=", "==", "!=", "min", "max"};

static rst_dtype native(rst_dtype dtype) {
    return dtype & ~RST_SWAPPED;
}

static bool is_signed(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT;
}

/* Whether NumPy calls the cast safe. It says so of every integer to float64. */
static bool is_safe(rst_dtype from, rst_dtype to) {
    int64_t have = RST_DTYPE_SIZE(part_type(from)), room = RST_DTYPE_SIZE(part_type(to));
    if (from == to || is_bool(from))
        return true;
    if (is_integer(from) && is_integer(to))
        return room > have && (is_signed(to) || !is_signed(from));
    if (is_integer(from))
        return is_floating(to) && (room > have || room == 8);
    if (!is_floating(to) || (is_complex(from) && !is_complex(to)))
        return false;
    return room > have || part_type(from) == part_type(to);
}

static rst_dtype promoted(rst_dtype a, rst_dtype b) {
    static const rst_dtype ladder[] = {RST_BOOL, RST_I8,  RST_U8,  RST_I16, RST_U16,
                                       RST_I32,  RST_U32, RST_I64, RST_U64, RST_F16,
                                       RST_BF16, RST_F32, RST_F64, RST_C64, RST_C128};
    const rst_dtype *next = ladder;
    while (!is_safe(a, *next) || !is_safe(b, *next))
        next++;
    return *next;
}

/* A weak number takes the array's type, unless it is of a higher kind. */
static rst_dtype beside_weak(rst_dtype array, rst_dtype weak) {
    if (is_complex(weak))
        return is_floating(array) ? promoted(array, RST_C64) : RST_C128;
    if (is_floating(weak))
        return is_floating(array) ? array : RST_F64;
    return is_bool(array) ? weak : array;
}

rst_dtype common_type(const oracle_array *a, const oracle_array *b) {
    if (is_float8(a->dtype) || is_float8(b->dtype))
        return 0;
    if (a->weak || b->weak)
        return beside_weak(native((a->weak ? b : a)->dtype), (a->weak ? a : b)->dtype);
    return promoted(native(a->dtype), native(b->dtype));
}

rst_dtype unary_type(rst_unary_op op, rst_dtype dtype) {
    dtype = native(dtype);
    if (is_float8(dtype))
        return 0;
    switch (op) {
    case RST_UNARY_NEGATE:
        return is_bool(dtype) ? 0 : dtype;
    case RST_UNARY_INVERT:
        return is_floating(dtype) ? 0 : dtype;
    case RST_UNARY_CONJ:
        return is_bool(dtype) ? RST_I8 : dtype;
    case RST_UNARY_RINT:
        return is_floating(dtype) ? dtype : promoted(dtype, RST_F16);
    case RST_UNARY_ROUND:
        return is_bool(dtype) ? RST_F16 : dtype;
    default:
        return is_complex(dtype) ? 0 : dtype;
    }
}

rst_dtype binary_type(rst_binary_op op, const oracle_array *a, const oracle_array *b) {
    rst_dtype dtype = common_type(a, b);
    switch (dtype ? op : RST_BINARY_ADD) {
    case RST_BINARY_ADD:
    case RST_BINARY_MULTIPLY:
    case RST_BINARY_EQUAL:
    case RST_BINARY_NOT_EQUAL:
        return dtype;
    case RST_BINARY_SUBTRACT:
        return is_bool(dtype) ? 0 : dtype;
    case RST_BINARY_DIVIDE:
        return is_complex(b->dtype) ? 0 : is_floating(dtype) ? dtype : RST_F64;
    case RST_BINARY_AND:
    case RST_BINARY_OR:
    case RST_BINARY_XOR:
        return is_floating(dtype) ? 0 : dtype;
    case RST_BINARY_FLOOR_DIVIDE:
    case RST_BINARY_REMAINDER:
    case RST_BINARY_SHIFT_LEFT:
    case RST_BINARY_SHIFT_RIGHT:
        return is_floating(dtype) ? 0 : promoted(dtype, is_bool(dtype) ? RST_I8 : dtype);
    default:
        return is_complex(dtype) ? 0 : dtype;
    }
}

/* Zeroed data that depends on x. */
static oracle_array *values_of_type(const oracle_array *x, rst_dtype dtype, tuple shape) {
    assert(!x->places);
    oracle_array kind = {
        .chain = x->chain, .dtype = dtype, .width = RST_DTYPE_SIZE(dtype), .faulty = x->faulty};
    return values_like(&kind, shape);
}

static char *element(const oracle_array *x, int64_t k) {
    return x->data + k * x->width;
}

static oracle_array *values_cast(const oracle_array *x, rst_dtype dtype) {
    oracle_array *y = values_of_type(x, dtype, x->shape);
    for (int64_t k = 0; k < x->count; k++)
        convert(dtype, element(y, k), x->dtype, element(x, k));
    return y;
}

static const char *type_text(oracle_chain *chain, rst_dtype dtype) {
    return rst_dtype_name(dtype, oracle_alloc(chain, RST_DTYPE_NAME_SIZE));
}

oracle_array *oracle_cast(oracle_array *x, rst_dtype dtype) {
    return chain_step(values_cast(x, dtype), rst_cast(x->expr, dtype), "astype(%s, '%s')", x->name,
                      type_text(x->chain, dtype));
}

oracle_array *oracle_unary(rst_unary_op op, oracle_array *x) {
    oracle_array *y = values_cast(x, unary_type(op, x->dtype));
    for (int64_t k = 0; k < y->count; k++)
        apply_unary(op, y->dtype, element(y, k), element(y, k));
    return chain_step(y, rst_unary(op, x->expr), "%s(%s)", unary_names[op], x->name);
}

oracle_array *oracle_binary(rst_binary_op op, oracle_array *a, oracle_array *b) {
    rst_dtype dtype = binary_type(op, a, b);
    tuple shape = tuple_broadcast(a->shape, b->shape);
    /* Integers are compared as they are, even where no integer type holds both. */
    bool is_exact = is_comparison(op) && is_integer(a->dtype) && is_integer(b->dtype);
    oracle_array *left = values_broadcast(is_exact ? a : values_cast(a, dtype), shape);
    oracle_array *right = values_broadcast(is_exact ? b : values_cast(b, dtype), shape);
    oracle_array *y = values_of_type(a, is_comparison(op) ? RST_BOOL : dtype, shape);
    y->faulty |= b->faulty;
    for (int64_t k = 0; k < y->count; k++)
        if (is_exact)
            y->data[k] = (char)compare_integers(op, integer_at(left, k), integer_at(right, k));
        else
            apply_binary(op, dtype, element(y, k), element(left, k), element(right, k));
    return chain_step(y, rst_binary(op, a->expr, b->expr), "%s %s %s", a->name, binary_names[op],
                      b->name);
}

oracle_array *oracle_where(oracle_array *condition, oracle_array *a, oracle_array *b) {
    rst_dtype dtype = common_type(a, b);
    tuple shape = tuple_broadcast(condition->shape, tuple_broadcast(a->shape, b->shape));
    oracle_array *chosen = values_broadcast(values_cast(condition, RST_BOOL), shape);
    oracle_array *y = values_broadcast(values_cast(a, dtype), shape);
    oracle_array *otherwise = values_broadcast(values_cast(b, dtype), shape);
    y->faulty |= condition->faulty || b->faulty;
    for (int64_t k = 0; k < y->count; k++)
        if (!chosen->data[k])
            values_move(y, k, otherwise, k, NULL);
    return chain_step(y, rst_where(condition->expr, a->expr, b->expr), "where(%s, %s, %s)",
                      condition->name, a->name, b->name);
}

oracle_array *oracle_arange(oracle_chain *chain, int64_t start, int64_t stop, int64_t step) {
    int64_t count = 0;
    for (wide i = start; step > 0 ? i < stop : i > stop; i += step)
        count++;
    oracle_array *y = values_of_type(&(oracle_array){.chain = chain}, RST_I64, TUPLE(count));
    for (int64_t k = 0; k < count; k++)
        oracle_set_integer(y, k, (int64_t)(start + (wide)k * step));
    return chain_step(y, rst_arange(chain->graph, start, stop, step),
                      "arange(%" PRId64 ", %" PRId64 ", %" PRId64 ")", start, stop, step);
}

oracle_array *oracle_weak(oracle_array *x) {
    oracle_array *y =
        chain_step(x, rst_weak(x->expr), "weak(%s), which is %s", x->name, fill_text(x, x->data));
    y->weak = true;
    return y;
}

oracle_array *oracle_reinterpret(oracle_array *x, rst_dtype dtype) {
    tuple shape = x->shape;
    if (shape.count > 0)
        shape.at[shape.count - 1] = shape.at[shape.count - 1] * x->width / RST_DTYPE_SIZE(dtype);
    oracle_array *y = values_of_type(x, dtype, shape);
    memcpy(y->data, x->data, (size_t)(x->count * x->width));
    return chain_step(y, rst_reinterpret(x->expr, dtype), "view(%s, '%s')", x->name,
                      type_text(x->chain, dtype));
}

oracle_array *oracle_complex_part(oracle_array *x, bool imaginary) {
    oracle_array *y = values_of_type(x, part_type(x->dtype), x->shape);
    for (int64_t k = 0; k < x->count; k++)
        memcpy(element(y, k), element(x, k) + (imaginary ? y->width : 0), (size_t)y->width);
    return chain_step(y, (imaginary ? rst_imag : rst_real)(x->expr), "%s(%s)",
                      imaginary ? "imag" : "real", x->name);
}
