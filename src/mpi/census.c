/* Collects every process's listed boxes, and checks that they cover the array. */
#include "base/checked.h"
#include "base/layout.h"
#include "mpi/layout.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `counts` has the numbers in each process's rows, and then room for where they start. */
static rst_status make_room(rst_mpi_layout *layout, int processes, int *counts) {
    int64_t length = rsti_mpi_row_length(layout), total = 0;
    for (int p = 0; p < processes; p++) {
        counts[processes + p] = (int)total;
        total += counts[p];
        if (total >= INT_MAX)
            return rsti_mpi_fail(RST_ERROR_LIMIT, "a layout lists more than %" PRId64 " boxes",
                                 INT_MAX / length);
    }
    layout->n_rows = total / length;
    layout->first = counts[processes + layout->process] / length;
    layout->rows = calloc((size_t)total + 1, sizeof *layout->rows);
    return layout->rows ? RST_OK : rsti_mpi_no_memory();
}

rst_status rsti_mpi_gather_boxes(MPI_Comm comm, rst_mpi_layout *layout) {
    const int64_t *own = layout->rows;
    int64_t length = rsti_mpi_row_length(layout);
    int processes, count = (int)rsti_min(layout->count * length, INT_MAX);
    layout->rows = NULL;
    MPI_Comm_size(comm, &processes);
    MPI_Comm_rank(comm, &layout->process);
    int *counts = calloc((size_t)processes, 2 * sizeof *counts);
    rst_status status = rsti_mpi_agree(comm, counts ? RST_OK : rsti_mpi_no_memory());
    if (status == RST_OK)
        status = rsti_mpi_call(MPI_Allgather(&count, 1, MPI_INT, counts, 1, MPI_INT, comm));
    if (status == RST_OK)
        status = rsti_mpi_agree(comm, make_room(layout, processes, counts));
    if (status == RST_OK) {
        int64_t *rows = layout->rows + layout->first * length;
        for (int k = 0; k < count; k++)
            rows[k] = k % length == RSTI_MPI_ROW_PROCESS ? layout->process : own[k];
        status = rsti_mpi_call(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT64_T, layout->rows, counts,
                                              counts + processes, MPI_INT64_T, comm));
    }
    free(counts);
    return status;
}

typedef struct survey {
    int64_t rank;
    bool may_overlap;
    int64_t begin[RST_MAX_RANK], end[RST_MAX_RANK]; /* the region in question */
} survey;

static const char *corner_text(const survey *s, char *text) {
    char *next = text;
    *next = 0;
    for (int64_t d = 0; d < s->rank; d++)
        next += sprintf(next, "%s%" PRId64, d ? ", " : "", s->begin[d]);
    return text;
}

/* Moves the rows whose boxes meet the region to the front, and counts them. */
static size_t sift(const survey *s, const int64_t **rows, size_t count) {
    size_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        const int64_t *row = rows[k], *box = row + RSTI_MPI_ROW_BEGIN;
        int64_t d = 0;
        while (d < s->rank && rsti_max(box[d], s->begin[d]) < rsti_min(box[s->rank + d], s->end[d]))
            d++;
        if (d == s->rank) {
            rows[k] = rows[kept];
            rows[kept++] = row;
        }
    }
    return kept;
}

/* Finds the face of a box that comes nearest to halving the region. Gives its axis, or -1 if some
 * box holds the whole region and that settles the matter. */
static int64_t choose_cut(const survey *s, const int64_t **rows, size_t count, int64_t *position) {
    int64_t axis = -1;
    double best = 0;
    for (size_t k = 0; k < count; k++) {
        bool holds_all = true;
        for (int64_t face = 0; face < 2 * s->rank; face++) {
            int64_t d = face % s->rank, at = rows[k][RSTI_MPI_ROW_BEGIN + face];
            double share = (double)rsti_min(at - s->begin[d], s->end[d] - at) /
                           (double)(s->end[d] - s->begin[d]);
            holds_all &= share <= 0;
            if (share > best) {
                best = share;
                axis = d;
                *position = at;
            }
        }
        if (holds_all && s->may_overlap)
            return -1;
    }
    return axis;
}

static rst_status check_region(survey *s, const int64_t **rows, size_t count) {
    count = sift(s, rows, count);
    int64_t position = 0, axis = choose_cut(s, rows, count, &position);
    if (axis < 0) {
        char text[RST_MAX_RANK * 22];
        if (count == 0)
            return rsti_mpi_fail(RST_ERROR_VALUE, "its layout has a hole: nobody holds (%s)",
                                 corner_text(s, text));
        if (count == 1 || s->may_overlap)
            return RST_OK;
        return rsti_mpi_fail(
            RST_ERROR_VALUE, "its boxes overlap: processes %" PRId64 " and %" PRId64 " hold (%s)",
            rows[0][RSTI_MPI_ROW_PROCESS], rows[1][RSTI_MPI_ROW_PROCESS], corner_text(s, text));
    }
    rst_status status = RST_OK;
    for (int half = 0; half < 2 && status == RST_OK; half++) {
        int64_t *side = half ? &s->begin[axis] : &s->end[axis], whole = *side;
        *side = position;
        status = check_region(s, rows, count);
        *side = whole;
    }
    return status;
}

rst_status rsti_mpi_check_cover(const rst_mpi_layout *layout, bool may_overlap) {
    survey s = {.rank = layout->outline.rank, .may_overlap = may_overlap};
    memcpy(s.end, layout->outline.shape, sizeof s.end);
    for (int64_t d = 0; d < s.rank; d++)
        if (s.end[d] == 0)
            return RST_OK;
    const int64_t **rows = calloc((size_t)layout->n_rows + 1, sizeof *rows);
    if (!rows)
        return rsti_mpi_no_memory();
    for (int64_t k = 0; k < layout->n_rows; k++)
        rows[k] = layout->rows + k * rsti_mpi_row_length(layout);
    rst_status status = check_region(&s, rows, (size_t)layout->n_rows);
    free(rows);
    return status;
}

/* A box as it lies in the buffer. */
typedef struct footprint {
    rsti_layout layout;
    int64_t number, low, high;
} footprint;

static int compare_footprints(const void *first, const void *second) {
    const footprint *a = first, *b = second;
    return (a->low > b->low) - (a->low < b->low);
}

/* Gives a box that shares bytes with the first, which may be that one itself, or NULL. */
static const footprint *find_clash(const footprint *first, const footprint *end) {
    if (!rsti_is_injective(&first->layout))
        return first;
    for (const footprint *other = first + 1; other < end && other->low < first->high; other++)
        if (rsti_may_overlap(&first->layout, &other->layout))
            return other;
    return NULL;
}

rst_status rsti_mpi_check_room(const rst_mpi_layout *layout) {
    int64_t rank = layout->outline.rank, count = layout->count;
    footprint *boxes = calloc((size_t)count + 1, sizeof *boxes);
    int64_t *shapes = calloc((size_t)(count * rank) + 1, sizeof *shapes);
    rst_status status = boxes && shapes ? RST_OK : rsti_mpi_no_memory();
    for (int64_t k = 0; status == RST_OK && k < count; k++) {
        const int64_t *row = layout->rows + (layout->first + k) * rsti_mpi_row_length(layout);
        const int64_t *begin = row + RSTI_MPI_ROW_BEGIN, *end = begin + rank;
        for (int64_t d = 0; d < rank; d++)
            shapes[k * rank + d] = end[d] - begin[d];
        boxes[k].number = k;
        boxes[k].layout =
            (rsti_layout){row[RSTI_MPI_ROW_OFFSET], RST_DTYPE_SIZE(layout->outline.dtype),
                          (int)rank, shapes + k * rank, end + rank};
        rsti_span(&boxes[k].layout, &boxes[k].low, &boxes[k].high);
    }
    if (status == RST_OK)
        qsort(boxes, (size_t)count, sizeof *boxes, compare_footprints);
    for (int64_t k = 0; status == RST_OK && k < count; k++) {
        const footprint *other = find_clash(boxes + k, boxes + count);
        if (other)
            status = rsti_mpi_fail(RST_ERROR_VALUE,
                                   "elements of its box %" PRId64 " overlap in the buffer with "
                                   "those of box %" PRId64
                                   ": each box needs its own offset, and strides in bytes",
                                   boxes[k].number, other->number);
    }
    free(boxes);
    free(shapes);
    return status;
}
