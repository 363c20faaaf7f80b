/* Joins of evenly spaced views of one array, such as stack([x[:h], x[h:]], 1). Each is a remap, so
 * a chain of them is one map instead of a tree that doubles at every link. */
#include "expr/build.h"

#include <string.h>

/* Remaps between a part and the array: a few slices, and the new axis of a stack. */
enum { MOST_LINKS = 4 };

/* Whether each axis of its operand follows at most one of its dimensions, in a straight line. */
static bool is_strided(const rst_expr *x) {
    for (int a = 0; x->kind == RSTI_NODE_REMAP && a < x->operand->rank; a++)
        if (x->rules[a].fold != RST_FOLD_NONE || x->rules[a].steps[1])
            return false;
    return x->kind == RSTI_NODE_REMAP;
}

static bool leads_to(const rst_expr *x, const rst_expr *base) {
    for (int k = 0; k < MOST_LINKS && x != base && is_strided(x); k++)
        x = x->operand;
    return x == base;
}

/* The nearest, so that the view of an assignment still passes through what is assigned to. */
static rst_expr *common_base(const rsti_join *join) {
    rst_expr *base = join->parts[0];
    for (int links = 0;; links++, base = base->operand) {
        size_t k = 1;
        while (k < join->count && leads_to(join->parts[k], base))
            k++;
        if (k == join->count)
            return base;
        if (links == MOST_LINKS || !is_strided(base))
            return NULL;
    }
}

/* How a part that is not empty reads the base. Positions lie on their axes, so none overflows. */
static void find_rules(const rst_expr *x, const rst_expr *base, rsti_rule *rules) {
    for (int d = 0; d < x->rank; d++)
        rules[d] = rsti_stepping(0, x->shape[d] > 1, d);
    for (; x != base; x = x->operand) {
        rsti_rule outer[RST_MAX_RANK];
        memcpy(outer, rules, (size_t)x->rank * sizeof *outer);
        for (int a = 0; a < x->operand->rank; a++) {
            int64_t step = x->rules[a].steps[0];
            rsti_rule via = step ? outer[x->rules[a].dims[0]] : rsti_stepping(0, 0, 0);
            rules[a] = rsti_stepping(x->rules[a].offset + step * via.offset, step * via.steps[0],
                                     via.dims[0]);
        }
    }
}

/* Sets the first part's rules, and how far each part starts from the one before. */
static bool find_spacing(const rsti_join *join, const rst_expr *base, rsti_rule *first,
                         int64_t *spacing) {
    int64_t latest[RST_MAX_RANK];
    find_rules(join->parts[0], base, first);
    for (size_t k = 1; k < join->count; k++) {
        rsti_rule rules[RST_MAX_RANK];
        if (join->parts[k]->count != join->parts[0]->count)
            return false;
        find_rules(join->parts[k], base, rules);
        for (int a = 0; a < base->rank; a++) {
            if (k == 1)
                spacing[a] = rules[a].offset - first[a].offset;
            if (rules[a].steps[0] != first[a].steps[0] || rules[a].dims[0] != first[a].dims[0] ||
                (k > 1 && rules[a].offset - latest[a] != spacing[a]))
                return false;
            latest[a] = rules[a].offset;
        }
    }
    return true;
}

bool rsti_join_evenly(const rst_expr *draft, const char *operation, rst_expr **joined) {
    const rsti_join *join = &draft->join;
    const rst_expr *part = join->parts[0];
    rst_expr *base = part->count && part->rank < RST_MAX_RANK ? common_base(join) : NULL;
    rsti_remap remap;
    int64_t spacing[RST_MAX_RANK] = {0};
    if (!base || !find_spacing(join, base, remap.rules, spacing))
        return false;
    /* The parts are counted by a new dimension, just before the axis. */
    remap.rank = part->rank + 1;
    remap.shape[join->axis] = (int64_t)join->count;
    for (int d = 0; d < part->rank; d++)
        remap.shape[d + (d >= join->axis)] = part->shape[d];
    for (int a = 0; a < base->rank; a++) {
        rsti_rule *rule = &remap.rules[a];
        int free = rule->steps[0] != 0;
        rule->dims[0] += free && rule->dims[0] >= join->axis;
        rule->steps[free] = spacing[a];
        rule->dims[free] = spacing[a] ? join->axis : 0;
    }
    *joined = rsti_reshaped(operation, rsti_remap_finish(operation, base, &remap), draft->rank,
                            draft->shape);
    return true;
}
