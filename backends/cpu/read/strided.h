/* The ways to move a tidy shape that fits a cache. Each states its cost in cycles, or declines. */
#ifndef RESTRIDE_CPU_READ_STRIDED_H
#define RESTRIDE_CPU_READ_STRIDED_H

#include "cpu/block/step.h"

/* A step that is a kernel inside plain loops. */
typedef struct rsti_nest {
    rsti_cpu_step step;
    rsti_kernel *kernel;
    rsti_kernel *cached_kernel; /* in place of one that has only non-temporal stores */
    int from_place, to_place, n_loops;
    int64_t from, to;           /* the offsets of the first patch */
    const rsti_cpu_axis *loops; /* innermost first */
    rsti_patch patch;
} rsti_nest;

/* A cost may be RSTI_DECLINED whenever it would not be below `budget`. */
typedef int64_t rsti_move_cost(const rsti_builder *builder, const rsti_shape *shape,
                               int64_t budget);
rsti_move_cost rsti_sweep_cost, rsti_transpose_cost, rsti_listed_cost;

/* Sets a nest's kernel and patch, and removes from the shape the axes that are its columns and
 * rows. */
typedef bool rsti_nest_maker(const rsti_builder *builder, rsti_shape *shape, rsti_nest *nest);
rsti_nest_maker rsti_make_sweep, rsti_make_transpose, rsti_make_listed;

/* Shuffles take one part, whose cell is its element, or several. */
int64_t rsti_shuffle_cost(const rsti_builder *builder, const rsti_cpu_part *parts, int count,
                          int64_t cell_bytes, int64_t budget);
bool rsti_plan_shuffle(rsti_builder *builder, const rsti_cpu_part *parts, int count,
                       int64_t cell_bytes, int to_place);

/* Of moving all a shape's elements singly, apart from the loops. One more cycle is for each whose
 * line of the source has to stay in the cache until a later row. */
static inline int64_t rsti_element_cycles(const rsti_shape *shape) {
    int64_t width = shape->width, each = width / 32 + 1 + !rsti_is_power_of_two(width);
    int nearest = rsti_shape_nearest_in_source(shape);
    each += nearest > 0 && shape->axes[nearest].from &&
            rsti_cpu_abs(shape->axes[0].from) >= RSTI_LINE_BYTES;
    return rsti_shape_bytes(shape) / width * (2 * each + 1) / 2;
}

#endif
