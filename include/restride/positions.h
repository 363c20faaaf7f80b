/* The folds of <restride/params.h>, written once for the planner and all backends. This file
 * compiles as C11, C++ and OpenCL C. */
#ifndef RESTRIDE_POSITIONS_H
#define RESTRIDE_POSITIONS_H

#ifndef RESTRIDE_PARAMS_H
#include <restride/params.h>
#endif

/* What a fold divides by. The planner keeps it below 2^63. */
static inline rst_i64 rst_fold_period(rst_u32 fold, rst_i64 length) {
    if (fold == RST_FOLD_REFLECT)
        return length > 1 ? 2 * (length - 1) : 1;
    return fold == RST_FOLD_SYMMETRIC ? 2 * length : length;
}

static inline rst_u64 rst_reciprocal(rst_i64 divisor) {
    return ~(rst_u64)0 / (rst_u64)divisor;
}

/* value / divisor, for any value. The estimate is short by at most 1. */
static inline rst_u64 rst_divide(rst_u64 value, rst_u64 divisor, rst_u64 reciprocal) {
#ifdef __OPENCL_C_VERSION__
    rst_u64 quotient = mul_hi(value, reciprocal);
#else
    __extension__ typedef unsigned __int128 wide;
    rst_u64 quotient = (rst_u64)((wide)value * reciprocal >> 64);
#endif
    return quotient + (value - quotient * divisor >= divisor ? 1 : 0);
}

/* Folds i onto an axis. `reciprocal` is that of the fold's period. With `is_unsigned`, a negative
 * i stands for i + 2^64. */
static inline rst_i64 rst_fold(rst_u32 fold, rst_i64 i, int is_unsigned, rst_i64 length,
                               rst_u64 reciprocal) {
    if (fold == RST_FOLD_NONE)
        return i;
    if ((rst_u64)i < (rst_u64)length)
        return fold == RST_FOLD_DIVIDE ? 0 : i;
    int below = i < 0 && !is_unsigned;
    if (fold == RST_FOLD_GUARD)
        return -1;
    if (fold == RST_FOLD_FROM_END && below && i >= -length)
        return i + length;
    if (fold == RST_FOLD_FROM_END || fold == RST_FOLD_CLIP)
        return below ? 0 : length - 1;

    /* Below zero, divide -i - 1: it always exists, and mirrors the quotient and the remainder. */
    rst_i64 period = rst_fold_period(fold, length);
    rst_u64 mirrored = below ? ~(rst_u64)i : (rst_u64)i;
    rst_u64 quotient = rst_divide(mirrored, (rst_u64)period, reciprocal);
    rst_i64 rest = (rst_i64)(mirrored - quotient * (rst_u64)period);
    if (fold == RST_FOLD_DIVIDE)
        return (rst_i64)(below ? ~quotient : quotient);
    rst_i64 phase = below ? period - 1 - rest : rest;
    if (fold == RST_FOLD_TRIM)
        return length - 1 - phase;
    if (phase < length)
        return phase;
    return fold == RST_FOLD_REFLECT ? period - phase : period - 1 - phase;
}

/* Whether an index passes a check. */
static inline int rst_index_is_valid(rst_i64 i, int is_unsigned, rst_i64 length) {
    return i < length && i >= (is_unsigned ? 0 : -length);
}

#ifndef __OPENCL_C_VERSION__
/* The index of `type` at an address of any alignment. */
static inline rst_i64 rst_index_load(const void *address, rst_u32 type) {
    const unsigned char *bytes = (const unsigned char *)address;
    unsigned size = type & RST_INDEX_SIZE;
    int big = (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) != ((type & RST_INDEX_SWAPPED) != 0);
    int negative = !(type & RST_INDEX_UNSIGNED) && bytes[big ? 0 : size - 1] >= 0x80;
    rst_u64 bits = negative ? ~(rst_u64)0 : 0;
    for (unsigned k = 0; k < size; k++)
        bits = bits << 8 | bytes[big ? k : size - 1 - k];
    return (rst_i64)bits;
}
#endif

#endif
