/* Who holds which boxes of a global array. */
#ifndef RSTI_MPI_LAYOUT_H
#define RSTI_MPI_LAYOUT_H

#include "mpi/errors.h"

/* Keeps every offset, and any sum of a few of them, far from overflowing. */
#define RSTI_MPI_MOST_BYTES ((int64_t)1 << 56)

/* An axis of a grid is cut into cells, and cell c belongs to grid coordinate c mod parts. */
typedef struct rsti_mpi_axis {
    int64_t length; /* without a halo */
    int64_t parts;
    int64_t step;  /* between the processes at neighbouring coordinates */
    int64_t block; /* a cell's length; 0 for one cell for each part */
    int64_t before, after;
    int64_t order; /* not of this axis: the axis that has this place in memory */
} rsti_mpi_axis;

enum { RSTI_MPI_LISTED, RSTI_MPI_GRID, RSTI_MPI_GRID_WITH_HALO };

/* What all processes must agree on. It has no padding, so that its bytes can be compared. */
typedef struct rsti_mpi_outline {
    rst_dtype dtype;
    int64_t kind, rank;
    int64_t shape[RST_MAX_RANK];
    int64_t replicated;           /* it is listed, and everyone's one box is the dense array */
    int64_t processes;            /* of a grid's communicator */
    int64_t members;              /* the digest of a grid's members */
    int64_t origin[RST_MAX_RANK]; /* where a section of a grid starts in the whole */
    rsti_mpi_axis axes[RST_MAX_RANK];
} rsti_mpi_outline;

/* Who is at a place of a grid, and the length in memory of its fastest axis. */
typedef struct rsti_mpi_member {
    int64_t process, leading;
} rsti_mpi_member;

struct rst_mpi_layout {
    rsti_mpi_error error;
    rsti_mpi_outline outline;
    int process;
    int64_t count, bytes; /* this process's */
    /* A grid's places count in row-major order. Without members, process k has place k. */
    int64_t place, n_places;
    rsti_mpi_member *members;
    /* Listed boxes, a row for each. A plan's copy has every process's, and its own start at row
     * `first`. */
    int64_t *rows;
    int64_t n_rows, first;
};

/* A row is these, and then the box's begin, end and strides. */
enum { RSTI_MPI_ROW_PROCESS, RSTI_MPI_ROW_OFFSET, RSTI_MPI_ROW_BEGIN };

static inline int64_t rsti_mpi_row_length(const rst_mpi_layout *layout) {
    return RSTI_MPI_ROW_BEGIN + 3 * layout->outline.rank;
}

typedef struct rsti_mpi_holding {
    int process;
    int64_t number; /* tells the layout's boxes apart, the same on every process */
    rst_mpi_box box;
    /* If not NULL, the box runs from the process's first cell to the end of the array, and along
     * the axes that have blocks, it holds only every `parts`-th block. */
    const rsti_mpi_axis *axes;
} rsti_mpi_holding;

typedef rst_status rsti_mpi_holding_visitor(void *user, const rsti_mpi_holding *holding);

/* A layout of this array that holds nothing yet, and may carry an error. */
rst_mpi_layout *rsti_mpi_layout_new(rst_dtype dtype, int rank, const int64_t *shape);
rst_status rsti_mpi_layout_status(const rst_mpi_layout *layout);
/* A copy that shares nothing, or NULL. */
rst_mpi_layout *rsti_mpi_layout_copy(const rst_mpi_layout *layout);
bool rsti_mpi_layouts_equal(const rst_mpi_layout *a, const rst_mpi_layout *b);

enum {
    RSTI_MPI_OWN = 1,   /* only this process's */
    RSTI_MPI_SHARES = 2 /* all of a process's cells in a grid as one holding */
};

/* Visits the boxes that meet the positions begin..end-1. They may reach beyond a section. For a
 * grid, the time does not depend on the boxes that do not. */
rst_status rsti_mpi_find(const rst_mpi_layout *layout, const int64_t *begin, const int64_t *end,
                         unsigned flags, rsti_mpi_holding_visitor *visit, void *user);

/* ---- grid.c ---- */

/* The number of positions that a coordinate holds along an axis, with the margins. */
int64_t rsti_mpi_local_length(const rsti_mpi_axis *axis, int64_t coordinate);
/* This process's boxes, and its elements without the margins. */
int64_t rsti_mpi_grid_count(const rst_mpi_layout *layout);
int64_t rsti_mpi_grid_elements(const rst_mpi_layout *layout);
void rsti_mpi_grid_box(const rst_mpi_layout *layout, int64_t index, rsti_mpi_holding *holding);
rst_status rsti_mpi_grid_find(const rst_mpi_layout *layout, const int64_t *begin,
                              const int64_t *end, unsigned flags, rsti_mpi_holding_visitor *visit,
                              void *user);

/* ---- census.c ---- */

/* Collective. Replaces a listed layout's rows, which it does not free, by new ones with every
 * process's boxes. Free them whatever the result. */
rst_status rsti_mpi_gather_boxes(MPI_Comm comm, rst_mpi_layout *layout);
/* Refuses a gathered layout with a hole, or with an overlap unless it may have one. */
rst_status rsti_mpi_check_cover(const rst_mpi_layout *layout, bool may_overlap);
/* Refuses this process's boxes of a gathered layout if two elements share memory. */
rst_status rsti_mpi_check_room(const rst_mpi_layout *layout);

#endif
