/* Moving the elements of a strided array to and from a staging buffer, in the order in which they
 * lie in memory. Re-indexing them is left to the device. */
#ifndef RSTI_PACKING_H
#define RSTI_PACKING_H

#include "base/layout.h"

/* The contiguous runs of a layout. With rank 0 there is just one. */
typedef struct rsti_runs {
    int64_t first; /* the offset of the lowest */
    int64_t run_bytes;
    int rank;
    int64_t extents[RSTI_LAYOUT_MAX_RANK], strides[RSTI_LAYOUT_MAX_RANK]; /* rising, above 0 */

    /* The same layout over its runs laid end to end. */
    int64_t packed_bytes;
    int64_t packed_offset;
    int64_t packed_strides[RSTI_LAYOUT_MAX_RANK];
} rsti_runs;

/* For a layout that is not empty. */
void rsti_runs_of(const rsti_layout *layout, rsti_runs *runs);

void rsti_runs_pack(const rsti_runs *runs, char *packed, const char *array);
void rsti_runs_unpack(const rsti_runs *runs, char *array, const char *packed);

/* Copies the runs' bytes from `low` up to `high` out of `image`, which mirrors just that span. */
void rsti_runs_merge(const rsti_runs *runs, char *array, const char *image, int64_t low,
                     int64_t high);

#endif
