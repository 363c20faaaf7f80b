/* One process's share of an array in a file. */
#include "mpi/command/share.h"

/* Units for each process, so that shares differ by a sixteenth at most. */
enum { FINE_ENOUGH = 16 };

/* The axis that is k-th slowest in the file. */
static int axis_at(const npy_header *header, int k) {
    return header->fortran_order ? header->rank - 1 - k : k;
}

/* The longest box that starts at element `first` and ends by `stop`. Gives its element count. */
static int64_t next_box(const npy_header *header, int64_t width, int64_t first, int64_t stop,
                        rst_mpi_box *box) {
    int64_t step = 1, count = 1;
    bool whole = true; /* the box has all of each faster axis */
    for (int k = header->rank - 1; k >= 0; k--) {
        int d = axis_at(header, k);
        int64_t length = header->shape[d], begin = first / step % length;
        int64_t room = whole ? (stop - first) / step : 1;
        int64_t extent = room < length - begin ? room : length - begin;
        box->begin[d] = begin;
        box->end[d] = begin + extent;
        box->strides[d] = step * width;
        whole &= extent == length;
        count *= extent;
        step *= length;
    }
    return count;
}

share share_of(const npy_header *header, rst_dtype dtype) {
    int process, processes;
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    int64_t units = 1, unit = 1, width = RST_DTYPE_SIZE(dtype);
    for (int k = 0; k < header->rank; k++)
        *(units < (int64_t)FINE_ENOUGH * processes ? &units : &unit) *=
            header->shape[axis_at(header, k)];
    int64_t each = units / processes, more = units % processes;
    int64_t first = unit * (each * process + (process < more ? process : more));
    int64_t stop = first + unit * (each + (process < more));

    rst_mpi_box boxes[2 * RST_MAX_RANK + 1];
    size_t count = 0;
    for (int64_t at = first; at < stop; count++) {
        boxes[count].offset = (at - first) * width;
        at += next_box(header, width, at, stop, &boxes[count]);
    }
    return (share){rst_mpi_boxes(dtype, header->rank, header->shape, count, boxes),
                   first * header->type.item_bytes, (stop - first) * header->type.item_bytes};
}
