/* Kernels that move one element at a time, made from a way to copy an element. */
#ifndef RESTRIDE_CPU_KERNELS_ELEMENTS_H
#define RESTRIDE_CPU_KERNELS_ELEMENTS_H

#include "cpu/kernels/tiles.h"

/* Copies an element in the way of its width class. */
typedef void rsti_mover(char *to, const char *from, int64_t width);

RSTI_INLINE void rsti_copy_layer(char *to, const char *from, const rsti_patch *patch,
                                 rsti_pipeline *pipeline, rsti_mover *move) {
    for (int64_t row = 0; row < patch->rows.extent; row++) {
        char *out = to + row * patch->rows.to;
        const char *in = from + row * patch->rows.from;
        _Pragma("GCC unroll 4") for (int64_t column = 0; column < patch->columns.extent; column++)
            move(out + column * patch->columns.to, in + column * patch->columns.from, patch->width);
        rsti_report(pipeline, patch->columns.extent * patch->width);
    }
}

RSTI_INLINE void rsti_listed_layer(char *to, const char *from, const rsti_patch *patch,
                                   rsti_pipeline *pipeline, rsti_mover *move) {
    const int64_t *offsets = patch->from_columns.offsets;
    for (int64_t row = 0; row < patch->rows.extent; row++) {
        char *out = to + row * patch->rows.to;
        const char *in = from + row * patch->rows.from;
        _Pragma("GCC unroll 4") for (int64_t column = 0; column < patch->columns.extent; column++)
            move(out + column * patch->width, in + offsets[column], patch->width);
        rsti_report(pipeline, patch->columns.extent * patch->width);
    }
}

RSTI_INLINE void rsti_paired_layer(char *to, const char *from, const rsti_patch *patch,
                                   rsti_pipeline *pipeline, rsti_mover *move) {
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < patch->columns.extent; i++)
        move(to + patch->to_rows.offsets[i], from + patch->from_columns.offsets[i], patch->width);
    rsti_report(pipeline, patch->columns.extent * patch->width);
}

/* `ample` is 0, or a power of two between the width and twice that. A move of that size saves one
 * of an odd width's two. It reads into the next row, and writes into the next column. */
RSTI_INLINE void rsti_move_row(char *to, const char *const *sources, int64_t at, int64_t width,
                               bool last, rsti_mover *move, int ample) {
    if (!ample || last) {
        RSTI_UNROLL
        for (int i = 0; i < RSTI_STREAMS; i++, to += width)
            move(to, sources[i] + at, width);
        return;
    }
    RSTI_UNROLL
    for (int i = 0; i < RSTI_STREAMS - 1; i++, to += width)
        memcpy(to, sources[i] + at, (size_t)ample);
    move(to, sources[RSTI_STREAMS - 1] + at, width);
}

/* Defines copy_NAME, listed_NAME and strip_NAME from the mover move_NAME. */
#define RSTI_ELEMENT_KERNELS(name, ample)                                                          \
    RSTI_INLINE void move_row_##name(char *to, const int64_t *offsets, const char *const *sources, \
                                     int64_t at, int64_t width, int columns, int rows,             \
                                     int64_t limit) {                                              \
        (void)columns, (void)rows;                                                                 \
        rsti_move_row(to + offsets[0], sources, at, width, at + width == limit, move_##name,       \
                      ample);                                                                      \
    }                                                                                              \
    RSTI_KERNEL(copy_##name, rsti_copy_layer, move_##name)                                         \
    RSTI_KERNEL(listed_##name, rsti_listed_layer, move_##name)                                     \
    RSTI_STRIP(strip_##name, move_row_##name, 0, RSTI_STREAMS, 1)

/* Elements of an odd width straddle lines, which made a tile half as slow again on Zen 3. */
#define RSTI_SET_ELEMENT_KERNELS(table, width, name)                                               \
    ((table)->copy[rsti_width_class(width)] = copy_##name,                                         \
     (table)->listed[rsti_width_class(width)] = listed_##name,                                     \
     (table)->element_tiles[rsti_width_class(width)] = (rsti_cpu_tile){                            \
         0, RSTI_STREAMS, 1, RSTI_STREAMS, RSTI_STREAMS,                                           \
         8 + (width) / 3 + ((width) % 2 && (width) > 1 ? 5 : 0), .move = strip_##name})

#endif
