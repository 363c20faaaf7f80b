/* Chooses a shape's kernel. Strategies are tried in order; the one that takes the shape removes the
 * axes that its kernel runs, and the rest become loops. */
#include "cpu/strided/nest.h"

#include <string.h>

/* The most offsets in a list, and the length from which a side gains nothing from another axis. */
enum { MOST_LISTED = 1024, LONG_SIDE = 64 };

typedef enum verdict { DECLINED, TAKEN, NO_MEMORY } verdict;

typedef struct request {
    rsti_nest *nest;
    rsti_shape *shape;
    const rsti_kernels *kernels;
    rsti_cpu_arena *arena;
} request;

/* Axes that together are dense on one side, innermost first. */
typedef struct chain {
    int length;
    int64_t positions;
    int axes[RSTI_MAX_AXES];
} chain;

/* Whether vectors hold whole elements, and the innermost axis is dense in the destination. */
static bool suits_vectors(const rsti_shape *shape, int64_t widest) {
    return shape->rank > 0 && shape->width <= widest && rsti_is_power_of_two(shape->width) &&
           shape->axes[0].to == shape->width;
}

static bool fills_a_vector(const request *ask, int axis) {
    return ask->shape->axes[axis].extent * ask->shape->width >= ask->kernels->vector_bytes;
}

static verdict try_fill(const request *ask) {
    rsti_shape *shape = ask->shape;
    if (!suits_vectors(shape, RSTI_LANE_BYTES) || shape->axes[0].from || !fills_a_vector(ask, 0))
        return DECLINED;
    ask->nest->kernel = ask->kernels->fill[rsti_log2(shape->width)];
    if (!ask->nest->kernel)
        return DECLINED;
    ask->nest->patch.columns = rsti_shape_remove(shape, 0);
    ask->nest->patch.rows = rsti_shape_remove(shape, 0);
    return TAKEN;
}

static rsti_shuffle *new_shuffle(const request *ask) {
    rsti_shuffle *shuffle = rsti_cpu_arena_take(ask->arena, 1, sizeof *shuffle);
    if (shuffle)
        memset(shuffle->masks, 0x80, sizeof shuffle->masks);
    ask->nest->patch.shuffle = shuffle;
    return shuffle;
}

/* Takes the innermost axis as columns and `row_axis` as rows, if a few lanes hold their sources. */
static verdict try_pick(const request *ask, int row_axis) {
    rsti_shape *shape = ask->shape;
    rsti_axis rows = row_axis < shape->rank ? shape->axes[row_axis] : (rsti_axis){.extent = 1};
    int64_t width = shape->width, step = shape->axes[0].from;
    int shift = rsti_log2(width);
    if (rsti_magnitude(step) > RSTI_MAX_CHANNELS * RSTI_LANE_BYTES)
        return DECLINED;
    int64_t along = ((RSTI_LANE_BYTES >> shift) - 1) * step, across = (rows.extent - 1) * rows.from;
    int64_t low = rsti_least(along, 0) + rsti_least(across, 0);
    int64_t span = rsti_magnitude(along) + rsti_magnitude(across) + width;
    int64_t lanes = rsti_divide_up(span, RSTI_LANE_BYTES);
    if (span < RSTI_LANE_BYTES || lanes > RSTI_MAX_CHANNELS)
        return DECLINED;
    ask->nest->kernel = ask->kernels->pick[rows.extent - 1][lanes - 1];
    if (!ask->nest->kernel)
        return DECLINED;
    rsti_shuffle *shuffle = new_shuffle(ask);
    if (!shuffle)
        return NO_MEMORY;
    /* The last lane is moved back, so that it ends with the last element. */
    for (int64_t lane = 0; lane < lanes; lane++)
        shuffle->loads[lane] = low + rsti_least(lane * RSTI_LANE_BYTES, span - RSTI_LANE_BYTES);
    for (int64_t row = 0; row < rows.extent; row++) {
        for (int64_t byte = 0; byte < RSTI_LANE_BYTES; byte++) {
            int64_t source = row * rows.from + (byte >> shift) * step + (byte & (width - 1));
            int64_t lane = (source - low) / RSTI_LANE_BYTES;
            shuffle->masks[row][lane][byte] = (uint8_t)(source - shuffle->loads[lane]);
        }
    }
    ask->nest->patch.rows = rsti_shape_remove(shape, row_axis);
    ask->nest->patch.columns = rsti_shape_remove(shape, 0);
    return TAKEN;
}

static verdict try_deinterleave(const request *ask) {
    const rsti_shape *shape = ask->shape;
    if (!suits_vectors(shape, 8) || !fills_a_vector(ask, 0))
        return DECLINED;
    for (int axis = 1; axis < shape->rank; axis++) {
        const rsti_axis *channels = &shape->axes[axis];
        if (rsti_magnitude(channels->from) == shape->width && channels->extent <= RSTI_MAX_CHANNELS)
            return try_pick(ask, axis);
    }
    return DECLINED;
}

static verdict try_step(const request *ask) {
    if (!suits_vectors(ask->shape, 8) || !fills_a_vector(ask, 0))
        return DECLINED;
    return try_pick(ask, ask->shape->rank);
}

/* Channels with a source stride of 0 repeat each element. */
static verdict try_interleave(const request *ask) {
    rsti_shape *shape = ask->shape;
    if (!suits_vectors(shape, 8) || shape->rank < 2)
        return DECLINED;
    int64_t width = shape->width, channels = shape->axes[0].extent;
    if (channels > RSTI_MAX_CHANNELS || shape->axes[1].from != width ||
        shape->axes[1].to != channels * width || !fills_a_vector(ask, 1))
        return DECLINED;
    ask->nest->kernel = ask->kernels->interleave[channels - 1];
    if (!ask->nest->kernel)
        return DECLINED;
    rsti_shuffle *shuffle = new_shuffle(ask);
    if (!shuffle)
        return NO_MEMORY;
    int shift = rsti_log2(width);
    for (int64_t channel = 0; channel < channels; channel++) {
        for (int64_t byte = 0; byte < RSTI_LANE_BYTES; byte++) {
            int64_t place = ((byte >> shift) * channels + channel) * width + (byte & (width - 1));
            shuffle->masks[place / RSTI_LANE_BYTES][channel][place % RSTI_LANE_BYTES] =
                (uint8_t)byte;
        }
    }
    ask->nest->patch.rows = rsti_shape_remove(shape, 0);
    ask->nest->patch.columns = rsti_shape_remove(shape, 0);
    return TAKEN;
}

/* Adds the axis that continues a chain on its side, unless `used` has its bit. */
static bool extend(chain *side, bool in_source, const rsti_shape *shape, uint64_t *used) {
    if (side->positions >= LONG_SIDE)
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        const rsti_axis *next = &shape->axes[axis];
        int64_t stride = in_source ? rsti_magnitude(next->from) : next->to;
        if (stride != side->positions * shape->width || (*used >> axis & 1) ||
            (side->length && side->positions * next->extent > MOST_LISTED))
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

/* Lists a chain's offsets in the source or the destination. `whole` forbids the short form. */
static bool list_side(const request *ask, const chain *axes, bool in_source, bool whole,
                      rsti_side *side) {
    bool single = axes->length == 1 && !whole;
    int64_t count = single ? rsti_least(axes->positions, RSTI_MAX_TILE_SIDE) : axes->positions;
    int64_t *offsets = rsti_cpu_arena_take(ask->arena, (size_t)count, sizeof *offsets);
    if (!offsets)
        return false;
    int64_t filled = 1, stride = 0;
    for (int link = 0; link < axes->length; link++) {
        const rsti_axis *axis = &ask->shape->axes[axes->axes[link]];
        int64_t end = rsti_least(filled * axis->extent, count);
        stride = in_source ? axis->from : axis->to;
        for (int64_t at = filled, offset = stride; at < end; at += filled, offset += stride)
            for (int64_t i = 0; i < filled; i++)
                offsets[at + i] = offsets[i] + offset;
        filled = end;
    }
    *side = (rsti_side){.offsets = offsets, .step = single ? stride : 0, .mask = single ? 0 : -1};
    return true;
}

static void remove_axes(rsti_shape *shape, uint64_t used) {
    int kept = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!(used >> axis & 1))
            shape->axes[kept++] = shape->axes[axis];
    shape->rank = kept;
}

static const rsti_tile *find_tile(const request *ask, int64_t columns, int64_t rows) {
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

static verdict try_transpose(const request *ask) {
    rsti_shape *shape = ask->shape;
    if (shape->width > RSTI_LINE_BYTES)
        return DECLINED;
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
        return DECLINED;
    for (int link = 0; link < rows.length; link++)
        if (shape->axes[rows.axes[link]].from < 0)
            rsti_shape_reverse(shape, rows.axes[link]);
    rsti_patch *patch = &ask->nest->patch;
    if (!list_side(ask, &columns, true, false, &patch->from_columns) ||
        !list_side(ask, &rows, false, false, &patch->to_rows))
        return NO_MEMORY;
    patch->columns.extent = columns.positions;
    patch->rows.extent = rows.positions;
    patch->tile = tile;
    ask->nest->kernel = rsti_transpose;
    remove_axes(shape, used);
    return TAKEN;
}

/* The axis that moves least in the source, so that a line just read is used again soon. */
static int nearest_in_source(const rsti_shape *shape) {
    int nearest = 0;
    for (int axis = 1; axis < shape->rank; axis++)
        if (rsti_magnitude(shape->axes[axis].from) < rsti_magnitude(shape->axes[nearest].from))
            nearest = axis;
    return nearest;
}

/* Short inner axes make one long loop, over a list of where each element comes from. */
static verdict try_listed(const request *ask) {
    rsti_shape *shape = ask->shape;
    if (shape->rank < 3 || shape->width > RSTI_LINE_BYTES || shape->axes[0].extent >= LONG_SIDE)
        return DECLINED;
    chain columns;
    start_chain(&columns);
    uint64_t used = 0;
    while (extend(&columns, false, shape, &used))
        continue;
    if (columns.length < 2 || columns.length == shape->rank)
        return DECLINED;
    rsti_patch *patch = &ask->nest->patch;
    if (!list_side(ask, &columns, true, true, &patch->from_columns))
        return NO_MEMORY;
    ask->nest->kernel = ask->kernels->listed[rsti_width_class(shape->width)];
    patch->columns.extent = columns.positions;
    remove_axes(shape, used);
    patch->rows = rsti_shape_remove(shape, nearest_in_source(shape));
    return TAKEN;
}

static verdict take_elements(const request *ask) {
    rsti_shape *shape = ask->shape;
    rsti_patch *patch = &ask->nest->patch;
    ask->nest->kernel = ask->kernels->copy[rsti_width_class(shape->width)];
    patch->columns = rsti_shape_remove(shape, 0);
    patch->rows = rsti_shape_remove(shape, nearest_in_source(shape));
    /* Starting a loop costs as much as a few narrow elements. */
    if (patch->columns.extent < 8 && patch->rows.extent > patch->columns.extent &&
        shape->width < RSTI_LANE_BYTES) {
        rsti_axis longer = patch->rows;
        patch->rows = patch->columns;
        patch->columns = longer;
    }
    return TAKEN;
}

static const struct {
    const char *name;
    verdict (*attempt)(const request *ask);
} strategies[] = {
    {"fill", try_fill},      {"deinterleave", try_deinterleave}, {"interleave", try_interleave},
    {"step", try_step},      {"transpose", try_transpose},       {"listed copy", try_listed},
    {"copy", take_elements},
};

bool rsti_nest_plan(rsti_nest *nest, rsti_shape *shape, const rsti_kernels *kernels,
                    rsti_cpu_arena *arena) {
    const request ask = {nest, shape, kernels, arena};
    verdict answer = DECLINED;
    for (size_t i = 0; answer == DECLINED; i++) {
        nest->name = strategies[i].name;
        answer = strategies[i].attempt(&ask);
    }
    if (answer == NO_MEMORY)
        return false;
    nest->patch.width = shape->width;
    nest->patch.layers = rsti_shape_remove(shape, 0);
    nest->from = shape->from;
    nest->to = shape->to;
    nest->n_loops = shape->rank;
    if (!rsti_shape_keep(shape, arena))
        return false;
    nest->loops = shape->axes;
    return true;
}

void rsti_nest_run_loops(const rsti_nest *nest, int n_loops, char *to, const char *from,
                         rsti_flow *flow) {
    const rsti_axis loop = nest->loops[n_loops - 1];
    for (int64_t i = 0; i < loop.extent; i++) {
        if (n_loops == 1)
            nest->kernel(to + i * loop.to, from + i * loop.from, &nest->patch, flow);
        else
            rsti_nest_run_loops(nest, n_loops - 1, to + i * loop.to, from + i * loop.from, flow);
    }
}
