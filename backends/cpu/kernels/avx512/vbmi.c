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

#include "cpu/kernels/vector_shuffles.h"

void rsti_kernels_add_vbmi(rsti_kernels *table) {
    add_shuffle(table);
}
