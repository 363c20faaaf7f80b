/* The functions of this folder's immintrin.h. */
#define EMULATE_VBMI
#include "immintrin.h"

#include <assert.h>
#include <string.h>

/* The body of a function whose result has `element` at each place k of a field. */
#define EACH(field, element)                                                                       \
    __m512i result;                                                                                \
    _Pragma("GCC unroll 64") for (unsigned k = 0; k < 64 / sizeof *result.field; k++)              \
        result.field[k] = (element);                                                               \
    return result

__m512i _mm512_maskz_loadu_epi8(__mmask64 mask, const void *from) {
    __m512i whole;
    if (mask == UINT64_MAX)
        return *(__m512i *)memcpy(&whole, from, sizeof whole);
    EACH(bytes, mask >> k & 1 ? ((const uint8_t *)from)[k] : 0);
}

void _mm512_mask_storeu_epi8(void *to, __mmask64 mask, __m512i value) {
    if (mask == UINT64_MAX)
        memcpy(to, &value, sizeof value);
    else
        for (; mask; mask &= mask - 1)
            ((uint8_t *)to)[__builtin_ctzll(mask)] = value.bytes[__builtin_ctzll(mask)];
}

void _mm512_stream_si512(__m512i *to, __m512i value) {
    volatile uintptr_t address = (uintptr_t)to; /* or the type alone would prove it aligned */
    assert(address % sizeof value == 0);
    *to = value;
}

__m512i _mm512_set1_epi32(int word) {
    EACH(words, (uint32_t)word);
}

__m512i _mm512_inserti32x4(__m512i value, __m128i lane, int place) {
    value.lanes[place] = lane;
    return value;
}

__m512i _mm512_or_si512(__m512i a, __m512i b) {
    EACH(words, a.words[k] | b.words[k]);
}

__m512i _mm512_sub_epi32(__m512i a, __m512i b) {
    EACH(words, a.words[k] - b.words[k]);
}

__m512i _mm512_sllv_epi32(__m512i a, __m512i counts) {
    EACH(words, counts.words[k] < 32 ? a.words[k] << counts.words[k] : 0);
}

__m512i _mm512_srlv_epi32(__m512i a, __m512i counts) {
    EACH(words, counts.words[k] < 32 ? a.words[k] >> counts.words[k] : 0);
}

__mmask64 _mm512_movepi8_mask(__m512i a) {
    __mmask64 mask = 0;
    for (int k = 0; k < 64; k++)
        mask |= (__mmask64)(a.bytes[k] >> 7) << k;
    return mask;
}

__m512i _mm512_mask_blend_epi8(__mmask64 mask, __m512i a, __m512i b) {
    EACH(bytes, mask >> k & 1 ? b.bytes[k] : a.bytes[k]);
}

__m512i _mm512_shuffle_epi8(__m512i a, __m512i places) {
    EACH(bytes, places.bytes[k] & 0x80 ? 0 : a.lanes[k / 16].bytes[places.bytes[k] % 16]);
}

__m512i _mm512_shuffle_i32x4(__m512i a, __m512i b, int places) {
    EACH(lanes, (k < 2 ? &a : &b)->lanes[places >> 2 * k & 3]);
}

__m512i _mm512_permutexvar_epi16(__m512i places, __m512i a) {
    EACH(pairs, a.pairs[places.pairs[k] % 32]);
}

__m512i _mm512_permutex2var_epi32(__m512i a, __m512i places, __m512i b) {
    EACH(words, (places.words[k] & 16 ? &b : &a)->words[places.words[k] % 16]);
}

__m512i _mm512_permutex2var_epi8(__m512i a, __m512i places, __m512i b) {
    EACH(bytes, (places.bytes[k] & 64 ? &b : &a)->bytes[places.bytes[k] % 64]);
}

__m512i _mm512_permutexvar_epi8(__m512i places, __m512i a) {
    EACH(bytes, a.bytes[places.bytes[k] % 64]);
}

__m512i emulated_unpack(__m512i a, __m512i b, int width, int first) {
    __m512i result;
    for (int lane = 0; lane < 4; lane++) {
        for (int k = 0; k < 8; k++) {
            uint8_t *to = result.lanes[lane].bytes + k + (k & -width);
            to[0] = a.lanes[lane].bytes[first + k];
            to[width] = b.lanes[lane].bytes[first + k];
        }
    }
    return result;
}
