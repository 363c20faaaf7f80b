/* Expressions that carry an error, and the checks of arguments that all operations share. */
#include "expr/build.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

rst_expr *rsti_exhausted(rst_graph *graph) {
    graph->tables->exhausted = true;
    return NULL;
}

rst_expr *rsti_carry(rst_graph *graph, rst_status status) {
    const char *message = rst_last_error();
    size_t bytes = strlen(message) + 1;
    rst_expr *x = rsti_arena_take(&graph->arena, 1, sizeof *x + bytes);
    if (!x)
        return rsti_exhausted(graph);
    *x = (rst_expr){.kind = RSTI_NODE_ERROR, .rank = -1, .graph = graph};
    x->error.status = status;
    x->error.message = memcpy(x + 1, message, bytes);
    return x;
}

rst_expr *rsti_refuse(const rst_expr *x, rst_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    rsti_vfail(status, format, arguments);
    va_end(arguments);
    return rsti_carry(x->graph, status);
}

rst_status rst_expr_status(const rst_expr *expr) {
    if (!expr)
        return rsti_fail(RST_ERROR_MEMORY, "out of host memory while building an expression");
    if (expr->kind == RSTI_NODE_ERROR)
        return rsti_fail(expr->error.status, "%s", expr->error.message);
    return RST_OK;
}

rsti_words rsti_shape_words(int rank, const int64_t *shape) {
    enum { ROOM_TO_END = 32 };
    rsti_words words = {"("};
    size_t used = 1;
    int d = 0;
    for (; d < rank && used < sizeof words.text - ROOM_TO_END; d++)
        used += snprintf(words.text + used, sizeof words.text - used, "%s%" PRId64, d ? ", " : "",
                         shape[d]);
    const char *end = rank == 1 ? ",)" : ")";
    (void)snprintf(words.text + used, sizeof words.text - used, "%s", d < rank ? ", ...)" : end);
    return words;
}

rsti_words rsti_dtype_words(rst_dtype dtype) {
    rsti_words words;
    size_t used = strlen(rst_dtype_name(dtype, words.text));
    if (RST_DTYPE_TAG(dtype))
        (void)snprintf(words.text + used, sizeof words.text - used, " (variant %u)",
                       RST_DTYPE_TAG(dtype));
    return words;
}

rst_status rsti_check_rank(const char *operation, int64_t rank) {
    if (rank < 0)
        return rsti_fail(RST_ERROR_VALUE, "%s: rank %" PRId64 " is negative", operation, rank);
    if (rank > RST_MAX_RANK)
        return rsti_fail(RST_ERROR_LIMIT, "%s: rank %" PRId64 " is above the limit of %d",
                         operation, rank, RST_MAX_RANK);
    return RST_OK;
}

rst_status rsti_check_list(const char *operation, const char *what, int64_t count,
                           const void *items) {
    if (count < 0)
        return rsti_fail(RST_ERROR_VALUE, "%s: the count of %s is %" PRId64, operation, what,
                         count);
    if (count && !items)
        return rsti_fail(RST_ERROR_VALUE, "%s: the list of %s is NULL", operation, what);
    return RST_OK;
}

rst_status rsti_check_shape(const char *operation, int rank, const int64_t *shape) {
    rst_status status = rsti_check_rank(operation, rank);
    if (status || (status = rsti_check_list(operation, "extents", rank, shape)))
        return status;
    for (int d = 0; d < rank; d++)
        if (shape[d] < 0)
            return rsti_fail(RST_ERROR_VALUE, "%s: axis %d of shape %s is negative", operation, d,
                             rsti_shape_words(rank, shape).text);
    return RST_OK;
}

bool rsti_find_axis(const char *operation, int *axis, int rank) {
    if (*axis < -rank || *axis >= rank) {
        rsti_fail(RST_ERROR_AXIS, "%s: there is no axis %d in an array of rank %d", operation,
                  *axis, rank);
        return false;
    }
    if (*axis < 0)
        *axis += rank;
    return true;
}

rst_status rsti_axis_set(const char *operation, int count, const int *axes, int rank,
                         uint64_t *set) {
    *set = axes ? 0 : (UINT64_C(1) << rank) - 1;
    if (!axes)
        return RST_OK;
    if (rsti_check_list(operation, "axes", count, axes))
        return RST_ERROR_VALUE;
    int repeated = -1;
    for (int k = 0; k < count; k++) {
        int axis = axes[k];
        if (!rsti_find_axis(operation, &axis, rank))
            return RST_ERROR_AXIS;
        if (*set >> axis & 1)
            repeated = axis;
        *set |= UINT64_C(1) << axis;
    }
    if (repeated >= 0)
        return rsti_fail(RST_ERROR_VALUE, "%s: axis %d is given twice", operation, repeated);
    return RST_OK;
}

rst_expr *rsti_beside(const char *operation, const rst_expr *x, rst_expr *other) {
    if (rsti_failed(other) || other->graph == x->graph)
        return other;
    return rsti_refuse(x, RST_ERROR_VALUE, "%s: the operands belong to different graphs",
                       operation);
}
