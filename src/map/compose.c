/* Walks from a node down to its arrays, turning its coordinates into each operand's on the way. */
#include "map/compose.h"

#include "base/checked.h"
#include "base/layout.h"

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
    int64_t bytes;         /* of what is read */
    const rsti_form *byte; /* where that starts in the node's element; NULL if it is all of it */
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

unsigned rsti_type_for(rst_dtype dtype) {
    int64_t size = RST_DTYPE_SIZE(dtype);
    unsigned type = rsti_type_of(dtype);
    if (type < RST_TYPE_COUNT)
        return type;
    return size > 8 ? RST_TYPE_C128 : rsti_type_of(RST_DTYPE(RST_KIND_UINT, size));
}

unsigned rsti_part_instruction(const rst_expr *part) {
    rst_dtype whole = part->operand->dtype;
    int64_t size = RST_DTYPE_SIZE(part->dtype);
    if (part->rank > part->operand->rank)
        return RST_DO_COUNT;
    if (size == RST_DTYPE_SIZE(whole))
        return RST_DO_REINTERPRET;
    if (rsti_type_for(whole) < RST_TYPE_C64 || part->part_offset % size ||
        rsti_type_of(part->dtype) != rsti_type_for(whole) - RST_TYPE_C64 + RST_TYPE_F32)
        return RST_DO_COUNT;
    return part->part_offset ? RST_DO_IMAG : RST_DO_REAL;
}

/* An interval knows nothing of the choices that lead to its form, so it may reach far beyond the
 * axis, and grow with each step. This brings it back before `weight` times it could overflow. */
static void tame(rsti_algebra *algebra, const rsti_form **at, int64_t length, int64_t weight) {
    const rsti_form *form = *at;
    uint64_t reach;
    if (form->low >= 0 && form->high < length)
        return;
    if (!__builtin_mul_overflow(rsti_magnitude(form->low) | rsti_magnitude(form->high),
                                rsti_magnitude(weight), &reach) &&
        reach >> 56 == 0)
        return;
    rsti_form *clipped = rsti_take(algebra, 1, sizeof *clipped);
    if (clipped) {
        *clipped = rsti_fold(algebra, RST_FOLD_CLIP, form, length);
        *at = clipped;
    }
}

/* constant + byte + sum(at[d] * strides[d]). An axis of length 1 is only ever read at 0, whatever
 * its form would give under a failed guard. */
static rsti_form weigh(rsti_algebra *algebra, int64_t constant, const rsti_form *byte, int rank,
                       const int64_t *shape, const int64_t *strides, const rsti_form *at) {
    const rsti_form *tamed[RST_MAX_RANK];
    for (int d = 0; d < rank; d++) {
        tamed[d] = &at[d];
        tame(algebra, &tamed[d], shape[d], strides[d]);
    }
    rsti_sum_start(algebra, constant);
    for (int d = 0; d < rank; d++)
        if (shape[d] > 1)
            rsti_sum_form(algebra, tamed[d], strides[d]);
    if (byte)
        rsti_sum_form(algebra, byte, 1);
    rsti_form sum;
    rsti_sum_into(algebra, &sum);
    rsti_recombine(algebra, &sum);
    return sum;
}

/* The same in a dense array. */
static rsti_form weigh_densely(rsti_algebra *algebra, int64_t constant, const rsti_form *byte,
                               int rank, const int64_t *shape, int64_t size, const rsti_form *at) {
    int64_t strides[RST_MAX_RANK];
    rsti_dense_strides(rank, shape, size, strides);
    return weigh(algebra, constant, byte, rank, shape, strides, at);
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
        p->terms += p->byte ? count_new_terms(p->byte, walk) : 0;
    }
    return p->terms > MOST_TERMS || p->forks > MOST_FORKS;
}

static rsti_form flatten(rsti_algebra *algebra, int rank, const int64_t *shape,
                         const rsti_form *at) {
    return rank == 1 ? at[0] : weigh_densely(algebra, 0, NULL, rank, shape, 1, at);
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

static bool moves(const path *p, const rsti_rule *rule, int k) {
    return rule->steps[k] != 0 && p->node->shape[rule->dims[k]] > 1;
}

static void remap(rsti_algebra *algebra, const path *p, rsti_form *inner) {
    const rst_expr *operand = p->node->operand;
    for (int a = 0; a < operand->rank; a++) {
        const rsti_rule *rule = &p->node->rules[a];
        const rsti_form *at[] = {p->at + rule->dims[0], p->at + rule->dims[1]};
        for (int k = 0; k < 2; k++)
            if (moves(p, rule, k))
                tame(algebra, &at[k], p->node->shape[rule->dims[k]], rule->steps[k]);
        if (moves(p, rule, 0) && !moves(p, rule, 1)) {
            inner[a] = rsti_affine(algebra, at[0], rule->steps[0], rule->offset);
        } else {
            rsti_sum_start(algebra, rule->offset);
            for (int k = 0; k < 2; k++)
                if (moves(p, rule, k))
                    rsti_sum_form(algebra, at[k], rule->steps[k]);
            inner[a] = rsti_sum_end(algebra);
        }
        if (rule->fold != RST_FOLD_NONE)
            inner[a] = rsti_fold(algebra, rule->fold, &inner[a], operand->shape[a]);
    }
}

static rsti_form offset_in(rsti_algebra *algebra, const rsti_place *place, const rst_expr *node,
                           const rsti_form *at, const rsti_form *byte) {
    return weigh(algebra, place->offset, byte, node->rank, node->shape, place->strides, at);
}

static rsti_form look_up(composer *c, const path *p, int axis, unsigned fold) {
    const rsti_pick *pick = &p->node->gather.picks[axis];
    const rst_expr *indices = pick->indices;
    const rsti_place *place = c->facts[indices->id].indices;
    rsti_form offset = offset_in(c->algebra, place, indices, p->at + pick->dim, NULL);
    /* Positions stand as indices only where they all lie on the axis. */
    if (place->buffer->slot == RSTI_SLOT_POSITION)
        return fold == RST_FOLD_GUARD ? rsti_number(0) : offset;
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
    return (path){node, at, p->bytes, p->byte, p->forks + 1, p->terms, p->terms};
}

/* A gather that fills: a guard for each index array, around what it reads. */
static const rsti_stage *guard(composer *c, path p, rsti_form *inner) {
    const rst_expr *operand = p.node->operand;
    const rsti_stage *outside =
        c->target ? rsti_stage_drop()
                  : rsti_stage_buffer(c->algebra, c->facts[p.node->gather.fill->id].place,
                                      p.byte ? p.byte : &(rsti_form){0}, p.bytes);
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

/* A part of a join, or of the joins nested in it along the same axis. */
typedef struct segment {
    const rst_expr *node;
    int64_t start;
    struct segment *next;
} segment;

/* Puts the parts of a segment's join that `position` may reach in its place. Gives how many more
 * segments there then are. */
static size_t open_join(composer *c, segment *s, const rsti_form *position) {
    const rsti_join *join = &s->node->join;
    segment whole = *s;
    bool prunes = c->algebra->simplify;
    size_t first = part_holding(join, prunes ? rsti_max(position->low, 0) - whole.start : 0);
    size_t last =
        part_holding(join, prunes ? rsti_max(position->high, 0) - whole.start : INT64_MAX);
    c->visits_left -= (int64_t)(last - first);
    *s = (segment){join->parts[first], whole.start + join->starts[first], whole.next};
    segment *more = rsti_take(c->algebra, last - first, sizeof *more);
    size_t count = 0;
    for (size_t k = first + 1; more && k <= last; k++)
        if (join->parts[k]->count > 0) {
            s = s->next = &more[count++];
            *s = (segment){join->parts[k], whole.start + join->starts[k], whole.next};
        }
    return count;
}

/* Each nested join is opened at its first visit only, which keeps the list short. */
static bool opens(composer *c, const rst_expr *node, int axis) {
    const rsti_node_facts *facts = &c->facts[node->id];
    return node->kind == RSTI_NODE_JOIN && node->join.axis == axis && node != c->target &&
           !facts->place && facts->walk != c->walk && !is_worn(c, node);
}

/* A path to a segment. `inner` is room for its coordinates. */
static path enter_segment(composer *c, path p, const segment *s, rsti_form *inner) {
    int axis = p.node->join.axis;
    memcpy(inner, p.at, (size_t)p.node->rank * sizeof *inner);
    inner[axis] = rsti_affine(c->algebra, &p.at[axis], 1, -s->start);
    p.node = s->node;
    p.at = inner;
    return p;
}

/* The stage of a join. Or NULL, if only one part is reached, to which the path is then led. */
static const rsti_stage *branch(composer *c, path *p, rsti_form *inner) {
    int axis = p->node->join.axis;
    segment first = {p->node, 0, NULL};
    size_t count = 1 + open_join(c, &first, &p->at[axis]);
    for (segment *s = &first; s; s = s->next)
        while (opens(c, s->node, axis))
            count += open_join(c, s, &p->at[axis]);
    if (count == 1) {
        *p = enter_segment(c, *p, &first, inner);
        return NULL;
    }
    rsti_part *parts = rsti_take(c->algebra, count, sizeof *parts);
    if (!parts)
        return rsti_stage_drop();
    count = 0;
    for (const segment *s = &first; s; s = s->next) {
        path inside = enter_segment(c, fork_to(p, p->node, p->at), s, inner);
        parts[count++] = (rsti_part){s->start, follow(c, inside, true)};
    }
    return rsti_stage_parts(c->algebra, &p->at[axis], parts, count);
}

static const rsti_stage *share(composer *c, const path *p) {
    const rst_expr *node = p->node;
    rsti_node_facts *facts = &c->facts[node->id];
    int64_t unit = p->byte ? RST_DTYPE_SIZE(node->dtype) : 1;
    rsti_shared *shared = facts->shared;
    while (shared && (shared->bytes != p->bytes || shared->counts_bytes != (p->byte != NULL)))
        shared = shared->sibling;
    if (!shared) {
        if (!(shared = rsti_take(c->algebra, 1, sizeof *shared)))
            return rsti_stage_drop();
        *shared = (rsti_shared){.node = node,
                                .bytes = p->bytes,
                                .counts_bytes = p->byte != NULL,
                                .position = rsti_variable(c->algebra, node->count * unit),
                                .stage = rsti_stage_drop(),
                                .sibling = facts->shared};
        facts->shared = *c->shared_tail = shared;
        c->shared_tail = &shared->next;
    }
    rsti_form position =
        weigh_densely(c->algebra, 0, p->byte, node->rank, node->shape, unit, p->at);
    return rsti_stage_shared(c->algebra, shared, &position);
}

/* The stage at the end of a path, or NULL if the path goes on. */
static const rsti_stage *arrive(composer *c, const path *p) {
    const rsti_place *place = c->facts[p->node->id].place;
    if (p->node == c->target)
        place = c->destination;
    else if (c->target)
        return p->node->kind == RSTI_NODE_ARRAY ? rsti_stage_drop() : NULL;
    else if (!place)
        return NULL;
    rsti_form offset = offset_in(c->algebra, place, p->node, p->at, p->byte);
    return rsti_stage_buffer(c->algebra, place, &offset, p->bytes);
}

/* An instruction on whole elements of the node's sources, at the path's own coordinates. */
static const rsti_stage *compute(composer *c, const path *p, unsigned action) {
    rst_expr *const *sources;
    size_t count = rsti_sources(p->node, &sources);
    rsti_part *operands = rsti_take(c->algebra, count, sizeof *operands);
    if (!operands)
        return rsti_stage_drop();
    for (size_t k = 0; k < count; k++) {
        path inside = *p;
        inside.node = sources[k];
        inside.bytes = RST_DTYPE_SIZE(sources[k]->dtype);
        operands[k] = (rsti_part){0, follow(c, inside, true)};
    }
    rst_instruction instruction = {action, rsti_type_for(sources[count - 1]->dtype),
                                   rsti_type_for(p->node->dtype), 0};
    if (action == RST_DO_REINTERPRET && instruction.type == instruction.result)
        return operands[0].stage;
    return rsti_stage_compute(c->algebra, instruction, operands, count);
}

/* Leads the path through a part or a merge. `inner` has room for one more form. */
static void enter_bytes(rsti_algebra *algebra, path *p, rsti_form *inner) {
    const rst_expr *node = p->node;
    int rank = node->operand->rank;
    rsti_form *byte = &inner[rank];
    if (node->kind == RSTI_NODE_PART) {
        memcpy(inner, p->at, (size_t)rank * sizeof *inner);
        *byte = weigh_densely(algebra, node->part_offset, p->byte, node->rank - rank,
                              node->shape + rank, RST_DTYPE_SIZE(node->dtype), p->at + rank);
    } else {
        /* The planner has seen to it that the operand's last axis is contiguous. */
        int64_t size = RST_DTYPE_SIZE(node->operand->dtype);
        rsti_form start = p->byte ? *p->byte : rsti_number(0);
        memcpy(inner, p->at, (size_t)node->rank * sizeof *inner);
        inner[node->rank] = rsti_fold(algebra, RST_FOLD_DIVIDE, &start, size);
        *byte = rsti_fold(algebra, RST_FOLD_WRAP, &start, size);
    }
    p->byte = byte;
}

static const rsti_stage *follow(composer *c, path p, bool may_share) {
    rsti_algebra *algebra = c->algebra;
    for (; algebra->status == RST_OK; may_share = true) {
        const rsti_stage *end = arrive(c, &p);
        if (end)
            return end;
        const rst_expr *node = p.node;
        bool computed = !c->target && c->facts[node->id].computed;
        if ((is_worn(c, node) || is_overgrown(c, &p)) && may_share && !computed)
            return share(c, &p);
        if (node->kind == RSTI_NODE_COMPUTE)
            return compute(c, &p, node->compute.action);
        if (node->kind == RSTI_NODE_PART && computed)
            return compute(c, &p, rsti_part_instruction(node));
        int rank = node->operand ? node->operand->rank : node->rank;
        rsti_form *inner = rsti_take(algebra, (size_t)rank + 1, sizeof *inner);
        if (!inner)
            break;
        if (node->kind == RSTI_NODE_JOIN) {
            if ((end = branch(c, &p, inner)))
                return end;
            continue;
        }
        if (node->kind == RSTI_NODE_REMAP)
            remap(algebra, &p, inner);
        else if (node->kind == RSTI_NODE_RESHAPE)
            reshape(algebra, &p, inner);
        else if (node->kind != RSTI_NODE_GATHER)
            enter_bytes(algebra, &p, inner);
        else if (node->gather.fill)
            return guard(c, p, inner);
        else
            gather(c, &p, inner);
        p.node = node->operand;
        p.at = inner;
        p.terms += 2 * (size_t)rank;
    }
    return rsti_stage_drop();
}

rsti_map rsti_compose(rsti_algebra *algebra, rsti_node_facts *facts, const rst_expr *node,
                      const rsti_form *coordinates, const rst_expr *target,
                      const rsti_place *destination) {
    composer c = {algebra, facts, target, destination, ++algebra->n_walks, FREE_VISITS, NULL, NULL};
    c.shared_tail = &c.first_shared;
    const rsti_stage *stage = follow(
        &c, (path){.node = node, .at = coordinates, .bytes = RST_DTYPE_SIZE(node->dtype)}, false);
    for (rsti_shared *shared = c.first_shared; shared; shared = shared->next) {
        rsti_form at[RST_MAX_RANK];
        rsti_form position = shared->position, byte;
        path start = {.node = shared->node, .at = at, .bytes = shared->bytes};
        start.terms = 2 * (size_t)shared->node->rank + 2;
        if (shared->counts_bytes) {
            int64_t size = RST_DTYPE_SIZE(shared->node->dtype);
            byte = rsti_fold(algebra, RST_FOLD_WRAP, &position, size);
            position = rsti_fold(algebra, RST_FOLD_DIVIDE, &position, size);
            start.byte = &byte;
        }
        unflatten(algebra, position, shared->node->rank, shared->node->shape, at);
        shared->stage = follow(&c, start, false);
    }
    return (rsti_map){stage, c.first_shared};
}
