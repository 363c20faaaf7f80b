/* Makes one step: its two maps, whether its order matters, and its pieces. */
#include "base/checked.h"
#include "plan/planner.h"

#include <string.h>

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

void rsti_piece_reading(rsti_planner *planner, const rst_expr *node, rsti_piece *piece,
                        rsti_form *coordinates) {
    rsti_algebra *algebra = &planner->algebra;
    bool simplify = algebra->simplify;
    algebra->simplify = true;
    rsti_piece_over(algebra, node, piece, coordinates);
    piece->src = rsti_compose(algebra, planner->facts, node, coordinates, NULL, NULL);
    algebra->simplify = simplify;
}

int64_t rsti_piece_bytes(const rsti_piece *piece) {
    int64_t bytes = RST_DTYPE_SIZE(piece->dtype);
    for (int d = 0; d < piece->rank; d++)
        if (__builtin_mul_overflow(bytes, piece->variables[d]->length, &bytes))
            return INT64_MAX;
    return bytes;
}

static bool make_room_for_step(rsti_planner *planner) {
    if (planner->n_steps < planner->step_capacity)
        return true;
    size_t capacity = 2 * planner->n_steps + 2;
    rsti_step *steps = rsti_take(&planner->algebra, capacity, sizeof *steps);
    if (!steps)
        return false;
    if (planner->n_steps)
        memcpy(steps, planner->steps, planner->n_steps * sizeof *steps);
    planner->steps = steps;
    planner->step_capacity = capacity;
    return true;
}

void rsti_step_add(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                   rsti_piece *pieces) {
    if (!rsti_goes_on(planner) || !make_room_for_step(planner))
        return;
    rsti_buffer *home = buffer->home;
    if (!home->end_write)
        home->first_write = planner->n_steps;
    rsti_step *step = &planner->steps[planner->n_steps++];
    home->end_write = planner->n_steps;
    *step = (rsti_step){.buffer = buffer, .pieces = pieces};
    if (whole && pieces && !whole->src.stage->computes) {
        step->whole = *whole;
        step->was_cut =
            pieces->src.stage != whole->src.stage || pieces->dst.stage != whole->dst.stage;
    }
    for (; pieces; pieces = pieces->next)
        if (pieces->src.stage->computes)
            rsti_select(planner, pieces);
}

bool rsti_piece_moving(rsti_planner *planner, const rst_expr *values, const rst_expr *view,
                       const rst_expr *target, const rsti_place *to, rsti_piece *whole) {
    rsti_algebra *algebra = &planner->algebra;
    if (view->count == 0 || target->count == 0 || !rsti_goes_on(planner))
        return false;
    rsti_form at[RST_MAX_RANK];
    rsti_piece_over(algebra, view, whole, at);
    whole->src = rsti_compose(algebra, planner->facts, values, at, NULL, NULL);
    whole->dst = rsti_compose(algebra, planner->facts, view, at, target, to);
    return rsti_goes_on(planner);
}

static void count_output(rsti_planner *planner, const rsti_place *to, const rsti_piece *pieces) {
    for (; pieces && to->buffer->slot >= RST_SLOT_BUFFERS; pieces = pieces->next)
        if (!planner->overwrites || !rsti_is_identity(pieces))
            planner->output_bytes += (double)rsti_piece_bytes(pieces);
}

void rsti_step_copy(rsti_planner *planner, const rst_expr *node, const rsti_place *to) {
    rsti_piece whole;
    if (!rsti_piece_moving(planner, node, node, node, to, &whole))
        return;
    rsti_piece *pieces = rsti_tabulate(planner, &whole, rsti_cut(&planner->algebra, &whole, false));
    count_output(planner, to, pieces);
    if (!rsti_regroup(planner, node, to, pieces))
        rsti_add_sparingly(planner, to->buffer, &whole, pieces);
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
        if (node->kind == RSTI_NODE_GATHER && (planner->request->flags & RST_PLAN_UNIQUE_INDICES))
            return true;
        if (!node->operand)
            return false;
        injective &= node->kind == RSTI_NODE_RESHAPE || node->kind == RSTI_NODE_PART ||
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
                                        rsti_past_guards(b->dst.stage)))
                return false;
    }
    return true;
}

/* False if there is nothing to assign. */
static bool cut_assignment(rsti_planner *planner, const rst_expr *assignment, const rsti_place *to,
                           rsti_piece *whole, rsti_piece **cut) {
    const rsti_assign *assign = &assignment->assign;
    if (!rsti_piece_moving(planner, assign->values, assign->view, assignment->operand, to, whole))
        return false;
    whole->op = assign->op;
    rsti_piece *pieces = rsti_cut(&planner->algebra, whole, false);
    if (pieces && !view_is_injective(planner, assignment) && !pieces_are_injective(pieces)) {
        whole->ordered = pieces->ordered = true;
        if (pieces->next)
            pieces = rsti_cut(&planner->algebra, whole, true);
    }
    *cut = pieces;
    return rsti_goes_on(planner);
}

bool rsti_can_compute(const rsti_piece *pieces) {
    for (; pieces; pieces = pieces->next) {
        const rsti_stage *dst = pieces->dst.stage;
        if (pieces->src.stage->computes &&
            (pieces->ordered || dst->action != RSTI_BUFFER || !rsti_is_linear(&dst->form) ||
             !piece_is_injective(pieces)))
            return false;
    }
    return true;
}

void rsti_step_assign(rsti_planner *planner, const rst_expr *assignment, const rsti_place *to) {
    rsti_piece whole, *pieces;
    if (!cut_assignment(planner, assignment, to, &whole, &pieces))
        return;
    if (!rsti_can_compute(pieces)) {
        /* The values are stored before they are broadcast, and for this assignment only. */
        const rst_expr *values = assignment->assign.values;
        while (values->kind == RSTI_NODE_REMAP && values->operand->count < values->count)
            values = values->operand;
        rsti_node_facts *facts = &planner->facts[values->id];
        const rsti_place *before = facts->place;
        facts->place = rsti_store(planner, values);
        bool assigns = cut_assignment(planner, assignment, to, &whole, &pieces);
        facts->place = before;
        if (!assigns)
            return;
    }
    count_output(planner, to, pieces);
    rsti_add_sparingly(planner, to->buffer, &whole, pieces);
}
