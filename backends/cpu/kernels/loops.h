/* The loops that kernels share. Each kernel is an inline body with some arguments made constant. */
#ifndef RESTRIDE_CPU_KERNELS_LOOPS_H
#define RESTRIDE_CPU_KERNELS_LOOPS_H

#include "cpu/kernels/pipeline.h"

#include <string.h>

#define RSTI_UNROLL _Pragma("GCC unroll 32")

/* Defines a kernel that calls body(to, from, patch, pipeline, constants...) for each layer. The
 * patch is copied, or every store through a char pointer would make the compiler load it again. */
#define RSTI_KERNEL(name, body, ...)                                                               \
    static void name(char *to, const char *from, const rsti_patch *shared,                         \
                     rsti_pipeline *pipeline) {                                                    \
        const rsti_patch patch = *shared;                                                          \
        for (int64_t layer = 0; layer < patch.layers.extent; layer++)                              \
            body(to + layer * patch.layers.to, from + layer * patch.layers.from, &patch, pipeline, \
                 __VA_ARGS__);                                                                     \
    }

/* An address that may have left its buffer. */
RSTI_INLINE char *rsti_ahead(const char *at, int64_t bytes) {
    return (char *)((uintptr_t)at + (uintptr_t)bytes);
}

/* Starts fetching the line `ahead` bytes from `at`, which need not be in any buffer. */
RSTI_INLINE void rsti_prefetch(const char *at, int64_t ahead) {
    __builtin_prefetch(rsti_ahead(at, ahead));
}

/* The same, but only as far as the second cache. */
RSTI_INLINE void rsti_prefetch_far(const char *at, int64_t ahead) {
    __builtin_prefetch(rsti_ahead(at, ahead), 0, 2);
}

/* How far into its line an address is. */
RSTI_INLINE int64_t rsti_skew(const char *address) {
    return (int64_t)((uintptr_t)address % RSTI_LINE_BYTES);
}

/* Whether the C library's copy is quick. Its string instruction is ten times slower on Zen 3 where
 * the destination is just past the source within their pages. */
RSTI_INLINE bool rsti_suits_memcpy(uintptr_t to, uintptr_t from) {
    return (to - from - 1) % 4096 >= RSTI_LINE_BYTES;
}

/* A translation of bytes, one at a time, from `first` on, which is of channel 0. */
static inline void rsti_translate_singly(uint8_t *to, const uint8_t *indices, int64_t first,
                                         int64_t count, const uint8_t *tables, int channels) {
    for (int channel = 0; channel < channels; channel++, tables += 256)
        for (int64_t k = first + channel; k < count; k += channels)
            to[k] = tables[indices[k]];
}

/* Steps of `size` cover 0..total-1, and the last is moved back to end there. */
RSTI_INLINE int64_t rsti_step_start(int64_t at, int64_t size, int64_t total) {
    return at < total - size ? at : total - size;
}

/* Returns the offsets of `count` positions from `first` on, less what it puts in `*base`. */
static inline const int64_t *rsti_offsets_at(const rsti_offsets *side, int64_t first, int64_t count,
                                             int64_t *base) {
    *base = 0;
    if (first + count <= side->listed)
        return side->offsets + first;
    int64_t periods = side->period == 1 ? first : first / side->period;
    *base = periods * side->step;
    return side->offsets + (first - periods * side->period);
}

#endif
