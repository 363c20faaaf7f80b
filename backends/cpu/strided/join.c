/* Joins boxes that read the same lines. Four boxes that each take every second pixel of every
 * second row become one that deinterleaves, and reads its source once. */
#include "cpu/strided/group.h"

#include <stdlib.h>
#include <string.h>

/* How far along the list a partner is sought, which keeps the time linear. */
enum { WINDOW = 4 };

static int by_destination(const void *a, const void *b) {
    const rsti_piece *first = *(rsti_piece *const *)a, *second = *(rsti_piece *const *)b;
    if (first->to_slot != second->to_slot)
        return first->to_slot < second->to_slot ? -1 : 1;
    return (first->shape.to > second->shape.to) - (first->shape.to < second->shape.to);
}

static bool alike(const rsti_piece *a, const rsti_piece *b) {
    return !b->heir && a->shape.width == b->shape.width && a->shape.rank == b->shape.rank &&
           a->from_slot == b->from_slot && a->to_slot == b->to_slot &&
           !memcmp(a->shape.axes, b->shape.axes, (size_t)a->shape.rank * sizeof(rsti_axis));
}

static int64_t source_reach(const rsti_shape *shape) {
    int64_t reach = 0;
    for (const rsti_axis *axis = shape->axes; axis < shape->axes + shape->rank; axis++)
        reach += (axis->extent - 1) * rsti_magnitude(axis->from);
    return reach;
}

/* Finds pieces like the first at equal steps from it, makes it their heir, and returns the axis. */
static rsti_axis find_partners(rsti_piece **pieces, size_t count) {
    rsti_piece *first = pieces[0];
    rsti_axis axis = {.extent = 1};
    const rsti_shape *latest = &first->shape;
    for (size_t i = 1, end = 1 + WINDOW; i < count && i < end; i++) {
        if (!alike(first, pieces[i]))
            continue;
        const rsti_shape *next = &pieces[i]->shape;
        int64_t from = next->from - latest->from, to = next->to - latest->to;
        if (axis.extent == 1 ? rsti_magnitude(from) >= source_reach(next)
                             : from != axis.from || to != axis.to)
            continue;
        axis = (rsti_axis){axis.extent + 1, from, to};
        pieces[i]->heir = first;
        latest = next;
        end = i + 1 + WINDOW;
    }
    return axis;
}

static bool add_axis(rsti_shape *shape, rsti_axis axis, rsti_cpu_arena *arena) {
    rsti_axis axes[RSTI_MAX_AXES];
    shape->axes = memcpy(axes, shape->axes, (size_t)shape->rank * sizeof axis);
    axes[shape->rank++] = axis;
    rsti_shape_tidy(shape);
    return rsti_shape_keep(shape, arena);
}

bool rsti_join_pieces(rsti_piece **pieces, size_t *count, rsti_cpu_arena *arena) {
    qsort(pieces, *count, sizeof *pieces, by_destination);
    for (size_t before = 0; before != *count;) {
        before = *count;
        *count = 0;
        for (size_t i = 0; i < before; i++) {
            if (pieces[i]->heir)
                continue;
            rsti_axis axis = find_partners(pieces + i, before - i);
            if (axis.extent > 1 && !add_axis(&pieces[i]->shape, axis, arena))
                return false;
            pieces[(*count)++] = pieces[i];
        }
    }
    return true;
}
