/* The program of a compute record as a graph, so that a part of it can run before a message and
 * the rest after.
 *
 * One operand is carried: the result is computed as that is unpacked. The others are there by then.
 */
#ifndef RSTI_MPI_PROGRAM_H
#define RSTI_MPI_PROGRAM_H

#include "mpi/plan.h"

/* Equal nodes are one, and arguments come before their users. */
typedef struct rsti_mpi_node {
    rst_instruction instruction;
    int arguments[3]; /* or -1 */
    rst_u32 operands; /* a bit for each that it depends on */
} rsti_mpi_node;

typedef enum rsti_mpi_role {
    RSTI_MPI_CARRIED,
    RSTI_MPI_UNIFORM, /* one element, which every process has */
    RSTI_MPI_FETCHED, /* comes first, and waits in a temporary array */
    RSTI_MPI_HELD     /* comes first, and waits in the output: at no cost if it is there already */
} rsti_mpi_role;

typedef struct rsti_mpi_operand {
    const struct rsti_mpi_program *program;
    rsti_mpi_role role;
    int load, sent; /* the nodes of its element, and of what travels in its stead */
    /* Where a uniform one is. A fetched one is at place.offset + scale * (its result's offset). */
    rsti_mpi_place place;
    int64_t scale;
} rsti_mpi_operand;

enum { RSTI_MPI_MOST_NODES = RST_PARAMS_MAX_INSTRUCTIONS + RST_PARAMS_MAX_OPERANDS };

typedef struct rsti_mpi_program {
    int n_nodes, n_operands, result;
    rsti_mpi_node nodes[RSTI_MPI_MOST_NODES];
    rsti_mpi_operand operands[RST_PARAMS_MAX_OPERANDS];
} rsti_mpi_program;

/* Every operand is left carried, and sent as it is. */
void rsti_mpi_read_program(const void *params, const rst_compute *compute,
                           rsti_mpi_program *program);

rst_dtype rsti_mpi_node_dtype(const rsti_mpi_program *program, int node);

/* The expression of a node. `values` has one for each node: those that are not NULL are given. */
rst_expr *rsti_mpi_express(const rsti_mpi_program *program, rst_expr **values, int node);

/* Whether a transfer must be done before the others are. */
static inline bool rsti_mpi_is_early(const rsti_mpi_operand *operand) {
    return operand && operand->role != RSTI_MPI_CARRIED;
}

#endif
