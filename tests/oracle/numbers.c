/* The numbers in arrays: reading them, and drawing random ones. */
#include "oracle/evaluate.h"

#include <math.h>

wide integer_at(const oracle_array *x, int64_t position) {
    return load_integer(x->dtype, x->data + position * x->width);
}

void oracle_set_integer(oracle_array *x, int64_t position, int64_t value) {
    store_integer(x->dtype, x->data + position * x->width, value);
}

const char *integer_text(oracle_chain *chain, wide value) {
    return oracle_text(chain, "%s%" PRIu64, value < 0 ? "-" : "",
                       (uint64_t)(value < 0 ? -value : value));
}

int64_t integer_within(rst_dtype dtype, int64_t value) {
    wide low = lowest_integer(dtype), high = highest_integer(dtype);
    return (int64_t)(value < low ? low : value > high ? high : value);
}

/* Near a tie of some narrower format, or near the end of some type's range. */
static double hard_float(random_state *random) {
    static const double ends[] = {0,         0.5,        1,          1.5,      2.5,      127,
                                  128,       255,        256,        448,      464,      32767,
                                  32768,     57344,      61440,      65504,    65520,    65535,
                                  0x1p23,    0x1p24,     0x1p31,     0x1p32,   0x1p52,   0x1p63,
                                  0x1p64,    0x1p128,    0x1p-9,     0x1p-10,  0x1p-14,  0x1p-17,
                                  0x1p-24,   0x1p-25,    0x1p-126,   0x1p-134, 0x1p-149, 0x1p-150,
                                  0x1p-1074, 0x1.ffp127, 0x1.fp1023, INFINITY, NAN};
    static const int digits[] = {2, 3, 7, 10, 23};
    static const double nudges[] = {0, 0, 0, 0x1p-52, -0x1p-53, 0x1p-23, -0x1p-24, 0x1p-10};
    double value = RANDOM_ITEM(random, ends);
    if (random_one_in(random, 2)) {
        int kept = RANDOM_ITEM(random, digits);
        double tie = (double)random_between(random, 1 << kept, (2 << kept) - 1) + 0.5;
        value = ldexp(tie, (int)random_between(random, -12, 12) - kept);
    }
    value += isfinite(value) ? value * RANDOM_ITEM(random, nudges) : 0;
    return random_one_in(random, 2) ? -value : value;
}

/* Small, at the ends of a range, or near a tie of some float. */
static wide hard_integer(random_state *random, rst_dtype dtype) {
    static const int digits[] = {3, 4, 8, 11, 24, 53};
    int width = 8 * (int)RST_DTYPE_SIZE(dtype), top = (int)random_between(random, 0, width);
    wide value = (wide)1 << top, nudge = random_between(random, -1, 1);
    if (random_one_in(random, 3))
        return random_between(random, -3, random_one_in(random, 2) ? 3 : width + 1);
    if (random_one_in(random, 3))
        value = lowest_integer(dtype);
    else if (random_one_in(random, 2))
        value += (value >> RANDOM_ITEM(random, digits)) * (random_one_in(random, 2) ? 1 : 3);
    return random_one_in(random, 3) ? nudge - value : nudge + value;
}

static double random_float(oracle_chain *chain) {
    static const double rare[] = {NAN, INFINITY, -INFINITY, 0, 65504, 0x1p-14};
    random_state *random = &chain->random;
    if (chain->floats == ORACLE_WHOLE)
        return (double)random_between(random, -3, 3);
    if (chain->floats == ORACLE_HARD && random_one_in(random, 2))
        return hard_float(random);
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
    random_state *random = &chain->random;
    bool is_raw = chain->floats == ORACLE_HARD
                      ? random_one_in(random, 5)
                      : chain->floats == ORACLE_BITS || !is_floating(dtype);
    if (domain.length > 0)
        store_integer(dtype, element, random_index(random, dtype, domain));
    else if (is_bool(dtype))
        *element = (char)random_one_in(random, 2);
    else if (!is_raw && is_floating(dtype))
        for (int c = 0; c < components(dtype); c++)
            store_float(dtype, element, c, random_float(chain));
    else if (!is_raw && is_integer(dtype))
        store_integer(dtype, element, hard_integer(random, dtype));
    else
        random_bytes(random, element, (size_t)RST_DTYPE_SIZE(dtype));
}

bool same_number(rst_dtype dtype, const char *a, const char *b) {
    for (int c = 0; c < components(dtype); c++) {
        double x = load_float(dtype, a, c), y = load_float(dtype, b, c);
        if (x != y && !(isnan(x) && isnan(y)))
            return false;
    }
    return true;
}

double whole_magnitude(rst_dtype dtype, const char *element) {
    double sum = 0;
    for (int c = 0; c < components(dtype); c++) {
        double value = load_float(dtype, element, c);
        sum += value == floor(value) ? fabs(value) : INFINITY;
    }
    return sum;
}

double exact_limit(rst_dtype dtype) {
    return ldexp(1, fraction_bits(dtype));
}
