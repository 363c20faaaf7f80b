/* Staging strided records in bounded memory. Each is cut into pieces, and each piece is a plan of
 * its own, whose plain sides are packed into buffers on the device.
 *
 * The pieces are walked twice. The first walk moves nothing, but makes their plans and measures
 * their buffers, so that a lack of memory shows before an array has changed. */
#include "base/checked.h"
#include "plan/pieces.h"
#include "runtime/command.h"
#include "runtime/job.h"
#include "runtime/packing.h"

#include <stdlib.h>
#include <string.h>

enum {
    N_SLOTS = RST_SLOT_BUFFERS + RSTI_MOST_SIDES,
    /* Pieces differ only at the edges, or if they read positions or constants. */
    MOST_KEPT_BYTES = 1 << 20,
    ADDRESS_GRAIN = 16
};

typedef struct piece_plan {
    struct piece_plan *next;
    rst_backend_plan *native;
    _Alignas(16) char blob[];
} piece_plan;

typedef struct staging {
    rsti_job *job;
    rst_queue *queue;
    size_t allowance; /* for one piece's buffers on the device */

    piece_plan *kept;
    size_t kept_bytes;
    size_t device_bytes, host_bytes, scratch_bytes;
    char *device, *host;
    size_t blob_bytes;
    rst_header *blob;

    /* The record, and its current piece. */
    const rst_record *record;
    int n_sides;
    rsti_side whole[RSTI_MOST_SIDES], sides[RSTI_MOST_SIDES];
    rsti_runs runs[RSTI_MOST_SIDES];
    void *addresses[N_SLOTS];
    unsigned char kinds[N_SLOTS];
} staging;

bool rsti_can_stage_pieces(const rst_header *params) {
    rsti_side sides[RSTI_MOST_SIDES];
    for (uint32_t k = 0; k < params->n_work; k++)
        if (!rsti_sides_of(params, rst_work(params, k), sides) ||
            rsti_piece_blob_bytes(params, rst_work(params, k)) > INT32_MAX)
            return false;
    return true;
}

static bool is_staged(const staging *s, int side) {
    return !s->whole[side].is_position && rsti_job_stages(s->job, s->whole[side].slot);
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Gives each side a slot whose address is near its first position, so that most pieces have the
 * same plan. */
static void place_sides(staging *s, int rank, const int64_t *start, const int64_t *extents) {
    size_t used = 0;
    for (int k = 0; k < s->n_sides; k++) {
        rsti_side *side = &s->sides[k];
        rst_u32 slot = RST_SLOT_BUFFERS + (rst_u32)k;
        *side = s->whole[k];
        rsti_side_advance(side, rank, start);
        s->addresses[slot] = NULL;
        if (side->is_position || side->slot == RST_SLOT_PARAMS) {
            side->slot = RST_SLOT_PARAMS;
            continue;
        }
        if (is_staged(s, k)) {
            rsti_runs *runs = &s->runs[k];
            rsti_runs_of(
                &(rsti_layout){side->offset, side->element_bytes, rank, extents, side->strides},
                runs);
            s->addresses[slot] = (void *)((uintptr_t)s->device + used);
            side->offset = runs->packed_offset;
            memcpy(side->strides, runs->packed_strides, (size_t)rank * sizeof *side->strides);
            used += rsti_size_align((uint64_t)runs->packed_bytes);
            s->host_bytes = larger(s->host_bytes, runs->rank ? (size_t)runs->packed_bytes : 0);
        } else {
            uintptr_t first = (uintptr_t)s->job->addresses[side->slot] + (uintptr_t)side->offset;
            side->offset = (int64_t)(first % ADDRESS_GRAIN);
            s->addresses[slot] = (void *)(first - first % ADDRESS_GRAIN);
        }
        s->kinds[slot] = s->job->kinds[side->slot];
        side->slot = slot;
    }
    s->device_bytes = larger(s->device_bytes, used);
}

static void free_plans(const staging *s, piece_plan *list) {
    for (piece_plan *next; list; list = next) {
        next = list->next;
        if (list->native)
            s->queue->backend->plan_destroy(list->native);
        free(list);
    }
}

/* A plan that is not kept is also left in `*passing`, to free. */
static rst_status plan_piece(staging *s, const rst_header *blob, piece_plan **found,
                             piece_plan **passing) {
    for (*found = s->kept; *found; *found = (*found)->next)
        if (((const rst_header *)(*found)->blob)->bytes == blob->bytes &&
            memcmp((*found)->blob, blob, blob->bytes) == 0)
            return RST_OK;
    piece_plan *made = *found = *passing = rsti_allocate_aligned(1, sizeof *made + blob->bytes);
    if (!made)
        return RST_ERROR_MEMORY;
    memcpy(made->blob, blob, blob->bytes);
    const rst_queue *queue = s->queue;
    rst_backend_plan *native;
    uint64_t scratch_bytes = 0;
    rst_status status =
        queue->backend->plan_create(queue->context->native, queue->device->native,
                                    (const rst_header *)made->blob, 0, &native, &scratch_bytes);
    if (status != RST_OK)
        return status;
    made->native = native;
    s->scratch_bytes = larger(s->scratch_bytes, scratch_bytes);
    if (s->kept_bytes < MOST_KEPT_BYTES) {
        s->kept_bytes += blob->bytes;
        made->next = s->kept;
        s->kept = made;
        *passing = NULL;
    }
    return RST_OK;
}

static rst_status transfer(staging *s, int side, bool to_device) {
    const rsti_runs *runs = &s->runs[side];
    char *array = s->job->addresses[s->whole[side].slot];
    char *host = runs->rank ? s->host : array + runs->first;
    char *device = s->addresses[RST_SLOT_BUFFERS + side];
    if (runs->rank && to_device)
        rsti_runs_pack(runs, host, array);
    rst_status status = rsti_job_transfer(s->job, s->queue, to_device ? device : host,
                                          to_device ? host : device, runs->packed_bytes);
    if (runs->rank && !to_device && status == RST_OK)
        rsti_runs_unpack(runs, array, host);
    return status;
}

static rst_status run_piece(staging *s, piece_plan *plan) {
    bool reads_destination = ((const rst_move *)s->record)->combine != RST_COMBINE_SET;
    rst_status status = RST_OK;
    for (int k = !reads_destination; k < s->n_sides && status == RST_OK; k++)
        status = is_staged(s, k) ? transfer(s, k, true) : RST_OK;
    s->addresses[RST_SLOT_PARAMS] = plan->blob;
    rst_command command = {.kind = RST_COMMAND_PLAN,
                           .plan = plan->native,
                           .addresses = s->addresses,
                           .scratch = s->scratch_bytes ? s->device + s->device_bytes : NULL,
                           .kinds = s->kinds};
    if (status == RST_OK)
        status = rsti_command_finish(s->queue, &command, NULL);
    return status == RST_OK && is_staged(s, 0) ? transfer(s, 0, false) : status;
}

static void cut(staging *s, rsti_pieces *pieces) {
    int n_staged = 0;
    for (int k = 0; k < s->n_sides; k++)
        if (is_staged(s, k))
            s->sides[n_staged++] = s->whole[k];
    pieces->rank = (int)((const rst_move *)s->record)->rank;
    for (int d = 0; d < pieces->rank; d++)
        pieces->extents[d] = rst_dims(s->record)[d].extent;
    size_t each = s->allowance / (size_t)rsti_max(n_staged, 2) / 64 * 64;
    rsti_pieces_fit(pieces, n_staged, s->sides, (int64_t)each);
}

static rst_status walk_record(staging *s, const rst_header *params, bool rehearses) {
    s->n_sides = rsti_sides_of(params, s->record, s->whole);
    rsti_pieces pieces;
    cut(s, &pieces);
    size_t bytes = rsti_piece_blob_bytes(params, s->record);
    if (bytes > s->blob_bytes) {
        free(s->blob);
        s->blob = rsti_allocate_aligned(1, s->blob_bytes = bytes);
    }
    rst_header *blob = s->blob;
    if (!blob)
        return RST_ERROR_MEMORY;
    rsti_piece_blob_start(blob, params, s->record);
    rst_status status = RST_OK;
    for (int64_t k = 0, count = rsti_pieces_count(&pieces); k < count && status == RST_OK; k++) {
        int64_t start[RST_PARAMS_MAX_RANK], extents[RST_PARAMS_MAX_RANK];
        rsti_pieces_get(&pieces, k, start, extents);
        place_sides(s, pieces.rank, start, extents);
        rsti_piece_blob_set(blob, params, s->record, extents, s->sides);
        piece_plan *plan, *passing = NULL;
        status = plan_piece(s, blob, &plan, &passing);
        if (status == RST_OK && !rehearses)
            status = run_piece(s, plan);
        free_plans(s, passing);
    }
    return status;
}

static rst_status walk(staging *s, bool rehearses) {
    const rst_header *params = s->job->plan->program.params;
    rst_status status = RST_OK;
    for (uint32_t k = 0; k < params->n_work && status == RST_OK; k++) {
        s->record = rst_work(params, k);
        status = walk_record(s, params, rehearses);
    }
    return status;
}

static rst_status take_buffers(staging *s, rsti_lease **lease) {
    size_t leased = rsti_size_add(s->device_bytes, s->scratch_bytes);
    rst_status status = rsti_job_charge(s->job, rsti_size_add(leased, s->host_bytes));
    if (status == RST_OK && s->host_bytes && !(s->host = rsti_reallocate(NULL, s->host_bytes, 1)))
        status = RST_ERROR_MEMORY;
    if (status == RST_OK && leased)
        status = rsti_lease_take(s->queue, leased, false, lease);
    s->device = *lease ? (*lease)->memory : NULL;
    return status;
}

rst_status rsti_stage_pieces(rsti_job *job, rst_queue *queue) {
    staging *s = rsti_allocate(1, sizeof *s);
    if (!s)
        return RST_ERROR_MEMORY;
    s->job = job;
    s->queue = queue;
    /* The host's buffer and the plans' scratch memory take the rest. */
    uint64_t half = rsti_job_allowance(job) / 2;
    s->allowance = half < RSTI_STAGING_BYTES ? half : RSTI_STAGING_BYTES;
    rsti_lease *lease = NULL;
    rst_status status = walk(s, true);
    if (status == RST_OK)
        status = take_buffers(s, &lease);
    if (status == RST_OK)
        status = walk(s, false);
    rsti_lease_return(queue, lease);
    free_plans(s, s->kept);
    free(s->host);
    free(s->blob);
    free(s);
    return status;
}
