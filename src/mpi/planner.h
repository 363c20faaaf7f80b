/* The stages from an expression to a plan's transfers:
 *
 *     the core's plan    ->  pieces           ->  transfers
 *     over dense global      linear in both       between two processes,
 *     arrays                 arrays' positions    in local offsets */
#ifndef RSTI_MPI_PLANNER_H
#define RSTI_MPI_PLANNER_H

#include "mpi/layout.h"
#include "mpi/program.h"
#include "mpi/region.h"

typedef struct rsti_mpi_planner {
    rst_mpi_plan *plan;
    rst_plan *global;
    char *constants; /* the global plan's blob, and then its workspace */
    size_t constant_bytes;
    rsti_mpi_form *registers; /* for tracing */
    size_t n_slots;
    size_t *buffer_of_slot;      /* 0 for an input without a layout */
    rst_mpi_layout *layouts;     /* for each buffer from RSTI_MPI_ARRAYS on */
    size_t n_gathered;           /* the layouts before this one own their rows */
    rsti_mpi_program **programs; /* for each entry of the work list, or NULL */
} rsti_mpi_planner;

/* Positions at which each side's coordinates are linear. A local source has no coordinates. */
typedef struct rsti_mpi_piece {
    int64_t number;
    const rsti_mpi_region *region;
    const rsti_mpi_operand *operand; /* or NULL */
    rst_dtype dtype;
    size_t buffers[2];
    rsti_mpi_form coordinates[2][RST_MAX_RANK];
    rsti_mpi_form bytes[2]; /* the offset within an element, or within a local source */
} rsti_mpi_piece;

/* An axis on which a process holds only the first `block` of every `period` positions. Position i
 * of a transfer's dimension `dim`, if that is not -1, lies at first + i * weight on it. */
typedef struct rsti_mpi_cycle {
    unsigned side;
    int dim;
    int64_t first, weight, block, period;
    int64_t stride; /* of the axis in the buffer */
} rsti_mpi_cycle;

/* Each dimension with a cycle may become three. */
enum { RSTI_MPI_MOST_CYCLIC_RANK = RST_MAX_RANK / 3 };

/* constants.c: fills in the constants, by running the records that write no output. */
bool rsti_mpi_is_constant_work(const rst_record *record);
rst_status rsti_mpi_compute_constants(rsti_mpi_planner *planner);
/* operands.c: reads the programs, and chooses how each operand comes to its result. */
rst_status rsti_mpi_route_operands(rsti_mpi_planner *planner);
/* pieces.c: cuts the global plan, and hands each piece that may concern this process on. */
rst_status rsti_mpi_find_pieces(rsti_mpi_planner *planner);
/* transfers.c: adds the transfers of a piece that this process takes part in. */
rst_status rsti_mpi_add_transfers(rsti_mpi_planner *planner, const rsti_mpi_piece *piece);
/* periods.c: adds the positions of a transfer that lie within the blocks of all the cycles. Its
 * offsets and strides are given as if no cycle skipped anything. */
rst_status rsti_mpi_add_periodic(rst_mpi_plan *plan, const rsti_mpi_transfer *transfer,
                                 const rsti_mpi_dim *dims, int n_cycles,
                                 const rsti_mpi_cycle *cycles);

#endif
