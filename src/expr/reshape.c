/* Reshapes, and the repeats that are a broadcast and a reshape. */
#include "expr/build.h"

#include "base/checked.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Counts per element become a list of indices if that is at most this many times as long. */
enum { INDICES_PER_COUNT = 16 };

rst_expr *rsti_reshaped(const char *operation, rst_expr *x, int rank, const int64_t *shape) {
    if (rsti_failed(x) ||
        (rank == x->rank && (!rank || !memcmp(shape, x->shape, rank * sizeof *shape))))
        return x;
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_RESHAPE, x, rank, shape);
    return rsti_add_node(operation, &draft);
}

rst_expr *rsti_flattened(rst_expr *x) {
    return rsti_failed(x) ? x : rsti_reshaped("ravel", x, 1, &x->count);
}

/* Copies `shape`, with the extent that its -1 stands for. */
static rst_status resolve_shape(const rst_expr *x, int rank, const int64_t *shape,
                                int64_t *resolved) {
    rst_status status = rsti_check_rank("reshape", rank);
    if (status || (status = rsti_check_list("reshape", "extents", rank, shape)))
        return status;
    int unknown = -1;
    int64_t known = 1;
    bool overflow = false;
    for (int d = 0; d < rank; d++) {
        resolved[d] = shape[d];
        if (shape[d] >= 0)
            known = rsti_mul(known, shape[d], &overflow);
        else if (shape[d] == -1 && unknown < 0)
            unknown = d;
        else
            return rsti_fail(RST_ERROR_VALUE,
                             "reshape: shape %s may have one -1, and no other negative extent",
                             rsti_shape_words(rank, shape).text);
    }
    if (overflow)
        return rsti_fail(RST_ERROR_LIMIT, "reshape: the size of shape %s overflows",
                         rsti_shape_words(rank, shape).text);
    if (unknown < 0 ? known != x->count : !known || x->count % known)
        return rsti_fail(RST_ERROR_VALUE,
                         "reshape: shape %s has %" PRId64 " elements, which do not make shape %s",
                         rsti_shape_words(x->rank, x->shape).text, x->count,
                         rsti_shape_words(rank, shape).text);
    if (unknown >= 0)
        resolved[unknown] = x->count / known;
    return RST_OK;
}

rst_expr *rst_reshape_order(rst_expr *x, int rank, const int64_t *shape, rst_order order) {
    if (rsti_failed(x))
        return x;
    if (order != RST_ORDER_C && order != RST_ORDER_F)
        return rsti_refuse(x, RST_ERROR_VALUE, "reshape: %d is no order", (int)order);
    int64_t resolved[RST_MAX_RANK], reversed[RST_MAX_RANK];
    rst_status status = resolve_shape(x, rank, shape, resolved);
    if (status)
        return rsti_carry(x->graph, status);
    if (order == RST_ORDER_C)
        return rsti_reshaped("reshape", x, rank, resolved);
    for (int d = 0; d < rank; d++)
        reversed[d] = resolved[rank - 1 - d];
    return rst_permute(rsti_reshaped("reshape", rst_permute(x, 0, NULL), rank, reversed), 0, NULL);
}

rst_expr *rst_reshape(rst_expr *x, int rank, const int64_t *shape) {
    return rst_reshape_order(x, rank, shape, RST_ORDER_C);
}

/* Multiplies the length of an axis. */
static rst_status stretch(const char *operation, int axis, int64_t *length, int64_t times) {
    if (times < 0)
        return rsti_fail(RST_ERROR_VALUE, "%s: the count %" PRId64 " for axis %d is negative",
                         operation, times, axis);
    if (__builtin_mul_overflow(*length, times, length))
        return rsti_fail(RST_ERROR_LIMIT, "%s: %" PRId64 " times the length of axis %d overflows",
                         operation, times, axis);
    return RST_OK;
}

rst_expr *rst_tile(rst_expr *x, int count, const int64_t *repeats) {
    if (rsti_failed(x))
        return x;
    rst_status status = rsti_check_list("tile", "counts", count, repeats);
    if (status || (status = rsti_check_rank("tile", count)))
        return rsti_carry(x->graph, status);
    int rank = count > x->rank ? count : x->rank;
    int64_t shape[RST_MAX_RANK];
    bool empty = false;
    rsti_remap remap;
    remap.rank = 0;
    for (int d = 0; d < rank; d++) {
        int axis = d - (rank - x->rank);
        int64_t length = shape[d] = axis < 0 ? 1 : x->shape[axis];
        int64_t times = d < rank - count ? 1 : repeats[d - (rank - count)];
        if ((status = stretch("tile", d, &shape[d], times)))
            return rsti_carry(x->graph, status);
        empty |= !shape[d];
        /* Copies get a dimension of their own while the rank allows, and then wrap around. */
        bool repeats_run = times > 1 && length > 1;
        bool splits = repeats_run && remap.rank + (rank - d) < RST_MAX_RANK;
        if (splits)
            remap.shape[remap.rank++] = times;
        if (axis >= 0) {
            remap.rules[axis] = rsti_stepping(0, length > 1 || times == 1, remap.rank);
            remap.rules[axis].fold = repeats_run && !splits ? RST_FOLD_WRAP : RST_FOLD_NONE;
        }
        remap.shape[remap.rank++] = splits ? length : shape[d];
    }
    if (empty)
        return rsti_emptied("tile", x, rank, shape);
    return rsti_reshaped("tile", rsti_remap_finish("tile", x, &remap), rank, shape);
}

/* `shape` is the result's, and is not empty. */
static rst_expr *repeat_evenly(rst_expr *x, int axis, int64_t times, const int64_t *shape) {
    int rank = x->rank;
    if (times == 1)
        return x;
    if (rank == RST_MAX_RANK) { /* no room for the copies' dimension */
        int64_t merged[2] = {1, 1};
        for (int d = 0; d < rank; d++)
            merged[d > axis] *= x->shape[d];
        x = rsti_reshaped("repeat", x, 2, merged);
        if (rsti_failed(x))
            return x;
        axis = 0;
    }
    rsti_remap remap;
    remap.rank = x->rank + 1;
    remap.shape[axis + 1] = times;
    for (int k = 0; k < x->rank; k++) {
        remap.shape[k + (k > axis)] = x->shape[k];
        remap.rules[k] = rsti_stepping(0, 1, k + (k > axis));
    }
    return rsti_reshaped("repeat", rsti_remap_finish("repeat", x, &remap), rank, shape);
}

static rst_expr *repeat_by_indices(rst_expr *x, int axis, const int64_t *repeats, int64_t total) {
    int64_t *indices = rsti_allocate(total, sizeof *indices);
    if (!indices)
        return rsti_exhausted(x->graph);
    int64_t *next = indices;
    for (int64_t k = 0; k < x->shape[axis]; k++)
        for (int64_t copy = 0; copy < repeats[k]; copy++)
            *next++ = k;
    rst_expr *constant = rst_constant(x->graph, RST_I64, 1, &total, indices);
    free(indices);
    return rst_take(x, constant, axis, RST_MODE_RAISE, NULL);
}

static rst_expr *repeat_by_joining(rst_expr *x, int axis, const int64_t *repeats) {
    rst_expr **parts = rsti_allocate(x->shape[axis], sizeof *parts);
    if (!parts)
        return rsti_exhausted(x->graph);
    rsti_remap remap;
    rsti_remap_start(&remap, x);
    size_t count = 0;
    for (int64_t k = 0; k < x->shape[axis] && !(count && rsti_failed(parts[count - 1])); k++) {
        remap.shape[axis] = repeats[k];
        remap.rules[axis] = rsti_stepping(k, 0, 0);
        if (repeats[k])
            parts[count++] = rsti_remap_finish("repeat", x, &remap);
    }
    rst_expr *joined = rsti_joined("repeat", count, parts, axis);
    free(parts);
    return joined;
}

/* Turns the length of the axis into the result's, and finds whether the counts are all equal. */
static rst_status add_up_counts(int axis, int64_t count, const int64_t *repeats, int64_t *length,
                                bool *even) {
    *even = true;
    if (rsti_check_list("repeat", "counts", count, repeats))
        return RST_ERROR_VALUE;
    if (count == 1)
        return stretch("repeat", axis, length, repeats[0]);
    if (count != *length)
        return rsti_fail(RST_ERROR_VALUE,
                         "repeat: %" PRId64 " counts for axis %d of length %" PRId64, count, axis,
                         *length);
    *length = 0;
    for (int64_t k = 0; k < count; k++) {
        if (repeats[k] < 0)
            return rsti_fail(RST_ERROR_VALUE,
                             "repeat: the count %" PRId64 " at position %" PRId64 " is negative",
                             repeats[k], k);
        if (__builtin_add_overflow(*length, repeats[k], length))
            return rsti_fail(RST_ERROR_LIMIT, "repeat: the sum of the counts overflows");
        *even &= repeats[k] == repeats[0];
    }
    return RST_OK;
}

rst_expr *rst_repeat(rst_expr *x, int axis, int64_t count, const int64_t *repeats) {
    if (axis == RST_FLAT || rst_expr_rank(x) == 0) {
        x = rsti_flattened(x);
        axis = axis == RST_FLAT ? 0 : axis;
    }
    if (rsti_failed(x))
        return x;
    if (!rsti_find_axis("repeat", &axis, x->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    int64_t shape[RST_MAX_RANK];
    memcpy(shape, x->shape, x->rank * sizeof *shape);
    bool even;
    rst_status status = add_up_counts(axis, count, repeats, &shape[axis], &even);
    if (status)
        return rsti_carry(x->graph, status);
    if (!x->count || !shape[axis])
        return rsti_emptied("repeat", x, x->rank, shape);
    if (even)
        return repeat_evenly(x, axis, repeats[0], shape);
    if (shape[axis] / INDICES_PER_COUNT <= count)
        return repeat_by_indices(x, axis, repeats, shape[axis]);
    return repeat_by_joining(x, axis, repeats);
}
