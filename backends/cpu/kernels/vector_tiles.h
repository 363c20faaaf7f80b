/* Vector kernels that transpose, a small tile at a time. Tiles at an edge overlap their neighbours.
 * An instruction set's vector.h comes before this file. */

/* Takes a vector for each column, and leaves each lane's elements in row-major order across the
 * vectors. Every round is a perfect shuffle. The compiler drops the zips that nobody reads. */
RSTI_INLINE void transpose_lanes(vector *values, int columns, int width) {
    RSTI_UNROLL
    for (int round = 0; round < rsti_log2(columns); round++) {
        vector zipped[RSTI_MAX_TILE_SIDE];
        RSTI_UNROLL
        for (int i = 0; i < columns / 2; i++) {
            zipped[2 * i] = zip_low(values[i], values[i + columns / 2], width);
            zipped[2 * i + 1] = zip_high(values[i], values[i + columns / 2], width);
        }
        RSTI_UNROLL
        for (int i = 0; i < columns; i++)
            values[i] = zipped[i];
    }
}

RSTI_INLINE const int64_t *side_offsets(const rsti_side *side, int64_t position) {
    return side->offsets + (position & side->mask);
}

RSTI_INLINE void store_rows(char *to, const rsti_side *side, int64_t first, const vector *values,
                            int lane, int rows, int bytes) {
    const int64_t *offsets = side_offsets(side, first);
    int pieces = RSTI_LANE_BYTES / bytes;
    to += first * side->step;
    RSTI_UNROLL
    for (int row = 0; row < rows; row++)
        store_piece(to + offsets[row], values[row / pieces], lane, row % pieces, bytes);
}

/* Each lane has a tile of its own, one below the other. */
RSTI_INLINE void tall_tiles(char *to, const char *from, const rsti_patch *patch, int width,
                            int columns, int rows) {
    for (int64_t next = 0; next < patch->columns.extent; next += columns) {
        int64_t column = rsti_step_start(next, columns, patch->columns.extent);
        const int64_t *offsets = side_offsets(&patch->from_columns, column);
        const char *in = from + column * patch->from_columns.step;
        char *out = to + column * width;
        for (int64_t row = 0; row < patch->rows.extent; row += rows * LANES) {
            int64_t first = rsti_step_start(row, rows, patch->rows.extent);
            int64_t last = rsti_step_start(row + rows * (LANES - 1), rows, patch->rows.extent);
            vector values[RSTI_MAX_TILE_SIDE];
            RSTI_UNROLL
            for (int i = 0; i < columns; i++)
                values[i] = load_lanes(in + first * width + offsets[i],
                                       in + last * width + offsets[i], rows * width);
            transpose_lanes(values, columns, width);
            store_rows(out, &patch->to_rows, first, values, 0, rows, columns * width);
            if (last != first)
                store_rows(out, &patch->to_rows, last, values, LANES - 1, rows, columns * width);
        }
    }
}

/* The lanes' tiles are side by side, so that whole vectors are stored. */
RSTI_INLINE void wide_tiles(char *to, const char *from, const rsti_patch *patch, int width) {
    const int side = RSTI_LANE_BYTES / width;
    for (int64_t next = 0; next < patch->columns.extent; next += side * LANES) {
        int64_t column = rsti_step_start(next, side * LANES, patch->columns.extent);
        const int64_t *offsets = side_offsets(&patch->from_columns, column);
        const char *sources[RSTI_MAX_TILE_SIDE];
        RSTI_UNROLL
        for (int i = 0; i < side * LANES; i++)
            sources[i] = from + (column * patch->from_columns.step + offsets[i]);
        for (int64_t next_row = 0; next_row < patch->rows.extent; next_row += side) {
            int64_t row = rsti_step_start(next_row, side, patch->rows.extent);
            vector values[RSTI_MAX_TILE_SIDE];
            RSTI_UNROLL
            for (int i = 0; i < side; i++)
                values[i] =
                    load_lanes(sources[i] + row * width,
                               sources[i + side * (LANES - 1)] + row * width, RSTI_LANE_BYTES);
            transpose_lanes(values, side, width);
            char *out = to + (column * width + row * patch->to_rows.step);
            const int64_t *row_offsets = side_offsets(&patch->to_rows, row);
            RSTI_UNROLL
            for (int i = 0; i < side; i++)
                store(out + row_offsets[i], values[i]);
        }
    }
}

RSTI_INLINE void transpose_layer(char *to, const char *from, const rsti_patch *patch, int width,
                                 int column_bytes, int row_bytes) {
    bool whole_lanes = column_bytes == RSTI_LANE_BYTES && row_bytes == RSTI_LANE_BYTES;
    if (whole_lanes && LANES > 1 && width > 1 && patch->columns.extent * width >= VECTOR_BYTES)
        wide_tiles(to, from, patch, width);
    else
        tall_tiles(to, from, patch, width, column_bytes / width, row_bytes / width);
}

/* Width, bytes of columns, bytes of rows. */
/* clang-format off */
#define EACH_TILE(X)                                                                               \
    X(1, 4, 4) X(1, 4, 8) X(1, 4, 16) X(1, 8, 4) X(1, 8, 8) X(1, 8, 16)                            \
    X(1, 16, 4) X(1, 16, 8) X(1, 16, 16)                                                           \
    X(2, 4, 16) X(2, 8, 8) X(2, 8, 16) X(2, 16, 4) X(2, 16, 8) X(2, 16, 16)                        \
    X(4, 8, 16) X(4, 16, 8) X(4, 16, 16)                                                           \
    X(8, 16, 16)
/* clang-format on */

#define DEFINE_TILE(width, columns, rows)                                                          \
    RSTI_KERNEL(transpose_##width##_##columns##_##rows, transpose_layer, width, columns, rows)

#define SET_TILE(width, columns, rows)                                                             \
    table->transpose[rsti_log2(width)][(columns) / 8][(rows) / 8] =                                \
        transpose_##width##_##columns##_##rows;

EACH_TILE(DEFINE_TILE)

static void add_tiles(rsti_kernels *table) {
    EACH_TILE(SET_TILE)
}
