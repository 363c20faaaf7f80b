/* Each way to combine one number into another, rounded as NumPy's ufunc.at rounds it. The code has
 * no branches, so that loops over it vectorise. */
#ifndef RESTRIDE_CPU_INDEXED_NUMBERS_H
#define RESTRIDE_CPU_INDEXED_NUMBERS_H

#include "cpu/indexed/common.h"

typedef struct rsti_cpu_complex32 {
    float real, imaginary;
} rsti_cpu_complex32;

typedef struct rsti_cpu_complex64 {
    double real, imaginary;
} rsti_cpu_complex64;

RSTI_CPU_TEMPLATE float rsti_float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

RSTI_CPU_TEMPLATE uint32_t rsti_bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A conditional expression would stop vectorisation wherever one side does float arithmetic. */
RSTI_CPU_TEMPLATE uint32_t rsti_pick(bool first, uint32_t a, uint32_t b) {
    uint32_t mask = 0U - first;
    return (a & mask) | (b & ~mask);
}

RSTI_CPU_TEMPLATE float rsti_from_half(uint16_t half) {
    int32_t magnitude = half & 0x7fff;
    uint32_t normal = ((uint32_t)magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    uint32_t small = rsti_bits_of((float)magnitude * 0x1p-24F);
    return rsti_float_of(rsti_pick(magnitude < 0x400, small, normal) | (half & 0x8000U) << 16);
}

RSTI_CPU_TEMPLATE uint16_t rsti_to_half(float value) {
    uint32_t bits = rsti_bits_of(value), magnitude = bits & 0x7fffffff;
    /* The last place of a float from 0.5 to 1 is that of a subnormal half, so the sum rounds. */
    uint32_t small = rsti_bits_of(rsti_float_of(magnitude) + 0.5F) - rsti_bits_of(0.5F);
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t special =
        rsti_pick(magnitude > 0x7f800000, 0x7e00 | (magnitude >> 13 & 0x3ff), 0x7c00);
    uint32_t finite = rsti_pick(magnitude < 113U << 23, small, normal);
    return (uint16_t)(rsti_pick(magnitude >= 143U << 23, special, finite) | (bits >> 16 & 0x8000));
}

RSTI_CPU_TEMPLATE float rsti_from_bfloat(uint16_t bfloat) {
    return rsti_float_of((uint32_t)bfloat << 16);
}

/* A NaN here was computed from bfloats, so its low half is zero and rounding leaves it a NaN. */
RSTI_CPU_TEMPLATE uint16_t rsti_to_bfloat(float value) {
    uint32_t bits = rsti_bits_of(value);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Through `volatile`, no compiler under any flags can fuse a product with the sum. */
#define RSTI_COMPLEX_PRODUCT(bits, part)                                                           \
    RSTI_CPU_TEMPLATE rsti_cpu_complex##bits rsti_product##bits(rsti_cpu_complex##bits a,          \
                                                                rsti_cpu_complex##bits b) {        \
        volatile part reals = a.real * b.real, imaginaries = a.imaginary * b.imaginary;            \
        volatile part left = a.real * b.imaginary, right = a.imaginary * b.real;                   \
        return (rsti_cpu_complex##bits){reals - imaginaries, left + right};                        \
    }
RSTI_COMPLEX_PRODUCT(32, float)
RSTI_COMPLEX_PRODUCT(64, double)

/* The lists below call X(name, type, what `a` becomes when `b` is combined into it). */

#define RSTI_INTEGER_OPERATIONS(X, bits)                                                           \
    X(add_int##bits, uint##bits##_t, (uint##bits##_t)(a + b))                                      \
    X(multiply_int##bits, uint##bits##_t, (uint##bits##_t)(1U * a * b))                            \
    X(min_int##bits, int##bits##_t, (a < b ? a : b))                                               \
    X(max_int##bits, int##bits##_t, (a > b ? a : b))                                               \
    X(min_uint##bits, uint##bits##_t, (a < b ? a : b))                                             \
    X(max_uint##bits, uint##bits##_t, (a > b ? a : b))

/* Of 0 and -0, NumPy takes the new one for float and double, and keeps the old one for half. */
#define RSTI_FLOAT_OPERATIONS(X, type)                                                             \
    X(add_##type, type, (a + b))                                                                   \
    X(multiply_##type, type, (a * b))                                                              \
    X(min_##type, type, (((a < b) | (a != a)) ? a : b))                                            \
    X(max_##type, type, (((a > b) | (a != a)) ? a : b))

#define RSTI_SHORT_FLOAT_OPERATIONS(X, name, widen)                                                \
    X(add_##name, uint16_t, rsti_to_##name(widen(a) + widen(b)))                                   \
    X(multiply_##name, uint16_t, rsti_to_##name(widen(a) * widen(b)))                              \
    X(min_##name, uint16_t,                                                                        \
      (uint16_t)rsti_pick((int)(widen(a) <= widen(b)) | (widen(a) != widen(a)), a, b))             \
    X(max_##name, uint16_t,                                                                        \
      (uint16_t)rsti_pick((int)(widen(a) >= widen(b)) | (widen(a) != widen(a)), a, b))

#define RSTI_COMPLEX_OPERATIONS(X, bits)                                                           \
    X(add_complex##bits, rsti_cpu_complex##bits,                                                   \
      ((rsti_cpu_complex##bits){a.real + b.real, a.imaginary + b.imaginary}))                      \
    X(multiply_complex##bits, rsti_cpu_complex##bits, rsti_product##bits(a, b))

#define RSTI_CPU_EACH_OPERATION(X)                                                                 \
    RSTI_INTEGER_OPERATIONS(X, 8)                                                                  \
    RSTI_INTEGER_OPERATIONS(X, 16)                                                                 \
    RSTI_INTEGER_OPERATIONS(X, 32)                                                                 \
    RSTI_INTEGER_OPERATIONS(X, 64)                                                                 \
    RSTI_FLOAT_OPERATIONS(X, float)                                                                \
    RSTI_FLOAT_OPERATIONS(X, double)                                                               \
    RSTI_SHORT_FLOAT_OPERATIONS(X, half, rsti_from_half)                                           \
    RSTI_SHORT_FLOAT_OPERATIONS(X, bfloat, rsti_from_bfloat)                                       \
    RSTI_COMPLEX_OPERATIONS(X, 32)                                                                 \
    RSTI_COMPLEX_OPERATIONS(X, 64)

/* Within a type, operations are in the order of RST_COMBINE_ADD and those after it. */
#define RSTI_OPERATION_NUMBER(name, type, result) rsti_operation_##name,
enum { RSTI_CPU_EACH_OPERATION(RSTI_OPERATION_NUMBER) RSTI_CPU_OPERATIONS };

#define RSTI_OPERATION_FUNCTION(name, type, result)                                                \
    RSTI_CPU_TEMPLATE void rsti_apply_##name(char *to, const char *from) {                         \
        type a, b;                                                                                 \
        memcpy(&a, to, sizeof a);                                                                  \
        memcpy(&b, from, sizeof b);                                                                \
        a = result;                                                                                \
        memcpy(to, &a, sizeof a);                                                                  \
    }
RSTI_CPU_EACH_OPERATION(RSTI_OPERATION_FUNCTION)

#endif
