/* The innermost loops, and the one table through which strategies find them.
 *
 * No kernel needs any alignment. None writes a byte that is not an element's, or reads outside the
 * span of its elements. One that copies may write an element twice. */
#ifndef RESTRIDE_CPU_KERNELS_H
#define RESTRIDE_CPU_KERNELS_H

#include "cpu/kernels/isa.h"
#include "cpu/kernels/lists.h"

enum {

    RSTI_LANE_BYTES = 16,         /* what one byte shuffle reaches across */
    RSTI_STREAMS = 8,             /* of the source that a transposition reads at once */
    RSTI_STRIP_ROWS = 128,        /* the most that are moved in one call */
    RSTI_SWEEP_COLUMNS = 192,     /* the most that a sweep reads at once */
    RSTI_SWEEP_BAND_BYTES = 4096, /* the most that it follows each of them for */
    RSTI_SWEEP_SCRATCH_BYTES = 2 * RSTI_SWEEP_BAND_BYTES * RSTI_LINE_BYTES, /* two lines a row */
    RSTI_INDICES_AHEAD = 8192, /* bytes; 2 KiB was a fifth slower, beside the data's own streams */

    RSTI_MAX_CHANNELS = 4, /* of a translation */
    RSTI_TILES_PER_WIDTH = 18,
    RSTI_PASS_WINDOWS = 4,   /* that a shuffle keeps in registers */
    RSTI_SHARED_WINDOWS = 8, /* that it may load once for as many stores, if they are lanes */
    RSTI_MAX_WINDOW = 64,    /* bytes that a shuffle loads or stores at once */
    RSTI_MAX_TILE_SIDE = 64  /* in elements */
};

/* One loop. Strides are in bytes. */
typedef struct rsti_cpu_axis {
    int64_t extent, from, to;
} rsti_cpu_axis;

/* Extents are 2 or more and their product fits 63 bits, so this leaves room for an axis of bytes.
 */
enum { RSTI_MAX_AXES = RST_PARAMS_MAX_RANK + 2 };

/* The loops of a strided copy. */
typedef struct rsti_shape {
    int64_t width;    /* of an element, in bytes */
    int64_t from, to; /* the offsets of the first element */
    int rank;
    rsti_cpu_axis *axes; /* innermost first */
} rsti_shape;

/* The offsets along a side of a transposition, which may be made of several axes. Those after the
 * first `period` positions repeat them, `step` further on. So a short list serves any length: it
 * has them all, or `period` of them and as many as are used at once. */
typedef struct rsti_offsets {
    const int64_t *offsets;
    int64_t listed, period, step;
} rsti_offsets;

/* A window of a source, and where its bytes go in a window of the destination. */
typedef struct rsti_window_load {
    uint8_t places[RSTI_MAX_WINDOW]; /* 0x80 for a byte that another load gives */
    int64_t offset, stride;          /* at the first position, and from one to the next */
    int source, bytes;
} rsti_window_load;

typedef struct rsti_window_store {
    int64_t offset;
    int loads, bytes;
} rsti_window_store;

/* A shuffle makes each window of the destination from the next few loads in its list. One round of
 * the lists moves `taken` positions of an axis. */
typedef struct rsti_shuffle {
    const rsti_window_load *loads;
    const rsti_window_store *stores;
    int64_t n_stores, taken, to;
    int64_t rounds, back; /* the whole ones, and how far one more is moved back, or 0 */
    int64_t stretch;      /* the rounds that one window goes through before the next has its turn */
    /* All that is repeated for so many rows, of which a stretch holds `stretch_rows`. */
    int64_t rows, stretch_rows, row_to;
    const int64_t *row_from; /* of each source */
    /* Whether its few whole windows all take the same as many loads, which have one stride. */
    bool shares_loads;
    int64_t ahead; /* how far along each source to prefetch; 0 for not at all */
} rsti_shuffle;

/* What one call of a kernel moves: three loops over elements of `width` bytes. */
typedef struct rsti_patch {
    int64_t width;
    rsti_cpu_axis columns, rows, layers;
    rsti_offsets from_columns, to_rows;
    const struct rsti_cpu_tile *tile;
    int64_t ahead; /* how far along each source to prefetch; 0 for not at all */
} rsti_patch;

typedef struct rsti_pipeline rsti_pipeline;

/* A kernel reports its progress to `pipeline`, unless that is NULL. */
typedef void rsti_kernel(char *to, const char *from, const rsti_patch *patch,
                         rsti_pipeline *pipeline);

/* Moves a whole number of tiles, with rows that start at `at` and end at `end` bytes into each
 * column's source. The first of those rows goes to `to` + offsets[0]. */
typedef void rsti_strip_kernel(char *to, const int64_t *offsets, const char *const *sources,
                               int64_t at, int64_t end, const rsti_patch *patch);

/* A way to transpose. The sides count elements, and are powers of two. */
typedef struct rsti_cpu_tile {
    int width, columns, rows;
    int min_columns, min_rows; /* of a patch: fewer than its own if it has masks */
    int cycles;                /* about, on a core with two shuffle units */
    rsti_strip_kernel *move;   /* or NULL */
    rsti_kernel *whole; /* for all patches without that, or else NULL or for those with few rows */
    /* It writes whole lines but reads many in part, which is slower where those come from memory.
     */
    bool within_cache;
} rsti_cpu_tile;

/* The kernel for any patch that is at least as large as its `tile`. Rows are dense in the source,
 * and columns in the destination. The other offsets are in the sides. */
void rsti_transpose(char *to, const char *from, const rsti_patch *patch, rsti_pipeline *pipeline);

/* Widths that share a way of being copied: each power of two, and those between it and the next. */
enum { RSTI_WIDTH_CLASSES = 13 };

static inline int rsti_width_class(int64_t width) {
    if (width > 64)
        return RSTI_WIDTH_CLASSES - 1;
    return width == 1 ? 0 : 2 * rsti_log2(width) - rsti_is_power_of_two(width);
}

struct rsti_cpu_map_pass;
typedef void rsti_map_kernel(struct rsti_cpu_map_pass *pass, int64_t count);

rsti_map_kernel rsti_cpu_map_block_wide, rsti_cpu_map_block_narrow, rsti_cpu_map_block_avx2;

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
    rsti_cpu_tile element_tiles[RSTI_WIDTH_CLASSES - 1];

    /* By width. Each row repeats one element, and fills a vector or more without a gap. */
    rsti_kernel *fill[5];

    /* Its windows are all `window_bytes` long, unless it has masks and can take fewer. */
    void (*shuffle)(char *to, const char *const *sources, const rsti_shuffle *plan,
                    rsti_pipeline *pipeline);
    int64_t window_bytes;
    bool has_masks;

    /* By width - 1. Each list ends with one of width 0. */
    rsti_cpu_tile tiles[RSTI_LANE_BYTES][RSTI_TILES_PER_WIDTH];
    /* By width. Like rsti_transpose(), with the pipeline's stores and its scratch. */
    rsti_kernel *sweep[4];
    /* Copies elements of a line or more with non-temporal stores. The pipeline's scratch holds
     * partial lines, which start zeroed, and must be flushed in the end. */
    rsti_kernel *stream_copy;
    void (*flush_partial_lines)(const rsti_pipeline *pipeline);

    /* These spend a pipeline's credit, write all that it has left, and order this thread's
     * non-temporal stores before its later ones. */
    void (*advance)(rsti_pipeline *pipeline);
    void (*finish_writing)(rsti_pipeline *pipeline);
    void (*fence)(void);

    /* Whether `count` >= 1 dense indices in the host's byte order all pass a check. With `fetch`,
     * it prefetches those that follow. */
    bool (*check)(uintptr_t indices, int64_t count, uint32_t type, int64_t length, bool fetch);
    /* offsets[k] += stride * (index k, plus `wrap` if negative), for dense indices. False, leaving
     * nothing of use, unless their type is a usual one and all of them land in 0..length-1. */
    bool (*scale)(int32_t *offsets, uintptr_t indices, int64_t count, uint32_t type, int32_t length,
                  int32_t wrap, int32_t stride);
    void (*copy_rows)(const rsti_row_list *rows);
    /* Whether a gather can take indices of this size in place of offsets. */
    bool (*reads_indices)(int64_t width, unsigned index_bytes);
    void (*gather)(const rsti_row_list *rows, const rsti_cpu_table *table);
    /* to[k] = tables[k % channels * 256 + indices[k]], and prefetches further along both. */
    void (*translate)(uint8_t *to, const uint8_t *indices, int64_t count, const uint8_t *tables,
                      int channels);
    /* An operation of write/combine.h, in the host's byte order. */
    void (*combine)(const rsti_row_list *rows, int operation);
    /* Blocks of a map, in lanes of 32 bits and of 64. */
    rsti_map_kernel *narrow_map, *wide_map;
} rsti_kernels;

const rsti_kernels *rsti_kernels_for(rsti_isa isa);

void rsti_add_tile(rsti_kernels *table, rsti_cpu_tile tile);

/* Each sets the entries that it has. */
void rsti_kernels_add_generic(rsti_kernels *table);
void rsti_kernels_add_avx2(rsti_kernels *table);
void rsti_kernels_add_avx512(rsti_kernels *table);
void rsti_kernels_add_vbmi(rsti_kernels *table);
void rsti_kernels_add_neon(rsti_kernels *table);

#endif
