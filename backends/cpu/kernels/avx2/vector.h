/* The vector operations that kernels are written in, for AVX2. A vector is two lanes of 16 bytes.
 * Shuffles and zips work in each lane apart. */
#ifndef RESTRIDE_CPU_KERNELS_AVX2_VECTOR_H
#define RESTRIDE_CPU_KERNELS_AVX2_VECTOR_H

#include "cpu/kernels/loops.h"

#include <immintrin.h>

typedef __m256i vector;
enum { LANES = 2, VECTOR_BYTES = 32 };

RSTI_INLINE vector load(const char *from) {
    return _mm256_loadu_si256((const __m256i_u *)from);
}

RSTI_INLINE void store(char *to, vector value) {
    _mm256_storeu_si256((__m256i_u *)to, value);
}

RSTI_INLINE __m128i load_piece(const char *from, int bytes) {
    if (bytes == 4)
        return _mm_loadu_si32(from);
    return bytes == 8 ? _mm_loadu_si64(from) : _mm_loadu_si128((const __m128i_u *)from);
}

/* Loads only the first 4, 8, 16 or 32 bytes of a vector. */
RSTI_INLINE vector load_start(const char *from, int bytes) {
    return bytes == VECTOR_BYTES ? load(from) : _mm256_castsi128_si256(load_piece(from, bytes));
}

RSTI_INLINE vector load_lanes(const char *first, const char *last) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_piece(first, 16)),
                                   load_piece(last, 16), 1);
}

/* A vector of one lane of `a` and one of `b`. */
#define join_lanes(a, lane_a, b, lane_b)                                                           \
    ((lane_a)   ? (lane_b) ? _mm256_permute2x128_si256(a, b, 0x31)                                 \
                           : _mm256_permute2x128_si256(a, b, 0x21)                                 \
       : (lane_b) ? _mm256_blend_epi32(a, b, 0xf0)                                                 \
                : _mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1))

/* Stores piece number `piece` of a lane that is cut into pieces of 4, 8 or 16 bytes. */
RSTI_INLINE void store_piece(char *to, vector value, int lane, int piece, int bytes) {
    __m128i half = lane ? _mm256_extracti128_si256(value, 1) : _mm256_castsi256_si128(value);
    if (bytes == 4) {
        int word = ((__v4si)half)[piece];
        memcpy(to, &word, 4);
    } else if (bytes == 8) {
        double word = ((__v2df)half)[piece]; /* a move, which keeps every bit */
        memcpy(to, &word, 8);
    } else {
        _mm_storeu_si128((__m128i_u *)to, half);
    }
}

/* Stores the first 12 bytes of each lane, without a gap. */
RSTI_INLINE void store_twelves(char *to, vector value) {
    value = _mm256_permutevar8x32_epi32(value, _mm256_setr_epi32(0, 1, 2, 4, 2, 4, 5, 6));
    store_piece(to, value, 0, 0, 16);
    store_piece(to + 8, value, 1, 0, 16);
}

/* Fills a vector with an element of 1, 2, 4, 8 or 16 bytes. */
RSTI_INLINE vector splat(const char *from, int width) {
    if (width == 16)
        return _mm256_broadcastsi128_si256(load_piece(from, 16));
    if (width == 8)
        return _mm256_broadcastq_epi64(load_piece(from, 8));
    if (width == 4)
        return _mm256_broadcastd_epi32(load_piece(from, 4));
    return width == 2 ? _mm256_broadcastw_epi16(_mm_loadu_si16(from)) : _mm256_set1_epi8(*from);
}

RSTI_INLINE vector shuffle(vector bytes, vector mask) {
    return _mm256_shuffle_epi8(bytes, mask);
}

RSTI_INLINE vector keep_where(vector marks, vector marked, vector others) {
    return _mm256_blendv_epi8(others, marked, marks);
}

/* A shuffle reaches 16 entries, and gives 0 for a negative index. So in each half of a table, every
 * row of 16 becomes its difference from the one before, and an index adds up all rows to its own.
 */
RSTI_INLINE void prepare_table(uint8_t *restrict prepared, const uint8_t *restrict table) {
    vector before = {0};
    for (int k = 0; k < 256; k += RSTI_LANE_BYTES) {
        const vector row = splat((const char *)table + k, RSTI_LANE_BYTES);
        store_piece((char *)prepared + k, row ^ before, 0, 0, RSTI_LANE_BYTES);
        before = k + RSTI_LANE_BYTES == 128 ? (vector){0} : row;
    }
}

RSTI_INLINE vector look_up_bytes(const uint8_t *table, vector bytes) {
    vector halves[2] = {bytes, bytes ^ _mm256_set1_epi8(INT8_MIN)}, found = {0};
    RSTI_UNROLL
    for (int k = 0; k < 256; k += RSTI_LANE_BYTES) {
        found ^= shuffle(splat((const char *)table + k, RSTI_LANE_BYTES), halves[k / 128]);
        halves[k / 128] = _mm256_subs_epi8(halves[k / 128], _mm256_set1_epi8(RSTI_LANE_BYTES));
        __asm__("" : "+x"(found)); /* or all shuffles come first, and their results are spilled */
    }
    return found;
}

RSTI_INLINE vector unite(vector a, vector b) {
    return _mm256_or_si256(a, b);
}

/* Alternates the elements of the low halves of two lanes. */
RSTI_INLINE vector zip_low(vector a, vector b, int width) {
    if (width <= 2)
        return width == 1 ? _mm256_unpacklo_epi8(a, b) : _mm256_unpacklo_epi16(a, b);
    return width == 4 ? _mm256_unpacklo_epi32(a, b) : _mm256_unpacklo_epi64(a, b);
}

RSTI_INLINE vector zip_high(vector a, vector b, int width) {
    if (width <= 2)
        return width == 1 ? _mm256_unpackhi_epi8(a, b) : _mm256_unpackhi_epi16(a, b);
    return width == 4 ? _mm256_unpackhi_epi32(a, b) : _mm256_unpackhi_epi64(a, b);
}

/* Copies a line to an aligned address, past the caches. */
RSTI_INLINE void stream_line(char *to, const char *from) {
    vector low = load(from), high = load(from + VECTOR_BYTES);
    _mm256_stream_si256((__m256i *)to, low);
    _mm256_stream_si256((__m256i *)to + 1, high);
}

RSTI_INLINE void stream_lane(char *to, const void *from) {
    _mm_stream_si128((__m128i *)to, load_piece(from, 16));
}

static inline void fence(void) {
    _mm_sfence();
}

#endif
