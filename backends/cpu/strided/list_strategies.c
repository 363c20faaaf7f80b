/* Strategies that make one long side out of several short axes, by listing its offsets. */
#include "cpu/strided/strategies.h"

enum {
    MOST_LISTED = 1024,
    LONG_SIDE = 64, /* gains nothing from another axis */
    /* The most of a small patch, whose strips are too short to repay a call each. */
    SMALL_COLUMNS = 128,
    SMALL_BYTES = 2048
};

/* Axes that together are dense on one side, innermost first. */
typedef struct chain {
    int length;
    int64_t positions;
    int axes[RSTI_MAX_AXES];
} chain;

/* Adds the axis that continues a chain on its side, unless `used` has its bit. */
static bool extend(chain *side, bool in_source, const rsti_shape *shape, uint64_t *used) {
    if (side->positions >= LONG_SIDE)
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        const rsti_axis *next = &shape->axes[axis];
        int64_t stride = in_source ? rsti_magnitude(next->from) : next->to;
        if (stride != side->positions * shape->width || (*used >> axis & 1))
            continue;
        *used |= (uint64_t)1 << axis;
        side->axes[side->length++] = axis;
        side->positions *= next->extent;
        return true;
    }
    return false;
}

static void start_chain(chain *side) {
    side->length = 0;
    side->positions = 1;
}

/* Lists a chain's offsets in the source or the destination, for `at_once` to be used together. */
static bool list_side(const rsti_request *ask, const chain *axes, bool in_source, int64_t at_once,
                      rsti_side *side) {
    const rsti_axis *outer = &ask->shape->axes[axes->axes[axes->length - 1]];
    int64_t period = axes->positions / outer->extent;
    int64_t count = rsti_least(axes->positions, period - 1 + at_once);
    int64_t *offsets = rsti_cpu_arena_take(ask->arena, (size_t)count, sizeof *offsets);
    if (!offsets)
        return false;
    int64_t filled = 1;
    for (int link = 0; link < axes->length; link++) {
        const rsti_axis *axis = &ask->shape->axes[axes->axes[link]];
        int64_t end = rsti_least(filled * axis->extent, count);
        int64_t stride = in_source ? axis->from : axis->to;
        for (int64_t i = 0; i < filled; i++)
            for (int64_t at = i + filled, offset = offsets[i]; at < end; at += filled)
                offsets[at] = offset += stride;
        filled = end;
    }
    *side = (rsti_side){offsets, count, period, in_source ? outer->from : outer->to};
    return true;
}

static void remove_axes(rsti_shape *shape, uint64_t used) {
    int kept = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!(used >> axis & 1))
            shape->axes[kept++] = shape->axes[axis];
    shape->rank = kept;
}

static const rsti_tile *find_tile(const rsti_request *ask, int64_t columns, int64_t rows) {
    const rsti_kernels *kernels = ask->kernels;
    int64_t width = ask->shape->width;

    for (size_t i = 0; i < kernels->n_tiles; i++) {
        const rsti_tile *tile = &kernels->tiles[i];
        if (tile->width == width && tile->columns <= columns && tile->rows <= rows && rows > 1)
            return tile;
    }
    if (columns < RSTI_STREAMS || rows < RSTI_STREAMS)
        return NULL;
    return &kernels->element_tiles[rsti_width_class(width)];
}

rsti_verdict rsti_try_transpose(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    if (shape->width > RSTI_LINE_BYTES)
        return RSTI_DECLINED;
    chain columns, rows;
    start_chain(&columns);
    start_chain(&rows);
    uint64_t used = 0;
    /* An axis that could continue either side goes to the shorter. */
    for (bool grew = true; grew;) {
        if (columns.positions <= rows.positions)
            grew = extend(&columns, false, shape, &used) || extend(&rows, true, shape, &used);
        else
            grew = extend(&rows, true, shape, &used) || extend(&columns, false, shape, &used);
    }
    const rsti_tile *tile = find_tile(ask, columns.positions, rows.positions);
    if (!tile)
        return RSTI_DECLINED;
    for (int link = 0; link < rows.length; link++)
        if (shape->axes[rows.axes[link]].from < 0)
            rsti_shape_reverse(shape, rows.axes[link]);
    rsti_patch *patch = &ask->nest->patch;
    bool small = tile->whole && columns.positions <= SMALL_COLUMNS &&
                 columns.positions * rows.positions * shape->width <= SMALL_BYTES &&
                 rows.positions <= RSTI_STRIP_ROWS;
    if (!list_side(ask, &columns, true, small ? SMALL_COLUMNS : tile->columns,
                   &patch->from_columns) ||
        !list_side(ask, &rows, false, RSTI_STRIP_ROWS, &patch->to_rows))
        return RSTI_NO_MEMORY;
    patch->columns.extent = columns.positions;
    patch->rows.extent = rows.positions;
    patch->tile = tile;
    ask->nest->kernel = small ? tile->whole : rsti_transpose;
    remove_axes(shape, used);
    return RSTI_TAKEN;
}

/* Short inner axes make one long loop, over a list of where each element comes from. */
rsti_verdict rsti_try_listed(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    if (shape->rank < 3 || shape->width > RSTI_LINE_BYTES || shape->axes[0].extent >= LONG_SIDE)
        return RSTI_DECLINED;
    chain columns;
    start_chain(&columns);
    uint64_t used = 0;
    while (extend(&columns, false, shape, &used))
        continue;
    if (columns.length < 2 || columns.length == shape->rank || columns.positions > MOST_LISTED)
        return RSTI_DECLINED;
    rsti_patch *patch = &ask->nest->patch;
    if (!list_side(ask, &columns, true, columns.positions, &patch->from_columns))
        return RSTI_NO_MEMORY;
    ask->nest->kernel = ask->kernels->listed[rsti_width_class(shape->width)];
    patch->columns.extent = columns.positions;
    remove_axes(shape, used);
    patch->rows = rsti_shape_remove(shape, rsti_shape_nearest_in_source(shape));
    return RSTI_TAKEN;
}
