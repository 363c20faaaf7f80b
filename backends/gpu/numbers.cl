/* Arithmetic on the bits of numbers. With FLOAT64 defined, every number is made of float64. */

#ifdef FLOAT64
#define real double
#define COMBINE_KERNEL combine_float64

INLINE double to_real(ulong bits, uint number, uint bytes) {
    return as_double(bits);
}

INLINE ulong from_real(double value, uint number, uint bytes) {
    return as_ulong(value);
}
#else
#define real float
#define COMBINE_KERNEL combine

/* The conversions use integers, since devices may flush float16 denormals. A float32 has more than
 * twice the digits of either short type, so rounding to it first changes no result. */
INLINE float from_float16(uint bits) {
    uint sign = (bits & 0x8000) << 16;
    uint size = bits & 0x7fff;
    if (size < 0x400)
        return as_float(sign | as_uint((float)size * 0x1p-24f));
    return as_float(sign | ((size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000)));
}

/* bits / 2^shift, to the nearest, and to the even one on a tie. */
INLINE uint round_off(uint bits, uint shift) {
    return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

INLINE uint to_float16(uint bits) {
    uint sign = bits >> 16 & 0x8000;
    uint size = bits & 0x7fffffff;
    if (size > 0x7f800000)
        return sign | 0x7e00 | (size >> 13 & 0x3ff);
    if (size >= 0x38800000)
        return sign | min(round_off(size - 0x38000000, 13), 0x7c00u);
    return sign | round_off((size & 0x7fffff) | 0x800000, min(126 - (size >> 23), 25u));
}

INLINE float to_real(ulong bits, uint number, uint bytes) {
    if (bytes == 4)
        return as_float((uint)bits);
    return number == RST_NUMBER_BFLOAT ? as_float((uint)bits << 16) : from_float16(bits);
}

INLINE ulong from_real(float value, uint number, uint bytes) {
    uint bits = as_uint(value);
    if (bytes == 4)
        return bits;
    if (number != RST_NUMBER_BFLOAT)
        return to_float16(bits);
    return (bits & 0x7fffffff) > 0x7f800000 ? bits >> 16 | 0x40 : round_off(bits, 16);
}
#endif

INLINE bool is_integer(uint number) {
    return number == RST_NUMBER_INT || number == RST_NUMBER_UINT;
}

/* An integer's upper bits are left as they fall. */
INLINE ulong combine_integers(uint combine, uint number, uint bytes, ulong a, ulong b) {
    if (combine == RST_COMBINE_ADD)
        return a + b;
    if (combine == RST_COMBINE_MULTIPLY)
        return a * b;
    bool less = number == RST_NUMBER_INT ? extend_sign(a, bytes) < extend_sign(b, bytes) : a < b;
    return less == (combine == RST_COMBINE_MIN) ? a : b;
}

INLINE ulong combine_reals(uint combine, uint number, uint bytes, ulong a, ulong b) {
    real x = to_real(a, number, bytes);
    real y = to_real(b, number, bytes);
    return from_real(combine == RST_COMBINE_ADD ? x + y : x * y, number, bytes);
}

/* `bytes` is the size of a part. */
INLINE ulong2 combine_complex(uint combine, uint bytes, ulong2 a, ulong2 b) {
    real a_re = to_real(a.x, RST_NUMBER_FLOAT, bytes), a_im = to_real(a.y, RST_NUMBER_FLOAT, bytes);
    real b_re = to_real(b.x, RST_NUMBER_FLOAT, bytes), b_im = to_real(b.y, RST_NUMBER_FLOAT, bytes);
    real re = combine == RST_COMBINE_ADD ? a_re + b_re : a_re * b_re - a_im * b_im;
    real im = combine == RST_COMBINE_ADD ? a_im + b_im : a_re * b_im + a_im * b_re;
    return (ulong2)(from_real(re, RST_NUMBER_FLOAT, bytes), from_real(im, RST_NUMBER_FLOAT, bytes));
}

/* Whether the minimum or maximum of two floats is the later one. The first NaN stays. Of two
 * zeros, NumPy keeps the first in 2-byte types and the second in others. Integers do the comparing,
 * so denormals count on any device. */
INLINE bool later_wins(uint combine, uint number, uint bytes, ulong earlier, ulong later) {
    ulong sign = 1ul << (8 * bytes - 1);
    uint digits = bytes == 8 ? 52 : bytes == 4 ? 23 : number == RST_NUMBER_BFLOAT ? 7 : 10;
    long infinity = sign - (1ul << digits);
    long a = earlier & ~sign;
    long b = later & ~sign;
    if (a > infinity || b > infinity)
        return a <= infinity;
    a = earlier & sign ? -a : a;
    b = later & sign ? -b : b;
    if (a == b)
        return bytes > 2;
    return combine == RST_COMBINE_MIN ? b < a : b > a;
}
