/* Transpositions and listed copies, which make one long side out of several short axes by listing
 * its offsets. */
#include "cpu/read/strided.h"

enum {
    MAX_LISTED = 1024,
    PREFETCH_BYTES = 256,
    STRIP_CYCLES = 16, /* to start one, and another for each column */
    LONG_SIDE = 64,    /* gains nothing from another axis */
    /* The most of a small patch, whose strips are too short to repay a call each. */
    SMALL_COLUMNS = 128,
    SMALL_BYTES = 2048,
    SHALLOW_BYTES = RSTI_STRIP_ROWS, /* nor are those of any patch with rows this short */
    /* On Zen 4, staging beat a sweep with wider elements or shorter sides. */
    WIDEST_SWEPT = 8,
    MIN_SWEPT_COLUMN_BYTES = 256,
    MIN_SWEPT_ROW_BYTES = 128,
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
        const rsti_cpu_axis *next = &shape->axes[axis];
        int64_t stride = in_source ? rsti_cpu_abs(next->from) : next->to;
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
static bool list_side(const rsti_builder *builder, const rsti_shape *shape, const chain *axes,
                      bool in_source, int64_t at_once, rsti_offsets *side) {
    const rsti_cpu_axis *outer = &shape->axes[axes->axes[axes->length - 1]];
    int64_t period = axes->positions / outer->extent;
    int64_t count = rsti_cpu_min(axes->positions, period - 1 + at_once);
    int64_t *offsets = rsti_cpu_take(builder->request->arena, (size_t)count, sizeof *offsets);
    if (!offsets)
        return false;
    int64_t filled = 1;
    for (int link = 0; link < axes->length; link++) {
        const rsti_cpu_axis *axis = &shape->axes[axes->axes[link]];
        int64_t end = rsti_cpu_min(filled * axis->extent, count);
        int64_t stride = in_source ? axis->from : axis->to;
        for (int64_t i = 0; i < filled; i++)
            for (int64_t at = i + filled, offset = offsets[i]; at < end; at += filled)
                offsets[at] = offset += stride;
        filled = end;
    }
    *side = (rsti_offsets){offsets, count, period, in_source ? outer->from : outer->to};
    return true;
}

static void remove_axes(rsti_shape *shape, uint64_t used) {
    int kept = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!(used >> axis & 1))
            shape->axes[kept++] = shape->axes[axis];
    shape->rank = kept;
}

/* The last tile along each side overlaps the one before, so a smaller one may waste less. */
static void try_tile(const rsti_cpu_tile *tile, int64_t columns, int64_t rows,
                     const rsti_cpu_tile **best, int64_t *lowest) {
    if (tile->min_columns > columns || tile->min_rows > rows)
        return;
    /* Rows that are stored under a mask mostly straddle two lines. */
    int64_t each = tile->cycles + (columns < tile->columns ? tile->rows / 2 : 0);
    int64_t strip = ((rows + tile->rows - 1) >> rsti_log2(tile->rows)) * each +
                    (tile->move ? tile->columns : 0) +
                    (tile->whole && tile->move ? 0 : STRIP_CYCLES);
    int64_t cycles = ((columns + tile->columns - 1) >> rsti_log2(tile->columns)) * strip;
    if (cycles < *lowest) {
        *lowest = cycles;
        *best = tile;
    }
}

/* Gives the cycles for one layer. */
static int64_t find_tile(const rsti_builder *builder, int64_t width, int64_t columns, int64_t rows,
                         const rsti_cpu_tile **best) {
    const rsti_kernels *kernels = builder->request->kernels;
    int64_t lowest = RSTI_DECLINED;
    for (int k = 0; width <= RSTI_LANE_BYTES && kernels->tiles[width - 1][k].width; k++)
        if (!builder->beyond_cache || !kernels->tiles[width - 1][k].within_cache)
            try_tile(&kernels->tiles[width - 1][k], columns, rows, best, &lowest);
    try_tile(&kernels->element_tiles[rsti_width_class(width)], columns, rows, best, &lowest);
    return lowest;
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

static bool take_sides(const rsti_builder *builder, rsti_shape *shape, const sides *found,
                       int64_t columns_at_once, rsti_patch *patch) {
    for (int link = 0; link < found->rows.length; link++)
        if (shape->axes[found->rows.axes[link]].from < 0)
            rsti_shape_reverse(shape, found->rows.axes[link]);
    if (!list_side(builder, shape, &found->columns, true, columns_at_once, &patch->from_columns) ||
        !list_side(builder, shape, &found->rows, false, RSTI_STRIP_ROWS, &patch->to_rows))
        return false;
    patch->columns.extent = found->columns.positions;
    patch->rows.extent = found->rows.positions;
    remove_axes(shape, found->used);
    return true;
}

int64_t rsti_transpose_cost(const rsti_builder *builder, const rsti_shape *shape, int64_t budget) {
    (void)budget;
    if (shape->width > RSTI_LINE_BYTES || shape->rank < 2)
        return RSTI_DECLINED;
    sides found;
    find_sides(shape, LONG_SIDE, &found);
    const int64_t columns = found.columns.positions, rows = found.rows.positions;
    const rsti_cpu_tile *tile;
    int64_t cycles = find_tile(builder, shape->width, columns, rows, &tile);
    return cycles == RSTI_DECLINED
               ? cycles
               : rsti_shape_bytes(shape) / (columns * rows * shape->width) * cycles;
}

bool rsti_make_transpose(const rsti_builder *builder, rsti_shape *shape, rsti_nest *nest) {
    sides found;
    find_sides(shape, LONG_SIDE, &found);
    const int64_t width = shape->width, columns = found.columns.positions,
                  rows = found.rows.positions;
    find_tile(builder, width, columns, rows, &nest->patch.tile);
    const rsti_cpu_tile *tile = nest->patch.tile;
    bool small = columns <= SMALL_COLUMNS && rows <= RSTI_STRIP_ROWS &&
                 columns * rows * width <= SMALL_BYTES;
    bool shallow = rows * width <= SHALLOW_BYTES;
    nest->kernel = tile->whole && (small || shallow || !tile->move) ? tile->whole : rsti_transpose;
    if (builder->beyond_cache && width < 8)
        nest->patch.ahead = PREFETCH_BYTES;
    return take_sides(builder, shape, &found, small ? SMALL_COLUMNS : tile->columns, &nest->patch);
}

static bool find_swept_sides(const rsti_shape *shape, const rsti_kernels *kernels, sides *found) {
    if (shape->width > WIDEST_SWEPT || !rsti_is_power_of_two(shape->width) || !kernels->sweep[0] ||
        shape->rank < 2 || shape->axes[0].from == 0)
        return false;
    find_sides(shape, LONG_SWEPT_BYTES / shape->width, found);
    return found->columns.positions * shape->width >= MIN_SWEPT_COLUMN_BYTES &&
           found->rows.positions * shape->width >= MIN_SWEPT_ROW_BYTES;
}

int64_t rsti_sweep_cost(const rsti_builder *builder, const rsti_shape *shape, int64_t budget) {
    (void)budget;
    sides found;
    return builder->streams && find_swept_sides(shape, builder->request->kernels, &found)
               ? 0
               : RSTI_DECLINED;
}

bool rsti_make_sweep(const rsti_builder *builder, rsti_shape *shape, rsti_nest *nest) {
    sides found;
    find_sides(shape, LONG_SWEPT_BYTES / shape->width, &found);
    nest->kernel = builder->request->kernels->sweep[rsti_log2(shape->width)];
    return take_sides(builder, shape, &found, RSTI_SWEEP_COLUMNS, &nest->patch);
}

/* Gives a bit for each of the columns' axes. */
static uint64_t find_listed(const rsti_shape *shape, chain *columns) {
    start_chain(columns, LONG_SIDE);
    uint64_t used = 0;
    while (extend(columns, false, shape, &used))
        continue;
    return used;
}

/* Short inner axes make one long loop, over a list of where each element comes from. */
int64_t rsti_listed_cost(const rsti_builder *builder, const rsti_shape *shape, int64_t budget) {
    (void)builder, (void)budget;
    if (shape->rank < 3 || shape->width > RSTI_LINE_BYTES || shape->axes[0].extent >= LONG_SIDE)
        return RSTI_DECLINED;
    chain columns;
    find_listed(shape, &columns);
    if (columns.length < 2 || columns.length == shape->rank || columns.positions > MAX_LISTED)
        return RSTI_DECLINED;
    return rsti_element_cycles(shape) + rsti_shape_bytes(shape) / shape->width / 16;
}

bool rsti_make_listed(const rsti_builder *builder, rsti_shape *shape, rsti_nest *nest) {
    chain columns;
    uint64_t used = find_listed(shape, &columns);
    if (!list_side(builder, shape, &columns, true, columns.positions, &nest->patch.from_columns))
        return false;
    nest->kernel = builder->request->kernels->listed[rsti_width_class(shape->width)];
    nest->patch.columns.extent = columns.positions;
    remove_axes(shape, used);
    nest->patch.rows = rsti_shape_remove(shape, rsti_shape_nearest_in_source(shape));
    return true;
}
