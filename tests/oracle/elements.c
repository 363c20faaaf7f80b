/* Elements to and from numbers, and so from one type to another. */
#include "oracle/elements.h"

#include <math.h>
#include <string.h>

/* A binary floating-point format. */
typedef struct format {
    int bytes, fraction_bits, bias;
    bool has_infinity; /* without it, only the largest pattern is NaN */
} format;

bool is_bool(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_BOOL;
}

bool is_integer(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT || RST_DTYPE_KIND(dtype) == RST_KIND_UINT;
}

bool is_complex(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_COMPLEX;
}

bool is_float8(rst_dtype dtype) {
    return dtype == RST_F8_E4M3FN || dtype == RST_F8_E5M2;
}

bool is_floating(rst_dtype dtype) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    return kind == RST_KIND_FLOAT || kind == RST_KIND_BFLOAT || is_complex(dtype) ||
           is_float8(dtype);
}

int components(rst_dtype dtype) {
    return is_complex(dtype) ? 2 : 1;
}

rst_dtype part_type(rst_dtype dtype) {
    if (!is_complex(dtype))
        return dtype;
    return RST_DTYPE(RST_KIND_FLOAT, RST_DTYPE_SIZE(dtype) / 2) | (dtype & RST_SWAPPED);
}

static format format_of(rst_dtype dtype) {
    switch (part_type(dtype) & ~RST_SWAPPED) {
    case RST_F8_E4M3FN:
        return (format){1, 3, 7, false};
    case RST_F8_E5M2:
        return (format){1, 2, 15, true};
    case RST_BF16:
        return (format){2, 7, 127, true};
    case RST_F16:
        return (format){2, 10, 15, true};
    case RST_F32:
        return (format){4, 23, 127, true};
    default:
        return (format){8, 52, 1023, true};
    }
}

int fraction_bits(rst_dtype dtype) {
    return format_of(dtype).fraction_bits;
}

wide lowest_integer(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT ? -((wide)1 << (8 * RST_DTYPE_SIZE(dtype) - 1))
                                                 : 0;
}

wide highest_integer(rst_dtype dtype) {
    return lowest_integer(dtype) + ((wide)1 << 8 * RST_DTYPE_SIZE(dtype)) - 1;
}

/* Where the k-th least significant byte is. */
static int byte_place(int k, int bytes, rst_dtype dtype) {
    bool swapped = dtype & RST_SWAPPED;
    return swapped == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) ? bytes - 1 - k : k;
}

static uint64_t load_bits(rst_dtype dtype, const char *from, int component) {
    int bytes = (int)RST_DTYPE_SIZE(dtype) / components(dtype);
    uint64_t bits = 0;
    for (int k = 0; k < bytes; k++)
        bits |= (uint64_t)(uint8_t)from[component * bytes + byte_place(k, bytes, dtype)] << 8 * k;
    return bits;
}

static void store_bits(rst_dtype dtype, char *to, int component, uint64_t bits) {
    int bytes = (int)RST_DTYPE_SIZE(dtype) / components(dtype);
    for (int k = 0; k < bytes; k++)
        to[component * bytes + byte_place(k, bytes, dtype)] = (char)(bits >> 8 * k);
}

wide load_integer(rst_dtype dtype, const char *from) {
    wide value = load_bits(dtype, from, 0);
    if (is_bool(dtype))
        return value != 0;
    return value > highest_integer(dtype) ? value + 2 * lowest_integer(dtype) : value;
}

void store_integer(rst_dtype dtype, char *to, wide value) {
    store_bits(dtype, to, 0, is_bool(dtype) ? value != 0 : (uint64_t)value);
}

static uint64_t sign_bit(format f) {
    return (uint64_t)1 << (8 * f.bytes - 1);
}

/* The least pattern that is no finite number. */
static uint64_t overflow(format f) {
    return sign_bit(f) - (f.has_infinity ? (uint64_t)1 << f.fraction_bits : 1);
}

/* No processor makes this one by itself, so it seldom hides a NaN that should keep its bits. */
static uint64_t any_nan(format f) {
    return sign_bit(f) - (f.fraction_bits > 3 ? 6 : 1);
}

static double decode(format f, uint64_t bits) {
    uint64_t size = bits % sign_bit(f), one = (uint64_t)1 << f.fraction_bits;
    int exponent = (int)(size / one);
    double magnitude = f.has_infinity && size == overflow(f) ? INFINITY : NAN;
    if (size < overflow(f))
        magnitude = ldexp((double)(exponent ? one + size % one : size),
                          (exponent ? exponent : 1) - f.bias - f.fraction_bits);
    return bits & sign_bit(f) ? -magnitude : magnitude;
}

static uint64_t beyond_range(format f, bool negative) {
    return f.has_infinity ? overflow(f) + (negative ? sign_bit(f) : 0) : any_nan(f);
}

/* The pattern nearest to magnitude * 2^scale, and on a tie the even one. */
static uint64_t nearest(format f, bool negative, uint64_t magnitude, int scale) {
    int exponent = magnitude ? 63 - __builtin_clzll(magnitude) + scale : 1 - f.bias;
    exponent = exponent < 1 - f.bias ? 1 - f.bias : exponent;
    int dropped = exponent - f.fraction_bits - scale;
    uint64_t kept = 0;
    if (magnitude && dropped <= 0) {
        kept = magnitude << -dropped;
    } else if (magnitude && dropped <= 64) {
        wide unit = (wide)1 << dropped, rest = magnitude & (unit - 1);
        kept = (uint64_t)((wide)magnitude >> dropped);
        kept += 2 * rest > unit || (2 * rest == unit && kept % 2 == 1);
    }
    /* The leading bit, and a carry out of it, add to the exponent. */
    uint64_t size = ((uint64_t)(exponent + f.bias - 1) << f.fraction_bits) + kept;
    return size < overflow(f) ? size + (negative ? sign_bit(f) : 0) : beyond_range(f, negative);
}

static uint64_t encode(format f, double value) {
    if (isnan(value))
        return any_nan(f);
    if (isinf(value))
        return beyond_range(f, value < 0);
    int scale;
    uint64_t magnitude = (uint64_t)(frexp(fabs(value), &scale) * 0x1p53);
    return nearest(f, signbit(value), magnitude, scale - 53);
}

double load_float(rst_dtype dtype, const char *from, int component) {
    return decode(format_of(dtype), load_bits(dtype, from, component));
}

void store_float(rst_dtype dtype, char *to, int component, double value) {
    store_bits(dtype, to, component, encode(format_of(dtype), value));
}

void reverse_bytes(rst_dtype dtype, char *to, const char *from) {
    for (int c = 0; c < components(dtype); c++)
        store_bits(dtype ^ RST_SWAPPED, to, c, load_bits(dtype, from, c));
}

static wide saturated(rst_dtype dtype, double value) {
    if (isnan(value))
        return 0;
    wide whole = (wide)fmax(fmin(value, 0x1p100), -0x1p100);
    wide low = lowest_integer(dtype), high = highest_integer(dtype);
    return whole < low ? low : whole > high ? high : whole;
}

static void convert_integer(rst_dtype dtype, char *to, wide value) {
    if (!is_floating(dtype)) {
        store_integer(dtype, to, value);
        return;
    }
    uint64_t magnitude = (uint64_t)(value < 0 ? -value : value);
    store_bits(dtype, to, 0, nearest(format_of(dtype), value < 0, magnitude, 0));
    if (is_complex(dtype))
        store_float(dtype, to, 1, 0);
}

void convert(rst_dtype to_type, char *to, rst_dtype from_type, const char *from) {
    if (to_type == from_type) {
        memmove(to, from, (size_t)RST_DTYPE_SIZE(to_type));
    } else if (to_type == (from_type ^ RST_SWAPPED)) {
        reverse_bytes(from_type, to, from);
    } else if (!is_floating(from_type)) {
        convert_integer(to_type, to, load_integer(from_type, from));
    } else if (!is_floating(to_type)) {
        double value = load_float(from_type, from, 0);
        store_integer(to_type, to, is_bool(to_type) ? value != 0 : saturated(to_type, value));
    } else {
        double imaginary = is_complex(from_type) ? load_float(from_type, from, 1) : 0;
        store_float(to_type, to, 0, load_float(from_type, from, 0));
        if (is_complex(to_type))
            store_float(to_type, to, 1, imaginary);
    }
}

bool has_any_nan(rst_dtype dtype, const char *element) {
    for (int c = 0; is_floating(dtype) && c < components(dtype); c++)
        if (load_bits(dtype, element, c) == any_nan(format_of(dtype)))
            return true;
    return false;
}

bool element_matches(rst_dtype dtype, const char *right, const char *found) {
    if (!is_floating(dtype))
        return memcmp(right, found, (size_t)RST_DTYPE_SIZE(dtype)) == 0;
    for (int c = 0; c < components(dtype); c++) {
        uint64_t bits = load_bits(dtype, right, c);
        bool is_open = bits == any_nan(format_of(dtype));
        if (is_open ? !isnan(load_float(dtype, found, c)) : bits != load_bits(dtype, found, c))
            return false;
    }
    return true;
}
