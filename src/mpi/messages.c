/* Groups transfers into messages of bounded size, those into waves, and the blocks of each wave
 * into steps. What stays within the process becomes steps too.
 *
 * Every process sends, and receives, the early transfers first, and each kind in order of the
 * distance (receiver - sender) mod processes. So the earliest unfinished message anywhere is in the
 * first wave at both its ends, and however few may be in flight, the exchange cannot deadlock. */
#include "base/checked.h"
#include "mpi/block.h"

enum {
    MOST_BLOCKS = 256,  /* in one message, and in one step */
    MOST_WAVES = 64,    /* in flight each way */
    STAGED_CHUNKS = 4,  /* each way on the CPU: enough to pack one while others travel */
    LAUNCH_CHUNKS = 64, /* the size of a GPU's wave, and of a copy between two looks at messages */
    LINE = 64
};

typedef enum route { SENT = RSTI_MPI_FROM, RECEIVED = RSTI_MPI_TO, COPIED } route;

/* What goes one way, as far as it has come. */
typedef struct batch {
    rst_mpi_plan *plan;
    route route;
    rsti_mpi_list *steps;
    bool is_early;
    /* The next step. */
    rsti_mpi_list blocks;
    size_t idle_for;
    int64_t copied_bytes;
    /* The open message and wave, or NULL. */
    rsti_mpi_message *message;
    rsti_mpi_wave *wave;
    size_t message_blocks;
    void *shapes; /* see rsti_mpi_make_step() */
    bool updates; /* in any step so far */
} batch;

static int64_t chunks(const rst_mpi_plan *plan, int64_t count) {
    return (int64_t)plan->options.chunk_bytes * count;
}

static int64_t whole_lines(int64_t bytes) {
    return (bytes + LINE - 1) / LINE * LINE;
}

/* Makes one block of the step's rows, which follow each other in staging memory. */
static bool join_rows(batch *b) {
    rsti_mpi_block *first = b->blocks.items, *end = first + b->blocks.count;
    unsigned side = b->route;
    int64_t count = 0;
    for (const rsti_mpi_block *block = first; block < end; block++)
        count += block->dims->extent;
    int64_t *table = rsti_mpi_new_picks(b->plan, (size_t)count), *next = table;
    if (!table)
        return false;
    for (const rsti_mpi_block *block = first; block < end; block++)
        for (int64_t k = 0; k < block->dims->extent; k++)
            *next++ = block->places[side].offset +
                      rsti_mpi_pick(b->plan, block->dims, side, k) * block->dims->strides[side];
    first->dims->extent = count;
    first->places[side].offset = rsti_mpi_set_picks(b->plan, first->dims, side, table);
    b->blocks.count = 1;
    b->updates |= rsti_mpi_updates(b->plan, first);
    return true;
}

static bool joins_rows(const batch *b) {
    return b->plan->joins_rows && b->route != COPIED;
}

static rst_status end_step(batch *b) {
    if (joins_rows(b) && b->blocks.count > 1 && !join_rows(b))
        return rsti_mpi_no_memory();
    if (b->blocks.count == 0)
        return RST_OK;
    rsti_mpi_step *step = rsti_mpi_append(b->steps, 1, sizeof *step);
    if (!step)
        return rsti_mpi_no_memory();
    step->idle_for = b->idle_for;
    rst_status status =
        rsti_mpi_make_step(b->plan, &b->shapes, b->blocks.count, b->blocks.items, step);
    if (b->wave)
        b->wave->n_steps++;
    b->blocks.count = 0;
    b->copied_bytes = 0;
    return status;
}

/* A block that crosses the destination's axes aslant may have strides that do not nest. On the way
 * back, it may even reach one element by two dimensions, as windows do. Its slices then go apart.
 */
static bool find_slices(const rsti_mpi_block *block, rsti_pieces *slices) {
    int shortest = -1;
    slices->rank = block->rank;
    for (int d = 0; d < block->rank; d++) {
        int64_t extent = slices->extents[d] = slices->steps[d] = block->dims[d].extent;
        if (extent > 1 && block->dims[d].strides[RSTI_MPI_TO] &&
            (shortest < 0 || extent < slices->extents[shortest]))
            shortest = d;
    }
    if (shortest >= 0)
        slices->steps[shortest] = 1;
    return shortest >= 0 && !rsti_mpi_is_apart(block);
}

static rst_status add_to_step(batch *b, const rsti_mpi_block *block) {
    const rst_mpi_plan *plan = b->plan;
    bool combines = plan->is_reversed && b->route != SENT;
    rst_status status = RST_OK;
    rsti_pieces slices;
    if (b->route != SENT && find_slices(block, &slices)) {
        for (int64_t k = 0; status == RST_OK && k < rsti_pieces_count(&slices); k++) {
            rsti_mpi_block slice;
            rsti_mpi_get_piece(plan, block, &slices, k, &slice);
            status = add_to_step(b, &slice);
        }
        return status;
    }
    /* A device may stage a scatter's whole destination, and write it back over the others'. */
    bool alone =
        combines || (!plan->on_host && !joins_rows(b) && rsti_mpi_has_picks(block, RSTI_MPI_TO));
    b->updates |= rsti_mpi_updates(plan, block);
    if ((alone || b->blocks.count == MOST_BLOCKS) && (status = end_step(b)) != RST_OK)
        return status;
    rsti_mpi_block *room = rsti_mpi_append(&b->blocks, 1, sizeof *room);
    if (!room)
        return rsti_mpi_no_memory();
    *room = *block;
    return alone ? end_step(b) : RST_OK;
}

static rst_status end_wave(batch *b) {
    rst_status status = end_step(b);
    b->wave = NULL;
    b->message = NULL;
    return status;
}

/* The two ends agree on messages, but each makes its own waves. */
static rst_status start_message(batch *b, int peer) {
    rsti_mpi_lane *lane = &b->plan->lanes[b->route];
    if (!b->wave || b->plan->on_host || b->wave->bytes > chunks(b->plan, LAUNCH_CHUNKS - 1)) {
        rst_status status = end_wave(b);
        if (status != RST_OK)
            return status;
        if (!(b->wave = rsti_mpi_append(&lane->waves, 1, sizeof *b->wave)))
            return rsti_mpi_no_memory();
        b->wave->first_message = lane->messages.count;
        b->wave->first_step = lane->steps.count;
    }
    if (!(b->message = rsti_mpi_append(&lane->messages, 1, sizeof *b->message)))
        return rsti_mpi_no_memory();
    b->message->peer = peer;
    if (!joins_rows(b))
        b->wave->bytes = whole_lines(b->wave->bytes);
    b->message->staged_at = b->wave->bytes;
    b->wave->n_messages++;
    b->message_blocks = 0;
    return RST_OK;
}

static rst_status add_to_message(batch *b, int peer, rsti_mpi_block *block) {
    unsigned own_side = b->route;
    int64_t bytes = rsti_mpi_block_bytes(block, false);
    if (!b->message || b->message->peer != peer || b->message_blocks == MOST_BLOCKS ||
        b->message->bytes + bytes > chunks(b->plan, 1)) {
        rst_status status = start_message(b, peer);
        if (status != RST_OK)
            return status;
    }
    rsti_mpi_sort_dims(block);
    bool direct = b->wave->bytes == 0 && rsti_mpi_is_run(block, own_side) &&
                  !rsti_mpi_is_computed(block, own_side);
    b->wave->direct = direct ? block->places[own_side] : (rsti_mpi_place){0, 0};
    rsti_mpi_stage(block, !own_side, b->wave->bytes);
    b->wave->bytes += bytes;
    b->message->bytes += (int)bytes;
    b->message_blocks++;
    *(b->route == SENT ? &b->plan->info.sent_bytes : &b->plan->info.received_bytes) +=
        (uint64_t)bytes;
    return add_to_step(b, block);
}

static rst_status add_copy(batch *b, const rsti_mpi_block *block, size_t idle_for) {
    int64_t bytes = rsti_mpi_block_bytes(block, true);
    rst_status status = RST_OK;
    if (idle_for != b->idle_for || b->copied_bytes + bytes > chunks(b->plan, LAUNCH_CHUNKS))
        status = end_step(b);
    b->idle_for = idle_for;
    b->copied_bytes += bytes;
    b->plan->info.copied_bytes += (uint64_t)bytes;
    return status == RST_OK ? add_to_step(b, block) : status;
}

/* The input whose elements a local block would leave as they are, if that input and the output were
 * one buffer; otherwise 0. The way back takes the first plan's findings over. */
static size_t find_stationary(rst_mpi_plan *plan, const rsti_mpi_block *block) {
    size_t index = block->places[plan->is_reversed ? RSTI_MPI_TO : RSTI_MPI_FROM].buffer;
    size_t output = block->places[plan->is_reversed ? RSTI_MPI_FROM : RSTI_MPI_TO].buffer;
    rsti_mpi_buffer *input = &plan->buffers[index];
    bool same = !input->is_local && output >= RSTI_MPI_ARRAYS &&
                block->places[0].offset == block->places[1].offset &&
                (input->twin == 0 || input->twin == output) &&
                !rsti_mpi_is_computed(block, RSTI_MPI_FROM) &&
                !rsti_mpi_is_computed(block, RSTI_MPI_TO);
    for (const rsti_mpi_dim *dim = block->dims; dim < block->dims + block->rank; dim++) {
        same &= dim->strides[0] == dim->strides[1];
        for (int64_t i = 0; same && (dim->picks[0] || dim->picks[1]) && i < dim->extent; i++)
            same = rsti_mpi_pick(plan, dim, 0, i) == rsti_mpi_pick(plan, dim, 1, i);
    }
    if (same && !plan->is_reversed) {
        input->twin = output;
        input->moving_bytes -= rsti_mpi_block_bytes(block, true);
        input->is_updated |= rsti_mpi_is_early(block->operand);
    }
    return same ? index : 0;
}

static rst_status add_transfer(batch *b, const rsti_mpi_transfer *transfer) {
    rst_mpi_plan *plan = b->plan;
    bool local = b->route == COPIED, is_early = rsti_mpi_is_early(transfer->operand);
    rst_status status = is_early == b->is_early ? RST_OK : end_wave(b);
    b->is_early = is_early;
    rsti_mpi_block block, piece;
    rsti_mpi_block_of(plan, transfer, &block);
    size_t idle_for = local ? find_stationary(plan, &block) : 0;
    if (b->route != RECEIVED && !idle_for)
        plan->buffers[block.places[RSTI_MPI_FROM].buffer].is_read_elsewhere = true;
    rsti_pieces pieces;
    rsti_mpi_cut_block(&block, local, chunks(plan, local ? LAUNCH_CHUNKS : 1), &pieces);
    for (int64_t k = 0, count = rsti_pieces_count(&pieces); status == RST_OK && k < count; k++) {
        rsti_mpi_get_piece(plan, &block, &pieces, k, &piece);
        status = local ? add_copy(b, &piece, idle_for)
                       : add_to_message(b, transfer->processes[b->route == SENT], &piece);
    }
    if (local && (is_early || plan->is_reversed))
        plan->early_copies = plan->copies.count + (b->blocks.count > 0);
    if (b->route == RECEIVED && is_early)
        plan->early_waves = plan->lanes[RECEIVED].waves.count;
    return status;
}

/* A partner, and the directions in which there are messages. */
typedef struct partner {
    int process;
    bool ways[2];
} partner;

static int compare_partners(const void *a, const void *b) {
    return ((const partner *)a)->process - ((const partner *)b)->process;
}

/* Counts the partners. Where no agreement will tell them of a failure, each pair gets a message
 * both ways, if only of one byte. */
static rst_status meet_partners(rst_mpi_plan *plan, batch *batches) {
    size_t count = 0;
    partner *all =
        calloc(plan->lanes[0].messages.count + plan->lanes[1].messages.count + 1, sizeof *all);
    if (!all)
        return rsti_mpi_no_memory();
    for (int way = 0; way < 2; way++)
        for (size_t k = 0; k < plan->lanes[way].messages.count; k++) {
            all[count].process = ((rsti_mpi_message *)plan->lanes[way].messages.items)[k].peer;
            all[count++].ways[way] = true;
        }
    qsort(all, count, sizeof *all, compare_partners);
    rst_status status = RST_OK;
    for (size_t k = 0; status == RST_OK && k < count; k++) {
        if (k + 1 < count && all[k + 1].process == all[k].process) {
            all[k + 1].ways[0] |= all[k].ways[0];
            all[k + 1].ways[1] |= all[k].ways[1];
            continue;
        }
        plan->info.partners++;
        batch *missing = &batches[all[k].ways[SENT] ? RECEIVED : SENT];
        if (plan->options.flags & RST_MPI_PARTNERS_ONLY && !all[k].ways[missing->route] &&
            (status = start_message(missing, all[k].process)) == RST_OK)
            missing->wave->bytes += missing->message->bytes = 1;
    }
    free(all);
    return status;
}

/* Gives each wave its place in a ring of staging memory, and gives the ring's size. */
static int64_t lay_out_ring(const rst_mpi_plan *plan, rsti_mpi_lane *lane) {
    rsti_mpi_wave *waves = lane->waves.items;
    bool bounded = !(plan->options.flags & RST_MPI_PARTNERS_ONLY);
    int64_t at = 0, size = 0,
            most = chunks(plan, plan->on_host ? STAGED_CHUNKS : 2 * LAUNCH_CHUNKS);
    for (size_t k = 0; k < lane->waves.count; k++) {
        rsti_mpi_wave *wave = &waves[k];
        wave->staged_at = bounded && at + wave->bytes > most ? 0 : at;
        for (size_t i = wave->first_message; i < wave->first_message + wave->n_messages; i++)
            ((rsti_mpi_message *)lane->messages.items)[i].staged_at += wave->staged_at;
        at = wave->staged_at + whole_lines(wave->bytes);
        size = rsti_max(size, at);
        size_t earlier = bounded ? k : 0;
        while (earlier > 0 && k - earlier < MOST_WAVES - 1 &&
               (waves[earlier - 1].staged_at >= at ||
                waves[earlier - 1].staged_at + waves[earlier - 1].bytes <= wave->staged_at))
            earlier--;
        wave->waits_for = earlier;
    }
    return size;
}

static rst_status summarise(rst_mpi_plan *plan, const batch *batches) {
    rst_mpi_plan_info *info = &plan->info;
    info->sends = plan->lanes[SENT].messages.count;
    info->receives = plan->lanes[RECEIVED].messages.count;
    info->temporary_bytes = (uint64_t)plan->buffers[RSTI_MPI_TEMPORARIES].bytes;
    for (rsti_mpi_lane *lane = plan->lanes; lane < plan->lanes + 2; lane++)
        info->staging_bytes += lane->ring_bytes = (size_t)lay_out_ring(plan, lane);
    /* What is combined must be unpacked. And a device that stages a destination would write back
     * over what MPI put there. */
    bool updates = batches[RECEIVED].updates || batches[COPIED].updates;
    rsti_mpi_list *received = &plan->lanes[RECEIVED].waves;
    for (size_t k = 0; (plan->is_reversed || (updates && !plan->on_host)) && k < received->count;
         k++)
        ((rsti_mpi_wave *)received->items)[k].direct.buffer = 0;
    size_t most = 1;
    for (const batch *b = batches; b <= batches + COPIED; b++)
        for (size_t k = 0; k < b->steps->count; k++, info->steps++) {
            size_t count = ((const rsti_mpi_step *)b->steps->items)[k].n_places;
            most = count > most ? count : most;
        }
    plan->arguments = calloc(most, sizeof *plan->arguments);
    return plan->arguments ? RST_OK : rsti_mpi_no_memory();
}

rst_status rsti_mpi_make_messages(rst_mpi_plan *plan) {
    batch *batches = calloc(COPIED + 1, sizeof *batches);
    if (!batches)
        return rsti_mpi_no_memory();
    for (route way = SENT; way <= COPIED; way++) {
        batches[way].plan = plan;
        batches[way].route = way;
        batches[way].steps = way == COPIED ? &plan->copies : &plan->lanes[way].steps;
    }
    rst_status status = RST_OK;
    for (size_t k = 0; status == RST_OK && k < plan->transfers.count; k++) {
        const rsti_mpi_transfer *transfer = (const rsti_mpi_transfer *)plan->transfers.items + k;
        route way = transfer->processes[RSTI_MPI_FROM] != plan->process ? RECEIVED
                    : transfer->processes[RSTI_MPI_TO] != plan->process ? SENT
                                                                        : COPIED;
        status = add_transfer(&batches[way], transfer);
    }
    for (route way = SENT; way <= COPIED; way++) {
        status = status == RST_OK ? end_wave(&batches[way]) : status;
        free(batches[way].blocks.items);
        rsti_mpi_free_shapes(batches[way].shapes);
    }
    if (status == RST_OK && (status = meet_partners(plan, batches)) == RST_OK)
        status = summarise(plan, batches);
    free(batches);
    return status;
}
