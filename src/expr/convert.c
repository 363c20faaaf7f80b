/* Conversions between numbers, NumPy's rules of promotion, and Python's weak numbers. */
#include "expr/build.h"

#include <inttypes.h>
#include <restride/numbers.h>
#include <string.h>

static bool is_integer(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT || RST_DTYPE_KIND(dtype) == RST_KIND_UINT;
}

/* The kinds of Python's numbers, each of which holds the ones before it. */
typedef enum category { BOOLEAN, INTEGER, REAL, COMPLEX } category;

static category category_of(rst_dtype dtype) {
    if (RST_DTYPE_KIND(dtype) == RST_KIND_BOOL)
        return BOOLEAN;
    return is_integer(dtype) ? INTEGER : RST_DTYPE_KIND(dtype) == RST_KIND_COMPLEX ? COMPLEX : REAL;
}

/* The size of the smallest float that NumPy trusts with a dtype's values, or with each part's. */
static int64_t float_bytes_for(rst_dtype dtype) {
    int64_t size = RST_DTYPE_SIZE(dtype);
    if (category_of(dtype) <= INTEGER)
        return size < 8 ? 2 * size : 8;
    return category_of(dtype) == COMPLEX ? size / 2 : size;
}

/* `a` is of the same category as `b`, or an earlier one. */
static rst_dtype promote(rst_dtype a, rst_dtype b) {
    if (a == b || category_of(a) == BOOLEAN)
        return b;
    int64_t a_size = RST_DTYPE_SIZE(a), b_size = RST_DTYPE_SIZE(b);
    if (category_of(b) == INTEGER) {
        if (RST_DTYPE_KIND(a) == RST_DTYPE_KIND(b))
            return a_size > b_size ? a : b;
        if (RST_DTYPE_KIND(a) == RST_KIND_INT)
            return promote(b, a);
        return b_size > a_size ? b : a_size < 8 ? RST_DTYPE(RST_KIND_INT, 2 * a_size) : RST_F64;
    }
    int64_t size = float_bytes_for(float_bytes_for(a) > float_bytes_for(b) ? a : b);
    if (category_of(b) == COMPLEX)
        return RST_DTYPE(RST_KIND_COMPLEX, 2 * size);
    if (size > 2)
        return RST_DTYPE(RST_KIND_FLOAT, size);
    /* Neither of two short floats holds the other. */
    return category_of(a) == INTEGER && b_size == 2 ? b : RST_F32;
}

rst_dtype rsti_common_dtype(const rst_expr *a, const rst_expr *b) {
    if (category_of(a->dtype) > category_of(b->dtype))
        return rsti_common_dtype(b, a);
    rst_dtype low = a->dtype & ~RST_SWAPPED, high = b->dtype & ~RST_SWAPPED;
    if (a->weak == b->weak)
        return promote(low, high);
    if (a->weak)
        return high;
    if (category_of(low) == category_of(high))
        return low;
    if (category_of(low) == REAL)
        return RST_DTYPE_SIZE(low) == 8 ? RST_C128 : RST_C64;
    return category_of(high) == INTEGER ? RST_I64 : high;
}

rst_expr *rsti_numeric(const char *operation, rst_expr *x) {
    if (rsti_failed(x) || rsti_type_of(x->dtype) < RST_TYPE_COUNT)
        return x;
    return rsti_refuse(x, RST_ERROR_TYPE,
                       "%s: %s is only moved: conversions and arithmetic take bool, integers, and "
                       "real and complex floats of up to 64 bits",
                       operation, rsti_type_words(x->graph, x->dtype).text);
}

rst_expr *rsti_scalar(rst_graph *graph, rst_dtype dtype, uint64_t bits) {
    int64_t skipped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - RST_DTYPE_SIZE(dtype) : 0;
    return rst_constant(graph, dtype, 0, NULL, (const char *)&bits + skipped);
}

/* Of a weak constant that is a bool or an integer. */
static uint64_t whole_bits(const rst_expr *x) {
    uint64_t bits;
    if (x->dtype == RST_BOOL)
        return *(const char *)x->array.data != 0;
    memcpy(&bits, x->array.data, sizeof bits);
    return bits;
}

static bool is_negative(const rst_expr *x) {
    return x->dtype == RST_I64 && whole_bits(x) >> 63;
}

int rsti_compare_with_range(const rst_expr *x, rst_dtype dtype) {
    bool is_signed = RST_DTYPE_KIND(dtype) == RST_KIND_INT;
    uint64_t highest = UINT64_MAX >> (64 - 8 * RST_DTYPE_SIZE(dtype) + is_signed);
    if (is_negative(x))
        return is_signed && ~whole_bits(x) <= highest ? 0 : -1;
    return whole_bits(x) > highest;
}

static rst_expr *weak_as_integer(const char *operation, const rst_expr *x, rst_dtype dtype) {
    if (rsti_compare_with_range(x, dtype) == 0)
        return rsti_scalar(x->graph, dtype, whole_bits(x));
    return rsti_refuse(x, RST_ERROR_LIMIT,
                       "%s: the integer %s%" PRIu64 " does not fit %s: use astype on the array",
                       operation, is_negative(x) ? "-" : "",
                       is_negative(x) ? -whole_bits(x) : whole_bits(x),
                       rsti_type_words(x->graph, dtype).text);
}

/* As in NumPy, an integer passes through float64 on its way to one of NumPy's own floats. */
static rst_expr *weak_as_float(const rst_expr *x, rst_dtype dtype) {
    double parts[2] = {0, 0};
    float odd;
    if (category_of(x->dtype) <= INTEGER) {
        uint64_t bits = whole_bits(x);
        parts[0] = is_negative(x) ? (double)(int64_t)bits : (double)bits;
        odd = is_negative(x) ? rst_odd_from_i64((int64_t)bits) : rst_odd_from_u64(bits);
    } else {
        memcpy(parts, x->array.data, (size_t)RST_DTYPE_SIZE(x->dtype));
        odd = rst_odd_from_f64(parts[0]);
    }
    switch (rsti_type_of(dtype)) {
    case RST_TYPE_F8_E4M3FN:
        return rsti_scalar(x->graph, dtype, rst_e4m3_from_f32(odd));
    case RST_TYPE_F8_E5M2:
        return rsti_scalar(x->graph, dtype, rst_e5m2_from_f32(odd));
    case RST_TYPE_F16:
        return rsti_scalar(x->graph, dtype, rst_f16_from_f32(odd));
    case RST_TYPE_BF16:
        return rsti_scalar(x->graph, dtype, rst_bf16_from_f32(odd));
    case RST_TYPE_F32:
    case RST_TYPE_C64:
        return rst_constant(x->graph, dtype, 0, NULL, (float[]){(float)parts[0], (float)parts[1]});
    default:
        return rst_constant(x->graph, dtype, 0, NULL, parts);
    }
}

/* `x` in the other byte order, if `dtype` asks for that. */
static rst_expr *reordered(const char *operation, rst_expr *x, rst_dtype dtype) {
    if (rsti_failed(x) || x->dtype == dtype)
        return x;
    unsigned action = RST_DTYPE_SIZE(dtype) > 1 ? RST_DO_SWAP_BYTES : RST_DO_REINTERPRET;
    return rsti_computed(operation, action, dtype, 1, &x);
}

static rst_expr *cast(const char *operation, rst_expr *x, rst_dtype dtype) {
    rst_dtype native = dtype & ~RST_SWAPPED;
    if ((x->dtype & ~RST_SWAPPED) != native) {
        x = reordered(operation, x, x->dtype & ~RST_SWAPPED);
        x = rsti_computed(operation, RST_DO_CONVERT, native, 1, &x);
    }
    return reordered(operation, x, dtype);
}

rst_expr *rsti_converted(const char *operation, rst_expr *x, rst_dtype dtype) {
    if (rsti_failed(x) || x->dtype == dtype)
        return x;
    rst_dtype native = dtype & ~RST_SWAPPED;
    if (x->weak && rsti_is_constant(x) && x->rank == 0)
        return reordered(operation,
                         category_of(dtype) > INTEGER ? weak_as_float(x, native)
                                                      : weak_as_integer(operation, x, native),
                         dtype);
    if (x->weak && is_integer(x->dtype) && is_integer(dtype) && native != x->dtype)
        return rsti_refuse(x, RST_ERROR_TYPE,
                           "%s: an integer that is computed from Python's numbers may not fit %s: "
                           "use astype",
                           operation, rsti_type_words(x->graph, dtype).text);
    return cast(operation, x, dtype);
}

/* The same value, as an array. */
static rst_expr *strengthened(rst_expr *x) {
    if (rsti_is_constant(x))
        return rst_constant(x->graph, x->dtype, x->rank, x->shape, x->array.data);
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_RESHAPE, x, x->rank, x->shape);
    return rsti_add_node("astype", &draft);
}

rst_expr *rst_cast(rst_expr *x, rst_dtype dtype) {
    if (rsti_failed(x))
        return x;
    if (rsti_check_dtype("astype", dtype))
        return rsti_carry(x->graph, RST_ERROR_TYPE);
    if (x->dtype == dtype)
        return x->weak ? strengthened(x) : x;
    if (rsti_failed(x = rsti_numeric("astype", x)))
        return x;
    if (rsti_type_of(dtype) == RST_TYPE_COUNT)
        return rsti_numeric("astype", rst_constant(x->graph, dtype, 1, &(int64_t){0}, NULL));
    if (category_of(x->dtype) == COMPLEX && category_of(dtype) != COMPLEX)
        return rsti_refuse(
            x, RST_ERROR_TYPE, "astype: %s to %s would drop the imaginary part: use .real",
            rsti_type_words(x->graph, x->dtype).text, rsti_type_words(x->graph, dtype).text);
    bool folds = x->weak && rsti_is_constant(x) && category_of(x->dtype) >= REAL &&
                 category_of(dtype) >= REAL;
    return folds ? rsti_converted("astype", x, dtype) : cast("astype", x, dtype);
}

rst_expr *rst_weak(rst_expr *x) {
    if (rsti_failed(x) || x->weak)
        return x;
    rst_dtype dtype = x->dtype;
    bool is_whole = rsti_is_constant(x) && (dtype == RST_I64 || dtype == RST_U64);
    bool is_number = is_whole || dtype == RST_BOOL || dtype == RST_F64 || dtype == RST_C128;
    if (x->kind != RSTI_NODE_ARRAY || !is_number || x->rank > (dtype == RST_I64))
        return rsti_refuse(x, RST_ERROR_TYPE,
                           "weak: one of Python's numbers is an input or a constant of rank 0 and "
                           "dtype bool, float64 or complex128, or an int64 or uint64 constant");
    if (!rsti_is_constant(x)) {
        x->weak = true;
        return x;
    }
    rst_expr draft = *x;
    draft.weak = true;
    return rsti_add_node("weak", &draft);
}
