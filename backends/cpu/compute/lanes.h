/* Loads and stores for the loops. For each type `t` there is a C type `t`, the size `t_BYTES` that
 * an element has in memory, and load_t() and store_t(), for any alignment.
 *
 * Most are single elements, and the compiler vectorises the loop. Those whose names start with v
 * are LANES floats, converted from or to what memory holds by instructions that it does not find.
 */
#ifndef RESTRIDE_CPU_COMPUTE_LANES_H
#define RESTRIDE_CPU_COMPUTE_LANES_H

#include <restride/numbers.h>

#ifdef __F16C__
#include <immintrin.h>
#endif

#define PLAIN_TYPE(t, type)                                                                        \
    typedef type t;                                                                                \
    enum { t##_BYTES = sizeof(t), t##_LANES = 1 };                                                 \
    RST_INLINE t load_##t(const char *from) {                                                      \
        t value;                                                                                   \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    RST_INLINE void store_##t(char *to, t value) {                                                 \
        memcpy(to, &value, sizeof value);                                                          \
    }

PLAIN_TYPE(I8, int8_t)
PLAIN_TYPE(I16, int16_t)
PLAIN_TYPE(I32, int32_t)
PLAIN_TYPE(I64, int64_t)
PLAIN_TYPE(U8, uint8_t)
PLAIN_TYPE(U16, uint16_t)
PLAIN_TYPE(U32, uint32_t)
PLAIN_TYPE(U64, uint64_t)
PLAIN_TYPE(F32, float)
PLAIN_TYPE(F64, double)

/* Two of `part`, which are loaded and stored one by one so that the loop vectorises. */
#define PAIR_TYPE(t, part)                                                                         \
    typedef struct t {                                                                             \
        part re, im;                                                                               \
    }(t);                                                                                          \
    enum { t##_BYTES = sizeof(t), t##_LANES = 1 };                                                 \
    RST_INLINE t load_##t(const char *from) {                                                      \
        return (t){load_##part(from), load_##part(from + sizeof(part))};                           \
    }                                                                                              \
    RST_INLINE void store_##t(char *to, t value) {                                                 \
        store_##part(to, value.re);                                                                \
        store_##part(to + sizeof(part), value.im);                                                 \
    }

PAIR_TYPE(C64, F32)
PAIR_TYPE(C128, F64)
PAIR_TYPE(U128, U64)

/* Held as `type`, and kept in memory as `kept`. `narrowed` and `widened` are in terms of x. */
#define CONVERTED_TYPE(t, type, lanes, bytes, kept, widened, narrowed)                             \
    typedef type t;                                                                                \
    enum { t##_BYTES = (bytes), t##_LANES = (lanes) };                                             \
    RST_INLINE t load_##t(const char *from) {                                                      \
        kept x;                                                                                    \
        memcpy(&x, from, sizeof x);                                                                \
        return widened;                                                                            \
    }                                                                                              \
    RST_INLINE void store_##t(char *to, t x) {                                                     \
        kept narrow = narrowed;                                                                    \
        memcpy(to, &narrow, sizeof narrow);                                                        \
    }

CONVERTED_TYPE(BYTE_PAIR, uint16_t, 2, 1, uint16_t, x, x)

#define SHORT_FLOAT(t, name, bits)                                                                 \
    CONVERTED_TYPE(t, float, 1, sizeof(bits), bits, rst_f32_from_##name(x),                        \
                   (bits)rst_##name##_from_f32(x))

SHORT_FLOAT(F8_E4M3FN, e4m3, uint8_t)
SHORT_FLOAT(F8_E5M2, e5m2, uint8_t)
SHORT_FLOAT(BF16, bf16, uint16_t)
SHORT_FLOAT(F16, f16, uint16_t)

#define VECTOR_TYPE(t, bytes, kept, widened, narrowed)                                             \
    CONVERTED_TYPE(t, floats, LANES, bytes, kept, widened, narrowed)

#if defined(__AVX512F__)

typedef __m512 floats;
enum { LANES = 16 };
#define ROUNDED(x, mode, name) _mm512_roundscale_ps(x, mode)

/* Of a NaN and a number, the instruction gives the second. */
RST_INLINE __m128i saturated_bytes(floats x) {
    floats inside = _mm512_min_ps(_mm512_max_ps(x, _mm512_setzero_ps()), _mm512_set1_ps(255));
    return _mm512_cvtepi32_epi8(_mm512_cvttps_epi32(inside));
}

VECTOR_TYPE(vF16, 2, __m256i, _mm512_cvtph_ps(x), _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT))
VECTOR_TYPE(vU8, 1, __m128i, _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(x)), saturated_bytes(x))

RST_INLINE floats load_vI8(const char *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)from)));
}

#elif defined(__AVX2__)

typedef __m256 floats;
enum { LANES = 8 };
#define ROUNDED(x, mode, name) _mm256_round_ps(x, mode)

RST_INLINE int64_t saturated_bytes(floats x) {
    floats inside = _mm256_min_ps(_mm256_max_ps(x, _mm256_setzero_ps()), _mm256_set1_ps(255));
    __m256i whole = _mm256_cvttps_epi32(inside);
    __m128i words =
        _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    return _mm_cvtsi128_si64(_mm_packus_epi16(words, words));
}

VECTOR_TYPE(vF16, 2, __m128i, _mm256_cvtph_ps(x), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT))
VECTOR_TYPE(vU8, 1, int64_t, _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(x))),
            saturated_bytes(x))

RST_INLINE floats load_vI8(const char *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load_I64(from))));
}

#else

typedef float floats;
enum { LANES = 1 };
#ifdef __aarch64__
#define ROUNDED(x, mode, name) __builtin_##name##f(x)
VECTOR_TYPE(vF16, 2, __fp16, (float)x, (__fp16)x)
#else
#define ROUNDED(x, mode, name) rst_##name##_f32(x)
VECTOR_TYPE(vF16, 2, uint16_t, rst_f32_from_f16(x), (uint16_t)rst_f16_from_f32(x))
#endif
VECTOR_TYPE(vU8, 1, uint8_t, (float)x, (uint8_t)rst_clamped_from_f32(x, 0, UINT8_MAX))

RST_INLINE floats load_vI8(const char *from) {
    return (float)load_I8(from);
}

#endif

VECTOR_TYPE(vF32, 4, floats, x, x)
enum { vI8_BYTES = 1 };

/* The nearest float16, as a float again. */
RST_INLINE floats as_f16(floats x) {
    char bits[LANES * vF16_BYTES];
    store_vF16(bits, x);
    return load_vF16(bits);
}

#endif
