/* The order in which a transposition visits its strips. Tiles at an edge overlap the one before. */
#include "cpu/kernels/loops.h"

/* Sources a multiple of this apart share so few sets of the first cache that a wide tile's lines
 * push each other out half read. The buffer took 8192 x 8192 bytes from 0.29 of a copy to 0.40. */
enum { CROWDED_SOURCE = 2048 };

static inline void move_rows(char *to, const char *const *sources, const rsti_patch *patch,
                             int64_t row, int64_t count) {
    int64_t base;
    const int64_t *offsets = rsti_offsets_at(&patch->to_rows, row, count, &base);
    patch->tile->move(to + base, offsets, sources, row * patch->width, (row + count) * patch->width,
                      patch);
}

/* Moves RSTI_STRIP_ROWS narrow rows by way of a buffer, so that each source line is read at once.
 */
static void move_crowded_rows(char *to, const char *const *sources, const rsti_patch *patch,
                              int64_t row) {
    _Alignas(
        RSTI_LINE_BYTES) char buffer[RSTI_MAX_TILE_SIDE][2 * RSTI_STRIP_ROWS + RSTI_LINE_BYTES];
    const char *copies[RSTI_MAX_TILE_SIDE];
    const int64_t bytes = RSTI_STRIP_ROWS * patch->width;
    for (int i = 0; i < patch->tile->columns; i++) {
        const char *in = sources[i] + row * patch->width;
        for (int64_t at = 0; at < bytes; at += RSTI_STRIP_ROWS) {
            rsti_prefetch(in, at + bytes + RSTI_LINE_BYTES);
            rsti_prefetch(in, at + bytes + 2 * RSTI_LINE_BYTES);
            memcpy(buffer[i] + at, in + at, RSTI_STRIP_ROWS);
        }
        copies[i] = buffer[i];
    }
    int64_t base;
    const int64_t *offsets = rsti_offsets_at(&patch->to_rows, row, RSTI_STRIP_ROWS, &base);
    patch->tile->move(to + base, offsets, copies, 0, bytes, patch);
}

static inline void move_layer(char *to, const char *from, const rsti_patch *patch,
                              rsti_pipeline *pipeline) {
    const rsti_cpu_tile tile = *patch->tile;
    const int64_t columns = patch->columns.extent, rows = patch->rows.extent;
    const int64_t whole = rows & -tile.rows;
    const bool crowded = tile.columns > RSTI_STREAMS &&
                         tile.rows * patch->width < RSTI_LINE_BYTES && patch->width <= 2 &&
                         patch->from_columns.offsets[1] % CROWDED_SOURCE == 0;
    for (int64_t next = 0; next < columns; next += tile.columns) {
        int64_t column = rsti_step_start(next, tile.columns, columns), base;
        const int64_t *offsets = rsti_offsets_at(&patch->from_columns, column, tile.columns, &base);
        const char *sources[RSTI_MAX_TILE_SIDE];
        for (int i = 0; i < tile.columns; i += 2) {
            sources[i] = from + base + offsets[i];
            sources[i + 1] = from + base + offsets[i + 1];
        }
        char *out = to + column * patch->width;
        for (int64_t row = 0; row < whole; row += RSTI_STRIP_ROWS) {
            int64_t count = whole - row < RSTI_STRIP_ROWS ? whole - row : RSTI_STRIP_ROWS;
            if (crowded && count == RSTI_STRIP_ROWS)
                move_crowded_rows(out, sources, patch, row);
            else
                move_rows(out, sources, patch, row, count);
            rsti_report(pipeline, count * tile.columns * patch->width);
        }
        if (whole < rows) {
            move_rows(out, sources, patch, rows - tile.rows, tile.rows);
            rsti_report(pipeline, (rows - whole) * tile.columns * patch->width);
        }
    }
}

void rsti_transpose(char *to, const char *from, const rsti_patch *patch, rsti_pipeline *pipeline) {
    for (int64_t layer = 0; layer < patch->layers.extent; layer++)
        move_layer(to + layer * patch->layers.to, from + layer * patch->layers.from, patch,
                   pipeline);
}
