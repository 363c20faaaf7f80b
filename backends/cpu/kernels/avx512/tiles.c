/* Tiles that are a vector long on both sides. Elements of an odd width are spread to the next power
 * of two as they are loaded, and packed again as they are stored. */
#include "cpu/kernels/tiles.h"
#include "cpu/kernels/avx512/avx512.h"
#include "cpu/kernels/avx512/square.h"

/* Spreading takes two steps, so that it needs no VBMI: pairs of bytes go to their lanes, and then
 * bytes to their places. Packing is the reverse. */
typedef struct two_steps {
    uint16_t pairs[VECTOR_BYTES / 2];
    uint8_t bytes[VECTOR_BYTES];
} two_steps;
static two_steps spreading[RSTI_LANE_BYTES], packing[RSTI_LANE_BYTES];

typedef struct square {
    char *to;
    const int64_t *offsets;
    const char *const *sources;
    int64_t at;
    byte_mask bytes;
    vector spread_pairs, spread_bytes, pack_pairs, pack_bytes;
} square;

RSTI_INLINE vector read_whole(const void *context, int column) {
    const square *tile = context;
    return load(tile->sources[column] + tile->at);
}

RSTI_INLINE void write_whole(const void *context, int row, vector value) {
    const square *tile = context;
    store(tile->to + tile->offsets[row], value);
}

RSTI_INLINE vector read_spread(const void *context, int column) {
    const square *tile = context;
    vector packed = load_some(tile->sources[column] + tile->at, tile->bytes);
    return shuffle(permute_pairs(packed, tile->spread_pairs), tile->spread_bytes);
}

RSTI_INLINE void write_packed(const void *context, int row, vector value) {
    const square *tile = context;
    store_some(tile->to + tile->offsets[row], tile->bytes,
               permute_pairs(shuffle(value, tile->pack_bytes), tile->pack_pairs));
}

RSTI_INLINE void move_squares(square *tile, int64_t end, int64_t ahead, int64_t width, int slot,
                              square_reader *read, square_writer *write) {
    const int side = VECTOR_BYTES / slot;
    for (; tile->at < end; tile->at += side * width, tile->offsets += side) {
        for (int i = 0; ahead && i < side; i++)
            rsti_prefetch(tile->sources[i], tile->at + ahead);
        transpose_square(slot, read, write, tile);
    }
}

#define WHOLE(slot)                                                                                \
    static void whole_##slot(char *to, const int64_t *offsets, const char *const *sources,         \
                             int64_t at, int64_t end, const rsti_patch *patch) {                   \
        square tile = {.to = to, .offsets = offsets, .sources = sources, .at = at};                \
        move_squares(&tile, end, patch->ahead, slot, slot, read_whole, write_whole);               \
    }

#define SPREAD(slot)                                                                               \
    static void spread_##slot(char *to, const int64_t *offsets, const char *const *sources,        \
                              int64_t at, int64_t end, const rsti_patch *patch) {                  \
        const int64_t width = patch->width;                                                        \
        square tile = {.to = to, .offsets = offsets, .sources = sources, .at = at};                \
        tile.bytes = first_bytes(VECTOR_BYTES / (slot)*width);                                     \
        tile.spread_pairs = load((const char *)spreading[width].pairs);                            \
        tile.spread_bytes = load((const char *)spreading[width].bytes);                            \
        tile.pack_pairs = load((const char *)packing[width].pairs);                                \
        tile.pack_bytes = load((const char *)packing[width].bytes);                                \
        move_squares(&tile, end, patch->ahead, width, slot, read_spread, write_packed);            \
    }

WHOLE(1)
WHOLE(2)
WHOLE(4)
WHOLE(8)
WHOLE(16)
SPREAD(4)
SPREAD(8)
SPREAD(16)

void rsti_avx512_add_tiles(rsti_kernels *table) {
    static rsti_strip_kernel *const whole[] = {whole_1, whole_2, whole_4, whole_8, whole_16};
    static rsti_strip_kernel *const spread[] = {NULL, NULL, spread_4, spread_8, spread_16};
    for (int width = 1; width <= RSTI_LANE_BYTES; width++) {
        int shift = rsti_log2(2 * width - 1), slot = 1 << shift, side = VECTOR_BYTES / slot;
        int in_lane = RSTI_LANE_BYTES / slot * width;
        if (in_lane % 2)
            continue;
        int shuffles = side * (6 - shift + 4 * (width < slot));
        table->squares[width - 1] = (rsti_cpu_tile){width,
                                                    side,
                                                    side,
                                                    (6 * shuffles + 13 * side) / 10,
                                                    (width == slot ? whole : spread)[shift],
                                                    NULL};
        for (int byte = 0; width < slot && byte < side * width; byte++) {
            int lane = byte / in_lane * RSTI_LANE_BYTES, packed = lane + byte % in_lane;
            int place = byte / width * slot + byte % width;
            spreading[width].pairs[packed / 2] = (uint16_t)(byte / 2);
            spreading[width].bytes[place] = (uint8_t)(packed - lane);
            packing[width].bytes[packed] = (uint8_t)(place - lane);
            packing[width].pairs[byte / 2] = (uint16_t)(packed / 2);
        }
    }
}
