/* The loops that kernels share. Each kernel is an inline body with some arguments made constant. */
#ifndef RESTRIDE_CPU_KERNELS_LOOPS_H
#define RESTRIDE_CPU_KERNELS_LOOPS_H

#include "cpu/kernels/kernels.h"

#include <string.h>

#define RSTI_INLINE static inline __attribute__((always_inline))
#define RSTI_UNROLL _Pragma("GCC unroll 16")

/* Defines a kernel that calls body(to, from, patch, constants...) for each layer. The patch is
 * copied, or every store through a char pointer would make the compiler load it again. */
#define RSTI_KERNEL(name, body, ...)                                                               \
    static void name(char *to, const char *from, const rsti_patch *shared) {                       \
        const rsti_patch patch = *shared;                                                          \
        for (int64_t layer = 0; layer < patch.layers.extent; layer++)                              \
            body(to + layer * patch.layers.to, from + layer * patch.layers.from, &patch,           \
                 __VA_ARGS__);                                                                     \
    }

/* Steps of `size` cover 0..total-1, and the last is moved back to end there. */
RSTI_INLINE int64_t rsti_step_start(int64_t at, int64_t size, int64_t total) {
    return at < total - size ? at : total - size;
}

/* Copies an element in the way of its width class. */
typedef void rsti_mover(char *to, const char *from, int64_t width);

RSTI_INLINE void rsti_copy_layer(char *to, const char *from, const rsti_patch *patch,
                                 rsti_mover *move) {
    for (int64_t row = 0; row < patch->rows.extent; row++) {
        char *out = to + row * patch->rows.to;
        const char *in = from + row * patch->rows.from;
        for (int64_t column = 0; column < patch->columns.extent; column++)
            move(out + column * patch->columns.to, in + column * patch->columns.from, patch->width);
    }
}

RSTI_INLINE void rsti_listed_layer(char *to, const char *from, const rsti_patch *patch,
                                   rsti_mover *move) {
    const int64_t *offsets = patch->from_columns.offsets;
    for (int64_t row = 0; row < patch->rows.extent; row++) {
        char *out = to + row * patch->rows.to;
        const char *in = from + row * patch->rows.from;
        _Pragma("GCC unroll 4") for (int64_t column = 0; column < patch->columns.extent; column++)
            move(out + column * patch->width, in + offsets[column], patch->width);
    }
}

/* Defines the kernels copy_NAME and listed_NAME from the mover move_NAME. */
#define RSTI_ELEMENT_KERNELS(name)                                                                 \
    RSTI_KERNEL(copy_##name, rsti_copy_layer, move_##name)                                         \
    RSTI_KERNEL(listed_##name, rsti_listed_layer, move_##name)

#define RSTI_SET_ELEMENT_KERNELS(table, width, name)                                               \
    ((table)->copy[rsti_width_class(width)] = copy_##name,                                         \
     (table)->listed[rsti_width_class(width)] = listed_##name)

#endif
