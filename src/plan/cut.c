/* Cuts a piece into plain boxes.
 *
 * An obstacle is a fold, or a choice between parts, over a form of variables alone. Splitting a
 * variable into two removes the periods of a fold. Cutting its range at the obstacle's boundaries
 * removes the rest. Either is a substitution, after which the simplifier clears the way. */
#include "base/checked.h"
#include "plan/planner.h"

#include <restride/positions.h>
#include <string.h>

enum {
    /* A step that needs more pieces than this, plus some for each of its stages, stays whole. It
     * admits a padded 3x3x3 window (125 pieces), and keeps plans from growing with the data. */
    FREE_PIECES = 128,
    PIECES_EACH = 4,
    /* A fold that crosses more boundaries than this and cannot be split is not worth trying. */
    MOST_CROSSINGS = 32,
    MOST_DEPTH = 160
};

typedef enum finding { CLEAR, FOUND, STUCK } finding;

typedef struct obstacle {
    const rsti_form *form;
    const rsti_term *fold; /* or else */
    const rsti_stage *parts;
} obstacle;

typedef struct cutter {
    rsti_algebra *algebra;
    bool keep_order;
    size_t pieces_left;
    rsti_piece **tail;
} cutter;

/* A box can look an index up only at the top of its offset, so one further in is stuck. */
static finding search_form(const rsti_form *form, bool at_top, obstacle *found) {
    finding result = CLEAR;
    for (int k = 0; k < form->count; k++) {
        const rsti_term *term = form->addends[k].term;
        if (term->kind == RSTI_VARIABLE)
            continue;
        if (term->kind == RSTI_LOOKUP && !at_top)
            return STUCK;
        obstacle inner = {&term->form, term, NULL};
        finding here = search_form(&term->form, false, &inner);
        if (here == STUCK)
            return STUCK;
        if (result == CLEAR && (here == FOUND || term->kind == RSTI_FOLD)) {
            *found = inner;
            result = FOUND;
            if (!at_top)
                break;
        }
    }
    return result;
}

static finding search_stage(const rsti_stage *stage, obstacle *found);

/* One operand that is stuck does not keep the others from becoming boxes. */
static finding search_operands(const rsti_stage *stage, obstacle *found) {
    finding result = CLEAR;
    for (size_t k = 0; k < stage->n_parts && result != FOUND; k++) {
        finding here = search_stage(stage->parts[k].stage, found);
        result = here == CLEAR ? result : here;
    }
    return result;
}

static finding search_stage(const rsti_stage *stage, obstacle *found) {
    for (; rsti_guard_of(stage); stage = stage->parts[1].stage) {
        finding result = search_form(&stage->form, true, found);
        if (result != CLEAR)
            return result;
    }
    if (stage->action == RSTI_SHARED)
        return STUCK;
    if (stage->action == RSTI_COMPUTE)
        return search_operands(stage, found);
    finding result = search_form(&stage->form, stage->action != RSTI_PARTS, found);
    if (result != CLEAR || stage->action != RSTI_PARTS)
        return result;
    *found = (obstacle){&stage->form, NULL, stage};
    return FOUND;
}

bool rsti_is_plain(const rsti_stage *stage) {
    obstacle unused;
    return search_stage(stage, &unused) == CLEAR;
}

static bool keep(cutter *c, const rsti_piece *piece) {
    if (c->pieces_left == 0)
        return false;
    c->pieces_left--;
    if (rsti_past_guards(piece->dst.stage)->action == RSTI_DROP)
        return true;
    rsti_piece *kept = rsti_take(c->algebra, 1, sizeof *kept);
    if (!kept)
        return false;
    *kept = *piece;
    kept->next = NULL;
    *c->tail = kept;
    c->tail = &kept->next;
    return true;
}

static bool cut(cutter *c, const rsti_piece *piece, int depth);

bool rsti_piece_substitute(rsti_algebra *algebra, rsti_piece *piece, const rsti_term *variable,
                           rsti_form value) {
    rsti_term **variables = rsti_take(algebra, (size_t)piece->rank + 1, sizeof *variables);
    if (!variables)
        return false;
    int rank = 0;
    for (int d = 0; d < piece->rank; d++) {
        if (piece->variables[d] != variable)
            variables[rank++] = piece->variables[d];
        else
            for (int k = 0; k < value.count; k++)
                variables[rank++] = value.addends[k].term;
    }
    piece->variables = variables;
    piece->rank = rank;
    rsti_substitution substitution = {variable, value, 0};
    piece->src.stage = rsti_substitute(algebra, piece->src.stage, &substitution);
    piece->dst.stage = rsti_substitute(algebra, piece->dst.stage, &substitution);
    return algebra->status == RST_OK;
}

bool rsti_piece_narrow(rsti_algebra *algebra, rsti_piece *piece, const rsti_term *variable,
                       int64_t first, int64_t count) {
    rsti_form value = rsti_variable(algebra, count);
    return rsti_piece_substitute(algebra, piece, variable, rsti_affine(algebra, &value, 1, first));
}

static bool go_on_with(cutter *c, const rsti_piece *piece, const rsti_term *variable,
                       rsti_form value, int depth) {
    rsti_piece next = *piece;
    return rsti_piece_substitute(c->algebra, &next, variable, value) && cut(c, &next, depth + 1);
}

static bool go_on_in_range(cutter *c, const rsti_piece *piece, const rsti_term *variable,
                           int64_t first, int64_t count, int depth) {
    rsti_piece next = *piece;
    return rsti_piece_narrow(c->algebra, &next, variable, first, count) && cut(c, &next, depth + 1);
}

/* Splits a variable into whole cycles and a position within them. What is left over goes alone. */
static bool split(cutter *c, const rsti_piece *piece, const rsti_term *variable, int64_t cycle,
                  int depth) {
    rsti_form outer = rsti_variable(c->algebra, variable->length / cycle);
    rsti_form inner = rsti_variable(c->algebra, cycle);
    rsti_sum_start(c->algebra, 0);
    rsti_sum_form(c->algebra, &outer, cycle);
    rsti_sum_form(c->algebra, &inner, 1);
    int64_t rest = variable->length % cycle;
    return go_on_with(c, piece, variable, rsti_sum_end(c->algebra), depth) &&
           (!rest || go_on_in_range(c, piece, variable, variable->length - rest, rest, depth));
}

/* The variable that goes through the most whole periods of a fold, if any goes through two. */
static const rsti_term *find_cycle(const cutter *c, const rsti_term *fold, int64_t *cycle) {
    if (!fold || fold->fold == RST_FOLD_CLIP || fold->fold == RST_FOLD_TRIM)
        return NULL;
    int64_t period = rst_fold_period(fold->fold, fold->length);
    const rsti_term *best = NULL;
    int64_t most = 1;
    for (int k = 0; k < fold->form.count; k++) {
        const rsti_addend *addend = &fold->form.addends[k];
        int64_t length =
            period / (int64_t)rsti_gcd((uint64_t)period, rsti_magnitude(addend->weight));
        int64_t cycles = addend->term->length / length;
        if (length > 1 && cycles > most && !(c->keep_order && addend->term->length % length)) {
            best = addend->term;
            most = cycles;
            *cycle = length;
        }
    }
    return best;
}

static rsti_stretch stretch_at(const obstacle *o, int64_t value) {
    if (o->fold)
        return rsti_fold_stretch(o->fold->fold, o->fold->length, value);
    size_t k = rsti_part_at(o->parts, value);
    const rsti_part *part = &o->parts->parts[k];
    uint64_t last = k + 1 < o->parts->n_parts ? (uint64_t)part[1].first - 1 : (uint64_t)INT64_MAX;
    return (rsti_stretch){(uint64_t)value - (uint64_t)part->first, last - (uint64_t)value, 0};
}

/* The variable that moves a form in the largest steps, and of those the shortest. */
static const rsti_addend *coarsest(const rsti_form *form) {
    const rsti_addend *best = form->addends;
    for (const rsti_addend *addend = best + 1; addend < form->addends + form->count; addend++) {
        uint64_t weight = rsti_magnitude(addend->weight);
        if (weight > rsti_magnitude(best->weight) ||
            (weight == rsti_magnitude(best->weight) && addend->term->length < best->term->length))
            best = addend;
    }
    return best;
}

/* Cuts one variable into ranges that stay between two boundaries, and single values that do not. */
static bool cut_ranges(cutter *c, const rsti_piece *piece, const obstacle *o, int depth) {
    const rsti_addend *addend = coarsest(o->form);
    const rsti_term *variable = addend->term;
    uint64_t step = rsti_magnitude(addend->weight);
    uint64_t others = (uint64_t)(o->form->high - o->form->low) - step * (uint64_t)variable->high;
    int64_t start = o->form->low - rsti_min(addend->weight, 0) * variable->high;
    for (int64_t first = 0, count; first < variable->length; first += count) {
        rsti_stretch stretch = stretch_at(o, start + first * addend->weight);
        uint64_t more = 0;
        if (others <= stretch.after)
            more = (addend->weight > 0 ? stretch.after - others : stretch.before) / step;
        count = variable->length - first;
        if (more < (uint64_t)count)
            count = (int64_t)more + 1;
        if (!go_on_in_range(c, piece, variable, first, count, depth))
            return false;
    }
    return true;
}

/* Whether a step of `outer` is as good as all the steps of `inner`, throughout a form. */
static bool continues_in_form(rsti_algebra *algebra, const rsti_form *form, const rsti_term *outer,
                              const rsti_term *inner) {
    bool overflow = false;
    bool continues = rsti_mul(rsti_weight_of(form, inner), inner->length, &overflow) ==
                     rsti_weight_of(form, outer);
    for (int k = 0; continues && k < form->count; k++) {
        rsti_term *term = form->addends[k].term;
        if (term->kind == RSTI_VARIABLE || term->walk == algebra->n_walks)
            continue;
        term->walk = algebra->n_walks;
        continues = continues_in_form(algebra, &term->form, outer, inner);
    }
    return continues && !overflow;
}

static bool continues_in(rsti_algebra *algebra, const rsti_stage *stage, const rsti_term *outer,
                         const rsti_term *inner) {
    bool continues = continues_in_form(algebra, &stage->form, outer, inner);
    for (size_t k = 0; continues && k < stage->n_parts; k++)
        continues = continues_in(algebra, stage->parts[k].stage, outer, inner);
    return continues;
}

/* Keeps a general map, whose runs are along its last variable. So those before join that one, where
 * they only continue it. */
static bool keep_stuck(cutter *c, rsti_piece piece) {
    rsti_algebra *algebra = c->algebra;
    while (piece.rank > 1) {
        rsti_term *outer = piece.variables[piece.rank - 2],
                  *inner = piece.variables[piece.rank - 1];
        algebra->n_walks++;
        if (!continues_in(algebra, piece.src.stage, outer, inner) ||
            !continues_in(algebra, piece.dst.stage, outer, inner))
            break;
        /* The outer one cancels out of every form, and can then be dropped. */
        const rsti_form both = rsti_variable(algebra, outer->length * inner->length);
        rsti_sum_start(algebra, 0);
        rsti_sum_form(algebra, &both, 1);
        rsti_sum_term(algebra, outer, -inner->length);
        if (!rsti_piece_substitute(algebra, &piece, inner, rsti_sum_end(algebra)) ||
            !rsti_piece_narrow(algebra, &piece, outer, 0, 1))
            return false;
    }
    return keep(c, &piece);
}

static bool cut(cutter *c, const rsti_piece *piece, int depth) {
    if (depth > MOST_DEPTH || c->algebra->status != RST_OK)
        return false;
    obstacle o;
    finding result = search_stage(piece->dst.stage, &o);
    if (result == CLEAR && piece->dst.stage->action != RSTI_DROP)
        result = search_stage(piece->src.stage, &o);
    if (result != FOUND)
        return result == STUCK ? keep_stuck(c, *piece) : keep(c, piece);
    int64_t cycle = 0;
    const rsti_term *variable = find_cycle(c, o.fold, &cycle);
    if (variable)
        return split(c, piece, variable, cycle, depth);
    if (c->keep_order || (o.fold && o.fold->fold != RST_FOLD_CLIP &&
                          (o.form->high - o.form->low) / o.fold->length > MOST_CROSSINGS))
        return keep(c, piece);
    return cut_ranges(c, piece, &o, depth);
}

rsti_piece *rsti_cut(rsti_algebra *algebra, const rsti_piece *whole, bool keep_order) {
    rsti_piece *pieces = NULL;
    size_t stages = whole->src.stage->size + whole->dst.stage->size;
    cutter c = {algebra, keep_order, FREE_PIECES + PIECES_EACH * stages, &pieces};
    /* Each piece would repeat all of the shared maps. */
    if (algebra->simplify && !whole->src.shared && !whole->dst.shared && cut(&c, whole, 0))
        return pieces;
    pieces = NULL;
    keep(&(cutter){algebra, keep_order, 1, &pieces}, whole);
    return pieces;
}
