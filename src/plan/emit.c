/* Writes the steps of a plan as records, phase by phase. */
#include "base/checked.h"
#include "plan/blob.h"

#include <stdlib.h>
#include <string.h>

typedef struct emitter {
    rsti_blob blob;
    rsti_program *program;
    rsti_algebra *algebra;
    rst_link *work;
    uint32_t n_work;
    uint32_t phase_start; /* in the work list */
    double written;       /* bytes */
    double exchanged;     /* those that an exchange would not write to the workspace */
} emitter;

static void end_phase(emitter *e) {
    e->blob.phase += e->n_work > e->phase_start;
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
    double bytes = (double)move->count * move->element_bytes;
    e->written += bytes;
    e->exchanged += move->flags & RST_MOVE_EXCHANGE ? bytes : 0;
    list_work(e, link, move->count, move->element_bytes);
}

/* Each piece is of a step that writes `buffer`; or, if that is NULL, a save to a buffer of its own.
 * Boxes get the `flags` too. */
static void emit_pieces(emitter *e, const rsti_piece *pieces, rsti_buffer *buffer, rst_u32 flags) {
    rsti_box *last = NULL;
    for (const rsti_piece *piece = pieces; piece; piece = piece->next) {
        if (piece->src.stage->computes) {
            list_move(e, rsti_emit_compute(&e->blob, piece));
            continue;
        }
        rsti_box *box = rsti_box_of(e->algebra, piece);
        if (e->algebra->status != RST_OK)
            return;
        if (!box) {
            rsti_buffer *destination = buffer ? buffer : piece->dst.stage->place->buffer;
            list_move(e, rsti_emit_map(&e->blob, piece, destination));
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
        list_move(e, rsti_emit_box(&e->blob, first, flags));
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
    rst_check check = {.phase = e->blob.phase,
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
            emit_pieces(e, steps[s].saves, NULL, steps[s].exchange ? RST_MOVE_EXCHANGED : 0);
            end_phase(e);
        }
        emit_pieces(e, steps[s].pieces, steps[s].buffer, steps[s].exchange);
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
            sketches->maps[sketches->count++] = rsti_emit_map(&blob, &step->whole, step->buffer);
    sketches->bytes = blob.bytes;
    planner->program->sketches = sketches;
}

/* A little more, such as the edges of a block, is not counted as another pass. */
static size_t count_passes(const emitter *e, double written) {
    double needed = e->blob.planner->output_bytes;
    double passes = needed > 0 ? written / needed + 0.9 : 0;
    return written == 0 ? 0 : passes < 1 ? 1 : passes < 1e9 ? (size_t)passes : (size_t)1e9;
}

static void finish(emitter *e) {
    const rsti_planner *planner = e->blob.planner;
    rst_header header = {
        .record = {RST_RECORD_HEADER, sizeof header},
        .n_slots = (rst_u32)(RST_SLOT_BUFFERS + e->program->n_inputs + e->program->n_outputs),
        .n_work = e->n_work,
        .workspace_bytes = (rst_u64)planner->workspace_bytes};
    e->program->passes = count_passes(e, e->written);
    e->program->exchanging_passes = count_passes(e, e->written - e->exchanged);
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

static void write_records(emitter *e) {
    const rsti_planner *planner = e->blob.planner;
    rsti_blob_append(&e->blob, sizeof(rst_header), &(rst_link){0});
    emit_steps(e, 0, planner->first_output_step);
    for (const rsti_pending_check *check = planner->checks; check; check = check->next)
        emit_check(e, check);
    end_phase(e);
    emit_steps(e, planner->first_output_step, planner->n_steps);
}

/* Forgets the records, but keeps their memory. */
static void start_again(emitter *e) {
    e->blob.size = e->blob.phase = e->n_work = e->phase_start = 0;
    e->program->n_boxes = e->program->moved_bytes = 0;
    e->written = e->exchanged = 0;
    for (rsti_buffer *constant = e->blob.planner->constants; constant; constant = constant->older)
        constant->base = 0;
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
    /* Writing the records shows when each array in the workspace is in use. */
    write_records(&e);
    if (planner->workspace && rsti_lay_out_workspace(planner)) {
        start_again(&e);
        write_records(&e);
    }
    finish(&e);
    if (e.algebra->status == RST_OK)
        emit_sketches(planner);
}
