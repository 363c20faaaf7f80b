/* The innermost loops of plain boxes, and the table through which the loop planner finds them.
 *
 * No kernel needs any alignment. None writes a byte that is not an element's, or reads outside the
 * span of its elements. A kernel may write an element twice. */
#ifndef RESTRIDE_CPU_KERNELS_H
#define RESTRIDE_CPU_KERNELS_H

#include "cpu/strided/strided.h"

enum {
    RSTI_LINE_BYTES = 64,
    RSTI_LANE_BYTES = 16,         /* what one byte shuffle reaches across */
    RSTI_STREAMS = 8,             /* of the source that a transposition reads at once */
    RSTI_STRIP_ROWS = 128,        /* the most that are moved in one call */
    RSTI_SWEEP_COLUMNS = 192,     /* the most that a sweep reads at once */
    RSTI_SWEEP_BAND_BYTES = 4096, /* the most that it follows each of them for */
    RSTI_SWEEP_SCRATCH_BYTES = 2 * RSTI_SWEEP_BAND_BYTES * RSTI_LINE_BYTES, /* two lines a row */
    RSTI_MAX_CHANNELS = 4,                                                  /* of an interleaving */
    RSTI_MAX_TILE_SIDE = 64                                                 /* in elements */
};

/* One loop. Strides are in bytes. */
typedef struct rsti_axis {
    int64_t extent, from, to;
} rsti_axis;

/* Extents are 2 or more and their product fits 63 bits, so this leaves room for an axis of bytes.
 */
enum { RSTI_MAX_AXES = RST_PARAMS_MAX_RANK + 2 };

/* The loops of a strided copy. */
typedef struct rsti_shape {
    int64_t width;    /* of an element, in bytes */
    int64_t from, to; /* the offsets of the first element */
    int rank;
    rsti_axis *axes; /* innermost first */
} rsti_shape;

/* The offsets along a side of a transposition, which may be made of several axes. Those after the
 * first `period` positions repeat them, `step` further on. So a short list serves any length: it
 * has them all, or `period` of them and as many as are used at once. */
typedef struct rsti_side {
    const int64_t *offsets;
    int64_t listed, period, step;
} rsti_side;

/* Lane `out` of a result is the union, over `in`, of lane `in` shuffled by masks[out][in]. A mask
 * byte of 0x80 gives zero. */
typedef struct rsti_shuffle {
    uint8_t masks[RSTI_MAX_CHANNELS][RSTI_MAX_CHANNELS][RSTI_LANE_BYTES];
    /* Where lanes are loaded and stored, from the first element. Picking has only loads[0]. */
    int64_t loads[RSTI_MAX_CHANNELS][RSTI_MAX_CHANNELS], stores[RSTI_MAX_CHANNELS];
    int64_t positions; /* the columns that one round of a general shuffle moves */
} rsti_shuffle;

/* What one call of a kernel moves: three loops over elements of `width` bytes. */
typedef struct rsti_patch {
    int64_t width;
    rsti_axis columns, rows, layers;
    union {
        struct {
            rsti_side from_columns, to_rows;
            const struct rsti_tile *tile;
            int64_t ahead; /* how far along each source to prefetch; 0 for not at all */
        };
        const rsti_shuffle *shuffle;
    };
} rsti_patch;

typedef struct rsti_flow rsti_flow;

/* A kernel reports its progress to `flow`, unless that is NULL. */
typedef void rsti_kernel(char *to, const char *from, const rsti_patch *patch, rsti_flow *flow);

/* Moves a whole number of tiles, with rows that start at `at` and end at `end` bytes into each
 * column's source. The first of those rows goes to `to` + offsets[0]. */
typedef void rsti_strip_kernel(char *to, const int64_t *offsets, const char *const *sources,
                               int64_t at, int64_t end, const rsti_patch *patch);

/* A way to transpose. The sides count elements, and are powers of two. */
typedef struct rsti_tile {
    int width, columns, rows;
    rsti_strip_kernel *move;
    rsti_kernel *whole; /* NULL, or a kernel for patches whose rows are few */
} rsti_tile;

/* The kernel for any patch that is at least as large as its `tile`. Rows are dense in the source,
 * and columns in the destination. The other offsets are in the sides. */
void rsti_transpose(char *to, const char *from, const rsti_patch *patch, rsti_flow *flow);

/* Widths that share a way of being copied: each power of two, and those between it and the next. */
enum { RSTI_WIDTH_CLASSES = 13 };

static inline int64_t rsti_magnitude(int64_t number) {
    return number < 0 ? -number : number;
}

static inline int64_t rsti_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t rsti_most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t rsti_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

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

/* Entries are NULL where an instruction set has no kernel. "By width" is by its logarithm. */
typedef struct rsti_kernels {
    int64_t vector_bytes;

    /* By width class. Any strides. */
    rsti_kernel *copy[RSTI_WIDTH_CLASSES];
    /* By width class, up to a line. Columns are dense in the destination, and all listed in
     * `from_columns`. */
    rsti_kernel *listed[RSTI_WIDTH_CLASSES - 1];

    /* By width. Each column has its source in `from_columns` and its destination in `to_rows`. */
    rsti_kernel *paired[6];
    /* By width class, up to a line. */
    rsti_tile element_tiles[RSTI_WIDTH_CLASSES - 1];

    /* The rest need a vector's worth of columns, which are dense in the destination. */

    /* By width. Each row repeats one element. */
    rsti_kernel *fill[5];
    /* By rows - 1 and lanes loaded - 1. All rows come from one short window of the source, which
     * moves with the columns: reversal, small steps and deinterleaving. */
    rsti_kernel *pick[RSTI_MAX_CHANNELS][RSTI_MAX_CHANNELS];
    /* By rows - 1. Here columns are dense in the source, and rows interleave in the destination. */
    rsti_kernel *interleave[RSTI_MAX_CHANNELS];

    /* By lanes loaded - 1. Each row is a lane of the destination, with its own loads and masks. */
    rsti_kernel *shuffle[RSTI_MAX_CHANNELS];

    /* Tiles for particular widths, the better first. */
    const rsti_tile *tiles;
    size_t n_tiles;
    /* By width - 1. Better still, where they fit. */
    rsti_tile squares[RSTI_LANE_BYTES];
    /* Like rsti_transpose(), with non-temporal stores. It needs the flow's scratch. */
    rsti_kernel *sweep[4];
    /* Copies elements of a line or more with non-temporal stores. The flow's scratch holds seams,
     * which start zeroed, and must be closed in the end. */
    rsti_kernel *pour;
    void (*close_seams)(const rsti_flow *flow);

    /* These spend a flow's credit, stream all that a drain has left, and order the non-temporal
     * stores that both make. */
    void (*advance)(rsti_flow *flow);
    void (*finish_streaming)(rsti_flow *flow);
    void (*fence)(void);
} rsti_kernels;

const rsti_kernels *rsti_kernels_for(rsti_isa isa);

/* Each sets the entries that it has. */
void rsti_kernels_add_generic(rsti_kernels *table);
void rsti_kernels_add_avx2(rsti_kernels *table);
void rsti_kernels_add_avx512(rsti_kernels *table);
void rsti_kernels_add_neon(rsti_kernels *table);

#endif
