/* Reads and writes the header of a .npy file, in memory. Failures go to "cli/failure.h". */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "cli/npy_type.h"

/* No header is longer, so a reader need offer no more of a file than this. */
#define NPY_LONGEST_HEADER ((size_t)1 << 24)

typedef struct npy_header {
    npy_type type;
    bool fortran_order;
    int rank;
    int64_t shape[RST_MAX_RANK];
    int64_t strides[RST_MAX_RANK];
    int64_t data_offset; /* the length of the header */
    int64_t data_bytes;
} npy_header;

/* Reads the first `available` bytes of a file of `file_bytes`, and checks that all the data is
 * there. After a failure there is nothing to free. */
bool npy_parse(const void *start, size_t available, int64_t file_bytes, npy_header *header);
void npy_header_free(npy_header *header);

/* Sets the strides and `data_bytes` from the type, order and shape. */
bool npy_lay_out(npy_header *header);

/* How many bytes of a file npy_parse() needs, given its first NPY_PREFIX_BYTES. */
enum { NPY_PREFIX_BYTES = 12 };
size_t npy_header_bytes(const void *start, int64_t file_bytes);

/* Gives the header's text, to be freed whatever the result, and sets `data_offset` to its length.
 */
bool npy_format(npy_header *header, char **text);

#endif
