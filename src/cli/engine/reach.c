/* The strided regions that a plan's records could read. A box says so itself. A map is followed
 * with an interval for each register, and each register of an offset becomes an axis. */
#include "cli/engine/reach.h"

#include "base/checked.h"

#include <restride/positions.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STAGES = 1 << 16, MOST_DEPTH = 256 };

/* Both ends are reached. */
typedef struct interval {
    int64_t low, high;
} interval;

typedef struct walker {
    const void *params;
    reach_visitor *visit;
    void *user;
    int64_t stages;
    reach found;
} walker;

void region_start(region *r, int64_t offset, int64_t element_bytes) {
    r->layout = (rsti_layout){offset, element_bytes, 0, r->shape, r->strides};
}

void region_add_axis(region *r, int64_t extent, int64_t stride) {
    r->shape[r->layout.rank] = extent;
    r->strides[r->layout.rank++] = stride;
}

void region_of_check(region *r, const rst_check *check) {
    const rst_dim *dims = rst_dims(&check->record);
    region_start(r, check->offset, check->index_type & RST_INDEX_SIZE);
    for (rst_u32 d = 0; d < check->rank; d++)
        region_add_axis(r, dims[d].extent, dims[d].src_stride);
}

rst_u32 record_count_sources(const rst_record *record) {
    if (record->kind == RST_RECORD_COMPUTE)
        return ((const rst_compute *)record)->n_operands;
    return record->kind != RST_RECORD_CHECK;
}

const rst_move *record_source(const void *params, const rst_record *record, rst_u32 index) {
    return record->kind == RST_RECORD_COMPUTE
               ? rst_operand(params, (const rst_compute *)record, index)
               : (const rst_move *)record;
}

static bool report(walker *w, rst_u32 slot, bool holds_indices, const rst_box *box) {
    w->found.slot = slot;
    w->found.holds_indices = holds_indices;
    w->found.box = box;
    return w->visit(w->user, &w->found);
}

static bool visit_box(walker *w, const rst_box *box) {
    const rst_dim *dims = rst_dims(&box->move.record);
    region *r = &w->found.where;
    for (rst_u32 k = 0; k < box->n_lookups; k++) {
        const rst_lookup *lookup = lookup_of(w->params, box, k);
        region_start(r, lookup->offset, lookup->index_type & RST_INDEX_SIZE);
        for (rst_u32 d = 0; d < box->move.rank; d++)
            region_add_axis(r, dims[d].extent,
                            ((const int64_t *)rst_follow(w->params, lookup->strides))[d]);
        if (!report(w, lookup->slot, true, NULL))
            return false;
    }
    region_start(r, box->src_offset, box->move.element_bytes);
    for (rst_u32 d = 0; d < box->move.rank; d++)
        region_add_axis(r, dims[d].extent, dims[d].src_stride);
    for (rst_u32 k = 0; k < box->n_lookups; k++) {
        const rst_lookup *lookup = lookup_of(w->params, box, k);
        if (lookup->side == RST_SIDE_SOURCE)
            region_add_axis(r, lookup->length, lookup->stride);
    }
    return box->move.flags & RST_MOVE_POSITION || report(w, box->src_slot, false, box);
}

/* Gives a form's values as a region and as an interval. False if they come near to overflowing. */
static bool evaluate(walker *w, const rst_form *form, const interval *registers,
                     int64_t element_bytes, interval *values) {
    const rst_addend *addends = rst_follow(w->params, form->addends);
    region *r = &w->found.where;
    bool overflow = form->n_addends > RSTI_LAYOUT_MAX_RANK;
    *values = (interval){form->constant, form->constant};
    region_start(r, form->constant, element_bytes);
    for (rst_u32 k = 0; !overflow && k < form->n_addends; k++) {
        interval own = registers[addends[k].source];
        int64_t first = rsti_mul(own.low, addends[k].weight, &overflow);
        int64_t last = rsti_mul(own.high, addends[k].weight, &overflow);
        values->low = rsti_add(values->low, rsti_min(first, last), &overflow);
        values->high = rsti_add(values->high, rsti_max(first, last), &overflow);
        r->layout.offset = rsti_add(r->layout.offset, first, &overflow);
        region_add_axis(r, own.high - own.low + 1, addends[k].weight);
    }
    return !overflow && values->low > INT64_MIN / 4 && values->high < INT64_MAX / 4;
}

/* Each fold is monotonic between two of its turns. */
static interval fold(const rst_term *term, interval i) {
    int64_t n = term->length, turn = term->fold == RST_FOLD_REFLECT && n > 1 ? n - 1 : n;
    bool never_turns =
        term->fold == RST_FOLD_NONE || term->fold == RST_FOLD_DIVIDE || term->fold == RST_FOLD_CLIP;
    if (term->index_type ||
        !(never_turns || rsti_floor_div(i.low, turn) == rsti_floor_div(i.high, turn)))
        return (interval){term->fold == RST_FOLD_GUARD ? -1 : 0, n - 1};
    int64_t first = rst_fold(term->fold, i.low, 0, n, term->reciprocal);
    int64_t last = rst_fold(term->fold, i.high, 0, n, term->reciprocal);
    return (interval){rsti_min(first, last), rsti_max(first, last)};
}

/* A form of one register tells which of its values lead to a part. */
static bool narrow(const walker *w, const rst_form *form, interval within, interval *registers) {
    const rst_addend *addend = rst_follow(w->params, form->addends);
    if (form->n_addends != 1 || addend->weight == 0)
        return true;
    int64_t low = within.low - form->constant, high = within.high - form->constant;
    int64_t size = (int64_t)rsti_magnitude(addend->weight);
    interval *own = &registers[addend->source];
    *own = addend->weight > 0 ? (interval){-rsti_floor_div(-low, size), rsti_floor_div(high, size)}
                              : (interval){-rsti_floor_div(high, size), rsti_floor_div(-low, size)};
    return own->low <= own->high;
}

static bool visit_stage(walker *w, const rst_map *map, rst_link link, interval *registers,
                        int depth) {
    const rst_stage *stage = rst_follow(w->params, link);
    const rst_term *terms = (const rst_term *)(stage + 1);
    interval values;
    for (const rst_term *term = terms; term < terms + stage->n_terms; term++) {
        if (!evaluate(w, &term->form, registers, term->index_type & RST_INDEX_SIZE, &values) ||
            (term->index_type &&
             (term->fold >= RST_FOLD_DIVIDE || !report(w, term->slot, true, NULL))))
            return false;
        registers[term->target] = fold(term, values);
    }
    if (++w->stages > MOST_STAGES || depth > MOST_DEPTH ||
        !evaluate(w, &stage->form, registers, map->move.element_bytes, &values))
        return false;
    if (stage->action != RST_STAGE_PARTS)
        return stage->action == RST_STAGE_DROP || map->move.flags & RST_MOVE_POSITION ||
               report(w, stage->slot, false, NULL);

    const rst_part *parts = rst_follow(w->params, stage->parts);
    interval *copy = calloc(map->n_registers + 1, sizeof *copy);
    bool ok = copy != NULL;
    for (rst_u32 k = 0; ok && k < stage->n_parts; k++) {
        interval within = {rsti_max(values.low, parts[k].first),
                           k + 1 < stage->n_parts ? rsti_min(values.high, parts[k + 1].first - 1)
                                                  : values.high};
        memcpy(copy, registers, map->n_registers * sizeof *copy);
        ok = within.low > within.high || !narrow(w, &stage->form, within, copy) ||
             visit_stage(w, map, parts[k].stage, copy, depth + 1);
    }
    free(copy);
    return ok;
}

/* The destination's side may read indices too. */
static bool visit_map(walker *w, const rst_map *map) {
    interval registers[RST_PARAMS_MAX_REGISTERS] = {{0}};
    for (rst_u32 d = 0; d < map->move.rank; d++)
        registers[d].high = rst_dims(&map->move.record)[d].extent - 1;
    rst_map indices_only = *map;
    indices_only.move.flags |= RST_MOVE_POSITION;
    return visit_stage(w, &indices_only, map->dst, registers, 0) &&
           visit_stage(w, map, map->src, registers, 0);
}

bool reach_visit(const void *params, reach_visitor *visit, void *user) {
    walker w = {.params = params, .visit = visit, .user = user};
    bool ok = true;
    for (rst_u32 k = 0; ok && k < ((const rst_header *)params)->n_work; k++) {
        const rst_record *record = rst_work(params, k);
        if (record->kind == RST_RECORD_CHECK) {
            region_of_check(&w.found.where, (const rst_check *)record);
            ok = report(&w, ((const rst_check *)record)->slot, true, NULL);
        }
        for (rst_u32 i = 0; ok && i < record_count_sources(record); i++) {
            const rst_move *source = record_source(params, record, i);
            ok = source->record.kind == RST_RECORD_BOX ? visit_box(&w, (const rst_box *)source)
                                                       : visit_map(&w, (const rst_map *)source);
        }
    }
    return ok;
}
