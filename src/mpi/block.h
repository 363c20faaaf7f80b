/* Strided copies within one process, and the core's plan for a batch of them. */
#ifndef RSTI_MPI_BLOCK_H
#define RSTI_MPI_BLOCK_H

#include "mpi/plan.h"

typedef struct rsti_mpi_block {
    rsti_mpi_place places[2];
    rst_dtype dtype;
    int rank;
    rsti_mpi_dim dims[RST_MAX_RANK];
} rsti_mpi_block;

/* The dimension that has picks on one side, or -1. */
int rsti_mpi_picked_dim(const rsti_mpi_block *block, unsigned side);

/* Counts a broadcast element once, unless `written`. */
int64_t rsti_mpi_block_bytes(const rsti_mpi_block *block, bool written);

/* Cuts a block of several elements in two, keeping the runs on both sides long. */
void rsti_mpi_halve(rsti_mpi_block *block, rsti_mpi_block *rest, bool written);

/* Sorts the dimensions into the order in which a message holds them. */
void rsti_mpi_sort_dims(rsti_mpi_block *block);

/* Whether one side's elements lie just as a message would hold them. */
bool rsti_mpi_is_run(const rsti_mpi_block *block, unsigned side);

/* Replaces one side by dense staging memory at `offset`. */
void rsti_mpi_stage(rsti_mpi_block *block, unsigned side, int64_t offset);

/* Whether one plan would do for both. */
bool rsti_mpi_same_shape(const rsti_mpi_block *a, const rsti_mpi_block *b);

/* Its inputs are each block's source, followed by its destination if that has picks. Its outputs
 * are the destinations. */
rst_status rsti_mpi_plan_blocks(const rst_mpi_plan *owner, size_t count,
                                const rsti_mpi_block *blocks, rst_plan **plan);

#endif
