/* Growing a blob, and keeping account of the buffers that its records use. */
#include "plan/blob.h"

#include "base/checked.h"
#include "base/status.h"

#include <string.h>

enum { FIRST_CAPACITY = 896, CONSTANT_ALIGNMENT = 16, LARGEST_BLOB = INT32_MAX - 64 };

static_assert((int)RST_OP_MAX == (int)RST_COMBINE_MAX && (int)RST_OP_ADD == (int)RST_COMBINE_ADD,
              "operations pass into records as they are");

static bool make_room(rsti_blob *blob, size_t bytes) {
    rst_status *status = &blob->planner->algebra.status;
    if (*status != RST_OK)
        return false;
    if (bytes > LARGEST_BLOB - blob->size) {
        *status = rsti_fail(RST_ERROR_LIMIT, "the plan's parameters and constants pass 2 GiB: "
                                             "give large arrays as inputs");
        return false;
    }
    if (bytes <= blob->capacity - blob->size)
        return true;
    size_t capacity = blob->capacity * 2 + (blob->capacity ? 0 : FIRST_CAPACITY);
    if (capacity < blob->size + bytes)
        capacity = blob->size + bytes + FIRST_CAPACITY;
    char *moved = rsti_reallocate(blob->bytes, capacity, 1);
    if (!moved) {
        *status = RST_ERROR_MEMORY;
        return false;
    }
    blob->bytes = moved;
    blob->capacity = capacity;
    return true;
}

void *rsti_blob_append(rsti_blob *blob, size_t bytes, rst_link *link) {
    *link = 0;
    if (!make_room(blob, bytes))
        return NULL;
    *link = (rst_link)blob->size;
    blob->size += bytes;
    return memset(blob->bytes + *link, 0, bytes);
}

void *rsti_blob_table(rsti_blob *blob, size_t count, size_t size, rst_link *link) {
    size_t bytes = sizeof(rst_record) + (count * size + 7) / 8 * 8;
    rst_record *record = rsti_blob_append(blob, bytes, link);
    if (!record)
        return NULL;
    *record = (rst_record){RST_RECORD_TABLE, (rst_u32)bytes};
    *link += sizeof *record;
    return record + 1;
}

static void add_constant(rsti_blob *blob, rsti_buffer *buffer) {
    rst_link link;
    if (blob->size % CONSTANT_ALIGNMENT == 0)
        rsti_blob_table(blob, 0, 0, &link);
    void *room = rsti_blob_table(blob, (size_t)buffer->high, 1, &link);
    if (room)
        memcpy(room, buffer->data, (size_t)buffer->high);
    buffer->base = link;
}

int64_t rsti_blob_use(rsti_blob *blob, rsti_buffer *buffer, int64_t low, int64_t high,
                      bool written) {
    if (blob->is_sketch)
        return buffer->data ? 0 : buffer->base;
    if (buffer->data && !buffer->base)
        add_constant(blob, buffer);
    if (buffer->slot == RST_SLOT_WORKSPACE) {
        buffer->first_phase = buffer->end_phase ? buffer->first_phase : blob->phase;
        buffer->end_phase = blob->phase + 1;
    } else if (buffer->slot >= RST_SLOT_BUFFERS && buffer->slot != RSTI_SLOT_POSITION) {
        rsti_buffer_use *use = &blob->planner->program->buffers[buffer->slot - RST_SLOT_BUFFERS];
        /* Intervals know nothing of guards, so they may leave the buffer. */
        low = rsti_min(rsti_max(low, use->low), use->high - 1);
        high = rsti_max(rsti_min(high, use->high), low + 1);
        bool fresh = !use->read && !use->written;
        use->used_low = fresh ? low : rsti_min(use->used_low, low);
        use->used_high = fresh ? high : rsti_max(use->used_high, high);
        *(written ? &use->written : &use->read) = true;
    }
    return buffer->base;
}

rst_move rsti_move_of(const rsti_blob *blob, const rsti_piece *piece) {
    static const rst_u32 numbers[RST_KIND_COMPLEX + 1] = {[RST_KIND_INT] = RST_NUMBER_INT,
                                                          [RST_KIND_UINT] = RST_NUMBER_UINT,
                                                          [RST_KIND_FLOAT] = RST_NUMBER_FLOAT,
                                                          [RST_KIND_BFLOAT] = RST_NUMBER_BFLOAT,
                                                          [RST_KIND_COMPLEX] = RST_NUMBER_COMPLEX};
    rst_move move = {.phase = blob->phase,
                     .element_bytes = (rst_u32)RST_DTYPE_SIZE(piece->dtype),
                     .combine = piece->op,
                     .flags = piece->ordered ? RST_MOVE_ORDERED : 0};
    if (piece->op != RST_OP_SET) {
        move.number = numbers[RST_DTYPE_KIND(piece->dtype)];
        move.flags |= piece->dtype & RST_SWAPPED ? RST_MOVE_SWAPPED : 0;
        if (piece->ordered && blob->planner->request->flags & RST_PLAN_ANY_ORDER)
            move.flags |= RST_MOVE_ANY_ORDER;
    }
    return move;
}
