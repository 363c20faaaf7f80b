/* Making stages, and substituting into them. */
#include "map/stage.h"

const rsti_stage *rsti_stage_drop(void) {
    static const rsti_stage drop = {.action = RSTI_DROP, .size = 1};
    return &drop;
}

static const rsti_stage *keep(rsti_algebra *algebra, const rsti_stage *fields) {
    rsti_stage *stage = rsti_take(algebra, 1, sizeof *stage);
    if (!stage)
        return rsti_stage_drop();
    *stage = *fields;
    stage->variables = stage->form.variables;
    stage->size = 1;
    for (size_t k = 0; k < stage->n_parts; k++) {
        stage->variables |= stage->parts[k].stage->variables;
        stage->computes |= stage->parts[k].stage->computes;
        stage->size += stage->parts[k].stage->size;
    }
    return stage;
}

const rsti_stage *rsti_stage_buffer(rsti_algebra *algebra, const rsti_place *place,
                                    const rsti_form *offset, int64_t bytes) {
    return keep(algebra, &(rsti_stage){.action = RSTI_BUFFER,
                                       .computes = place->buffer->slot == RSTI_SLOT_POSITION,
                                       .bytes = bytes,
                                       .form = *offset,
                                       .place = place});
}

const rsti_stage *rsti_stage_compute(rsti_algebra *algebra, rst_instruction instruction,
                                     const rsti_part *operands, size_t count) {
    return keep(algebra, &(rsti_stage){.action = RSTI_COMPUTE,
                                       .computes = true,
                                       .instruction = (uint8_t)instruction.action,
                                       .type = (uint8_t)instruction.type,
                                       .result = (uint8_t)instruction.result,
                                       .parts = operands,
                                       .n_parts = count});
}

const rsti_stage *rsti_stage_like(rsti_algebra *algebra, const rsti_stage *stage,
                                  rsti_part *parts) {
    if (stage->action == RSTI_PARTS)
        return rsti_stage_parts(algebra, &stage->form, parts, stage->n_parts);
    rsti_stage fields = *stage;
    fields.parts = parts;
    return keep(algebra, &fields);
}

const rsti_stage *rsti_stage_shared(rsti_algebra *algebra, rsti_shared *shared,
                                    const rsti_form *position) {
    return keep(algebra, &(rsti_stage){.action = RSTI_SHARED, .form = *position, .shared = shared});
}

bool rsti_lead_the_same_way(const rsti_stage *a, const rsti_stage *b) {
    return a->action == b->action && a->n_parts == 0 && a->place == b->place &&
           a->bytes == b->bytes && a->shared == b->shared && rsti_forms_equal(&a->form, &b->form);
}

const rsti_stage *rsti_stage_parts(rsti_algebra *algebra, const rsti_form *form, rsti_part *parts,
                                   size_t count) {
    size_t kept = 1;
    for (size_t k = 1; k < count; k++)
        if (!algebra->simplify || !rsti_lead_the_same_way(parts[kept - 1].stage, parts[k].stage))
            parts[kept++] = parts[k];
    if (kept == 1)
        return parts[0].stage;
    parts[0].first = INT64_MIN;
    return keep(algebra, &(rsti_stage){
                             .action = RSTI_PARTS, .form = *form, .parts = parts, .n_parts = kept});
}

size_t rsti_part_at(const rsti_stage *stage, int64_t value) {
    size_t low = 0;
    for (size_t high = stage->n_parts; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(stage->parts[middle].first <= value ? &low : &high) = middle;
    }
    return low;
}

rsti_term *rsti_guard_of(const rsti_stage *stage) {
    const rsti_form *form = &stage->form;
    if (stage->n_parts != 2 || stage->parts[1].first != 0 || form->count != 1 ||
        form->constant != 0 || form->addends[0].weight != 1)
        return NULL;
    rsti_term *term = form->addends[0].term;
    const rsti_stage *outside = stage->parts[0].stage;
    bool fills =
        outside->action == RSTI_DROP || (outside->action == RSTI_BUFFER &&
                                         outside->place->buffer->data && outside->form.count == 0);
    return fills && term->kind == RSTI_LOOKUP && term->fold == RST_FOLD_GUARD ? term : NULL;
}

const rsti_stage *rsti_past_guards(const rsti_stage *stage) {
    while (rsti_guard_of(stage))
        stage = stage->parts[1].stage;
    return stage;
}

static void substitute_form(rsti_algebra *algebra, const rsti_form *form,
                            const rsti_substitution *substitution, rsti_form *image);

static bool is_affected(const rsti_term *term, const rsti_substitution *substitution) {
    return term->kind == RSTI_VARIABLE ? term == substitution->variable
                                       : (term->variables & substitution->variable->variables) != 0;
}

static void find_image(rsti_algebra *algebra, rsti_term *term,
                       const rsti_substitution *substitution) {
    if (term->walk == substitution->walk)
        return;
    if (term->kind == RSTI_VARIABLE) {
        term->image = substitution->value;
    } else {
        rsti_form inner;
        substitute_form(algebra, &term->form, substitution, &inner);
        term->image = term->kind == RSTI_FOLD
                          ? rsti_fold(algebra, term->fold, &inner, term->length)
                          : rsti_lookup(algebra, term->buffer, &inner, term->index_type, term->fold,
                                        term->length);
    }
    term->walk = substitution->walk;
}

static void substitute_form(rsti_algebra *algebra, const rsti_form *form,
                            const rsti_substitution *substitution, rsti_form *image) {
    if (!(form->variables & substitution->variable->variables)) {
        *image = *form;
        return;
    }
    for (int k = 0; k < form->count; k++)
        if (is_affected(form->addends[k].term, substitution))
            find_image(algebra, form->addends[k].term, substitution);
    rsti_sum_start(algebra, form->constant);
    for (int k = 0; k < form->count; k++) {
        const rsti_addend *addend = &form->addends[k];
        if (is_affected(addend->term, substitution))
            rsti_sum_form(algebra, &addend->term->image, addend->weight);
        else
            rsti_sum_term(algebra, addend->term, addend->weight);
    }
    rsti_sum_into(algebra, image);
    rsti_recombine(algebra, image);
}

const rsti_stage *rsti_substitute(rsti_algebra *algebra, const rsti_stage *stage,
                                  rsti_substitution *substitution) {
    if (!(stage->variables & substitution->variable->variables))
        return stage;
    if (!substitution->walk)
        substitution->walk = ++algebra->n_walks;
    if (stage->action == RSTI_COMPUTE) {
        rsti_part *operands = rsti_take(algebra, stage->n_parts, sizeof *operands);
        for (size_t k = 0; operands && k < stage->n_parts; k++)
            operands[k] =
                (rsti_part){0, rsti_substitute(algebra, stage->parts[k].stage, substitution)};
        return operands ? rsti_stage_like(algebra, stage, operands) : rsti_stage_drop();
    }
    if (stage->action != RSTI_PARTS) {
        rsti_stage *image = rsti_take(algebra, 1, sizeof *image);
        if (!image)
            return rsti_stage_drop();
        *image = *stage;
        substitute_form(algebra, &stage->form, substitution, &image->form);
        image->variables = image->form.variables;
        return image;
    }

    rsti_form form;
    substitute_form(algebra, &stage->form, substitution, &form);
    size_t first = rsti_part_at(stage, form.low);
    size_t count = rsti_part_at(stage, form.high) - first + 1;
    rsti_part *parts = rsti_take(algebra, count, sizeof *parts);
    if (!parts)
        return rsti_stage_drop();
    for (size_t k = 0; k < count; k++) {
        const rsti_part *part = &stage->parts[first + k];
        parts[k] = (rsti_part){part->first, rsti_substitute(algebra, part->stage, substitution)};
    }
    return rsti_stage_parts(algebra, &form, parts, count);
}
