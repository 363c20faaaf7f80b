/* Joins boxes that read the same lines. Four boxes that each take every second pixel of every
 * second row become one that deinterleaves, and reads its source once. */
#include "cpu/block/group.h"

#include <stdlib.h>
#include <string.h>

/* How far along the list a partner is sought, which keeps the time linear. */
enum { WINDOW = 4 };

static int by_destination(const void *a, const void *b) {
    const rsti_member *first = *(rsti_member *const *)a, *second = *(rsti_member *const *)b;
    if (first->to_slot != second->to_slot)
        return first->to_slot < second->to_slot ? -1 : 1;
    return (first->shape.to > second->shape.to) - (first->shape.to < second->shape.to);
}

static bool alike(const rsti_member *a, const rsti_member *b) {
    return !b->joined_to && !a->record && !b->record && a->shape.width == b->shape.width &&
           a->shape.rank == b->shape.rank && a->from_slot == b->from_slot &&
           a->to_slot == b->to_slot &&
           !memcmp(a->shape.axes, b->shape.axes, (size_t)a->shape.rank * sizeof(rsti_cpu_axis));
}

static int64_t source_reach(const rsti_shape *shape) {
    int64_t reach = 0;
    for (const rsti_cpu_axis *axis = shape->axes; axis < shape->axes + shape->rank; axis++)
        reach += (axis->extent - 1) * rsti_cpu_abs(axis->from);
    return reach;
}

/* Finds members like the first at equal steps from it, joins them to it, and returns the axis. */
static rsti_cpu_axis find_partners(rsti_member **members, size_t count, int64_t largest) {
    rsti_member *first = members[0];
    /* The thin edges of a pad gain nothing unless they share lines, and would then form no group.
     */
    int64_t reach = source_reach(&first->shape);
    if (rsti_shape_bytes(&first->shape) < largest / 4)
        reach = rsti_cpu_min(reach, RSTI_LINE_BYTES);
    rsti_cpu_axis axis = {.extent = 1};
    const rsti_shape *latest = &first->shape;
    for (size_t i = 1, end = 1 + WINDOW; i < count && i < end; i++) {
        if (!alike(first, members[i]))
            continue;
        const rsti_shape *next = &members[i]->shape;
        int64_t from = next->from - latest->from, to = next->to - latest->to;
        if (axis.extent == 1 ? rsti_cpu_abs(from) >= reach : from != axis.from || to != axis.to)
            continue;
        axis = (rsti_cpu_axis){axis.extent + 1, from, to};
        members[i]->joined_to = first;
        latest = next;
        end = i + 1 + WINDOW;
    }
    return axis;
}

static bool add_axis(rsti_shape *shape, rsti_cpu_axis axis, rsti_arena *arena) {
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    shape->axes = memcpy(axes, shape->axes, (size_t)shape->rank * sizeof axis);
    axes[shape->rank++] = axis;
    rsti_shape_tidy(shape);
    return rsti_shape_keep(shape, arena);
}

bool rsti_join_members(rsti_member **members, size_t *count, rsti_arena *arena) {
    qsort(members, *count, sizeof *members, by_destination);
    int64_t largest = 0;
    for (size_t i = 0; i < *count; i++)
        largest = rsti_cpu_max(largest, rsti_shape_bytes(&members[i]->shape));
    for (size_t before = 0; before != *count;) {
        before = *count;
        *count = 0;
        for (size_t i = 0; i < before; i++) {
            if (members[i]->joined_to)
                continue;
            rsti_cpu_axis axis = find_partners(members + i, before - i, largest);
            if (axis.extent > 1 && !add_axis(&members[i]->shape, axis, arena))
                return false;
            members[(*count)++] = members[i];
        }
    }
    return true;
}
