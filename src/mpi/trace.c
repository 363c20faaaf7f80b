/* Evaluates boxes and maps on linear forms instead of numbers. */
#include "mpi/trace.h"

#include "base/checked.h"
#include "mpi/errors.h"

#include <restride/positions.h>
#include <stdlib.h>

/* No form is larger anywhere, so arithmetic on a few of them needs no check. */
#define LARGEST ((int64_t)1 << 57)

rst_status rsti_mpi_refuse_assignment(void) {
    return rsti_mpi_fail(
        RST_ERROR_UNSUPPORTED,
        "assignments that combine or overwrite are not supported across processes");
}

rst_status rsti_mpi_refuse_indices(void) {
    return rsti_mpi_fail(RST_ERROR_UNSUPPORTED,
                         "indices must be constants, which every process knows, and not inputs");
}

static bool refuse(rsti_mpi_tracer *t, rst_status status) {
    t->cut.kind = RSTI_MPI_CUT_REFUSED;
    t->cut.status = status;
    return false;
}

static bool cut_dimension(rsti_mpi_tracer *t, rsti_mpi_cut_kind kind, int dim, int64_t at) {
    t->cut.kind = kind;
    t->cut.dim = dim;
    t->cut.at = at;
    return false;
}

static rsti_mpi_range range_of(const rsti_mpi_tracer *t, const rsti_mpi_form *form) {
    return rsti_mpi_range_of(form, &t->domain->region);
}

/* Whether the form stays on one side of a level. */
static bool stays(rsti_mpi_tracer *t, const rsti_mpi_form *form, int64_t level) {
    rsti_mpi_range range = range_of(t, form);
    if (range.high < level || range.low >= level)
        return true;
    t->cut.form = *form;
    return cut_dimension(t, RSTI_MPI_CUT_LEVEL, 0, level);
}

/* sum += weight * form */
static bool add(rsti_mpi_tracer *t, rsti_mpi_form *sum, int64_t weight, const rsti_mpi_form *form) {
    const rsti_mpi_region *region = &t->domain->region;
    bool overflow = false;
    sum->constant = rsti_add(sum->constant, rsti_mul(weight, form->constant, &overflow), &overflow);
    double reach = (double)rsti_magnitude(sum->constant);
    for (int d = 0; d < region->rank; d++) {
        sum->weights[d] =
            rsti_add(sum->weights[d], rsti_mul(weight, form->weights[d], &overflow), &overflow);
        reach += (double)rsti_magnitude(sum->weights[d]) * (double)(region->end[d] - 1);
    }
    return (!overflow && reach <= (double)LARGEST) ||
           refuse(t,
                  rsti_mpi_fail(RST_ERROR_LIMIT, "a position within the expression passes 2^57"));
}

static bool add_coordinate(rsti_mpi_tracer *t, rsti_mpi_form *sum, int64_t weight, rst_u32 dim) {
    const rsti_mpi_domain *domain = t->domain;
    rsti_mpi_form coordinate = {.constant = domain->origin[dim]};
    for (int d = 0; d < domain->region.rank; d++)
        coordinate.weights[d] = domain->sources[d] == (int)dim ? domain->scales[d] : 0;
    return add(t, sum, weight, &coordinate);
}

/* form = top - form */
static void mirror(rsti_mpi_form *form, int64_t top) {
    form->constant = top - form->constant;
    for (int d = 0; d < RST_MAX_RANK; d++)
        form->weights[d] = -form->weights[d];
}

/* Called when the remainder carries. Rows of one period each take a dimension out of the remainder
 * altogether. Failing that, each multiple of the divisor that it passes needs a cut. */
static bool cut_at_carry(rsti_mpi_tracer *t, rsti_mpi_form *remainder, int64_t divisor) {
    const rsti_mpi_region *region = &t->domain->region;
    for (int d = 0; d < region->rank; d++) {
        int64_t *weight = &remainder->weights[d];
        int64_t period = divisor / (int64_t)rsti_gcd(rsti_magnitude(*weight), (uint64_t)divisor);
        if (*weight != 0 && period < region->end[d] && region->rank < RST_MAX_RANK)
            return cut_dimension(t, RSTI_MPI_CUT_FACTOR, d, period);
        if (2 * llabs(*weight) > divisor)
            *weight -= *weight < 0 ? -divisor : divisor;
    }
    rsti_mpi_range range = range_of(t, remainder);
    int64_t first = rsti_floor_div(range.low, divisor), last = rsti_floor_div(range.high, divisor);
    t->cut.form = *remainder;
    return cut_dimension(t, RSTI_MPI_CUT_LEVEL, 0, (first + (last - first + 1) / 2) * divisor);
}

bool rsti_mpi_trace_divide(rsti_mpi_tracer *t, rsti_mpi_form *form, int64_t divisor,
                           rsti_mpi_form *remainder) {
    /* If the remainder is linear, its first step along each dimension gives its weight there. */
    const rsti_mpi_region *region = &t->domain->region;
    *remainder = (rsti_mpi_form){.constant = rsti_floor_mod(form->constant, divisor)};
    rsti_mpi_range range = {remainder->constant, remainder->constant};
    bool overflow = false;
    for (int d = 0; d < region->rank; d++) {
        int64_t weight =
            rsti_floor_mod(remainder->constant + form->weights[d], divisor) - remainder->constant;
        int64_t *side = weight < 0 ? &range.low : &range.high;
        *side = rsti_add(*side, rsti_mul(weight, region->end[d] - 1, &overflow), &overflow);
        remainder->weights[d] = weight;
    }
    if (overflow || range.low < 0 || range.high >= divisor)
        return cut_at_carry(t, remainder, divisor);
    form->constant = (form->constant - remainder->constant) / divisor;
    for (int d = 0; d < region->rank; d++)
        form->weights[d] = (form->weights[d] - remainder->weights[d]) / divisor;
    return true;
}

static bool fold_periodic(rsti_mpi_tracer *t, rsti_mpi_form *i, rst_u32 fold, int64_t length) {
    int64_t period = rsti_max(rst_fold_period(fold, length), 1);
    rsti_mpi_form quotient = *i;
    if (period > LARGEST)
        return refuse(t,
                      rsti_mpi_fail(RST_ERROR_LIMIT, "an axis within the expression passes 2^57"));
    if (!rsti_mpi_trace_divide(t, &quotient, period, i) || !stays(t, i, length))
        return false;
    if (fold == RST_FOLD_DIVIDE)
        *i = quotient;
    else if (fold == RST_FOLD_TRIM)
        mirror(i, length - 1);
    else if (i->constant >= length)
        mirror(i, fold == RST_FOLD_REFLECT ? period : period - 1);
    return true;
}

static bool apply_fold(rsti_mpi_tracer *t, rsti_mpi_form *i, rst_u32 fold, int64_t length) {
    if (fold == RST_FOLD_NONE)
        return true;
    if (fold == RST_FOLD_WRAP || fold == RST_FOLD_DIVIDE || fold == RST_FOLD_REFLECT ||
        fold == RST_FOLD_SYMMETRIC)
        return fold_periodic(t, i, fold, length);
    if (!stays(t, i, 0))
        return false;
    if (fold == RST_FOLD_FROM_END && i->constant < 0)
        i->constant += length;
    if (!stays(t, i, 0) || !stays(t, i, length))
        return false;
    if (i->constant >= 0 && i->constant < length)
        return true;
    if (fold == RST_FOLD_TRIM)
        return fold_periodic(t, i, fold, length);
    *i = (rsti_mpi_form){.constant = fold == RST_FOLD_GUARD ? -1
                                     : i->constant < 0      ? 0
                                                            : length - 1};
    return true;
}

static int64_t index_at(const rsti_mpi_tracer *t, const rst_term *term, int64_t offset) {
    offset += rsti_mpi_slot_start(t->params, term->slot);
    int64_t index = rst_index_load((const char *)t->params + offset, term->index_type);
    return rst_fold(term->fold, index, (term->index_type & RST_INDEX_UNSIGNED) != 0, term->length,
                    term->reciprocal);
}

/* Replaces the offsets of indices by their folded values, as far as those are evenly stepped. */
static bool look_up(rsti_mpi_tracer *t, const rst_term *term, rsti_mpi_form *form) {
    if (term->slot >= RST_SLOT_BUFFERS)
        return refuse(t, rsti_mpi_refuse_indices());
    const rsti_mpi_region *region = &t->domain->region;
    int along = -1;
    for (int d = 0; d < region->rank; d++)
        if (form->weights[d] != 0) {
            if (along >= 0)
                return cut_dimension(t, RSTI_MPI_CUT_HEAD, along, 1);
            along = d;
        }
    int64_t offset = form->constant;
    form->constant = index_at(t, term, offset);
    if (along < 0)
        return true;
    int64_t stride = form->weights[along], previous = index_at(t, term, offset + stride);
    form->weights[along] = previous - form->constant;
    for (int64_t i = 2; i < region->end[along]; i++) {
        int64_t index = index_at(t, term, offset + i * stride);
        if (index - previous != form->weights[along])
            return cut_dimension(t, RSTI_MPI_CUT_HEAD, along, i < RSTI_MPI_LEAST_RUN ? 1 : i);
        previous = index;
    }
    return true;
}

static bool trace_box(rsti_mpi_tracer *t, const rst_box *box, unsigned side, rst_u32 *slot,
                      rsti_mpi_form *offset) {
    bool source = side == RST_SIDE_SOURCE;
    const rst_dim *dims = rst_dims(&box->move.record);
    *slot = source ? box->src_slot : box->move.dst_slot;
    *offset = (rsti_mpi_form){.constant = source ? box->src_offset : box->dst_offset};
    for (rst_u32 d = 0; d < box->move.rank; d++)
        if (!add_coordinate(t, offset, source ? dims[d].src_stride : dims[d].dst_stride, d))
            return false;
    const rst_lookup *lookup = rst_follow(t->params, box->lookups);
    for (rst_u32 k = 0; k < box->n_lookups; k++, lookup++) {
        if (lookup->side != side)
            continue;
        const int64_t *strides = rst_follow(t->params, lookup->strides);
        rsti_mpi_form index = {.constant = lookup->offset};
        for (rst_u32 d = 0; d < box->move.rank; d++)
            if (!add_coordinate(t, &index, strides[d], d))
                return false;
        rst_term term = {.length = lookup->length,
                         .reciprocal = rst_reciprocal(lookup->length),
                         .fold = lookup->fold,
                         .index_type = lookup->index_type,
                         .slot = lookup->slot};
        if (!look_up(t, &term, &index) || !stays(t, &index, 0))
            return false;
        if (index.constant < 0) {
            *slot = RST_SLOT_PARAMS;
            *offset = (rsti_mpi_form){.constant = lookup->fill};
            return source || refuse(t, rsti_mpi_refuse_assignment());
        }
        if (!add(t, offset, lookup->stride, &index))
            return false;
    }
    return true;
}

static bool evaluate(rsti_mpi_tracer *t, const rst_form *form, rsti_mpi_form *value) {
    const rst_addend *addends = rst_follow(t->params, form->addends);
    *value = (rsti_mpi_form){.constant = form->constant};
    for (rst_u32 k = 0; k < form->n_addends; k++)
        if (!add(t, value, addends[k].weight, &t->registers[addends[k].source]))
            return false;
    return true;
}

/* The part that all positions reach, or NULL. */
static const rst_stage *choose_part(rsti_mpi_tracer *t, const rst_stage *stage,
                                    const rsti_mpi_form *form) {
    const rst_part *parts = rst_follow(t->params, stage->parts);
    rst_u32 low = 0;
    for (rst_u32 high = stage->n_parts; high - low > 1;) {
        rst_u32 middle = low + (high - low) / 2;
        if (!stays(t, form, parts[middle].first))
            return NULL;
        *(form->constant < parts[middle].first ? &high : &low) = middle;
    }
    return rst_follow(t->params, parts[low].stage);
}

static bool trace_map(rsti_mpi_tracer *t, const rst_map *map, unsigned side, rst_u32 *slot,
                      rsti_mpi_form *offset) {
    for (rst_u32 d = 0; d < map->move.rank; d++) {
        t->registers[d] = (rsti_mpi_form){0};
        if (!add_coordinate(t, &t->registers[d], 1, d))
            return false;
    }
    const rst_stage *stage = rst_follow(t->params, side == RST_SIDE_SOURCE ? map->src : map->dst);
    for (; stage; stage = choose_part(t, stage, offset)) {
        const rst_term *term = (const rst_term *)(stage + 1);
        for (rst_u32 k = 0; k < stage->n_terms; k++, term++) {
            if (!evaluate(t, &term->form, offset) ||
                !(term->index_type ? look_up(t, term, offset)
                                   : apply_fold(t, offset, term->fold, term->length)))
                return false;
            t->registers[term->target] = *offset;
        }
        if (stage->action == RST_STAGE_DROP)
            return refuse(t, rsti_mpi_refuse_assignment());
        if (!evaluate(t, &stage->form, offset))
            return false;
        if (stage->action == RST_STAGE_BUFFER) {
            *slot = side == RST_SIDE_SOURCE ? stage->slot : map->move.dst_slot;
            return true;
        }
    }
    return false;
}

static bool trace_result(rsti_mpi_tracer *t, const rst_compute *compute, rst_u32 *slot,
                         rsti_mpi_form *offset) {
    *slot = compute->move.dst_slot;
    *offset = (rsti_mpi_form){.constant = compute->dst_offset};
    for (rst_u32 d = 0; d < compute->move.rank; d++)
        if (!add_coordinate(t, offset, rst_dims(&compute->move.record)[d].dst_stride, d))
            return false;
    return true;
}

bool rsti_mpi_trace(rsti_mpi_tracer *tracer, const rst_move *move, unsigned side, rst_u32 *slot,
                    rsti_mpi_form *offset) {
    bool linear;
    switch (move->record.kind) {
    case RST_RECORD_BOX:
        linear = trace_box(tracer, (const rst_box *)move, side, slot, offset);
        break;
    case RST_RECORD_MAP:
        linear = trace_map(tracer, (const rst_map *)move, side, slot, offset);
        break;
    case RST_RECORD_COMPUTE:
        linear = trace_result(tracer, (const rst_compute *)move, slot, offset);
        break;
    default:
        return refuse(tracer, rsti_mpi_fail(RST_ERROR_UNSUPPORTED,
                                            "librestride-mpi is too old for records of kind %u",
                                            move->record.kind));
    }
    if (linear && *slot == RST_SLOT_WORKSPACE && !(move->flags & RST_MOVE_POSITION)) {
        offset->constant += rsti_mpi_slot_start(tracer->params, *slot);
        *slot = RST_SLOT_PARAMS;
    }
    return linear && add_coordinate(tracer, offset, 1, move->rank);
}
