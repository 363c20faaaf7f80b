/* Vector kernels that keep bytes in their order: long elements and fills.
 * An instruction set's vector.h comes before this file. */
#ifndef RESTRIDE_CPU_KERNELS_VECTOR_RUNS_H
#define RESTRIDE_CPU_KERNELS_VECTOR_RUNS_H

#include "cpu/kernels/elements.h"

/* Above this, the C library's copy repays its call. */
enum { LONGEST_INLINE_COPY = 2048 };

RSTI_INLINE void move_32(char *to, const char *from, int64_t width) {
    (void)width;
    RSTI_UNROLL
    for (int at = 0; at < 32; at += VECTOR_BYTES)
        store(to + at, load(from + at));
}

RSTI_INLINE void move_over_32(char *to, const char *from, int64_t width) {
    move_32(to, from, 32);
    move_32(to + width - 32, from + width - 32, 32);
}

RSTI_INLINE void move_long(char *to, const char *from, int64_t width) {
    if (width > LONGEST_INLINE_COPY && rsti_suits_memcpy((uintptr_t)to, (uintptr_t)from)) {
        memcpy(to, from, (size_t)width);
        return;
    }
    for (int64_t at = 0; at < width - 64; at += 64) {
        move_over_32(to + at, from + at, 64);
        __asm__ volatile(""); /* keeps the loop from becoming a call */
    }
    move_over_32(to + width - 64, from + width - 64, 64);
}

/* One such element is progress enough to report, and the longest are reported in pieces. */
RSTI_INLINE void long_layer(char *to, const char *from, const rsti_patch *patch,
                            rsti_pipeline *pipeline, rsti_mover *move) {
    if (!pipeline || patch->columns.extent * patch->width <= LONGEST_INLINE_COPY) {
        rsti_copy_layer(to, from, patch, pipeline, move);
        return;
    }

    for (int64_t row = 0; row < patch->rows.extent; row++) {
        for (int64_t column = 0; column < patch->columns.extent; column++) {
            char *out = to + row * patch->rows.to + column * patch->columns.to;
            const char *in = from + row * patch->rows.from + column * patch->columns.from;
            int64_t at = 0;
            for (; patch->width - at >= 2 * RSTI_PIPELINE_STEP; at += RSTI_PIPELINE_STEP) {
                RSTI_UNROLL
                for (int part = 0; part < RSTI_PIPELINE_STEP; part += 32)
                    move_32(out + at + part, in + at + part, 32);
                rsti_report(pipeline, RSTI_PIPELINE_STEP);
            }
            move(out + at, in + at, patch->width - at);
            rsti_report(pipeline, patch->width - at);
        }
    }
}

RSTI_ELEMENT_KERNELS(32, 0)
RSTI_ELEMENT_KERNELS(over_32, 0)
RSTI_KERNEL(paired_32, rsti_paired_layer, move_32)
RSTI_KERNEL(copy_long, long_layer, move_long)

RSTI_INLINE void fill_layer(char *to, const char *from, const rsti_patch *patch,
                            rsti_pipeline *pipeline, int width) {
    int64_t last = patch->columns.extent * width - VECTOR_BYTES;
    for (int64_t row = 0; row < patch->rows.extent; row++) {
        char *out = to + row * patch->rows.to;
        vector value = splat(from + row * patch->rows.from, width);
        for (int64_t at = 0; at < last; at += VECTOR_BYTES)
            store(out + at, value);
        store(out + last, value);
        rsti_report(pipeline, last + VECTOR_BYTES);
    }
}

RSTI_KERNEL(fill_1, fill_layer, 1)
RSTI_KERNEL(fill_2, fill_layer, 2)
RSTI_KERNEL(fill_4, fill_layer, 4)
RSTI_KERNEL(fill_8, fill_layer, 8)
RSTI_KERNEL(fill_16, fill_layer, 16)

static void add_runs(rsti_kernels *table) {
    table->vector_bytes = VECTOR_BYTES;
    RSTI_SET_ELEMENT_KERNELS(table, 32, 32);
    RSTI_SET_ELEMENT_KERNELS(table, 33, over_32);
    RSTI_SET_ELEMENT_KERNELS(table, 64, over_32);
    table->copy[rsti_width_class(65)] = copy_long;
    table->paired[5] = paired_32;
    table->fill[0] = fill_1;
    table->fill[1] = fill_2;
    table->fill[2] = fill_4;
    table->fill[3] = fill_8;
    table->fill[4] = fill_16;
}

#endif
