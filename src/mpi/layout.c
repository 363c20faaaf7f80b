/* Layouts of listed boxes, and what all layouts share. */
#include "mpi/layout.h"

#include "base/checked.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static rst_status set_array(rsti_mpi_outline *outline, rst_dtype dtype, int rank,
                            const int64_t *shape) {
    if (rank < 0 || rank > RST_MAX_RANK || (rank > 0 && !shape))
        return rsti_mpi_fail(RST_ERROR_VALUE, "a layout needs a shape of rank 0 to %d",
                             RST_MAX_RANK);
    int64_t bytes = RST_DTYPE_SIZE(dtype);
    if (bytes == 0)
        return rsti_mpi_fail(RST_ERROR_TYPE, "a layout needs a dtype");
    bool overflow = false;
    for (int d = 0; d < rank; d++) {
        if (shape[d] < 0)
            return rsti_mpi_fail(RST_ERROR_VALUE, "axis %d has length %" PRId64, d, shape[d]);
        outline->shape[d] = shape[d];
        bytes = rsti_mul(bytes, rsti_max(shape[d], 1), &overflow);
    }
    if (overflow || bytes > RSTI_MPI_MOST_BYTES)
        return rsti_mpi_fail(RST_ERROR_LIMIT, "the global array is larger than 2^56 bytes");
    outline->dtype = dtype;
    outline->rank = rank;
    return RST_OK;
}

rst_mpi_layout *rsti_mpi_layout_new(rst_dtype dtype, int rank, const int64_t *shape) {
    rst_mpi_layout *layout = calloc(1, sizeof *layout);
    if (layout)
        rsti_mpi_keep(&layout->error, set_array(&layout->outline, dtype, rank, shape));
    return layout;
}

void rst_mpi_layout_free(rst_mpi_layout *layout) {
    if (!layout)
        return;
    free(layout->rows);
    free(layout->members);
    free(layout);
}

static size_t rows_bytes(const rst_mpi_layout *layout) {
    return (size_t)(layout->n_rows * rsti_mpi_row_length(layout)) * sizeof *layout->rows;
}

static void *duplicate(const void *data, size_t bytes) {
    void *copy = data ? malloc(bytes + 1) : NULL;
    return copy ? memcpy(copy, data, bytes) : NULL;
}

rst_mpi_layout *rsti_mpi_layout_copy(const rst_mpi_layout *layout) {
    rst_mpi_layout *copy = duplicate(layout, sizeof *layout);
    if (!copy)
        return NULL;
    copy->rows = duplicate(layout->rows, rows_bytes(layout));
    copy->members = duplicate(layout->members, (size_t)layout->n_places * sizeof *copy->members);
    if (!copy->rows == !layout->rows && !copy->members == !layout->members)
        return copy;
    rst_mpi_layout_free(copy);
    return NULL;
}

bool rsti_mpi_layouts_equal(const rst_mpi_layout *a, const rst_mpi_layout *b) {
    return memcmp(&a->outline, &b->outline, sizeof a->outline) == 0 && a->process == b->process &&
           a->bytes == b->bytes && a->n_rows == b->n_rows &&
           (a->n_rows == 0 || memcmp(a->rows, b->rows, rows_bytes(a)) == 0);
}

rst_status rsti_mpi_layout_status(const rst_mpi_layout *layout) {
    return layout ? rsti_mpi_raise(&layout->error) : rsti_mpi_no_memory();
}

static rst_status add_box(rst_mpi_layout *layout, const rst_mpi_box *box) {
    int64_t rank = layout->outline.rank, width = RST_DTYPE_SIZE(layout->outline.dtype);
    int64_t *row = layout->rows + layout->n_rows * rsti_mpi_row_length(layout);
    int64_t *begin = row + RSTI_MPI_ROW_BEGIN, *end = begin + rank, *strides = end + rank;
    bool dense = true, overflow = false;
    for (int64_t d = 0; d < rank; d++)
        dense &= box->strides[d] == 0;
    int64_t bytes = width, low = box->offset, high = rsti_add(low, width, &overflow);
    for (int64_t d = rank - 1; d >= 0; d--) {
        begin[d] = box->begin[d];
        end[d] = box->end[d];
        if (begin[d] < 0 || begin[d] > end[d] || end[d] > layout->outline.shape[d])
            return rsti_mpi_fail(RST_ERROR_VALUE,
                                 "box %" PRId64 " has %" PRId64 ":%" PRId64 " on axis %" PRId64
                                 " of length %" PRId64,
                                 layout->n_rows, begin[d], end[d], d, layout->outline.shape[d]);
        strides[d] = dense ? bytes : box->strides[d];
        bytes *= end[d] - begin[d];
        int64_t reach = rsti_mul(strides[d], end[d] - begin[d] - 1, &overflow);
        int64_t *side = reach < 0 ? &low : &high;
        *side = rsti_add(*side, reach, &overflow);
    }
    if (bytes > 0 && (overflow || low < 0 || high > RSTI_MPI_MOST_BYTES))
        return rsti_mpi_fail(RST_ERROR_VALUE, "box %" PRId64 " reaches %s", layout->n_rows,
                             low < 0 ? "before the start of its buffer" : "beyond 2^56 bytes");
    row[RSTI_MPI_ROW_OFFSET] = box->offset;
    layout->bytes = rsti_max(layout->bytes, bytes > 0 ? high : 0);
    layout->count = ++layout->n_rows;
    return RST_OK;
}

rst_mpi_layout *rst_mpi_boxes(rst_dtype dtype, int rank, const int64_t *shape, size_t count,
                              const rst_mpi_box *boxes) {
    rst_mpi_layout *layout = rsti_mpi_layout_new(dtype, rank, shape);
    if (rsti_mpi_layout_status(layout) != RST_OK || count == 0)
        return layout;
    rst_status status = RST_OK;
    if (!boxes)
        status = rsti_mpi_fail(RST_ERROR_VALUE, "the list of boxes is NULL");
    else if (!(layout->rows = calloc(count, (size_t)rsti_mpi_row_length(layout) * sizeof(int64_t))))
        status = rsti_mpi_no_memory();
    for (size_t k = 0; status == RST_OK && k < count; k++)
        status = add_box(layout, &boxes[k]);
    rsti_mpi_keep(&layout->error, status);
    return layout;
}

rst_mpi_layout *rst_mpi_replicated(rst_dtype dtype, int rank, const int64_t *shape) {
    rst_mpi_box whole = {.offset = 0};
    for (int d = 0; shape && d < rank && d < RST_MAX_RANK; d++)
        whole.end[d] = shape[d];
    rst_mpi_layout *layout = rst_mpi_boxes(dtype, rank, shape, 1, &whole);
    if (layout)
        layout->outline.replicated = true;
    return layout;
}

static void read_row(const rst_mpi_layout *layout, int64_t number, rsti_mpi_holding *holding) {
    const int64_t *row = layout->rows + number * rsti_mpi_row_length(layout);
    size_t rank = (size_t)layout->outline.rank;
    holding->process = (int)row[RSTI_MPI_ROW_PROCESS];
    holding->number = number;
    holding->axes = NULL;
    holding->box.offset = row[RSTI_MPI_ROW_OFFSET];
    memcpy(holding->box.begin, row + RSTI_MPI_ROW_BEGIN, rank * sizeof *row);
    memcpy(holding->box.end, row + RSTI_MPI_ROW_BEGIN + rank, rank * sizeof *row);
    memcpy(holding->box.strides, row + RSTI_MPI_ROW_BEGIN + 2 * rank, rank * sizeof *row);
}

rst_status rsti_mpi_find(const rst_mpi_layout *layout, const int64_t *begin, const int64_t *end,
                         unsigned flags, rsti_mpi_holding_visitor *visit, void *user) {
    if (layout->outline.kind != RSTI_MPI_LISTED)
        return rsti_mpi_grid_find(layout, begin, end, flags, visit, user);
    bool own = flags & RSTI_MPI_OWN;
    int64_t rank = layout->outline.rank,
            stop = own ? layout->first + layout->count : layout->n_rows;
    rst_status status = RST_OK;
    for (int64_t k = own ? layout->first : 0; status == RST_OK && k < stop; k++) {
        const int64_t *box = layout->rows + k * rsti_mpi_row_length(layout) + RSTI_MPI_ROW_BEGIN;
        int64_t d = 0;
        while (d < rank && rsti_max(box[d], begin[d]) < rsti_min(box[rank + d], end[d]))
            d++;
        if (d == rank) {
            rsti_mpi_holding holding;
            read_row(layout, k, &holding);
            status = visit(user, &holding);
        }
    }
    return status;
}

/* Cuts a box down to an array of this shape. Gives whether anything is left. */
static bool trim(const rsti_mpi_outline *outline, rst_mpi_box *box) {
    for (int64_t d = 0; d < outline->rank; d++) {
        int64_t begin = rsti_max(box->begin[d], 0);
        box->end[d] = rsti_min(box->end[d], outline->shape[d]);
        if (begin >= box->end[d])
            return false;
        box->offset += (begin - box->begin[d]) * box->strides[d];
        box->begin[d] = begin;
    }
    return true;
}

static rst_status narrow(rst_mpi_layout *layout, const int64_t *begin, const int64_t *shape) {
    rsti_mpi_outline *outline = &layout->outline;
    if (outline->rank > 0 && (!begin || !shape))
        return rsti_mpi_fail(RST_ERROR_VALUE, "a section needs its start and its shape");
    for (int64_t d = 0; d < outline->rank; d++) {
        if (begin[d] < 0 || shape[d] < 0 || shape[d] > outline->shape[d] - begin[d])
            return rsti_mpi_fail(RST_ERROR_INDEX,
                                 "a section of length %" PRId64 " from %" PRId64
                                 " leaves axis %" PRId64 " of length %" PRId64,
                                 shape[d], begin[d], d, outline->shape[d]);
        outline->shape[d] = shape[d];
        outline->origin[d] += outline->kind == RSTI_MPI_LISTED ? 0 : begin[d];
    }
    if (outline->kind != RSTI_MPI_LISTED) {
        layout->count = rsti_mpi_grid_count(layout);
        return RST_OK;
    }
    int64_t count = layout->count;
    rst_status status = RST_OK;
    outline->replicated = false;
    layout->count = layout->n_rows = 0;
    for (int64_t k = 0; status == RST_OK && k < count; k++) {
        rsti_mpi_holding holding;
        read_row(layout, k, &holding);
        for (int64_t d = 0; d < outline->rank; d++) {
            holding.box.begin[d] -= begin[d];
            holding.box.end[d] -= begin[d];
        }
        if (trim(outline, &holding.box))
            status = add_box(layout, &holding.box);
    }
    return status;
}

rst_mpi_layout *rst_mpi_section(const rst_mpi_layout *whole, const int64_t *begin,
                                const int64_t *shape) {
    rst_mpi_layout *layout = rsti_mpi_layout_copy(whole);
    if (rsti_mpi_layout_status(layout) == RST_OK)
        rsti_mpi_keep(&layout->error, narrow(layout, begin, shape));
    return layout;
}

size_t rst_mpi_layout_bytes(const rst_mpi_layout *layout) {
    return layout && layout->error.status == RST_OK ? (size_t)layout->bytes : 0;
}

size_t rst_mpi_layout_count(const rst_mpi_layout *layout) {
    return layout && layout->error.status == RST_OK ? (size_t)layout->count : 0;
}

rst_status rst_mpi_layout_box(const rst_mpi_layout *layout, size_t index, rst_mpi_box *box) {
    if (!box)
        return rsti_mpi_fail(RST_ERROR_VALUE, "the place for the box is NULL");
    rsti_mpi_holding holding = {0};
    rst_status status = rsti_mpi_layout_status(layout);
    if (status == RST_OK && index >= (size_t)layout->count)
        status = rsti_mpi_fail(RST_ERROR_INDEX, "there is no box %zu: this process holds %" PRId64,
                               index, layout->count);
    if (status == RST_OK && layout->outline.kind == RSTI_MPI_LISTED) {
        read_row(layout, layout->first + (int64_t)index, &holding);
    } else if (status == RST_OK) {
        rsti_mpi_grid_box(layout, (int64_t)index, &holding);
        trim(&layout->outline, &holding.box);
    }
    *box = holding.box;
    return status;
}
