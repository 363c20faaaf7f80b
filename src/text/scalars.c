/* Arithmetic on two numbers, as Python does it. */
#include "text/reader.h"

#include <math.h>

static const rsti_integer too_large = (rsti_integer)1 << RSTI_INTEGER_BITS;

static rsti_natural magnitude(rsti_integer a) {
    return a < 0 ? -a : a;
}

/* Anything beyond the limit comes out as `too_large`. */
static rsti_integer multiply(rsti_integer a, rsti_integer b) {
    rsti_natural size;
    if (__builtin_mul_overflow(magnitude(a), magnitude(b), &size) || size >= magnitude(too_large))
        return too_large;
    return a * b;
}

/* a / b, rounded once: long division to 62 bits, the last of which tells if anything is left. */
static double divide(rsti_integer a, rsti_integer b) {
    rsti_natural rest = magnitude(a), divisor = magnitude(b);
    int scale = 0;
    for (; rest && rest < divisor; scale--)
        rest <<= 1;
    for (; rest >= 2 * divisor; scale++)
        divisor <<= 1;
    int64_t bits = 0;
    for (int k = 0; k < 62; k++, rest <<= 1) {
        bits = 2 * bits + (rest >= divisor);
        rest -= bits & 1 ? divisor : 0;
    }
    return ldexp((double)(bits | (rest != 0)), scale - 61) * ((a < 0) != (b < 0) ? -1 : 1);
}

/* A divisor is not 0, nor a shift negative. */
static rsti_integer of_integers(rst_binary_op op, rsti_integer a, rsti_integer b) {
    int shift = b > 0 && b < RSTI_INTEGER_BITS ? (int)b : b ? RSTI_INTEGER_BITS : 0;
    switch (op) {
    case RST_BINARY_ADD:
        return a + b;
    case RST_BINARY_SUBTRACT:
        return a - b;
    case RST_BINARY_MULTIPLY:
        return multiply(a, b);
    case RST_BINARY_FLOOR_DIVIDE:
        return a / b - (a % b && (a < 0) != (b < 0));
    case RST_BINARY_REMAINDER:
        return a % b + (a % b && (a < 0) != (b < 0) ? b : 0);
    case RST_BINARY_AND:
        return a & b;
    case RST_BINARY_OR:
        return a | b;
    case RST_BINARY_XOR:
        return a ^ b;
    case RST_BINARY_SHIFT_LEFT:
        return multiply(a, (rsti_integer)1 << shift);
    default:
        return a >> shift;
    }
}

/* With both parts set. */
static rsti_value inexact(const rsti_value *value) {
    if (!rsti_is_whole(value))
        return *value;
    return (rsti_value){.kind = RSTI_VALUE_REAL, .at = value->at, .real = (double)value->integer};
}

static rsti_value of_floats(rst_binary_op op, rsti_value a, rsti_value b) {
    rsti_value c = {.kind = a.kind > b.kind ? a.kind : b.kind, .at = a.at};
    bool is_complex = c.kind == RSTI_VALUE_COMPLEX;
    if (op == RST_BINARY_ADD || op == RST_BINARY_SUBTRACT) {
        c.real = op == RST_BINARY_ADD ? a.real + b.real : a.real - b.real;
        c.imag = op == RST_BINARY_ADD ? a.imag + b.imag : a.imag - b.imag;
    } else if (op == RST_BINARY_MULTIPLY) {
        c.real = a.real * b.real - a.imag * b.imag;
        c.imag = is_complex ? a.real * b.imag + a.imag * b.real : 0;
    } else {
        c.real = a.real / b.real;
        c.imag = is_complex ? a.imag / b.real : 0;
    }
    return c;
}

/* Exactly, although an integer may be no double. */
static bool compare(rst_binary_op op, const rsti_value *left, const rsti_value *right) {
    rsti_value a = inexact(left), b = inexact(right);
    bool less = a.real<b.real, greater = a.real> b.real;
    bool equal = a.real == b.real && a.imag == b.imag;
    if (equal && (rsti_is_whole(left) || rsti_is_whole(right))) {
        rsti_integer i = rsti_is_whole(left) ? left->integer : (rsti_integer)a.real;
        rsti_integer j = rsti_is_whole(right) ? right->integer : (rsti_integer)b.real;
        less = i<j, greater = i> j, equal = i == j;
    }
    if (op == RST_BINARY_EQUAL || op == RST_BINARY_NOT_EQUAL)
        return equal == (op == RST_BINARY_EQUAL);
    if (op == RST_BINARY_LESS || op == RST_BINARY_GREATER)
        return op == RST_BINARY_LESS ? less : greater;
    return equal || (op == RST_BINARY_LESS_EQUAL ? less : greater);
}

static bool is_defined(rsti_reader *reader, rst_binary_op op, const rsti_value *left,
                       const rsti_value *right) {
    const rsti_value *widest = left->kind > right->kind ? left : right;
    bool needs_integers = op >= RST_BINARY_FLOOR_DIVIDE && op <= RST_BINARY_SHIFT_RIGHT;
    bool needs_order = op >= RST_BINARY_LESS && op <= RST_BINARY_GREATER_EQUAL;
    bool divides = op >= RST_BINARY_DIVIDE && op <= RST_BINARY_REMAINDER;
    if (needs_integers ? !rsti_is_whole(widest) : needs_order && widest->kind == RSTI_VALUE_COMPLEX)
        rsti_reject(reader, widest->at, RST_ERROR_TYPE, "there is no '%s' for %s",
                    rsti_operators[op].sign, rsti_describe(widest));
    else if (divides && right->kind == RSTI_VALUE_COMPLEX)
        rsti_reject(reader, right->at, RST_ERROR_TYPE, "a complex divisor is not in the language");
    else if (divides && inexact(right).real == 0)
        rsti_reject(reader, right->at, RST_ERROR_VALUE, "division by zero");
    else if ((op == RST_BINARY_SHIFT_LEFT || op == RST_BINARY_SHIFT_RIGHT) && right->integer < 0)
        rsti_reject(reader, right->at, RST_ERROR_VALUE, "a shift by a negative count");
    return !reader->failed;
}

void rsti_calculate(rsti_reader *reader, rst_binary_op op, rsti_value *left,
                    const rsti_value *right) {
    uint32_t at = left->at;
    if (!is_defined(reader, op, left, right))
        return;
    if (op >= RST_BINARY_LESS) {
        *left =
            (rsti_value){.kind = RSTI_VALUE_BOOL, .at = at, .integer = compare(op, left, right)};
    } else if (!rsti_is_whole(left) || !rsti_is_whole(right)) {
        *left = of_floats(op, inexact(left), inexact(right));
    } else if (op == RST_BINARY_DIVIDE) {
        *left = (rsti_value){
            .kind = RSTI_VALUE_REAL, .at = at, .real = divide(left->integer, right->integer)};
    } else {
        left->integer = of_integers(op, left->integer, right->integer);
        if (op < RST_BINARY_AND || op > RST_BINARY_XOR || right->kind != RSTI_VALUE_BOOL)
            left->kind = RSTI_VALUE_INTEGER;
        if (magnitude(left->integer) >= magnitude(too_large))
            rsti_reject(reader, at, RST_ERROR_LIMIT, "the result is above the limit of %d bits",
                        RSTI_INTEGER_BITS);
    }
}
