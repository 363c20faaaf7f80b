/* Transposition, in strips: a tile's worth of columns, which are as many streams of the source,
 * along some of the rows. An instruction set supplies only the loop over a strip. */
#ifndef RESTRIDE_CPU_KERNELS_TILES_H
#define RESTRIDE_CPU_KERNELS_TILES_H

#include "cpu/kernels/loops.h"

/* Moves the tile whose rows start `at` bytes into each source, and go to `to` + offsets[row].
 * Unless it is the `last`, there are more rows to read. */
typedef void rsti_tile_mover(char *to, const int64_t *offsets, const char *const *sources,
                             int64_t at, int64_t width, int columns, int rows, bool last);

RSTI_INLINE void rsti_strip_loop(char *to, const char *const *shared, const rsti_patch *patch,
                                 int64_t row, int64_t end, rsti_tile_mover *move, int64_t width,
                                 int columns, int rows) {
    const char *sources[RSTI_MAX_TILE_SIDE];
    RSTI_UNROLL
    for (int i = 0; i < columns; i++)
        sources[i] = shared[i];
    const rsti_side side = patch->to_rows;
    const int64_t *offsets = side.offsets + (row & side.mask);
    to += row * side.step;
    const int64_t last = (end - rows) * width;
    for (int64_t at = row * width;; at += rows * width) {
        move(to, offsets, sources, at, width, columns, rows, at >= last);
        if (at >= last)
            return;
        to += rows * side.step;
        offsets += rows & side.mask;
    }
}

/* Defines an rsti_strip_kernel. `width` may be patch->width. */
#define RSTI_STRIP(name, move, width, columns, rows)                                               \
    static void name(char *to, const char *const *sources, const rsti_patch *patch, int64_t row,   \
                     int64_t end) {                                                                \
        rsti_strip_loop(to, sources, patch, row, end, move, width, columns, rows);                 \
    }

#endif
