/* Walks from a node down to its arrays, turning its coordinates into each operand's on the way. */
#include "map/compose.h"

#include "base/checked.h"

#include <string.h>

enum {
    /* Beyond these, the walk goes on in a shared map, which starts afresh. They bound the
     * recursion here, and the registers of a map: a node adds at most two terms for each axis. */
    MOST_FORKS = 72,
    MOST_TERMS = 96,
    /* Nodes are walked through anew for each use until this many visits, plus some for each node
     * and part, are spent. A graph that needs more would grow exponentially. */
    FREE_VISITS = 4096,
    VISITS_EACH = 32
};

typedef struct composer {
    rsti_algebra *algebra;
    rsti_node_facts *facts;
    const rst_expr *target;
    const rsti_place *destination;
    size_t walk;
    int64_t visits_left;
    rsti_shared *first_shared, **shared_tail;
} composer;

/* One way down through the graph. */
typedef struct path {
    const rst_expr *node;
    const rsti_form *at;
    int forks;
    size_t terms;  /* no fewer than the terms in use */
    size_t pinned; /* those that earlier forks may have used */
} path;

static const rsti_stage *follow(composer *c, path p, bool may_share);

unsigned rsti_index_type(rst_dtype dtype) {
    return (unsigned)RST_DTYPE_SIZE(dtype) |
           (RST_DTYPE_KIND(dtype) == RST_KIND_UINT ? RST_INDEX_UNSIGNED : 0) |
           (dtype & RST_SWAPPED ? RST_INDEX_SWAPPED : 0);
}

static size_t count_new_terms(const rsti_form *form, size_t walk) {
    size_t count = 0;
    for (int k = 0; k < form->count; k++) {
        rsti_term *term = form->addends[k].term;
        if (term->kind == RSTI_VARIABLE || term->walk == walk)
            continue;
        term->walk = walk;
        count += 1 + count_new_terms(&term->form, walk);
    }
    return count;
}

static bool is_overgrown(composer *c, path *p) {
    if (p->terms > MOST_TERMS) {
        size_t walk = ++c->algebra->n_walks;
        p->terms = p->pinned;
        for (int d = 0; d < p->node->rank; d++)
            p->terms += count_new_terms(&p->at[d], walk);
    }
    return p->terms > MOST_TERMS || p->forks > MOST_FORKS;
}

static rsti_form flatten(rsti_algebra *algebra, int rank, const int64_t *shape,
                         const rsti_form *at) {
    if (rank == 1)
        return at[0];
    rsti_sum_start(algebra, 0);
    int64_t stride = 1;
    for (int d = rank - 1; d >= 0; stride *= shape[d--])
        if (shape[d] > 1)
            rsti_sum_form(algebra, &at[d], stride);
    rsti_form sum;
    rsti_sum_into(algebra, &sum);
    rsti_recombine(algebra, &sum);
    return sum;
}

static void unflatten(rsti_algebra *algebra, rsti_form position, int rank, const int64_t *shape,
                      rsti_form *at) {
    for (int d = rank - 1; d > 0; d--) {
        at[d] = rsti_fold(algebra, RST_FOLD_WRAP, &position, shape[d]);
        position = rsti_fold(algebra, RST_FOLD_DIVIDE, &position, shape[d]);
    }
    if (rank > 0)
        at[0] = position;
}

/* Regroups the smallest runs of axes that hold equally many elements on both sides. */
static void reshape(rsti_algebra *algebra, const path *p, rsti_form *inner) {
    const rst_expr *from = p->node;
    const rst_expr *to = from->operand;
    for (int i = 0, j = 0; j < to->rank;) {
        if (to->shape[j] == 1) {
            inner[j++] = rsti_number(0);
            continue;
        }
        while (from->shape[i] == 1)
            i++;
        int first_i = i;
        int first_j = j;
        int64_t from_count = from->shape[i++];
        int64_t to_count = to->shape[j++];
        while (from_count != to_count) {
            if (from_count < to_count)
                from_count *= from->shape[i++];
            else
                to_count *= to->shape[j++];
        }
        rsti_form position = flatten(algebra, i - first_i, from->shape + first_i, p->at + first_i);
        unflatten(algebra, position, j - first_j, to->shape + first_j, inner + first_j);
    }
}

/* An axis of length 1 is only ever read at 0, whatever its form would give under a failed guard. */
static bool moves(const path *p, const rsti_rule *rule, int k) {
    return rule->steps[k] != 0 && p->node->shape[rule->dims[k]] > 1;
}

static void remap(rsti_algebra *algebra, const path *p, rsti_form *inner) {
    const rst_expr *operand = p->node->operand;
    for (int a = 0; a < operand->rank; a++) {
        const rsti_rule *rule = &p->node->rules[a];
        if (moves(p, rule, 0) && !moves(p, rule, 1)) {
            inner[a] = rsti_affine(algebra, &p->at[rule->dims[0]], rule->steps[0], rule->offset);
        } else {
            rsti_sum_start(algebra, rule->offset);
            for (int k = 0; k < 2; k++)
                if (moves(p, rule, k))
                    rsti_sum_form(algebra, &p->at[rule->dims[k]], rule->steps[k]);
            inner[a] = rsti_sum_end(algebra);
        }
        if (rule->fold != RST_FOLD_NONE)
            inner[a] = rsti_fold(algebra, rule->fold, &inner[a], operand->shape[a]);
    }
}

static rsti_form offset_in(rsti_algebra *algebra, const rsti_place *place, const rst_expr *node,
                           const rsti_form *at) {
    rsti_sum_start(algebra, place->offset);
    for (int d = 0; d < node->rank; d++)
        if (node->shape[d] > 1)
            rsti_sum_form(algebra, &at[d], place->strides[d]);
    rsti_form sum;
    rsti_sum_into(algebra, &sum);
    rsti_recombine(algebra, &sum);
    return sum;
}

static rsti_form look_up(composer *c, const path *p, int axis, unsigned fold) {
    const rsti_pick *pick = &p->node->gather.picks[axis];
    const rst_expr *indices = pick->indices;
    const rsti_place *place = c->facts[indices->id].indices;
    rsti_form offset = offset_in(c->algebra, place, indices, p->at + pick->dim);
    return rsti_lookup(c->algebra, place->buffer, &offset, rsti_index_type(indices->dtype), fold,
                       p->node->operand->shape[axis]);
}

static void gather(composer *c, const path *p, rsti_form *inner) {
    /* Under a guard the index is clipped, so that its interval is the axis. */
    static const unsigned folds[] = {[RST_MODE_RAISE] = RST_FOLD_FROM_END,
                                     [RST_MODE_WRAP] = RST_FOLD_WRAP,
                                     [RST_MODE_CLIP] = RST_FOLD_CLIP,
                                     [RST_MODE_FILL] = RST_FOLD_CLIP,
                                     [RST_MODE_TRIM] = RST_FOLD_TRIM};
    for (int a = 0; a < p->node->operand->rank; a++) {
        const rsti_pick *pick = &p->node->gather.picks[a];
        inner[a] = pick->indices ? look_up(c, p, a, folds[pick->mode]) : p->at[pick->dim];
    }
}

static path fork_to(const path *p, const rst_expr *node, const rsti_form *at) {
    return (path){node, at, p->forks + 1, p->terms, p->terms};
}

/* A gather that fills: a guard for each index array, around what it reads. */
static const rsti_stage *guard(composer *c, path p, rsti_form *inner) {
    const rst_expr *operand = p.node->operand;
    const rsti_stage *outside =
        c->target ? rsti_stage_drop()
                  : rsti_stage_buffer(c->algebra, c->facts[p.node->gather.fill->id].place,
                                      &(rsti_form){0});
    if (operand->count == 0)
        return outside;
    gather(c, &p, inner);
    p.terms += 2 * (size_t)operand->rank;
    const rsti_stage *stage = follow(c, fork_to(&p, operand, inner), true);
    for (int a = operand->rank - 1; a >= 0; a--) {
        const rsti_pick *pick = &p.node->gather.picks[a];
        if (!pick->indices || pick->mode != RST_MODE_FILL)
            continue;
        rsti_form position = look_up(c, &p, a, RST_FOLD_GUARD);
        rsti_part *parts = rsti_take(c->algebra, 2, sizeof *parts);
        if (!parts || position.low >= 0)
            continue;
        parts[0] = (rsti_part){INT64_MIN, outside};
        parts[1] = (rsti_part){0, stage};
        stage = position.high < 0 ? outside : rsti_stage_parts(c->algebra, &position, parts, 2);
    }
    return stage;
}

/* The part of a join that holds a position, or else the nearest that is not empty. */
static size_t part_holding(const rsti_join *join, int64_t position) {
    position = rsti_min(rsti_max(position, 0), join->starts[join->count] - 1);
    size_t low = 0;
    for (size_t high = join->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(join->starts[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

/* A path to part k. `inner` is room for its coordinates. */
static path enter_part(composer *c, path p, size_t k, rsti_form *inner) {
    const rsti_join *join = &p.node->join;
    memcpy(inner, p.at, (size_t)p.node->rank * sizeof *inner);
    inner[join->axis] = rsti_affine(c->algebra, &p.at[join->axis], 1, -join->starts[k]);
    p.node = join->parts[k];
    p.at = inner;
    return p;
}

static const rsti_stage *branch(composer *c, const path *p, size_t first, size_t last,
                                rsti_form *inner) {
    const rsti_join *join = &p->node->join;
    rsti_part *parts = rsti_take(c->algebra, last - first + 1, sizeof *parts);
    if (!parts)
        return rsti_stage_drop();
    size_t count = 0;
    for (size_t k = first; k <= last; k++)
        if (join->parts[k]->count > 0) {
            path inside = enter_part(c, fork_to(p, p->node, p->at), k, inner);
            parts[count++] = (rsti_part){join->starts[k], follow(c, inside, true)};
        }
    return rsti_stage_parts(c->algebra, &p->at[join->axis], parts, count);
}

static const rsti_stage *share(composer *c, const path *p) {
    rsti_node_facts *facts = &c->facts[p->node->id];
    if (!facts->shared) {
        rsti_shared *shared = rsti_take(c->algebra, 1, sizeof *shared);
        if (!shared)
            return rsti_stage_drop();
        *shared = (rsti_shared){p->node, rsti_variable(c->algebra, p->node->count),
                                rsti_stage_drop(), NULL, 0};
        facts->shared = *c->shared_tail = shared;
        c->shared_tail = &shared->next;
    }
    rsti_form position = flatten(c->algebra, p->node->rank, p->node->shape, p->at);
    return rsti_stage_shared(c->algebra, facts->shared, &position);
}

/* Notes a visit, and says whether the node has had too many to be walked through again. */
static bool is_worn(composer *c, const rst_expr *node) {
    rsti_node_facts *facts = &c->facts[node->id];
    int64_t parts = node->kind == RSTI_NODE_JOIN ? (int64_t)node->join.count : 0;
    if (facts->walk == c->walk)
        return --c->visits_left < 0;
    facts->walk = c->walk;
    facts->shared = NULL;
    c->visits_left += VISITS_EACH * (1 + parts);
    return false;
}

/* The stage at the end of a path, or NULL if the path goes on. */
static const rsti_stage *arrive(composer *c, const path *p) {
    const rsti_place *place = c->facts[p->node->id].place;
    if (p->node == c->target)
        place = c->destination;
    else if (p->node->kind != RSTI_NODE_ARRAY && p->node->kind != RSTI_NODE_ASSIGN)
        return NULL;
    else if (c->target)
        return rsti_stage_drop();
    rsti_form offset = offset_in(c->algebra, place, p->node, p->at);
    return rsti_stage_buffer(c->algebra, place, &offset);
}

static const rsti_stage *follow(composer *c, path p, bool may_share) {
    rsti_algebra *algebra = c->algebra;
    for (; algebra->status == RST_OK; may_share = true) {
        const rsti_stage *end = arrive(c, &p);
        if (end)
            return end;
        const rst_expr *node = p.node;
        if ((is_worn(c, node) || is_overgrown(c, &p)) && may_share)
            return share(c, &p);
        int rank = node->operand ? node->operand->rank : node->rank;
        rsti_form *inner = rsti_take(algebra, (size_t)rank, sizeof *inner);
        if (!inner)
            break;
        if (node->kind == RSTI_NODE_JOIN) {
            const rsti_form *position = &p.at[node->join.axis];
            size_t first = part_holding(&node->join, algebra->simplify ? position->low : 0);
            size_t last = part_holding(&node->join, algebra->simplify ? position->high : INT64_MAX);
            c->visits_left -= (int64_t)(last - first);
            if (first != last)
                return branch(c, &p, first, last, inner);
            p = enter_part(c, p, first, inner);
            continue;
        }
        if (node->kind == RSTI_NODE_REMAP)
            remap(algebra, &p, inner);
        else if (node->kind == RSTI_NODE_RESHAPE)
            reshape(algebra, &p, inner);
        else if (node->gather.fill)
            return guard(c, p, inner);
        else
            gather(c, &p, inner);
        p = (path){node->operand, inner, p.forks, p.terms + 2 * (size_t)rank, p.pinned};
    }
    return rsti_stage_drop();
}

rsti_map rsti_compose(rsti_algebra *algebra, rsti_node_facts *facts, const rst_expr *node,
                      const rsti_form *coordinates, const rst_expr *target,
                      const rsti_place *destination) {
    composer c = {algebra, facts, target, destination, ++algebra->n_walks, FREE_VISITS, NULL, NULL};
    c.shared_tail = &c.first_shared;
    const rsti_stage *stage = follow(&c, (path){.node = node, .at = coordinates}, false);
    for (rsti_shared *shared = c.first_shared; shared; shared = shared->next) {
        rsti_form at[RST_MAX_RANK];
        unflatten(algebra, shared->position, shared->node->rank, shared->node->shape, at);
        path start = {.node = shared->node, .at = at, .terms = 2 * (size_t)shared->node->rank};
        shared->stage = follow(&c, start, false);
    }
    return (rsti_map){stage, c.first_shared};
}
