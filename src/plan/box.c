/* Reads boxes off plain pieces, makes them canonical, and joins those that continue each other. */
#include "plan/box.h"

#include "base/checked.h"

#include <string.h>

static rsti_box_lookup *add_lookup(rsti_box *box, const rsti_term *term, unsigned side) {
    if (box->n_streams == RSTI_MOST_STREAMS)
        return NULL;
    rsti_box_lookup *lookup = &box->lookups[box->n_streams - RSTI_FIRST_LOOKUP];
    *lookup = (rsti_box_lookup){.term = term, .side = side};
    box->buffers[box->n_streams++] = term->buffer;
    return lookup;
}

/* The guard that has already tested the indices which `term` clips, if there is one. */
static rsti_box_lookup *guard_for(rsti_box *box, const rsti_term *term, unsigned side) {
    for (int k = 0; k < box->n_streams - RSTI_FIRST_LOOKUP; k++) {
        rsti_box_lookup *lookup = &box->lookups[k];
        const rsti_term *guard = lookup->term;
        if (lookup->side == side && guard->fold == RST_FOLD_GUARD && term->fold == RST_FOLD_CLIP &&
            guard->buffer == term->buffer && guard->index_type == term->index_type &&
            guard->length == term->length && rsti_forms_equal(&guard->form, &term->form))
            return lookup;
    }
    return NULL;
}

/* Lists the lookups of one side, and gives the form of its offset. NULL if they are too many. */
static const rsti_form *read_side(rsti_box *box, const rsti_stage *stage, unsigned side) {
    for (; rsti_guard_of(stage); stage = stage->parts[1].stage) {
        rsti_box_lookup *lookup = add_lookup(box, rsti_guard_of(stage), side);
        if (!lookup)
            return NULL;
        lookup->fill = side == RSTI_SRC ? stage->parts[0].stage : NULL;
    }
    if (stage->action != RSTI_BUFFER)
        return NULL;
    box->buffers[side] = stage->place->buffer;
    for (int k = 0; k < stage->form.count; k++) {
        const rsti_addend *addend = &stage->form.addends[k];
        if (addend->term->kind == RSTI_VARIABLE)
            continue;
        rsti_box_lookup *lookup = guard_for(box, addend->term, side);
        if (!lookup && !(lookup = add_lookup(box, addend->term, side)))
            return NULL;
        lookup->stride = addend->weight;
    }
    return &stage->form;
}

/* Makes the destination's strides positive, and sorts by them. */
static void sort(rsti_box *box) {
    for (int d = 0; d < box->rank; d++) {
        rsti_box_dim *dim = &box->dims[d];
        if (dim->strides[RSTI_DST] < 0)
            for (int s = 0; s < box->n_streams; s++) {
                box->offsets[s] += (dim->extent - 1) * dim->strides[s];
                dim->strides[s] = -dim->strides[s];
            }
        for (; dim > box->dims && dim[-1].strides[RSTI_DST] < dim->strides[RSTI_DST]; dim--) {
            rsti_box_dim outer = *dim;
            *dim = dim[-1];
            dim[-1] = outer;
        }
    }
}

static bool steps_over(const rsti_box *box, const rsti_box_dim *outer, const rsti_box_dim *inner) {
    bool overflow = false;
    for (int s = 0; s < box->n_streams; s++)
        if (outer->strides[s] != rsti_mul(inner->strides[s], inner->extent, &overflow))
            return false;
    return !overflow;
}

void rsti_boxes_merge(rsti_box *const *boxes, size_t count) {
    int rank = 0;
    for (int d = 0; d < boxes[0]->rank; d++, rank++) {
        bool merges = rank > 0;
        for (size_t k = 0; merges && k < count; k++)
            merges = steps_over(boxes[k], &boxes[k]->dims[rank - 1], &boxes[k]->dims[d]);
        rank -= merges;
        for (size_t k = 0; rank != d && k < count; k++) {
            rsti_box_dim *dims = boxes[k]->dims;
            dims[d].extent *= merges ? dims[rank].extent : 1;
            dims[rank] = dims[d];
        }
    }
    for (size_t k = 0; k < count; k++)
        boxes[k]->rank = rank;
}

static void make_canonical(rsti_box *box) {
    bool keeps_order = box->piece->ordered;
    for (int k = 0; k < box->n_streams - RSTI_FIRST_LOOKUP; k++)
        keeps_order |= box->lookups[k].side == RSTI_DST;
    if (!keeps_order)
        sort(box);
    rsti_boxes_merge(&box, 1);
}

rsti_box *rsti_box_as_it_is(rsti_algebra *algebra, const rsti_piece *piece) {
    if (!rsti_is_plain(piece->src.stage) || !rsti_is_plain(piece->dst.stage))
        return NULL;
    rsti_box *box = rsti_take(algebra, 1, sizeof *box);
    rsti_box_dim *dims = rsti_take(algebra, (size_t)piece->rank, sizeof *dims);
    if (!box || !dims)
        return NULL;
    box->piece = piece;
    box->n_streams = RSTI_FIRST_LOOKUP;
    box->rank = piece->rank;
    box->dims = dims;
    const rsti_form *forms[RSTI_MOST_STREAMS];
    forms[RSTI_SRC] = read_side(box, piece->src.stage, RSTI_SRC);
    forms[RSTI_DST] = read_side(box, piece->dst.stage, RSTI_DST);
    if (!forms[RSTI_SRC] || !forms[RSTI_DST])
        return NULL;
    for (int s = 0; s < box->n_streams; s++) {
        if (s >= RSTI_FIRST_LOOKUP)
            forms[s] = &box->lookups[s - RSTI_FIRST_LOOKUP].term->form;
        box->offsets[s] = forms[s]->constant;
    }
    uint64_t distinct = piece->ordered ? rsti_distinct_dimensions(piece) : UINT64_MAX;
    for (int d = 0; d < piece->rank; d++) {
        dims[d].extent = piece->variables[d]->length;
        dims[d].distinct = distinct >> d & 1;
        for (int s = 0; s < box->n_streams; s++)
            dims[d].strides[s] = rsti_weight_of(forms[s], piece->variables[d]);
    }
    return box;
}

rsti_box *rsti_box_of(rsti_algebra *algebra, const rsti_piece *piece) {
    rsti_box *box = algebra->simplify ? rsti_box_as_it_is(algebra, piece) : NULL;
    if (box)
        make_canonical(box);
    return box;
}

static bool same_strides(const rsti_box_dim *a, const rsti_box_dim *b) {
    return a->strides[RSTI_SRC] == b->strides[RSTI_SRC] &&
           a->strides[RSTI_DST] == b->strides[RSTI_DST];
}

/* Lists the dimensions of both boxes together. They may differ along one, the seam, which either
 * may lack. If they do not differ, the seam is a new dimension. Gives the rank, or -1. */
static int join_dims(const rsti_box *a, const rsti_box *b, const int64_t *shift,
                     rsti_box_dim *joined) {
    static const rsti_box_dim none = {0};
    int rank = 0;
    bool has_seam = false;
    for (int i = 0, j = 0; i < a->rank || j < b->rank; rank++) {
        const rsti_box_dim *x = i < a->rank ? &a->dims[i] : &none;
        const rsti_box_dim *y = j < b->rank ? &b->dims[j] : &none;
        bool in_both = same_strides(x, y);
        bool in_a = in_both || x->strides[RSTI_DST] > y->strides[RSTI_DST];
        bool in_b = in_both || !in_a;
        joined[rank] = in_a ? *x : *y;
        i += in_a;
        j += in_b;
        if (in_both && x->extent == y->extent)
            continue;
        int64_t length = in_a ? x->extent : 1;
        bool overflow = false;
        if (has_seam ||
            rsti_mul(joined[rank].strides[RSTI_SRC], length, &overflow) != shift[RSTI_SRC] ||
            rsti_mul(joined[rank].strides[RSTI_DST], length, &overflow) != shift[RSTI_DST] ||
            overflow)
            return -1;
        joined[rank].extent = length + (in_b ? y->extent : 1);
        has_seam = true;
    }
    if (!has_seam)
        joined[rank++] = (rsti_box_dim){2, true, {shift[RSTI_SRC], shift[RSTI_DST]}};
    return rank;
}

static bool can_join(const rsti_box *a, const rsti_box *b) {
    return a->n_streams == RSTI_FIRST_LOOKUP && b->n_streams == RSTI_FIRST_LOOKUP &&
           a->buffers[RSTI_SRC] == b->buffers[RSTI_SRC] &&
           a->buffers[RSTI_DST] == b->buffers[RSTI_DST] && !a->piece->ordered &&
           !b->piece->ordered && a->rank <= b->rank + 1 && b->rank <= a->rank + 1;
}

bool rsti_box_absorb(rsti_algebra *algebra, rsti_box *a, const rsti_box *b) {
    if (!can_join(a, b))
        return false;
    const int64_t shift[] = {b->offsets[RSTI_SRC] - a->offsets[RSTI_SRC],
                             b->offsets[RSTI_DST] - a->offsets[RSTI_DST]};
    rsti_box_dim joined[RST_PARAMS_MAX_RANK + 2];
    int rank = join_dims(a, b, shift, joined);
    if (rank < 0)
        return false;
    /* Kernels may count on destinations whose dimensions nest. */
    int64_t shape[RST_PARAMS_MAX_RANK + 2];
    int64_t strides[RST_PARAMS_MAX_RANK + 2];
    for (int d = 0; d < rank; d++) {
        shape[d] = joined[d].extent;
        strides[d] = joined[d].strides[RSTI_DST];
    }
    if (!rsti_is_injective(
            &(rsti_layout){0, RST_DTYPE_SIZE(a->piece->dtype), rank, shape, strides}))
        return false;
    rsti_box_dim *dims = rsti_take(algebra, (size_t)rank, sizeof *dims);
    if (!dims)
        return false;
    a->dims = memcpy(dims, joined, (size_t)rank * sizeof *dims);
    a->rank = rank;
    make_canonical(a);
    return true;
}
