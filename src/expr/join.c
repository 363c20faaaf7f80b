/* Joining arrays along an axis, and splitting one. */
#include "expr/build.h"

#include "base/checked.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* With no part there is no graph to own the error. Nothing writes to an error. */
static rst_expr no_parts = {
    .kind = RSTI_NODE_ERROR,
    .rank = -1,
    .error = {RST_ERROR_VALUE, "concatenate and stack need at least one array"},
};

/* The first part, if none has failed and all have one graph and dtype. */
static rst_expr *first_of_parts(const char *operation, size_t count, rst_expr *const *parts) {
    if (!count || !parts)
        return &no_parts;
    for (size_t k = 0; k < count; k++) {
        rst_expr *part = rsti_beside(operation, parts[0], parts[k]);
        if (rsti_failed(part))
            return part;
    }
    for (size_t k = 1; k < count; k++)
        if (parts[k]->dtype != parts[0]->dtype)
            return rsti_refuse(
                parts[0], RST_ERROR_TYPE,
                "%s: array %zu is %s, but array 0 is %s, and nothing is converted: use astype",
                operation, k, rsti_type_words(parts[0]->graph, parts[k]->dtype).text,
                rsti_type_words(parts[0]->graph, parts[0]->dtype).text);
    return parts[0];
}

static bool agree_apart_from(const rst_expr *a, const rst_expr *b, int axis) {
    for (int d = 0; d < a->rank && a->rank == b->rank; d++)
        if (d != axis && a->shape[d] != b->shape[d])
            return false;
    return a->rank == b->rank;
}

rst_expr *rsti_joined(const char *operation, size_t count, rst_expr *const *parts, int axis) {
    rst_expr *first = first_of_parts(operation, count, parts);
    if (rsti_failed(first))
        return first;
    if (!rsti_find_axis(operation, &axis, first->rank))
        return rsti_carry(first->graph, RST_ERROR_AXIS);
    int64_t shape[RST_MAX_RANK];
    memcpy(shape, first->shape, first->rank * sizeof *shape);
    for (size_t k = 1; k < count; k++) {
        if (!agree_apart_from(first, parts[k], axis))
            return rsti_refuse(first, RST_ERROR_VALUE,
                               "%s: array %zu has shape %s and array 0 has %s, but only axis %d "
                               "may differ",
                               operation, k, rsti_shape_words(parts[k]->rank, parts[k]->shape).text,
                               rsti_shape_words(first->rank, first->shape).text, axis);
        if (__builtin_add_overflow(shape[axis], parts[k]->shape[axis], &shape[axis]))
            return rsti_refuse(first, RST_ERROR_LIMIT, "%s: the length of axis %d overflows",
                               operation, axis);
    }
    if (count == 1)
        return first;
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_JOIN, first, first->rank, shape);
    draft.operand = NULL;
    draft.join = (rsti_join){.axis = axis, .count = count, .parts = parts};
    rst_expr *joined;
    return rsti_join_evenly(&draft, operation, &joined) ? joined : rsti_add_node(operation, &draft);
}

/* Joins the parts along a new axis, or flattened. */
static rst_expr *join_reshaped(const char *operation, size_t count, rst_expr *const *parts,
                               int axis) {
    rst_expr **reshaped = rsti_allocate(count, sizeof *reshaped);
    if (!reshaped)
        return rsti_exhausted(parts[0]->graph);
    for (size_t k = 0; k < count; k++)
        reshaped[k] = axis == RST_FLAT ? rsti_flattened(parts[k]) : rst_new_axis(parts[k], axis);
    rst_expr *joined = rsti_joined(operation, count, reshaped, axis == RST_FLAT ? 0 : axis);
    free(reshaped);
    return joined;
}

rst_expr *rst_concatenate(size_t count, rst_expr *const *parts, int axis) {
    if (axis != RST_FLAT)
        return rsti_joined("concatenate", count, parts, axis);
    rst_expr *first = first_of_parts("concatenate", count, parts);
    return rsti_failed(first) ? first : join_reshaped("concatenate", count, parts, RST_FLAT);
}

rst_expr *rst_stack(size_t count, rst_expr *const *parts, int axis) {
    rst_expr *first = first_of_parts("stack", count, parts);
    if (rsti_failed(first))
        return first;
    if (rsti_check_rank("stack", first->rank + 1))
        return rsti_carry(first->graph, RST_ERROR_LIMIT);
    if (!rsti_find_axis("stack", &axis, first->rank + 1))
        return rsti_carry(first->graph, RST_ERROR_AXIS);
    for (size_t k = 1; k < count; k++)
        if (!agree_apart_from(first, parts[k], -1))
            return rsti_refuse(first, RST_ERROR_VALUE,
                               "stack: array %zu has shape %s, but array 0 has %s", k,
                               rsti_shape_words(parts[k]->rank, parts[k]->shape).text,
                               rsti_shape_words(first->rank, first->shape).text);
    return join_reshaped("stack", count, parts, axis);
}

/* `x`, if it can be split so. */
static rst_expr *splittable(rst_expr *x, int *axis, size_t count, const int64_t *cuts) {
    if (rsti_failed(x))
        return x;
    if (!rsti_find_axis("split", axis, x->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    if (!count || (!cuts && (uint64_t)x->shape[*axis] % count))
        return rsti_refuse(x, RST_ERROR_VALUE,
                           "split: axis %d of length %" PRId64 " does not make %zu equal parts",
                           *axis, x->shape[*axis], count);
    return x;
}

rst_status rst_split(rst_expr *x, int axis, size_t count, const int64_t *cuts, rst_expr **parts) {
    if (count && !parts)
        return rsti_fail(RST_ERROR_VALUE, "split: the list of parts is NULL");
    rst_expr *latest = splittable(x, &axis, count, cuts);
    int64_t start = 0;
    for (size_t k = 0; k < count && !rsti_failed(latest); k++) {
        int64_t stop = x->shape[axis];
        if (k + 1 < count)
            stop = cuts ? rsti_max(cuts[k], RST_NONE + 1) : start + stop / (int64_t)count;
        latest = parts[k] = rst_slice(x, axis, start, stop, 1);
        start = stop;
    }
    for (size_t k = 0; k < count && rsti_failed(latest); k++)
        parts[k] = latest;
    return rst_expr_status(latest);
}
