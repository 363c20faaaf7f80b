/* Gradients of index operations, assignments and conversions, in reverse mode.
 *
 * The gradient of a chain of reads is assign(zeros, chain(zeros), g, 'add'). Sums are kept in at
 * least float32, as PyTorch's are. Expressions may fail, and pass their error on as usual. */
#include "core.h"

#include "expr/build.h"

typedef struct fact {
    bool depends; /* on a wanted input, with a gradient */
    bool has_gradient;
    size_t uses;
    rst_expr *gradient; /* of the loss with respect to the node, so far */
    rst_expr *copy;     /* in the latest rebuilding */
    size_t rebuilding;
} fact;

typedef struct pass {
    rst_expr **nodes;
    fact *facts;
    size_t rebuildings;
} pass;

static bool is_inexact(rst_dtype dtype) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    return kind == RST_KIND_FLOAT || kind == RST_KIND_BFLOAT || kind == RST_KIND_COMPLEX ||
           kind == RST_KIND_FLOAT8_E4M3FN || kind == RST_KIND_FLOAT8_E5M2;
}

static rst_dtype sum_dtype(const rst_expr *x) {
    return RST_DTYPE_SIZE(x->dtype) < 4 ? RST_F32 : x->dtype;
}

static rst_expr *zero(rst_graph *graph, rst_dtype dtype) {
    static const char bytes[16];
    return rst_constant(graph, dtype, 0, NULL, bytes);
}

static rst_expr *zeros_like(const rst_expr *x, rst_dtype dtype) {
    return rst_broadcast(zero(x->graph, dtype), x->rank, x->shape);
}

static void contribute(pass *p, const rst_expr *x, rst_expr *part) {
    fact *known = &p->facts[x->id];
    if (!known->depends)
        return;
    if (RST_DTYPE_KIND(x->dtype) != RST_KIND_COMPLEX)
        part = rst_real(part);
    part = rst_cast(part, sum_dtype(x));
    known->gradient =
        known->has_gradient ? rst_binary(RST_BINARY_ADD, known->gradient, part) : part;
    known->has_gradient = true;
}

static rst_expr *refuse(const rst_expr *x, const char *what) {
    return rsti_refuse(x, RST_ERROR_TYPE,
                       "restride has no gradient for %s: do that step in PyTorch, or detach its "
                       "inputs",
                       what);
}

static rst_expr *copy_join(pass *p, rst_expr *x) {
    rst_expr **parts = rsti_arena_take(&x->graph->arena, x->join.count, sizeof *parts);
    if (!parts)
        return NULL;
    for (size_t k = 0; k < x->join.count; k++)
        parts[k] = p->facts[x->join.parts[k]->id].copy;
    return rst_concatenate(x->join.count, parts, x->join.axis);
}

/* Whatever is no part of the array that is read becomes zeros. */
static rst_expr *copy_node(pass *p, rst_expr *x, const rst_expr *base) {
    if (x->kind == RSTI_NODE_ARRAY)
        return rst_broadcast(rsti_fill_value(base, NULL), x->rank, x->shape);
    if (x->kind == RSTI_NODE_JOIN)
        return copy_join(p, x);
    if (x->kind != RSTI_NODE_REMAP && x->kind != RSTI_NODE_RESHAPE && x->kind != RSTI_NODE_GATHER)
        return refuse(x, "a view of part of each element");
    rst_expr draft = *x;
    draft.dtype = base->dtype;
    draft.operand = p->facts[x->operand->id].copy;
    if (rsti_failed(draft.operand))
        return draft.operand;
    if (x->kind == RSTI_NODE_GATHER && x->gather.fill &&
        rsti_failed(draft.gather.fill = rsti_fill_value(base, NULL)))
        return draft.gather.fill;
    return rsti_add_node("gradient", &draft);
}

/* The reads that lead from `bottom` to `top`, done on `base` instead. */
static rst_expr *rebuilt(pass *p, const rst_expr *top, const rst_expr *bottom, rst_expr *base) {
    if (rsti_failed(base))
        return base;
    size_t number = ++p->rebuildings, id = top->id, pending = 1;
    for (p->facts[id].rebuilding = number;; id--) {
        if (p->facts[id].rebuilding != number)
            continue;
        rst_expr *const *sources;
        size_t count = id == bottom->id ? 0 : rsti_sources(p->nodes[id], &sources);
        for (size_t k = 0; k < count; k++) {
            pending += p->facts[sources[k]->id].rebuilding != number;
            p->facts[sources[k]->id].rebuilding = number;
        }
        if (--pending == 0)
            break;
    }
    for (; id <= top->id; id++)
        if (p->facts[id].rebuilding == number)
            p->facts[id].copy = id == bottom->id ? base : copy_node(p, p->nodes[id], base);
    return p->facts[top->id].copy;
}

static bool is_read(const rst_expr *x) {
    return x->kind == RSTI_NODE_REMAP || x->kind == RSTI_NODE_RESHAPE ||
           x->kind == RSTI_NODE_GATHER;
}

static void through_reads(pass *p, const rst_expr *x, rst_expr *g) {
    const rst_expr *bottom = x->operand;
    while (is_read(bottom) && p->facts[bottom->id].uses == 1)
        bottom = bottom->operand;
    rst_expr *zeros = zeros_like(bottom, sum_dtype(x));
    contribute(p, bottom,
               x->count ? rst_assign(zeros, rebuilt(p, x, bottom, zeros), g, RST_OP_ADD) : zeros);
}

/* Of the values that are set at one position, only the last has an effect. */
static rst_expr *where_last(pass *p, const rst_expr *x, rst_expr *g) {
    const rst_expr *view = x->assign.view;
    rst_expr *turns =
        rst_reshape(rst_arange(x->graph, 1, view->count + 1, 1), view->rank, view->shape);
    rst_expr *zeros = zeros_like(x, RST_I64);
    rst_expr *last = rst_assign(zeros, rebuilt(p, view, x->operand, zeros), turns, RST_OP_SET);
    return rst_where(rst_binary(RST_BINARY_EQUAL, rebuilt(p, view, x->operand, last), turns), g,
                     zero(x->graph, sum_dtype(x)));
}

static void through_assignment(pass *p, const rst_expr *x, rst_expr *g) {
    const rsti_assign *assign = &x->assign;
    if (assign->op != RST_OP_SET && assign->op != RST_OP_ADD)
        g = refuse(x, "an assignment with multiply, min or max");
    rst_expr *selected = rebuilt(p, assign->view, x->operand, g);
    bool sets = assign->op == RST_OP_SET;
    contribute(p, x->operand,
               sets ? rst_assign(g, selected, zero(x->graph, sum_dtype(x)), RST_OP_SET) : g);
    if (p->facts[assign->values->id].depends)
        contribute(p, assign->values, sets ? where_last(p, x, selected) : selected);
}

static const char *name_of(const rst_expr *x) {
    static const char *const names[RST_DO_COUNT] = {
        [RST_DO_SELECT] = "where",
        [RST_DO_REAL] = "real",
        [RST_DO_IMAG] = "imag",
        [RST_DO_NEGATE] = "negation",
        [RST_DO_ABS] = "abs",
        [RST_DO_CONJ] = "conj",
        [RST_DO_RINT] = "rounding",
        [RST_DO_FLOOR] = "floor",
        [RST_DO_CEIL] = "ceil",
        [RST_DO_ADD] = "addition",
        [RST_DO_SUBTRACT] = "subtraction",
        [RST_DO_MULTIPLY] = "multiplication",
        [RST_DO_DIVIDE] = "division",
        [RST_DO_MINIMUM] = "minimum",
        [RST_DO_MAXIMUM] = "maximum",
    };
    const char *name = x->kind == RSTI_NODE_COMPUTE ? names[x->compute.action] : NULL;
    return name ? name : "view(), .real or .imag";
}

static void pass_back(pass *p, const rst_expr *x, rst_expr *g) {
    rst_expr *const *sources;
    size_t count = rsti_sources(x, &sources);
    if (is_read(x)) {
        through_reads(p, x, g);
    } else if (x->kind == RSTI_NODE_ASSIGN) {
        through_assignment(p, x, g);
    } else if (x->kind == RSTI_NODE_JOIN) {
        const int64_t *starts = x->join.starts;
        for (size_t k = 0; k < count; k++)
            contribute(p, sources[k], rst_slice(g, x->join.axis, starts[k], starts[k + 1], 1));
    } else if (count) {
        bool converts = x->kind == RSTI_NODE_COMPUTE && x->compute.action == RST_DO_CONVERT;
        for (size_t k = 0; k < count; k++)
            contribute(p, sources[k], converts ? g : refuse(x, name_of(x)));
    }
}

static void note_use(pass *p, const rst_expr *x, const rst_expr *source) {
    p->facts[source->id].uses++;
    p->facts[x->id].depends |= p->facts[source->id].depends && is_inexact(x->dtype);
}

rst_status rstpy_differentiate(rstpy_graph *graph, rst_expr *const *gradients, size_t n_wanted,
                               rst_expr **wanted) {
    size_t n_nodes = graph->graph->n_nodes;
    pass p = {rstpy_nodes_by_age(graph->graph), rsti_allocate(n_nodes, sizeof(fact)), 0};
    if (!p.nodes || !p.facts) {
        free(p.facts);
        return RST_ERROR_MEMORY;
    }
    for (size_t k = 0; k < n_wanted; k++)
        p.facts[wanted[k]->id].depends = true;
    for (size_t id = 0; id < n_nodes; id++) {
        const rst_expr *x = p.nodes[id];
        rst_expr *const *sources;
        size_t count = x ? rsti_sources(x, &sources) : 0;
        for (size_t k = 0; k < count; k++)
            note_use(&p, x, sources[k]);
        if (x && x->kind == RSTI_NODE_ASSIGN)
            note_use(&p, x, x->assign.values);
    }
    for (size_t k = 0; k < graph->n_results; k++)
        contribute(&p, graph->results[k], gradients[k]);
    for (size_t id = n_nodes; id-- > 0;)
        if (p.facts[id].has_gradient)
            pass_back(&p, p.nodes[id], p.facts[id].gradient);
    rst_status status = RST_OK;
    for (size_t k = 0; k < n_wanted && status == RST_OK; k++) {
        const fact *known = &p.facts[wanted[k]->id];
        rst_dtype dtype = wanted[k]->dtype;
        wanted[k] =
            known->has_gradient ? rst_cast(known->gradient, dtype) : zeros_like(wanted[k], dtype);
        status = rst_expr_status(wanted[k]);
    }
    free(p.facts);
    graph->results = wanted;
    graph->n_results = n_wanted;
    graph->is_sequence = true;
    return status;
}
