/* Rounding to float32 that asks nothing of the device. OpenCL lets a float32 quotient be 2.5 units
 * off, unless both the device and the build's options say otherwise. And a scalar from Python is a
 * float64, which many GPUs lack. */

enum { INFINITE = 0x7f800000 };

/* `digits` has 26 bits, of which the last is set if any that follow are. */
INLINE uint round_digits(uint digits, int exponent, bool to_odd) {
    uint dropped = 2 + min(max(1 - exponent, 0), 26);
    uint kept = digits >> dropped;
    kept = to_odd ? kept | (kept << dropped != digits)
                  : (digits + (1u << (dropped - 1)) - 1 + (kept & 1)) >> dropped;
    return exponent >= 255 ? INFINITE : (max(exponent - 1, 0) << 23) + kept;
}

INLINE uint round_float64(ulong bits, bool to_odd) {
    int exponent = bits >> 52 & 0x7ff;
    ulong fraction = bits << 12 >> 12;
    uint digits = (exponent != 0) << 25 | (uint)(fraction >> 27) | (fraction << 37 != 0);
    uint size = exponent == 0x7ff && fraction ? 0x7fc00000
                                              : round_digits(digits, exponent - 1023 + 127, to_odd);
    return size | ((uint)(bits >> 32) & 0x80000000);
}

/* The 24 digits of a finite number that is not 0, and its biased exponent. */
INLINE int2 split_float(uint size) {
    uint digits = size < 0x800000 ? size << 1 : (size & 0x7fffff) | 0x800000;
    int missing = clz(digits) - 8;
    return (int2)(digits << missing, (int)(size >> 23) - missing);
}

/* The bits of a / b, for any numbers without a sign. It is a real call, since Debian 12's Intel
 * compiler gives a kernel without one 32 work-items a thread on Xe-HPC, and then spills. */
static __attribute__((noinline)) uint divide_in_integers(uint a, uint b) {
    if (a - 1 >= INFINITE - 1 || b - 1 >= INFINITE - 1) {
        if (a > INFINITE || b > INFINITE || a == b)
            return 0x7fc00000;
        return a == INFINITE || b == 0 ? INFINITE : 0;
    }
    int2 top = split_float(a), bottom = split_float(b);
    int is_less = top.x < bottom.x;
    int exponent = top.y - bottom.y + 127 - is_less;
    int rest = top.x << is_less;
    uint digits = 0;
#pragma unroll 1
    for (int place = 0; place < 25; place++) {
        digits = 2 * digits + (rest >= bottom.x);
        rest = 2 * (rest >= bottom.x ? rest - bottom.x : rest);
    }
    return round_digits(2 * digits + (rest != 0), exponent, false);
}

/* For numbers from 2^-40 to 2^40, where nothing below underflows. One step of Newton's method gives
 * one of the two floats around the quotient. Its remainder is then exact, and the nearer float has
 * the smaller one: a quotient is never halfway. */
INLINE uint divide_in_floats(float a, float b) {
    float reciprocal = 1 / b;
    float quotient = a * reciprocal;
    quotient = fma(fma(-quotient, b, a), reciprocal, quotient);
    float rest = fma(-quotient, b, a);
    uint other = as_uint(quotient) + (rest > 0 ? 1 : -1);
    return rst_abs_f32(fma(-as_float(other), b, a)) < rst_abs_f32(rest) ? other : as_uint(quotient);
}

INLINE float divide_f32(float a, float b) {
    uint top = as_uint(a) & 0x7fffffff, bottom = as_uint(b) & 0x7fffffff;
    const uint low = (127 - 40) << 23, range = 80 << 23;
    uint size = top - low < range && bottom - low < range
                    ? divide_in_floats(as_float(top), as_float(bottom))
                    : divide_in_integers(top, bottom);
    return as_float(size | ((as_uint(a) ^ as_uint(b)) & 0x80000000));
}

#define divide_f64(a, b) ((a) / (b))
