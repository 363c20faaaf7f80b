/* Lookups in index arrays, and the rule that turns evenly stepped constants into strides. */
#include "base/checked.h"
#include "map/form.h"

#include <restride/positions.h>

/* A constant index array, and the line that its values are held against. */
typedef struct table {
    const rsti_term *lookup;
    uint64_t reciprocal;
    int64_t slopes[RST_MAX_RANK];
} table;

static int64_t value_at(const table *t, int64_t offset) {
    const rsti_term *lookup = t->lookup;
    int64_t index = rst_index_load((const char *)lookup->buffer->data + offset, lookup->index_type);
    return rst_fold(lookup->fold, index, (lookup->index_type & RST_INDEX_UNSIGNED) != 0,
                    lookup->length, t->reciprocal);
}

/* Whether the values lie on the line, as the addends from the k-th on run through their ranges. */
static bool on_line(const table *t, int k, int64_t offset, int64_t expected) {
    const rsti_form *form = &t->lookup->form;
    if (k == form->count)
        return value_at(t, offset) == expected;
    const rsti_addend *addend = &form->addends[k];
    bool overflow = false;
    for (int64_t i = 0; i <= addend->term->high - addend->term->low; i++) {
        if (overflow || !on_line(t, k + 1, offset + i * addend->weight, expected))
            return false;
        expected = rsti_add(expected, t->slopes[k], &overflow);
    }
    return true;
}

/* Whether the offsets all lie in the constant, and are few enough to try. */
static bool can_scan(const rsti_term *lookup) {
    const rsti_form *form = &lookup->form;
    bool overflow = false;
    int64_t points = 1;
    for (int k = 0; k < form->count; k++) {
        const rsti_term *term = form->addends[k].term;
        points = rsti_mul(points, rsti_add(term->high - term->low, 1, &overflow), &overflow);
    }
    return !overflow && form->count <= RST_MAX_RANK && points <= lookup->buffer->high &&
           form->low >= 0 && form->high < lookup->buffer->high;
}

static bool evenly_stepped(rsti_algebra *algebra, const rsti_term *lookup, rsti_form *line) {
    const rsti_form *form = &lookup->form;
    table t = {lookup, rst_reciprocal(lookup->length), {0}};
    int64_t corner = form->low;
    for (int k = 0; k < form->count; k++) {
        const rsti_addend *addend = &form->addends[k];
        corner -= rsti_min(addend->weight, 0) * (addend->term->high - addend->term->low);
    }
    bool overflow = false;
    int64_t first = value_at(&t, corner);
    int64_t constant = first;
    for (int k = 0; k < form->count; k++) {
        const rsti_term *term = form->addends[k].term;
        if (term->high > term->low)
            t.slopes[k] = value_at(&t, corner + form->addends[k].weight) - first;
        constant = rsti_sub(constant, rsti_mul(t.slopes[k], term->low, &overflow), &overflow);
    }
    if (overflow || !on_line(&t, 0, corner, first))
        return false;
    rsti_sum_start(algebra, constant);
    for (int k = 0; k < form->count; k++)
        rsti_sum_term(algebra, form->addends[k].term, t.slopes[k]);
    *line = rsti_sum_end(algebra);
    return true;
}

rsti_form rsti_lookup(rsti_algebra *algebra, rsti_buffer *buffer, const rsti_form *offset,
                      unsigned index_type, unsigned fold, int64_t length) {
    rsti_term lookup = {.kind = RSTI_LOOKUP,
                        .fold = fold,
                        .index_type = index_type,
                        .length = length,
                        .buffer = buffer,
                        .form = *offset,
                        .low = fold == RST_FOLD_GUARD ? -1 : 0,
                        .high = length - 1};
    if (!algebra->simplify || algebra->status != RST_OK)
        return rsti_intern(algebra, &lookup);
    if (lookup.low == lookup.high)
        return rsti_number(0);
    rsti_form line;
    if (buffer->data && can_scan(&lookup) && evenly_stepped(algebra, &lookup, &line))
        return line;
    return rsti_intern(algebra, &lookup);
}
