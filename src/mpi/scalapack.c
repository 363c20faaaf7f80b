/* The layout of a ScaLAPACK descriptor: a block-cyclic grid with a table of its members. */
#include "base/checked.h"
#include "mpi/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What each process tells the others: its descriptor, and then its place in the grid. Pairs are
 * for the rows and then the columns. */
typedef struct report {
    int type, context, shape[2], blocks[2], first[2], leading;
    int place[2];
} report;

enum { DENSE_MATRIX = 1, REPORT_LENGTH = sizeof(report) / sizeof(int) };

static bool is_member(const report *r) {
    return r->place[0] >= 0 && r->place[1] >= 0;
}

/* Sets the axes from the first member's descriptor. */
static rst_status read_grid(rst_mpi_layout *layout, const report *reports, const report **model) {
    rsti_mpi_outline *grid = &layout->outline;
    int64_t parts[2] = {0};
    *model = NULL;
    for (const report *r = reports; r < reports + grid->processes; r++) {
        if (!is_member(r))
            continue;
        *model = *model ? *model : r;
        if (r->type != DENSE_MATRIX)
            return rsti_mpi_fail(RST_ERROR_VALUE,
                                 "the descriptor of process %td has type %d, not 1", r - reports,
                                 r->type);
        for (int d = 0; d < 2; d++) {
            parts[d] = rsti_max(parts[d], (int64_t)r->place[d] + 1);
            if (r->shape[d] != (*model)->shape[d] || r->blocks[d] != (*model)->blocks[d] ||
                r->first[d] != (*model)->first[d])
                return rsti_mpi_fail(RST_ERROR_VALUE,
                                     "the descriptors of processes %td and %td disagree",
                                     *model - reports, r - reports);
        }
        layout->n_places++;
    }
    if (!*model || parts[0] * parts[1] != layout->n_places)
        return rsti_mpi_fail(RST_ERROR_VALUE,
                             "%" PRId64 " processes of the communicator are in a grid of %" PRId64
                             " x %" PRId64,
                             layout->n_places, parts[0], parts[1]);
    for (int d = 0; d < 2; d++) {
        int length = (*model)->shape[d], block = (*model)->blocks[d], first = (*model)->first[d];
        if (length < 0 || block < 1 || first < 0 || first >= parts[d])
            return rsti_mpi_fail(RST_ERROR_VALUE,
                                 "the descriptor has %d %s in blocks of %d, from process %d of "
                                 "%" PRId64,
                                 length, d ? "columns" : "rows", block, first, parts[d]);
        grid->shape[d] = length;
        grid->axes[d] = (rsti_mpi_axis){.length = length,
                                        .parts = parts[d],
                                        .step = d ? 1 : parts[1],
                                        .block = parts[d] > 1 ? block : 0,
                                        .order = !d};
    }
    return RST_OK;
}

/* The process with the first block gets place 0, so the axes need not know which that is. */
static rst_status read_members(rst_mpi_layout *layout, const report *reports, const report *model) {
    rsti_mpi_outline *grid = &layout->outline;
    int64_t width = RST_DTYPE_SIZE(grid->dtype);
    layout->place = layout->n_places;
    for (int p = 0; p < grid->processes; p++) {
        const report *r = &reports[p];
        if (!is_member(r))
            continue;
        int64_t place = 0, local[2];
        for (int d = 0; d < 2; d++) {
            int64_t at = rsti_floor_mod(r->place[d] - model->first[d], grid->axes[d].parts);
            place += at * grid->axes[d].step;
            local[d] = rsti_mpi_local_length(&grid->axes[d], at);
        }
        if (layout->members[place].leading)
            return rsti_mpi_fail(RST_ERROR_VALUE, "two processes are at (%d, %d) in the grid",
                                 r->place[0], r->place[1]);
        if (r->leading < rsti_max(local[0], 1))
            return rsti_mpi_fail(RST_ERROR_VALUE,
                                 "process %d has %" PRId64 " rows, but a leading dimension of %d",
                                 p, local[0], r->leading);
        if (rsti_max(r->leading, grid->shape[0]) * grid->shape[1] > RSTI_MPI_MOST_BYTES / width)
            return rsti_mpi_fail(RST_ERROR_LIMIT, "the matrix is larger than 2^56 bytes");
        layout->members[place] = (rsti_mpi_member){p, r->leading};
        if (p == layout->process) {
            layout->place = place;
            layout->bytes =
                local[0] && local[1] ? ((local[1] - 1) * r->leading + local[0]) * width : 0;
        }
    }
    grid->members =
        rsti_mpi_digest(0, layout->members, (size_t)layout->n_places * sizeof *layout->members);
    layout->count = rsti_mpi_grid_count(layout);
    return RST_OK;
}

static rst_status gather(rst_mpi_layout *layout, MPI_Comm comm, const int *descriptor, int row,
                         int column) {
    report own = {.place = {row, column}};
    int processes;
    MPI_Comm_size(comm, &processes);
    report *reports = calloc((size_t)processes, sizeof *reports);
    rst_status status = rsti_mpi_layout_status(layout);
    if (status == RST_OK &&
        (!reports || !(layout->members = calloc((size_t)processes, sizeof *layout->members))))
        status = rsti_mpi_no_memory();
    if (is_member(&own) && descriptor)
        memcpy(&own, descriptor, offsetof(report, place));
    else if (is_member(&own))
        status = rsti_mpi_fail(RST_ERROR_VALUE, "the descriptor is NULL");
    if ((status = rsti_mpi_agree(comm, status)) == RST_OK)
        status = rsti_mpi_call(
            MPI_Allgather(&own, REPORT_LENGTH, MPI_INT, reports, REPORT_LENGTH, MPI_INT, comm));
    const report *model;
    if (status == RST_OK) {
        MPI_Comm_rank(comm, &layout->process);
        layout->outline.kind = RSTI_MPI_GRID;
        layout->outline.processes = processes;
        if ((status = read_grid(layout, reports, &model)) == RST_OK)
            status = read_members(layout, reports, model);
    }
    free(reports);
    return status;
}

rst_mpi_layout *rst_mpi_scalapack(MPI_Comm comm, rst_dtype dtype, const int *descriptor, int row,
                                  int column) {
    rst_mpi_layout *layout = rsti_mpi_layout_new(dtype, 2, (const int64_t[]){0, 0});
    rst_status status = rsti_mpi_check_communicator(comm);
    if (status == RST_OK)
        status = gather(layout, comm, descriptor, row, column);
    if (layout)
        rsti_mpi_keep(&layout->error, status);
    return layout;
}
