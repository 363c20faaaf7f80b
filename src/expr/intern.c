/* Adds nodes to a graph, so that equal ones are one. */
#include "expr/build.h"

#include "base/layout.h"

#include <string.h>

static size_t data_bytes(const rst_expr *x) {
    return (size_t)(x->count * RST_DTYPE_SIZE(x->dtype));
}

static uint64_t hash_pointer(uint64_t hash, const void *pointer) {
    return rsti_hash_word(hash, (uintptr_t)pointer);
}

static uint64_t hash_node(const rst_expr *x) {
    uint64_t hash = hash_pointer(x->dtype + x->kind, x->operand);
    for (int d = 0; d < x->rank; d++)
        hash = rsti_hash_word(hash, x->shape[d]);
    switch (x->kind) {
    case RSTI_NODE_ARRAY:
        return rsti_hash_bytes(hash, x->array.data, data_bytes(x));
    case RSTI_NODE_REMAP:
        for (const rsti_rule *rule = x->rules; rule < x->rules + x->operand->rank; rule++)
            hash = rsti_hash_word(rsti_hash_word(hash, rule->offset),
                                  (uint64_t)rule->steps[0] * RST_MAX_RANK + rule->dims[0]);
        return hash;
    case RSTI_NODE_JOIN:
        return rsti_hash_bytes(hash, x->join.parts, x->join.count * sizeof *x->join.parts);
    case RSTI_NODE_GATHER:
        for (int axis = 0; axis < x->operand->rank; axis++)
            hash = hash_pointer(hash, x->gather.picks[axis].indices);
        return hash_pointer(hash, x->gather.fill);
    case RSTI_NODE_ASSIGN:
        return hash_pointer(hash_pointer(hash, x->assign.view), x->assign.values);
    case RSTI_NODE_PART:
        return rsti_hash_word(hash, x->part_offset);
    case RSTI_NODE_ARANGE:
        return rsti_hash_word(rsti_hash_word(hash, x->arange.start), x->arange.step);
    case RSTI_NODE_COMPUTE:
        return rsti_hash_bytes(hash + x->compute.action, x->compute.operands,
                               sizeof x->compute.operands);
    default:
        return hash;
    }
}

static bool same_rules(const rsti_rule *a, const rsti_rule *b, int count) {
    for (; count; count--, a++, b++)
        if (a->offset != b->offset || a->fold != b->fold ||
            memcmp(a->steps, b->steps, sizeof a->steps) || memcmp(a->dims, b->dims, sizeof a->dims))
            return false;
    return true;
}

static bool same_picks(const rsti_pick *a, const rsti_pick *b, int count) {
    for (; count; count--, a++, b++)
        if (a->indices != b->indices || a->dim != b->dim || a->mode != b->mode ||
            a->check != b->check)
            return false;
    return true;
}

static bool same_node(const rst_expr *a, const rst_expr *b) {
    if (a->kind != b->kind || a->operand != b->operand || a->dtype != b->dtype ||
        a->weak != b->weak || a->rank != b->rank ||
        (a->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape)))
        return false;
    switch (a->kind) {
    case RSTI_NODE_ARRAY:
        return a->array.is_fill == b->array.is_fill &&
               !memcmp(a->array.data, b->array.data, data_bytes(a));
    case RSTI_NODE_REMAP:
        return same_rules(a->rules, b->rules, a->operand->rank);
    case RSTI_NODE_JOIN:
        return a->join.axis == b->join.axis && a->join.count == b->join.count &&
               !memcmp(a->join.parts, b->join.parts, a->join.count * sizeof *a->join.parts);
    case RSTI_NODE_GATHER:
        return a->gather.fill == b->gather.fill &&
               !strcmp(a->gather.operation, b->gather.operation) &&
               same_picks(a->gather.picks, b->gather.picks, a->operand->rank);
    case RSTI_NODE_ASSIGN:
        return a->assign.view == b->assign.view && a->assign.values == b->assign.values &&
               a->assign.op == b->assign.op;
    case RSTI_NODE_PART:
        return a->part_offset == b->part_offset;
    case RSTI_NODE_ARANGE:
        return a->arange.start == b->arange.start && a->arange.step == b->arange.step;
    case RSTI_NODE_COMPUTE:
        return a->compute.action == b->compute.action &&
               !memcmp(a->compute.operands, b->compute.operands, sizeof a->compute.operands);
    default:
        return true;
    }
}

static bool own_array(rsti_arena *arena, rst_expr *x) {
    int64_t *strides = rsti_arena_take(arena, x->rank, sizeof *strides);
    if (!strides)
        return false;
    if (x->array.strides)
        memcpy(strides, x->array.strides, x->rank * sizeof *strides);
    else
        rsti_dense_strides(x->rank, x->shape, RST_DTYPE_SIZE(x->dtype), strides);
    x->array.strides = strides;
    if (!x->array.data)
        return true;
    x->array.data = rsti_arena_copy(arena, x->array.data, data_bytes(x), 1);
    return x->array.data;
}

static bool own_join(rsti_arena *arena, rsti_join *join) {
    int64_t *starts = rsti_arena_take(arena, join->count + 1, sizeof *starts);
    if (!starts)
        return false;
    starts[0] = 0;
    for (size_t k = 0; k < join->count; k++)
        starts[k + 1] = starts[k] + join->parts[k]->shape[join->axis];
    join->starts = starts;
    join->parts = rsti_arena_copy(arena, join->parts, join->count, sizeof *join->parts);
    return join->parts;
}

/* Replaces the lists that a draft borrowed with copies. */
static bool own_lists(rsti_arena *arena, rst_expr *x) {
    x->shape = rsti_arena_copy(arena, x->shape, x->rank, sizeof *x->shape);
    if (!x->shape)
        return false;
    switch (x->kind) {
    case RSTI_NODE_ARRAY:
        return own_array(arena, x);
    case RSTI_NODE_REMAP:
        x->rules = rsti_arena_copy(arena, x->rules, x->operand->rank, sizeof *x->rules);
        return x->rules;
    case RSTI_NODE_JOIN:
        return own_join(arena, &x->join);
    case RSTI_NODE_GATHER:
        x->gather.picks =
            rsti_arena_copy(arena, x->gather.picks, x->operand->rank, sizeof *x->gather.picks);
        return x->gather.picks;
    default:
        return true;
    }
}

static rst_expr *find_node(const rsti_table *nodes, const rst_expr *draft) {
    uint64_t hash = draft->entry.hash;
    for (rsti_entry *entry = rsti_table_bucket(nodes, hash); entry; entry = entry->next) {
        rst_expr *x = (rst_expr *)((char *)entry - offsetof(rst_expr, entry));
        if (entry->hash == hash && same_node(x, draft))
            return x;
    }
    return NULL;
}

rst_expr *rsti_add_node(const char *operation, rst_expr *draft) {
    rst_graph *graph = draft->graph;
    if (!rsti_count(draft->rank, draft->shape, RST_DTYPE_SIZE(draft->dtype), &draft->count))
        return rsti_refuse(draft, RST_ERROR_LIMIT,
                           "%s: the size of a %s array of shape %s overflows", operation,
                           rsti_type_words(graph, draft->dtype).text,
                           rsti_shape_words(draft->rank, draft->shape).text);
    rsti_table *nodes = &graph->tables->nodes;
    bool is_input = draft->kind == RSTI_NODE_ARRAY && !draft->array.data;
    draft->entry.hash = is_input ? 0 : hash_node(draft);
    rst_expr *x = is_input ? NULL : find_node(nodes, draft);
    if (x)
        return x;
    if (graph->n_nodes == RSTI_MAX_NODES)
        return rsti_refuse(draft, RST_ERROR_LIMIT, "%s: the graph is at its limit of %d nodes",
                           operation, RSTI_MAX_NODES);
    x = rsti_arena_take(&graph->arena, 1, sizeof *x);
    if (!x)
        return rsti_exhausted(graph);
    *x = *draft;
    if (!own_lists(&graph->arena, x) ||
        !(is_input || rsti_table_insert(nodes, &graph->arena, &x->entry)))
        return rsti_exhausted(graph);
    x->walk = 0;
    graph->has_values |= x->kind >= RSTI_NODE_PART;
    x->id = graph->n_nodes++;
    return x;
}
