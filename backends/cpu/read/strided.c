/* Chooses how a strided shape is moved. The axes that its kernel leaves become loops. */
#include "cpu/read/strided.h"

enum {
    TRIP_BYTES_PER_CYCLE = 16, /* through a tile in the second cache */
    ROW_CYCLES = 3,            /* to start a loop */
    SLICE_ROWS = 32,
    LONG_ROW_BYTES = 1024,
    MAX_COMPACTED_STEP = 8 /* in elements; a longer one leaves too few in a vector */
};

static int64_t copy_cost(const rsti_builder *builder, const rsti_shape *shape, int64_t budget) {
    (void)builder, (void)budget;
    int64_t row = shape->rank ? shape->axes[0].extent : 1;
    if (row < 8 && shape->rank > 1)
        row = rsti_cpu_max(row, shape->axes[1].extent);
    return rsti_element_cycles(shape) + ROW_CYCLES * (rsti_shape_bytes(shape) / shape->width / row);
}

static bool make_copy(const rsti_builder *builder, rsti_shape *shape, rsti_nest *nest) {
    rsti_patch *patch = &nest->patch;
    nest->kernel = builder->request->kernels->copy[rsti_width_class(shape->width)];
    patch->columns = rsti_shape_remove(shape, 0);
    patch->rows = rsti_shape_remove(shape, rsti_shape_nearest_in_source(shape));
    /* Starting a loop costs as much as a few narrow elements. */
    if (patch->columns.extent < 8 && patch->rows.extent > patch->columns.extent &&
        shape->width < RSTI_LANE_BYTES) {
        rsti_cpu_axis longer = patch->rows;
        patch->rows = patch->columns;
        patch->columns = longer;
    }
    return true;
}

static int64_t stream_cost(const rsti_builder *builder, const rsti_shape *shape, int64_t budget) {
    (void)budget;
    return builder->streams && shape->width >= RSTI_LINE_BYTES ? 0 : RSTI_DECLINED;
}

/* The axes that move least in the source go innermost. */
static bool make_stream(const rsti_builder *builder, rsti_shape *shape, rsti_nest *nest) {
    rsti_shape_sort_by_source(shape);
    nest->kernel = builder->request->kernels->stream_copy;
    nest->cached_kernel = builder->request->kernels->copy[rsti_width_class(shape->width)];
    nest->patch.columns = rsti_shape_remove(shape, 0);
    nest->patch.rows = rsti_shape_remove(shape, 0);
    return true;
}

static int64_t fill_cost(const rsti_builder *builder, const rsti_shape *shape, int64_t budget) {
    (void)budget;
    const rsti_kernels *kernels = builder->request->kernels;
    const int64_t width = shape->width;
    if (!shape->rank || shape->axes[0].from || shape->axes[0].to != width || !kernels->fill[0] ||
        width > RSTI_LANE_BYTES || !rsti_is_power_of_two(width) ||
        shape->axes[0].extent * width < kernels->vector_bytes)
        return RSTI_DECLINED;
    int64_t row = shape->axes[0].extent * width;
    return rsti_shape_bytes(shape) / row * (row / kernels->vector_bytes + ROW_CYCLES);
}

static bool make_fill(const rsti_builder *builder, rsti_shape *shape, rsti_nest *nest) {
    nest->kernel = builder->request->kernels->fill[rsti_log2(shape->width)];
    nest->patch.columns = rsti_shape_remove(shape, 0);
    nest->patch.rows = rsti_shape_remove(shape, 0);
    return true;
}

static int64_t shuffle_cost(const rsti_builder *builder, const rsti_shape *shape, int64_t budget) {
    return rsti_shuffle_cost(builder, &(rsti_cpu_part){.shape = *shape}, 1, shape->width, budget);
}

static bool plan_shuffle(rsti_builder *builder, rsti_shape *shape, int from_place, int to_place) {
    return rsti_plan_shuffle(builder, &(rsti_cpu_part){*shape, 0, from_place}, 1, shape->width,
                             to_place);
}

static rsti_move_cost two_moves_cost;
static bool plan_two_moves(rsti_builder *builder, rsti_shape *shape, int from_place, int to_place);

/* Those that are slow to estimate come last, when the budget is lowest. */
static const struct move_method {
    const char *name;
    rsti_move_cost *cost;
    rsti_nest_maker *make; /* or else it adds its own steps: */
    bool (*plan)(rsti_builder *builder, rsti_shape *shape, int from_place, int to_place);
} methods[] = {
    {"copy", stream_cost, make_stream, NULL},
    {"transpose", rsti_sweep_cost, rsti_make_sweep, NULL},
    {"fill", fill_cost, make_fill, NULL},
    {"copy", copy_cost, make_copy, NULL},
    {"transpose", rsti_transpose_cost, rsti_make_transpose, NULL},
    {"listed copy", rsti_listed_cost, rsti_make_listed, NULL},
    {"shuffle", shuffle_cost, NULL, plan_shuffle},
    {"two-step transpose", two_moves_cost, NULL, plan_two_moves},
};

static int64_t cheapest(const rsti_builder *builder, const rsti_shape *shape,
                        const struct move_method **best) {
    int64_t lowest = RSTI_DECLINED;
    for (size_t i = 0; i < sizeof methods / sizeof *methods && lowest > 0; i++) {
        int64_t cost = methods[i].cost(builder, shape, lowest);
        if (cost < lowest && best)
            *best = &methods[i];
        lowest = rsti_cpu_min(cost, lowest);
    }
    return lowest;
}

/* Makes `first` end in a tile at `tile`, laid out in the order of its axes, and `second` go on from
 * there. Gives the tile's bytes. */
static int64_t split_at_tile(rsti_shape *first, rsti_shape *second, int64_t tile) {
    *second = rsti_shape_copy(first, second->axes);
    first->to = second->from = tile;
    int64_t bytes = first->width;
    for (int axis = 0; axis < first->rank; axis++) {
        first->axes[axis].to = second->axes[axis].from = bytes;
        bytes *= first->axes[axis].extent;
        bytes = bytes % (4 * RSTI_LINE_BYTES) ? bytes : rsti_odd_lines(bytes);
    }
    return bytes;
}

/* Splits a move in two, by way of a tile in the source's order, but for one axis that goes first.
 * The tile is at `tile`. Gives its bytes. */
static int64_t split_move(const rsti_shape *shape, int inner, int64_t tile, rsti_shape *first,
                          rsti_shape *second) {
    *first = rsti_shape_copy(shape, first->axes);
    if (first->axes[inner].from < 0)
        rsti_shape_reverse(first, inner);
    const rsti_cpu_axis leading = rsti_shape_remove(first, inner);
    rsti_shape_sort_by_source(first);
    memmove(first->axes + 1, first->axes, (size_t)first->rank++ * sizeof leading);
    first->axes[0] = leading;
    const int64_t bytes = split_at_tile(first, second, tile);
    rsti_shape_tidy(first);
    rsti_shape_tidy(second);
    return bytes;
}

/* The axis for a tile's rows, or 0 for none. A stepped source is compacted before it is transposed.
 * Where both sides start with short axes, each is transposed with the longest. */
static int axis_for_tile(const rsti_shape *shape) {
    int nearest = 0, longest = 0;
    for (int axis = 1; axis < shape->rank; axis++)
        if (shape->axes[axis].from &&
            rsti_cpu_abs(shape->axes[axis].from) < rsti_cpu_abs(shape->axes[nearest].from))
            nearest = axis;
    int64_t step = nearest ? rsti_cpu_abs(shape->axes[nearest].from) : 0;
    if (step > shape->width)
        return step <= MAX_COMPACTED_STEP * shape->width ? nearest : 0;
    for (int axis = 1; axis < shape->rank; axis++)
        longest = shape->axes[axis].extent > shape->axes[longest].extent ? axis : longest;
    return longest != nearest ? longest : 0;
}

static int64_t two_moves_cost(const rsti_builder *builder, const rsti_shape *shape,
                              int64_t budget) {
    const int64_t trip = rsti_shape_bytes(shape) / TRIP_BYTES_PER_CYCLE;
    if (!builder->has_tiles || budget < 3 * trip || !axis_for_tile(shape))
        return RSTI_DECLINED;
    rsti_cpu_axis axes[2][RSTI_MAX_AXES];
    rsti_shape first = {.axes = axes[0]}, second = {.axes = axes[1]};
    split_move(shape, axis_for_tile(shape), 0, &first, &second);
    rsti_builder inner = *builder;
    inner.has_tiles = false;
    return trip + cheapest(&inner, &first, NULL) + cheapest(&inner, &second, NULL);
}

static bool plan_slice(rsti_builder *builder, rsti_shape *shape, int inner, int64_t ahead,
                       int from_place, int to_place) {
    rsti_cpu_axis axes[2][RSTI_MAX_AXES];
    rsti_shape first = {.axes = axes[0]}, second = {.axes = axes[1]};
    const int64_t tile = builder->tile_top;
    rsti_take_tile(builder, split_move(shape, inner, tile, &first, &second));
    builder->has_tiles = false;
    builder->ahead = ahead;
    bool planned = rsti_plan_move(builder, &first, from_place, RSTI_PLACE_TILES);
    builder->ahead = 0;
    planned = planned && rsti_plan_move(builder, &second, RSTI_PLACE_TILES, to_place);
    builder->has_tiles = true;
    builder->tile_top = tile;
    return planned;
}

/* A large block with long rows in the source goes a few rows at a time, each prefetching the next.
 */
static bool plan_two_moves(rsti_builder *builder, rsti_shape *shape, int from_place, int to_place) {
    const int inner = axis_for_tile(shape);
    const rsti_cpu_axis rows = shape->axes[0];
    if (!builder->may_prefetch || rows.extent < 2 * SLICE_ROWS ||
        shape->axes[inner].extent * rsti_cpu_abs(shape->axes[inner].from) < LONG_ROW_BYTES)
        return plan_slice(builder, shape, inner, 0, from_place, to_place);
    /* The last slice takes the rest too. */
    int64_t count = rows.extent / SLICE_ROWS - (rows.extent % SLICE_ROWS != 0), extent = SLICE_ROWS;
    for (int64_t first = 0; extent; count = 1, extent = rows.extent - first) {
        const rsti_sliced_view views[] = {{from_place, first * rows.from, extent * rows.from},
                                          {to_place, first * rows.to, extent * rows.to}};
        rsti_slices *slices = rsti_start_slices(builder, count, 2, views);
        shape->axes[0].extent = extent;
        if (!slices || !plan_slice(builder, shape, inner, rows.from, from_place, RSTI_PLACE_OUTPUT))
            return false;
        rsti_end_slices(builder, slices);
        first += count * extent;
    }
    return true;
}

static void run_loops(const rsti_nest *nest, rsti_kernel *kernel, int n_loops, char *to,
                      const char *from, rsti_pipeline *pipeline) {
    const rsti_cpu_axis loop = n_loops ? nest->loops[n_loops - 1] : (rsti_cpu_axis){.extent = 1};
    for (int64_t i = 0; i < loop.extent; i++) {
        if (n_loops <= 1)
            kernel(to + i * loop.to, from + i * loop.from, &nest->patch, pipeline);
        else
            run_loops(nest, kernel, n_loops - 1, to + i * loop.to, from + i * loop.from, pipeline);
    }
}

static void run_nest(const rsti_cpu_step *step, const rsti_block *block) {
    const rsti_nest *nest = (const rsti_nest *)step;
    char *to = (char *)block->places[nest->to_place] + nest->to;
    const char *from = (const char *)block->places[nest->from_place] + nest->from;
    bool cached = nest->cached_kernel && !block->pipeline->non_temporal;
    if (nest->n_loops == 0 && !cached)
        nest->kernel(to, from, &nest->patch, block->pipeline);
    else
        run_loops(nest, cached ? nest->cached_kernel : nest->kernel, nest->n_loops, to, from,
                  block->pipeline);
}

static rsti_nest *add_nest(rsti_builder *builder, int from_place, int to_place) {
    rsti_nest *nest = rsti_add_step(builder, sizeof *nest, run_nest);
    if (nest) {
        nest->from_place = from_place;
        nest->to_place = to_place;
    }
    return nest;
}

bool rsti_plan_patch(rsti_builder *builder, rsti_kernel *kernel, const rsti_patch *patch,
                     int from_place, int to_place) {
    rsti_nest *nest = add_nest(builder, from_place, to_place);
    if (nest) {
        nest->kernel = kernel;
        nest->patch = *patch;
    }
    return nest != NULL;
}

bool rsti_plan_move(rsti_builder *builder, rsti_shape *shape, int from_place, int to_place) {
    const struct move_method *method = methods;
    rsti_shape_tidy(shape);
    cheapest(builder, shape, &method);
    const rsti_label label = {method->name, shape->width};
    if (method->plan && !method->plan(builder, shape, from_place, to_place))
        return false;
    builder->label = label;
    if (method->plan)
        return true;
    builder->reported += rsti_shape_bytes(shape);
    rsti_nest *nest = add_nest(builder, from_place, to_place);
    if (!nest || !method->make(builder, shape, nest))
        return false;
    nest->patch.width = shape->width;
    nest->patch.layers = rsti_shape_remove(shape, 0);
    nest->from = shape->from;
    nest->to = shape->to;
    nest->n_loops = shape->rank;
    if (!rsti_shape_keep(shape, builder->request->arena))
        return false;
    nest->loops = shape->axes;
    return true;
}

bool rsti_plan_exchange(rsti_builder *builder, rsti_shape *shape, int place, rsti_label *label) {
    rsti_cpu_axis axes[2][RSTI_MAX_AXES];
    rsti_shape back = rsti_shape_copy(shape, axes[0]), rest = {.axes = axes[1]};
    back.from = shape->to;
    back.to = shape->from;
    for (int axis = 0; axis < shape->rank; axis++)
        axes[0][axis] = (rsti_cpu_axis){axes[0][axis].extent, axes[0][axis].to, axes[0][axis].from};
    rsti_shape_tidy(shape);
    rsti_take_tile(builder, split_at_tile(shape, &rest, builder->tile_top));
    *label = (rsti_label){"exchange", shape->width};
    return rsti_plan_move(builder, shape, place, RSTI_PLACE_TILES) &&
           rsti_plan_move(builder, &back, RSTI_PLACE_OUTPUT, place) &&
           rsti_plan_move(builder, &rest, RSTI_PLACE_TILES, RSTI_PLACE_OUTPUT);
}

static bool shuffles_together(const rsti_builder *builder, const rsti_cpu_part *parts, int count,
                              int64_t cell_bytes) {
    int64_t together = count > 1
                           ? rsti_shuffle_cost(builder, parts, count, cell_bytes, RSTI_DECLINED)
                           : RSTI_DECLINED;
    int64_t apart = 0;
    for (int i = 0; together != RSTI_DECLINED && apart <= together && i < count; i++) {
        rsti_cpu_axis axes[RSTI_MAX_AXES];
        rsti_shape shape = rsti_shape_copy(&parts[i].shape, axes);
        rsti_shape_tidy(&shape);
        apart += cheapest(builder, &shape, NULL);
    }
    return together < apart;
}

bool rsti_plan_parts(rsti_builder *builder, rsti_cpu_part *parts, int count, int64_t cell_bytes,
                     rsti_label *labels) {
    bool together = shuffles_together(builder, parts, count, cell_bytes);
    if (together && !rsti_plan_shuffle(builder, parts, count, cell_bytes, RSTI_PLACE_OUTPUT))
        return false;
    if (count > 1) {
        builder->may_prefetch = false;
        builder->ahead = 0;
    }
    for (int i = 0; i < count; i++) {
        if (!together &&
            !rsti_plan_move(builder, &parts[i].shape, parts[i].place, RSTI_PLACE_OUTPUT))
            return false;
        labels[i] = together ? (rsti_label){"joint shuffle", parts[i].shape.width} : builder->label;
    }
    return true;
}
