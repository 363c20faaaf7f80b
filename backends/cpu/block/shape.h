/* What the planner does to shapes. */
#ifndef RESTRIDE_CPU_BLOCK_SHAPE_H
#define RESTRIDE_CPU_BLOCK_SHAPE_H

#include "cpu/kernels/kernels.h"
#include "cpu/services.h"

/* Sets all but `axes`, which needs room for the box's rank.  */
void rsti_shape_from_box(rsti_shape *shape, const rst_box *box);

/* Makes destination strides positive and rising, drops axes of one position, merges axes that
 * continue each other, and turns an inner run that is dense on both sides into a wider element. */
void rsti_shape_tidy(rsti_shape *shape);

/* Makes source strides positive and rising instead. */
void rsti_shape_sort_by_source(rsti_shape *shape);

/* Runs an axis backwards. The same elements move to the same places. */
void rsti_shape_reverse(rsti_shape *shape, int axis);

/* Removes an axis and returns it; past the last axis, returns one of a single position. */
rsti_cpu_axis rsti_shape_remove(rsti_shape *shape, int axis);

/* Makes `runs` the stretches of the source that a shape reads, each once and in rising order. Gaps
 * that seldom hold a whole line count as read. Its `axes` needs room for the shape's rank. */
void rsti_shape_source_runs(const rsti_shape *shape, rsti_shape *runs);

/* The axis that moves least in the source, along which a line just read is used again soonest. */
int rsti_shape_nearest_in_source(const rsti_shape *shape);

/* Moves its axes into the arena. False if there is no memory. */
bool rsti_shape_keep(rsti_shape *shape, rsti_arena *arena);

/* A copy of a shape, whose axes are in `axes`. */
static inline rsti_shape rsti_shape_copy(const rsti_shape *shape, rsti_cpu_axis *axes) {
    rsti_shape copy = *shape;
    copy.axes = memcpy(axes, shape->axes, (size_t)shape->rank * sizeof *axes);
    return copy;
}

/* The bytes that it moves. */
int64_t rsti_shape_bytes(const rsti_shape *shape);

#endif
