/* Makes one step: its two maps, whether its order matters, and its pieces. */
#include "base/checked.h"
#include "plan/planner.h"

/* Pieces are compared in pairs. With more than this, the step keeps its order instead. */
enum { MOST_COMPARED = 256 };

void rsti_piece_over(rsti_algebra *algebra, const rst_expr *node, rsti_piece *piece,
                     rsti_form *coordinates) {
    rsti_term **variables = rsti_take(algebra, (size_t)node->rank, sizeof *variables);
    *piece = (rsti_piece){.variables = variables, .dtype = node->dtype};
    for (int d = 0; d < node->rank; d++) {
        coordinates[d] = rsti_variable(algebra, node->shape[d]);
        if (variables && coordinates[d].count)
            variables[piece->rank++] = coordinates[d].addends[0].term;
    }
}

/* A step that takes `values` to the positions that `view` selects of `target`. */
static rsti_step *start_step(rsti_planner *planner, const rst_expr *values, const rst_expr *view,
                             const rst_expr *target, const rsti_place *to) {
    rsti_algebra *algebra = &planner->algebra;
    if (view->count == 0 || target->count == 0 || algebra->status != RST_OK)
        return NULL;
    rsti_step *step = &planner->steps[planner->n_steps++];
    rsti_form at[RST_MAX_RANK];
    step->buffer = to->buffer;
    rsti_piece_over(algebra, view, &step->whole, at);
    step->whole.src = rsti_compose(algebra, planner->facts, values, at, NULL, NULL);
    step->whole.dst = rsti_compose(algebra, planner->facts, view, at, target, to);
    return step;
}

static void finish_step(rsti_step *step, rsti_piece *pieces) {
    step->pieces = pieces;
    step->was_cut = pieces && (pieces->src.stage != step->whole.src.stage ||
                               pieces->dst.stage != step->whole.dst.stage);
}

void rsti_step_copy(rsti_planner *planner, const rst_expr *node, const rsti_place *to) {
    rsti_step *step = start_step(planner, node, node, node, to);
    if (!step)
        return;
    rsti_piece *pieces = rsti_cut(&planner->algebra, &step->whole, false);
    finish_step(step, rsti_tabulate(&planner->algebra, &step->whole, pieces));
}

/* Whether each dimension of a remap moves, alone, along some axis, and never comes round again. */
static bool remap_is_injective(const rst_expr *node) {
    uint64_t told_apart = 0;
    for (int a = 0; a < node->operand->rank; a++) {
        const rsti_rule *rule = &node->rules[a];
        if (rule->steps[0] == 0 || rule->steps[1] != 0)
            continue;
        if (rule->fold == RST_FOLD_NONE ||
            (rule->fold == RST_FOLD_WRAP && rsti_magnitude(rule->steps[0]) == 1 &&
             node->shape[rule->dims[0]] <= node->operand->shape[a]))
            told_apart |= (uint64_t)1 << rule->dims[0];
    }
    for (int d = 0; d < node->rank; d++)
        if (node->shape[d] > 1 && !(told_apart >> d & 1))
            return false;
    return true;
}

/* Whether the operations of the view, or the caller's promise, rule out repeated positions. */
static bool view_is_injective(const rsti_planner *planner, const rst_expr *assignment) {
    bool injective = true;
    const rst_expr *node = assignment->assign.view;
    for (; node != assignment->operand; node = node->operand) {
        if (node->kind == RSTI_NODE_GATHER && (planner->flags & RST_PLAN_UNIQUE_INDICES))
            return true;
        if (!node->operand)
            return false;
        injective &= node->kind == RSTI_NODE_RESHAPE ||
                     (node->kind == RSTI_NODE_REMAP && remap_is_injective(node));
    }
    return injective;
}

static bool piece_is_injective(const rsti_piece *piece) {
    return rsti_past_guards(piece->dst.stage)->action == RSTI_BUFFER &&
           rsti_distinct_dimensions(piece) == ((uint64_t)1 << piece->rank) - 1;
}

static bool pieces_are_injective(const rsti_piece *pieces) {
    int count = 0;
    for (const rsti_piece *a = pieces; a; a = a->next) {
        if (++count > MOST_COMPARED || !piece_is_injective(a))
            return false;
        for (const rsti_piece *b = pieces; b != a; b = b->next)
            if (rsti_stages_may_overlap(rsti_past_guards(a->dst.stage),
                                        rsti_past_guards(b->dst.stage), RST_DTYPE_SIZE(a->dtype)))
                return false;
    }
    return true;
}

void rsti_step_assign(rsti_planner *planner, const rst_expr *assignment, const rsti_place *to) {
    const rsti_assign *assign = &assignment->assign;
    rsti_step *step = start_step(planner, assign->values, assign->view, assignment->operand, to);
    if (!step)
        return;
    step->whole.op = assign->op;
    rsti_piece *pieces = rsti_cut(&planner->algebra, &step->whole, false);
    if (pieces && !view_is_injective(planner, assignment) && !pieces_are_injective(pieces)) {
        step->whole.ordered = pieces->ordered = true;
        if (pieces->next)
            pieces = rsti_cut(&planner->algebra, &step->whole, true);
    }
    finish_step(step, pieces);
}
