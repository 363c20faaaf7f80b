/* Folds of forms, and the rules that make them unnecessary. */
#include "base/checked.h"
#include "map/form.h"

#include <restride/positions.h>

rsti_stretch rsti_fold_stretch(unsigned fold, int64_t length, int64_t i) {
    if (i >= 0 && i < length)
        return (rsti_stretch){(uint64_t)i, (uint64_t)(length - 1 - i), fold != RST_FOLD_DIVIDE};
    if (fold == RST_FOLD_CLIP || (fold == RST_FOLD_REFLECT && length == 1))
        return i < 0 ? (rsti_stretch){UINT64_MAX, ~(uint64_t)i, 0}
                     : (rsti_stretch){(uint64_t)(i - length), UINT64_MAX, 0};
    /* A reflection's turning points belong to the stretch nearer the axis. */
    if (fold == RST_FOLD_REFLECT) {
        length--;
        i -= i > 0;
    }
    int64_t before = rsti_floor_mod(i, length);
    int slope = fold == RST_FOLD_WRAP ? 1 : fold == RST_FOLD_TRIM ? -1 : 0;
    if (fold == RST_FOLD_REFLECT || fold == RST_FOLD_SYMMETRIC)
        slope = rsti_floor_div(i, length) % 2 ? -1 : 1;
    return (rsti_stretch){(uint64_t)before, (uint64_t)(length - 1 - before), slope};
}

/* If the fold is a straight line over the form's interval, gives that line. */
static bool straighten(rsti_algebra *algebra, unsigned fold, const rsti_form *form, int64_t length,
                       rsti_form *line) {
    rsti_stretch stretch = rsti_fold_stretch(fold, length, form->low);
    if ((uint64_t)(form->high - form->low) > stretch.after)
        return false;
    bool overflow = false;
    int64_t first =
        rst_fold(fold, form->low, 0, length, rst_reciprocal(rst_fold_period(fold, length)));
    *line = rsti_affine(algebra, form, stretch.slope,
                        rsti_sub(first, stretch.slope * form->low, &overflow));
    if (overflow)
        rsti_algebra_overflow(algebra);
    return true;
}

static rsti_form fold_term(rsti_algebra *algebra, unsigned fold, const rsti_form *form,
                           int64_t length) {
    rsti_form line;
    if (algebra->simplify && straighten(algebra, fold, form, length, &line))
        return line;
    rsti_term term = {.kind = RSTI_FOLD, .fold = fold, .length = length, .form = *form};
    term.high = length - 1;
    if (fold == RST_FOLD_DIVIDE) {
        term.low = rsti_floor_div(form->low, length);
        term.high = rsti_floor_div(form->high, length);
    } else if (fold == RST_FOLD_CLIP) {
        term.low = rsti_min(rsti_max(form->low, 0), length - 1);
        term.high = rsti_min(rsti_max(form->high, 0), length - 1);
    }
    return rsti_intern(algebra, &term);
}

/* The form with whole periods taken out of each weight. */
static rsti_form residue(rsti_algebra *algebra, const rsti_form *form, int64_t period,
                         int64_t constant) {
    rsti_sum_start(algebra, constant);
    for (int k = 0; k < form->count; k++)
        rsti_sum_term(algebra, form->addends[k].term, form->addends[k].weight % period);
    return rsti_sum_end(algebra);
}

static rsti_form divide(rsti_algebra *algebra, const rsti_form *form, int64_t divisor) {
    rsti_form rest = residue(algebra, form, divisor, rsti_floor_mod(form->constant, divisor));
    rest = fold_term(algebra, RST_FOLD_DIVIDE, &rest, divisor);
    rsti_sum_start(algebra, rsti_floor_div(form->constant, divisor));
    for (int k = 0; k < form->count; k++)
        rsti_sum_term(algebra, form->addends[k].term, form->addends[k].weight / divisor);
    rsti_sum_form(algebra, &rest, 1);
    return rsti_sum_end(algebra);
}

/* Whether an outer wrap makes this inner one idle, as in a roll of a roll. */
static bool wraps_in_step(const rsti_addend *addend, int64_t length) {
    const rsti_term *term = addend->term;
    int64_t period;
    return term->kind == RSTI_FOLD && term->fold == RST_FOLD_WRAP &&
           !__builtin_mul_overflow(term->length, addend->weight, &period) && period % length == 0;
}

static rsti_form wrap(rsti_algebra *algebra, const rsti_form *form, int64_t length) {
    rsti_form rest = residue(algebra, form, length, rsti_floor_mod(form->constant, length));
    rsti_form line;
    if (straighten(algebra, RST_FOLD_WRAP, &rest, length, &line))
        return line;
    for (int k = 0; k < rest.count; k++) {
        const rsti_addend *addend = &rest.addends[k];
        if (!wraps_in_step(addend, length))
            continue;
        rsti_sum_start(algebra, 0);
        rsti_sum_form(algebra, &rest, 1);
        rsti_sum_term(algebra, addend->term, -addend->weight);
        rsti_sum_form(algebra, &addend->term->form, addend->weight);
        rest = rsti_sum_end(algebra);
        return wrap(algebra, &rest, length);
    }
    return fold_term(algebra, RST_FOLD_WRAP, &rest, length);
}

rsti_form rsti_fold(rsti_algebra *algebra, unsigned fold, const rsti_form *form, int64_t length) {
    if (fold == RST_FOLD_NONE)
        return *form;
    if (!algebra->simplify)
        return fold_term(algebra, fold, form, length);
    if (length == 1)
        return fold == RST_FOLD_DIVIDE ? *form : rsti_number(0);
    if (form->low >= 0 && form->high < length)
        return fold == RST_FOLD_DIVIDE ? rsti_number(0) : *form;
    rsti_form line;
    if (straighten(algebra, fold, form, length, &line))
        return line;
    if (fold == RST_FOLD_DIVIDE)
        return divide(algebra, form, length);
    if (fold == RST_FOLD_WRAP)
        return wrap(algebra, form, length);
    if (fold == RST_FOLD_CLIP || fold == RST_FOLD_TRIM)
        return fold_term(algebra, fold, form, length);
    rsti_form rest = residue(algebra, form, rst_fold_period(fold, length), form->constant);
    return fold_term(algebra, fold, &rest, length);
}

/* Whether `form` holds the remainder `weight` times. */
static bool holds(const rsti_form *form, const rsti_form *remainder, int64_t weight) {
    bool overflow = false;
    bool folded = false;
    for (int k = 0; k < remainder->count; k++) {
        const rsti_addend *addend = &remainder->addends[k];
        if (addend->term->kind == RSTI_VARIABLE)
            continue;
        folded = true;
        if (rsti_weight_of(form, addend->term) != rsti_mul(addend->weight, weight, &overflow))
            return false;
    }
    return folded && !overflow;
}

void rsti_recombine(rsti_algebra *algebra, rsti_form *form) {
    for (int k = form->count - 1; k >= 0 && algebra->simplify; k--) {
        rsti_addend quotient = form->addends[k];
        const rsti_term *term = quotient.term;
        if (term->kind != RSTI_FOLD || term->fold != RST_FOLD_DIVIDE ||
            quotient.weight % term->length != 0)
            continue;
        int64_t weight = quotient.weight / term->length;
        rsti_form remainder = rsti_fold(algebra, RST_FOLD_WRAP, &term->form, term->length);
        if (!holds(form, &remainder, weight))
            continue;
        rsti_sum_start(algebra, 0);
        rsti_sum_form(algebra, form, 1);
        rsti_sum_term(algebra, quotient.term, -quotient.weight);
        rsti_sum_form(algebra, &remainder, -weight);
        rsti_sum_form(algebra, &term->form, weight);
        *form = rsti_sum_end(algebra);
        k = form->count; /* what came out may pair up in its turn */
    }
}
