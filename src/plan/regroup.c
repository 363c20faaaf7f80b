/* Two passes of boxes, where one pass would be a general map.
 *
 * A reshape whose factors do not line up leaves divisions that no cutting removes, and a general
 * map moves elements one by one, in no order that suits the cache. So does a gather from a pad or a
 * join. With the operand in a temporary, both halves are often plain. */
#include "base/checked.h"
#include "plan/planner.h"

#include <math.h>

enum {
    /* A smaller copy is over before two passes have been planned. */
    LEAST_ELEMENTS = 1 << 14,
    /* Boxes of fewer elements than this, on average, are no better than a general map. */
    LEAST_BOX = 1 << 10,
    MOST_CANDIDATES = 24,
    MOST_VISITS = 256,
    /* Each further temporary is planned from inside the one before. */
    MOST_NESTING = 32,
    /* An operand that is read this many times over is worth storing, whatever reads it. */
    MANY_READS = 8,
    /* Storing more than this many times what is read would cost more than the general map. */
    MOST_UNREAD = 4,
    /* A temporary is a whole large array only in a chain of so many candidates, whose general map
     * would be a hundred times slower. */
    LONG_CHAIN = 4,
    /* More boxes than this, if they take turns within a line, are slower than two passes. */
    FEW_BOXES = 12,
    /* A general map whose dense runs are this long is as fast as a box. */
    LONG_RUN_BYTES = 2048,
    LINE_BYTES = 64
};

typedef struct regrouper {
    rsti_planner *planner;
    const rst_expr *node;
    const rsti_place *to;
    const rst_expr *candidates[MOST_CANDIDATES]; /* for the temporary, the outermost first */
    int count;
    int visits;
} regrouper;

/* How fast pieces will run. */
typedef enum grade { POOR, INTERLEAVED, GOOD } grade;

static bool writes_lines(const rsti_piece *piece) {
    const rsti_stage *dst = piece->dst.stage;
    int64_t run = dst->bytes;
    for (int d = piece->rank - 1; d >= 0 && run < LINE_BYTES; d--)
        if (rsti_magnitude(rsti_weight_of(&dst->form, piece->variables[d])) == (uint64_t)run)
            run *= rsti_min(piece->variables[d]->length, LINE_BYTES);
    return run >= LINE_BYTES;
}

/* Whether a term only wraps or clips a position that goes one step with each of a variable's. */
static bool follows(const rsti_term *term, const rsti_term *along) {
    for (int k = 0; k < term->form.count; k++) {
        const rsti_term *inner = term->form.addends[k].term;
        if (inner->kind != RSTI_VARIABLE && inner->variables & along->variables)
            return false;
    }
    return term->kind == RSTI_FOLD && rsti_weight_of(&term->form, along) == 1 &&
           (term->fold == RST_FOLD_WRAP || term->fold == RST_FOLD_CLIP);
}

/* About how many dense or constant runs a stage has along a variable. */
static double count_runs(const rsti_stage *stage, const rsti_term *along) {
    double slope = (double)rsti_weight_of(&stage->form, along), runs = 1, in_parts = 0;
    for (int k = 0; k < stage->form.count; k++) {
        const rsti_term *term = stage->form.addends[k].term;
        if (term->kind == RSTI_VARIABLE || !(term->variables & along->variables))
            continue;
        if (!follows(term, along))
            return INFINITY;
        slope += (double)stage->form.addends[k].weight;
        runs += (double)along->length / (double)term->length;
    }
    if (stage->action == RSTI_BUFFER && (slope == 0 || slope == (double)stage->bytes))
        return runs;
    if (stage->action != RSTI_PARTS)
        return INFINITY;
    for (size_t k = 0; k < stage->n_parts; k++) {
        double more = count_runs(stage->parts[k].stage, along);
        in_parts = slope != 0 ? in_parts + more : more > in_parts ? more : in_parts;
    }
    return runs * in_parts;
}

static bool has_long_runs(const rsti_piece *piece) {
    if (piece->rank == 0)
        return false;
    const rsti_term *last = piece->variables[piece->rank - 1];
    return count_runs(piece->dst.stage, last) == 1 &&
           (double)last->length * (double)piece->dst.stage->bytes >=
               LONG_RUN_BYTES * count_runs(piece->src.stage, last);
}

static grade grade_of(const rsti_piece *pieces, int64_t elements) {
    int64_t count = 0;
    double in_lines = 0; /* bytes, less those of the others */
    for (; pieces; pieces = pieces->next, count++) {
        if (!rsti_is_plain(pieces->src.stage) && !has_long_runs(pieces))
            return POOR;
        in_lines += (double)rsti_piece_bytes(pieces) * (writes_lines(pieces) ? 1 : -1);
    }
    return count > elements / LEAST_BOX        ? POOR
           : count > FEW_BOXES && in_lines < 0 ? INTERLEAVED
                                               : GOOD;
}

static void find_candidates(regrouper *r, const rst_expr *node) {
    if (r->planner->facts[node->id].place || ++r->visits > MOST_VISITS)
        return;
    const rst_expr *operand = node->operand;
    bool is_reread = operand && operand->count <= node->count / MANY_READS;
    bool is_obstacle = node->kind == RSTI_NODE_RESHAPE || node->kind == RSTI_NODE_GATHER;
    if ((is_obstacle || is_reread) && operand->count > 1 &&
        operand->count / MOST_UNREAD <= r->node->count && !r->planner->facts[operand->id].place &&
        r->count < MOST_CANDIDATES)
        r->candidates[r->count++] = operand;
    rst_expr *const *sources;
    for (size_t k = 0, count = rsti_sources(node, &sources); k < count; k++)
        if (sources[k]->count > 0)
            find_candidates(r, sources[k]);
}

/* The copy, as if `inner` were at `place`. */
static bool read_from(const regrouper *r, const rst_expr *inner, const rsti_place *place,
                      rsti_piece *whole) {
    rsti_node_facts *facts = &r->planner->facts[inner->id];
    facts->place = place;
    bool made = place && rsti_piece_moving(r->planner, r->node, r->node, r->node, r->to, whole);
    facts->place = NULL;
    return made;
}

static rsti_place *dense_place(rsti_planner *planner, const rst_expr *node, const int64_t *shape) {
    return rsti_place_in_workspace(planner, node->rank, shape, RST_DTYPE_SIZE(node->dtype), true);
}

static bool add_halves(regrouper *r, const rst_expr *inner, rsti_halves *h) {
    rsti_planner *planner = r->planner;
    if (!rsti_piece_moving(planner, inner, inner, inner, h->place, &h->fill))
        return false;
    const bool wants_bands = planner->request->budget || h->place->buffer->high >= RSTI_BAND_BYTES;
    if (wants_bands &&
        grade_of(rsti_cut(&planner->algebra, &h->fill, false), inner->count) != POOR &&
        rsti_add_halves_in_bands(planner, h))
        return true;
    if (planner->request->budget ||
        (h->place->buffer->high > RSTI_MOST_TEMPORARY_BYTES && r->count < LONG_CHAIN))
        return false;
    planner->nesting++;
    const rsti_place *place = rsti_store(planner, inner);
    planner->nesting--;
    rsti_piece whole;
    if (read_from(r, inner, place, &whole))
        rsti_step_add(planner, r->to->buffer, &whole, rsti_cut(&planner->algebra, &whole, false));
    return true;
}

bool rsti_regroup(rsti_planner *planner, const rst_expr *node, const rsti_place *to,
                  const rsti_piece *pieces) {
    if (node->count < LEAST_ELEMENTS || !planner->algebra.simplify || planner->overwrites ||
        planner->request->flags & RST_PLAN_ONE_PASS || planner->nesting == MOST_NESTING ||
        !rsti_goes_on(planner))
        return false;
    const grade now = grade_of(pieces, node->count);
    regrouper r = {.planner = planner, .node = node, .to = to};
    if (now != GOOD)
        find_candidates(&r, node);
    /* The innermost that will do leaves the least for another pass. */
    for (int k = r.count - 1; k >= 0 && rsti_goes_on(planner); k--) {
        const rst_expr *inner = r.candidates[k];
        if (now == INTERLEAVED && inner->count > node->count / MANY_READS)
            continue;
        rsti_halves h = {.place = dense_place(planner, inner, inner->shape), .to = to};
        if (read_from(&r, inner, h.place, &h.use) &&
            grade_of(rsti_cut(&planner->algebra, &h.use, false), node->count) > now)
            return add_halves(&r, inner, &h);
    }
    return false;
}
