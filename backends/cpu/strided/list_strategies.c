/* Strategies that make one long side out of several short axes, by listing its offsets. */
#include "cpu/strided/strategies.h"

enum {
    MOST_LISTED = 1024,
    LONG_SIDE = 64, /* gains nothing from another axis */
    /* The most of a small patch, whose strips are too short to repay a call each. */
    SMALL_COLUMNS = 128,
    SMALL_BYTES = 2048,
    SHALLOW_BYTES = RSTI_STRIP_ROWS, /* nor are those of any patch with rows this short */
    /* On Zen 4, staging beat a sweep with wider elements or shorter sides. */
    WIDEST_SWEPT = 8,
    LEAST_SWEPT_COLUMN_BYTES = 256,
    LEAST_SWEPT_ROW_BYTES = 128,
    LONG_SWEPT_BYTES = 2048
};

/* Axes that together are dense on one side, innermost first. */
typedef struct chain {
    int length;
    int64_t positions, enough;
    int axes[RSTI_MAX_AXES];
} chain;

/* Adds the axis that continues a chain on its side, unless `used` has its bit. */
static bool extend(chain *side, bool in_source, const rsti_shape *shape, uint64_t *used) {
    if (side->positions >= side->enough)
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

static void start_chain(chain *side, int64_t enough) {
    side->enough = enough;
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

/* The last square overlaps the one before, and a smaller tile would waste less on a short side. */
static bool suits_square(int64_t extent, int side, bool has_rivals) {
    return extent >= side && (!has_rivals || extent % side == 0 || extent >= 16 * side);
}

static const rsti_tile *find_tile(const rsti_request *ask, int64_t columns, int64_t rows) {
    const rsti_kernels *kernels = ask->kernels;
    int64_t width = ask->shape->width;
    const rsti_tile *square = &kernels->squares[rsti_least(width, RSTI_LANE_BYTES) - 1];
    bool has_rivals = rsti_is_power_of_two(width);
    if (square->width == width && suits_square(columns, square->columns, has_rivals) &&
        suits_square(rows, square->rows, has_rivals))
        return square;
    for (size_t i = 0; i < kernels->n_tiles; i++) {
        const rsti_tile *tile = &kernels->tiles[i];
        if (tile->width == width && tile->columns <= columns && tile->rows <= rows && rows > 1)
            return tile;
    }
    if (columns < RSTI_STREAMS || rows < RSTI_STREAMS)
        return NULL;
    return &kernels->element_tiles[rsti_width_class(width)];
}

/* The two sides of a transposition. */
typedef struct sides {
    chain columns, rows;
    uint64_t used; /* a bit for each of their axes */
} sides;

/* An axis that could continue either side goes to the shorter. */
static void find_sides(const rsti_shape *shape, int64_t enough, sides *found) {
    chain *columns = &found->columns, *rows = &found->rows;
    start_chain(columns, enough);
    start_chain(rows, enough);
    uint64_t used = 0;
    for (bool grew = true; grew;) {
        if (columns->positions <= rows->positions)
            grew = extend(columns, false, shape, &used) || extend(rows, true, shape, &used);
        else
            grew = extend(rows, true, shape, &used) || extend(columns, false, shape, &used);
    }
    found->used = used;
}

static rsti_verdict take_sides(const rsti_request *ask, const sides *found, const rsti_tile *tile,
                               int64_t columns_at_once) {
    rsti_patch *patch = &ask->nest->patch;
    for (int link = 0; link < found->rows.length; link++)
        if (ask->shape->axes[found->rows.axes[link]].from < 0)
            rsti_shape_reverse(ask->shape, found->rows.axes[link]);
    if (!list_side(ask, &found->columns, true, columns_at_once, &patch->from_columns) ||
        !list_side(ask, &found->rows, false, RSTI_STRIP_ROWS, &patch->to_rows))
        return RSTI_NO_MEMORY;
    patch->columns.extent = found->columns.positions;
    patch->rows.extent = found->rows.positions;
    patch->tile = tile;
    remove_axes(ask->shape, found->used);
    return RSTI_TAKEN;
}

rsti_verdict rsti_try_transpose(const rsti_request *ask) {
    const int64_t width = ask->shape->width;
    if (width > RSTI_LINE_BYTES)
        return RSTI_DECLINED;
    sides found;
    find_sides(ask->shape, LONG_SIDE, &found);
    const int64_t columns = found.columns.positions, rows = found.rows.positions;
    const rsti_tile *tile = find_tile(ask, columns, rows);
    if (!tile)
        return RSTI_DECLINED;
    bool small = columns <= SMALL_COLUMNS && rows <= RSTI_STRIP_ROWS &&
                 columns * rows * width <= SMALL_BYTES;
    bool shallow = rows * width <= SHALLOW_BYTES;
    ask->nest->kernel = tile->whole && (small || shallow) ? tile->whole : rsti_transpose;
    return take_sides(ask, &found, tile, small ? SMALL_COLUMNS : tile->columns);
}

static bool find_swept_sides(const rsti_shape *shape, const rsti_kernels *kernels, sides *found) {
    if (shape->width > WIDEST_SWEPT || !rsti_is_power_of_two(shape->width) || !kernels->sweep[0] ||
        shape->rank < 2 || shape->axes[0].from == 0)
        return false;
    find_sides(shape, LONG_SWEPT_BYTES / shape->width, found);
    return found->columns.positions * shape->width >= LEAST_SWEPT_COLUMN_BYTES &&
           found->rows.positions * shape->width >= LEAST_SWEPT_ROW_BYTES;
}

bool rsti_suits_sweep(const rsti_shape *shape, const rsti_kernels *kernels) {
    sides found;
    return find_swept_sides(shape, kernels, &found);
}

rsti_verdict rsti_try_sweep(const rsti_request *ask) {
    sides found;
    if (!ask->streams || !find_swept_sides(ask->shape, ask->kernels, &found))
        return RSTI_DECLINED;
    ask->nest->kernel = ask->kernels->sweep[rsti_log2(ask->shape->width)];
    return take_sides(ask, &found, NULL, RSTI_SWEEP_COLUMNS);
}

/* Short inner axes make one long loop, over a list of where each element comes from. */
rsti_verdict rsti_try_listed(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    if (shape->rank < 3 || shape->width > RSTI_LINE_BYTES || shape->axes[0].extent >= LONG_SIDE)
        return RSTI_DECLINED;
    chain columns;
    start_chain(&columns, LONG_SIDE);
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
