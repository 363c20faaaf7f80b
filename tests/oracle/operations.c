/* Operations on single elements. Floats are computed as doubles, which have over twice the digits
 * of the narrower formats, so rounding twice does no harm. */
#include "oracle/elements.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool is_comparison(rst_binary_op op) {
    return op >= RST_BINARY_LESS && op <= RST_BINARY_NOT_EQUAL;
}

static bool holds(rst_binary_op op, bool less, bool equal, bool greater) {
    const bool outcomes[] = {less, less || equal, greater, greater || equal, equal, !equal};
    return outcomes[op - RST_BINARY_LESS];
}

bool compare_integers(rst_binary_op op, wide a, wide b) {
    return holds(op, (a < b), a == b, (a > b));
}

static double unary_float(rst_unary_op op, double x, int component) {
    switch (op) {
    case RST_UNARY_NEGATE:
        return -x;
    case RST_UNARY_ABS:
        return fabs(x);
    case RST_UNARY_CONJ:
        return component ? -x : x;
    case RST_UNARY_RINT:
    case RST_UNARY_ROUND:
        return rint(x);
    case RST_UNARY_FLOOR:
        return floor(x);
    case RST_UNARY_CEIL:
        return ceil(x);
    default:
        abort();
    }
}

void apply_unary(rst_unary_op op, rst_dtype dtype, char *to, const char *x) {
    if (is_floating(dtype)) {
        for (int c = 0; c < components(dtype); c++)
            store_float(dtype, to, c, unary_float(op, load_float(dtype, x, c), c));
        return;
    }
    wide value = load_integer(dtype, x);
    if (op == RST_UNARY_INVERT)
        value = is_bool(dtype) ? !value : ~value;
    else if (op == RST_UNARY_NEGATE || (op == RST_UNARY_ABS && value < 0))
        value = -value;
    store_integer(dtype, to, value);
}

static wide floor_quotient(wide a, wide b) {
    return b == 0 ? 0 : (a - (a % b + b) % b) / b;
}

/* Only the low 64 bits of the result count, and for bool whether it is 0. */
static wide binary_integer(rst_binary_op op, int width, wide a, wide b) {
    int count = b < 0 || b > width ? width : (int)b;
    switch (op) {
    case RST_BINARY_ADD:
        return a + b;
    case RST_BINARY_SUBTRACT:
        return a - b;
    case RST_BINARY_MULTIPLY:
        return (uint64_t)a * (uint64_t)b;
    case RST_BINARY_FLOOR_DIVIDE:
        return floor_quotient(a, b);
    case RST_BINARY_REMAINDER:
        return b == 0 ? 0 : a - floor_quotient(a, b) * b;
    case RST_BINARY_AND:
        return a & b;
    case RST_BINARY_OR:
        return a | b;
    case RST_BINARY_XOR:
        return a ^ b;
    case RST_BINARY_SHIFT_LEFT:
        return count == width ? 0 : (uint64_t)a << count;
    case RST_BINARY_SHIFT_RIGHT:
        return floor_quotient(a, (wide)1 << count);
    case RST_BINARY_MINIMUM:
        return a < b ? a : b;
    case RST_BINARY_MAXIMUM:
        return a > b ? a : b;
    default:
        abort();
    }
}

static double rounded(rst_dtype dtype, double value) {
    char element[16];
    store_float(dtype, element, 0, value);
    return load_float(dtype, element, 0);
}

static double binary_float(rst_binary_op op, rst_dtype dtype, const double *a, const double *b,
                           int c) {
    switch (op) {
    case RST_BINARY_ADD:
        return a[c] + b[c];
    case RST_BINARY_SUBTRACT:
        return a[c] - b[c];
    case RST_BINARY_MULTIPLY:
        if (!is_complex(dtype))
            return a[0] * b[0];
        return rounded(dtype, a[0] * b[c]) + (c ? 1 : -1) * rounded(dtype, a[1] * b[1 - c]);
    case RST_BINARY_DIVIDE:
        return is_complex(dtype) ? a[c] * rounded(dtype, 1 / b[0]) : a[0] / b[0];
    default:
        abort();
    }
}

void apply_binary(rst_binary_op op, rst_dtype dtype, char *to, const char *a, const char *b) {
    int bytes = (int)RST_DTYPE_SIZE(dtype);
    if (!is_floating(dtype)) {
        wide i = load_integer(dtype, a), j = load_integer(dtype, b);
        if (is_comparison(op))
            *to = (char)compare_integers(op, i, j);
        else
            store_integer(dtype, to, binary_integer(op, 8 * bytes, i, j));
        return;
    }
    double x[2] = {0}, y[2] = {0};
    for (int c = 0; c < components(dtype); c++) {
        x[c] = load_float(dtype, a, c);
        y[c] = load_float(dtype, b, c);
    }
    bool less = x[0]<y[0], greater = x[0]> y[0];
    if (is_comparison(op))
        *to = (char)holds(op, less, x[0] == y[0] && x[1] == y[1], greater);
    else if (op == RST_BINARY_MINIMUM || op == RST_BINARY_MAXIMUM)
        memmove(to, isnan(x[0]) || (op == RST_BINARY_MINIMUM ? less : greater) ? a : b,
                (size_t)bytes);
    else
        for (int c = 0; c < components(dtype); c++)
            store_float(dtype, to, c, binary_float(op, dtype, x, y, c));
}

void combine(rst_dtype dtype, rst_op op, char *to, const char *from) {
    static const rst_binary_op operations[] = {[RST_OP_ADD] = RST_BINARY_ADD,
                                               [RST_OP_MULTIPLY] = RST_BINARY_MULTIPLY,
                                               [RST_OP_MIN] = RST_BINARY_MINIMUM,
                                               [RST_OP_MAX] = RST_BINARY_MAXIMUM};
    if (op == RST_OP_SET) {
        memcpy(to, from, (size_t)RST_DTYPE_SIZE(dtype));
        return;
    }
    bool picks_float = op >= RST_OP_MIN && is_floating(dtype);
    /* Of 0 and -0, a 2-byte float keeps the old one, as NumPy's float16 does. */
    if (picks_float && RST_DTYPE_SIZE(dtype) == 2 &&
        load_float(dtype, to, 0) == load_float(dtype, from, 0))
        return;
    apply_binary(operations[op], dtype, to, to, from);
    if (picks_float)
        store_float(dtype, to, 0, load_float(dtype, to, 0));
}
