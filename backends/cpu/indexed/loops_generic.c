/* The inner loops for any processor. On x86-64 they become SSE2, and on 64-bit Arm, NEON. */
#include <string.h>

#define LOOPS rsti_cpu_loops_generic
enum { VECTOR_BYTES = 16, CAN_STREAM = 0 };

static inline void stream_vector(void *to, const void *from) {
    memcpy(to, from, VECTOR_BYTES);
}

static inline void stream_lane(void *to, const void *from) {
    stream_vector(to, from);
}

static void fence(void) {}

#include "cpu/indexed/loops_body.h"
