/* Turns a small pattern of offsets that repeats many times into a constant index array.
 *
 * Reshapes that do not align, within each item of a batch, cut into crumbs or not at all. With the
 * offsets of one item in a table, the whole is one gather within rows. */
#include "base/checked.h"
#include "plan/planner.h"

#include <restride/positions.h>

enum {
    /* The table stays in the first-level cache, and planning stays bounded. */
    MOST_ENTRIES = 8192,
    /* Working out an entry costs what the general kernel spends on some tens of elements. */
    LEAST_REPEATS = 64,
    /* Boxes lose to a table when there are this many, with fewer entries each than this. */
    MANY_BOXES = 16,
    FEW_ENTRIES = 32
};

/* The variables that the table runs over, outermost first. Each holds its value in `image`. */
typedef struct pattern {
    rsti_term *variables[RST_MAX_RANK];
    int rank;
    uint64_t bits;
    int64_t entries;
} pattern;

static bool has_lookup(rsti_algebra *algebra, const rsti_form *form) {
    for (int k = 0; k < form->count; k++) {
        rsti_term *term = form->addends[k].term;
        if (term->walk == algebra->n_walks)
            continue;
        term->walk = algebra->n_walks;
        if (term->kind == RSTI_LOOKUP || has_lookup(algebra, &term->form))
            return true;
    }
    return false;
}

static bool find_pattern(rsti_algebra *algebra, const rsti_piece *whole, pattern *p) {
    const rsti_form *form = &whole->src.stage->form;
    *p = (pattern){.entries = 1};
    for (int k = 0; k < form->count; k++)
        if (form->addends[k].term->kind != RSTI_VARIABLE)
            p->bits |= form->addends[k].term->variables;
    int64_t repeats = 1;
    for (int d = 0; d < whole->rank; d++) {
        rsti_term *variable = whole->variables[d];
        *(variable->variables & p->bits ? &p->entries : &repeats) *= variable->length;
        if (variable->variables & p->bits)
            p->variables[p->rank++] = variable;
    }
    algebra->n_walks++;
    return p->rank > 0 && p->entries <= MOST_ENTRIES && repeats >= LEAST_REPEATS &&
           !has_lookup(algebra, form);
}

static bool are_good(const rsti_piece *pieces, const rsti_piece *whole, const pattern *p) {
    int64_t count = 0;
    for (; pieces; pieces = pieces->next, count++)
        if (!rsti_is_plain(pieces->src.stage))
            return false;
    bool keep_rows = p->variables[p->rank - 1] != whole->variables[whole->rank - 1];
    return keep_rows || count < MANY_BOXES || p->entries >= count * FEW_ENTRIES;
}

/* The part of a form that depends on the pattern's variables. Partial sums cannot overflow, since
 * the form's interval was added up in the same order. */
static int64_t evaluate(rsti_algebra *algebra, const rsti_form *form, uint64_t bits) {
    int64_t sum = form->constant;
    for (int k = 0; k < form->count; k++) {
        rsti_term *term = form->addends[k].term;
        if (term->kind == RSTI_FOLD && term->walk != algebra->n_walks) {
            uint64_t reciprocal = rst_reciprocal(rst_fold_period(term->fold, term->length));
            term->image.constant = rst_fold(term->fold, evaluate(algebra, &term->form, bits), 0,
                                            term->length, reciprocal);
            term->walk = algebra->n_walks;
        }
        if (term->kind == RSTI_FOLD || term->variables & bits)
            sum += form->addends[k].weight * term->image.constant;
    }
    return sum;
}

static void list_offsets(rsti_algebra *algebra, const rsti_form *form, const pattern *p,
                         int64_t *offsets) {
    for (int d = 0; d < p->rank; d++)
        p->variables[d]->image.constant = 0;
    for (int64_t n = 0; n < p->entries; n++) {
        algebra->n_walks++;
        offsets[n] = evaluate(algebra, form, p->bits);
        for (int d = p->rank - 1; d >= 0; d--) {
            if (++p->variables[d]->image.constant < p->variables[d]->length)
                break;
            p->variables[d]->image.constant = 0;
        }
    }
}

/* Sets `*offset` to a form that looks the offsets up. False if they are too far apart. */
static bool look_up(rsti_planner *planner, const pattern *p, const int64_t *offsets,
                    rsti_form *offset) {
    rsti_algebra *algebra = &planner->algebra;
    int64_t low = offsets[0], high = offsets[0];
    uint64_t grain = 0;
    for (int64_t n = 1; n < p->entries; n++) {
        low = rsti_min(low, offsets[n]);
        high = rsti_max(high, offsets[n]);
        grain = rsti_gcd(rsti_magnitude(offsets[n] - offsets[0]), grain);
    }
    int64_t step = grain ? (int64_t)grain : 1;
    int32_t *table = rsti_take(algebra, (size_t)p->entries, sizeof *table);
    if (!table || (high - low) / step >= INT32_MAX)
        return false;
    for (int64_t n = 0; n < p->entries; n++)
        table[n] = (int32_t)((offsets[n] - low) / step);
    int64_t stride = sizeof *table;
    const rsti_place *place = rsti_place_of_data(planner, table, p->entries, stride);
    if (!place)
        return false;

    rsti_sum_start(algebra, 0);
    for (int d = p->rank - 1; d >= 0; stride *= p->variables[d--]->length)
        rsti_sum_term(algebra, p->variables[d], stride);
    rsti_form entry = rsti_sum_end(algebra);
    entry = rsti_lookup(algebra, place->buffer, &entry, sizeof *table, RST_FOLD_CLIP,
                        (high - low) / step + 1);
    *offset = rsti_affine(algebra, &entry, step, low);
    return true;
}

rsti_piece *rsti_tabulate(rsti_planner *planner, const rsti_piece *whole, rsti_piece *pieces) {
    rsti_algebra *algebra = &planner->algebra;
    const rsti_stage *stage = whole->src.stage;
    pattern p;
    if (!algebra->simplify || algebra->status != RST_OK || stage->action != RSTI_BUFFER ||
        rsti_is_linear(&stage->form) || !find_pattern(algebra, whole, &p) ||
        are_good(pieces, whole, &p))
        return pieces;
    int64_t *offsets = rsti_take(algebra, (size_t)p.entries, sizeof *offsets);
    if (!offsets)
        return pieces;
    list_offsets(algebra, &stage->form, &p, offsets);
    rsti_form offset;
    if (!look_up(planner, &p, offsets, &offset))
        return pieces;

    rsti_sum_start(algebra, 0);
    rsti_sum_form(algebra, &offset, 1);
    for (int d = 0; d < whole->rank; d++)
        if (!(whole->variables[d]->variables & p.bits))
            rsti_sum_term(algebra, whole->variables[d],
                          rsti_weight_of(&stage->form, whole->variables[d]));
    offset = rsti_sum_end(algebra);
    *pieces = *whole;
    pieces->src.stage = rsti_stage_buffer(algebra, stage->place, &offset, stage->bytes);
    return pieces;
}
