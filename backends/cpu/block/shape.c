/* Brings the loops of a strided copy into canonical form. */
#include "cpu/block/shape.h"

#include <string.h>

void rsti_shape_from_box(rsti_shape *shape, const rst_box *box) {
    const rst_dim *dims = rst_dims(&box->move.record);
    shape->width = box->move.element_bytes;
    shape->from = box->src_offset;
    shape->to = box->dst_offset;
    shape->rank = (int)box->move.rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        const rst_dim *dim = &dims[shape->rank - 1 - axis];
        shape->axes[axis] = (rsti_cpu_axis){dim->extent, dim->src_stride, dim->dst_stride};
    }
}

void rsti_shape_reverse(rsti_shape *shape, int axis) {
    rsti_cpu_axis *reversed = &shape->axes[axis];
    shape->from += (reversed->extent - 1) * reversed->from;
    shape->to += (reversed->extent - 1) * reversed->to;
    reversed->from = -reversed->from;
    reversed->to = -reversed->to;
}

static inline void sort_axes(rsti_shape *shape, bool by_source) {
    for (int axis = 0; axis < shape->rank; axis++) {
        rsti_cpu_axis *at = &shape->axes[axis];
        if ((by_source ? at->from : at->to) < 0)
            rsti_shape_reverse(shape, axis);
        for (; at > shape->axes && (by_source ? at[-1].from > at->from : at[-1].to > at->to);
             at--) {
            rsti_cpu_axis outer = at[-1];
            at[-1] = *at;
            *at = outer;
        }
    }
}

void rsti_shape_sort_by_source(rsti_shape *shape) {
    sort_axes(shape, true);
}

void rsti_shape_tidy(rsti_shape *shape) {
    sort_axes(shape, false);
    int kept = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        const rsti_cpu_axis *next = &shape->axes[axis];
        rsti_cpu_axis *inner = &shape->axes[kept ? kept - 1 : 0];
        if (next->extent == 1)
            continue;
        if (!kept && next->from == shape->width && next->to == shape->width)
            shape->width *= next->extent;
        else if (kept && next->to == inner->to * inner->extent &&
                 next->from == inner->from * inner->extent)
            inner->extent *= next->extent;
        else
            shape->axes[kept++] = *next;
    }
    shape->rank = kept;
}

rsti_cpu_axis rsti_shape_remove(rsti_shape *shape, int axis) {
    if (axis >= shape->rank)
        return (rsti_cpu_axis){.extent = 1};
    rsti_cpu_axis removed = shape->axes[axis];
    shape->rank--;
    for (; axis < shape->rank; axis++)
        shape->axes[axis] = shape->axes[axis + 1];
    return removed;
}

void rsti_shape_source_runs(const rsti_shape *shape, rsti_shape *runs) {
    /* With the sides swapped, tidying sorts and merges by the source. */
    *runs = (rsti_shape){.width = shape->width, .to = shape->from, .axes = runs->axes};
    for (const rsti_cpu_axis *axis = shape->axes; axis < shape->axes + shape->rank; axis++)
        if (axis->from)
            runs->axes[runs->rank++] = (rsti_cpu_axis){.extent = axis->extent, .to = axis->from};
    rsti_shape_tidy(runs);
    while (runs->rank && runs->axes[0].to < runs->width + 3 * RSTI_LINE_BYTES / 2) {
        rsti_cpu_axis inner = rsti_shape_remove(runs, 0);
        runs->width += (inner.extent - 1) * inner.to;
    }
    runs->from = runs->to;
    runs->to = 0;
    for (rsti_cpu_axis *axis = runs->axes; axis < runs->axes + runs->rank; axis++)
        *axis = (rsti_cpu_axis){.extent = axis->extent, .from = axis->to};
}

bool rsti_shape_keep(rsti_shape *shape, rsti_arena *arena) {
    rsti_cpu_axis *kept = rsti_cpu_take(arena, (size_t)shape->rank, sizeof *kept);
    if (kept)
        shape->axes = memcpy(kept, shape->axes, (size_t)shape->rank * sizeof *kept);
    return kept != NULL;
}

int64_t rsti_shape_bytes(const rsti_shape *shape) {
    int64_t bytes = shape->width;
    for (int axis = 0; axis < shape->rank; axis++)
        bytes *= shape->axes[axis].extent;
    return bytes;
}

int rsti_shape_nearest_in_source(const rsti_shape *shape) {
    int nearest = 0;
    for (int axis = 1; axis < shape->rank; axis++)
        if (rsti_cpu_abs(shape->axes[axis].from) < rsti_cpu_abs(shape->axes[nearest].from))
            nearest = axis;
    return nearest;
}
