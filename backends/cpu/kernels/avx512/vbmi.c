/* The kernels that move single bytes across a whole vector. */
#include "cpu/kernels/avx512/vector.h"

enum { WINDOW_BYTES = VECTOR_BYTES, WINDOWS = 1 };

RSTI_INLINE vector load_places(const rsti_window_load *window) {
    return load((const char *)window->places);
}

RSTI_INLINE byte_mask window_mask(int bytes) {
    return ~(byte_mask)0 >> (WINDOW_BYTES - bytes);
}

RSTI_INLINE vector take_windows(vector before, const char *from, int64_t step, int bytes,
                                vector places) {
    (void)step;
    return _mm512_mask_permutexvar_epi8(before, _knot_mask64(_mm512_movepi8_mask(places)), places,
                                        load_some(from, window_mask(bytes)));
}

RSTI_INLINE void store_windows(char *to, int64_t step, int bytes, vector value) {
    (void)step;
    store_some(to, window_mask(bytes), value);
}

#include "cpu/kernels/vector_shuffles.h"

void rsti_kernels_add_vbmi(rsti_kernels *table) {
    add_shuffle(table);
}
