/* Grids: a group cut into blocks along its shared axes, with a nest for each box in a block. */
#ifndef RESTRIDE_CPU_GRID_H
#define RESTRIDE_CPU_GRID_H

#include "cpu/strided/group.h"
#include "cpu/strided/nest.h"

/* Up to two axes end in a short block, so there are four forms of block. */
enum { RSTI_BLOCK_FORMS = 4 };

/* What a job's grids are planned for. Cache sizes are known. */
typedef struct rsti_grid_setting {
    const rsti_kernels *kernels;
    int64_t l1_bytes, l2_bytes;
    bool beyond_cache; /* whether the job's data is too much for the last level */
} rsti_grid_setting;

/* How a block reaches the destination. From RSTI_ROUTE_COPIED on, by a staging buffer. */
typedef enum rsti_route {
    RSTI_ROUTE_DIRECT,
    RSTI_ROUTE_SWEPT,    /* by the non-temporal stores of a transposition */
    RSTI_ROUTE_POURED,   /* or of a copy of long elements */
    RSTI_ROUTE_COPIED,   /* with plain stores */
    RSTI_ROUTE_STREAMED, /* with non-temporal stores */
    RSTI_ROUTE_PIPELINED /* the same, while the next block is assembled in a second buffer */
} rsti_route;

/* One box's share of a block. */
typedef struct rsti_share {
    rsti_nest nest; /* to the staging buffer if there is one, or else from the block's start */
    rsti_shape source_runs; /* of width 0 unless they are scouted */
} rsti_share;

typedef struct rsti_block_form {
    rsti_share *shares; /* for each member */
    rsti_shape runs;    /* from the staging buffer to the destination */
    int64_t bytes;
    int64_t scout_rate; /* 0 if there is nothing to scout */
} rsti_block_form;

typedef struct rsti_grid_axis {
    int64_t blocks, to;
    unsigned last_form; /* the bit that the last block along it has in the number of its form */
} rsti_grid_axis;

typedef struct rsti_grid_member {
    uint32_t from_slot;
    int64_t *from; /* its source stride along each axis of the grid */
} rsti_grid_member;

typedef struct rsti_grid {
    uint32_t to_slot;
    int n_members, rank;
    int64_t to; /* the offset of the first block */
    int64_t blocks;
    int64_t block_cost; /* about the bytes of memory that a block touches */
    rsti_route route;
    int64_t scratch_bytes;

    bool flows;           /* whether sources are prefetched */
    rsti_grid_axis *axes; /* innermost first */
    rsti_grid_member *members;
    rsti_block_form forms[RSTI_BLOCK_FORMS];
} rsti_grid;

/* Fills a zeroed grid. False if there is no memory. */
bool rsti_grid_plan(rsti_grid *grid, const rsti_group *group, const rsti_grid_setting *setting,
                    rsti_cpu_arena *arena);

/* Moves blocks first..end-1, of which there is at least one. It does not fence. */
void rsti_grid_run(const rsti_grid *grid, const rsti_kernels *kernels, int64_t first, int64_t end,
                   void *const *addresses, char *scratch);

#endif
