/* The innermost loops of plain boxes, and the table through which the loop planner finds them.
 *
 * No kernel needs any alignment. None writes a byte that is not an element's, or reads outside the
 * span of its elements. A kernel may write an element twice. */
#ifndef RESTRIDE_CPU_KERNELS_H
#define RESTRIDE_CPU_KERNELS_H

#include "cpu/strided/strided.h"

enum {
    RSTI_LINE_BYTES = 64,
    RSTI_LANE_BYTES = 16,   /* what one byte shuffle reaches across */
    RSTI_MAX_CHANNELS = 4,  /* of an interleaving */
    RSTI_MAX_TILE_SIDE = 16 /* in elements */
};

/* One loop. Strides are in bytes. */
typedef struct rsti_axis {
    int64_t extent, from, to;
} rsti_axis;

/* Offsets along a side of a transposition. Position i + k, for k below RSTI_MAX_TILE_SIDE, is at
 * i * step + offsets[(i & mask) + k]. So a side made of several axes lists every offset (step 0,
 * mask -1), and a single axis of any length lists only the first few (mask 0). */
typedef struct rsti_side {
    const int64_t *offsets;
    int64_t step, mask;
} rsti_side;

/* Lane `out` of a result is the union, over `in`, of lane `in` shuffled by masks[out][in]. A mask
 * byte of 0x80 gives zero. */
typedef struct rsti_shuffle {
    uint8_t masks[RSTI_MAX_CHANNELS][RSTI_MAX_CHANNELS][RSTI_LANE_BYTES];
    int64_t loads[RSTI_MAX_CHANNELS]; /* for picking: each lane's offset from the first element */
} rsti_shuffle;

/* What one call of a kernel moves: three loops over elements of `width` bytes. */
typedef struct rsti_patch {
    int64_t width;
    rsti_axis columns, rows, layers;
    union {
        struct {
            rsti_side from_columns, to_rows;
        };
        const rsti_shuffle *shuffle;
    };
} rsti_patch;

typedef void rsti_kernel(char *to, const char *from, const rsti_patch *patch);

/* Widths that share a way of being copied: each power of two, and those between it and the next. */
enum { RSTI_WIDTH_CLASSES = 13 };

static inline int rsti_log2(int64_t number) {
    return 63 - __builtin_clzll((unsigned long long)number);
}

static inline bool rsti_is_power_of_two(int64_t number) {
    return (number & (number - 1)) == 0;
}

static inline int rsti_width_class(int64_t width) {
    if (width > 64)
        return RSTI_WIDTH_CLASSES - 1;
    return width == 1 ? 0 : 2 * rsti_log2(width) - rsti_is_power_of_two(width);
}

/* Only `copy` and `listed` are never NULL. "By width" is by its logarithm. */
typedef struct rsti_kernels {
    int64_t vector_bytes;

    /* By width class. Any strides. */
    rsti_kernel *copy[RSTI_WIDTH_CLASSES];
    /* By width class. Columns are dense in the destination, and all listed in `from_columns`. */
    rsti_kernel *listed[RSTI_WIDTH_CLASSES];

    /* The rest need a vector's worth of columns, which are dense in the destination. */

    /* By width. Each row repeats one element. */
    rsti_kernel *fill[5];
    /* By rows - 1 and lanes loaded - 1. All rows come from one short window of the source, which
     * moves with the columns: reversal, small steps and deinterleaving. */
    rsti_kernel *pick[RSTI_MAX_CHANNELS][RSTI_MAX_CHANNELS];
    /* By rows - 1. Here columns are dense in the source, and rows interleave in the destination. */
    rsti_kernel *interleave[RSTI_MAX_CHANNELS];

    /* By width, then by the least bytes of columns and of rows that it needs: 4, 8 or 16. Rows are
     * dense in the source, and columns in the destination. The other offsets are in the sides. */
    rsti_kernel *transpose[4][3][3];

    /* Copies whole lines to an aligned `to`, past the caches. `fence` orders all such stores. */
    void (*stream)(char *to, const char *from, int64_t lines);
    void (*fence)(void);
} rsti_kernels;

const rsti_kernels *rsti_kernels_for(rsti_isa isa);

/* Each sets the entries that it has. */
void rsti_kernels_add_generic(rsti_kernels *table);
void rsti_kernels_add_avx2(rsti_kernels *table);
void rsti_kernels_add_neon(rsti_kernels *table);

#endif
