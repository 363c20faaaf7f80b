/* Staging large boxes in bounded memory. Each box is cut into pieces, and each piece becomes a plan
 * of its own, whose plain sides are packed into a buffer on the device. */
#include "base/checked.h"
#include "runtime/command.h"
#include "runtime/job.h"
#include "runtime/packing.h"

#include <stdlib.h>
#include <string.h>

/* The slots of a piece's plan, besides the blob's. */
enum { SOURCE_SLOT = RST_SLOT_BUFFERS, DESTINATION_SLOT, N_SLOTS };

/* What ends a piece's blob. Before it comes a header, or the whole plan's blob for its constants.
 */
typedef struct piece_records {
    rst_record table;
    rst_link work[2];
    rst_box box;
    rst_dim dims[RST_PARAMS_MAX_RANK];
    char padding[8];
} piece_records;

static_assert(sizeof(piece_records) % 16 == 0, "a blob's size is a multiple of 16");

typedef struct side {
    char *base;   /* the slot's address */
    char *staged; /* its buffer on the device; NULL if the device reaches the slot */
    int64_t offset;
    int64_t strides[RST_PARAMS_MAX_RANK];
    rsti_runs runs; /* of the current piece, if it is staged */
} side;

typedef struct staging {
    const rsti_job *job;
    rst_queue *queue;
    size_t buffer_bytes;
    char *device_buffers; /* two */
    char *host_buffer;
    const rst_box *box;
    rst_header *blob;
    piece_records *records;
    side source, destination;
} staging;

bool rsti_chunks_can_stage(const rst_header *params) {
    for (uint32_t k = 0; k < params->n_work; k++) {
        const rst_box *box = (const rst_box *)rst_work(params, k);
        if (box->move.record.kind != RST_RECORD_BOX || box->n_lookups ||
            box->move.flags & RST_MOVE_ORDERED)
            return false;
    }
    return params->bytes <= INT32_MAX - sizeof(piece_records);
}

/* Halves the dimension whose pieces are farthest apart on both sides, so that runs stay long. */
static void choose_extents(const rst_box *box, int64_t *extents) {
    const rst_dim *dims = rst_dims(&box->move.record);
    int64_t count = box->move.count;
    for (uint32_t d = 0; d < box->move.rank; d++)
        extents[d] = dims[d].extent;
    while (count > 1 && count > RSTI_CHUNK_BYTES / box->move.element_bytes) {
        uint32_t widest = 0;
        uint64_t best = 0;
        for (uint32_t d = 0; d < box->move.rank; d++) {
            uint64_t from = rsti_magnitude(dims[d].src_stride);
            uint64_t to = rsti_magnitude(dims[d].dst_stride);
            uint64_t reach = (from && from < to ? from : to) * (uint64_t)(extents[d] / 2);
            if (reach > best) {
                best = reach;
                widest = d;
            }
        }
        count /= extents[widest];
        extents[widest] = (extents[widest] + 1) / 2;
        count *= extents[widest];
    }
}

/* Gives a side's offset and strides for the piece at `start`, as the device is to see them. */
static int64_t place_side(side *one, const rst_box *box, const int64_t *start,
                          const int64_t *extents, const int64_t **strides) {
    rsti_layout piece = {one->offset, box->move.element_bytes, (int)box->move.rank, extents,
                         one->strides};
    for (int d = 0; d < piece.rank; d++)
        piece.offset += start[d] * one->strides[d];
    *strides = one->staged ? one->runs.packed_strides : one->strides;
    if (!one->staged)
        return piece.offset;
    rsti_runs_of(&piece, &one->runs);
    return one->runs.packed_offset;
}

static void write_piece(staging *s, const int64_t *start, const int64_t *extents) {
    const int64_t *from, *to;
    rst_box *piece = &s->records->box;
    *piece = *s->box;
    piece->src_offset = place_side(&s->source, s->box, start, extents, &from);
    piece->dst_offset = place_side(&s->destination, s->box, start, extents, &to);
    piece->src_slot = s->box->src_slot == RST_SLOT_PARAMS ? RST_SLOT_PARAMS : SOURCE_SLOT;
    rst_move *move = &piece->move;
    move->dst_slot = DESTINATION_SLOT;
    move->phase = move->rank = 0;
    move->count = 1;
    for (uint32_t d = 0; d < s->box->move.rank; d++) {
        move->count *= extents[d];
        if (extents[d] > 1)
            s->records->dims[move->rank++] =
                (rst_dim){extents[d], from[d], to[d], RST_DIM_DISTINCT, 0};
    }
    move->record.size = sizeof *piece + move->rank * sizeof(rst_dim);
    if (s->destination.staged) {
        move->dst_low = 0;
        move->dst_grain = move->element_bytes;
        move->dst_places = move->count;
    }
}

static rst_status transfer(const staging *s, const side *one, bool to_device) {
    const rsti_runs *runs = &one->runs;
    char *host = runs->rank ? s->host_buffer : one->base + runs->first;
    if (runs->rank && to_device)
        rsti_runs_pack(runs, host, one->base);
    rst_command copy = {.kind = RST_COMMAND_COPY,
                        .to = to_device ? one->staged : host,
                        .from = to_device ? host : one->staged,
                        .bytes = runs->packed_bytes};
    rst_status status = rsti_command_finish(s->queue, &copy, NULL);
    if (runs->rank && !to_device && status == RST_OK)
        rsti_runs_unpack(runs, one->base, host);
    return status;
}

static rst_status run_piece(const staging *s) {
    rst_queue *queue = s->queue;
    void *addresses[N_SLOTS] = {[RST_SLOT_PARAMS] = s->blob};
    if (s->box->src_slot != RST_SLOT_PARAMS)
        addresses[SOURCE_SLOT] = s->source.staged ? s->source.staged : s->source.base;
    addresses[DESTINATION_SLOT] =
        s->destination.staged ? s->destination.staged : s->destination.base;
    unsigned char kinds[N_SLOTS] = {[SOURCE_SLOT] = s->job->kinds[s->box->src_slot],
                                    [DESTINATION_SLOT] = s->job->kinds[s->box->move.dst_slot]};
    rst_command command = {.kind = RST_COMMAND_PLAN, .addresses = addresses, .kinds = kinds};
    uint64_t scratch_bytes = 0;
    rst_status status = queue->backend->plan_create(queue->context->native, queue->device->native,
                                                    s->blob, 0, &command.plan, &scratch_bytes);
    if (status != RST_OK)
        return status;
    rsti_lease *scratch = NULL;
    if (scratch_bytes)
        status = rsti_lease_take(queue, scratch_bytes, false, &scratch);
    command.scratch = scratch ? scratch->memory : NULL;
    if (status == RST_OK)
        status = rsti_command_finish(queue, &command, NULL);
    rsti_lease_return(queue, scratch);
    queue->backend->plan_destroy(command.plan);
    return status;
}

static rst_status stage_piece(const staging *s) {
    rst_status status = s->source.staged ? transfer(s, &s->source, true) : RST_OK;
    if (status == RST_OK && s->destination.staged && s->box->move.combine != RST_COMBINE_SET)
        status = transfer(s, &s->destination, true);
    if (status == RST_OK)
        status = run_piece(s);
    if (status == RST_OK && s->destination.staged)
        status = transfer(s, &s->destination, false);
    return status;
}

static void open_side(side *one, const rsti_job *job, uint32_t slot, int64_t offset, char *buffer) {
    bool staged =
        slot >= RST_SLOT_BUFFERS && job->treatments[slot - RST_SLOT_BUFFERS] == RSTI_STAGED;
    one->base = job->addresses[slot];
    one->staged = staged ? buffer : NULL;
    one->offset = offset;
}

static rst_status open_box(staging *s, const rst_box *box) {
    const rst_header *params = s->job->plan->program.params;
    uint32_t kept = box->src_slot == RST_SLOT_PARAMS ? params->bytes : sizeof *params;
    s->blob = rsti_allocate_aligned(1, kept + sizeof(piece_records));
    if (!s->blob)
        return RST_ERROR_MEMORY;
    memcpy(s->blob, params, kept);
    *s->blob = (rst_header){.record = params->record,
                            .bytes = kept + sizeof(piece_records),
                            .n_slots = N_SLOTS,
                            .n_work = 1,
                            .work = kept + offsetof(piece_records, work)};
    s->records = (piece_records *)((char *)s->blob + kept);
    s->records->table = (rst_record){RST_RECORD_TABLE, offsetof(piece_records, box)};
    s->records->work[0] = kept + offsetof(piece_records, box);
    s->box = box;
    open_side(&s->source, s->job, box->src_slot, box->src_offset, s->device_buffers);
    open_side(&s->destination, s->job, box->move.dst_slot, box->dst_offset,
              s->device_buffers + s->buffer_bytes);
    const rst_dim *dims = rst_dims(&box->move.record);
    for (uint32_t d = 0; d < box->move.rank; d++) {
        s->source.strides[d] = dims[d].src_stride;
        s->destination.strides[d] = dims[d].dst_stride;
    }
    return RST_OK;
}

static rst_status stage_box(staging *s, const rst_box *box) {
    rst_status status = open_box(s, box);
    const rst_dim *dims = rst_dims(&box->move.record);
    int rank = (int)box->move.rank;
    int64_t steps[RST_PARAMS_MAX_RANK], extents[RST_PARAMS_MAX_RANK];
    int64_t start[RST_PARAMS_MAX_RANK] = {0};
    choose_extents(box, steps);
    for (bool more = true; more && status == RST_OK;) {
        for (int d = 0; d < rank; d++)
            extents[d] = rsti_min(steps[d], dims[d].extent - start[d]);
        write_piece(s, start, extents);
        status = stage_piece(s);
        more = false;
        for (int d = rank - 1; d >= 0 && !more; d--) {
            more = start[d] + extents[d] < dims[d].extent;
            start[d] = more ? start[d] + extents[d] : 0;
        }
    }
    free(s->blob);
    return status;
}

rst_status rsti_chunks_stage(const rsti_job *job, rst_queue *queue) {
    const rst_header *params = job->plan->program.params;
    staging s = {.job = job, .queue = queue, .buffer_bytes = RSTI_CHUNK_BYTES};
    for (uint32_t k = 0; k < params->n_work; k++) {
        size_t element = rsti_size_align(((const rst_move *)rst_work(params, k))->element_bytes);
        s.buffer_bytes = element > s.buffer_bytes ? element : s.buffer_bytes;
    }
    s.host_buffer = rsti_reallocate(NULL, s.buffer_bytes, 1);
    if (!s.host_buffer)
        return RST_ERROR_MEMORY;
    rsti_lease *lease;
    rst_status status = rsti_lease_take(queue, 2 * s.buffer_bytes, false, &lease);
    s.device_buffers = lease ? lease->memory : NULL;
    for (uint32_t k = 0; k < params->n_work && status == RST_OK; k++)
        status = stage_box(&s, (const rst_box *)rst_work(params, k));
    rsti_lease_return(queue, lease);
    free(s.host_buffer);
    return status;
}
