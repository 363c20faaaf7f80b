/* One process's share of an array in a file: a single run of bytes. */
#ifndef MPI_COMMAND_SHARE_H
#define MPI_COMMAND_SHARE_H

#include "cli/npy.h"

#include <restride/mpi.h>

typedef struct share {
    rst_mpi_layout *layout;
    int64_t start; /* from the array's first byte */
    int64_t bytes; /* of the file: 0 for elements of no bytes */
} share;

/* The shares of all processes are about equal, whatever the shape. Free the layout. */
share share_of(const npy_header *header, rst_dtype dtype);

#endif
