/* Turns records into the members of groups. */
#include "cpu/block/operands.h"
#include "cpu/compute/program.h"
#include "cpu/read/gather.h"
#include "cpu/read/lookup.h"

enum {
    /* With wider ones, a gather was as fast as a shuffle on Zen 3. */
    MAX_CHANNEL_BYTES = 4,
    MAX_PIXEL_BYTES = 32,
    MIN_PICKED = 16 << 10 /* elements, which repay planning a shuffle */
};

/* How many channels a large box picks by a constant list, along its last dimension or the one
 * before a dense one; or 0. */
static int64_t count_picks(const rst_header *params, const rst_record *record, int *dim) {
    const rst_box *box = (const rst_box *)record;
    if (record->kind != RST_RECORD_BOX || box->n_lookups != 1 || box->move.count < MIN_PICKED ||
        box->move.combine != RST_COMBINE_SET || box->move.flags & RST_MOVE_ORDERED)
        return 0;
    const rst_lookup *lookup = rst_follow(params, box->lookups);
    const int rank = (int)box->move.rank;
    *dim = rank - 1 - (rank > 1 && !rsti_lookups_along(params, box, rank - 1, rank));
    const rst_dim *picks = &rst_dims(record)[*dim];
    bool is_listed = lookup->slot == RST_SLOT_PARAMS && lookup->side == RST_SIDE_SOURCE &&
                     lookup->fold != RST_FOLD_GUARD && !rsti_lookups_along(params, box, 0, *dim);
    return is_listed && picks->dst_stride <= MAX_CHANNEL_BYTES &&
                   picks->extent * picks->dst_stride <= MAX_PIXEL_BYTES &&
                   rsti_cpu_abs(lookup->stride) <= MAX_CHANNEL_BYTES
               ? picks->extent
               : 0;
}

bool rsti_picks_channels(const rst_header *params, const rst_record *record) {
    return count_picks(params, record, &(int){0}) > 0;
}

static void keep_channel(rsti_shape *shape, const rst_header *params, const rst_box *box, int dim,
                         int64_t pick) {
    const rst_lookup *lookup = rst_follow(params, box->lookups);
    const rst_i64 *strides = rst_follow(params, lookup->strides);
    const rsti_cpu_axis axis = rsti_shape_remove(shape, shape->rank - 1 - dim);
    shape->from +=
        pick * axis.from +
        rsti_cpu_look_up_one(lookup, (uintptr_t)params + (uintptr_t)(pick * strides[dim]));
    shape->to += pick * axis.to;
}

static bool set_member(rsti_member *member, const rsti_cpu_request *request, const rst_move *move,
                       int64_t pick) {
    member->to_slot = move->dst_slot;
    member->block_rank = RSTI_MAX_AXES;
    member->shape.axes = rsti_cpu_take(request->arena, move->rank, sizeof(rsti_cpu_axis));
    if (!member->shape.axes)
        return false;
    int dim;
    const bool picks = count_picks(request->params, &move->record, &dim);
    if (picks || rsti_is_plain_box(&move->record)) {
        member->from_slot = ((const rst_box *)move)->src_slot;
        member->n_sources = 1;
        rsti_shape_from_box(&member->shape, (const rst_box *)move);
        if (picks)
            keep_channel(&member->shape, request->params, (const rst_box *)move, dim, pick);
        rsti_shape_tidy(&member->shape);
        return true;
    }
    rsti_set_operands(member, request->params, move);
    member->label =
        (rsti_label){move->combine != RST_COMBINE_SET ? "update" : "gather", move->element_bytes};
    if (move->record.kind != RST_RECORD_COMPUTE)
        return true;
    member->label.kernel = "program";
    member->program = rsti_cpu_program_build(request->params, (const rst_compute *)move,
                                             request->resources->isa, request->arena);
    return member->program != NULL;
}

rsti_member *rsti_make_members(const rsti_cpu_request *request, size_t *count) {
    int64_t all = 0;
    for (size_t i = 0; i < request->count; i++)
        all += rsti_cpu_max(count_picks(request->params, request->records[i], &(int){0}), 1);
    rsti_member *members = rsti_cpu_take(request->arena, (size_t)all, sizeof *members);
    *count = request->count;
    for (size_t i = 0; members && i < request->count; i++) {
        const int64_t picks = count_picks(request->params, request->records[i], &(int){0});
        for (int64_t pick = 0; pick == 0 || pick < picks; pick++)
            if (!set_member(&members[pick ? (*count)++ : i], request,
                            (const rst_move *)request->records[i], pick))
                return NULL;
    }
    return members;
}
