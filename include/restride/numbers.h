/* Conversions and scalar operations, written once for the core and all backends. This file compiles
 * as C11, C++ and OpenCL C. In OpenCL C, define RST_WITH_F64 to get the functions on doubles.
 *
 * The short floats (f16, bf16, e4m3, e5m2) travel as bits in the low end of an rst_u32. Each of
 * them is exactly a float, which has more than twice their digits: so to add, subtract, multiply or
 * divide them, widen, operate and narrow. Integers of 1 and 2 bytes use the functions for 4, with
 * their sign extended.
 *
 * Conversions that are not here are C's casts. All of it assumes rounding to nearest, and that
 * products are not fused with sums. Only integer division branches, so that loops vectorise. */
#ifndef RESTRIDE_NUMBERS_H
#define RESTRIDE_NUMBERS_H

#ifndef RESTRIDE_PARAMS_H
#include <restride/params.h>
#endif

#ifdef __OPENCL_C_VERSION__
#define RST_BIT_CAST(type, as_type, value) return as_type(value)
#define RST_LEADING_ZEROS(value) clz(value)
#else
#include <string.h>
#define RST_WITH_F64
#define RST_BIT_CAST(type, as_type, value)                                                         \
    type result;                                                                                   \
    memcpy(&result, &(value), sizeof result);                                                      \
    return result
#define RST_LEADING_ZEROS(value) __builtin_clzll(value)
#endif

#define RST_INLINE static inline __attribute__((always_inline))

/* ---- Bits ---- */

RST_INLINE float rst_f32_of(rst_u32 bits) {
    RST_BIT_CAST(float, as_float, bits);
}

RST_INLINE rst_u32 rst_f32_bits(float value) {
    RST_BIT_CAST(rst_u32, as_uint, value);
}

#ifdef RST_WITH_F64
RST_INLINE double rst_f64_of(rst_u64 bits) {
    RST_BIT_CAST(double, as_double, bits);
}

RST_INLINE rst_u64 rst_f64_bits(double value) {
    RST_BIT_CAST(rst_u64, as_ulong, value);
}
#endif

/* first ? a : b, where `first` is 0 or 1. A conditional expression stops GCC from vectorising
 * wherever one side does float arithmetic. */
RST_INLINE rst_u32 rst_pick32(int first, rst_u32 a, rst_u32 b) {
    rst_u32 mask = 0U - (rst_u32)first;
    return (a & mask) | (b & ~mask);
}

RST_INLINE rst_u64 rst_pick64(int first, rst_u64 a, rst_u64 b) {
    rst_u64 mask = (rst_u64)0 - (rst_u64)first;
    return (a & mask) | (b & ~mask);
}

/* ---- Short floats to float: exact ---- */

RST_INLINE float rst_f32_from_f16(rst_u32 bits) {
    int size = (int)(bits & 0x7fff);
    rst_u32 normal = ((rst_u32)size << 13) + (size >= 0x7c00 ? 224U << 23 : 112U << 23);
    rst_u32 small = rst_f32_bits((float)size * (1.0F / (1 << 24)));
    return rst_f32_of(rst_pick32(size < 0x400, small, normal) | (bits & 0x8000) << 16);
}

RST_INLINE float rst_f32_from_bf16(rst_u32 bits) {
    return rst_f32_of(bits << 16);
}

RST_INLINE float rst_f32_from_e5m2(rst_u32 bits) {
    return rst_f32_from_f16(bits << 8);
}

RST_INLINE float rst_f32_from_e4m3(rst_u32 bits) {
    int size = (int)(bits & 0x7f);
    rst_u32 normal = size == 0x7f ? 0x7fc00000U : ((rst_u32)size << 20) + (120U << 23);
    rst_u32 small = rst_f32_bits((float)size * (1.0F / (1 << 9)));
    return rst_f32_of(rst_pick32(size < 8, small, normal) | (bits & 0x80) << 24);
}

/* ---- Float to short floats: to nearest, ties to even. A NaN stays one. ---- */

/* The exponent and fraction of |value| in a format with `digits` bits of fraction, or `overflow` if
 * that is less. A NaN gives `overflow` too. */
RST_INLINE rst_u32 rst_round_size(float value, int digits, int bias, int overflow) {
    int size = (int)(rst_f32_bits(value) & 0x7fffffff), dropped = 23 - digits;
    /* The last place of `anchor` is that of the format's denormals, so the sum rounds. */
    rst_u32 anchor = (rst_u32)(151 - bias - digits) << 23;
    rst_u32 small = rst_f32_bits(rst_f32_of((rst_u32)size) + rst_f32_of(anchor)) - anchor;
    int rebased = size - ((127 - bias) << 23);
    int normal = (rebased + (1 << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    return rst_pick32(rebased < 1 << 23, small, (rst_u32)(normal < overflow ? normal : overflow));
}

RST_INLINE int rst_bits_are_nan(rst_u32 bits) {
    return (int)(bits & 0x7fffffff) > 0x7f800000;
}

RST_INLINE rst_u32 rst_f16_from_f32(float value) {
    rst_u32 bits = rst_f32_bits(value);
    rst_u32 payload = rst_pick32(rst_bits_are_nan(bits), 0x200 | (bits >> 13 & 0x3ff), 0);
    return rst_round_size(value, 10, 15, 0x7c00) | payload | (bits >> 16 & 0x8000);
}

RST_INLINE rst_u32 rst_bf16_from_f32(float value) {
    rst_u32 bits = rst_f32_bits(value);
    return (rst_bits_are_nan(bits) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

RST_INLINE rst_u32 rst_e5m2_from_f32(float value) {
    rst_u32 bits = rst_f32_bits(value), payload = rst_pick32(rst_bits_are_nan(bits), 2, 0);
    return rst_round_size(value, 2, 15, 0x7c) | payload | (bits >> 24 & 0x80);
}

/* The format has no infinity, so what rounds beyond 448 becomes NaN. */
RST_INLINE rst_u32 rst_e4m3_from_f32(float value) {
    return rst_round_size(value, 3, 7, 0x7f) | (rst_f32_bits(value) >> 24 & 0x80);
}

/* ---- Wider numbers to short floats ----
 *
 * These round to odd: towards zero, with the last bit set if anything was lost. Narrowing the
 * result to a short float is then the same as rounding once. Integers of 4 bytes need it too. */

RST_INLINE float rst_odd_from_u64(rst_u64 value) {
    int excess = 40 - (int)RST_LEADING_ZEROS(value | 1 << 23);
    rst_u64 kept = value >> excess;
    int odd = (int)kept | (kept << excess != value);
    return (float)odd * rst_f32_of((rst_u32)(127 + excess) << 23);
}

RST_INLINE float rst_odd_from_i64(rst_i64 value) {
    float size = rst_odd_from_u64(value < 0 ? 0 - (rst_u64)value : (rst_u64)value);
    return rst_f32_of(rst_f32_bits(size) | ((rst_u32)((rst_u64)value >> 32) & 0x80000000U));
}

#ifdef RST_WITH_F64
/* It keeps 13 bits: two more than any short float has, and so few that they fit a float's denormals
 * wherever bfloat16 has a number. */
RST_INLINE float rst_odd_from_f64(double value) {
    const rst_u64 bits = rst_f64_bits(value), lost = ((rst_u64)1 << 40) - 1;
    return (float)rst_f64_of((bits | ((bits & lost) + lost)) & ~lost);
}
#endif

/* ---- Operations on floats, for f32 and f64 ----
 *
 * int rst_clamped_from_f32(value, low, high)     to an integer of 1 or 2 bytes, with that range
 * rst_i32_from_f32, _u32_, _i64_, _u64_          all five truncate and saturate, and NaN gives 0
 * rst_abs_f32, rst_negate_f32                    change only the sign bit
 * rst_rint_f32, rst_floor_f32, rst_ceil_f32      keep the sign of a zero
 * int rst_is_minimum_f32(a, b), _maximum_        whether minimum(a, b) is a; otherwise it is b */

#define RST_SATURATE(to, integer, f, real, width, low, high, beyond)                               \
    RST_INLINE integer rst_##to##_from_##f(real value) {                                           \
        int below = value <= (real)(low), above = value >= (real)(beyond);                         \
        int inside = (value > (real)(low)) & (value < (real)(beyond));                             \
        integer whole = (integer)rst_##f##_of(rst_pick##width(inside, rst_##f##_bits(value), 0));  \
        return whole | (below ? (integer)(low) : 0) | (above ? (integer)(high) : 0);               \
    }

#define RST_FLOAT_OPERATIONS(f, real, width, digits)                                               \
    RST_SATURATE(i32, int, f, real, width, -0x7fffffff - 1, 0x7fffffff, 2147483648.0F)             \
    RST_SATURATE(u32, rst_u32, f, real, width, 0, 0xffffffffU, 4294967296.0F)                      \
    RST_SATURATE(i64, rst_i64, f, real, width, -0x7fffffffffffffffL - 1, 0x7fffffffffffffffL,      \
                 9223372036854775808.0F)                                                           \
    RST_SATURATE(u64, rst_u64, f, real, width, 0, ~(rst_u64)0, 18446744073709551616.0F)            \
    RST_INLINE int rst_clamped_from_##f(real value, int low, int high) {                           \
        real number = rst_##f##_of(rst_pick##width(value == value, rst_##f##_bits(value), 0));     \
        real raised = number > (real)low ? number : (real)low;                                     \
        return (int)(raised < (real)high ? raised : (real)high);                                   \
    }                                                                                              \
    RST_INLINE real rst_abs_##f(real value) {                                                      \
        return rst_##f##_of(rst_##f##_bits(value) & ~(rst_u##width)0 >> 1);                        \
    }                                                                                              \
    RST_INLINE real rst_negate_##f(real value) {                                                   \
        return rst_##f##_of(rst_##f##_bits(value) ^ ~(~(rst_u##width)0 >> 1));                     \
    }                                                                                              \
    RST_INLINE real rst_with_sign_##f(real size, real sign) {                                      \
        rst_u##width rest = ~(rst_u##width)0 >> 1;                                                 \
        return rst_##f##_of((rst_##f##_bits(size) & rest) | (rst_##f##_bits(sign) & ~rest));       \
    }                                                                                              \
    /* From 2^digits up, every float is whole. */                                                  \
    RST_INLINE real rst_rint_##f(real value) {                                                     \
        real size = rst_abs_##f(value), whole = (real)((rst_i64)1 << (digits));                    \
        real anchor = rst_##f##_of(rst_pick##width(size < whole, rst_##f##_bits(whole), 0));       \
        return rst_with_sign_##f(size + anchor - anchor, value);                                   \
    }                                                                                              \
    RST_INLINE real rst_floor_##f(real value) {                                                    \
        real nearest = rst_rint_##f(value);                                                        \
        return nearest - rst_##f##_of(rst_pick##width(nearest > value, rst_##f##_bits(1), 0));     \
    }                                                                                              \
    RST_INLINE real rst_ceil_##f(real value) {                                                     \
        return rst_negate_##f(rst_floor_##f(rst_negate_##f(value)));                               \
    }                                                                                              \
    RST_INLINE int rst_is_minimum_##f(real a, real b) {                                            \
        return (a < b) | (a != a);                                                                 \
    }                                                                                              \
    RST_INLINE int rst_is_maximum_##f(real a, real b) {                                            \
        return (a > b) | (a != a);                                                                 \
    }

RST_FLOAT_OPERATIONS(f32, float, 32, 23)
#ifdef RST_WITH_F64
RST_FLOAT_OPERATIONS(f64, double, 64, 52)
#endif

/* ---- Operations on integers, for 32 and 64 bits ----
 *
 * rst_floor_divide_i32, _u32, rst_remainder_i32, _u32    as in Python, but a divisor of 0 gives 0
 * rst_shift_left_u32, rst_shift_right_i32, _u32          a count that is negative or too large
 *                                                        shifts every bit out */

#define RST_INTEGER_OPERATIONS(width, integer, natural)                                            \
    RST_INLINE natural rst_floor_divide_u##width(natural a, natural b) {                           \
        return b ? a / b : 0;                                                                      \
    }                                                                                              \
    RST_INLINE natural rst_remainder_u##width(natural a, natural b) {                              \
        return b ? a % b : 0;                                                                      \
    }                                                                                              \
    RST_INLINE integer rst_floor_divide_i##width(integer a, integer b) {                           \
        if (b == 0 || b == -1)                                                                     \
            return (integer)((natural)a * (natural)b);                                             \
        return a / b - ((a % b != 0) & ((a ^ b) < 0));                                             \
    }                                                                                              \
    RST_INLINE integer rst_remainder_i##width(integer a, integer b) {                              \
        if (b == 0 || b == -1)                                                                     \
            return 0;                                                                              \
        return a % b + (a % b != 0 && (a ^ b) < 0 ? b : 0);                                        \
    }                                                                                              \
    RST_INLINE natural rst_shift_left_u##width(natural a, natural count) {                         \
        return count < (width) ? a << count : 0;                                                   \
    }                                                                                              \
    RST_INLINE natural rst_shift_right_u##width(natural a, natural count) {                        \
        return count < (width) ? a >> count : 0;                                                   \
    }                                                                                              \
    RST_INLINE integer rst_shift_right_i##width(integer a, natural count) {                        \
        return a >> (count < (width) ? count : (width)-1);                                         \
    }

RST_INTEGER_OPERATIONS(32, int, rst_u32)
RST_INTEGER_OPERATIONS(64, rst_i64, rst_u64)

#undef RST_BIT_CAST
#undef RST_LEADING_ZEROS
#undef RST_SATURATE
#undef RST_FLOAT_OPERATIONS
#undef RST_INTEGER_OPERATIONS

#endif
