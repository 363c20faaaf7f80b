/* Following the inputs through a graph, to the results and into arithmetic. */
#include "core.h"

#include "expr/build.h"

rst_expr **rstpy_nodes_by_age(rst_graph *graph) {
    rst_expr **nodes = rsti_arena_take(&graph->arena, graph->n_nodes, sizeof *nodes);
    if (!nodes)
        return NULL;
    memset(nodes, 0, graph->n_nodes * sizeof *nodes);
    for (size_t k = 0; k < graph->n_inputs; k++)
        nodes[graph->inputs[k]->id] = graph->inputs[k];
    const rsti_table *table = &graph->tables->nodes;
    for (size_t k = 0; k < table->n_buckets; k++) {
        for (rsti_entry *entry = table->buckets[k]; entry; entry = entry->next) {
            rst_expr *x = (rst_expr *)((char *)entry - offsetof(rst_expr, entry));
            nodes[x->id] = x;
        }
    }
    return nodes;
}

typedef struct origin {
    int64_t input;    /* that the node takes its library from, or -1 */
    bool has_integer; /* its elements include one of Python's integers, as a plain int64 */
} origin;

static bool is_foreign(const rstpy_call *call, int64_t input) {
    return input >= 0 && rstpy_layout_at(call, (size_t)input)[RSTPY_LIBRARY] != RSTPY_NUMPY;
}

/* The first input of a text decides, or the first operand of a lazy array. But in arithmetic,
 * NumPy's arrays give way to others. */
static void merge(const rstpy_graph *graph, origin *to, origin from, bool computes) {
    const rstpy_call *call = graph->call;
    bool is_first = to->input < 0 || (graph->is_text && from.input >= 0 && from.input < to->input);
    if (computes && is_foreign(call, to->input) != is_foreign(call, from.input))
        is_first = is_foreign(call, from.input);
    to->input = is_first ? from.input : to->input;
    to->has_integer |= from.has_integer;
}

static origin origin_of(const rstpy_graph *graph, const rst_expr *x, const origin *origins) {
    if (x->kind == RSTI_NODE_ARRAY && !x->array.data) {
        int64_t role = rstpy_layout_at(graph->call, x->array.input)[RSTPY_ROLE];
        return (origin){role == RSTPY_ARRAY ? (int64_t)x->array.input : -1, role == RSTPY_INTEGER};
    }
    origin found = {-1, false};
    rst_expr *const *sources;
    size_t count = rsti_sources(x, &sources);
    for (size_t k = 0; k < count; k++)
        merge(graph, &found, origins[sources[k]->id], x->kind == RSTI_NODE_COMPUTE);
    if (x->kind == RSTI_NODE_ASSIGN)
        merge(graph, &found, origins[x->assign.values->id], false);
    return found;
}

static int64_t first_foreign(const rstpy_graph *graph) {
    for (int64_t k = 0; k < (int64_t)graph->n_inputs; k++)
        if (is_foreign(graph->call, k))
            return k;
    return -1;
}

int rstpy_trace(const rstpy_graph *graph, int64_t *sources, bool *strong) {
    size_t n_nodes = graph->graph->n_nodes;
    rst_expr **nodes = rstpy_nodes_by_age(graph->graph);
    origin *origins = nodes ? PyMem_Malloc(n_nodes * sizeof *origins) : NULL;
    if (!origins) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t id = 0; id < n_nodes; id++) {
        origins[id] = nodes[id] ? origin_of(graph, nodes[id], origins) : (origin){-1, false};
        *strong |= origins[id].has_integer && nodes[id]->kind == RSTI_NODE_COMPUTE;
    }
    int64_t otherwise = first_foreign(graph); /* for a result such as zeros_like(x) */
    for (size_t k = 0; k < graph->n_results; k++) {
        int64_t input = origins[graph->results[k]->id].input;
        sources[k] = input < 0 ? otherwise : input;
    }
    PyMem_Free(origins);
    return 0;
}
