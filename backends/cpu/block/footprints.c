/* Keeps a block's footprints few, since the prefetcher walks each of them. */
#include "cpu/block/footprints.h"

int64_t rsti_lines_of(const rsti_shape *runs) {
    rsti_shape lines = *runs;
    lines.width = (runs->width + 2 * RSTI_LINE_BYTES - RSTI_LANE_BYTES) / RSTI_LINE_BYTES;
    return rsti_shape_bytes(&lines);
}

static bool is_looked_up(const rsti_cpu_grid *grid, const rsti_source *source) {
    return source + 1 < grid->sources + grid->n_sources && source[1].lookup;
}

/* Whether two places have one address in every block. */
static bool move_together(const rsti_cpu_grid *grid, int place, int other) {
    if (place < RSTI_PLACE_SOURCES || other < RSTI_PLACE_SOURCES)
        return false;
    const rsti_source *a = &grid->sources[place - RSTI_PLACE_SOURCES],
                      *b = &grid->sources[other - RSTI_PLACE_SOURCES];
    return a->slot == b->slot && !is_looked_up(grid, a) && !is_looked_up(grid, b) &&
           memcmp(a->from, b->from, (size_t)grid->rank * sizeof *a->from) == 0;
}

/* Widens an earlier footprint, if each of its runs is next to one of these. Operands often read the
 * same array, or the two halves of its rows. */
static bool join_footprint(const rsti_cpu_grid *grid, rsti_block_form *form, const rsti_shape *runs,
                           int place) {
    for (int k = (int)rsti_cpu_max(form->n_footprints[0] - RST_PARAMS_MAX_OPERANDS, 0);
         k < form->n_footprints[0]; k++) {
        rsti_shape *old = &form->footprints[k].runs;
        if (old->rank != runs->rank || runs->from > old->from + old->width + RSTI_LINE_BYTES ||
            old->from > runs->from + runs->width + RSTI_LINE_BYTES ||
            !move_together(grid, place, form->footprints[k].place) ||
            memcmp(old->axes, runs->axes, (size_t)old->rank * sizeof *old->axes) != 0)
            continue;
        int64_t before = rsti_lines_of(old),
                end = rsti_cpu_max(old->from + old->width, runs->from + runs->width);
        old->from = rsti_cpu_min(old->from, runs->from);
        old->width = end - old->from;
        form->lines[0] = form->lines[1] += rsti_lines_of(old) - before;
        return true;
    }
    return false;
}

void rsti_drop_covered(const rsti_cpu_grid *grid, rsti_block_form *form) {
    const rsti_footprint *end = form->footprints + form->n_footprints[0];
    rsti_footprint longest = {0}, *kept = form->footprints;
    for (const rsti_footprint *next = kept; next < end; next++)
        if (next->runs.rank == 0 && next->runs.width > longest.runs.width)
            longest = *next;
    for (const rsti_footprint *next = kept; next < end; next++) {
        int64_t high = next->runs.from + next->runs.width;
        for (int axis = 0; axis < next->runs.rank; axis++)
            high += (next->runs.axes[axis].extent - 1) * next->runs.axes[axis].from;
        if (next->runs.rank && move_together(grid, next->place, longest.place) &&
            next->runs.from >= longest.runs.from - RSTI_LINE_BYTES &&
            high <= longest.runs.from + longest.runs.width + RSTI_LINE_BYTES)
            form->lines[0] = form->lines[1] -= rsti_lines_of(&next->runs);
        else
            *kept++ = *next;
    }
    form->n_footprints[0] = form->n_footprints[1] = (int)(kept - form->footprints);
}

bool rsti_add_footprint(const rsti_cpu_grid *grid, rsti_block_form *form, const rsti_shape *runs,
                        int place, rsti_arena *arena) {
    if ((runs->rank == 0 && runs->width <= RSTI_LINE_BYTES) ||
        join_footprint(grid, form, runs, place))
        return true;
    rsti_footprint *footprint = &form->footprints[form->n_footprints[1]++];
    *footprint = (rsti_footprint){*runs, place};
    form->lines[1] += rsti_lines_of(runs);
    if (place != RSTI_PLACE_DESTINATION) {
        form->n_footprints[0] = form->n_footprints[1];
        form->lines[0] = form->lines[1];
    }
    return rsti_shape_keep(&footprint->runs, arena);
}

bool rsti_reads_straight_on(const rsti_cpu_grid *grid, const rsti_block_form *form) {
    bool goes_on = grid->rank > 0;
    for (int k = 0; goes_on && k < form->n_footprints[0]; k++) {
        const rsti_footprint *read = &form->footprints[k];
        const int64_t step = grid->sources[read->place - RSTI_PLACE_SOURCES].from[0];
        goes_on = rsti_cpu_abs(step - read->runs.width) < RSTI_LINE_BYTES;
    }
    return goes_on;
}
