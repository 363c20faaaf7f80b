/* The kernels that move single bytes across a whole vector. */
#include "cpu/kernels/avx512/vector.h"

enum { WINDOW_BYTES = VECTOR_BYTES, WINDOWS = 1 };

typedef struct window_pattern {
    vector places;
    byte_mask kept;
} window_pattern;

RSTI_INLINE byte_mask window_mask(int bytes) {
    return ~(byte_mask)0 >> (WINDOW_BYTES - bytes);
}

RSTI_INLINE window_pattern pattern_of(const rsti_window_load *window) {
    vector places = load((const char *)window->places);
    return (window_pattern){places, ~_mm512_movepi8_mask(places)};
}

RSTI_INLINE vector load_windows(const char *from, int64_t step, int bytes) {
    (void)step;
    return load_some(from, window_mask(bytes));
}

RSTI_INLINE vector take_windows(vector before, bool is_first, vector bytes,
                                const window_pattern *pattern) {
    return is_first ? _mm512_permutexvar_epi8(pattern->places, bytes)
                    : _mm512_mask_permutexvar_epi8(before, pattern->kept, pattern->places, bytes);
}

RSTI_INLINE void store_windows(char *to, int64_t step, int bytes, vector value) {
    (void)step;
    store_some(to, window_mask(bytes), value);
}

RSTI_INLINE vector keep_where(vector marks, vector marked, vector others) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(marks), others, marked);
}

RSTI_INLINE void prepare_table(uint8_t *prepared, const uint8_t *table) {
    memcpy(prepared, table, 256);
}

RSTI_INLINE vector look_up_bytes(const uint8_t *prepared, vector bytes) {
    vector table[4];
    memcpy(table, prepared, sizeof table);
    return keep_where(bytes, _mm512_permutex2var_epi8(table[2], bytes, table[3]),
                      _mm512_permutex2var_epi8(table[0], bytes, table[1]));
}

#include "cpu/kernels/vector_shuffles.h"
#include "cpu/kernels/vector_translate.h"

void rsti_kernels_add_vbmi(rsti_kernels *table) {
    add_shuffle(table);
    table->translate = translate;
}
