/* A constant as one element of a dtype: exact, or rounded once. */
#include "base/utf8.h"
#include "text/arguments.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { BIG_ENDIAN_HOST = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

static void reject_element(rsti_argument argument, rst_dtype dtype, rst_status status,
                           const char *why) {
    rsti_reject(argument.reader, argument.value->at, status, "%s: %s has %s that %s %s",
                argument.operation, argument.name, rsti_describe(argument.value), why,
                rsti_dtype_words(dtype).text);
}

static void reject_conversion(rsti_argument argument, rst_dtype dtype) {
    rsti_reject(argument.reader, argument.value->at, RST_ERROR_TYPE,
                "%s: %s must be a constant for %s, not %s", argument.operation, argument.name,
                rsti_dtype_words(dtype).text, rsti_describe(argument.value));
}

static bool is_whole(const rsti_value *value) {
    return value->kind == RSTI_VALUE_INTEGER || value->kind == RSTI_VALUE_BOOL;
}

static bool is_text(const rsti_value *value) {
    return value->kind == RSTI_VALUE_STRING || value->kind == RSTI_VALUE_BYTES;
}

static void store_bits(unsigned char *out, size_t size, uint64_t bits) {
    for (size_t k = 0; k < size; k++)
        out[BIG_ENDIAN_HOST ? size - 1 - k : k] = (unsigned char)(bits >> 8 * k);
}

static void store_integer(rsti_argument argument, rst_dtype dtype, unsigned char *out) {
    const rsti_value *value = argument.value;
    int bits = 8 * (int)RST_DTYPE_SIZE(dtype);
    rsti_integer integer = is_whole(value) ? value->integer : 0;
    if (value->kind == RSTI_VALUE_REAL) {
        bool is_huge = !(fabs(value->real) < 0x1p100);
        integer = is_huge ? (rsti_integer)1 << 100 : (rsti_integer)value->real;
        if (isnan(value->real) || (!is_huge && (double)integer != value->real))
            reject_element(argument, dtype, RST_ERROR_VALUE, "is not exact in");
    } else if (RST_DTYPE_KIND(dtype) == RST_KIND_TIME && is_text(value) &&
               rsti_spells(value, "NaT")) {
        integer = INT64_MIN;
    } else if (!is_whole(value)) {
        reject_conversion(argument, dtype);
    }
    rsti_integer low =
        RST_DTYPE_KIND(dtype) == RST_KIND_UINT ? 0 : -((rsti_integer)1 << (bits - 1));
    if (integer < low || integer >= low + ((rsti_integer)1 << bits))
        reject_element(argument, dtype, RST_ERROR_LIMIT, "does not fit");
    store_bits(out, bits / 8, (uint64_t)integer);
}

/* The bits of the IEEE number nearest to magnitude * 2^scale, ties to even, with no sign. */
static uint64_t round_to_format(rsti_natural magnitude, int scale, int fraction_bits,
                                int exponent_bits) {
    if (!magnitude)
        return 0;
    for (; !(magnitude >> RSTI_INTEGER_BITS); scale--)
        magnitude <<= 1;
    int bias = (1 << (exponent_bits - 1)) - 1;
    int exponent = scale + RSTI_INTEGER_BITS + bias;
    if (exponent > 2 * bias)
        return (uint64_t)(2 * bias + 1) << fraction_bits;
    int dropped = RSTI_INTEGER_BITS - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > RSTI_INTEGER_BITS + 1)
        return 0;
    rsti_natural half = (rsti_natural)1 << (dropped - 1);
    uint64_t kept = (uint64_t)((magnitude + half - 1 + (magnitude >> dropped & 1)) >> dropped);
    /* The leading bit, and a carry out of it, add to the exponent. */
    return kept + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << fraction_bits);
}

static void store_long_double(const rsti_value *value, unsigned char *out) {
    long double number = is_whole(value) ? (long double)value->integer : value->real;
    size_t used = LDBL_MANT_DIG == 64 ? 10 : sizeof number; /* x87's has padding */
    memcpy(out, &number, used);
}

/* `value` is whole, or has its `real`. */
static void store_float(const rsti_value *value, size_t size, bool is_bfloat, unsigned char *out) {
    if (size > sizeof(double)) {
        store_long_double(value, out);
        return;
    }
    int exponent_bits = size == 8 ? 11 : size == 4 || is_bfloat ? 8 : 5;
    int fraction_bits = 8 * (int)size - 1 - exponent_bits;
    bool negative = is_whole(value) ? value->integer < 0 : signbit(value->real);
    uint64_t bits = ((UINT64_C(1) << exponent_bits) - 1) << fraction_bits;
    if (is_whole(value)) {
        bits = round_to_format(negative ? -value->integer : value->integer, 0, fraction_bits,
                               exponent_bits);
    } else if (isnan(value->real)) {
        bits |= UINT64_C(1) << (fraction_bits - 1);
    } else if (!isinf(value->real)) {
        int scale;
        uint64_t magnitude = (uint64_t)ldexp(frexp(fabs(value->real), &scale), DBL_MANT_DIG);
        bits = round_to_format(magnitude, scale - DBL_MANT_DIG, fraction_bits, exponent_bits);
    }
    store_bits(out, size, bits | (uint64_t)negative << (8 * size - 1));
}

static void store_number(rsti_argument argument, rst_dtype dtype, unsigned char *out) {
    const rsti_value *value = argument.value;
    rst_kind kind = RST_DTYPE_KIND(dtype);
    size_t size = RST_DTYPE_SIZE(dtype) / (kind == RST_KIND_COMPLEX ? 2 : 1);
    if (value->kind == RSTI_VALUE_IMAGINARY && kind == RST_KIND_COMPLEX) {
        /* Python's -1j has a real part of -0.0. */
        rsti_value zero = {.kind = RSTI_VALUE_REAL, .real = copysign(0.0, value->real)};
        store_float(&zero, size, false, out);
        store_float(value, size, false, out + size);
    } else if (!is_whole(value) && value->kind != RSTI_VALUE_REAL) {
        reject_conversion(argument, dtype);
    } else if (kind == RST_KIND_BOOL) {
        *out = is_whole(value) ? value->integer != 0 : value->real != 0;
    } else {
        store_float(value, size, kind == RST_KIND_BFLOAT, out);
    }
}

static void store_text(rsti_argument argument, rst_dtype dtype, unsigned char *out) {
    rsti_value text = *argument.value;
    char digits[24];
    bool is_opaque = RST_DTYPE_KIND(dtype) == RST_KIND_OPAQUE;
    if (text.kind == RSTI_VALUE_INTEGER && is_opaque && !text.integer)
        return;
    if (text.kind == RSTI_VALUE_INTEGER && !is_opaque) { /* NumPy spells it out */
        text.text.length =
            snprintf(digits, sizeof digits, "%" PRId64, rsti_as_integer(argument, 0));
        text.text.bytes = digits;
    } else if (is_opaque ? text.kind != RSTI_VALUE_BYTES : !is_text(&text)) {
        reject_conversion(argument, dtype);
        return;
    }
    size_t unit = RST_DTYPE_KIND(dtype) == RST_KIND_UNICODE ? 4 : 1;
    const unsigned char *next = (const unsigned char *)text.text.bytes;
    const unsigned char *end = next + text.text.length;
    bool only_ascii = (text.kind == RSTI_VALUE_STRING) != (unit == 4);
    for (size_t used = 0; next < end && !argument.reader->failed; used += unit) {
        int32_t code = text.kind == RSTI_VALUE_STRING ? rsti_read_utf8(&next) : *next++;
        if (code < 0 || (only_ascii && code >= 0x80))
            reject_element(argument, dtype, RST_ERROR_VALUE, "cannot be encoded as");
        else if (used == (size_t)RST_DTYPE_SIZE(dtype))
            reject_element(argument, dtype, RST_ERROR_VALUE, "is too long for");
        else
            store_bits(out + used, unit, code);
    }
}

static void swap_units(unsigned char *bytes, size_t size, size_t unit) {
    for (unsigned char *end = bytes + size; bytes < end; bytes += unit)
        for (size_t low = 0, high = unit - 1; low < high; low++, high--) {
            unsigned char byte = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = byte;
        }
}

void rsti_as_element(rsti_argument argument, rst_dtype dtype, unsigned char *element) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    size_t size = RST_DTYPE_SIZE(dtype);
    size_t unit = kind == RST_KIND_COMPLEX ? size / 2 : size;
    memset(element, 0, size);
    if (kind == RST_KIND_INT || kind == RST_KIND_UINT || kind == RST_KIND_TIME) {
        store_integer(argument, dtype, element);
    } else if (kind == RST_KIND_OPAQUE || kind == RST_KIND_BYTES || kind == RST_KIND_UNICODE) {
        store_text(argument, dtype, element);
        unit = kind == RST_KIND_UNICODE ? 4 : 1;
    } else {
        store_number(argument, dtype, element);
    }
    if (dtype & RST_SWAPPED)
        swap_units(element, size, unit);
}
