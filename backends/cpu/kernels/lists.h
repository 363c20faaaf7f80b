/* What the kernels that follow lists of addresses or tables of offsets are given. */
#ifndef RESTRIDE_CPU_KERNELS_LISTS_H
#define RESTRIDE_CPU_KERNELS_LISTS_H

#include "cpu/common.h"

/* Rows that are dense in the destination, and start at listed addresses. */
typedef struct rsti_row_list {
    const uintptr_t *to, *from;
    int64_t count;
    int64_t bytes; /* of each */
    rsti_stores stores;
    bool fetch_source; /* rows are likely to miss the cache, so prefetch them */
    bool fetch_destination;
} rsti_row_list;

/* Where each element of a row is on the side that is not dense, in bytes from the row's address. */
typedef struct rsti_cpu_table {
    const int32_t *offsets;
    /* Unless `index_bytes` is 0, these count elements instead. None is negative. */
    const char *indices;
    unsigned index_bytes;
    int64_t width; /* of an element: 16 bytes at most */
    int64_t step;  /* of a scatter's source */
    /* While a row is moved, these bytes of the next are prefetched. For the last row, that is the
     * one at `next`. */
    int64_t fetch_offset, fetch_bytes;
    uintptr_t next;
    bool scattered; /* each element is likely to miss the cache */
    bool continues; /* the thread's next row will start where this one ends */
} rsti_cpu_table;

#endif
