/* A constant as one element of a dtype: exact, or rounded once. */
#include "base/utf8.h"
#include "text/arguments.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <restride/numbers.h>
#include <stdio.h>

enum { BIG_ENDIAN_HOST = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

static void reject_element(rsti_argument argument, rst_dtype dtype, rst_status status,
                           const char *why) {
    rsti_reject(argument.reader, argument.value->at, status, "%s: %s has %s that %s %s",
                argument.operation, argument.name, rsti_describe(argument.value), why,
                rsti_type_words(argument.reader->graph, dtype).text);
}

static void reject_conversion(rsti_argument argument, rst_dtype dtype) {
    rsti_reject(argument.reader, argument.value->at, RST_ERROR_TYPE,
                "%s: %s must be a constant for %s, not %s", argument.operation, argument.name,
                rsti_type_words(argument.reader->graph, dtype).text, rsti_describe(argument.value));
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
    rsti_integer integer = rsti_is_whole(value) ? value->integer : 0;
    if (value->kind == RSTI_VALUE_REAL) {
        bool is_huge = !(fabs(value->real) < 0x1p100);
        integer = is_huge ? (rsti_integer)1 << 100 : (rsti_integer)value->real;
        if (isnan(value->real) || (!is_huge && (double)integer != value->real))
            reject_element(argument, dtype, RST_ERROR_VALUE, "is not exact in");
    } else if (RST_DTYPE_KIND(dtype) == RST_KIND_TIME && is_text(value) &&
               rsti_spells(value, "NaT")) {
        integer = INT64_MIN;
    } else if (!rsti_is_whole(value)) {
        reject_conversion(argument, dtype);
    }
    rsti_integer low =
        RST_DTYPE_KIND(dtype) == RST_KIND_UINT ? 0 : -((rsti_integer)1 << (bits - 1));
    if (integer < low || integer >= low + ((rsti_integer)1 << bits))
        reject_element(argument, dtype, RST_ERROR_LIMIT, "does not fit");
    store_bits(out, bits / 8, (uint64_t)integer);
}

/* The value, rounded to odd, so that narrowing it further rounds only once. */
static float odd_float(const rsti_value *value) {
    if (!rsti_is_whole(value))
        return rst_odd_from_f64(value->real);
    rsti_natural size = value->integer < 0 ? -value->integer : value->integer;
    int scale = 0;
    for (; size >> 64; scale++)
        size = size >> 1 | (size & 1);
    return ldexpf(rst_odd_from_u64((uint64_t)size), scale) * (value->integer < 0 ? -1.0F : 1.0F);
}

static void store_long_double(const rsti_value *value, unsigned char *out) {
    long double number = rsti_is_whole(value) ? (long double)value->integer : value->real;
    size_t used = LDBL_MANT_DIG == 64 ? 10 : sizeof number; /* x87's has padding */
    memcpy(out, &number, used);
}

/* `value` is whole, or has its `real`. */
static void store_float(const rsti_value *value, rst_kind kind, size_t size, unsigned char *out) {
    bool is_whole = rsti_is_whole(value);
    if (size > sizeof(double))
        store_long_double(value, out);
    else if (size == sizeof(double))
        store_bits(out, size, rst_f64_bits(is_whole ? (double)value->integer : value->real));
    else if (size == sizeof(float))
        store_bits(out, size, rst_f32_bits(is_whole ? (float)value->integer : (float)value->real));
    else if (kind == RST_KIND_BFLOAT)
        store_bits(out, size, rst_bf16_from_f32(odd_float(value)));
    else if (kind == RST_KIND_FLOAT8_E4M3FN)
        store_bits(out, size, rst_e4m3_from_f32(odd_float(value)));
    else if (kind == RST_KIND_FLOAT8_E5M2)
        store_bits(out, size, rst_e5m2_from_f32(odd_float(value)));
    else
        store_bits(out, size, rst_f16_from_f32(odd_float(value)));
}

static void store_number(rsti_argument argument, rst_dtype dtype, unsigned char *out) {
    const rsti_value *value = argument.value;
    rst_kind kind = RST_DTYPE_KIND(dtype);
    size_t size = RST_DTYPE_SIZE(dtype) / (kind == RST_KIND_COMPLEX ? 2 : 1);
    if (value->kind == RSTI_VALUE_COMPLEX && kind == RST_KIND_COMPLEX) {
        store_float(value, kind, size, out);
        store_float(&(rsti_value){.kind = RSTI_VALUE_REAL, .real = value->imag}, kind, size,
                    out + size);
    } else if (!rsti_is_whole(value) && value->kind != RSTI_VALUE_REAL) {
        reject_conversion(argument, dtype);
    } else if (kind == RST_KIND_BOOL) {
        *out = rsti_is_whole(value) ? value->integer != 0 : value->real != 0;
    } else {
        store_float(value, kind, size, out);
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
