/* A block takes axes in the destination's order until its runs there are long enough, and the same
 * in the source. Where the two orders agree that is a short stretch, and where not, a tile. */
#include "cpu/block/sizes.h"

/* A source that is read this many times or fewer is read for all of them at once. */
enum { MAX_REPEATS = 8 };

typedef struct block_choice {
    const rsti_shape *cells;
    int64_t source_bytes;
    int by_source[RSTI_MAX_AXES]; /* axes, by rising stride in the source */
    int64_t *extents;
} block_choice;

/* How many positions of an axis make `wanted` bytes: a whole number of tiles, in even
 * shares that leave no sliver. */
static int64_t positions_for(int64_t wanted, int64_t stride, int64_t extent) {
    if (2 * extent * stride <= 3 * wanted)
        return extent;
    int64_t count = rsti_divide_up(wanted, stride);
    count = rsti_divide_up(extent, (extent + count / 2) / count);
    int64_t grain = count > 64 ? 32 : count > 8 ? 8 : 1;
    return rsti_cpu_min((count + grain - 1) & -grain, extent);
}

/* Sets the extents for runs of these lengths, and returns the bytes of the block. */
static int64_t fit(const block_choice *block, int64_t destination_run, int64_t source_run) {
    const rsti_shape *cells = block->cells;
    int64_t covered = cells->width;
    for (int axis = 0; axis < cells->rank; axis++) {
        int64_t extent = cells->axes[axis].extent;
        int64_t taken =
            covered < destination_run ? positions_for(destination_run, covered, extent) : 1;
        block->extents[axis] = taken;
        covered = taken < extent ? destination_run : covered * extent;
    }
    covered = block->source_bytes;
    for (int i = 0; i < cells->rank && source_run; i++) {
        const rsti_cpu_axis *axis = &cells->axes[block->by_source[i]];
        int64_t *taken = &block->extents[block->by_source[i]], stride = rsti_cpu_abs(axis->from);
        if (stride == 0) {
            *taken = axis->extent <= MAX_REPEATS ? axis->extent : *taken;
            continue;
        }
        /* Channels lie between the bytes that are read already, however many those are. */
        bool channels = stride * axis->extent <= RSTI_LINE_BYTES;
        if ((covered >= source_run && !channels) || stride > 2 * covered + RSTI_LINE_BYTES)
            break;
        *taken = rsti_cpu_max(*taken, channels ? axis->extent
                                               : positions_for(source_run, stride, axis->extent));
        if (*taken < axis->extent)
            break;
        covered += (axis->extent - 1) * stride;
    }
    int64_t bytes = cells->width;
    for (int axis = 0; axis < cells->rank; axis++)
        bytes *= block->extents[axis];
    return bytes;
}

void rsti_choose_block(const rsti_shape *cells, int64_t source_bytes, const rsti_block_goal *goal,
                       int64_t *extents) {
    block_choice block;
    block.cells = cells;
    block.source_bytes = source_bytes;
    block.extents = extents;
    for (int axis = 0; axis < cells->rank; axis++) {
        int at = axis;
        for (; at > 0 && rsti_cpu_abs(cells->axes[block.by_source[at - 1]].from) >
                             rsti_cpu_abs(cells->axes[axis].from);
             at--)
            block.by_source[at] = block.by_source[at - 1];
        block.by_source[at] = axis;
    }

    int64_t run = goal->min_run, source_run = goal->source_run, bytes;
    while ((bytes = fit(&block, run, source_run)) > goal->max_bytes && source_run) {
        /* Whole lines on both sides matter more than long runs on one. */
        if (source_run <= RSTI_LINE_BYTES && run > RSTI_LINE_BYTES)
            run /= 2;
        else
            source_run = source_run > RSTI_LINE_BYTES ? source_run / 2 : 0;
    }
    while (run < goal->ample_run || (bytes < goal->min_bytes && run < goal->min_bytes)) {
        bytes = fit(&block, 2 * run, source_run);
        /* Short runs slow the writing as much as the reading. */
        if (bytes > goal->max_bytes && source_run >= 8 * run && run < goal->ample_run &&
            run >= 4 * RSTI_LINE_BYTES) {
            bytes = fit(&block, 2 * run, source_run / 2);
            source_run /= bytes > goal->max_bytes ? 1 : 2;
        }
        if (bytes > goal->max_bytes) {
            fit(&block, run, source_run);
            return;
        }
        run *= 2;
    }
}
