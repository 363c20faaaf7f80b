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

static rst_status check_op(const char *operation, const rst_expr *view, rst_op op) {
    static const char *const names[] = {"set", "add", "multiply", "min", "max"};
    if ((unsigned)op > RST_OP_MAX)
        return rsti_fail(RST_ERROR_VALUE, "%s: %d is no op", operation, (int)op);
    if (op != RST_OP_SET && !can_combine(view->dtype, op))
        return rsti_fail(RST_ERROR_TYPE, "%s: there is no '%s' for %s", operation, names[op],
                         rsti_type_words(view->graph, view->dtype).text);
    return RST_OK;
}

static void visit_later(rst_expr *node, size_t walk, rst_expr **pending) {
    if (node->walk == walk)
        return;
    node->walk = walk;
    node->pending = *pending;
    *pending = node;
}

/* Whether `view` reads `x`, and apart from constants and indices nothing else. The elements that it
 * selects must be the same or apart, which joined parts of elements need not be. */
static bool is_view_of(rst_expr *view, const rst_expr *x) {
    size_t walk = ++x->graph->tables->walks;
    rst_expr *pending = NULL;
    unsigned kinds = 0;
    visit_later(view, walk, &pending);
    while (pending) {
        rst_expr *node = pending;
        pending = node->pending;
        if (node == x || rsti_is_constant(node))
            continue;
        if (node->kind == RSTI_NODE_ARRAY || node->kind == RSTI_NODE_ASSIGN ||
            node->kind > RSTI_NODE_PART)
            return false;
        kinds |= 1U << node->kind;
        if (node->operand)
            visit_later(node->operand, walk, &pending);
        for (size_t k = 0; node->kind == RSTI_NODE_JOIN && k < node->join.count; k++)
            visit_later(node->join.parts[k], walk, &pending);
    }
    return x->walk == walk && !(kinds >> RSTI_NODE_JOIN & kinds >> RSTI_NODE_PART & 1);
}

/* As in NumPy, values may have more axes than the view, if those come first and have length 1. */
static rst_expr *spread(const char *operation, rst_expr *values, const rst_expr *view) {
    int extra = 0;
    while (values->rank - extra > view->rank && values->shape[extra] == 1)
        extra++;
    if (values->rank - extra == view->rank)
        values = rsti_reshaped(operation, values, view->rank, values->shape + extra);
    return rsti_broadcast(operation, values, view->rank, view->shape);
}

/* One of Python's numbers takes the view's dtype, if arithmetic would give it that. */
static rst_expr *adapt(const char *operation, rst_expr *values, const rst_expr *view) {
    bool adapts = values->weak && rsti_type_of(view->dtype) < RST_TYPE_COUNT &&
                  rsti_common_dtype(view, values) == (view->dtype & ~RST_SWAPPED);
    return adapts ? rsti_converted(operation, values, view->dtype) : values;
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
    if (rsti_failed(values = adapt(operation, values, view)))
        return values;
    if (values->dtype != view->dtype)
        return rsti_refuse(
            x, RST_ERROR_TYPE,
            "%s: the values are %s, but the array is %s, and nothing is converted: use astype",
            operation, rsti_type_words(x->graph, values->dtype).text,
            rsti_type_words(x->graph, view->dtype).text);
    rst_status status = check_op(operation, view, op);
    if (status)
        return rsti_carry(x->graph, status);
    if (rsti_failed(values = spread(operation, values, view)))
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
