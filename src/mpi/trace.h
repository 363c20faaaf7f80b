/* Follows a record of the core's plan for a whole region of positions at once.
 *
 * Every quantity is kept as a linear form on the region. Where one would stop being linear (at a
 * wrap, a join, an index, or a carry between axes), tracing stops and says where to cut. */
#ifndef RSTI_MPI_TRACE_H
#define RSTI_MPI_TRACE_H

#include "mpi/region.h"

#include <restride/params.h>
#include <stdbool.h>

/* Some positions of a record: origin, plus i[d] * scales[d] along its dimension sources[d]. The
 * region starts at 0, and has no extent of 1. */
typedef struct rsti_mpi_domain {
    rsti_mpi_region region;
    int sources[RST_MAX_RANK];
    int64_t scales[RST_MAX_RANK];
    int64_t origin[RST_PARAMS_MAX_RANK + 1];
} rsti_mpi_domain;

typedef enum rsti_mpi_cut_kind {
    RSTI_MPI_CUT_REFUSED, /* no cut helps: see `status` */
    RSTI_MPI_CUT_HEAD,    /* take the first `at` positions of dimension `dim` off */
    RSTI_MPI_CUT_FACTOR,  /* make rows of `at` positions of dimension `dim` */
    RSTI_MPI_CUT_LEVEL    /* part the positions where `form` is below `at` from the others */
} rsti_mpi_cut_kind;

typedef struct rsti_mpi_cut {
    rsti_mpi_cut_kind kind;
    rst_status status;
    int dim;
    int64_t at;
    rsti_mpi_form form;
} rsti_mpi_cut;

typedef struct rsti_mpi_tracer {
    const void *params;       /* with the workspace right behind */
    rsti_mpi_form *registers; /* as many as the record has */
    const rsti_mpi_domain *domain;
    rsti_mpi_cut cut; /* set by a function that gives false */
} rsti_mpi_tracer;

static inline int64_t rsti_mpi_slot_start(const void *params, rst_u32 slot) {
    return slot == RST_SLOT_WORKSPACE ? ((const rst_header *)params)->bytes : 0;
}

/* The slot and the byte offset on one side of a box or a map, or the destination of a compute
 * record. The workspace counts as part of RST_SLOT_PARAMS. The domain's dimension after the
 * record's last counts the bytes of an element. */
bool rsti_mpi_trace(rsti_mpi_tracer *tracer, const rst_move *move, unsigned side, rst_u32 *slot,
                    rsti_mpi_form *offset);

/* Replaces `form` by floor(form / divisor), and gives the remainder. */
bool rsti_mpi_trace_divide(rsti_mpi_tracer *tracer, rsti_mpi_form *form, int64_t divisor,
                           rsti_mpi_form *remainder);

rst_status rsti_mpi_refuse_assignment(void);
rst_status rsti_mpi_refuse_indices(void);

#endif
