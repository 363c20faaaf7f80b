/* Strided blocks within one process. */
#ifndef RSTI_MPI_BLOCK_H
#define RSTI_MPI_BLOCK_H

#include "mpi/program.h"
#include "plan/pieces.h"

/* Part or all of a transfer. One side may have been replaced by staging memory. */
typedef struct rsti_mpi_block {
    rsti_mpi_place places[2];
    rst_dtype dtype;
    const rsti_mpi_operand *operand;
    int rank;
    rsti_mpi_dim dims[RST_MAX_RANK];
} rsti_mpi_block;

void rsti_mpi_block_of(const rst_mpi_plan *plan, const rsti_mpi_transfer *transfer,
                       rsti_mpi_block *block);

/* Gives one side of a dimension the offsets in `table`, which is the latest room for picks: as a
 * stride if they are evenly spaced, and otherwise as picks. Gives the offset that these count from.
 */
int64_t rsti_mpi_set_picks(rst_mpi_plan *plan, rsti_mpi_dim *dim, unsigned side, int64_t *table);

bool rsti_mpi_has_picks(const rsti_mpi_block *block, unsigned side);
/* The length of the strided array that holds one side's positions along a dimension. */
int64_t rsti_mpi_reach(const rsti_mpi_dim *dim, unsigned side);

/* Whether arithmetic lies between one side and a message, and what that side's elements are. */
bool rsti_mpi_is_computed(const rsti_mpi_block *block, unsigned side);
rst_dtype rsti_mpi_side_dtype(const rsti_mpi_block *block, unsigned side);

/* Counts a broadcast element once, unless `written`. */
int64_t rsti_mpi_block_bytes(const rsti_mpi_block *block, bool written);

/* Whether the destination's strides nest, those of 0 aside. The core writes only to arrays whose
 * elements it can tell apart, even those that are not picked. */
bool rsti_mpi_is_apart(const rsti_mpi_block *block);

/* Pieces of at most `bytes`, counted as by rsti_mpi_block_bytes(), and one of them. */
void rsti_mpi_cut_block(const rsti_mpi_block *block, bool written, int64_t bytes,
                        rsti_pieces *pieces);
void rsti_mpi_get_piece(const rst_mpi_plan *plan, const rsti_mpi_block *block,
                        const rsti_pieces *pieces, int64_t index, rsti_mpi_block *piece);

/* Sorts the dimensions into the order in which a message holds them. */
void rsti_mpi_sort_dims(rsti_mpi_block *block);

/* Whether one side's elements lie just as a message would hold them. */
bool rsti_mpi_is_run(const rsti_mpi_block *block, unsigned side);

/* Replaces one side by dense staging memory at `offset`. */
void rsti_mpi_stage(rsti_mpi_block *block, unsigned side, int64_t offset);

/* ---- steps.c ---- */

/* Whether a block's plan has its destination among its inputs. */
bool rsti_mpi_updates(const rst_mpi_plan *owner, const rsti_mpi_block *block);
/* Adds the buffers of some blocks to the owner's places, and plans them. `*shapes`, which starts as
 * NULL, remembers the plans for other blocks of the same shapes. */
rst_status rsti_mpi_make_step(rst_mpi_plan *owner, void **shapes, size_t count,
                              const rsti_mpi_block *blocks, rsti_mpi_step *step);
void rsti_mpi_free_shapes(void *shapes);

#endif
