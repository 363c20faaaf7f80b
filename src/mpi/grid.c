/* Slabs, pencils and block-cyclic layouts: any process's boxes follow from arithmetic. */
#include "base/checked.h"
#include "mpi/layout.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t cell_count(const rsti_mpi_axis *axis) {
    return axis->block ? (axis->length + axis->block - 1) / axis->block
                       : rsti_min(axis->parts, axis->length);
}

static int64_t cell_start(const rsti_mpi_axis *axis, int64_t cell) {
    if (axis->block)
        return rsti_min(cell * axis->block, axis->length);
    return cell * (axis->length / axis->parts) + rsti_min(cell, axis->length % axis->parts);
}

static int64_t cell_at(const rsti_mpi_axis *axis, int64_t position) {
    if (axis->block)
        return position / axis->block;
    int64_t shorter = axis->length / axis->parts, n_longer = axis->length % axis->parts;
    return position < n_longer * (shorter + 1) ? position / (shorter + 1)
                                               : (position - n_longer) / shorter;
}

static int64_t cells_held(const rsti_mpi_axis *axis, int64_t coordinate) {
    return (cell_count(axis) - coordinate + axis->parts - 1) / axis->parts;
}

/* Of the local array, with its margins. */
static int64_t local_length(const rsti_mpi_axis *axis, int64_t coordinate) {
    int64_t earlier = cells_held(axis, coordinate) - 1, last = coordinate + earlier * axis->parts;
    if (earlier < 0)
        return 0;
    return axis->before + earlier * axis->block + cell_start(axis, last + 1) -
           cell_start(axis, last) + axis->after;
}

static int64_t own_coordinate(const rst_mpi_layout *layout, const rsti_mpi_axis *axis) {
    return layout->process / axis->step % axis->parts;
}

int64_t rsti_mpi_grid_elements(const rst_mpi_layout *layout) {
    int64_t count = layout->count > 0;
    for (int64_t d = 0; d < layout->outline.rank; d++) {
        const rsti_mpi_axis *axis = &layout->outline.axes[d];
        count *= local_length(axis, own_coordinate(layout, axis)) - axis->before - axis->after;
    }
    return count;
}

static void describe_cell(const rsti_mpi_outline *grid, const int64_t *cells,
                          rsti_mpi_holding *holding) {
    rst_mpi_box *box = &holding->box;
    bool halo = grid->kind == RSTI_MPI_GRID_WITH_HALO;
    int64_t stride = RST_DTYPE_SIZE(grid->dtype);
    holding->process = 0;
    holding->number = box->offset = 0;
    for (int64_t k = grid->rank - 1; k >= 0; k--) {
        int64_t d = grid->axes[k].order;
        const rsti_mpi_axis *axis = &grid->axes[d];
        holding->process += (int)(cells[d] % axis->parts * axis->step);
        holding->number = holding->number * cell_count(axis) + cells[d];
        box->begin[d] = cell_start(axis, cells[d]);
        box->end[d] = cell_start(axis, cells[d] + 1) + (halo ? axis->before + axis->after : 0);
        box->strides[d] = stride;
        box->offset += halo ? 0 : stride * (axis->before + cells[d] / axis->parts * axis->block);
        stride *= local_length(axis, cells[d] % axis->parts);
    }
}

void rsti_mpi_grid_box(const rst_mpi_layout *layout, int64_t index, rsti_mpi_holding *holding) {
    int64_t cells[RST_MAX_RANK] = {0};
    for (int64_t d = layout->outline.rank - 1; d >= 0; d--) {
        const rsti_mpi_axis *axis = &layout->outline.axes[d];
        int64_t coordinate = own_coordinate(layout, axis), held = cells_held(axis, coordinate);
        cells[d] = coordinate + index % held * axis->parts;
        index /= held;
    }
    describe_cell(&layout->outline, cells, holding);
}

rst_status rsti_mpi_grid_find(const rst_mpi_layout *layout, const int64_t *begin,
                              const int64_t *end, bool own, rsti_mpi_holding_visitor *visit,
                              void *user) {
    const rsti_mpi_outline *grid = &layout->outline;
    int64_t first[RST_MAX_RANK], last[RST_MAX_RANK], cells[RST_MAX_RANK] = {0};
    if (own && layout->count == 0)
        return RST_OK;
    for (int64_t d = 0; d < grid->rank; d++) {
        const rsti_mpi_axis *axis = &grid->axes[d];
        int64_t margins = grid->shape[d] - axis->length;
        first[d] = cell_at(axis, rsti_max(begin[d] - margins, 0));
        last[d] = cell_at(axis, rsti_min(end[d], axis->length) - 1);
        if (own)
            first[d] += rsti_floor_mod(own_coordinate(layout, axis) - first[d], axis->parts);
        if (first[d] > last[d])
            return RST_OK;
        cells[d] = first[d];
    }
    for (;;) {
        rsti_mpi_holding holding;
        describe_cell(grid, cells, &holding);
        rst_status status = visit(user, &holding);
        int64_t d = grid->rank - 1;
        for (; d >= 0 && (cells[d] += own ? grid->axes[d].parts : 1) > last[d]; d--)
            cells[d] = first[d];
        if (status != RST_OK || d < 0)
            return status;
    }
}

/* Counts negative axes from the end, and refuses strays and repeats. */
static rst_status read_axes(int64_t rank, int count, const int *axes, int64_t *result) {
    bool seen[RST_MAX_RANK] = {false};
    for (int k = 0; k < count; k++) {
        int64_t axis = !axes ? k : axes[k] < 0 ? axes[k] + rank : axes[k];
        if (axis < 0 || axis >= rank)
            return rsti_mpi_fail(RST_ERROR_AXIS, "an array of rank %" PRId64 " has no axis %d",
                                 rank, axes ? axes[k] : k);
        if (seen[axis])
            return rsti_mpi_fail(RST_ERROR_VALUE, "axis %" PRId64 " is named twice", axis);
        seen[axis] = true;
        result[k] = axis;
    }
    return RST_OK;
}

static rst_status set_storage(rsti_mpi_outline *grid, const rst_mpi_storage *given) {
    rst_mpi_storage storage;
    int64_t order[RST_MAX_RANK], bytes = RST_DTYPE_SIZE(grid->dtype);
    rst_status status = rsti_mpi_read_sized(&storage, sizeof storage, given, "storage");
    if (status == RST_OK)
        status = read_axes(grid->rank, (int)grid->rank, storage.order, order);
    bool overflow = false;
    for (int64_t d = 0; status == RST_OK && d < grid->rank; d++) {
        rsti_mpi_axis *axis = &grid->axes[d];
        *axis = (rsti_mpi_axis){.length = grid->shape[d], .parts = 1, .step = 1, .order = order[d]};
        axis->before = storage.before ? storage.before[d] : 0;
        axis->after = storage.after ? storage.after[d] : 0;
        int64_t margins = rsti_add(axis->before, axis->after, &overflow);
        bytes = rsti_mul(bytes, rsti_max(rsti_add(axis->length, margins, &overflow), 1), &overflow);
        if (axis->before < 0 || axis->after < 0)
            status = rsti_mpi_fail(RST_ERROR_VALUE, "axis %" PRId64 " has a negative margin", d);
        else if (overflow || bytes > RSTI_MPI_MOST_BYTES)
            status = rsti_mpi_fail(RST_ERROR_LIMIT, "the margins make it larger than 2^56 bytes");
    }
    return status;
}

/* Sets `*used` to the number of processes in the grid. */
static rst_status set_parts(rsti_mpi_outline *grid, int count, const int *axes, const int *parts,
                            int64_t *used) {
    int64_t cut[RST_MAX_RANK];
    int chosen[RST_MAX_RANK] = {0};
    if (count < 0)
        return rsti_mpi_fail(RST_ERROR_VALUE, "cannot cut %d axes", count);
    rst_status status = read_axes(grid->rank, count, axes, cut);
    if (status == RST_OK && !parts && count > 0)
        status = rsti_mpi_call(MPI_Dims_create((int)grid->processes, count, chosen));
    *used = 1;
    for (int k = count - 1; status == RST_OK && k >= 0; k--) {
        rsti_mpi_axis *axis = &grid->axes[cut[k]];
        axis->parts = parts ? parts[k] : chosen[k];
        axis->step = *used;
        *used *= axis->parts;
        if (*used < 1 || *used > grid->processes)
            status = rsti_mpi_fail(RST_ERROR_VALUE, "the grid must have 1 to %" PRId64 " processes",
                                   grid->processes);
    }
    return status;
}

static rst_status set_grid(rst_mpi_layout *layout, MPI_Comm comm, int count, const int *axes,
                           const int *parts, const int64_t *blocks,
                           const rst_mpi_storage *storage) {
    rsti_mpi_outline *grid = &layout->outline;
    if (comm == MPI_COMM_NULL)
        return rsti_mpi_fail(RST_ERROR_VALUE, "the communicator is MPI_COMM_NULL");
    int processes;
    MPI_Comm_size(comm, &processes);
    MPI_Comm_rank(comm, &layout->process);
    grid->kind = RSTI_MPI_GRID;
    grid->processes = processes;
    int64_t used = 0;
    rst_status status = set_storage(grid, storage);
    if (status == RST_OK)
        status = set_parts(grid, count, axes, parts, &used);
    layout->count = layout->process < used;
    layout->bytes = layout->count * RST_DTYPE_SIZE(grid->dtype);
    for (int64_t d = 0; status == RST_OK && d < grid->rank; d++) {
        rsti_mpi_axis *axis = &grid->axes[d];
        if (blocks && blocks[d] < 1)
            return rsti_mpi_fail(RST_ERROR_VALUE, "the blocks of axis %" PRId64 " are empty", d);
        /* The blocks of an axis that one process holds make a single box. */
        axis->block = blocks && axis->parts > 1 ? rsti_min(blocks[d], axis->length + 1) : 0;
        layout->count *= cells_held(axis, own_coordinate(layout, axis));
        layout->bytes *= local_length(axis, own_coordinate(layout, axis));
    }
    return status;
}

rst_mpi_layout *rst_mpi_pencils(MPI_Comm comm, rst_dtype dtype, int rank, const int64_t *shape,
                                int count, const int *axes, const int *grid,
                                const rst_mpi_storage *storage) {
    rst_mpi_layout *layout = rsti_mpi_layout_new(dtype, rank, shape);
    if (rsti_mpi_layout_status(layout) == RST_OK)
        rsti_mpi_keep(&layout->error, set_grid(layout, comm, count, axes, grid, NULL, storage));
    return layout;
}

rst_mpi_layout *rst_mpi_slabs(MPI_Comm comm, rst_dtype dtype, int rank, const int64_t *shape,
                              int axis, const rst_mpi_storage *storage) {
    return rst_mpi_pencils(comm, dtype, rank, shape, 1, &axis, NULL, storage);
}

rst_mpi_layout *rst_mpi_block_cyclic(MPI_Comm comm, rst_dtype dtype, int rank, const int64_t *shape,
                                     const int64_t *blocks, const int *grid,
                                     const rst_mpi_storage *storage) {
    rst_mpi_layout *layout = rsti_mpi_layout_new(dtype, rank, shape);
    if (rsti_mpi_layout_status(layout) == RST_OK)
        rsti_mpi_keep(&layout->error,
                      blocks || rank == 0
                          ? set_grid(layout, comm, rank, NULL, grid, blocks, storage)
                          : rsti_mpi_fail(RST_ERROR_VALUE, "the lengths of the blocks are NULL"));
    return layout;
}

rst_mpi_layout *rst_mpi_with_halo(const rst_mpi_layout *inner) {
    rst_mpi_layout *layout = inner ? malloc(sizeof *layout) : NULL;
    if (!layout)
        return NULL;
    *layout = *inner;
    layout->rows = NULL;
    rsti_mpi_outline *grid = &layout->outline;
    bool suitable = inner->error.status == RST_OK && grid->kind == RSTI_MPI_GRID;
    for (int64_t d = 0; suitable && d < grid->rank; d++) {
        suitable = grid->axes[d].block == 0 && grid->axes[d].length > 0;
        grid->shape[d] += grid->axes[d].before + grid->axes[d].after;
    }
    grid->kind = RSTI_MPI_GRID_WITH_HALO;
    if (!suitable)
        rsti_mpi_keep(&layout->error,
                      rsti_mpi_fail(RST_ERROR_VALUE,
                                    "a halo needs slabs or pencils of an array that is not empty"));
    return layout;
}
