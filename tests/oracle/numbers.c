/* Elements as numbers: any width and byte order, with rounding spelled out in double precision. */
#include "oracle/evaluate.h"

#include <math.h>

/* A binary floating-point format. */
typedef struct format {
    int bytes, fraction_bits, bias;
    bool swapped;
} format;

bool is_integer(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT || RST_DTYPE_KIND(dtype) == RST_KIND_UINT;
}

bool is_floating(rst_dtype dtype) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    return kind == RST_KIND_FLOAT || kind == RST_KIND_BFLOAT || kind == RST_KIND_COMPLEX;
}

static int components(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_COMPLEX ? 2 : 1;
}

static format format_of(rst_dtype dtype) {
    int bytes = (int)RST_DTYPE_SIZE(dtype) / components(dtype);
    bool swapped = dtype & RST_SWAPPED;
    if (RST_DTYPE_KIND(dtype) == RST_KIND_BFLOAT)
        return (format){2, 7, 127, swapped};
    if (bytes == 2)
        return (format){2, 10, 15, swapped};
    return bytes == 4 ? (format){4, 23, 127, swapped} : (format){bytes, 52, 1023, swapped};
}

/* Where the k-th least significant byte is. */
static int byte_place(int k, int bytes, bool swapped) {
    return swapped == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) ? bytes - 1 - k : k;
}

static uint64_t load_bits(const char *from, int bytes, bool swapped) {
    uint64_t bits = 0;
    for (int k = 0; k < bytes; k++)
        bits |= (uint64_t)(unsigned char)from[byte_place(k, bytes, swapped)] << 8 * k;
    return bits;
}

static void store_bits(char *to, int bytes, bool swapped, uint64_t bits) {
    for (int k = 0; k < bytes; k++)
        to[byte_place(k, bytes, swapped)] = (char)(bits >> 8 * k);
}

static wide load_integer(rst_dtype dtype, const char *from) {
    int bytes = (int)RST_DTYPE_SIZE(dtype);
    wide value = load_bits(from, bytes, dtype & RST_SWAPPED), range = (wide)1 << 8 * bytes;
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT && value >= range / 2 ? value - range : value;
}

static void store_integer(rst_dtype dtype, char *to, uint64_t bits) {
    store_bits(to, (int)RST_DTYPE_SIZE(dtype), dtype & RST_SWAPPED, bits);
}

wide integer_at(const oracle_array *x, int64_t position) {
    return load_integer(x->dtype, x->data + position * x->width);
}

void oracle_set_integer(oracle_array *x, int64_t position, int64_t value) {
    store_integer(x->dtype, x->data + position * x->width, (uint64_t)value);
}

const char *integer_text(oracle_chain *chain, wide value) {
    return oracle_text(chain, "%s%" PRIu64, value < 0 ? "-" : "",
                       (uint64_t)(value < 0 ? -value : value));
}

int64_t integer_within(rst_dtype dtype, int64_t value) {
    wide range = (wide)1 << 8 * RST_DTYPE_SIZE(dtype);
    wide low = RST_DTYPE_KIND(dtype) == RST_KIND_INT ? -range / 2 : 0, high = low + range - 1;
    return (int64_t)(value < low ? low : value > high ? high : value);
}

static double decode(format f, uint64_t bits) {
    uint64_t one = (uint64_t)1 << f.fraction_bits, fraction = bits % one;
    int exponent = (int)(bits / one % (uint64_t)(2 * f.bias + 2));
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent <= 2 * f.bias)
        magnitude = ldexp((double)(exponent ? one + fraction : fraction),
                          (exponent ? exponent : 1) - f.bias - f.fraction_bits);
    return bits >> (8 * f.bytes - 1) ? -magnitude : magnitude;
}

/* Rounds to nearest, ties to even. */
static uint64_t encode(format f, double value) {
    uint64_t one = (uint64_t)1 << f.fraction_bits, infinity = one * (uint64_t)(2 * f.bias + 1);
    uint64_t sign = (uint64_t)(signbit(value) != 0) << (8 * f.bytes - 1);
    if (isnan(value))
        return infinity + one / 2;
    if (isinf(value) || value == 0)
        return sign + (value == 0 ? 0 : infinity);
    int exponent = (int)larger(ilogb(value), 1 - f.bias);
    uint64_t significand = (uint64_t)nearbyint(ldexp(fabs(value), f.fraction_bits - exponent));
    uint64_t bits = one * (uint64_t)(exponent + f.bias - 1) + significand;
    return sign + (bits < infinity ? bits : infinity);
}

static double load_float(format f, const char *from, int component) {
    return decode(f, load_bits(from + component * f.bytes, f.bytes, f.swapped));
}

static void store_float(format f, char *to, int component, double value) {
    store_bits(to + component * f.bytes, f.bytes, f.swapped, encode(f, value));
}

static double random_float(oracle_chain *chain) {
    static const double rare[] = {NAN, INFINITY, -INFINITY, 0, 65504, 0x1p-14};
    random_state *random = &chain->random;
    if (chain->floats == ORACLE_WHOLE)
        return (double)random_between(random, -3, 3);
    if (random_one_in(random, 100))
        return RANDOM_ITEM(random, rare);
    return ldexp((double)(int64_t)random_bits(random), -62);
}

static uint64_t random_index(random_state *random, rst_dtype dtype, oracle_domain domain) {
    static const int64_t extremes[] = {INT64_MIN, INT64_MIN + 1, INT64_MAX,   INT32_MIN,  INT32_MAX,
                                       -1,        UINT32_MAX,    0x100000000, 0x100000001};
    if (domain.stray && random_one_in(random, 8))
        return random_one_in(random, 2) ? (uint64_t)RANDOM_ITEM(random, extremes)
                                        : random_bits(random);
    int64_t reach = domain.stray && random_one_in(random, 2) ? 3 * domain.length : domain.length;
    int64_t low = random_one_in(random, 2) ? integer_within(dtype, -reach) : 0;
    return (uint64_t)random_between(random, low, integer_within(dtype, reach - 1));
}

void random_element(oracle_chain *chain, rst_dtype dtype, oracle_domain domain, char *element) {
    if (domain.length > 0)
        store_integer(dtype, element, random_index(&chain->random, dtype, domain));
    else if (is_floating(dtype) && chain->floats != ORACLE_BITS)
        for (int c = 0; c < components(dtype); c++)
            store_float(format_of(dtype), element, c, random_float(chain));
    else
        random_bytes(&chain->random, element, (size_t)RST_DTYPE_SIZE(dtype));
}

static uint64_t combine_integers(rst_op op, wide a, wide b) {
    if (op == RST_OP_ADD)
        return (uint64_t)(a + b);
    if (op == RST_OP_MULTIPLY)
        return (uint64_t)a * (uint64_t)b;
    return (uint64_t)((op == RST_OP_MIN) == (a < b) ? a : b);
}

/* A double has over twice the digits of the narrower formats, so rounding twice does no harm. */
static double combine_floats(format f, rst_op op, double a, double b) {
    if (op == RST_OP_ADD || op == RST_OP_MULTIPLY)
        return decode(f, encode(f, op == RST_OP_ADD ? a + b : a * b));
    if (isnan(a) || isnan(b))
        return NAN;
    return (op == RST_OP_MIN) == (a < b) ? a : b;
}

static void multiply_complex(format f, char *to, const char *from) {
    double products[2][2];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            products[i][j] =
                combine_floats(f, RST_OP_MULTIPLY, load_float(f, to, i), load_float(f, from, j));
    store_float(f, to, 0, products[0][0] - products[1][1]);
    store_float(f, to, 1, products[0][1] + products[1][0]);
}

void combine(rst_dtype dtype, rst_op op, char *to, const char *from) {
    format f = format_of(dtype);
    if (op == RST_OP_SET)
        memcpy(to, from, (size_t)RST_DTYPE_SIZE(dtype));
    else if (is_integer(dtype))
        store_integer(dtype, to,
                      combine_integers(op, load_integer(dtype, to), load_integer(dtype, from)));
    else if (components(dtype) == 2 && op == RST_OP_MULTIPLY)
        multiply_complex(f, to, from);
    else
        for (int c = 0; c < components(dtype); c++)
            store_float(f, to, c,
                        combine_floats(f, op, load_float(f, to, c), load_float(f, from, c)));
}

bool same_number(rst_dtype dtype, const char *a, const char *b) {
    for (int c = 0; c < components(dtype); c++) {
        double x = load_float(format_of(dtype), a, c), y = load_float(format_of(dtype), b, c);
        if (x != y && !(isnan(x) && isnan(y)))
            return false;
    }
    return true;
}

double whole_magnitude(rst_dtype dtype, const char *element) {
    double sum = 0;
    for (int c = 0; c < components(dtype); c++) {
        double value = load_float(format_of(dtype), element, c);
        sum += value == floor(value) ? fabs(value) : INFINITY;
    }
    return sum;
}

double exact_limit(rst_dtype dtype) {
    return ldexp(1, format_of(dtype).fraction_bits);
}
