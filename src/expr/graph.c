/* Graphs, their inputs and constants, and the names that text knows them by. */
#include "expr/build.h"

#include "base/layout.h"

#include <stdlib.h>
#include <string.h>

/* A chain of half a dozen steps needs no allocation but this. */
typedef struct first_block {
    rst_graph graph;
    struct rsti_graph_tables tables;
    _Alignas(16) char memory[3840];
} first_block;

typedef struct binding {
    rsti_entry entry;
    rst_expr *expr;
    rst_expr *const *items; /* a list's; otherwise NULL */
    size_t count;
    bool is_tuple;
    size_t length;
    char name[];
} binding;

rst_graph *rst_graph_new(void) {
    first_block *block = rsti_reallocate(NULL, 1, sizeof *block);
    if (!block)
        return NULL;
    block->tables = (struct rsti_graph_tables){.references = 1};
    block->graph = (rst_graph){
        .arena = {.next = block->memory, .end = block->memory + sizeof block->memory},
        .tables = &block->tables,
    };
    return &block->graph;
}

rst_graph *rsti_graph_retain(rst_graph *graph) {
    atomic_fetch_add_explicit(&graph->tables->references, 1, memory_order_relaxed);
    return graph;
}

void rst_graph_free(rst_graph *graph) {
    if (!graph || atomic_fetch_sub(&graph->tables->references, 1) > 1)
        return;
    rsti_arena_free(&graph->arena);
    free(graph);
}

static binding *find_binding(const rst_graph *graph, const char *name, size_t length) {
    uint64_t hash = rsti_hash_bytes(0, name, length);
    for (rsti_entry *entry = rsti_table_bucket(&graph->tables->names, hash); entry;
         entry = entry->next) {
        binding *found = (binding *)entry;
        if (found->length == length && !memcmp(found->name, name, length))
            return found;
    }
    return NULL;
}

bool rsti_find_name(const rst_graph *graph, const char *name, size_t length, rst_expr **x) {
    const binding *found = find_binding(graph, name, length);
    *x = found ? found->expr : NULL;
    return found && !found->items;
}

bool rsti_find_list(const rst_graph *graph, const char *name, size_t length, size_t *count,
                    rst_expr *const **items, bool *is_tuple) {
    const binding *found = find_binding(graph, name, length);
    *is_tuple = found && found->is_tuple;
    *count = found ? found->count : 0;
    *items = found ? found->items : NULL;
    return *items;
}

/* A name that refers to an error passes it on to text, and is free to be given again. */
static rst_status claim_name(const char *operation, rst_graph *graph, const char *name,
                             binding **claimed) {
    size_t length = strlen(name);
    binding *found = *claimed = find_binding(graph, name, length);
    if (found && (found->items || !rsti_failed(found->expr)))
        return rsti_fail(RST_ERROR_VALUE, "%s: the name '%s' is taken", operation, name);
    if (found)
        return RST_OK;
    binding *added = *claimed = rsti_arena_take(&graph->arena, 1, sizeof *added + length + 1);
    if (added) {
        *added = (binding){.entry.hash = rsti_hash_bytes(0, name, length), .length = length};
        memcpy(added->name, name, length + 1);
        if (rsti_table_insert(&graph->tables->names, &graph->arena, &added->entry))
            return RST_OK;
    }
    rsti_exhausted(graph);
    return RST_ERROR_MEMORY;
}

rst_expr *rst_define(rst_expr *expr, const char *name) {
    if (!expr || !expr->graph)
        return expr;
    binding *claimed;
    rst_status status = name ? claim_name("define", expr->graph, name, &claimed)
                             : rsti_fail(RST_ERROR_VALUE, "define: the name is NULL");
    if (name && !status)
        claimed->expr = expr;
    return status && !rsti_failed(expr) ? rsti_carry(expr->graph, status) : expr;
}

rst_status rst_define_list(rst_graph *graph, const char *name, size_t count, rst_expr *const *exprs,
                           int is_tuple) {
    if (!graph)
        return rst_expr_status(NULL);
    if (!name || (count && !exprs))
        return rsti_fail(RST_ERROR_VALUE, "define_list: the %s is NULL", name ? "list" : "name");
    for (size_t k = 0; k < count; k++) {
        if (rsti_failed(exprs[k]))
            return rst_expr_status(exprs[k]);
        if (exprs[k]->graph != graph)
            return rsti_fail(RST_ERROR_VALUE, "define_list: array %zu belongs to another graph", k);
    }
    rst_expr *const *items = rsti_arena_copy(&graph->arena, exprs, count, sizeof *exprs);
    if (!items)
        return rst_expr_status(rsti_exhausted(graph));
    binding *claimed;
    rst_status status = claim_name("define_list", graph, name, &claimed);
    if (status == RST_OK) {
        claimed->items = items;
        claimed->count = count;
        claimed->is_tuple = is_tuple;
    }
    return status;
}

static rst_status draft_array(const char *operation, rst_expr *draft, rst_graph *graph,
                              rst_dtype dtype, int rank, const int64_t *shape) {
    *draft = (rst_expr){
        .kind = RSTI_NODE_ARRAY, .graph = graph, .dtype = dtype, .rank = rank, .shape = shape};
    rst_status status = rsti_check_dtype(operation, dtype);
    return status ? status : rsti_check_shape(operation, rank, shape);
}

static bool make_room_for_input(rst_graph *graph) {
    if (graph->n_inputs < graph->tables->input_capacity)
        return true;
    size_t capacity = 2 * graph->n_inputs + 4;
    rst_expr **inputs = rsti_arena_take(&graph->arena, capacity, sizeof *inputs);
    if (!inputs)
        return false;
    for (size_t k = 0; k < graph->n_inputs; k++)
        inputs[k] = graph->inputs[k];
    graph->inputs = inputs;
    graph->tables->input_capacity = capacity;
    return true;
}

static rst_expr *add_input(rst_graph *graph, const char *name, rst_dtype dtype, int rank,
                           const int64_t *shape, const int64_t *strides) {
    rst_expr draft;
    rst_status status = draft_array("input", &draft, graph, dtype, rank, shape);
    if (status)
        return rsti_carry(graph, status);
    int64_t low, high;
    rsti_layout layout = {0, RST_DTYPE_SIZE(dtype), rank, shape, strides};
    if (strides && !rsti_span(&layout, &low, &high))
        return rsti_refuse(
            &draft, RST_ERROR_LIMIT, "input: the offsets of shape %s with strides %s overflow",
            rsti_shape_words(rank, shape).text, rsti_shape_words(rank, strides).text);
    if (!make_room_for_input(graph))
        return rsti_exhausted(graph);
    draft.array = (rsti_array){.strides = strides, .input = graph->n_inputs, .name = name};
    rst_expr *x = rsti_add_node("input", &draft);
    if (!rsti_failed(x))
        graph->inputs[graph->n_inputs++] = x;
    return x;
}

rst_expr *rst_input(rst_graph *graph, const char *name, rst_dtype dtype, int rank,
                    const int64_t *shape, const int64_t *strides) {
    if (!graph)
        return NULL;
    if (!name)
        return add_input(graph, NULL, dtype, rank, shape, strides);
    binding *claimed;
    rst_status status = claim_name("input", graph, name, &claimed);
    if (status)
        return rsti_carry(graph, status);
    claimed->expr = add_input(graph, claimed->name, dtype, rank, shape, strides);
    return claimed->expr;
}

rst_expr *rst_constant(rst_graph *graph, rst_dtype dtype, int rank, const int64_t *shape,
                       const void *data) {
    if (!graph)
        return NULL;
    rst_expr draft;
    rst_status status = draft_array("constant", &draft, graph, dtype, rank, shape);
    if (status)
        return rsti_carry(graph, status);
    int64_t count;
    if (!data && rsti_count(rank, shape, RST_DTYPE_SIZE(dtype), &count) && count)
        return rsti_refuse(&draft, RST_ERROR_VALUE, "constant: the data is NULL");
    draft.array.data = data ? data : "";
    return rsti_add_node("constant", &draft);
}

rst_expr *rsti_fill_value(const rst_expr *x, const void *fill) {
    static const char small_zero[32];
    size_t size = RST_DTYPE_SIZE(x->dtype);
    void *zero = NULL;
    if (!fill)
        fill = size <= sizeof small_zero ? small_zero : (zero = rsti_allocate(1, size));
    if (!fill)
        return rsti_exhausted(x->graph);
    rst_expr draft = {.kind = RSTI_NODE_ARRAY, .graph = x->graph, .dtype = x->dtype};
    draft.array = (rsti_array){.data = fill, .is_fill = true};
    rst_expr *value = rsti_add_node("fill", &draft);
    free(zero);
    return value;
}

int rst_expr_rank(const rst_expr *expr) {
    return expr ? expr->rank : -1;
}

const int64_t *rst_expr_shape(const rst_expr *expr) {
    return expr ? expr->shape : NULL;
}

rst_dtype rst_expr_dtype(const rst_expr *expr) {
    return expr ? expr->dtype : 0;
}
