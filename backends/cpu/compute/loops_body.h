/* The loops of loops.h. A file defines TABLE as the name of their table, and includes this. */
#ifndef __clang__
/* GCC vectorises at -O2 only from version 12, and then timidly. */
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic", "no-trapping-math",              \
                     "fp-contract=off")
#define INDEPENDENT _Pragma("GCC ivdep")
#else
#define INDEPENDENT
#endif

#include "cpu/compute/lanes.h"
#include "cpu/compute/loops.h"

#include <stdbool.h>

/* The element of each input, as type t. */
#define INPUT(n, t) load_##t(in[n].data + ((i & in[n].mask) + k) * t##_BYTES)
#define A(t) INPUT(0, t)
#define B(t) INPUT(1, t)
#define C(t) INPUT(2, t)
#define D(t) INPUT(3, t)

/* Stores `value` as type `out`. `narrowest` is the type that sets the length of a chunk. */
#define SWEEP(narrowest, out, value)                                                               \
    for (ptrdiff_t i = 0, last = count - RSTI_CPU_CHUNK(narrowest##_BYTES);;) {                    \
        INDEPENDENT                                                                                \
        for (ptrdiff_t k = 0; k < RSTI_CPU_CHUNK(narrowest##_BYTES); k += out##_LANES)             \
            store_##out(to + (i + k) * out##_BYTES, value);                                        \
        if (i == last)                                                                             \
            return;                                                                                \
        i += RSTI_CPU_CHUNK(narrowest##_BYTES);                                                    \
        i = i < last ? i : last;                                                                   \
    }

#define DEFINE(name, body)                                                                         \
    static void name(char *restrict to, const rsti_cpu_strip *strips, const uint16_t *inputs,      \
                     ptrdiff_t count) {                                                            \
        const rsti_cpu_strip in[] = {strips[inputs[0]], strips[inputs[1]], strips[inputs[2]],      \
                                     strips[inputs[3]]};                                           \
        body                                                                                       \
    }

#define LOOP(name, narrowest, out, value) DEFINE(name, SWEEP(narrowest, out, value))

/* Where b is the same everywhere and `is_simple` holds of it, `simple` gives the value sooner. */
#define LOOP_WITH_SHORTCUT(name, t, is_simple, simple, value)                                      \
    DEFINE(name, const t b = load_##t(in[1].data);                                                 \
           if (!in[1].mask && (is_simple)) SWEEP(t, t, (t)(simple)) SWEEP(t, t, (t)(value)))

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
    S(SHIFT_RIGHT, t, (U64)b < 8 * sizeof b, A(t) >> (b & (8 * sizeof b - 1)),                     \
      rst_shift_right_##wide(A(t), B(t)))                                                          \
    S(FLOOR_DIVIDE, t, b > 0 && !(b & (b - 1)), A(t) >> (__builtin_ctzll(b) & (8 * sizeof b - 1)), \
      rst_floor_divide_##wide(A(t), B(t)))                                                         \
    S(REMAINDER, t, b > 0 && !(b & (b - 1)), A(t) & (b - 1), rst_remainder_##wide(A(t), B(t)))

#define SIGNED_OPERATIONS(X, S, t, u, wide)                                                        \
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
    S(SHIFT_LEFT, t, b < 8 * sizeof b, 1U * A(t) << (b & (8 * sizeof b - 1)),                      \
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
    X(EQUAL, t, U8, U8, (A(t).re == B(t).re) & (A(t).im == B(t).im))                               \
    X(NOT_EQUAL, t, U8, U8, (A(t).re != B(t).re) | (A(t).im != B(t).im))

#define OPERATIONS(X, S)                                                                           \
    SIGNED_OPERATIONS(X, S, I8, U8, i32)                                                           \
    SIGNED_OPERATIONS(X, S, I16, U16, i32)                                                         \
    SIGNED_OPERATIONS(X, S, I32, U32, i32)                                                         \
    SIGNED_OPERATIONS(X, S, I64, U64, i64)                                                         \
    UNSIGNED_OPERATIONS(X, S, U8, u32)                                                             \
    UNSIGNED_OPERATIONS(X, S, U16, u32)                                                            \
    UNSIGNED_OPERATIONS(X, S, U32, u32)                                                            \
    UNSIGNED_OPERATIONS(X, S, U64, u64)                                                            \
    X(SWAP_BYTES, U16, U16, U16, __builtin_bswap16(A(U16)))                                        \
    X(SWAP_BYTES, U32, U32, U32, __builtin_bswap32(A(U32)))                                        \
    X(SWAP_BYTES, U64, U64, U64, __builtin_bswap64(A(U64)))                                        \
    FLOAT_OPERATIONS(X, F16, vF16, U16, f32)                                                       \
    FLOAT_OPERATIONS(X, BF16, BF16, U16, f32)                                                      \
    FLOAT_OPERATIONS(X, F32, F32, U32, f32)                                                        \
    FLOAT_OPERATIONS(X, F64, F64, U64, f64)                                                        \
    COMPARISONS(X, F32)                                                                            \
    COMPARISONS(X, F64)                                                                            \
    EQUALITIES(X, F32)                                                                             \
    EQUALITIES(X, F64)                                                                             \
    X(RINT, F32, F32, vF32, NEAREST(A(vF32)))                                                      \
    X(FLOOR, F32, F32, vF32, ROUNDED(A(vF32), _MM_FROUND_FLOOR, floor))                            \
    X(CEIL, F32, F32, vF32, ROUNDED(A(vF32), _MM_FROUND_CEIL, ceil))                               \
    X(RINT, F64, F64, F64, rst_rint_f64(A(F64)))                                                   \
    X(FLOOR, F64, F64, F64, rst_floor_f64(A(F64)))                                                 \
    X(CEIL, F64, F64, F64, rst_ceil_f64(A(F64)))                                                   \
    COMPLEX_OPERATIONS(X, C64, F32, U32, HALF_OF_U64)                                              \
    COMPLEX_OPERATIONS(X, C128, F64, U64, HALF_OF_U128)                                            \
    X(SELECT, C128, U8, U128,                                                                      \
      ((U128){select_U64(A(U8), B(U128).re, C(U128).re),                                           \
              select_U64(A(U8), B(U128).im, C(U128).im)}))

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
 * X(name, outer, place, inner, narrowest, out, value). Each loop costs a store and a load of every
 * element, which is more than most arithmetic. These are the runs that scale and shift, mix two
 * arrays, clip, and come from or go to a narrower type. */

#define SCALINGS(X, t)                                                                             \
    X(scale_add_##t, ADD_##t, 0, MULTIPLY_##t, t, t, A(t) * B(t) + C(t))                           \
    X(add_scaled_##t, ADD_##t, 1, MULTIPLY_##t, t, t, A(t) + B(t) * C(t))                          \
    X(mix_##t, scale_add_##t, 2, MULTIPLY_##t, t, t, A(t) * B(t) + C(t) * D(t))                    \
    X(scale_subtract_##t, SUBTRACT_##t, 0, MULTIPLY_##t, t, t, A(t) * B(t) - C(t))                 \
    X(add_scale_##t, MULTIPLY_##t, 0, ADD_##t, t, t, (A(t) + B(t)) * C(t))                         \
    X(subtract_scale_##t, MULTIPLY_##t, 0, SUBTRACT_##t, t, t, (A(t) - B(t)) * C(t))               \
    X(subtract_divide_##t, DIVIDE_##t, 0, SUBTRACT_##t, t, t, (A(t) - B(t)) / C(t))

#define CLIPS(X, t, f)                                                                             \
    X(clip_##t, MINIMUM_##t, 0, MAXIMUM_##t, t, t, clip_##f(A(t), B(t), C(t)))                     \
    X(scale_clip_##t, clip_##t, 0, MULTIPLY_##t, t, t, clip_##f(A(t) * B(t), C(t), D(t)))

#define FROM_BYTES(X, t)                                                                           \
    X(scale_##t, MULTIPLY_F32, 0, F32_from_##t, t, vF32, A(v##t) * B(vF32))                        \
    X(divide_##t, DIVIDE_F32, 0, F32_from_##t, t, vF32, A(v##t) / B(vF32))                         \
    X(scale_add_##t, scale_add_F32, 0, F32_from_##t, t, vF32, A(v##t) * B(vF32) + C(vF32))         \
    X(subtract_scale_##t, subtract_scale_F32, 0, F32_from_##t, t, vF32,                            \
      (A(v##t) - B(vF32)) * C(vF32))                                                               \
    X(dequantise_##t, subtract_scale_F16, 0, F16_from_##t, t, vF16,                                \
      as_f16(A(v##t) - B(vF16)) * C(vF16))

#define FUSIONS(X)                                                                                 \
    SCALINGS(X, F32)                                                                               \
    SCALINGS(X, F64)                                                                               \
    CLIPS(X, F32, f32)                                                                             \
    CLIPS(X, F64, f64)                                                                             \
    X(subtract_scale_F16, MULTIPLY_F16, 0, SUBTRACT_F16, F16, vF16,                                \
      as_f16(A(vF16) - B(vF16)) * C(vF16))                                                         \
    FROM_BYTES(X, I8)                                                                              \
    FROM_BYTES(X, U8)                                                                              \
    X(round_to_U8, U8_from_F32, 0, RINT_F32, U8, vU8, NEAREST(A(vF32)))                            \
    X(scale_conjugate_C64, MULTIPLY_C64, 1, CONJ_C64, C64, C64,                                    \
      product_C64(A(C64), conjugate_C64(B(C64))))                                                  \
    X(scale_conjugate_C128, MULTIPLY_C128, 1, CONJ_C128, C128, C128,                               \
      product_C128(A(C128), conjugate_C128(B(C128))))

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

#define FUSED_LOOP(name, outer, place, inner, narrowest, out, value)                               \
    LOOP(name, narrowest, out, value)
FUSIONS(FUSED_LOOP)

/* ---- The table ---- */

static void spread(char *to, const char *element, size_t element_bytes, size_t bytes) {
    U64 first = element_bytes == 1   ? load_U8(element) * UINT64_C(0x0101010101010101)
                : element_bytes == 2 ? load_U16(element) * UINT64_C(0x0001000100010001)
                : element_bytes == 4 ? load_U32(element) * UINT64_C(0x0000000100000001)
                                     : load_U64(element);
    U64 second = element_bytes == 16 ? load_U64(element + 8) : first;
    typedef U64 vector __attribute__((vector_size(LANES < 4 ? 16 : 4 * LANES)));
    vector pattern;
    for (size_t k = 0; k < sizeof pattern / sizeof first; k++)
        pattern[k] = k % 2 ? second : first;
    for (size_t at = 0; at < bytes; at += sizeof pattern)
        memcpy(to + at, &pattern, sizeof pattern);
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
