/* Vector kernels that transpose, a small tile at a time.
 * An instruction set's vector.h comes before this file. */
#include "cpu/kernels/tiles.h"
#include "cpu/kernels/vector_zips.h"

/* Each lane has a tile of its own, one below the other. Rows of less than a vector use one lane. */
RSTI_INLINE void move_tall(char *to, const int64_t *offsets, const char *const *sources, int64_t at,
                           int64_t width, int columns, int rows, int64_t limit) {
    (void)limit;
    const int row_bytes = rows * (int)width, bytes = columns * (int)width;
    const int pieces = RSTI_LANE_BYTES / bytes;
    const int lane_rows = row_bytes == VECTOR_BYTES ? rows / LANES : rows;
    vector values[RSTI_MAX_TILE_SIDE];
    RSTI_UNROLL
    for (int i = 0; i < columns; i++)
        values[i] = load_start(sources[i] + at, row_bytes);
    transpose_lanes(values, columns, (int)width);
    RSTI_UNROLL
    for (int row = 0; row < lane_rows; row++) {
        store_piece(to + offsets[row], values[row / pieces], 0, row % pieces, bytes);
        if (lane_rows < rows)
            store_piece(to + offsets[lane_rows + row], values[row / pieces], 1, row % pieces,
                        bytes);
    }
}

/* The lanes' squares are side by side, so that whole vectors are stored. */
RSTI_INLINE void move_wide(char *to, const int64_t *offsets, const char *const *sources, int64_t at,
                           int64_t width, int columns, int rows, int64_t limit) {
    (void)limit;
    RSTI_UNROLL
    for (int column = 0; column < columns; column += rows * LANES) {
        vector values[RSTI_MAX_TILE_SIDE];
        RSTI_UNROLL
        for (int i = 0; i < rows; i++)
            values[i] =
                load_lanes(sources[column + i] + at, sources[column + i + rows * (LANES - 1)] + at);
        transpose_lanes(values, rows, (int)width);
        RSTI_UNROLL
        for (int i = 0; i < rows; i++)
            store(to + offsets[i] + column * width, values[i]);
    }
}

/* Like a wide tile, for elements of which a lane holds 12 bytes. They are spread to 16 as they are
 * loaded, and packed as they are stored. A load that would pass the limit starts earlier. */
RSTI_INLINE void move_spread(char *to, const int64_t *offsets, const char *const *sources,
                             int64_t at, int64_t width, int columns, int rows, int64_t limit) {
    static const char places[2][2][RSTI_LANE_BYTES] = {
        {{0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11},
         {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14}},
        {{0, 1, 2, 3, 4, 5, 5, 5, 6, 7, 8, 9, 10, 11, 11, 11},
         {0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13}}};
    typedef char bytes __attribute__((vector_size(VECTOR_BYTES)));
    vector spreading = splat(places[width / 6][0], RSTI_LANE_BYTES);
    const vector packing = splat(places[width / 6][1], RSTI_LANE_BYTES);
    if (__builtin_expect(at + RSTI_LANE_BYTES > limit, 0)) {
        spreading = (vector)((bytes)spreading + (char)(at + RSTI_LANE_BYTES - limit));
        at = limit - RSTI_LANE_BYTES;
    }
    RSTI_UNROLL
    for (int column = 0; column < columns; column += rows * LANES) {
        vector values[RSTI_MAX_TILE_SIDE];
        RSTI_UNROLL
        for (int i = 0; i < rows; i++)
            values[i] = shuffle(
                load_lanes(sources[column + i] + at, sources[column + i + rows * (LANES - 1)] + at),
                spreading);
        transpose_lanes(values, rows, RSTI_LANE_BYTES / rows);
        RSTI_UNROLL
        for (int i = 0; i < rows; i++)
            store_twelves(to + offsets[i] + column * width, shuffle(values[i], packing));
    }
}

/* Mover, width, columns and rows. X is for a tile that
 * small patches use too. A tile whose rows are longer than a vector is left out of the table. */
/* clang-format off */
#define EACH_TILE(X, LARGE)                                                                        \
    LARGE(wide, 1, 32, 16) LARGE(tall, 1, 16, 32) X(tall, 1, 16, 16) LARGE(tall, 1, 8, 32)         \
    X(tall, 1, 8, 16) X(tall, 1, 16, 8) LARGE(tall, 1, 4, 32) X(tall, 1, 8, 8)                     \
    X(tall, 1, 4, 16) X(tall, 1, 16, 4) X(tall, 1, 4, 8) X(tall, 1, 8, 4) X(tall, 1, 4, 4)         \
    X(wide, 2, 16, 8) X(tall, 2, 8, 16) X(tall, 2, 8, 8) X(tall, 2, 4, 8) X(tall, 2, 8, 4)         \
    X(tall, 2, 4, 4) X(tall, 2, 2, 8) X(tall, 2, 8, 2)                                             \
    LARGE(wide, 2, 32, 8) LARGE(wide, 4, 16, 4)                                                    \
    X(wide, 4, 8, 4) X(tall, 4, 4, 8) X(tall, 4, 4, 4) X(tall, 4, 2, 4) X(tall, 4, 4, 2)           \
    X(wide, 8, 8, 2) X(wide, 8, 4, 2) X(tall, 8, 2, 4)                                             \
    X(wide, 16, 8, 1) X(spread, 3, 8, 4) X(spread, 6, 8, 2) X(spread, 6, 4, 2)

#define DEFINE_LARGE(kind, width, columns, rows)                                                   \
    RSTI_STRIP(strip_##width##_##columns##_##rows, move_##kind, width, columns, rows)
#define DEFINE_TILE(kind, width, columns, rows)                                                    \
    DEFINE_LARGE(kind, width, columns, rows)                                                       \
    RSTI_KERNEL(whole_##width##_##columns##_##rows, rsti_whole_layer, move_##kind, width, columns, \
                rows)

#define IF_IT_FITS(width, rows, entry) ((rows) * (width) <= VECTOR_BYTES ? (entry) : 0)
#define SHUFFLES_tall(width, columns, rows) ((columns) * __builtin_ctz(columns))
#define SHUFFLES_wide(width, columns, rows) ((columns) / LANES * __builtin_ctz(rows))
#define SHUFFLES_spread(width, columns, rows) ((columns) / LANES * (__builtin_ctz(rows) + 3))
#define STORES_spread(width, columns, rows) (columns)
#define STORES_tall(width, columns, rows) (rows)
#define STORES_wide(width, columns, rows) ((width) * (columns) * (rows) / VECTOR_BYTES)
#define ENTRY(kind, width, columns, rows, whole)                                                   \
    {IF_IT_FITS(width, rows, width), columns, rows, columns,                                       \
     (rows) + ((rows) == 1) + ((width) % 3 ? 0 : 6 / (width)),\
     (6 * SHUFFLES_##kind(width, columns, rows) + 8 * STORES_##kind(width, columns, rows) +        \
      5 * (columns)) / 10 + 2,                                                                     \
     IF_IT_FITS(width, rows, strip_##width##_##columns##_##rows), IF_IT_FITS(width, rows, whole),     \
     (columns) > RSTI_STREAMS && (columns) * (width) == RSTI_LINE_BYTES},
#define LIST_LARGE(kind, width, columns, rows) ENTRY(kind, width, columns, rows, NULL)
#define LIST_TILE(kind, width, columns, rows)                                                      \
    ENTRY(kind, width, columns, rows, whole_##width##_##columns##_##rows)
/* clang-format on */

EACH_TILE(DEFINE_TILE, DEFINE_LARGE)

static void add_tiles(rsti_kernels *table) {
    static const rsti_cpu_tile tiles[] = {EACH_TILE(LIST_TILE, LIST_LARGE)};
    for (size_t k = 0; k < sizeof tiles / sizeof *tiles; k++)
        if (tiles[k].width)
            rsti_add_tile(table, tiles[k]);
}
