/* One tile of some outputs. It is a slice of their expressions, so the planner says what it reads.
 * Those bytes go to their own offsets in a window, in which no other page takes memory. */
#ifndef CLI_TILE_H
#define CLI_TILE_H

#include "cli/engine/engine.h"
#include "cli/engine/footprint.h"
#include "cli/engine/reach.h"
#include "plan/pieces.h"

/* Tiles are in flight on this many threads, so that one is read while another is written. */
enum { LANES = 2 };
/* Beyond this many bytes, somewhat shorter runs cost less than the memory and the lost overlap. */
enum { VAST_TILE = 256 << 20 };

/* Neighbouring outputs of one shape, which are cut alike and so share what they read. */
typedef struct tiling {
    const task *whole;
    char *const *loaded; /* for each input, all its data if that is in memory */
    uint64_t flags;      /* of each tile's plan */
    size_t first, count;
    int64_t allowance; /* the bytes that one lane may hold */
    /* The outputs' axes are split where the records' are, so that any order has its own tiles. */
    rsti_pieces tiles;
    int64_t units[RST_MAX_RANK];      /* row-major strides of that shape, in elements */
    int64_t elements, position_bytes; /* of each output; of one element of all */
    size_t n_sides;                   /* the outputs' one, and then the larger sources */
    rsti_side sides[RSTI_MOST_SIDES];
    bool is_irregular; /* some source is no box, so the sides do not say all */
    /* With two passes, the first deals each tile out to the slabs that it meets, which are runs of
     * the outputs. The second puts each slab in order, where it is. */
    bool has_two_passes;
    rsti_pieces slabs;
} tiling;

/* Sets all but the first six fields. Declines if no tile fits, or pays. */
outcome tiling_choose(tiling *cut, const rst_output *stored);
/* The dimension of a tile to halve, or -1. */
int tiling_dim_to_halve(const tiling *cut, const int64_t *extents);

static inline const output_array *tiling_target(const tiling *cut, size_t index) {
    return cut->whole->targets[cut->first + index];
}

/* Starts zeroed, and keeps its memory from one tile to the next. */
typedef struct tile {
    rst_plan *plan;
    footprint reads;
    int64_t elements;
    int64_t room; /* what its plan's workspace leaves for the window */
    bool fits;
    rst_buffer *buffers; /* the inputs, and then the dense tile of each output */
    char *window;
    size_t window_bytes;
    bool is_sparse;
} tile;

/* Only plans it. Without a device, it cannot run. */
bool tile_plan(tile *one, const tiling *cut, const int64_t *start, const int64_t *extents,
               rst_device *device);
/* Finds what it reads and whether it fits, and plans it unless its outputs alone are too large. */
bool tile_measure(tile *one, const tiling *cut, const int64_t *start, const int64_t *extents,
                  rst_device *device);
/* Declines at a bad index. */
outcome tile_run(tile *one, const tiling *cut, rst_queue *queue);
/* Gives `bytes` of memory, in place of any window. NULL after a failure. */
char *tile_take_memory(tile *one, size_t bytes, bool is_sparse);
void tile_free(tile *one);

int64_t count_elements(int rank, const int64_t *extents);

#endif
