/* The plain meaning of each kind of node, with no map, plan or kernel. */
#include "fuzz/reference.h"

#include "expr/node.h"
#include "fuzz/target.h"
#include "oracle/elements.h"
#include "oracle/interpreter.h"

#include <string.h>

enum { MOST_STEPS = 100000, MOST_DEPTH = 200, MOST_ASSIGNED_BYTES = 1 << 14 };

typedef struct evaluation {
    const rst_buffer *inputs;
    char **assigned; /* the value of each assignment so far, by its node's id */
    int steps, depth;
    size_t made_bytes; /* of the elements that are in no array */
    bool made_nan;
    verdict verdict;
} evaluation;

/* An element of a node, from some byte on. With no node, the evaluation has ended. */
typedef struct place {
    const rst_expr *node;
    int64_t at[2 * RST_MAX_RANK + 2];
    int64_t byte;
} place;

static const char *value_at(evaluation *e, place element);

static place nth(const rst_expr *node, int64_t number) {
    place element = {.node = node};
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
    place from = {.node = element->node->operand};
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

static int64_t part_offset(const place *element) {
    const rst_expr *node = element->node;
    int64_t number = 0;
    for (int d = node->operand->rank; d < node->rank; d++)
        number = number * node->shape[d] + element->at[d];
    return node->part_offset + number * RST_DTYPE_SIZE(node->dtype);
}

static place through_gather(evaluation *e, const place *element) {
    static const unsigned folds[] = {[RST_MODE_RAISE] = RST_FOLD_WRAP,
                                     [RST_MODE_WRAP] = RST_FOLD_WRAP,
                                     [RST_MODE_CLIP] = RST_FOLD_CLIP,
                                     [RST_MODE_TRIM] = RST_FOLD_TRIM};
    const rsti_gather *gather = &element->node->gather;
    place from = {.node = element->node->operand};
    for (int axis = 0; axis < from.node->rank; axis++) {
        const rsti_pick *pick = &gather->picks[axis];
        if (!pick->indices) {
            from.at[axis] = element->at[pick->dim];
            continue;
        }
        place entry = {.node = pick->indices};
        for (int d = 0; d < entry.node->rank; d++)
            entry.at[d] = entry.node->shape[d] == 1 ? 0 : element->at[pick->dim + d];
        const char *bytes = value_at(e, entry);
        if (!bytes)
            return (place){0};
        wide k = load_integer(entry.node->dtype, bytes), n = from.node->shape[axis];
        if (pick->mode == RST_MODE_FILL && (k < 0 || k >= n))
            return (place){.node = gather->fill};
        if (pick->mode == RST_MODE_RAISE && (k < -n || k >= n))
            return give_up(e, BAD_INDEX);
        from.at[axis] = (int64_t)folded(folds[pick->mode], k, n);
    }
    return from;
}

/* Follows an element back to `target`, or to a node that does more than point elsewhere. */
static place trace(evaluation *e, place element, const rst_expr *target) {
    for (const rst_expr *node; (node = element.node) && node != target;) {
        if (++e->steps > MOST_STEPS || e->depth > MOST_DEPTH)
            return give_up(e, UNKNOWN);
        int64_t byte = element.byte + (node->kind == RSTI_NODE_PART ? part_offset(&element) : 0);
        if (node->kind == RSTI_NODE_PART)
            element.node = node->operand;
        else if (node->kind == RSTI_NODE_REMAP)
            element = through_remap(&element);
        else if (node->kind == RSTI_NODE_RESHAPE)
            element = nth(node->operand, number_of(&element));
        else if (node->kind == RSTI_NODE_JOIN)
            element = through_join(element);
        else if (node->kind == RSTI_NODE_GATHER)
            element = through_gather(e, &element);
        else
            break;
        element.byte = byte;
    }
    return element;
}

static void copy_all(evaluation *e, const rst_expr *node, char *dense) {
    int64_t width = RST_DTYPE_SIZE(node->dtype);
    const char *value;
    for (int64_t k = 0; k < node->count && (value = value_at(e, nth(node, k))); k++)
        memcpy(dense + k * width, value, width);
}

static void assign(evaluation *e, const rst_expr *node) {
    const rsti_assign *step = &node->assign;
    int64_t width = RST_DTYPE_SIZE(node->dtype);
    if (node->count > MOST_ASSIGNED_BYTES / width) {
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
        char *element = dense + number_of(&to) * width + to.byte;
        combine(step->view->dtype, step->op, element, value);
        e->made_nan |= step->op != RST_OP_SET && has_any_nan(step->view->dtype, element);
    }
}

static void merge(evaluation *e, place element, char *to) {
    const rst_expr *parts = element.node = element.node->operand;
    int64_t width = RST_DTYPE_SIZE(parts->dtype), *k = &element.at[parts->rank - 1];
    const char *part;
    element.byte = 0;
    for (*k = 0; *k < parts->shape[parts->rank - 1] && (part = value_at(e, element)); ++*k)
        memcpy(to + *k * width, part, width);
}

static void compute(evaluation *e, place element, char *to) {
    const rst_expr *node = element.node;
    const char *operands[3] = {0};
    element.byte = 0;
    for (int k = 0; k < node->compute.count; k++) {
        element.node = node->compute.operands[k];
        if (!(operands[k] = value_at(e, element)))
            return;
    }
    rst_instruction step = {node->compute.action, rsti_type_of(element.node->dtype),
                            rsti_type_of(node->dtype), 0};
    if (step.action == RST_DO_SELECT || step.action == RST_DO_REINTERPRET) {
        int chosen = step.action == RST_DO_REINTERPRET ? 0 : *operands[0] ? 1 : 2;
        memcpy(to, operands[chosen], RST_DTYPE_SIZE(node->dtype));
        return;
    }
    interpreter_apply(&step, to, operands[0], operands[1]);
    e->made_nan |= has_any_nan(interpreter_dtypes[step.result], to);
}

/* An element that is in no array. It lasts as long as the evaluation. */
static const char *make(evaluation *e, const place *element) {
    static char room[16 * MOST_STEPS];
    const rst_expr *node = element->node;
    char *to = room + e->made_bytes;
    e->made_bytes += RST_DTYPE_SIZE(node->dtype);
    if (e->made_bytes > sizeof room)
        give_up(e, UNKNOWN);
    else if (node->kind == RSTI_NODE_ARANGE)
        store_integer(RST_I64, to, node->arange.start + (wide)node->arange.step * element->at[0]);
    else if (node->kind == RSTI_NODE_MERGE)
        merge(e, *element, to);
    else
        compute(e, *element, to);
    return to;
}

static const char *stored_value(evaluation *e, const place *element) {
    const rst_expr *node = element->node;
    if (node->kind == RSTI_NODE_ASSIGN) {
        if (!e->assigned[node->id])
            assign(e, node);
        char *dense = e->assigned[node->id];
        return dense ? dense + number_of(element) * RST_DTYPE_SIZE(node->dtype) : NULL;
    }
    if (node->kind != RSTI_NODE_ARRAY)
        return make(e, element);
    const char *value = node->array.data ? node->array.data : e->inputs[node->array.input].data;
    for (int d = 0; d < node->rank; d++)
        value += element->at[d] * node->array.strides[d];
    return value;
}

static const char *value_at(evaluation *e, place element) {
    e->depth++;
    element = trace(e, element, NULL);
    const char *value = element.node && e->verdict == WORKED_OUT ? stored_value(e, &element) : NULL;
    e->depth--;
    return value && e->verdict == WORKED_OUT ? value + element.byte : NULL;
}

verdict reference_evaluate(const rst_expr *expr, const rst_buffer *inputs, char *dense) {
    evaluation e = {.inputs = inputs, .assigned = calloc(expr->id + 1, sizeof(char *))};
    require(e.assigned);
    copy_all(&e, expr, dense);
    for (size_t id = 0; id <= expr->id; id++)
        free(e.assigned[id]);
    free(e.assigned);
    return e.verdict == WORKED_OUT && e.made_nan ? MADE_NAN : e.verdict;
}
