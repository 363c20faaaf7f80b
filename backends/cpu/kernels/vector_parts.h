/* Parts of lines and windows of a lane, for instruction sets that have no masked stores. Their
 * vector.h comes before this file, and the kernels after it. */
#include "cpu/kernels/loops.h"

/* Streams the `bytes` before `end`, and then the rest of a line from `start`. A whole line can be
 * read at both. */
RSTI_INLINE void stream_joined(char *to, const char *end, const char *start, int64_t bytes) {
    char both[2 * RSTI_LINE_BYTES];
    for (int at = 0; at < RSTI_LINE_BYTES; at += VECTOR_BYTES) {
        store(both + at, load(end - RSTI_LINE_BYTES + at));
        store(both + RSTI_LINE_BYTES + at, load(start + at));
    }
    stream_line(to, both + RSTI_LINE_BYTES - bytes);
}

/* Copies less than a line. */
RSTI_INLINE void store_few(char *to, const char *from, int64_t bytes) {
    memcpy(to, from, (size_t)bytes);
}

enum { WINDOW_BYTES = RSTI_LANE_BYTES, WINDOWS = LANES };

typedef vector window_pattern;

RSTI_INLINE window_pattern pattern_of(const rsti_window_load *window) {
    return splat((const char *)window->places, WINDOW_BYTES);
}

RSTI_INLINE vector load_windows(const char *from, int64_t step, int bytes) {
    (void)bytes;
    return load_lanes(from, from + step * (LANES - 1));
}

RSTI_INLINE vector take_windows(vector before, bool is_first, vector bytes,
                                const window_pattern *pattern) {
    vector taken = shuffle(bytes, *pattern);
    return is_first ? taken : unite(before, taken);
}

RSTI_INLINE void store_windows(char *to, int64_t step, int bytes, vector value) {
    (void)bytes;
    RSTI_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        store_piece(to + lane * step, value, lane, 0, WINDOW_BYTES);
}
