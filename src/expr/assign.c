/* Assignments through a view. */
#include "expr/build.h"

static bool can_combine(rst_dtype dtype, rst_op op) {
    int64_t size = RST_DTYPE_SIZE(dtype);
    switch (RST_DTYPE_KIND(dtype)) {
    case RST_KIND_INT:
    case RST_KIND_UINT:
    case RST_KIND_BFLOAT:
    case RST_KIND_FLOAT:
        return size <= 8;
    case RST_KIND_COMPLEX:
        return (size == 8 || size == 16) && (op == RST_OP_ADD || op == RST_OP_MULTIPLY);
    default:
        return false;
    }
}

static rst_status check_op(const char *operation, rst_dtype dtype, rst_op op) {
    static const char *const names[] = {"set", "add", "multiply", "min", "max"};
    if ((unsigned)op > RST_OP_MAX)
        return rsti_fail(RST_ERROR_VALUE, "%s: %d is no op", operation, (int)op);
    if (op != RST_OP_SET && !can_combine(dtype, op))
        return rsti_fail(RST_ERROR_TYPE, "%s: there is no '%s' for %s", operation, names[op],
                         rsti_dtype_words(dtype).text);
    return RST_OK;
}

static void visit_later(rst_expr *node, size_t walk, rst_expr **pending) {
    if (node->walk == walk)
        return;
    node->walk = walk;
    node->pending = *pending;
    *pending = node;
}

/* Whether `view` reads `x`, and apart from constants and indices nothing else. */
static bool is_view_of(rst_expr *view, const rst_expr *x) {
    size_t walk = ++x->graph->tables->walks;
    rst_expr *pending = NULL;
    visit_later(view, walk, &pending);
    while (pending) {
        rst_expr *node = pending;
        pending = node->pending;
        if (node == x || rsti_is_constant(node))
            continue;
        if (node->kind == RSTI_NODE_ARRAY || node->kind == RSTI_NODE_ASSIGN)
            return false;
        if (node->operand)
            visit_later(node->operand, walk, &pending);
        for (size_t k = 0; node->kind == RSTI_NODE_JOIN && k < node->join.count; k++)
            visit_later(node->join.parts[k], walk, &pending);
    }
    return x->walk == walk;
}

static rst_expr *assigned(const char *operation, rst_expr *x, rst_expr *view, rst_expr *values,
                          rst_op op) {
    if (rsti_failed(view = rsti_beside(operation, x, view)))
        return view;
    if (rsti_failed(values = rsti_beside(operation, x, values)))
        return values;
    if (!is_view_of(view, x))
        return rsti_refuse(x, RST_ERROR_VALUE,
                           "%s: the view must be a chain of reading operations on the array that "
                           "is assigned to, and on no other",
                           operation);
    if (values->dtype != x->dtype)
        return rsti_refuse(x, RST_ERROR_TYPE,
                           "%s: the values are %s, but the array is %s, and nothing is converted",
                           operation, rsti_dtype_words(values->dtype).text,
                           rsti_dtype_words(x->dtype).text);
    rst_status status = check_op(operation, x->dtype, op);
    if (status)
        return rsti_carry(x->graph, status);
    if (rsti_failed(values = rsti_broadcast(operation, values, view->rank, view->shape)))
        return values;
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_ASSIGN, x, x->rank, x->shape);
    draft.assign = (rsti_assign){view, values, op};
    return rsti_add_node(operation, &draft);
}

rst_expr *rst_assign(rst_expr *x, rst_expr *view, rst_expr *values, rst_op op) {
    return rsti_failed(x) ? x : assigned("assign", x, view, values, op);
}

rst_expr *rst_scatter_along_axis(rst_expr *x, rst_expr *indices, rst_expr *values, int axis,
                                 rst_op op) {
    if (rsti_failed(x))
        return x;
    return assigned("scatter_along_axis", x, rsti_elements_along_axis(x, indices, axis), values,
                    op);
}
