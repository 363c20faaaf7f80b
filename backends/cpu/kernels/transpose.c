/* The order in which a transposition visits its tiles: a strip of columns at a time, and along that
 * a few rows at a time, so that lines on both sides are used up while they are in the first cache.
 * Tiles at an edge overlap the one before. */
#include "cpu/kernels/loops.h"

/* Moves a line of each source by way of a buffer, so that it is read at once. */
static void move_crowded(const rsti_strip *strip, rsti_strip_kernel *move) {
    _Alignas(RSTI_LINE_BYTES) char buffer[RSTI_STRIP_COLUMNS][RSTI_LINE_BYTES];
    const char *copies[RSTI_STRIP_COLUMNS];
    for (int64_t i = 0; i < strip->columns; i++)
        copies[i] = memcpy(buffer[i], strip->sources[i] + strip->at, RSTI_LINE_BYTES);
    move(&(rsti_strip){strip->to, strip->offsets, copies, strip->width, strip->columns,
                       .end = RSTI_LINE_BYTES, .limit = RSTI_LINE_BYTES});
}

static inline void move_strip(char *to, rsti_strip *strip, const rsti_patch *patch,
                              rsti_pipeline *pipeline) {
    const rsti_cpu_tile *tile = patch->tile;
    const int64_t rows = patch->rows.extent, whole = rows & -tile->rows, width = patch->width;
    const bool crowded = rsti_is_crowded_source(patch);
    for (int64_t next = 0, count, base; next < rows; next += count) {
        count = next < whole ? rsti_cpu_min(whole - next, patch->strip_rows) : tile->rows;
        const int64_t row = rsti_step_start(next, count, rows);
        strip->offsets = rsti_offsets_at(&patch->to_rows, row, count, &base);
        strip->to = to + base;
        strip->at = row * width;
        strip->end = (row + count) * width;
        if (crowded && count * width == RSTI_LINE_BYTES)
            move_crowded(strip, tile->move);
        else
            tile->move(strip);
        rsti_report(pipeline, (row + count - next) * strip->columns * width);
    }
}

void rsti_transpose(char *to, const char *from, const rsti_patch *patch, rsti_pipeline *pipeline) {
    const int64_t columns = patch->columns.extent;
    const char *sources[RSTI_STRIP_COLUMNS];
    rsti_strip strip = {.sources = sources,
                        .width = patch->width,
                        .limit = patch->rows.extent * patch->width,
                        .ahead = patch->ahead};
    for (int64_t layer = 0; layer < patch->layers.extent; layer++) {
        for (int64_t column = 0, base; column < columns; column += strip.columns) {
            /* The last strip has all that is left, so none is narrower than a tile. */
            const int64_t left = columns - column;
            strip.columns =
                left < patch->strip_columns + patch->tile->columns ? left : patch->strip_columns;
            const int64_t *offsets =
                rsti_offsets_at(&patch->from_columns, column, strip.columns, &base);
            for (int64_t i = 0; i < strip.columns; i++)
                sources[i] = from + (layer * patch->layers.from + base + offsets[i]);
            move_strip(to + layer * patch->layers.to + column * patch->width, &strip, patch,
                       pipeline);
        }
    }
}
