/* Kernels in plain C, for any processor: they move one element at a time. */
#include "cpu/kernels/elements.h"

/* What the loops over lists need of an instruction set. On x86-64 they become SSE2. */
enum { VECTOR_BYTES = 16 };
#define stream_lane(to, from) memcpy(to, from, RSTI_LANE_BYTES)
#define stream_line(to, from) memcpy(to, from, RSTI_LINE_BYTES)

#include "cpu/kernels/gathers.h"
#include "cpu/kernels/indices.h"
#include "cpu/kernels/rows.h"

/* For elements of exactly `size` bytes. */
#define EXACTLY(size)                                                                              \
    RSTI_INLINE void move_##size(char *to, const char *from, int64_t width) {                      \
        (void)width;                                                                               \
        memcpy(to, from, size);                                                                    \
    }                                                                                              \
    RSTI_ELEMENT_KERNELS(size, 0)                                                                  \
    RSTI_KERNEL(paired_##size, rsti_paired_layer, move_##size)

/* For those of up to twice that: two moves that overlap. */
#define OVER(size)                                                                                 \
    RSTI_INLINE void move_over_##size(char *to, const char *from, int64_t width) {                 \
        memcpy(to, from, size);                                                                    \
        memcpy(to + width - (size), from + width - (size), size);                                  \
    }                                                                                              \
    RSTI_ELEMENT_KERNELS(over_##size, (size) < 16 ? 2 * (size) : 0)

EXACTLY(1)
EXACTLY(2)
EXACTLY(4)
EXACTLY(8)
EXACTLY(16)
OVER(2)
OVER(4)
OVER(8)
OVER(16)
OVER(32)

RSTI_INLINE void move_long(char *to, const char *from, int64_t width) {
    memcpy(to, from, (size_t)width);
}
RSTI_KERNEL(copy_long, rsti_copy_layer, move_long)

static void translate(uint8_t *to, const uint8_t *indices, int64_t count, const uint8_t *tables,
                      int channels) {
    rsti_translate_singly(to, indices, 0, count, tables, channels);
}

void rsti_kernels_add_generic(rsti_kernels *table) {
    table->translate = translate;
    RSTI_SET_ELEMENT_KERNELS(table, 1, 1);
    RSTI_SET_ELEMENT_KERNELS(table, 2, 2);
    RSTI_SET_ELEMENT_KERNELS(table, 3, over_2);
    RSTI_SET_ELEMENT_KERNELS(table, 4, 4);
    RSTI_SET_ELEMENT_KERNELS(table, 5, over_4);
    RSTI_SET_ELEMENT_KERNELS(table, 8, 8);
    RSTI_SET_ELEMENT_KERNELS(table, 9, over_8);
    RSTI_SET_ELEMENT_KERNELS(table, 16, 16);
    RSTI_SET_ELEMENT_KERNELS(table, 17, over_16);
    RSTI_SET_ELEMENT_KERNELS(table, 32, over_16);
    RSTI_SET_ELEMENT_KERNELS(table, 33, over_32);
    RSTI_SET_ELEMENT_KERNELS(table, 64, over_32);
    table->copy[rsti_width_class(65)] = copy_long;
    table->paired[0] = paired_1;
    table->paired[1] = paired_2;
    table->paired[2] = paired_4;
    table->paired[3] = paired_8;
    table->paired[4] = paired_16;
    table->narrow_map = rsti_cpu_map_block_narrow;
    table->wide_map = rsti_cpu_map_block_wide;
    add_gathers(table);
    add_indices(table);
    add_rows(table);
}
