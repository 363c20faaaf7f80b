/* One process's share of a .npy file: a single run of bytes, moved through MPI-IO. Nothing here is
 * collective, and failures go to "cli/failure.h". */
#ifndef MPI_COMMAND_SHARE_H
#define MPI_COMMAND_SHARE_H

#include "cli/npy.h"

#include <restride/mpi.h>

typedef struct share {
    rst_mpi_layout *layout;
    int64_t start; /* in the file */
    size_t bytes;  /* of the file: 0 for elements of no bytes */
} share;

/* The shares of all processes are about equal, whatever the shape. Free the layout. */
share share_of(const npy_header *header, rst_dtype dtype);

/* After a failure there is nothing to free. */
bool read_header(const char *path, npy_header *header);
bool read_bytes(const char *path, int64_t start, size_t bytes, void *data);
/* Into a file that exists. `name` is for messages. */
bool write_bytes(const char *path, const char *name, int64_t start, size_t bytes, const void *data);

#endif
