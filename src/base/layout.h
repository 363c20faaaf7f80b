/* Which bytes a strided array covers, and whether arrays or their elements share any. */
#ifndef RSTI_LAYOUT_H
#define RSTI_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* Enough for the dimensions of a record and its terms. */
enum { RSTI_LAYOUT_MAX_RANK = 96 };

/* Elements at `offset + sum(i[d] * strides[d])`. The functions that compare layouts need ones whose
 * spans do not overflow. */
typedef struct rsti_layout {
    int64_t offset;
    int64_t element_bytes;
    int rank;
    const int64_t *shape;
    const int64_t *strides;
} rsti_layout;

/* The product of the extents, none of them negative. False if the product of those that are not 0,
 * times `element_bytes`, overflows: NumPy refuses such a shape too. */
bool rsti_count(int rank, const int64_t *shape, int64_t element_bytes, int64_t *count);

/* Row-major strides, for a shape that rsti_count() accepts. */
void rsti_dense_strides(int rank, const int64_t *shape, int64_t element_bytes, int64_t *strides);

/* The bytes from `*low` up to `*high` hold all elements. An empty layout gives 0 and 0. False if
 * either, or the distance between them, overflows. */
bool rsti_span(const rsti_layout *layout, int64_t *low, int64_t *high);

/* True only if no two elements share a byte: each stride steps over all the smaller ones. That
 * holds for every slice and permutation of a dense array. */
bool rsti_is_injective(const rsti_layout *layout);

/* False only if no byte belongs to both. Exact, but for rare layouts that would take long. */
bool rsti_may_overlap(const rsti_layout *a, const rsti_layout *b);

#endif
