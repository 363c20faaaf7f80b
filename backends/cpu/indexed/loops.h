/* The inner loops that are compiled once for each instruction set. None needs any alignment, and
 * none reads or writes a byte that is not an element's or an index's. */
#ifndef RESTRIDE_CPU_INDEXED_LOOPS_H
#define RESTRIDE_CPU_INDEXED_LOOPS_H

#include "cpu/indexed/common.h"

/* Rows that are dense in the destination, and start at listed addresses. */
typedef struct rsti_cpu_rows {
    const uintptr_t *to, *from;
    int64_t count;
    int64_t bytes;     /* of each */
    bool stream;       /* with non-temporal stores, where the instruction set has them */
    bool fetch_source; /* rows are likely to miss the cache, so prefetch them */
    bool fetch_destination;
} rsti_cpu_rows;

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

typedef struct rsti_cpu_loops {
    /* Whether `count` >= 1 dense indices in the host's byte order all pass a check. With `fetch`,
     * it prefetches those that follow. */
    bool (*check)(uintptr_t indices, int64_t count, uint32_t type, int64_t length, bool fetch);
    /* offsets[k] += stride * (index k, plus `wrap` if negative), for dense indices. False, leaving
     * nothing of use, unless their type is a usual one and all of them land in 0..length-1. */
    bool (*scale)(int32_t *offsets, uintptr_t indices, int64_t count, uint32_t type, int32_t length,
                  int32_t wrap, int32_t stride);
    void (*copy)(const rsti_cpu_rows *rows);
    /* Whether a gather can take indices of this size in place of offsets. */
    bool (*reads_indices)(int64_t width, unsigned index_bytes);
    void (*gather)(const rsti_cpu_rows *rows, const rsti_cpu_table *table);
    /* An operation of numbers.h, in the host's byte order. */
    void (*combine)(const rsti_cpu_rows *rows, int operation);
    /* Orders this thread's non-temporal stores before its later ones. */
    void (*fence)(void);
} rsti_cpu_loops;

extern const rsti_cpu_loops rsti_cpu_loops_generic, rsti_cpu_loops_avx2;

#endif
