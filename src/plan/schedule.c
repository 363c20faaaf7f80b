/* Decides which nodes are computed into which buffers, and in what order.
 *
 * A job computes one node into one buffer: an output, or a temporary. For a nest of assignments it
 * copies the innermost operand, its base, and then assigns in place. Their values may read the
 * nest's earlier results from that same buffer. A nest reaches through transpositions and reshapes
 * between its assignments, which only change the strides that it writes with. Any other assignment
 * that is read needs a temporary, and so do indices that are no strided view. Nothing here
 * recurses, since graphs may be deep. */
#include "plan/planner.h"

#include <string.h>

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
    const rst_expr *target; /* where the view that is being explored ends */
    rsti_fusion *fusions;   /* NULL in a graph of index operations alone */
} scheduler;

static void push(scheduler *s, const rst_expr *node, bool outside) {
    mark *m = &s->marks[node->id];
    if (node == s->target && !outside)
        return;
    if (s->fusions)
        s->fusions[node->id].uses++;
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
        rst_expr *const *sources;
        for (size_t k = 0, count = rsti_sources(node, &sources); k < count; k++)
            push(s, sources[k], v.outside);
    }
}

/* Where a job starts: below its assignments, and below its last reshapes and views, which are then
 * free. NULL strides are a temporary's, which may start from an earlier one. Without a scheduler,
 * the job has no assignments. */
static const rst_expr *find_base(const rsti_planner *planner, scheduler *s, const rst_expr *root,
                                 const int64_t *given) {
    int64_t offset = 0, strides[RST_MAX_RANK];
    if (given)
        memcpy(strides, given, (size_t)root->rank * sizeof *strides);
    else
        rsti_dense_strides(root->rank, root->shape, RST_DTYPE_SIZE(root->dtype), strides);
    bool inverts = planner->algebra.simplify && !planner->request->as_written;
    const rst_expr *base = root;
    for (const rst_expr *node = root;; node = node->operand) {
        if (s && node->kind == RSTI_NODE_ASSIGN &&
            (node == root || given || !s->marks[node->id].temporary)) {
            s->marks[node->id].nest = s->job;
            base = node->operand;
            continue;
        }
        /* A merge that is stored has no map of its own. */
        bool must = !s && node == root && node->kind == RSTI_NODE_MERGE;
        if (!(inverts || must) || planner->facts[node->id].place ||
            !rsti_invert(node, &offset, strides))
            return base;
        if (base == node && node->kind != RSTI_NODE_REMAP)
            base = node->operand;
    }
}

/* Marks all that a job reads, and gives its base. */
static const rst_expr *explore_job(scheduler *s, const rst_expr *root, const int64_t *strides) {
    s->job++;
    const rst_expr *base = find_base(s->planner, s, root, strides);
    explore(s, base, true);
    for (const rst_expr *node = root; node != base; node = node->operand)
        if (node->kind == RSTI_NODE_ASSIGN)
            explore(s, node->assign.values, s->planner->cautions & RSTI_STORE_ASSIGNMENTS);
    /* A view reads only its indices. It comes last, as values may go on where it stops. */
    for (const rst_expr *node = root; node != base; node = node->operand)
        if (node->kind == RSTI_NODE_ASSIGN) {
            s->target = node->operand;
            explore(s, node->assign.view, false);
        }
    s->target = NULL;
    return base;
}

/* Where a node's operand goes, when the node goes `to`. */
static const rsti_place *through(rsti_planner *planner, const rst_expr *node,
                                 const rsti_place *to) {
    int64_t strides[RST_MAX_RANK];
    rsti_place *inner = rsti_take(&planner->algebra, 1, sizeof *inner);
    int64_t *kept = rsti_take(&planner->algebra, (size_t)node->operand->rank, sizeof *kept);
    if (!inner || !kept)
        return NULL;
    *inner = *to;
    memcpy(strides, to->strides, (size_t)node->rank * sizeof *strides);
    rsti_invert(node, &inner->offset, strides);
    inner->strides = memcpy(kept, strides, (size_t)node->operand->rank * sizeof *kept);
    return inner;
}

/* An assignment of a job, with the one that follows it. */
typedef struct link {
    const rst_expr *node;
    const rsti_place *to;
    struct link *next;
} link;

/* `marks` is needed only if the job has assignments. */
static void run_job(rsti_planner *planner, const mark *marks, const rst_expr *root,
                    const rst_expr *base, const rsti_place *to) {
    link *first = NULL;
    for (const rst_expr *node = root; to && node != base; node = node->operand) {
        if (node->kind != RSTI_NODE_ASSIGN) {
            to = through(planner, node, to);
            continue;
        }
        link *added = rsti_take(&planner->algebra, 1, sizeof *added);
        if (!added)
            return;
        *added = (link){node, to, first};
        first = added;
    }
    if (!to)
        return;
    rsti_step_copy(planner, base, to);
    for (; first; first = first->next) {
        rsti_step_assign(planner, first->node, first->to);
        if (!marks[first->node->id].temporary)
            planner->facts[first->node->id].place = rsti_as_of_now(planner, first->to);
    }
}

static const rsti_place *store(rsti_planner *planner, const mark *marks, const rst_expr *node,
                               const rst_expr *base, bool is_temporary) {
    const rsti_place *place = rsti_place_in_workspace(planner, node->rank, node->shape,
                                                      RST_DTYPE_SIZE(node->dtype), is_temporary);
    run_job(planner, marks, node, base, place);
    return rsti_as_of_now(planner, place);
}

const rsti_place *rsti_store(rsti_planner *planner, const rst_expr *node) {
    return store(planner, NULL, node, find_base(planner, NULL, node, NULL), true);
}

/* The place of a node that is a strided view of a buffer or of positions, or NULL. */
static const rsti_place *as_view(rsti_planner *planner, const rst_expr *node) {
    if (planner->facts[node->id].place)
        return planner->facts[node->id].place;
    rsti_algebra *algebra = &planner->algebra;
    rsti_piece piece;
    rsti_form at[RST_MAX_RANK];
    rsti_piece_reading(planner, node, &piece, at);
    const rsti_stage *stage = piece.src.stage;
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

static void place_indices(rsti_planner *planner, const rst_expr *node) {
    const rsti_place *place = as_view(planner, node);
    if (!place)
        place = rsti_store(planner, node);
    else if (place->buffer->home->overwritten)
        place = store(planner, NULL, node, node, false);
    planner->facts[node->id].indices = place;
}

/* Whether no index of a pick can be outside its axis. Positions that can are stored, as an index
 * array like any other. */
static bool is_in_range(rsti_planner *planner, const rst_expr *indices, int64_t length) {
    const rsti_place **place = &planner->facts[indices->id].indices;
    int64_t size = RST_DTYPE_SIZE(indices->dtype);
    if ((*place)->buffer->slot != RSTI_SLOT_POSITION) {
        bool is_signed = RST_DTYPE_KIND(indices->dtype) == RST_KIND_INT;
        return size < 8 && length >> (8 * size - is_signed) > 0;
    }
    rsti_layout layout = {(*place)->offset, 1, indices->rank, indices->shape, (*place)->strides};
    int64_t low, high;
    if (indices->dtype == RST_I64 && rsti_span(&layout, &low, &high) && low >= 0 && high <= length)
        return true;
    *place = rsti_store(planner, indices);
    return false;
}

static rsti_pending_check **note_checks(rsti_planner *planner, const rst_expr *gather,
                                        rsti_pending_check **tail) {
    for (int a = 0; a < gather->operand->rank; a++) {
        const rsti_pick *pick = &gather->gather.picks[a];
        if (!pick->indices || pick->indices->count == 0 || !rsti_goes_on(planner) ||
            is_in_range(planner, pick->indices, gather->operand->shape[a]) || !pick->check ||
            planner->request->flags & RST_PLAN_VALID_INDICES)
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
    for (size_t id = 0; id < planner->request->n_nodes && rsti_goes_on(planner); id++) {
        const mark *m = &s->marks[id];
        const rst_expr *node = m->node;
        const rsti_place **place = &planner->facts[id].place;
        if (!node)
            continue;
        if (node->kind == RSTI_NODE_GATHER)
            checks = note_checks(planner, node, checks);
        if (node->count == 0)
            continue;
        if (node->kind == RSTI_NODE_ARRAY && !node->array.data)
            *place = rsti_place_of_buffer(planner, node->array.input);
        else if (node->kind == RSTI_NODE_ARRAY || node->kind == RSTI_NODE_ARANGE)
            *place = rsti_place_of_node(planner, node);
        else if (m->temporary)
            *place = store(planner, s->marks, node, m->base, true);
        if (s->fusions && rsti_goes_on(planner))
            rsti_fuse(planner, s->fusions, node);
        if (m->indices && rsti_goes_on(planner))
            place_indices(planner, node);
    }
}

/* The job of an output. */
typedef struct job {
    const rst_expr *base;
    const rsti_place *to;
    int turn;
} job;

/* Outputs that overwrite an input go last, so that less has to be saved from them. */
enum { PLAIN_TURN, ASSIGNING_TURN, OVERWRITING_TURN, N_TURNS };

static void explore_output(scheduler *s, size_t index, job *j) {
    rsti_planner *planner = s->planner;
    const rst_output *output = &planner->request->outputs[index];
    size_t buffer = output->alias ? output->alias->array.input : planner->program->n_inputs + index;
    if (!(j->to = rsti_place_of_buffer(planner, buffer)))
        return;
    j->base = explore_job(s, output->expr, j->to->strides);
    j->turn = PLAIN_TURN;
    for (const rst_expr *node = output->expr; node != j->base; node = node->operand)
        j->turn = node->kind == RSTI_NODE_ASSIGN ? ASSIGNING_TURN : j->turn;
    if (output->alias || j->to->buffer->home != j->to->buffer) {
        j->turn = OVERWRITING_TURN;
        planner->overwrites = j->to->buffer->home->overwritten = true;
    }
}

static void run_output(scheduler *s, const rst_expr *root, const job *j) {
    rsti_planner *planner = s->planner;
    size_t step = planner->n_steps;
    if (root->count > 0)
        run_job(planner, s->marks, root, j->base, j->to);
    if (j->turn == PLAIN_TURN && planner->n_steps == step + 1)
        planner->steps[step].stands_alone = true;
}

void rsti_schedule(rsti_planner *planner) {
    const rsti_lowering *request = planner->request;
    size_t n_nodes = request->n_nodes;
    size_t n_outputs = planner->program->n_outputs;
    scheduler s = {.planner = planner,
                   .marks = rsti_take_zeroed(planner, n_nodes, sizeof *s.marks),
                   .stack = rsti_take(&planner->algebra, 2 * n_nodes, sizeof *s.stack)};
    job *jobs = rsti_take(&planner->algebra, n_outputs, sizeof *jobs);
    if (request->has_values)
        s.fusions = rsti_take_zeroed(planner, n_nodes, sizeof *s.fusions);
    planner->facts = rsti_take_zeroed(planner, n_nodes, sizeof *planner->facts);
    planner->places =
        rsti_take_zeroed(planner, planner->program->n_inputs + n_outputs, sizeof(rsti_place *));
    for (size_t k = 0; k < n_outputs && rsti_goes_on(planner); k++)
        explore_output(&s, k, &jobs[k]);
    for (size_t id = n_nodes; rsti_goes_on(planner) && id-- > 0;)
        if (s.marks[id].temporary)
            s.marks[id].base = explore_job(&s, s.marks[id].node, NULL);
    place_nodes(&s);

    planner->first_output_step = planner->n_steps;
    for (int turn = 0; turn < N_TURNS; turn++)
        for (size_t k = 0; k < n_outputs && rsti_goes_on(planner); k++)
            if (jobs[k].turn == turn)
                run_output(&s, request->outputs[k].expr, &jobs[k]);
}
