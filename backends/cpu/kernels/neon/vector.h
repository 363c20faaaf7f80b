/* The vector operations of avx2/vector.h, for NEON. A vector is one lane of 16 bytes. */
#ifndef RESTRIDE_CPU_KERNELS_NEON_VECTOR_H
#define RESTRIDE_CPU_KERNELS_NEON_VECTOR_H

#include "cpu/kernels/loops.h"

#include <arm_neon.h>

typedef uint8x16_t vector;
enum { LANES = 1, VECTOR_BYTES = 16 };

RSTI_INLINE vector load(const char *from) {
    return vld1q_u8((const uint8_t *)from);
}

RSTI_INLINE void store(char *to, vector value) {
    vst1q_u8((uint8_t *)to, value);
}

RSTI_INLINE vector load_lanes(const char *first, const char *last) {
    (void)last;
    return load(first);
}

RSTI_INLINE vector load_start(const char *from, int bytes) {
    if (bytes >= VECTOR_BYTES)
        return load(from);
    uint64_t word = 0;
    memcpy(&word, from, (size_t)bytes);
    return vcombine_u8(vcreate_u8(word), vdup_n_u8(0));
}

RSTI_INLINE void store_piece(char *to, vector value, int lane, int piece, int bytes) {
    (void)lane;
    if (bytes == 4) {
        uint32_t word = vreinterpretq_u32_u8(value)[piece];
        memcpy(to, &word, 4);
    } else if (bytes == 8) {
        uint64_t word = vreinterpretq_u64_u8(value)[piece];
        memcpy(to, &word, 8);
    } else {
        store(to, value);
    }
}

RSTI_INLINE void store_twelves(char *to, vector value) {
    store_piece(to, value, 0, 0, 8);
    store_piece(to + 8, value, 0, 2, 4);
}

RSTI_INLINE vector splat(const char *from, int width) {
    if (width == 16)
        return load(from);
    uint64_t word = 0;
    memcpy(&word, from, (size_t)width);
    if (width <= 2)
        return width == 1 ? vdupq_n_u8((uint8_t)word) : (vector)vdupq_n_u16((uint16_t)word);
    return width == 4 ? (vector)vdupq_n_u32((uint32_t)word) : (vector)vdupq_n_u64(word);
}

RSTI_INLINE vector shuffle(vector bytes, vector mask) {
    return vqtbl1q_u8(bytes, mask);
}

RSTI_INLINE vector keep_where(vector marks, vector marked, vector others) {
    return vbslq_u8(marks, marked, others);
}

RSTI_INLINE void prepare_table(uint8_t *prepared, const uint8_t *table) {
    memcpy(prepared, table, 256);
}

RSTI_INLINE vector look_up_bytes(const uint8_t *table, vector bytes) {
    vector found = bytes;
    RSTI_UNROLL
    for (int k = 0; k < 256; k += 64)
        found = vqtbx4q_u8(found, vld1q_u8_x4(table + k), vsubq_u8(bytes, vdupq_n_u8((uint8_t)k)));
    return found;
}

RSTI_INLINE vector unite(vector a, vector b) {
    return vorrq_u8(a, b);
}

RSTI_INLINE vector zip_low(vector a, vector b, int width) {
    if (width <= 2)
        return width == 1 ? vzip1q_u8(a, b) : (vector)vzip1q_u16((uint16x8_t)a, (uint16x8_t)b);
    return width == 4 ? (vector)vzip1q_u32((uint32x4_t)a, (uint32x4_t)b)
                      : (vector)vzip1q_u64((uint64x2_t)a, (uint64x2_t)b);
}

RSTI_INLINE vector zip_high(vector a, vector b, int width) {
    if (width <= 2)
        return width == 1 ? vzip2q_u8(a, b) : (vector)vzip2q_u16((uint16x8_t)a, (uint16x8_t)b);
    return width == 4 ? (vector)vzip2q_u32((uint32x4_t)a, (uint32x4_t)b)
                      : (vector)vzip2q_u64((uint64x2_t)a, (uint64x2_t)b);
}

/* The non-temporal store of a pair has no intrinsic. */
RSTI_INLINE void stream_line(char *to, const char *from) {
    __asm__("stnp %q1, %q2, [%5]\n\tstnp %q3, %q4, [%5, #32]"
            : "=m"(*(char(*)[RSTI_LINE_BYTES])to)
            : "w"(load(from)), "w"(load(from + 16)), "w"(load(from + 32)), "w"(load(from + 48)),
              "r"(to));
}

RSTI_INLINE void stream_lane(char *to, const void *from) {
    vector lane = load(from);
    __asm__("stnp %d1, %d2, [%3]"
            : "=m"(*(char(*)[VECTOR_BYTES])to)
            : "w"(vget_low_u8(lane)), "w"(vget_high_u8(lane)), "r"(to));
}

static inline void fence(void) {
    __asm__ volatile("dmb ishst" ::: "memory");
}

#endif
