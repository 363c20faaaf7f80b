/* Transposition, in strips: a tile's worth of columns, which are as many streams of the source,
 * along some of the rows. An instruction set supplies only the loop over a strip. */
#ifndef RESTRIDE_CPU_KERNELS_TILES_H
#define RESTRIDE_CPU_KERNELS_TILES_H

#include "cpu/kernels/loops.h"

/* Moves the tile whose rows start `at` bytes into each source, and go to `to` + offsets[row].
 * The sources may be read up to `limit`. */
typedef void rsti_tile_mover(char *to, const int64_t *offsets, const char *const *sources,
                             int64_t at, int64_t width, int columns, int rows, int64_t limit);

RSTI_INLINE void rsti_strip_loop(char *to, const int64_t *offsets, const char *const *shared,
                                 int64_t at, int64_t end, const rsti_patch *patch,
                                 rsti_tile_mover *move, int64_t width, int columns, int rows) {
    const int64_t ahead = patch->ahead, limit = patch->rows.extent * width;
    const char *sources[RSTI_MAX_TILE_SIDE];
    RSTI_UNROLL
    for (int i = 0; i < columns; i++)
        sources[i] = shared[i];
    for (; at < end; at += rows * width, offsets += rows) {
        /* Twice for each line is enough, however short the tiles are. */
        if (ahead && (rows * width >= 32 || at % 32 < rows * width)) {
            RSTI_UNROLL
            for (int i = 0; i < columns; i++)
                rsti_prefetch(sources[i], at + ahead);
        }
        move(to, offsets, sources, at, width, columns, rows, limit);
    }
}

/* All rows are listed. Columns repeat, and their place in the period is kept without dividing. */
RSTI_INLINE void rsti_whole_layer(char *to, const char *from, const rsti_patch *patch,
                                  rsti_pipeline *pipeline, rsti_tile_mover *move, int64_t width,
                                  int columns, int rows) {
    const rsti_offsets *side = &patch->from_columns;
    const int64_t extent = patch->columns.extent;
    const int64_t periods = side->listed < extent ? columns / side->period : 0;
    const int64_t period = side->listed < extent ? side->period : extent;
    int64_t base = 0, phase = 0;
    for (int64_t next = 0; next < extent; next += columns) {
        int64_t column = rsti_step_start(next, columns, extent);
        const int64_t *offsets =
            column < next ? rsti_offsets_at(side, column, columns, &base) : side->offsets + phase;
        const char *sources[RSTI_MAX_TILE_SIDE];
        RSTI_UNROLL
        for (int i = 0; i < columns; i++)
            sources[i] = from + (base + offsets[i]);
        for (int64_t next_row = 0; next_row < patch->rows.extent; next_row += rows) {
            int64_t row = rsti_step_start(next_row, rows, patch->rows.extent);
            move(to + column * width, patch->to_rows.offsets + row, sources, row * width, width,
                 columns, rows, patch->rows.extent * width);
        }
        rsti_report(pipeline, (columns + column - next) * patch->rows.extent * width);
        phase += columns - periods * period;
        base += (periods + (phase >= period)) * side->step;
        phase -= phase >= period ? period : 0;
    }
}

/* Defines an rsti_strip_kernel. A `known_width` of 0 means any. */
#define RSTI_STRIP(name, move, known_width, columns, rows)                                         \
    static void name(char *to, const int64_t *offsets, const char *const *sources, int64_t at,     \
                     int64_t end, const rsti_patch *patch) {                                       \
        rsti_strip_loop(to, offsets, sources, at, end, patch, move,                                \
                        (known_width) ? (known_width) : patch->width, columns, rows);              \
    }

#endif
