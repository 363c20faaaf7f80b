/* Writes the steps of a plan as records, phase by phase. */
#include "base/checked.h"
#include "plan/blob.h"
#include "plan/box.h"

#include <stdlib.h>
#include <string.h>

typedef struct emitter {
    rsti_blob blob;
    rsti_program *program;
    rsti_algebra *algebra;
    rst_link *work;
    uint32_t n_work;
    uint32_t phase;
    uint32_t phase_start; /* in the work list */
} emitter;

static void end_phase(emitter *e) {
    e->phase += e->n_work > e->phase_start;
    e->phase_start = e->n_work;
}

static void list_work(emitter *e, rst_link link, int64_t count, int64_t bytes_each) {
    uint64_t *moved = &e->program->moved_bytes;
    if (__builtin_add_overflow(*moved, (uint64_t)count * (uint64_t)bytes_each, moved))
        *moved = UINT64_MAX;
    e->work[e->n_work++] = link;
}

static void list_move(emitter *e, rst_link link) {
    if (!link)
        return;
    const rst_move *move = rst_follow(e->blob.bytes, link);
    e->program->n_boxes++;
    e->program->needs_fp64 |= (move->number == RST_NUMBER_FLOAT && move->element_bytes == 8) ||
                              (move->number == RST_NUMBER_COMPLEX && move->element_bytes == 16);
    list_work(e, link, move->count, move->element_bytes);
}

/* The lowest and highest offset of one of a box's streams. */
static void find_reach(const rsti_box *box, int stream, int64_t *low, int64_t *high) {
    *low = *high = box->offsets[stream];
    for (int d = 0; d < box->rank; d++) {
        int64_t reach = (box->dims[d].extent - 1) * box->dims[d].strides[stream];
        *(reach < 0 ? low : high) += reach;
    }
    for (int k = 0; k < box->n_streams - RSTI_FIRST_LOOKUP; k++) {
        const rsti_box_lookup *lookup = &box->lookups[k];
        int64_t reach = (lookup->term->length - 1) * lookup->stride;
        if ((int)lookup->side == stream)
            *(reach < 0 ? low : high) += reach;
    }
}

/* Notes the use of a stream's buffer, and gives the stream's offset in its slot. */
static int64_t use_stream(emitter *e, const rsti_box *box, int stream, int64_t bytes) {
    int64_t low, high;
    find_reach(box, stream, &low, &high);
    return box->offsets[stream] +
           rsti_blob_use(&e->blob, box->buffers[stream], low, high + bytes, stream == RSTI_DST);
}

static rst_link emit_lookups(emitter *e, const rsti_box *box, size_t count) {
    rst_lookup written[RST_PARAMS_MAX_LOOKUPS];
    for (size_t k = 0; k < count; k++) {
        const rsti_box_lookup *lookup = &box->lookups[k];
        const rsti_term *term = lookup->term;
        int stream = RSTI_FIRST_LOOKUP + (int)k;
        written[k] = (rst_lookup){.slot = term->buffer->slot,
                                  .index_type = term->index_type,
                                  .fold = term->fold,
                                  .side = lookup->side,
                                  .length = term->length,
                                  .stride = lookup->stride};
        written[k].offset = use_stream(e, box, stream, term->index_type & RST_INDEX_SIZE);
        if (lookup->fill)
            written[k].fill =
                (rst_link)(rsti_blob_use(&e->blob, lookup->fill->place->buffer, 0, 0, false) +
                           lookup->fill->form.constant);
        int64_t *strides =
            rsti_blob_table(&e->blob, (size_t)box->rank, sizeof *strides, &written[k].strides);
        for (int d = 0; strides && d < box->rank; d++)
            strides[d] = box->dims[d].strides[stream];
    }
    rst_link link;
    void *room = rsti_blob_table(&e->blob, count, sizeof *written, &link);
    if (room)
        memcpy(room, written, count * sizeof *written);
    return link;
}

static void describe_destination(const rsti_box *box, rst_move *move) {
    uint64_t grain = 0;
    for (int d = box->rank - 1; d >= 0; d--)
        grain = rsti_gcd(rsti_magnitude(box->dims[d].strides[RSTI_DST]), grain);
    for (int k = 0; k < box->n_streams - RSTI_FIRST_LOOKUP; k++)
        if (box->lookups[k].side == RSTI_DST)
            grain = rsti_gcd(rsti_magnitude(box->lookups[k].stride), grain);
    int64_t low, high;
    find_reach(box, RSTI_DST, &low, &high);
    move->dst_slot = box->buffers[RSTI_DST]->slot;
    move->dst_low = box->buffers[RSTI_DST]->base + low;
    move->dst_grain = grain ? (int64_t)grain : move->element_bytes;
    move->dst_places = (high - low) / move->dst_grain + 1;
}

static void emit_box(emitter *e, const rsti_box *box) {
    size_t bytes = sizeof(rst_box) + (size_t)box->rank * sizeof(rst_dim);
    rst_box written = {.move = rsti_move_of(box->piece, e->phase),
                       .src_slot = box->buffers[RSTI_SRC]->slot,
                       .n_lookups = (rst_u32)(box->n_streams - RSTI_FIRST_LOOKUP)};
    written.move.record = (rst_record){RST_RECORD_BOX, (rst_u32)bytes};
    written.move.rank = (rst_u32)box->rank;
    written.move.count = 1;
    describe_destination(box, &written.move);
    written.src_offset = use_stream(e, box, RSTI_SRC, written.move.element_bytes);
    written.dst_offset = use_stream(e, box, RSTI_DST, written.move.element_bytes);
    if (written.n_lookups)
        written.lookups = emit_lookups(e, box, written.n_lookups);
    rst_link link;
    rst_box *room = rsti_blob_append(&e->blob, bytes, &link);
    if (!room)
        return;
    rst_dim *dims = (rst_dim *)(room + 1);
    for (int d = 0; d < box->rank; d++) {
        const rsti_box_dim *dim = &box->dims[d];
        dims[d] = (rst_dim){dim->extent, dim->strides[RSTI_SRC], dim->strides[RSTI_DST],
                            dim->distinct ? RST_DIM_DISTINCT : 0, 0};
        written.move.count *= dim->extent;
    }
    *room = written;
    list_move(e, link);
}

/* Each piece is of a step that writes `buffer`; or, if that is NULL, a save to a buffer of its own.
 */
static void emit_pieces(emitter *e, const rsti_piece *pieces, rsti_buffer *buffer) {
    rsti_box *last = NULL;
    for (const rsti_piece *piece = pieces; piece; piece = piece->next) {
        rsti_box *box = rsti_box_of(e->algebra, piece);
        if (e->algebra->status != RST_OK)
            return;
        if (!box) {
            rsti_buffer *destination = buffer ? buffer : piece->dst.stage->place->buffer;
            list_move(e, rsti_emit_map(&e->blob, piece, destination, e->phase));
            continue;
        }
        for (; last && rsti_box_absorb(e->algebra, last, box); last = last->previous)
            box = last;
        box->previous = last;
        last = box;
    }
    rsti_box *first = NULL;
    while (last) {
        rsti_box *box = last;
        last = box->previous;
        box->previous = first;
        first = box;
    }
    for (; first; first = first->previous)
        emit_box(e, first);
}

/* Lists the dimensions of an index array, merged where they are contiguous. */
static int merge_axes(const rst_expr *indices, const int64_t *strides, rst_dim *dims) {
    int rank = 0;
    for (int d = 0; d < indices->rank; d++) {
        rst_dim dim = {.extent = indices->shape[d], .src_stride = strides[d]};
        bool overflow = false;
        if (dim.extent == 1)
            continue;
        if (rank > 0 &&
            dims[rank - 1].src_stride == rsti_mul(dim.src_stride, dim.extent, &overflow) &&
            !overflow)
            dim.extent *= dims[--rank].extent;
        dims[rank++] = dim;
    }
    return rank;
}

static void emit_check(emitter *e, const rsti_pending_check *pending) {
    const rst_expr *gather = pending->gather;
    const rst_expr *indices = gather->gather.picks[pending->axis].indices;
    const rsti_place *place = e->blob.planner->facts[indices->id].indices;
    rsti_layout layout = {place->offset, RST_DTYPE_SIZE(indices->dtype), indices->rank,
                          indices->shape, place->strides};
    int64_t low, high;
    rsti_span(&layout, &low, &high);
    rst_dim dims[RST_MAX_RANK];
    rst_check check = {.phase = e->phase,
                       .rank = (rst_u32)merge_axes(indices, place->strides, dims),
                       .slot = place->buffer->slot,
                       .index_type = rsti_index_type(indices->dtype),
                       .length = gather->operand->shape[pending->axis]};
    check.offset = place->offset + rsti_blob_use(&e->blob, place->buffer, low, high, false);
    check.record = (rst_record){RST_RECORD_CHECK, sizeof check + check.rank * sizeof *dims};
    rst_link link;
    rst_check *room = rsti_blob_append(&e->blob, check.record.size, &link);
    if (!room)
        return;
    *room = check;
    memcpy(room + 1, dims, check.rank * sizeof *dims);

    const int64_t *shape =
        rsti_arena_copy(&e->program->arena, indices->shape, (size_t)indices->rank, sizeof *shape);
    if (!shape)
        e->algebra->status = RST_ERROR_MEMORY;
    e->program->notes[e->n_work] =
        (rsti_note){gather->gather.operation, pending->axis, indices->rank, shape};
    list_work(e, link, indices->count, layout.element_bytes);
}

static void emit_steps(emitter *e, size_t first, size_t end) {
    const rsti_step *steps = e->blob.planner->steps;
    for (size_t s = first; s < end; s++) {
        if (!steps[s].stands_alone)
            end_phase(e);
        if (steps[s].saves) {
            emit_pieces(e, steps[s].saves, NULL);
            end_phase(e);
        }
        emit_pieces(e, steps[s].pieces, steps[s].buffer);
    }
    end_phase(e);
}

static size_t count_work(const rsti_planner *planner) {
    size_t count = 0;
    for (const rsti_pending_check *check = planner->checks; check; check = check->next)
        count++;
    for (size_t s = 0; s < planner->n_steps; s++) {
        for (const rsti_piece *piece = planner->steps[s].pieces; piece; piece = piece->next)
            count++;
        for (const rsti_piece *piece = planner->steps[s].saves; piece; piece = piece->next)
            count++;
    }
    return count;
}

static void emit_sketches(rsti_planner *planner) {
    size_t count = 0;
    for (size_t s = 0; s < planner->n_steps; s++)
        count += planner->steps[s].was_cut;
    if (count == 0)
        return;
    rsti_sketches *sketches =
        rsti_arena_take(&planner->program->arena, 1, sizeof *sketches + count * sizeof(rst_link));
    if (!sketches) {
        planner->algebra.status = RST_ERROR_MEMORY;
        return;
    }
    rsti_blob blob = {.planner = planner, .is_sketch = true};
    sketches->count = 0;
    for (const rsti_step *step = planner->steps; sketches->count < count; step++)
        if (step->was_cut)
            sketches->maps[sketches->count++] = rsti_emit_map(&blob, &step->whole, step->buffer, 0);
    sketches->bytes = blob.bytes;
    planner->program->sketches = sketches;
}

static void finish(emitter *e) {
    const rsti_planner *planner = e->blob.planner;
    rst_header header = {
        .record = {RST_RECORD_HEADER, sizeof header},
        .n_slots = (rst_u32)(RST_SLOT_BUFFERS + e->program->n_inputs + e->program->n_outputs),
        .n_work = e->n_work,
        .workspace_bytes = (rst_u64)planner->workspace_bytes};
    void *work = rsti_blob_table(&e->blob, e->n_work, sizeof *e->work, &header.work);
    if (work)
        memcpy(work, e->work, e->n_work * sizeof *e->work);
    if (e->blob.size % 16)
        rsti_blob_table(&e->blob, 0, 0, &(rst_link){0});
    header.bytes = (rst_u32)e->blob.size;
    if (e->algebra->status == RST_OK)
        memcpy(e->blob.bytes, &header, sizeof header);
    e->program->params = (const rst_header *)e->blob.bytes;
}

void rsti_emit(rsti_planner *planner) {
    size_t most_work = count_work(planner);
    emitter e = {.blob = {.planner = planner},
                 .program = planner->program,
                 .algebra = &planner->algebra,
                 .work = rsti_take(&planner->algebra, most_work, sizeof *e.work)};
    if (planner->checks &&
        !(e.program->notes = rsti_arena_take(&e.program->arena, most_work, sizeof(rsti_note))))
        e.algebra->status = RST_ERROR_MEMORY;
    if (e.algebra->status != RST_OK)
        return;
    rsti_blob_append(&e.blob, sizeof(rst_header), &(rst_link){0});
    emit_steps(&e, 0, planner->first_output_step);
    for (const rsti_pending_check *check = planner->checks; check; check = check->next)
        emit_check(&e, check);
    end_phase(&e);
    emit_steps(&e, planner->first_output_step, planner->n_steps);
    finish(&e);
    if (e.algebra->status == RST_OK)
        emit_sketches(planner);
}
