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

int64_t rsti_mpi_local_length(const rsti_mpi_axis *axis, int64_t coordinate) {
    int64_t earlier = cells_held(axis, coordinate) - 1, last = coordinate + earlier * axis->parts;
    if (earlier < 0)
        return 0;
    return axis->before + earlier * axis->block + cell_start(axis, last + 1) -
           cell_start(axis, last) + axis->after;
}

static int64_t own_coordinate(const rst_mpi_layout *layout, const rsti_mpi_axis *axis) {
    return layout->place / axis->step % axis->parts;
}

/* How much longer a box is than its cell. */
static int64_t margins_of(const rsti_mpi_outline *grid, int64_t d) {
    return grid->kind == RSTI_MPI_GRID_WITH_HALO ? grid->axes[d].before + grid->axes[d].after : 0;
}

/* Some cells of one axis. */
typedef struct cells {
    int64_t first, count, step;
} cells;

/* The cells whose boxes meet the positions begin..end-1. */
static cells cells_within(const rst_mpi_layout *layout, int64_t d, int64_t begin, int64_t end,
                          bool own) {
    const rsti_mpi_outline *grid = &layout->outline;
    const rsti_mpi_axis *axis = &grid->axes[d];
    if (begin >= end)
        return (cells){0, 0, 1};
    int64_t first = cell_at(axis, rsti_max(grid->origin[d] + begin - margins_of(grid, d), 0));
    int64_t last = cell_at(axis, rsti_min(grid->origin[d] + end, axis->length) - 1);
    int64_t step = own ? axis->parts : 1;
    first += rsti_floor_mod(own_coordinate(layout, axis) - first, step);
    return (cells){first, rsti_floor_div(last - first, step) + 1, step};
}

static cells own_cells(const rst_mpi_layout *layout, int64_t d) {
    return cells_within(layout, d, 0, layout->outline.shape[d], true);
}

int64_t rsti_mpi_grid_count(const rst_mpi_layout *layout) {
    int64_t count = layout->place < layout->n_places;
    for (int64_t d = 0; d < layout->outline.rank; d++)
        count *= own_cells(layout, d).count;
    return count;
}

int64_t rsti_mpi_grid_elements(const rst_mpi_layout *layout) {
    const rsti_mpi_outline *grid = &layout->outline;
    int64_t count = layout->count > 0;
    for (int64_t d = 0; count > 0 && d < grid->rank; d++) {
        const rsti_mpi_axis *axis = &grid->axes[d];
        cells own = own_cells(layout, d);
        int64_t skipped = (own.count - 1) * (axis->parts - 1) * axis->block;
        count *= rsti_min(cell_start(axis, own.first + (own.count - 1) * own.step + 1),
                          grid->origin[d] + grid->shape[d]) -
                 rsti_max(cell_start(axis, own.first), grid->origin[d]) - skipped;
    }
    return count;
}

static void describe_cell(const rst_mpi_layout *layout, const int64_t *cell,
                          rsti_mpi_holding *holding) {
    const rsti_mpi_outline *grid = &layout->outline;
    rst_mpi_box *box = &holding->box;
    bool halo = grid->kind == RSTI_MPI_GRID_WITH_HALO;
    int64_t stride = RST_DTYPE_SIZE(grid->dtype), place = 0;
    for (int64_t d = 0; d < grid->rank; d++)
        place += cell[d] % grid->axes[d].parts * grid->axes[d].step;
    holding->process = (int)(layout->members ? layout->members[place].process : place);
    holding->number = box->offset = 0;
    holding->axes = NULL;
    for (int64_t k = grid->rank - 1; k >= 0; k--) {
        int64_t d = grid->axes[k].order;
        const rsti_mpi_axis *axis = &grid->axes[d];
        holding->number = holding->number * cell_count(axis) + cell[d];
        box->begin[d] = cell_start(axis, cell[d]) - grid->origin[d];
        box->end[d] = cell_start(axis, cell[d] + 1) - grid->origin[d] + margins_of(grid, d);
        box->strides[d] = stride;
        box->offset += halo ? 0 : stride * (axis->before + cell[d] / axis->parts * axis->block);
        stride *= layout->members && k == grid->rank - 1
                      ? layout->members[place].leading
                      : rsti_mpi_local_length(axis, cell[d] % axis->parts);
    }
}

void rsti_mpi_grid_box(const rst_mpi_layout *layout, int64_t index, rsti_mpi_holding *holding) {
    int64_t cell[RST_MAX_RANK] = {0};
    for (int64_t d = layout->outline.rank - 1; d >= 0; d--) {
        cells own = own_cells(layout, d);
        cell[d] = own.first + index % own.count * own.step;
        index /= own.count;
    }
    describe_cell(layout, cell, holding);
}

rst_status rsti_mpi_grid_find(const rst_mpi_layout *layout, const int64_t *begin,
                              const int64_t *end, unsigned flags, rsti_mpi_holding_visitor *visit,
                              void *user) {
    const rsti_mpi_outline *grid = &layout->outline;
    bool own = flags & RSTI_MPI_OWN, shares = flags & RSTI_MPI_SHARES;
    cells found[RST_MAX_RANK];
    int64_t count = !own || layout->count > 0;
    for (int64_t d = 0; d < grid->rank; d++) {
        found[d] = cells_within(layout, d, begin[d], end[d], own);
        if (shares)
            found[d].count = rsti_min(found[d].count, own ? 1 : grid->axes[d].parts);
        count *= found[d].count;
    }
    rst_status status = RST_OK;
    for (int64_t k = 0; status == RST_OK && k < count; k++) {
        int64_t cell[RST_MAX_RANK];
        for (int64_t d = grid->rank - 1, rest = k; d >= 0; rest /= found[d--].count) {
            cell[d] = found[d].first + rest % found[d].count * found[d].step;
            cell[d] = shares ? cell[d] % grid->axes[d].parts : cell[d];
        }
        rsti_mpi_holding holding;
        describe_cell(layout, cell, &holding);
        for (int64_t d = 0; shares && d < grid->rank; d++)
            if (grid->axes[d].block) {
                holding.box.end[d] = grid->shape[d];
                holding.axes = grid->axes;
            }
        status = visit(user, &holding);
    }
    return status;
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
    rst_status status = rsti_mpi_check_communicator(comm);
    if (status != RST_OK)
        return status;
    int processes;
    MPI_Comm_size(comm, &processes);
    MPI_Comm_rank(comm, &layout->process);
    grid->kind = RSTI_MPI_GRID;
    grid->processes = processes;
    layout->place = layout->process;
    if ((status = set_storage(grid, storage)) != RST_OK ||
        (status = set_parts(grid, count, axes, parts, &layout->n_places)) != RST_OK)
        return status;
    layout->bytes = layout->place < layout->n_places ? RST_DTYPE_SIZE(grid->dtype) : 0;
    for (int64_t d = 0; d < grid->rank; d++) {
        rsti_mpi_axis *axis = &grid->axes[d];
        if (blocks && blocks[d] < 1)
            return rsti_mpi_fail(RST_ERROR_VALUE, "the blocks of axis %" PRId64 " are empty", d);
        /* The blocks of an axis that one process holds make a single box. */
        axis->block = blocks && axis->parts > 1 ? rsti_min(blocks[d], axis->length + 1) : 0;
        layout->bytes *= rsti_mpi_local_length(axis, own_coordinate(layout, axis));
    }
    layout->count = rsti_mpi_grid_count(layout);
    return RST_OK;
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
    rst_mpi_layout *layout = rsti_mpi_layout_copy(inner);
    if (!layout)
        return NULL;
    rsti_mpi_outline *grid = &layout->outline;
    bool suitable = inner->error.status == RST_OK && grid->kind == RSTI_MPI_GRID && !inner->members;
    for (int64_t d = 0; suitable && d < grid->rank; d++) {
        suitable = grid->axes[d].block == 0 && grid->axes[d].length > 0 &&
                   grid->shape[d] == grid->axes[d].length;
        grid->shape[d] += grid->axes[d].before + grid->axes[d].after;
    }
    grid->kind = RSTI_MPI_GRID_WITH_HALO;
    if (!suitable)
        rsti_mpi_keep(
            &layout->error,
            rsti_mpi_fail(RST_ERROR_VALUE,
                          "a halo needs slabs or pencils of a whole array that is not empty"));
    return layout;
}
