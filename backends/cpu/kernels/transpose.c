/* The order in which a transposition visits its strips. Tiles at an edge overlap the one before. */
#include "cpu/kernels/loops.h"

static inline void find_sources(const char **sources, const char *from, const rsti_patch *patch,
                                int64_t column) {
    const int64_t *offsets = patch->from_columns.offsets + (column & patch->from_columns.mask);
    from += column * patch->from_columns.step;
    for (int i = 0; i < patch->tile->columns; i += 2) {
        sources[i] = from + offsets[i];
        sources[i + 1] = from + offsets[i + 1];
    }
}

static inline void move_layer(char *to, const char *from, const rsti_patch *patch,
                              rsti_flow *flow) {
    const rsti_tile tile = *patch->tile;
    const int64_t columns = patch->columns.extent, rows = patch->rows.extent;
    const int64_t whole = rows & -tile.rows;
    for (int64_t next = 0; next < columns; next += tile.columns) {
        int64_t column = rsti_step_start(next, tile.columns, columns);
        const char *sources[RSTI_MAX_TILE_SIDE];
        find_sources(sources, from, patch, column);
        char *out = to + column * patch->width;
        tile.move(out, sources, patch, 0, whole);
        if (whole < rows)
            tile.move(out, sources, patch, rows - tile.rows, rows);
        rsti_flow_report(flow, rows * tile.columns * patch->width);
    }
}

void rsti_transpose(char *to, const char *from, const rsti_patch *patch, rsti_flow *flow) {
    for (int64_t layer = 0; layer < patch->layers.extent; layer++)
        move_layer(to + layer * patch->layers.to, from + layer * patch->layers.from, patch, flow);
}
