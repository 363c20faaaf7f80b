/* Shapes: the loops of a strided copy, in the one form that the planner works on. */
#ifndef RESTRIDE_CPU_SHAPE_H
#define RESTRIDE_CPU_SHAPE_H

#include "cpu/kernels/kernels.h"

/* Extents are 2 or more and their product fits 63 bits, so this leaves room for axes of bytes. */
enum { RSTI_MAX_AXES = RST_PARAMS_MAX_RANK + 2 };

typedef struct rsti_shape {
    int64_t width;    /* of an element, in bytes */
    int64_t from, to; /* the offsets of the first element */
    int rank;
    rsti_axis *axes; /* innermost first */
} rsti_shape;

static inline int64_t rsti_magnitude(int64_t number) {
    return number < 0 ? -number : number;
}

static inline int64_t rsti_least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t rsti_most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t rsti_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

/* Sets all but `axes`, which needs room for the box's rank. The result is tidy. */
void rsti_shape_from_box(rsti_shape *shape, const rst_box *box);

/* Makes destination strides positive and rising, drops axes of one position, merges axes that
 * continue each other, and turns an inner run that is dense on both sides into a wider element. */
void rsti_shape_tidy(rsti_shape *shape);

/* Runs an axis backwards. The same elements move to the same places. */
void rsti_shape_reverse(rsti_shape *shape, int axis);

/* Removes an axis and returns it; past the last axis, returns one of a single position. */
rsti_axis rsti_shape_remove(rsti_shape *shape, int axis);

/* The bytes that it moves. */
int64_t rsti_shape_bytes(const rsti_shape *shape);

#endif
