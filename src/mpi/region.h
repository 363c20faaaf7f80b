/* Boxes of integer positions, linear forms on them, and cutting the one by the other. */
#ifndef RSTI_MPI_REGION_H
#define RSTI_MPI_REGION_H

#include <restride.h>

/* Fewer evenly spaced places than this may be chance, and are treated as a list. */
enum { RSTI_MPI_LEAST_RUN = 8 };

/* The positions begin[d] <= i[d] < end[d]. Never empty. */
typedef struct rsti_mpi_region {
    int rank;
    int64_t begin[RST_MAX_RANK], end[RST_MAX_RANK];
} rsti_mpi_region;

/* constant + sum(weights[d] * i[d]) */
typedef struct rsti_mpi_form {
    int64_t constant;
    int64_t weights[RST_MAX_RANK];
} rsti_mpi_form;

/* Both ends are reached. */
typedef struct rsti_mpi_range {
    int64_t low, high;
} rsti_mpi_range;

rsti_mpi_range rsti_mpi_range_of(const rsti_mpi_form *form, const rsti_mpi_region *region);

/* The positions where begin[k] <= forms[k] < end[k], for each k below `count`. */
typedef struct rsti_mpi_bounds {
    int count;
    const rsti_mpi_form *forms;
    const int64_t *begin, *end;
} rsti_mpi_bounds;

typedef rst_status rsti_mpi_region_visitor(void *user, const rsti_mpi_region *region);

/* Visits regions that together hold, once each, the region's positions within the bounds. The same
 * arguments always give the same regions in the same order. */
rst_status rsti_mpi_clip(const rsti_mpi_region *region, rsti_mpi_bounds bounds,
                         rsti_mpi_region_visitor *visit, void *user);

#endif
