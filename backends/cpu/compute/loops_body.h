/* The loops of loops.h. A file defines TABLE as the name of their table, and includes this. */
#ifndef __clang__
/* GCC vectorises at -O2 only from version 12, and then timidly. */
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic", "peel-loops",                    \
                     "no-trapping-math", "fp-contract=off")
#define INDEPENDENT _Pragma("GCC ivdep")
#else
#define INDEPENDENT
#endif

#include "cpu/compute/lanes.h"
#include "cpu/compute/loops.h"

#include <stdbool.h>

/* The element of each input, as type t. */
#define VARIES(n) (VARYING >> (n)&1)
#define INPUT(n, t) load_##t(from##n + VARIES(n) * k * t##_BYTES)
#define A(t) INPUT(0, t)
#define B(t) INPUT(1, t)
#define C(t) INPUT(2, t)
#define D(t) INPUT(3, t)

/* Stores `value` as type `out`, along one row. `narrowest` is the type that sets the length of a
 * chunk. `varying` has a bit for each input that may change along it: others stay in registers. */
#define SWEEP(varying, narrowest, out, value)                                                      \
    {                                                                                              \
        enum { CHUNK = RSTI_CPU_CHUNK(narrowest##_BYTES), VARYING = (varying) };                   \
        const char *from0 = ROW(0), *from1 = ROW(1), *from2 = ROW(2), *from3 = ROW(3);             \
        char *next = to;                                                                           \
        for (ptrdiff_t left = count;;) {                                                           \
            do {                                                                                   \
                INDEPENDENT                                                                        \
                for (ptrdiff_t k = 0; k < CHUNK; k += out##_LANES)                                 \
                    store_##out(next + k * out##_BYTES, value);                                    \
                MOVE_ON(out, CHUNK);                                                               \
            } while (left >= CHUNK);                                                               \
            if (__builtin_expect(left == 0, true))                                                 \
                break;                                                                             \
            MOVE_ON(out, left - CHUNK);                                                            \
        }                                                                                          \
    }
#define ROW(n) (in[n].data + row * in[n].row_stride)
#define MOVE_ON(out, by)                                                                           \
    from0 += (by)*steps[0], from1 += (by)*VARIES(1) * steps[1],                                    \
        from2 += (by)*VARIES(2) * steps[2], from3 += (by)*VARIES(3) * steps[3],                    \
        next += (by)*out##_BYTES, left -= (by)

#define DEFINE(name, body)                                                                         \
    static void name(char *restrict to, ptrdiff_t to_stride, const rsti_cpu_input *inputs,         \
                     ptrdiff_t rows, ptrdiff_t count) {                                            \
        const rsti_cpu_strip in[] = {*inputs[0].strip, *inputs[1].strip, *inputs[2].strip,         \
                                     *inputs[3].strip};                                            \
        const ptrdiff_t steps[] = {inputs[0].step, inputs[1].step, inputs[2].step,                 \
                                   inputs[3].step};                                                \
        for (ptrdiff_t row = 0; row < rows; row++, to += to_stride) {                              \
            body                                                                                   \
        }                                                                                          \
    }

#define LOOP(name, narrowest, out, value) DEFINE(name, SWEEP(15, narrowest, out, value))

/* Where b is the same along a row and `is_simple` holds of it, `simple` gives the value sooner. */
#define LOOP_WITH_SHORTCUT(name, t, out, is_simple, simple, value)                                 \
    DEFINE(name, const t b = load_##t(ROW(1)); if (!steps[1] && (is_simple))                       \
               SWEEP(1, t, out, (out)(simple)) else SWEEP(15, t, t, (t)(value)))

/* ---- Operations ----
 *
 * The lists call X(action, type, narrowest, out, value), which becomes a loop and then an entry of
 * the table. S is the same for a loop with a shortcut. */

#define COMPARISONS(X, t)                                                                          \
    X(LESS, t, U8, U8, A(t) < B(t))                                                                \
    X(LESS_EQUAL, t, U8, U8, A(t) <= B(t))

#define EQUALITIES(X, t)                                                                           \
    X(EQUAL, t, U8, U8, A(t) == B(t))                                                              \
    X(NOT_EQUAL, t, U8, U8, A(t) != B(t))

/* `wide` names the functions of <restride/numbers.h> that serve the type. */
#define INTEGER_OPERATIONS(X, S, t, wide)                                                          \
    COMPARISONS(X, t)                                                                              \
    X(MINIMUM, t, t, t, A(t) < B(t) ? A(t) : B(t))                                                 \
    X(MAXIMUM, t, t, t, A(t) > B(t) ? A(t) : B(t))                                                 \
    S(FLOOR_DIVIDE, t, t, b > 0 && !(b & (b - 1)),                                                 \
      A(t) >> (__builtin_ctzll(b) & (8 * sizeof b - 1)), rst_floor_divide_##wide(A(t), B(t)))      \
    S(REMAINDER, t, t, b > 0 && !(b & (b - 1)), A(t) & (b - 1), rst_remainder_##wide(A(t), B(t)))

#define RIGHT_SHIFT(S, t, wide)                                                                    \
    S(SHIFT_RIGHT, t, t, (U64)b < 8 * sizeof b, A(t) >> (b & (8 * sizeof b - 1)),                  \
      rst_shift_right_##wide(A(t), B(t)))

/* No instruction shifts bytes, so they go in pairs, and lose the bits that crossed over. */
#define SHIFT_BYTES_RIGHT(S)                                                                       \
    S(SHIFT_RIGHT, U8, BYTE_PAIR, b < 8, A(BYTE_PAIR) >> (b & 7) & (0xff >> (b & 7)) * 0x101,      \
      rst_shift_right_u32(A(U8), B(U8)))

#define SIGNED_OPERATIONS(X, S, t, u, wide)                                                        \
    RIGHT_SHIFT(S, t, wide)                                                                        \
    INTEGER_OPERATIONS(X, S, t, wide)                                                              \
    X(ABS, t, t, u, (u)(A(t) < 0 ? 0U - A(u) : A(u)))

/* Those that take no notice of a sign serve the signed type too. */
#define UNSIGNED_OPERATIONS(X, S, t, wide)                                                         \
    INTEGER_OPERATIONS(X, S, t, wide)                                                              \
    EQUALITIES(X, t)                                                                               \
    X(SELECT, t, U8, t, select_##t(A(U8), B(t), C(t)))                                             \
    X(NEGATE, t, t, t, (t)(0U - A(t)))                                                             \
    X(INVERT, t, t, t, (t)~A(t))                                                                   \
    X(ADD, t, t, t, (t)(A(t) + B(t)))                                                              \
    X(SUBTRACT, t, t, t, (t)(A(t) - B(t)))                                                         \
    X(MULTIPLY, t, t, t, (t)(1U * A(t) * B(t)))                                                    \
    X(AND, t, t, t, A(t) & B(t))                                                                   \
    X(OR, t, t, t, A(t) | B(t))                                                                    \
    X(XOR, t, t, t, A(t) ^ B(t))                                                                   \
    S(SHIFT_LEFT, t, t, b < 8 * sizeof b, 1U * A(t) << (b & (8 * sizeof b - 1)),                   \
      rst_shift_left_##wide(A(t), B(t)))

/* The values are held as `held`, and their bits are `bits`. f is f32 or f64. */
#define FLOAT_OPERATIONS(X, t, held, bits, f)                                                      \
    X(ADD, t, t, held, A(held) + B(held))                                                          \
    X(SUBTRACT, t, t, held, A(held) - B(held))                                                     \
    X(MULTIPLY, t, t, held, A(held) * B(held))                                                     \
    X(DIVIDE, t, t, held, A(held) / B(held))                                                       \
    X(NEGATE, t, t, bits, A(bits) ^ SIGN(bits))                                                    \
    X(ABS, t, t, bits, A(bits) & (bits)~SIGN(bits))                                                \
    X(MINIMUM, t, t, bits, select_##bits(rst_is_minimum_##f(A(t), B(t)), A(bits), B(bits)))        \
    X(MAXIMUM, t, t, bits, select_##bits(rst_is_maximum_##f(A(t), B(t)), A(bits), B(bits)))

#define COMPLEX_OPERATIONS(X, t, part, bits, pair)                                                 \
    X(REAL, t, part, bits, pair(A, 0))                                                             \
    X(IMAG, t, part, bits, pair(A, 1))                                                             \
    X(CONJ, t, t, t, conjugate_##t(A(t)))                                                          \
    X(MULTIPLY, t, t, t, product_##t(A(t), B(t)))                                                  \
    X(DIVIDE, t, t, t, quotient_##t(A(t), B(t)))                                                   \
    X(EQUAL, t, U8, U8, (int)(A(t).re == B(t).re) & (A(t).im == B(t).im))                          \
    X(NOT_EQUAL, t, U8, U8, (int)(A(t).re != B(t).re) | (A(t).im != B(t).im))

/* clang-format off */
#define OPERATIONS(X, S)                                                                           \
    SIGNED_OPERATIONS(X, S, I8, U8, i32) SIGNED_OPERATIONS(X, S, I16, U16, i32)                    \
    SIGNED_OPERATIONS(X, S, I32, U32, i32) SIGNED_OPERATIONS(X, S, I64, U64, i64)                  \
    UNSIGNED_OPERATIONS(X, S, U8, u32) UNSIGNED_OPERATIONS(X, S, U16, u32)                         \
    UNSIGNED_OPERATIONS(X, S, U32, u32) UNSIGNED_OPERATIONS(X, S, U64, u64)                        \
    SHIFT_BYTES_RIGHT(S)                                                                           \
    RIGHT_SHIFT(S, U16, u32) RIGHT_SHIFT(S, U32, u32) RIGHT_SHIFT(S, U64, u64)                     \
    X(LOAD, U8, U8, U8, A(U8))                                                                     \
    X(SWAP_BYTES, U16, U16, U16, __builtin_bswap16(A(U16)))                                        \
    X(SWAP_BYTES, U32, U32, U32, __builtin_bswap32(A(U32)))                                        \
    X(SWAP_BYTES, U64, U64, U64, __builtin_bswap64(A(U64)))                                        \
    FLOAT_OPERATIONS(X, F16, vF16, U16, f32) FLOAT_OPERATIONS(X, BF16, BF16, U16, f32)             \
    FLOAT_OPERATIONS(X, F32, F32, U32, f32) FLOAT_OPERATIONS(X, F64, F64, U64, f64)                \
    COMPARISONS(X, F32) COMPARISONS(X, F64) EQUALITIES(X, F32) EQUALITIES(X, F64)                  \
    X(RINT, F32, F32, vF32, NEAREST(A(vF32)))                                                      \
    X(FLOOR, F32, F32, vF32, ROUNDED(A(vF32), _MM_FROUND_FLOOR, floor))                            \
    X(CEIL, F32, F32, vF32, ROUNDED(A(vF32), _MM_FROUND_CEIL, ceil))                               \
    X(RINT, F64, F64, F64, rst_rint_f64(A(F64)))                                                   \
    X(FLOOR, F64, F64, F64, rst_floor_f64(A(F64)))                                                 \
    X(CEIL, F64, F64, F64, rst_ceil_f64(A(F64)))                                                   \
    COMPLEX_OPERATIONS(X, C64, F32, U32, HALF_OF_U64)                                              \
    COMPLEX_OPERATIONS(X, C128, F64, U64, HALF_OF_U128)                                            \
    X(SELECT, C128, U8, U128, ((U128){select_U64(A(U8), B(U128).re, C(U128).re),                   \
                                      select_U64(A(U8), B(U128).im, C(U128).im)}))
/* clang-format on */

#define SIGN(bits) ((bits)((bits)1 << (8 * sizeof(bits) - 1)))
#define NEAREST(x) ROUNDED(x, _MM_FROUND_NINT, rint)
#define HALF_OF_U64(input, second)                                                                 \
    (U32)(input(U64) >> ((second) == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) ? 32 : 0))
#define HALF_OF_U128(input, second) ((second) ? input(U128).im : input(U128).re)

/* As a function, it loads both sides whatever the choice, and so needs no branch. */
#define SELECT(t)                                                                                  \
    RST_INLINE t select_##t(int first, t a, t b) {                                                 \
        return first ? a : b;                                                                      \
    }
SELECT(U8)
SELECT(U16)
SELECT(U32)
SELECT(U64)

/* GCC 12 fuses a product into alternating sums and differences, whatever it is told. So the sign
 * of one product is changed in its bits, and both parts are sums. */
#define COMPLEX_FUNCTIONS(t, f)                                                                    \
    RST_INLINE t conjugate_##t(t a) {                                                              \
        return (t){a.re, rst_negate_##f(a.im)};                                                    \
    }                                                                                              \
    RST_INLINE t product_##t(t a, t b) {                                                           \
        return (t){a.re * b.re + rst_negate_##f(a.im) * b.im, a.re * b.im + a.im * b.re};          \
    }                                                                                              \
    RST_INLINE t quotient_##t(t a, t b) {                                                          \
        return (t){a.re * (1 / b.re), a.im * (1 / b.re)};                                          \
    }
COMPLEX_FUNCTIONS(C64, f32)
COMPLEX_FUNCTIONS(C128, f64)

#define OPERATION_LOOP(action, t, narrowest, out, value) LOOP(action##_##t, narrowest, out, value)
#define SHORTCUT_LOOP(action, t, ...) LOOP_WITH_SHORTCUT(action##_##t, t, __VA_ARGS__)
OPERATIONS(OPERATION_LOOP, SHORTCUT_LOOP)

/* ---- Conversions: X(from, to, narrowest, out, value) ---- */

#define WIDENING(X, from, to) X(from, to, from, to, (to)A(from))
#define NARROWING(X, from, to) X(from, to, to, to, (to)A(from))

#define FLOAT_CONVERSIONS(X, t, f)                                                                 \
    WIDENING(X, I16, t)                                                                            \
    WIDENING(X, U16, t)                                                                            \
    NARROWING(X, I32, t)                                                                           \
    NARROWING(X, U32, t)                                                                           \
    NARROWING(X, I64, t)                                                                           \
    NARROWING(X, U64, t)                                                                           \
    X(t, BOOL, U8, U8, A(t) != 0)                                                                  \
    X(t, I8, I8, I8, (I8)rst_clamped_from_##f(A(t), INT8_MIN, INT8_MAX))                           \
    X(t, I16, I16, I16, (I16)rst_clamped_from_##f(A(t), INT16_MIN, INT16_MAX))                     \
    X(t, U16, U16, U16, (U16)rst_clamped_from_##f(A(t), 0, UINT16_MAX))                            \
    X(t, I32, t, I32, rst_i32_from_##f(A(t)))                                                      \
    X(t, U32, t, U32, rst_u32_from_##f(A(t)))                                                      \
    X(t, I64, t, I64, rst_i64_from_##f(A(t)))                                                      \
    X(t, U64, t, U64, rst_u64_from_##f(A(t)))

#define SHORT_FLOAT_CONVERSIONS(X, t, held, wide)                                                  \
    X(t, F32, t, wide, A(held))                                                                    \
    X(F32, t, t, held, A(wide))

#define WIDENINGS_TO_32(X, from) WIDENING(X, from, U32) WIDENING(X, from, U64)

#define CONVERSIONS(X)                                                                             \
    WIDENING(X, I8, U16)                                                                           \
    WIDENING(X, U8, U16)                                                                           \
    WIDENINGS_TO_32(X, I8)                                                                         \
    WIDENINGS_TO_32(X, U8)                                                                         \
    WIDENINGS_TO_32(X, I16)                                                                        \
    WIDENINGS_TO_32(X, U16)                                                                        \
    WIDENING(X, I32, U64)                                                                          \
    WIDENING(X, U32, U64)                                                                          \
    NARROWING(X, U16, U8)                                                                          \
    NARROWING(X, U32, U8)                                                                          \
    NARROWING(X, U64, U8)                                                                          \
    NARROWING(X, U32, U16)                                                                         \
    NARROWING(X, U64, U16)                                                                         \
    NARROWING(X, U64, U32)                                                                         \
    X(U8, BOOL, U8, U8, A(U8) != 0)                                                                \
    X(U16, BOOL, U8, U8, A(U16) != 0)                                                              \
    X(U32, BOOL, U8, U8, A(U32) != 0)                                                              \
    X(U64, BOOL, U8, U8, A(U64) != 0)                                                              \
    FLOAT_CONVERSIONS(X, F32, f32)                                                                 \
    FLOAT_CONVERSIONS(X, F64, f64)                                                                 \
    X(I8, F32, I8, vF32, A(vI8))                                                                   \
    X(U8, F32, U8, vF32, A(vU8))                                                                   \
    X(I8, F16, I8, vF16, A(vI8))                                                                   \
    X(U8, F16, U8, vF16, A(vU8))                                                                   \
    X(F32, U8, U8, vU8, A(vF32))                                                                   \
    WIDENING(X, I8, F64)                                                                           \
    WIDENING(X, U8, F64)                                                                           \
    X(F64, U8, U8, U8, (U8)rst_clamped_from_f64(A(F64), 0, UINT8_MAX))                             \
    WIDENING(X, F32, F64)                                                                          \
    NARROWING(X, F64, F32)                                                                         \
    SHORT_FLOAT_CONVERSIONS(X, F8_E4M3FN, F8_E4M3FN, F32)                                          \
    SHORT_FLOAT_CONVERSIONS(X, F8_E5M2, F8_E5M2, F32)                                              \
    SHORT_FLOAT_CONVERSIONS(X, BF16, BF16, F32)                                                    \
    SHORT_FLOAT_CONVERSIONS(X, F16, vF16, vF32)                                                    \
    X(F32, C64, F32, C64, ((C64){A(F32), 0}))                                                      \
    X(F64, C128, F64, C128, ((C128){A(F64), 0}))

#define CONVERSION_LOOP(from, to, narrowest, out, value)                                           \
    LOOP(to##_from_##from, narrowest, out, value)
CONVERSIONS(CONVERSION_LOOP)

LOOP(odd_from_I64, F32, F32, rst_odd_from_i64(A(I64)))
LOOP(odd_from_U64, F32, F32, rst_odd_from_u64(A(U64)))
LOOP(odd_from_F64, F32, F32, rst_odd_from_f64(A(F64)))

/* ---- Runs of operations ----
 *
 * X(name, outer, place, inner, varying, narrowest, out, value). Each loop costs a store and a load
 * of every element, which is more than most arithmetic. These are the runs that scale and shift,
 * mix two arrays, clip, and come from or go to a narrower type. `varying` has the inputs that are
 * usually arrays. lower.c puts the scalar of a sum or a product second. */

#define SCALINGS(X, t)                                                                             \
    X(scale_add_##t, ADD_##t, 0, MULTIPLY_##t, 1, t, t, A(t) * B(t) + C(t))                        \
    X(add_scaled_##t, ADD_##t, 1, MULTIPLY_##t, 3, t, t, A(t) + B(t) * C(t))                       \
    X(mix_##t, scale_add_##t, 2, MULTIPLY_##t, 5, t, t, A(t) * B(t) + C(t) * D(t))                 \
    X(mix_negated_##t, mix_##t, 2, NEGATE_##t, 5, t, t, A(t) * B(t) - C(t) * D(t))                 \
    X(scale_subtract_##t, SUBTRACT_##t, 0, MULTIPLY_##t, 1, t, t, A(t) * B(t) - C(t))              \
    X(add_scale_##t, MULTIPLY_##t, 0, ADD_##t, 3, t, t, (A(t) + B(t)) * C(t))                      \
    X(subtract_scale_##t, MULTIPLY_##t, 0, SUBTRACT_##t, 1, t, t, (A(t) - B(t)) * C(t))            \
    X(subtract_divide_##t, DIVIDE_##t, 0, SUBTRACT_##t, 1, t, t, (A(t) - B(t)) / C(t))

#define CLIPS(X, t, f)                                                                             \
    X(clip_##t, MINIMUM_##t, 0, MAXIMUM_##t, 1, t, t, clip_##f(A(t), B(t), C(t)))                  \
    X(scale_clip_##t, clip_##t, 0, MULTIPLY_##t, 1, t, t, clip_##f(A(t) * B(t), C(t), D(t)))

#define FROM_BYTES(X, t)                                                                           \
    X(scale_##t, MULTIPLY_F32, 0, F32_from_##t, 1, t, vF32, A(v##t) * B(vF32))                     \
    X(divide_##t, DIVIDE_F32, 0, F32_from_##t, 1, t, vF32, A(v##t) / B(vF32))                      \
    X(scale_add_##t, scale_add_F32, 0, F32_from_##t, 1, t, vF32, A(v##t) * B(vF32) + C(vF32))      \
    X(subtract_scale_##t, subtract_scale_F32, 0, F32_from_##t, 1, t, vF32,                         \
      (A(v##t) - B(vF32)) * C(vF32))                                                               \
    X(dequantise_##t, subtract_scale_F16, 0, F16_from_##t, 1, t, vF16,                             \
      as_f16(A(v##t) - B(vF16)) * C(vF16))

#define FUSIONS(X)                                                                                 \
    SCALINGS(X, F32)                                                                               \
    SCALINGS(X, F64)                                                                               \
    CLIPS(X, F32, f32)                                                                             \
    CLIPS(X, F64, f64)                                                                             \
    X(subtract_scale_F16, MULTIPLY_F16, 0, SUBTRACT_F16, 1, F16, vF16,                             \
      as_f16(A(vF16) - B(vF16)) * C(vF16))                                                         \
    FROM_BYTES(X, I8)                                                                              \
    FROM_BYTES(X, U8)                                                                              \
    X(normalise_U8, subtract_divide_F32, 0, divide_U8, 1, U8, vF32,                                \
      (A(vU8) / B(vF32) - C(vF32)) / D(vF32))                                                      \
    X(round_to_U8, U8_from_F32, 0, RINT_F32, 1, U8, vU8, NEAREST(A(vF32)))                         \
    X(quantise_to_U8, round_to_U8, 0, scale_clip_F32, 1, U8, vU8,                                  \
      NEAREST(between(A(vF32) * B(vF32), C(vF32), D(vF32))))                                       \
    X(scale_conjugate_C64, MULTIPLY_C64, 0, CONJ_C64, 1, C64, C64,                                 \
      product_C64(conjugate_C64(A(C64)), B(C64)))                                                  \
    X(scale_conjugate_C128, MULTIPLY_C128, 0, CONJ_C128, 1, C128, C128,                            \
      product_C128(conjugate_C128(A(C128)), B(C128)))

/* Conditional expressions would become branches here. */
#define CLIP_FUNCTION(t, f, width)                                                                 \
    RST_INLINE t pick_##f(int first, t a, t b) {                                                   \
        return rst_##f##_of(rst_pick##width(first, rst_##f##_bits(a), rst_##f##_bits(b)));         \
    }                                                                                              \
    RST_INLINE t clip_##f(t x, t low, t high) {                                                    \
        t raised = pick_##f(rst_is_maximum_##f(x, low), x, low);                                   \
        return pick_##f(rst_is_minimum_##f(raised, high), raised, high);                           \
    }
CLIP_FUNCTION(F32, f32, 32)
CLIP_FUNCTION(F64, f64, 64)

/* A clip that may give either zero, and any NaN. Where x is NaN the instructions keep it, and
 * where a bound is, the comparison sets every bit. */
RST_INLINE floats between(floats x, floats low, floats high) {
#if defined(__AVX512F__)
    __mmask16 is_nan = _mm512_cmp_ps_mask(low, high, _CMP_UNORD_Q);
    return _mm512_or_ps(_mm512_min_ps(high, _mm512_max_ps(low, x)),
                        (floats)_mm512_movm_epi32(is_nan));
#elif defined(__AVX2__)
    return _mm256_or_ps(_mm256_min_ps(high, _mm256_max_ps(low, x)),
                        _mm256_cmp_ps(low, high, _CMP_UNORD_Q));
#else
    return clip_f32(x, low, high);
#endif
}

#define STEPS_BEYOND(varying)                                                                      \
    (((varying)&1 ? 0 : steps[0]) | ((varying)&2 ? 0 : steps[1]) | ((varying)&4 ? 0 : steps[2]) |  \
     steps[3])
#define FUSED_LOOP(name, outer, place, inner, varying, narrowest, out, value)                      \
    DEFINE(name, if (STEPS_BEYOND(varying))                                                        \
                     SWEEP(15, narrowest, out, value) else SWEEP(varying, narrowest, out, value))
FUSIONS(FUSED_LOOP)

/* ---- The table ---- */

#define SPREAD(t)                                                                                  \
    for (ptrdiff_t row = 0; row < rows; row++, to += bytes) {                                      \
        const t value = load_##t(first + row * stride);                                            \
        for (size_t at = 0; at < bytes; at += 64)                                                  \
            for (size_t k = 0; k < 64; k += sizeof value)                                          \
                store_##t(to + at + k, value);                                                     \
    }

static void spread(char *to, size_t bytes, const rsti_cpu_strip *from, size_t element_bytes,
                   ptrdiff_t rows) {
    const char *first = from->data;
    const ptrdiff_t stride = from->row_stride;
    if (element_bytes == 1)
        SPREAD(U8)
    else if (element_bytes == 2)
        SPREAD(U16)
    else if (element_bytes == 4)
        SPREAD(U32)
    else if (element_bytes == 8)
        SPREAD(U64)
    else
        SPREAD(U128)
}

#define OPERATION_ENTRY(action, t, ...) [RST_DO_##action][RST_TYPE_##t] = action##_##t,
#define CONVERSION_ENTRY(from, to, ...) [RST_TYPE_##from][RST_TYPE_##to] = to##_from_##from,
#define FUSION_ENTRY(name, outer, place, inner, ...) {outer, inner, name, place},

static const rsti_cpu_fusion fusions[] = {FUSIONS(FUSION_ENTRY)};

const rsti_cpu_loop_table TABLE = {
    .operations = {OPERATIONS(OPERATION_ENTRY, OPERATION_ENTRY)},
    .conversions = {CONVERSIONS(CONVERSION_ENTRY)},
    .to_odd = {[RST_TYPE_I64] = odd_from_I64,
               [RST_TYPE_U64] = odd_from_U64,
               [RST_TYPE_F64] = odd_from_F64},
    .fusions = fusions,
    .n_fusions = sizeof fusions / sizeof *fusions,
    .spread = spread,
};
