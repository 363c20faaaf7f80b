/* The vector operations of the AVX-512 kernels. A vector is four lanes of 16 bytes: one line. */
#ifndef RESTRIDE_CPU_KERNELS_AVX512_VECTOR_H
#define RESTRIDE_CPU_KERNELS_AVX512_VECTOR_H

#include "cpu/kernels/loops.h"

#include <immintrin.h>

typedef __m512i vector;
typedef __mmask64 byte_mask;
enum { LANES = 4, VECTOR_BYTES = 64 };

RSTI_INLINE vector load(const char *from) {
    return _mm512_loadu_si512(from);
}

RSTI_INLINE void store(char *to, vector value) {
    _mm512_storeu_si512(to, value);
}

/* To an aligned address, past the caches. */
RSTI_INLINE void stream(char *to, vector value) {
    _mm512_stream_si512((vector *)to, value);
}

RSTI_INLINE void stream_line(char *to, const char *from) {
    stream(to, load(from));
}

/* For 0 to 64 bytes. */
RSTI_INLINE byte_mask first_bytes(int64_t count) {
    return count >= VECTOR_BYTES ? ~(byte_mask)0 : ((byte_mask)1 << count) - 1;
}

/* The other bytes are not touched, and need not exist. */
RSTI_INLINE vector load_some(const char *from, byte_mask bytes) {
    return _mm512_maskz_loadu_epi8(bytes, from);
}

RSTI_INLINE void store_some(char *to, byte_mask bytes, vector value) {
    _mm512_mask_storeu_epi8(to, bytes, value);
}

RSTI_INLINE void store_few(char *to, const char *from, int64_t bytes) {
    if (bytes)
        store_some(to, first_bytes(bytes), load_some(from, first_bytes(bytes)));
}

/* Byte i is i. */
RSTI_INLINE vector byte_numbers(void) {
    return _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928,
                            0x2726252423222120, 0x1f1e1d1c1b1a1918, 0x1716151413121110,
                            0x0f0e0d0c0b0a0908, 0x0706050403020100);
}

/* The last `bytes` of `before`, and then the first of `after`. */
RSTI_INLINE vector join(vector before, vector after, int64_t bytes) {
    vector places = _mm512_add_epi8(byte_numbers(), _mm512_set1_epi8((char)(VECTOR_BYTES - bytes)));
    return _mm512_permutex2var_epi8(before, places, after);
}

RSTI_INLINE void stream_joined(char *to, const char *end, const char *start, int64_t bytes) {
    stream(to, join(load(end - VECTOR_BYTES), load(start), bytes));
}

static inline void fence(void) {
    _mm_sfence();
}

RSTI_INLINE vector permute(vector bytes, vector places) {
    return _mm512_permutexvar_epi8(places, bytes);
}

RSTI_INLINE vector zip_low(vector a, vector b, int width) {
    if (width <= 2)
        return width == 1 ? _mm512_unpacklo_epi8(a, b) : _mm512_unpacklo_epi16(a, b);
    return width == 4 ? _mm512_unpacklo_epi32(a, b) : _mm512_unpacklo_epi64(a, b);
}

RSTI_INLINE vector zip_high(vector a, vector b, int width) {
    if (width <= 2)
        return width == 1 ? _mm512_unpackhi_epi8(a, b) : _mm512_unpackhi_epi16(a, b);
    return width == 4 ? _mm512_unpackhi_epi32(a, b) : _mm512_unpackhi_epi64(a, b);
}

/* Lanes 0 and 2 of `a`, and then of `b`. */
RSTI_INLINE vector even_lanes(vector a, vector b) {
    return _mm512_shuffle_i32x4(a, b, 0x88);
}

RSTI_INLINE vector odd_lanes(vector a, vector b) {
    return _mm512_shuffle_i32x4(a, b, 0xdd);
}

#endif
