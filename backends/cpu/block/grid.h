/* Grids: a group cut into blocks along its shared axes, with the steps for each form of block. */
#ifndef RESTRIDE_CPU_BLOCK_GRID_H
#define RESTRIDE_CPU_BLOCK_GRID_H

#include "cpu/block/operands.h"

/* Up to two axes end in a short block, so there are four forms of block. */
enum { RSTI_BLOCK_FORMS = 4 };

/* How a block reaches the destination. From RSTI_ROUTE_STREAMED on, by a staging buffer. */
typedef enum rsti_route {
    RSTI_ROUTE_DIRECT,
    RSTI_ROUTE_SWEPT,    /* from the registers of a transposition */
    RSTI_ROUTE_ELEMENTS, /* from the source of long elements */
    RSTI_ROUTE_STREAMED, /* while the next source is prefetched */
    RSTI_ROUTE_PIPELINED /* and while the next block is assembled in a second buffer */
} rsti_route;

typedef struct rsti_block_form {
    rsti_cpu_step *steps;
    rsti_shape runs;            /* from the staging buffer to the destination */
    int64_t bytes, price, step; /* see rsti_pipeline */
    /* Those of the sources, and then of the destination. The two sums are without and with that. */
    rsti_footprint *footprints;
    int n_footprints[2];
    int64_t lines[2];
} rsti_block_form;

typedef struct rsti_grid_axis {
    int64_t blocks, to;
    unsigned last_form; /* the bit that the last block along it has in the number of its form */
} rsti_grid_axis;

typedef struct rsti_cpu_grid {
    uint32_t to_slot;
    int n_members, n_sources, rank;
    int64_t to; /* the offset of the first block */
    int64_t blocks;
    int64_t block_cost;
    rsti_route route;
    bool prefetches;
    bool
        one_run; /* each block is one run, so it lies in the staging buffer as in the destination */
    int64_t route_bytes, tile_bytes, step_bytes; /* the parts of its scratch, in this order */
    rsti_grid_axis *axes;                        /* innermost first */
    rsti_source *sources;
    rsti_block_form forms[RSTI_BLOCK_FORMS];
} rsti_cpu_grid;

/* Fills a zeroed grid. `start` is what each form's builder starts as. False if there is no memory.
 */
bool rsti_grid_plan(rsti_cpu_grid *grid, const rsti_group *group, const rsti_builder *start);

/* Runs blocks first..end-1, of which there is at least one. */
void rsti_grid_run(const rsti_cpu_grid *grid, const rsti_kernels *kernels, int64_t first,
                   int64_t end, const rsti_cpu_call *call);

#endif
