/* Decides which nodes are computed into which buffers, and in what order.
 *
 * A job computes one node into one buffer: an output, or a temporary. For a nest of assignments it
 * copies the innermost operand, its base, and then assigns in place. Their values may read the
 * nest's earlier results from that same buffer. Any other assignment that is read needs a
 * temporary, and so do indices that are no strided view. Nothing here recurses, since graphs may be
 * deep. */
#include "plan/planner.h"

typedef struct mark {
    const rst_expr *node; /* NULL unless the outputs depend on it */
    const rst_expr *base; /* of the job for its temporary */
    size_t nest;          /* the last job whose nest it was in */
    size_t seen;          /* the last job with a nest that came by */
    bool seen_outside;    /* all assignments below it have temporaries */
    bool temporary;
    bool indices;
} mark;

typedef struct visit {
    const rst_expr *node;
    bool outside; /* of any nest's reach */
} visit;

typedef struct scheduler {
    rsti_planner *planner;
    mark *marks;
    visit *stack;
    size_t depth;
    size_t job;
    size_t most_steps;
} scheduler;

static void push(scheduler *s, const rst_expr *node, bool outside) {
    mark *m = &s->marks[node->id];
    if (m->seen_outside || (!outside && m->seen == s->job))
        return;
    m->node = node;
    m->seen = s->job;
    m->seen_outside = outside;
    s->stack[s->depth++] = (visit){node, outside};
}

static void push_gather(scheduler *s, const rst_expr *node) {
    for (int a = 0; a < node->operand->rank; a++) {
        const rst_expr *indices = node->gather.picks[a].indices;
        if (!indices)
            continue;
        s->most_steps += !s->marks[indices->id].indices;
        s->marks[indices->id].indices = true;
        push(s, indices, true);
    }
    if (node->gather.fill)
        push(s, node->gather.fill, true);
}

static void explore(scheduler *s, const rst_expr *start, bool outside) {
    push(s, start, outside);
    while (s->depth) {
        visit v = s->stack[--s->depth];
        const rst_expr *node = v.node;
        if (node->kind == RSTI_NODE_ASSIGN) {
            mark *m = &s->marks[node->id];
            m->temporary |= v.outside || m->nest != s->job;
            continue;
        }
        if (node->kind == RSTI_NODE_GATHER)
            push_gather(s, node);
        if (node->kind == RSTI_NODE_JOIN)
            for (size_t k = 0; k < node->join.count; k++)
                push(s, node->join.parts[k], v.outside);
        if (node->operand)
            push(s, node->operand, v.outside);
    }
}

/* Marks all that a job reads, and gives its base. A temporary may start from an earlier one. */
static const rst_expr *explore_job(scheduler *s, const rst_expr *root, bool is_temporary) {
    s->job++;
    const rst_expr *base = root;
    while (base->kind == RSTI_NODE_ASSIGN &&
           (base == root || !is_temporary || !s->marks[base->id].temporary)) {
        s->marks[base->id].nest = s->job;
        s->most_steps++;
        base = base->operand;
    }
    s->most_steps++;
    explore(s, base, true);
    for (const rst_expr *node = root; node != base; node = node->operand) {
        explore(s, node->assign.view, false);
        explore(s, node->assign.values, !s->planner->reads_in_place);
    }
    return base;
}

/* The place as it is after the steps so far. */
static const rsti_place *as_of_now(rsti_planner *planner, const rsti_place *place) {
    rsti_place *now = rsti_take(&planner->algebra, 1, sizeof *now);
    if (now) {
        *now = *place;
        now->ready = planner->n_steps;
    }
    return now;
}

static void run_job(scheduler *s, const rst_expr *root, const rst_expr *base,
                    const rsti_place *to) {
    rsti_planner *planner = s->planner;
    to->buffer->first_write = planner->n_steps;
    rsti_step_copy(planner, base, to);
    for (const rst_expr *node = root; node != base; node = node->operand)
        s->stack[s->depth++].node = node;
    while (s->depth) {
        const rst_expr *node = s->stack[--s->depth].node;
        rsti_step_assign(planner, node, to);
        if (!s->marks[node->id].temporary)
            planner->facts[node->id].place = as_of_now(planner, to);
    }
    to->buffer->end_write = planner->n_steps;
}

static const rsti_place *store(scheduler *s, const rst_expr *node, const rst_expr *base) {
    rsti_planner *planner = s->planner;
    const rsti_place *place =
        rsti_place_in_workspace(planner, node->rank, node->shape, RST_DTYPE_SIZE(node->dtype));
    if (!place)
        return NULL;
    run_job(s, node, base, place);
    return as_of_now(planner, place);
}

/* The place of a node that is a strided view of a buffer, or NULL. */
static const rsti_place *as_view(rsti_planner *planner, const rst_expr *node) {
    if (node->kind == RSTI_NODE_ARRAY || node->kind == RSTI_NODE_ASSIGN)
        return planner->facts[node->id].place;
    rsti_algebra *algebra = &planner->algebra;
    rsti_piece piece;
    rsti_form at[RST_MAX_RANK];
    rsti_piece_over(algebra, node, &piece, at);
    bool simplify = algebra->simplify;
    algebra->simplify = true;
    const rsti_stage *stage = rsti_compose(algebra, planner->facts, node, at, NULL, NULL).stage;
    algebra->simplify = simplify;
    if (stage->action != RSTI_BUFFER || !rsti_is_linear(&stage->form))
        return NULL;
    rsti_place *view = rsti_take(algebra, 1, sizeof *view);
    int64_t *strides = rsti_take(algebra, (size_t)node->rank, sizeof *strides);
    if (!view || !strides)
        return NULL;
    for (int d = 0; d < node->rank; d++)
        strides[d] = at[d].count ? rsti_weight_of(&stage->form, at[d].addends[0].term) : 0;
    *view = (rsti_place){stage->place->buffer, stage->form.constant, strides, stage->place->ready};
    return view;
}

static void place_indices(scheduler *s, const rst_expr *node) {
    rsti_planner *planner = s->planner;
    const rsti_place *place = as_view(planner, node);
    if (!place || place->buffer->overwritten) {
        bool is_temporary = !place;
        place = store(s, node, node);
        if (place && is_temporary)
            planner->program->temporary_bytes += (uint64_t)place->buffer->high;
    }
    planner->facts[node->id].indices = place;
}

static rsti_pending_check **note_checks(rsti_planner *planner, const rst_expr *gather,
                                        rsti_pending_check **tail) {
    for (int a = 0; a < gather->operand->rank; a++) {
        const rsti_pick *pick = &gather->gather.picks[a];
        if (!pick->indices || !pick->check || pick->indices->count == 0)
            continue;
        *tail = rsti_take(&planner->algebra, 1, sizeof **tail);
        if (!*tail)
            break;
        **tail = (rsti_pending_check){gather, a, NULL};
        tail = &(*tail)->next;
    }
    return tail;
}

/* Gives every marked node what it needs, oldest first, so that its operands already have theirs. */
static void place_nodes(scheduler *s) {
    rsti_planner *planner = s->planner;
    rsti_pending_check **checks = &planner->checks;
    for (size_t id = 0; id < planner->graph->n_nodes && planner->algebra.status == RST_OK; id++) {
        const mark *m = &s->marks[id];
        const rst_expr *node = m->node;
        const rsti_place **place = &planner->facts[id].place;
        if (!node)
            continue;
        if (node->kind == RSTI_NODE_GATHER && !(planner->flags & RST_PLAN_VALID_INDICES))
            checks = note_checks(planner, node, checks);
        if (node->count == 0)
            continue;
        if (node->kind == RSTI_NODE_ARRAY && !*place)
            *place = node->array.data ? rsti_place_of_constant(planner, node)
                                      : rsti_place_of_buffer(planner, node->array.input);
        if (m->temporary && (*place = store(s, node, m->base)))
            planner->program->temporary_bytes += (uint64_t)(*place)->buffer->high;
        if (m->indices && planner->algebra.status == RST_OK)
            place_indices(s, node);
    }
}

static bool stands_alone(const rst_output *output) {
    return !output->alias && output->expr->kind != RSTI_NODE_ASSIGN;
}

static void run_output(scheduler *s, const rst_output *outputs, size_t index) {
    rsti_planner *planner = s->planner;
    const rst_output *output = &outputs[index];
    const rsti_place *to = output->alias
                               ? planner->facts[output->alias->id].place
                               : rsti_place_of_buffer(planner, planner->program->n_inputs + index);
    if (planner->algebra.status != RST_OK || output->expr->count == 0)
        return;
    const rst_expr *base = output->expr;
    while (base->kind == RSTI_NODE_ASSIGN)
        base = base->operand;
    size_t step = planner->n_steps;
    run_job(s, output->expr, base, to);
    planner->steps[step].stands_alone = stands_alone(output);
}

void rsti_schedule(rsti_planner *planner, const rst_output *outputs) {
    size_t n_nodes = planner->graph->n_nodes;
    size_t n_outputs = planner->program->n_outputs;
    scheduler s = {.planner = planner,
                   .marks = rsti_take_zeroed(planner, n_nodes, sizeof *s.marks),
                   .stack = rsti_take(&planner->algebra, 2 * n_nodes, sizeof *s.stack)};
    planner->facts = rsti_take_zeroed(planner, n_nodes, sizeof *planner->facts);
    for (size_t k = 0; k < n_outputs && planner->algebra.status == RST_OK; k++) {
        explore_job(&s, outputs[k].expr, false);
        const rst_expr *alias = outputs[k].alias;
        const rsti_place *place = alias ? rsti_place_of_buffer(planner, alias->array.input) : NULL;
        if (place) {
            place->buffer->overwritten = true;
            planner->facts[alias->id].place = place;
        }
    }
    for (size_t id = n_nodes; planner->algebra.status == RST_OK && id-- > 0;)
        if (s.marks[id].temporary)
            s.marks[id].base = explore_job(&s, s.marks[id].node, true);
    planner->steps = rsti_take_zeroed(planner, s.most_steps, sizeof *planner->steps);
    place_nodes(&s);

    /* Outputs that overwrite an input go last, so that less has to be saved from them. */
    planner->first_output_step = planner->n_steps;
    for (int turn = 0; turn < 3; turn++)
        for (size_t k = 0; k < n_outputs && planner->algebra.status == RST_OK; k++)
            if (turn == (stands_alone(&outputs[k]) ? 0 : outputs[k].alias ? 2 : 1))
                run_output(&s, outputs, k);
}
