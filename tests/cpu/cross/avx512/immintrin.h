/* The intrinsics that the AVX-512 kernels use, as functions in plain C. It stands in for the
 * compiler's header, so that those kernels run on a processor without AVX-512. */
#ifndef TESTS_CPU_CROSS_IMMINTRIN_H
#define TESTS_CPU_CROSS_IMMINTRIN_H

#include <stdint.h>

typedef struct {
    uint8_t bytes[16];
} __m128i;

typedef union {
    _Alignas(64) uint8_t bytes[64];
    uint16_t pairs[32];
    uint32_t words[16];
    __m128i lanes[4];
} __m512i;

typedef uint16_t __mmask16;
typedef uint64_t __mmask64;

/* As on the processor, bytes outside a mask are not touched, and a stream must be aligned. */
__m512i _mm512_maskz_loadu_epi8(__mmask64 mask, const void *from);
void _mm512_mask_storeu_epi8(void *to, __mmask64 mask, __m512i value);
void _mm512_stream_si512(__m512i *to, __m512i value);
#define _mm512_loadu_si512(from) _mm512_maskz_loadu_epi8(UINT64_MAX, from)
#define _mm512_storeu_si512(to, value) _mm512_mask_storeu_epi8(to, UINT64_MAX, value)
#define _mm_maskz_loadu_epi8(mask, from) (_mm512_maskz_loadu_epi8((__mmask16)(mask), from).lanes[0])
#define _mm_mask_storeu_epi8(to, mask, lane)                                                       \
    _mm512_mask_storeu_epi8(to, (__mmask16)(mask), _mm512_castsi128_si512(lane))
#define _mm_sfence() __sync_synchronize()

__m512i _mm512_set1_epi32(int word);
__m512i _mm512_inserti32x4(__m512i value, __m128i lane, int place);
#define _mm512_setzero_si512() _mm512_set1_epi32(0)
#define _mm512_castsi128_si512(lane) _mm512_inserti32x4(_mm512_set1_epi32(0x5a5a5a5a), lane, 0)
#define _mm512_extracti32x4_epi32(value, place) ((value).lanes[place])
#define _mm512_castsi512_si128(value) ((value).lanes[0])

__m512i _mm512_or_si512(__m512i a, __m512i b);
__m512i _mm512_sub_epi32(__m512i a, __m512i b);
__m512i _mm512_sllv_epi32(__m512i a, __m512i counts);
__m512i _mm512_srlv_epi32(__m512i a, __m512i counts);
__mmask64 _mm512_movepi8_mask(__m512i a);
__m512i _mm512_mask_blend_epi8(__mmask64 mask, __m512i a, __m512i b);

__m512i _mm512_shuffle_epi8(__m512i a, __m512i places);
__m512i _mm512_shuffle_i32x4(__m512i a, __m512i b, int places);
__m512i _mm512_permutexvar_epi16(__m512i places, __m512i a);
__m512i _mm512_permutex2var_epi32(__m512i a, __m512i places, __m512i b);

/* A file that is compiled without VBMI must not use it. */
#ifdef EMULATE_VBMI
__m512i _mm512_permutex2var_epi8(__m512i a, __m512i places, __m512i b);
__m512i _mm512_permutexvar_epi8(__m512i places, __m512i a);
#define _mm512_mask_permutexvar_epi8(others, mask, places, a)                                      \
    _mm512_mask_blend_epi8(mask, others, _mm512_permutexvar_epi8(places, a))
#endif

/* Alternates the elements of two vectors, from `first` bytes into each lane. */
__m512i emulated_unpack(__m512i a, __m512i b, int width, int first);
#define _mm512_unpacklo_epi8(a, b) emulated_unpack(a, b, 1, 0)
#define _mm512_unpacklo_epi16(a, b) emulated_unpack(a, b, 2, 0)
#define _mm512_unpacklo_epi32(a, b) emulated_unpack(a, b, 4, 0)
#define _mm512_unpacklo_epi64(a, b) emulated_unpack(a, b, 8, 0)
#define _mm512_unpackhi_epi8(a, b) emulated_unpack(a, b, 1, 8)
#define _mm512_unpackhi_epi16(a, b) emulated_unpack(a, b, 2, 8)
#define _mm512_unpackhi_epi32(a, b) emulated_unpack(a, b, 4, 8)
#define _mm512_unpackhi_epi64(a, b) emulated_unpack(a, b, 8, 8)

#endif
