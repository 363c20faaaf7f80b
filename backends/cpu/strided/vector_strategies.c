/* Strategies whose kernels fill vectors or shuffle their bytes, and the masks that they need. */
#include "cpu/strided/strategies.h"

#include <string.h>

/* The least bytes of a shape that repay the planning of a general shuffle. */
enum { LEAST_SHUFFLED = 1024, MOST_UNIT_BYTES = RSTI_MAX_CHANNELS * RSTI_LANE_BYTES };

/* Whether vectors hold whole elements, and the innermost axis is dense in the destination. */
static bool suits_vectors(const rsti_shape *shape, int64_t widest) {
    return shape->rank > 0 && shape->width <= widest && rsti_is_power_of_two(shape->width) &&
           shape->axes[0].to == shape->width;
}

static bool fills_a_vector(const rsti_request *ask, int axis) {
    return ask->shape->axes[axis].extent * ask->shape->width >= ask->kernels->vector_bytes;
}

rsti_verdict rsti_try_fill(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    if (!suits_vectors(shape, RSTI_LANE_BYTES) || shape->axes[0].from || !fills_a_vector(ask, 0))
        return RSTI_DECLINED;
    ask->nest->kernel = ask->kernels->fill[rsti_log2(shape->width)];
    if (!ask->nest->kernel)
        return RSTI_DECLINED;
    ask->nest->patch.columns = rsti_shape_remove(shape, 0);
    ask->nest->patch.rows = rsti_shape_remove(shape, 0);
    return RSTI_TAKEN;
}

static rsti_shuffle *new_shuffle(const rsti_request *ask) {
    rsti_shuffle *shuffle = rsti_cpu_arena_take(ask->arena, 1, sizeof *shuffle);
    if (shuffle)
        memset(shuffle->masks, 0x80, sizeof shuffle->masks);
    ask->nest->patch.shuffle = shuffle;
    return shuffle;
}

/* Takes the innermost axis as columns and `row_axis` as rows, if a few lanes hold their sources. */
static rsti_verdict try_pick(const rsti_request *ask, int row_axis) {
    rsti_shape *shape = ask->shape;
    rsti_axis rows = row_axis < shape->rank ? shape->axes[row_axis] : (rsti_axis){.extent = 1};
    int64_t width = shape->width, step = shape->axes[0].from;
    int shift = rsti_log2(width);
    if (rsti_magnitude(step) > RSTI_MAX_CHANNELS * RSTI_LANE_BYTES)
        return RSTI_DECLINED;
    int64_t along = ((RSTI_LANE_BYTES >> shift) - 1) * step, across = (rows.extent - 1) * rows.from;
    int64_t low = rsti_least(along, 0) + rsti_least(across, 0);
    int64_t span = rsti_magnitude(along) + rsti_magnitude(across) + width;
    int64_t lanes = rsti_divide_up(span, RSTI_LANE_BYTES);
    if (span < RSTI_LANE_BYTES || lanes > RSTI_MAX_CHANNELS)
        return RSTI_DECLINED;
    ask->nest->kernel = ask->kernels->pick[rows.extent - 1][lanes - 1];
    if (!ask->nest->kernel)
        return RSTI_DECLINED;
    rsti_shuffle *shuffle = new_shuffle(ask);
    if (!shuffle)
        return RSTI_NO_MEMORY;
    /* The last lane is moved back, so that it ends with the last element. */
    for (int64_t lane = 0; lane < lanes; lane++)
        shuffle->loads[0][lane] = low + rsti_least(lane * RSTI_LANE_BYTES, span - RSTI_LANE_BYTES);
    for (int64_t row = 0; row < rows.extent; row++) {
        for (int64_t byte = 0; byte < RSTI_LANE_BYTES; byte++) {
            int64_t source = row * rows.from + (byte >> shift) * step + (byte & (width - 1));
            int64_t lane = (source - low) / RSTI_LANE_BYTES;
            shuffle->masks[row][lane][byte] = (uint8_t)(source - shuffle->loads[0][lane]);
        }
    }
    ask->nest->patch.rows = rsti_shape_remove(shape, row_axis);
    ask->nest->patch.columns = rsti_shape_remove(shape, 0);
    return RSTI_TAKEN;
}

rsti_verdict rsti_try_deinterleave(const rsti_request *ask) {
    const rsti_shape *shape = ask->shape;
    if (!suits_vectors(shape, 8) || !fills_a_vector(ask, 0))
        return RSTI_DECLINED;
    for (int axis = 1; axis < shape->rank; axis++) {
        const rsti_axis *channels = &shape->axes[axis];
        if (rsti_magnitude(channels->from) == shape->width && channels->extent <= RSTI_MAX_CHANNELS)
            return try_pick(ask, axis);
    }
    return RSTI_DECLINED;
}

rsti_verdict rsti_try_step(const rsti_request *ask) {
    if (!suits_vectors(ask->shape, 8) || !fills_a_vector(ask, 0))
        return RSTI_DECLINED;
    return try_pick(ask, ask->shape->rank);
}

/* Channels with a source stride of 0 repeat each element. */
rsti_verdict rsti_try_interleave(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    if (!suits_vectors(shape, 8) || shape->rank < 2)
        return RSTI_DECLINED;
    int64_t width = shape->width, channels = shape->axes[0].extent;
    if (channels > RSTI_MAX_CHANNELS || shape->axes[1].from != width ||
        shape->axes[1].to != channels * width || !fills_a_vector(ask, 1))
        return RSTI_DECLINED;
    ask->nest->kernel = ask->kernels->interleave[channels - 1];
    if (!ask->nest->kernel)
        return RSTI_DECLINED;
    rsti_shuffle *shuffle = new_shuffle(ask);
    if (!shuffle)
        return RSTI_NO_MEMORY;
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
    return RSTI_TAKEN;
}

/* A few lanes of the destination, made of whole inner axes and `taken` positions of the next. */
typedef struct unit {
    int axis;
    int64_t taken, bytes;
    int64_t sources[MOST_UNIT_BYTES]; /* of each byte */
    int64_t low, high;                /* the span of those */
} unit;

static void repeat_unit(unit *found, int64_t times, int64_t stride) {
    for (int64_t byte = found->bytes; byte < found->bytes * times; byte++)
        found->sources[byte] = found->sources[byte - found->bytes] + stride;
    found->bytes *= times;
    *(stride < 0 ? &found->low : &found->high) += (times - 1) * stride;
}

static bool find_unit(const rsti_shape *shape, unit *found) {
    found->bytes = found->high = found->taken = 1;
    found->sources[0] = found->low = 0;
    repeat_unit(found, shape->width, 1);
    for (found->axis = 0; found->bytes < RSTI_LANE_BYTES; found->axis++) {
        const rsti_axis *next = &shape->axes[found->axis];
        if (found->axis == shape->rank || next->to != found->bytes)
            return false;
        if (found->bytes * next->extent > MOST_UNIT_BYTES) {
            /* Three lanes are whole for the commonest odd sizes, which are multiples of 3. */
            found->taken = 3 * RSTI_LANE_BYTES / found->bytes;
            repeat_unit(found, found->taken, next->from);
            break;
        }
        repeat_unit(found, next->extent, next->from);
    }
    return found->high - found->low >= RSTI_LANE_BYTES;
}

/* Covers the sources of a lane with loads from within the unit's span, the lowest first. Returns
 * how many it takes, or more than RSTI_MAX_CHANNELS. */
static int plan_lane(rsti_shuffle *shuffle, int lane, const unit *whole) {
    shuffle->stores[lane] = rsti_least(lane * RSTI_LANE_BYTES, whole->bytes - RSTI_LANE_BYTES);
    const int64_t *sources = whole->sources + shuffle->stores[lane];
    int64_t covered = whole->low;
    for (int load = 0;; load++) {
        int64_t start = whole->high;
        for (int byte = 0; byte < RSTI_LANE_BYTES; byte++)
            if (sources[byte] >= covered)
                start = rsti_least(start, sources[byte]);
        if (start == whole->high)
            return load;
        if (load == RSTI_MAX_CHANNELS)
            return load + 1;
        shuffle->loads[lane][load] = start = rsti_least(start, whole->high - RSTI_LANE_BYTES);
        for (int byte = 0; byte < RSTI_LANE_BYTES; byte++)
            if (sources[byte] >= covered && sources[byte] < start + RSTI_LANE_BYTES)
                shuffle->masks[lane][load][byte] = (uint8_t)(sources[byte] - start);
        covered = start + RSTI_LANE_BYTES;
    }
}

/* Any rearrangement of narrow elements in which a lane comes from a few places: swapping or
 * dropping channels, or reversing pixels of three bytes. */
rsti_verdict rsti_try_shuffle(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    unit whole;
    if (!ask->kernels->shuffle[0] || shape->width >= 8 ||
        rsti_shape_bytes(shape) < LEAST_SHUFFLED || !find_unit(shape, &whole))
        return RSTI_DECLINED;
    rsti_shuffle plan = {.positions = whole.taken};
    memset(plan.masks, 0x80, sizeof plan.masks);
    int lanes = (int)rsti_divide_up(whole.bytes, RSTI_LANE_BYTES);
    int64_t loads = 0;
    for (int lane = 0; lane < lanes && loads <= RSTI_MAX_CHANNELS; lane++) {
        /* A lane that needs fewer loads than the others repeats a safe one, and keeps none of it.
         */
        for (int load = 0; load < RSTI_MAX_CHANNELS; load++)
            plan.loads[lane][load] = whole.low;
        loads = rsti_most(loads, plan_lane(&plan, lane, &whole));
    }
    int64_t moves = whole.bytes / shape->width * (rsti_is_power_of_two(shape->width) ? 1 : 2);
    if (loads > RSTI_MAX_CHANNELS || lanes * (loads + 1) > moves)
        return RSTI_DECLINED;
    rsti_shuffle *shuffle = new_shuffle(ask);
    if (!shuffle)
        return RSTI_NO_MEMORY;
    *shuffle = plan;
    ask->nest->kernel = ask->kernels->shuffle[loads - 1];
    for (int axis = 0; axis < whole.axis; axis++)
        rsti_shape_remove(shape, 0);
    ask->nest->patch.rows.extent = lanes;
    ask->nest->patch.columns = rsti_shape_remove(shape, 0);
    return RSTI_TAKEN;
}
