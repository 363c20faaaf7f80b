/* Operations that only choose, reorder or repeat axes: each is a remap with no fold. */
#include "expr/build.h"

#include "base/checked.h"

#include <inttypes.h>

void rsti_remap_start(rsti_remap *remap, const rst_expr *x) {
    remap->rank = x->rank;
    for (int axis = 0; axis < x->rank; axis++) {
        remap->shape[axis] = x->shape[axis];
        remap->rules[axis] = rsti_stepping(0, 1, axis);
    }
}

static bool changes_nothing(const rst_expr *x, const rsti_remap *remap) {
    if (remap->rank != x->rank)
        return false;
    for (int axis = 0; axis < x->rank; axis++) {
        const rsti_rule *rule = &remap->rules[axis];
        if (remap->shape[axis] != x->shape[axis] || rule->offset || rule->steps[0] != 1 ||
            rule->dims[0] != axis || rule->steps[1])
            return false;
    }
    return true;
}

rst_expr *rsti_remap_finish(const char *operation, rst_expr *x, const rsti_remap *remap) {
    if (changes_nothing(x, remap))
        return x;
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_REMAP, x, remap->rank, remap->shape);
    draft.rules = remap->rules;
    return rsti_add_node(operation, &draft);
}

rst_expr *rsti_emptied(const char *operation, rst_expr *x, int rank, const int64_t *shape) {
    rsti_remap remap;
    remap.rank = rank;
    for (int d = 0; d < rank; d++)
        remap.shape[d] = shape[d];
    for (int axis = 0; axis < x->rank; axis++)
        remap.rules[axis] = rsti_stepping(0, 0, 0);
    return rsti_remap_finish(operation, x, &remap);
}

/* A slice's start or stop, brought within `low`..`low + length`. */
static int64_t slice_bound(int64_t bound, int64_t omitted, int64_t low, int64_t length) {
    if (bound == RST_NONE)
        return omitted;
    return bound < 0 ? rsti_max(bound + length, low) : rsti_min(bound, low + length);
}

rst_status rsti_remap_slice(rsti_remap *remap, const rst_expr *x, int axis, int dim,
                            const rst_key *slice) {
    int64_t length = x->shape[axis];
    int64_t step = slice->step == RST_NONE ? 1 : slice->step;
    if (!step)
        return rsti_fail(RST_ERROR_VALUE, "slice: the step on axis %d is 0", axis);
    int64_t low = step > 0 ? 0 : -1;
    int64_t start = slice_bound(slice->start, step > 0 ? 0 : length - 1, low, length);
    int64_t stop = slice_bound(slice->stop, step > 0 ? length : -1, low, length);
    int64_t distance = step > 0 ? stop - start : start - stop;
    int64_t count = distance > 0 ? (distance - 1) / (int64_t)rsti_magnitude(step) + 1 : 0;
    remap->shape[dim] = count;
    remap->rules[axis] = rsti_stepping(count ? start : 0, count > 1 ? step : 1, dim);
    return RST_OK;
}

rst_expr *rst_slice(rst_expr *x, int axis, int64_t start, int64_t stop, int64_t step) {
    if (rsti_failed(x))
        return x;
    if (!rsti_find_axis("slice", &axis, x->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    rsti_remap remap;
    rsti_remap_start(&remap, x);
    rst_key slice = {.start = start, .stop = stop, .step = step};
    rst_status status = rsti_remap_slice(&remap, x, axis, axis, &slice);
    return status ? rsti_carry(x->graph, status) : rsti_remap_finish("slice", x, &remap);
}

/* Starts a remap that keeps the axes outside the set, and reads position 0 of those in it. */
static void start_without(rsti_remap *remap, const rst_expr *x, uint64_t set) {
    remap->rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        bool kept = !(set >> axis & 1);
        remap->rules[axis] = rsti_stepping(0, kept, remap->rank);
        if (kept)
            remap->shape[remap->rank++] = x->shape[axis];
    }
}

rst_expr *rst_index(rst_expr *x, int axis, int64_t index) {
    if (rsti_failed(x))
        return x;
    if (!rsti_find_axis("index", &axis, x->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    rst_key keys[RST_MAX_RANK];
    for (int k = 0; k < axis; k++)
        keys[k] = (rst_key){.kind = RST_KEY_SLICE, .stop = RST_NONE, .step = 1};
    keys[axis] = (rst_key){.kind = RST_KEY_INDEX, .start = index};
    return rst_subscript(x, axis + 1, keys);
}

rst_expr *rst_new_axis(rst_expr *x, int axis) {
    if (rsti_failed(x))
        return x;
    if (rsti_check_rank("expand_dims", x->rank + 1))
        return rsti_carry(x->graph, RST_ERROR_LIMIT);
    if (!rsti_find_axis("expand_dims", &axis, x->rank + 1))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    rsti_remap remap;
    remap.rank = x->rank + 1;
    remap.shape[axis] = 1;
    for (int k = 0; k < x->rank; k++) {
        remap.shape[k + (k >= axis)] = x->shape[k];
        remap.rules[k] = rsti_stepping(0, 1, k + (k >= axis));
    }
    return rsti_remap_finish("expand_dims", x, &remap);
}

rst_expr *rst_squeeze(rst_expr *x, int count, const int *axes) {
    if (rsti_failed(x))
        return x;
    uint64_t set;
    rst_status status = rsti_axis_set("squeeze", count, axes, x->rank, &set);
    if (status)
        return rsti_carry(x->graph, status);
    for (int axis = 0; axis < x->rank; axis++) {
        if (x->shape[axis] == 1 || !(set >> axis & 1))
            continue;
        if (axes)
            return rsti_refuse(x, RST_ERROR_VALUE, "squeeze: axis %d has length %" PRId64 ", not 1",
                               axis, x->shape[axis]);
        set ^= UINT64_C(1) << axis;
    }
    rsti_remap remap;
    start_without(&remap, x, set);
    return rsti_remap_finish("squeeze", x, &remap);
}

rst_expr *rst_permute(rst_expr *x, int rank, const int *axes) {
    if (rsti_failed(x))
        return x;
    if (axes && rank != x->rank)
        return rsti_refuse(x, RST_ERROR_VALUE, "transpose: %d axes given for an array of rank %d",
                           rank, x->rank);
    uint64_t set;
    rst_status status = rsti_axis_set("transpose", rank, axes, x->rank, &set);
    if (status)
        return rsti_carry(x->graph, status);
    rsti_remap remap;
    remap.rank = x->rank;
    for (int d = 0; d < x->rank; d++) {
        int axis = axes ? axes[d] : -1 - d;
        axis += axis < 0 ? x->rank : 0;
        remap.shape[d] = x->shape[axis];
        remap.rules[axis] = rsti_stepping(0, 1, d);
    }
    return rsti_remap_finish("transpose", x, &remap);
}

rst_expr *rsti_broadcast(const char *operation, rst_expr *x, int rank, const int64_t *shape) {
    if (rsti_failed(x))
        return x;
    rst_status status = rsti_check_shape(operation, rank, shape);
    if (status)
        return rsti_carry(x->graph, status);
    rsti_remap remap;
    remap.rank = rank;
    for (int d = 0; d < rank; d++)
        remap.shape[d] = shape[d];
    for (int axis = 0, d = rank - x->rank; axis < x->rank; axis++, d++) {
        if (d < 0 || (x->shape[axis] != 1 && x->shape[axis] != shape[d]))
            return rsti_refuse(x, RST_ERROR_VALUE, "%s: shape %s does not broadcast to %s",
                               operation, rsti_shape_words(x->rank, x->shape).text,
                               rsti_shape_words(rank, shape).text);
        remap.rules[axis] = rsti_stepping(0, x->shape[axis] == shape[d], d);
    }
    return rsti_remap_finish(operation, x, &remap);
}

rst_expr *rst_broadcast(rst_expr *x, int rank, const int64_t *shape) {
    return rsti_broadcast("broadcast_to", x, rank, shape);
}

static rsti_rule backwards(int64_t length, int dim) {
    return length > 1 ? rsti_stepping(length - 1, -1, dim) : rsti_stepping(0, 1, dim);
}

rst_expr *rst_flip(rst_expr *x, int count, const int *axes) {
    if (rsti_failed(x))
        return x;
    uint64_t set;
    rst_status status = rsti_axis_set("flip", count, axes, x->rank, &set);
    if (status)
        return rsti_carry(x->graph, status);
    rsti_remap remap;
    rsti_remap_start(&remap, x);
    for (int axis = 0; axis < x->rank; axis++)
        if (set >> axis & 1)
            remap.rules[axis] = backwards(x->shape[axis], axis);
    return rsti_remap_finish("flip", x, &remap);
}

/* Makes two different axes count from the start. */
static rst_status find_plane(const char *operation, const rst_expr *x, int *axis1, int *axis2) {
    if (!rsti_find_axis(operation, axis1, x->rank) || !rsti_find_axis(operation, axis2, x->rank))
        return RST_ERROR_AXIS;
    if (*axis1 == *axis2)
        return rsti_fail(RST_ERROR_VALUE, "%s: both axes are axis %d", operation, *axis1);
    return RST_OK;
}

rst_expr *rst_rot90(rst_expr *x, int64_t turns, int axis1, int axis2) {
    if (rsti_failed(x))
        return x;
    rst_status status = find_plane("rot90", x, &axis1, &axis2);
    if (status)
        return rsti_carry(x->graph, status);
    turns = rsti_floor_mod(turns, 4);
    int dim1 = turns % 2 ? axis2 : axis1;
    int dim2 = turns % 2 ? axis1 : axis2;
    rsti_remap remap;
    rsti_remap_start(&remap, x);
    remap.shape[dim1] = x->shape[axis1];
    remap.shape[dim2] = x->shape[axis2];
    remap.rules[axis1] = turns >= 2 ? backwards(x->shape[axis1], dim1) : rsti_stepping(0, 1, dim1);
    remap.rules[axis2] =
        turns == 1 || turns == 2 ? backwards(x->shape[axis2], dim2) : rsti_stepping(0, 1, dim2);
    return rsti_remap_finish("rot90", x, &remap);
}

rst_expr *rst_diagonal(rst_expr *x, int64_t offset, int axis1, int axis2) {
    if (rsti_failed(x))
        return x;
    rst_status status = find_plane("diagonal", x, &axis1, &axis2);
    if (status)
        return rsti_carry(x->graph, status);
    offset = rsti_min(rsti_max(offset, -x->shape[axis1]), x->shape[axis2]);
    int64_t first1 = rsti_max(-offset, 0);
    int64_t first2 = rsti_max(offset, 0);
    rsti_remap remap;
    start_without(&remap, x, UINT64_C(1) << axis1 | UINT64_C(1) << axis2);
    remap.rules[axis1] = rsti_stepping(first1, 1, remap.rank);
    remap.rules[axis2] = rsti_stepping(first2, 1, remap.rank);
    remap.shape[remap.rank++] = rsti_min(x->shape[axis1] - first1, x->shape[axis2] - first2);
    return rsti_remap_finish("diagonal", x, &remap);
}

rst_expr *rst_windows(rst_expr *x, int count, const int64_t *lengths, const int *axes) {
    static const char operation[] = "sliding_window_view";
    if (rsti_failed(x))
        return x;
    rst_status status = rsti_check_list(operation, "lengths", count, lengths);
    if (status || (status = rsti_check_rank(operation, (int64_t)x->rank + count)))
        return rsti_carry(x->graph, status);
    if (!axes && count != x->rank)
        return rsti_refuse(x, RST_ERROR_VALUE, "%s: %d window lengths for an array of rank %d",
                           operation, count, x->rank);
    int rank = x->rank;
    rsti_remap remap;
    rsti_remap_start(&remap, x);
    for (int k = 0; k < count; k++) {
        int axis = axes ? axes[k] : k;
        if (!rsti_find_axis(operation, &axis, rank))
            return rsti_carry(x->graph, RST_ERROR_AXIS);
        if (lengths[k] < 0 || lengths[k] > remap.shape[axis])
            return rsti_refuse(x, RST_ERROR_VALUE,
                               "%s: a window of %" PRId64
                               " does not fit axis %d of length %" PRId64,
                               operation, lengths[k], axis, remap.shape[axis]);
        if (remap.rules[axis].steps[1]) { /* a rule has room for one window */
            x = rsti_remap_finish(operation, x, &remap);
            if (rsti_failed(x))
                return x;
            rsti_remap_start(&remap, x);
        }
        if (__builtin_sub_overflow(remap.shape[axis], lengths[k] - 1, &remap.shape[axis]))
            return rsti_refuse(x, RST_ERROR_LIMIT, "%s: axis %d overflows", operation, axis);
        remap.rules[axis].steps[1] = 1;
        remap.rules[axis].dims[1] = remap.rank;
        remap.shape[remap.rank++] = lengths[k];
    }
    return rsti_remap_finish(operation, x, &remap);
}
