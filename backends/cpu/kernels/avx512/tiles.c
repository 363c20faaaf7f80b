/* Tiles with a side that is a vector long. Masks let them take shorter sides too. Elements of an
 * odd width are spread to the next power of two, their slot, as they are loaded, and packed again
 * as they are stored. */
#include "cpu/kernels/avx512/avx512.h"
#include "cpu/kernels/avx512/square.h"

/* Spreading takes two steps, so that it needs no VBMI: pairs of bytes go to their lanes, and then
 * bytes to their places. Packing is the reverse. */
typedef struct two_steps {
    uint16_t pairs[VECTOR_BYTES / 2];
    uint8_t bytes[VECTOR_BYTES];
} two_steps;
static two_steps spreading[RSTI_LANE_BYTES], packing[RSTI_LANE_BYTES];

/* The first three are squares. A shallow tile has a lane of each column, and a narrow one of each
 * row. */
typedef enum tile_kind { WHOLE, RAGGED, SPREAD, SHALLOW, NARROW } tile_kind;

typedef struct line_tile {
    tile_kind kind;
    char *to;
    const char *from;
    const int64_t *to_rows, *from_columns;
    int64_t columns, rows;
    byte_mask loaded, stored;
    vector spread_pairs, spread_bytes, pack_pairs, pack_bytes;
} line_tile;

RSTI_INLINE vector read_column(const void *context, int column) {
    const line_tile *tile = context;
    if (tile->kind != WHOLE && column >= tile->columns)
        return _mm512_setzero_si512();
    const char *from = tile->from + tile->from_columns[column];

    vector value = tile->kind == WHOLE ? load(from) : load_some(from, tile->loaded);
    return tile->kind == SPREAD
               ? shuffle(permute_pairs(value, tile->spread_pairs), tile->spread_bytes)
               : value;
}

RSTI_INLINE void write_row(const void *context, int row, vector value) {
    const line_tile *tile = context;
    if (tile->kind == WHOLE)
        store(tile->to + tile->to_rows[row], value);
    else if (row < tile->rows)
        store_some(tile->to + tile->to_rows[row], tile->stored,
                   tile->kind == SPREAD
                       ? permute_pairs(shuffle(value, tile->pack_bytes), tile->pack_pairs)
                       : value);
}

RSTI_INLINE __m128i read_lane(const line_tile *tile, int column) {
    return _mm_maskz_loadu_epi8((__mmask16)tile->loaded, tile->from + tile->from_columns[column]);
}

RSTI_INLINE void write_lane(const line_tile *tile, int row, __m128i lane) {
    _mm_mask_storeu_epi8(tile->to + tile->to_rows[row], (__mmask16)tile->stored, lane);
}

/* Its long side is whole. */
RSTI_INLINE void move_oblong(const line_tile *tile, int slot) {
    const int count = RSTI_LANE_BYTES / slot;
    vector values[RSTI_LANE_BYTES];
    RSTI_UNROLL
    for (int i = 0; i < count; i++) {
        if (tile->kind == NARROW) {
            values[i] = read_column(tile, i);
            continue;
        }
        values[i] = _mm512_inserti32x4(_mm512_castsi128_si512(read_lane(tile, i)),
                                       read_lane(tile, count + i), 1);
        values[i] = _mm512_inserti32x4(values[i], read_lane(tile, 2 * count + i), 2);
        values[i] = _mm512_inserti32x4(values[i], read_lane(tile, 3 * count + i), 3);
    }
    transpose_lanes(values, count, slot);
    RSTI_UNROLL
    for (int i = 0; i < count; i++) {
        if (tile->kind == SHALLOW) {
            write_row(tile, i, values[i]);
            continue;
        }
        write_lane(tile, i, _mm512_castsi512_si128(values[i]));
        write_lane(tile, count + i, _mm512_extracti32x4_epi32(values[i], 1));
        write_lane(tile, 2 * count + i, _mm512_extracti32x4_epi32(values[i], 2));
        write_lane(tile, 3 * count + i, _mm512_extracti32x4_epi32(values[i], 3));
    }
}

/* Tiles at an edge overlap the one before. */
RSTI_INLINE void move_layer(char *to, const char *from, const rsti_patch *patch,
                            rsti_pipeline *pipeline, tile_kind kind, int slot) {
    const int64_t width = kind == SPREAD ? patch->width : slot, columns = patch->columns.extent,
                  rows = patch->rows.extent;
    line_tile tile = {kind, .columns = (kind == NARROW ? RSTI_LANE_BYTES : VECTOR_BYTES) / slot,
                      .rows = (kind == SHALLOW ? RSTI_LANE_BYTES : VECTOR_BYTES) / slot};
    if (kind != WHOLE) {
        tile.columns = rsti_cpu_min(tile.columns, columns);
        tile.rows = rsti_cpu_min(tile.rows, rows);
    }
    tile.loaded = first_bytes(tile.rows * width);
    tile.stored = first_bytes(tile.columns * width);
    if (kind == SPREAD) {
        tile.spread_pairs = load((const char *)spreading[width].pairs);
        tile.spread_bytes = load((const char *)spreading[width].bytes);
        tile.pack_pairs = load((const char *)packing[width].pairs);
        tile.pack_bytes = load((const char *)packing[width].bytes);
    }
    for (int64_t next = 0; next < columns; next += tile.columns) {
        int64_t column = rsti_step_start(next, tile.columns, columns), from_base, to_base;
        tile.from_columns = rsti_offsets_at(&patch->from_columns, column, tile.columns, &from_base);
        for (int64_t next_row = 0; next_row < rows; next_row += RSTI_STRIP_ROWS) {
            const int64_t first = rsti_step_start(next_row, tile.rows, rows),
                          count = rsti_cpu_min(rows - first, RSTI_STRIP_ROWS);
            const int64_t *to_rows = rsti_offsets_at(&patch->to_rows, first, count, &to_base);
            tile.to = to + (to_base + column * width);
            for (int64_t done = 0; done < count; done += tile.rows) {
                const int64_t row = rsti_step_start(done, tile.rows, count);
                tile.from = from + (from_base + (first + row) * width);
                tile.to_rows = to_rows + row;
                for (int64_t i = 0; kind != SHALLOW && patch->ahead && i < tile.columns; i++)
                    rsti_prefetch(tile.from + tile.from_columns[i], patch->ahead);
                if (kind >= SHALLOW)
                    move_oblong(&tile, slot);
                else
                    transpose_square(slot, read_column, write_row, &tile);
            }
            rsti_report(pipeline,
                        (tile.columns + column - next) * (count + first - next_row) * width);
        }
    }
}

/* clang-format off */
#define EACH_TILE(X)                                                                               \
    X(WHOLE, 1) X(WHOLE, 2) X(WHOLE, 4) X(WHOLE, 8) X(WHOLE, 16)                                   \
    X(RAGGED, 1) X(RAGGED, 2) X(RAGGED, 4) X(RAGGED, 8) X(SPREAD, 4) X(SPREAD, 8) X(SPREAD, 16)    \
    X(SHALLOW, 1) X(SHALLOW, 2) X(SHALLOW, 4) X(NARROW, 1) X(NARROW, 2) X(NARROW, 4)
/* clang-format on */
#define DEFINE_TILE(kind, slot) RSTI_KERNEL(move_##kind##_##slot, move_layer, kind, slot)
#define ADD_TILE(kind, slot) add_tile(table, kind, slot, move_##kind##_##slot);
EACH_TILE(DEFINE_TILE)

/* False if a lane's elements would end within a pair of bytes. */
static bool list_steps(int width, int slot) {
    const int in_lane = RSTI_LANE_BYTES / slot * width;
    for (int byte = 0; byte < LANES * in_lane; byte++) {
        int lane = byte / in_lane * RSTI_LANE_BYTES, packed = lane + byte % in_lane;
        int place = byte / width * slot + byte % width;
        spreading[width].pairs[packed / 2] = (uint16_t)(byte / 2);
        spreading[width].bytes[place] = (uint8_t)(packed - lane);
        packing[width].bytes[packed] = (uint8_t)(place - lane);
        packing[width].pairs[byte / 2] = (uint16_t)(packed / 2);
    }
    return in_lane % 2 == 0;
}

static void add_tile(rsti_kernels *table, tile_kind kind, int slot, rsti_kernel *kernel) {
    const int side = VECTOR_BYTES / slot, count = RSTI_LANE_BYTES / slot, rounds = rsti_log2(count);
    rsti_cpu_tile tile = {slot, kind == NARROW ? count : side, kind == SHALLOW ? count : side,
                          .whole = kernel};
    tile.min_columns = kind == WHOLE || kind == SHALLOW ? side : 2;
    tile.min_rows = kind == WHOLE || kind == NARROW ? side : 2;
    tile.cycles =
        kind >= SHALLOW
            ? (6 * count * rounds + 13 * side + 10 * count) / 10 + 2
            : side * (6 * (rounds + (kind == SPREAD ? 6 : 2)) + (kind == WHOLE ? 13 : 16)) / 10;
    for (; tile.width > slot / 2; tile.width--)
        if (kind == SPREAD ? tile.width < slot && list_steps(tile.width, slot) : tile.width == slot)
            rsti_add_tile(table, tile);
}

void rsti_avx512_add_tiles(rsti_kernels *table) {
    EACH_TILE(ADD_TILE)
}
