/* One process's share of a .npy file. */
#include "mpi/command/share.h"

#include "cli/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FINE_ENOUGH = 16, /* units for each process, so that shares differ by a sixteenth at most */
    USUAL_HEADER = 1 << 16,
    LONGEST_TRANSFER = 1 << 30
};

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
                   header->data_offset + first * header->type.item_bytes,
                   (size_t)((stop - first) * header->type.item_bytes)};
}

static bool mpi_succeeded(int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    if (code == MPI_SUCCESS)
        return true;
    MPI_Error_class(code, &code);
    MPI_Error_string(code, text, &(int){0});
    return failure("%s", text);
}

/* MPI libraries take what stands before a colon for the name of a file system, so such a path is
 * opened by its descriptor. */
static bool open_file(const char *path, bool writing, MPI_File *file) {
    char alias[sizeof "/proc/self/fd/2147483647"];
    int descriptor = open(path, (writing ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    if (descriptor < 0)
        return failure("%s", strerror(errno));
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", descriptor);
    int code = MPI_File_open(MPI_COMM_SELF, strchr(path, ':') ? alias : path,
                             writing ? MPI_MODE_WRONLY : MPI_MODE_RDONLY, MPI_INFO_NULL, file);
    close(descriptor);
    return mpi_succeeded(code);
}

static bool transfer(const char *path, bool writing, int64_t start, size_t bytes, char *data) {
    MPI_File file;
    if (bytes == 0)
        return true;
    if (!open_file(path, writing, &file))
        return false;
    bool ok = true;
    for (size_t done = 0; ok && done < bytes; done += LONGEST_TRANSFER) {
        int count = bytes - done < LONGEST_TRANSFER ? (int)(bytes - done) : LONGEST_TRANSFER, moved;
        MPI_Offset at = start + (int64_t)done;
        MPI_Status status;
        ok = mpi_succeeded(
                 writing ? MPI_File_write_at(file, at, data + done, count, MPI_BYTE, &status)
                         : MPI_File_read_at(file, at, data + done, count, MPI_BYTE, &status)) &&
             mpi_succeeded(MPI_Get_count(&status, MPI_BYTE, &moved)) &&
             (moved == count || failure(writing ? "the disk is full or failing" : "it ends early"));
    }
    int code = MPI_File_close(&file);
    return ok && mpi_succeeded(code);
}

bool read_bytes(const char *path, int64_t start, size_t bytes, void *data) {
    return transfer(path, false, start, bytes, data) || failure("%s: %s", path, failure_message());
}

bool write_bytes(const char *path, const char *name, int64_t start, size_t bytes,
                 const void *data) {
    return transfer(path, true, start, bytes, (char *)data) ||
           failure("%s: cannot write it: %s", name, failure_message());
}

static bool parse_start(const char *path, int64_t file_bytes, size_t most, npy_header *header) {
    size_t bytes = (size_t)file_bytes < most ? (size_t)file_bytes : most;
    char *start = malloc(bytes + 1);
    bool ok = (start || memory_failure()) && transfer(path, false, 0, bytes, start) &&
              npy_parse(start, bytes, file_bytes, header);
    free(start);
    return ok;
}

bool read_header(const char *path, npy_header *header) {
    struct stat file;
    if (stat(path, &file) != 0)
        return failure("%s: %s", path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return failure("%s: not a regular file", path);
    return parse_start(path, file.st_size, USUAL_HEADER, header) ||
           parse_start(path, file.st_size, NPY_LONGEST_HEADER, header) ||
           failure("%s: %s", path, failure_message());
}
