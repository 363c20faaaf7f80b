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

/* The last `bytes` of `before`, and then the first of `after`. Without VBMI, only whole words can
 * cross lanes, so the rest is a shift. */
RSTI_INLINE vector join(vector before, vector after, int64_t bytes) {
    static const int32_t numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                      11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                      22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 0};
    const uint64_t skipped = (uint64_t)(VECTOR_BYTES - bytes);
    const char *places = (const char *)(numbers + skipped / 4);
    vector low = _mm512_permutex2var_epi32(before, load(places), after);
    if (skipped % 4 == 0)
        return low;
    vector high = _mm512_permutex2var_epi32(before, load(places + 4), after);
    vector bits = _mm512_set1_epi32((int)(skipped % 4 * 8));
    return _mm512_or_si512(_mm512_srlv_epi32(low, bits),
                           _mm512_sllv_epi32(high, _mm512_sub_epi32(_mm512_set1_epi32(32), bits)));
}

RSTI_INLINE void stream_joined(char *to, const char *end, const char *start, int64_t bytes) {
    stream(to, join(load(end - VECTOR_BYTES), load(start), bytes));
}

static inline void fence(void) {
    _mm_sfence();
}

/* Of pairs of bytes, across the vector. */
RSTI_INLINE vector permute_pairs(vector pairs, vector places) {
    return _mm512_permutexvar_epi16(places, pairs);
}

/* Of bytes, in each lane apart. */
RSTI_INLINE vector shuffle(vector bytes, vector places) {
    return _mm512_shuffle_epi8(bytes, places);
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
