/* The plain meaning of each kind of node, with no map, plan or kernel. */
#include "fuzz/reference.h"

#include "expr/node.h"
#include "fuzz/target.h"

#include <string.h>

__extension__ typedef __int128 wide;

enum { MOST_STEPS = 100000, MOST_DEPTH = 200, MOST_ASSIGNED_BYTES = 1 << 14 };

typedef struct evaluation {
    const rst_buffer *inputs;
    char **assigned; /* the value of each assignment so far, by its node's id */
    int steps, depth;
    verdict verdict;
} evaluation;

/* An element of a node. With no node, the evaluation has ended. */
typedef struct place {
    const rst_expr *node;
    int64_t at[2 * RST_MAX_RANK + 2];
} place;

static const char *value_at(evaluation *e, place element);

static place nth(const rst_expr *node, int64_t number) {
    place element = {node, {0}};
    require(node->rank <= (int)(sizeof element.at / sizeof *element.at));
    for (int d = node->rank - 1; d >= 0; number /= node->shape[d--])
        element.at[d] = number % node->shape[d];
    return element;
}

static int64_t number_of(const place *element) {
    int64_t number = 0;
    for (int d = 0; d < element->node->rank; d++)
        number = number * element->node->shape[d] + element->at[d];
    return number;
}

static place give_up(evaluation *e, verdict why) {
    e->verdict = e->verdict == WORKED_OUT ? why : e->verdict;
    return (place){0};
}

static wide modulo(wide k, wide n) {
    return (k % n + n) % n;
}

static wide folded(unsigned fold, wide k, wide n) {
    if (k >= 0 && k < n)
        return k;
    require(n > 0 && fold != RST_FOLD_NONE);
    if (fold == RST_FOLD_WRAP || n == 1)
        return modulo(k, n);
    if (fold == RST_FOLD_CLIP)
        return k < 0 ? 0 : n - 1;
    if (fold == RST_FOLD_TRIM)
        return k < 0 ? (-k - 1) % n : n - 1 - k % n;
    wide period = fold == RST_FOLD_REFLECT ? 2 * n - 2 : 2 * n;
    k = modulo(k, period);
    return k < n ? k : period - k - (fold == RST_FOLD_SYMMETRIC);
}

static place through_remap(const place *element) {
    place from = {element->node->operand, {0}};
    for (int axis = 0; axis < from.node->rank; axis++) {
        const rsti_rule *rule = &element->node->rules[axis];
        wide k = rule->offset;
        for (int term = 0; term < 2; term++)
            k += rule->steps[term] ? (wide)rule->steps[term] * element->at[rule->dims[term]] : 0;
        from.at[axis] = (int64_t)folded(rule->fold, k, from.node->shape[axis]);
    }
    return from;
}

static place through_join(place element) {
    const rsti_join *join = &element.node->join;
    size_t part = 0;
    while (join->starts[part + 1] <= element.at[join->axis])
        part++;
    element.node = join->parts[part];
    element.at[join->axis] -= join->starts[part];
    return element;
}

static wide integer_at(const char *bytes, rst_dtype dtype) {
    bool low_first = (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) == !(dtype & RST_SWAPPED);
    int size = (int)RST_DTYPE_SIZE(dtype);
    wide value = 0, range = (wide)1 << 8 * size;
    for (int k = 0; k < size; k++)
        value = value << 8 | (unsigned char)bytes[low_first ? size - 1 - k : k];
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT && value >= range / 2 ? value - range : value;
}

static place through_gather(evaluation *e, const place *element) {
    static const unsigned folds[] = {[RST_MODE_RAISE] = RST_FOLD_WRAP,
                                     [RST_MODE_WRAP] = RST_FOLD_WRAP,
                                     [RST_MODE_CLIP] = RST_FOLD_CLIP,
                                     [RST_MODE_TRIM] = RST_FOLD_TRIM};
    const rsti_gather *gather = &element->node->gather;
    place from = {element->node->operand, {0}};
    for (int axis = 0; axis < from.node->rank; axis++) {
        const rsti_pick *pick = &gather->picks[axis];
        if (!pick->indices) {
            from.at[axis] = element->at[pick->dim];
            continue;
        }
        place entry = {pick->indices, {0}};
        for (int d = 0; d < entry.node->rank; d++)
            entry.at[d] = entry.node->shape[d] == 1 ? 0 : element->at[pick->dim + d];
        const char *bytes = value_at(e, entry);
        if (!bytes)
            return (place){0};
        wide k = integer_at(bytes, entry.node->dtype), n = from.node->shape[axis];
        if (pick->mode == RST_MODE_FILL && (k < 0 || k >= n))
            return (place){gather->fill, {0}};
        if (pick->mode == RST_MODE_RAISE && (k < -n || k >= n))
            return give_up(e, BAD_INDEX);
        from.at[axis] = (int64_t)folded(folds[pick->mode], k, n);
    }
    return from;
}

/* Follows an element back to an array, an assignment or `target`. */
static place trace(evaluation *e, place element, const rst_expr *target) {
    for (const rst_expr *node; (node = element.node) && node != target;) {
        if (++e->steps > MOST_STEPS || e->depth > MOST_DEPTH)
            return give_up(e, UNKNOWN);
        if (node->kind == RSTI_NODE_REMAP)
            element = through_remap(&element);
        else if (node->kind == RSTI_NODE_RESHAPE)
            element = nth(node->operand, number_of(&element));
        else if (node->kind == RSTI_NODE_JOIN)
            element = through_join(element);
        else if (node->kind == RSTI_NODE_GATHER)
            element = through_gather(e, &element);
        else
            break;
    }
    return element;
}

static void copy_all(evaluation *e, const rst_expr *node, char *dense) {
    int64_t width = RST_DTYPE_SIZE(node->dtype);
    const char *value;
    for (int64_t k = 0; k < node->count && (value = value_at(e, nth(node, k))); k++)
        memcpy(dense + k * width, value, width);
}

static void combine(rst_op op, char *to, const char *from) {
    int64_t a = (int64_t)integer_at(to, RST_I32), b = (int64_t)integer_at(from, RST_I32);
    const int64_t results[] = {[RST_OP_ADD] = a + b,
                               [RST_OP_MULTIPLY] = a * b,
                               [RST_OP_MIN] = a < b ? a : b,
                               [RST_OP_MAX] = a > b ? a : b};
    memcpy(to, &(uint32_t){(uint32_t)results[op]}, sizeof(uint32_t));
}

static void assign(evaluation *e, const rst_expr *node) {
    const rsti_assign *step = &node->assign;
    int64_t width = RST_DTYPE_SIZE(node->dtype);
    if (node->count > MOST_ASSIGNED_BYTES / width ||
        (step->op != RST_OP_SET && node->dtype != RST_I32)) {
        give_up(e, UNKNOWN);
        return;
    }
    char *dense = e->assigned[node->id] = malloc(node->count * width);
    require(dense);
    copy_all(e, node->operand, dense);
    for (int64_t k = 0; k < step->view->count && e->verdict == WORKED_OUT; k++) {
        place to = trace(e, nth(step->view, k), node->operand);
        const char *value = value_at(e, nth(step->values, k));
        if (to.node != node->operand || !value)
            continue;
        if (step->op == RST_OP_SET)
            memcpy(dense + number_of(&to) * width, value, width);
        else
            combine(step->op, dense + number_of(&to) * width, value);
    }
}

static const char *value_at(evaluation *e, place element) {
    e->depth++;
    element = trace(e, element, NULL);
    const rst_expr *node = element.node;
    if (node && node->kind == RSTI_NODE_ASSIGN && !e->assigned[node->id])
        assign(e, node);
    e->depth--;
    if (!node || e->verdict != WORKED_OUT)
        return NULL;
    if (node->kind == RSTI_NODE_ASSIGN)
        return e->assigned[node->id] + number_of(&element) * RST_DTYPE_SIZE(node->dtype);
    const char *value = node->array.data ? node->array.data : e->inputs[node->array.input].data;
    for (int d = 0; d < node->rank; d++)
        value += element.at[d] * node->array.strides[d];
    return value;
}

verdict reference_evaluate(const rst_expr *expr, const rst_buffer *inputs, char *dense) {
    evaluation e = {.inputs = inputs, .assigned = calloc(expr->id + 1, sizeof(char *))};
    require(e.assigned);
    copy_all(&e, expr, dense);
    for (size_t id = 0; id <= expr->id; id++)
        free(e.assigned[id]);
    free(e.assigned);
    return e.verdict;
}
