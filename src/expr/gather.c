/* Gathers, and the operations that take one array of indices. */
#include "expr/build.h"

#include "base/checked.h"

#include <inttypes.h>
#include <restride/positions.h>
#include <stdlib.h>
#include <string.h>

rst_expr *rsti_indices(const char *operation, const rst_expr *x, rst_expr *indices) {
    indices = rsti_beside(operation, x, indices);
    if (rsti_failed(indices))
        return indices;
    rst_kind kind = RST_DTYPE_KIND(indices->dtype);
    if (kind == RST_KIND_INT || kind == RST_KIND_UINT)
        return indices;
    if (!indices->count && kind != RST_KIND_BOOL) /* numpy.array([]) is float64 */
        return rst_constant(x->graph, RST_I64, indices->rank, indices->shape, NULL);
    return rsti_refuse(x, RST_ERROR_TYPE, "%s: indices must be integers, not %s", operation,
                       rsti_type_words(x->graph, indices->dtype).text);
}

rst_status rsti_check_mode(const char *operation, rst_mode mode) {
    if ((unsigned)mode <= RST_MODE_TRIM)
        return RST_OK;
    return rsti_fail(RST_ERROR_VALUE, "%s: %d is no mode", operation, (int)mode);
}

static rst_status check_constant(const char *operation, const rst_expr *indices, int axis,
                                 int64_t length) {
    int64_t size = RST_DTYPE_SIZE(indices->dtype);
    bool is_unsigned = RST_DTYPE_KIND(indices->dtype) == RST_KIND_UINT;
    rst_u32 type = (rst_u32)size | (is_unsigned ? RST_INDEX_UNSIGNED : 0) |
                   (indices->dtype & RST_SWAPPED ? RST_INDEX_SWAPPED : 0);
    for (int64_t k = 0; k < indices->count; k++) {
        int64_t index = rst_index_load((const char *)indices->array.data + k * size, type);
        if (rst_index_is_valid(index, is_unsigned, length))
            continue;
        bool negative = index < 0 && !is_unsigned;
        return rsti_fail(RST_ERROR_INDEX,
                         "%s: index %s%" PRIu64 " at position %" PRId64
                         " is outside axis %d of length %" PRId64,
                         operation, negative ? "-" : "",
                         negative ? rsti_magnitude(index) : (uint64_t)index, k, axis, length);
    }
    return RST_OK;
}

/* Checks what can be known now, and leaves `check` set only for what cannot. */
static rst_status settle_pick(const char *operation, rsti_pick *pick, int axis, int64_t length) {
    bool matters = pick->check && pick->indices && pick->indices->count;
    pick->check = matters && pick->mode == RST_MODE_RAISE;
    if (pick->check && rsti_is_constant(pick->indices)) {
        pick->check = false;
        return check_constant(operation, pick->indices, axis, length);
    }
    if (matters && !length && pick->mode != RST_MODE_FILL)
        return rsti_fail(RST_ERROR_INDEX, "%s: every index is outside axis %d of length 0",
                         operation, axis);
    return RST_OK;
}

rst_expr *rsti_gathered(rst_expr *x, rsti_selection *selection) {
    if (rsti_failed(x))
        return x;
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_GATHER, x, selection->rank, selection->shape);
    draft.gather = (rsti_gather){.picks = selection->picks, .operation = selection->operation};
    for (int axis = 0; axis < x->rank; axis++) {
        rsti_pick *pick = &selection->picks[axis];
        /* After an empty dimension NumPy looks at no index, so one may clip to an empty axis. */
        for (int d = 0; pick->mode == RST_MODE_CLIP && d < pick->dim; d++)
            pick->check &= selection->shape[d] > 0;
        rst_status status = settle_pick(selection->operation, pick, axis, x->shape[axis]);
        if (status)
            return rsti_carry(x->graph, status);
        if (pick->mode != RST_MODE_FILL || draft.gather.fill)
            continue;
        draft.gather.fill = rsti_fill_value(x, selection->fill);
        if (rsti_failed(draft.gather.fill))
            return draft.gather.fill;
    }
    return rsti_add_node(selection->operation, &draft);
}

/* Makes the axes from `first` up to `end` the next dimensions of the result. */
static void keep_axes(rsti_selection *selection, const rst_expr *x, int first, int end) {
    for (int axis = first; axis < end; axis++) {
        selection->picks[axis] = (rsti_pick){.dim = selection->rank};
        selection->shape[selection->rank++] = x->shape[axis];
    }
}

static void start_selection(rsti_selection *selection, const char *operation, const void *fill) {
    selection->operation = operation;
    selection->rank = 0;
    selection->fill = fill;
}

rst_expr *rst_take(rst_expr *x, rst_expr *indices, int axis, rst_mode mode, const void *fill) {
    if (axis == RST_FLAT) {
        x = rsti_flattened(x);
        axis = 0;
    }
    if (rsti_failed(x))
        return x;
    if (rsti_failed(indices = rsti_indices("take", x, indices)))
        return indices;
    if (!rsti_find_axis("take", &axis, x->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    rst_status status = rsti_check_mode("take", mode);
    if (status || (status = rsti_check_rank("take", x->rank - 1 + indices->rank)))
        return rsti_carry(x->graph, status);
    rsti_selection selection;
    start_selection(&selection, "take", fill);
    keep_axes(&selection, x, 0, axis);
    selection.picks[axis] = (rsti_pick){indices, axis, mode, true};
    for (int d = 0; d < indices->rank; d++)
        selection.shape[selection.rank++] = indices->shape[d];
    keep_axes(&selection, x, axis + 1, x->rank);
    return rsti_gathered(x, &selection);
}

rst_expr *rst_take_along_axis(rst_expr *x, rst_expr *indices, int axis) {
    static const char operation[] = "take_along_axis";
    if (axis == RST_FLAT) {
        x = rsti_flattened(x);
        axis = 0;
    }
    if (rsti_failed(x))
        return x;
    if (rsti_failed(indices = rsti_indices(operation, x, indices)))
        return indices;
    if (!rsti_find_axis(operation, &axis, x->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    if (indices->rank != x->rank)
        return rsti_refuse(x, RST_ERROR_VALUE, "%s: the indices have rank %d, and the array %d",
                           operation, indices->rank, x->rank);
    rsti_selection selection;
    start_selection(&selection, operation, NULL);
    keep_axes(&selection, x, 0, x->rank);
    bool reads = indices->count;
    for (int d = 0; d < x->rank; d++) {
        if (d == axis || indices->shape[d] == x->shape[d])
            continue;
        if (x->shape[d] == 1)
            selection.shape[d] = indices->shape[d];
        else if (indices->shape[d] != 1)
            return rsti_refuse(x, RST_ERROR_INDEX,
                               "%s: on axis %d, indices of shape %s do not broadcast with shape %s",
                               operation, d, rsti_shape_words(x->rank, indices->shape).text,
                               rsti_shape_words(x->rank, x->shape).text);
        reads &= selection.shape[d] > 0;
    }
    x = rsti_broadcast(operation, x, x->rank, selection.shape);
    selection.shape[axis] = indices->shape[axis];
    selection.picks[axis] = (rsti_pick){indices, 0, RST_MODE_RAISE, reads};
    return rsti_gathered(x, &selection);
}

/* Finishes a selection that has its first dimensions, and picks for the first `used` axes. Those
 * without indices may read only the start of their axis. The other axes follow whole. */
static rst_expr *gather_leading(rst_expr *x, rsti_selection *selection, int used) {
    const char *operation = selection->operation;
    bool reads = true;
    for (int d = 0; d < selection->rank; d++)
        reads &= selection->shape[d] > 0;
    if (rsti_check_rank(operation, selection->rank + x->rank - used))
        return rsti_carry(x->graph, RST_ERROR_LIMIT);
    keep_axes(selection, x, used, x->rank);
    if (!reads)
        return rsti_emptied(operation, x, selection->rank, selection->shape);
    rsti_remap start;
    rsti_remap_start(&start, x);
    for (int axis = 0; axis < used; axis++) {
        if (selection->picks[axis].indices)
            continue;
        start.shape[axis] = selection->shape[axis];
        if (start.shape[axis] > x->shape[axis])
            return rsti_refuse(x, RST_ERROR_INDEX,
                               "%s: on axis %d the indices have length %" PRId64
                               ", and the array only %" PRId64,
                               operation, axis, start.shape[axis], x->shape[axis]);
    }
    return rsti_gathered(rsti_remap_finish(operation, x, &start), selection);
}

rst_expr *rsti_elements_along_axis(rst_expr *x, rst_expr *indices, int axis) {
    static const char operation[] = "scatter_along_axis";
    if (rsti_failed(indices = rsti_indices(operation, x, indices)))
        return indices;
    if (indices->rank > x->rank)
        return rsti_refuse(x, RST_ERROR_INDEX,
                           "%s: the indices have rank %d, and the array only %d", operation,
                           indices->rank, x->rank);
    if (!rsti_find_axis(operation, &axis, indices->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    rsti_selection selection;
    start_selection(&selection, operation, NULL);
    keep_axes(&selection, indices, 0, indices->rank);
    selection.picks[axis] = (rsti_pick){indices, 0, RST_MODE_RAISE, true};
    return gather_leading(x, &selection, indices->rank);
}

/* indices[..., which]. That of a constant is a constant, so that it is checked and simplified. */
static rst_expr *coordinate(rst_expr *indices, int which) {
    if (!rsti_is_constant(indices))
        return rst_index(indices, -1, which);
    int64_t size = RST_DTYPE_SIZE(indices->dtype);
    int64_t width = indices->shape[indices->rank - 1];
    char *column = rsti_allocate(indices->count / width, size);
    if (!column)
        return rsti_exhausted(indices->graph);
    for (int64_t k = 0; k < indices->count / width; k++)
        memcpy(column + k * size, (const char *)indices->array.data + (k * width + which) * size,
               size);
    rst_expr *constant =
        rst_constant(indices->graph, indices->dtype, indices->rank - 1, indices->shape, column);
    free(column);
    return constant;
}

rst_expr *rsti_gathered_nd(const char *operation, rst_expr *x, rst_expr *indices, int batch_dims) {
    if (rsti_failed(x))
        return x;
    if (rsti_failed(indices = rsti_indices(operation, x, indices)))
        return indices;
    if (!indices->rank)
        return rsti_refuse(x, RST_ERROR_AXIS, "%s: the indices need a last axis of coordinates",
                           operation);
    if (batch_dims < 0 || batch_dims >= indices->rank)
        return rsti_refuse(x, RST_ERROR_VALUE, "%s: batch_dims is %d, for indices of rank %d",
                           operation, batch_dims, indices->rank);
    int64_t width = indices->shape[indices->rank - 1];
    if (width > x->rank - batch_dims)
        return rsti_refuse(x, RST_ERROR_INDEX,
                           "%s: %d batch axes and %" PRId64
                           " coordinates are too many for an array of rank %d",
                           operation, batch_dims, width, x->rank);
    if (!width && !batch_dims)
        return x;
    rsti_selection selection;
    start_selection(&selection, operation, NULL);
    keep_axes(&selection, indices, 0, indices->rank - 1);
    for (int d = batch_dims; d < selection.rank && !width; d++)
        selection.shape[d] = 1;
    for (int k = 0; k < width; k++) {
        rst_expr *column = coordinate(indices, k);
        if (rsti_failed(column))
            return column;
        selection.picks[batch_dims + k] = (rsti_pick){column, 0, RST_MODE_RAISE, true};
    }
    return gather_leading(x, &selection, batch_dims + (int)width);
}

rst_expr *rst_gather_nd(rst_expr *x, rst_expr *indices, int batch_dims) {
    return rsti_gathered_nd("gather_nd", x, indices, batch_dims);
}
