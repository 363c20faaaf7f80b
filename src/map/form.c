/* Sums of terms, and the table that makes equal terms one. */
#include "map/form.h"

#include "base/checked.h"
#include "base/status.h"

#include <string.h>

void rsti_algebra_start(rsti_algebra *algebra, rsti_arena arena) {
    memset(algebra, 0, offsetof(rsti_algebra, addends));
    algebra->arena = arena;
    algebra->simplify = true;
}

void rsti_algebra_overflow(rsti_algebra *algebra) {
    if (algebra->status == RST_OK)
        algebra->status = rsti_fail(RST_ERROR_LIMIT,
                                    "a position or an offset in the expression overflows 64 bits");
}

/* A term is allocated with the addend that makes a form of it. */
typedef struct lone_term {
    rsti_term term;
    rsti_addend addend;
} lone_term;

static rsti_form form_of(rsti_term *term) {
    return (rsti_form){0, term->low, term->high, term->variables, &((lone_term *)term)->addend, 1};
}

static rsti_term *new_term(rsti_algebra *algebra, const rsti_term *fields) {
    lone_term *made = rsti_take(algebra, 1, sizeof *made);
    if (!made)
        return NULL;
    made->term = *fields;
    made->term.id = algebra->n_terms++;
    made->term.variables = fields->form.variables;
    made->term.walk = 0;
    made->addend = (rsti_addend){&made->term, 1};
    return &made->term;
}

rsti_form rsti_variable(rsti_algebra *algebra, int64_t extent) {
    if (extent == 1)
        return rsti_number(0);
    rsti_term *term = new_term(algebra, &(rsti_term){.length = extent, .high = extent - 1});
    if (!term)
        return rsti_number(0);
    term->variables = (uint64_t)1 << algebra->n_variables++ % 64;
    return form_of(term);
}

static uint64_t hash_of(const rsti_term *term) {
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t hash = ((uint64_t)term->length * 16 + term->fold + (uintptr_t)term->buffer) * golden;
    hash = (hash + (uint64_t)term->form.constant) * golden;
    for (int k = 0; k < term->form.count; k++) {
        const rsti_addend *addend = &term->form.addends[k];
        hash = (hash + addend->term->id) * golden + (uint64_t)addend->weight;
    }
    return rsti_hash_word(hash, 0);
}

rsti_form rsti_intern(rsti_algebra *algebra, const rsti_term *wanted) {
    uint64_t hash = hash_of(wanted);
    for (rsti_entry *entry = rsti_table_bucket(&algebra->terms, hash); entry; entry = entry->next) {
        rsti_term *term = (rsti_term *)entry;
        if (term->fold == wanted->fold && term->length == wanted->length &&
            term->buffer == wanted->buffer && term->index_type == wanted->index_type &&
            rsti_forms_equal(&term->form, &wanted->form))
            return form_of(term);
    }
    rsti_term *term = new_term(algebra, wanted);
    if (!term)
        return rsti_number(0);
    term->entry.hash = hash;
    if (!rsti_table_insert(&algebra->terms, &algebra->arena, &term->entry))
        algebra->status = RST_ERROR_MEMORY;
    return form_of(term);
}

void rsti_sum_start(rsti_algebra *algebra, int64_t constant) {
    algebra->constant = constant;
    algebra->count = 0;
    algebra->overflow = false;
}

void rsti_sum_term(rsti_algebra *algebra, rsti_term *term, int64_t weight) {
    if (weight == 0)
        return;
    rsti_addend *addends = algebra->addends;
    int place = algebra->count;
    while (place > 0 && addends[place - 1].term->id > term->id)
        place--;
    if (place > 0 && addends[place - 1].term == term) {
        addends[place - 1].weight = rsti_add(addends[place - 1].weight, weight, &algebra->overflow);
        return;
    }
    if (algebra->count == RSTI_MAX_ADDENDS) {
        algebra->overflow = true;
        return;
    }
    for (algebra->count++; place < algebra->count; place++) {
        rsti_term *displaced = addends[place].term;
        int64_t its_weight = addends[place].weight;
        addends[place].term = term;
        addends[place].weight = weight;
        term = displaced;
        weight = its_weight;
    }
}

void rsti_sum_form(rsti_algebra *algebra, const rsti_form *form, int64_t weight) {
    bool *overflow = &algebra->overflow;
    algebra->constant =
        rsti_add(algebra->constant, rsti_mul(form->constant, weight, overflow), overflow);
    for (int k = 0; k < form->count; k++)
        rsti_sum_term(algebra, form->addends[k].term,
                      rsti_mul(form->addends[k].weight, weight, overflow));
}

/* Forms stay clear of INT64_MIN and span less than 2^63, so that they can be negated and measured
 * without further checks. */
static bool fits(rsti_algebra *algebra, int64_t low, int64_t high, bool overflow) {
    rsti_sub(high, low, &overflow);
    if (!overflow && low != INT64_MIN)
        return true;
    rsti_algebra_overflow(algebra);
    return false;
}

void rsti_sum_into(rsti_algebra *algebra, rsti_form *sum) {
    rsti_addend *addends = rsti_take(algebra, (size_t)algebra->count, sizeof *addends);
    bool overflow = algebra->overflow;
    int64_t low = algebra->constant, high = low;
    uint64_t variables = 0;
    int count = 0;
    for (int k = 0; addends && k < algebra->count; k++) {
        rsti_term *term = algebra->addends[k].term;
        int64_t weight = algebra->addends[k].weight;
        if (weight == 0)
            continue;
        int64_t from = rsti_mul(weight, term->low, &overflow);
        int64_t to = rsti_mul(weight, term->high, &overflow);
        low = rsti_add(low, rsti_min(from, to), &overflow);
        high = rsti_add(high, rsti_max(from, to), &overflow);
        variables |= term->variables;
        addends[count++] = (rsti_addend){term, weight};
    }
    if (addends && fits(algebra, low, high, overflow))
        *sum = (rsti_form){algebra->constant, low, high, variables, addends, count};
    else
        *sum = rsti_number(0);
}

rsti_form rsti_affine(rsti_algebra *algebra, const rsti_form *form, int64_t weight,
                      int64_t constant) {
    if (weight != 1) {
        rsti_sum_start(algebra, constant);
        rsti_sum_form(algebra, form, weight);
        return rsti_sum_end(algebra);
    }
    bool overflow = false;
    int64_t low = rsti_add(form->low, constant, &overflow);
    int64_t high = rsti_add(form->high, constant, &overflow);
    constant = rsti_add(form->constant, constant, &overflow);
    if (!fits(algebra, low, high, overflow))
        return rsti_number(0);
    return (rsti_form){constant, low, high, form->variables, form->addends, form->count};
}

bool rsti_forms_equal(const rsti_form *a, const rsti_form *b) {
    if (a->constant != b->constant || a->count != b->count)
        return false;
    for (int k = 0; k < a->count; k++)
        if (a->addends[k].term != b->addends[k].term ||
            a->addends[k].weight != b->addends[k].weight)
            return false;
    return true;
}

bool rsti_is_linear(const rsti_form *form) {
    for (int k = 0; k < form->count; k++)
        if (form->addends[k].term->kind != RSTI_VARIABLE)
            return false;
    return true;
}

int64_t rsti_weight_of(const rsti_form *form, const rsti_term *term) {
    for (int k = 0; k < form->count; k++)
        if (form->addends[k].term == term)
            return form->addends[k].weight;
    return 0;
}
