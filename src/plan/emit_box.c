/* Writes a box as a record, with its lookups. */
#include "base/checked.h"
#include "plan/blob.h"

#include <string.h>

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
static int64_t use_stream(rsti_blob *blob, const rsti_box *box, int stream, int64_t bytes) {
    int64_t low, high;
    find_reach(box, stream, &low, &high);
    return box->offsets[stream] +
           rsti_blob_use(blob, box->buffers[stream], low, high + bytes, stream == RSTI_DST);
}

static rst_link emit_lookups(rsti_blob *blob, const rsti_box *box, size_t count) {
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
        written[k].offset = use_stream(blob, box, stream, term->index_type & RST_INDEX_SIZE);
        if (lookup->fill)
            written[k].fill =
                (rst_link)(rsti_blob_use(blob, lookup->fill->place->buffer, 0, 0, false) +
                           lookup->fill->form.constant);
        int64_t *strides =
            rsti_blob_table(blob, (size_t)box->rank, sizeof *strides, &written[k].strides);
        for (int d = 0; strides && d < box->rank; d++)
            strides[d] = box->dims[d].strides[stream];
    }
    rst_link link;
    void *room = rsti_blob_table(blob, count, sizeof *written, &link);
    if (room)
        memcpy(room, written, count * sizeof *written);
    return link;
}

int64_t rsti_emit_destination(rsti_blob *blob, const rsti_box *box, rst_move *move) {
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
    return use_stream(blob, box, RSTI_DST, move->element_bytes);
}

rst_link rsti_emit_box(rsti_blob *blob, const rsti_box *box, rst_u32 flags) {
    size_t bytes = sizeof(rst_box) + (size_t)box->rank * sizeof(rst_dim);
    rst_box written = {.move = rsti_move_of(blob, box->piece),
                       .src_slot = rsti_slot_of(box->buffers[RSTI_SRC]),
                       .n_lookups = (rst_u32)(box->n_streams - RSTI_FIRST_LOOKUP)};
    written.move.record = (rst_record){RST_RECORD_BOX, (rst_u32)bytes};
    written.move.rank = (rst_u32)box->rank;
    written.move.count = 1;
    written.move.flags |= flags;
    written.src_offset = use_stream(blob, box, RSTI_SRC, written.move.element_bytes);
    written.dst_offset = rsti_emit_destination(blob, box, &written.move);
    if (written.n_lookups)
        written.lookups = emit_lookups(blob, box, written.n_lookups);
    rst_link link;
    rst_box *room = rsti_blob_append(blob, bytes, &link);
    if (!room)
        return 0;
    rst_dim *dims = (rst_dim *)(room + 1);
    for (int d = 0; d < box->rank; d++) {
        const rsti_box_dim *dim = &box->dims[d];
        dims[d] = (rst_dim){dim->extent, dim->strides[RSTI_SRC], dim->strides[RSTI_DST],
                            dim->distinct ? RST_DIM_DISTINCT : 0, 0};
        written.move.count *= dim->extent;
    }
    *room = written;
    return link;
}
