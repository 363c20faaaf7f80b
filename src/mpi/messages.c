/* Groups transfers into messages of bounded size, and into copies within the process.
 *
 * Every process sends, and receives, in order of the distance (receiver - sender) mod processes. So
 * the earliest unfinished message anywhere is first in line at both its ends, and however few may
 * be in flight, the exchange cannot deadlock. */
#include "base/checked.h"
#include "mpi/block.h"

enum {
    MOST_BLOCKS = 128, /* in one step */
    STAGED_CHUNKS = 4, /* each way: enough to pack one while others travel */
    COPY_CHUNKS = 64,  /* the size of a copy, between two looks at the messages */
    LINE = 64
};

typedef enum route { SENT = RSTI_MPI_FROM, RECEIVED = RSTI_MPI_TO, COPIED, STATIONARY } route;

/* The blocks of the next step. */
typedef struct batch {
    rst_mpi_plan *plan;
    route route;
    int peer;
    size_t idle_for, count;
    int64_t bytes;
    rsti_mpi_block blocks[MOST_BLOCKS];
    /* The plans of recent steps of one block, which regular exchanges repeat many times. */
    struct {
        rsti_mpi_block block;
        rst_plan *plan;
    } recent[16];
    size_t n_recent;
    bool scatters; /* in any step so far */
} batch;

static rst_status find_plan(batch *b, rst_plan **plan) {
    size_t most = sizeof b->recent / sizeof *b->recent;
    for (size_t k = 0; b->count == 1 && k < b->n_recent && k < most; k++)
        if (rsti_mpi_same_shape(&b->recent[k].block, b->blocks)) {
            *plan = rst_plan_retain(b->recent[k].plan);
            return RST_OK;
        }
    rst_status status = rsti_mpi_plan_blocks(b->plan, b->count, b->blocks, plan);
    if (status == RST_OK && b->count == 1) {
        b->recent[b->n_recent % most].block = b->blocks[0];
        b->recent[b->n_recent++ % most].plan = *plan;
    }
    return status;
}

static rst_status make_step(batch *b, rsti_mpi_step *step) {
    size_t first = b->plan->places.count, count = 2 * b->count;
    for (size_t k = 0; k < b->count; k++)
        count += rsti_mpi_picked_dim(&b->blocks[k], RSTI_MPI_TO) >= 0;
    b->scatters |= count > 2 * b->count;
    rsti_mpi_place *places = rsti_mpi_append(&b->plan->places, count, sizeof *places);
    if (!step || !places)
        return rsti_mpi_no_memory();
    for (size_t k = 0; k < b->count; k++) {
        *places++ = b->blocks[k].places[RSTI_MPI_FROM];
        if (rsti_mpi_picked_dim(&b->blocks[k], RSTI_MPI_TO) >= 0)
            *places++ = b->blocks[k].places[RSTI_MPI_TO];
    }
    for (size_t k = 0; k < b->count; k++)
        *places++ = b->blocks[k].places[RSTI_MPI_TO];
    *step = (rsti_mpi_step){NULL, first, count, b->idle_for};
    return find_plan(b, &step->plan);
}

static rst_status make_message(batch *b) {
    unsigned own_side = b->route;
    rsti_mpi_message *message =
        rsti_mpi_append(&b->plan->lanes[own_side].messages, 1, sizeof *message);
    if (!message)
        return rsti_mpi_no_memory();
    message->peer = b->peer;
    for (size_t k = 0; k < b->count; k++) {
        rsti_mpi_block *block = &b->blocks[k];
        int bytes = (int)rsti_mpi_block_bytes(block, false);
        rsti_mpi_sort_dims(block);
        if (b->count == 1 && rsti_mpi_is_run(block, own_side))
            message->direct = block->places[own_side];
        rsti_mpi_stage(block, !own_side, message->bytes);
        message->bytes += bytes;
    }
    return make_step(b, &message->step);
}

static rst_status flush(batch *b) {
    if (b->count == 0)
        return RST_OK;
    rst_mpi_plan_info *info = &b->plan->info;
    *(b->route == SENT       ? &info->sent_bytes
      : b->route == RECEIVED ? &info->received_bytes
                             : &info->copied_bytes) += (uint64_t)b->bytes;
    rst_status status =
        b->route < COPIED
            ? make_message(b)
            : make_step(b, rsti_mpi_append(&b->plan->copies, 1, sizeof(rsti_mpi_step)));
    b->count = 0;
    b->bytes = 0;
    return status;
}

static rst_status add_block(batch *b, rsti_mpi_block *block) {
    bool local = b->route >= COPIED;
    int64_t most = (int64_t)b->plan->options.chunk_bytes * (local ? COPY_CHUNKS : 1);
    int64_t bytes = rsti_mpi_block_bytes(block, local);
    if (bytes > most && bytes > RST_DTYPE_SIZE(block->dtype)) {
        rsti_mpi_block rest;
        rsti_mpi_halve(block, &rest, local);
        rst_status status = add_block(b, block);
        return status == RST_OK ? add_block(b, &rest) : status;
    }
    rst_status status = b->count == MOST_BLOCKS || b->bytes + bytes > most ? flush(b) : RST_OK;
    b->blocks[b->count++] = *block;
    b->bytes += bytes;
    return status;
}

/* Whether a local block would not move if its input and output were one buffer. */
static bool is_stationary(rst_mpi_plan *plan, const rsti_mpi_block *block) {
    rsti_mpi_place from = block->places[RSTI_MPI_FROM], to = block->places[RSTI_MPI_TO];
    rsti_mpi_buffer *input = &plan->buffers[from.buffer];
    bool same = from.buffer != RSTI_MPI_CONSTANTS && from.offset == to.offset &&
                (input->twin == 0 || input->twin == to.buffer);
    for (int d = 0; d < block->rank; d++)
        same &= block->dims[d].strides[RSTI_MPI_FROM] == block->dims[d].strides[RSTI_MPI_TO] &&
                !block->dims[d].picks[RSTI_MPI_FROM] && !block->dims[d].picks[RSTI_MPI_TO];
    if (same) {
        input->twin = to.buffer;
        input->moving_elements -= rsti_mpi_block_bytes(block, true) / RST_DTYPE_SIZE(block->dtype);
    }
    return same;
}

static rst_status add_transfer(batch *b, const rsti_mpi_planner *planner,
                               const rsti_mpi_transfer *transfer) {
    rsti_mpi_block block = {
        {transfer->places[0], transfer->places[1]}, transfer->dtype, transfer->rank, {{0}}};
    for (int d = 0; d < block.rank; d++)
        block.dims[d] = ((const rsti_mpi_dim *)planner->dims.items)[transfer->first_dim + d];
    int from = transfer->processes[RSTI_MPI_FROM], to = transfer->processes[RSTI_MPI_TO];
    route way = from != planner->process         ? RECEIVED
                : to != planner->process         ? SENT
                : is_stationary(b->plan, &block) ? STATIONARY
                                                 : COPIED;
    int peer = way == SENT ? to : from;
    size_t idle_for = way == STATIONARY ? block.places[RSTI_MPI_FROM].buffer : 0;
    rst_status status = RST_OK;
    if (way != b->route || peer != b->peer || idle_for != b->idle_for)
        status = flush(b);
    b->route = way;
    b->peer = peer;
    b->idle_for = idle_for;
    return status == RST_OK ? add_block(b, &block) : status;
}

/* Gives each message its place in a ring of staging memory, and gives the ring's size. */
static int64_t lay_out_ring(rsti_mpi_lane *lane, int64_t chunk_bytes) {
    rsti_mpi_message *messages = lane->messages.items;
    int64_t at = 0, size = 0;
    for (size_t k = 0; k < lane->messages.count; k++) {
        rsti_mpi_message *message = &messages[k];
        if (at + message->bytes > STAGED_CHUNKS * chunk_bytes)
            at = 0;
        message->staged_at = at;
        at += ((int64_t)message->bytes + LINE - 1) / LINE * LINE;
        size = rsti_max(size, at);
        size_t earlier = k;
        while (
            earlier > 0 && k - earlier < RSTI_MPI_WINDOW - 1 &&
            (messages[earlier - 1].staged_at >= at ||
             messages[earlier - 1].staged_at + messages[earlier - 1].bytes <= message->staged_at))
            earlier--;
        message->waits_for = earlier;
    }
    return size;
}

static int compare_peers(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static rst_status summarise(rst_mpi_plan *plan) {
    rst_mpi_plan_info *info = &plan->info;
    info->sends = plan->lanes[SENT].messages.count;
    info->receives = plan->lanes[RECEIVED].messages.count;
    int *peers = calloc(info->sends + info->receives + 1, sizeof *peers);
    plan->arguments = calloc(3 * MOST_BLOCKS, sizeof *plan->arguments);
    size_t count = 0;
    for (rsti_mpi_lane *lane = plan->lanes; peers && lane < plan->lanes + 2; lane++) {
        lane->ring_bytes = (size_t)lay_out_ring(lane, (int64_t)plan->options.chunk_bytes);
        info->staging_bytes += lane->ring_bytes;
        for (size_t k = 0; k < lane->messages.count; k++)
            peers[count++] = ((const rsti_mpi_message *)lane->messages.items)[k].peer;
    }
    if (peers)
        qsort(peers, count, sizeof *peers, compare_peers);
    for (size_t k = 0; k < count; k++)
        info->partners += k == 0 || peers[k] != peers[k - 1];
    rst_status status = peers && plan->arguments ? RST_OK : rsti_mpi_no_memory();
    free(peers);
    return status;
}

rst_status rsti_mpi_make_messages(rsti_mpi_planner *planner) {
    const rsti_mpi_transfer *transfers = planner->transfers.items;
    batch *b = calloc(1, sizeof *b);
    if (!b)
        return rsti_mpi_no_memory();
    b->plan = planner->plan;
    rst_status status = RST_OK;
    for (size_t k = 0; status == RST_OK && k < planner->transfers.count; k++)
        status = add_transfer(b, planner, &transfers[k]);
    if (status == RST_OK)
        status = flush(b);
    /* A device that stages a scatter's destination would write back over what MPI put there. */
    rsti_mpi_list *receives = &planner->plan->lanes[RECEIVED].messages;
    for (size_t k = 0; b->scatters && !planner->plan->on_host && k < receives->count; k++)
        ((rsti_mpi_message *)receives->items)[k].direct.buffer = 0;
    free(b);
    return status == RST_OK ? summarise(planner->plan) : status;
}
