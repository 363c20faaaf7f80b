/* The inner loops for AVX2. */
#include <immintrin.h>

#define LOOPS rsti_cpu_loops_avx2
enum { VECTOR_BYTES = 32, CAN_STREAM = 1 };

static inline void stream_vector(void *to, const void *from) {
    _mm256_stream_si256(to, _mm256_loadu_si256(from));
}

static inline void stream_lane(void *to, const void *from) {
    _mm_stream_si128(to, _mm_loadu_si128(from));
}

static void fence(void) {
    _mm_sfence();
}

#include "cpu/indexed/loops_body.h"
