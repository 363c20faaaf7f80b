/* Runs a plan tile by tile of its outputs, on a few threads that each read, compute and write. */
#include "base/checked.h"
#include "cli/engine/tile.h"
#include "cli/failure.h"
#include "cli/progress.h"

#include <pthread.h>
#include <restride/positions.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct lane lane;

typedef struct pass {
    const tiling *cut;
    const rsti_pieces *pieces;
    outcome (*step)(lane *own, int64_t index);
    _Atomic int64_t next;
    _Atomic outcome result;
    char message[FAILURE_BYTES];
} pass;

struct lane {
    pass *shared;
    rst_queue *queue;
    tile one;
    pthread_t thread;
};

/* A block of positions. */
typedef struct block {
    int64_t start[RST_MAX_RANK], extents[RST_MAX_RANK];
} block;

/* The layout of a part within a block that is stored dense. */
static rsti_layout layout_within(const block *part, const block *home, int rank, int64_t item_bytes,
                                 int64_t *strides) {
    rsti_layout layout = {0, item_bytes, rank, part->extents, strides};
    for (int d = rank - 1; d >= 0; item_bytes *= home->extents[d--]) {
        strides[d] = item_bytes;
        layout.offset += (part->start[d] - home->start[d]) * item_bytes;
    }
    return layout;
}

static block whole_block(const tiling *cut) {
    block all = {0};
    memcpy(all.extents, cut->tiles.extents, sizeof all.extents);
    return all;
}

static block overlap_of(const block *a, const block *b, int rank) {
    block both = {0};
    for (int d = 0; d < rank; d++) {
        both.start[d] = rsti_max(a->start[d], b->start[d]);
        both.extents[d] =
            rsti_min(a->start[d] + a->extents[d], b->start[d] + b->extents[d]) - both.start[d];
    }
    return both;
}

/* Moves `cell` on through the pieces of a grid that meet a block, in their order. It starts zeroed.
 * At the far edges it may reach beyond the whole. */
static bool next_cell(const rsti_pieces *grid, const block *within, block *cell) {
    bool is_first = cell->extents[0] == 0;
    for (int d = grid->rank - 1; d >= 0; d--) {
        if (!is_first && (cell->start[d] += grid->steps[d]) < within->start[d] + within->extents[d])
            return true;
        cell->start[d] = within->start[d] / grid->steps[d] * grid->steps[d];
        cell->extents[d] = grid->steps[d];
    }
    return is_first;
}

/* Between the passes a slab's bytes hold its share of each tile, dense and end to end. Gives the
 * elements of the output that come before a share. */
static int64_t elements_before(const tiling *cut, const block *slab, const block *share) {
    int rank = cut->tiles.rank;
    int64_t count = 0, thickness = 1;
    for (int d = 0; d < rank; thickness *= share->extents[d++])
        count += slab->start[d] * cut->units[d] +
                 thickness * (share->start[d] - slab->start[d]) *
                     count_elements(rank - d - 1, slab->extents + d + 1);
    return count;
}

/* A part of the tile `home` has one run for each slab that it meets. */
static bool write_to_slabs(const tiling *cut, const output_array *target, const block *part,
                           const block *home, const char *data) {
    int rank = cut->tiles.rank;
    int64_t item_bytes = target->header.type.item_bytes, strides[RST_MAX_RANK];
    block all = whole_block(cut);
    for (block cell = {0}; next_cell(&cut->slabs, part, &cell);) {
        block slab = overlap_of(&cell, &all, rank);
        block share = overlap_of(home, &slab, rank), run = overlap_of(part, &slab, rank);
        rsti_layout layout = layout_within(&run, &share, rank, item_bytes, strides);
        layout.offset += elements_before(cut, &slab, &share) * item_bytes;
        if (!place_write_layout(target->data, &layout, data))
            return false;
        data += count_elements(rank, run.extents) * item_bytes;
    }
    return true;
}

static bool write_part(const lane *own, const block *part, const block *home) {
    const tiling *cut = own->shared->cut;
    block all = whole_block(cut);
    bool ok = true;
    for (size_t k = 0; ok && k < cut->count; k++) {
        const output_array *target = tiling_target(cut, k);
        const char *data = own->one.buffers[cut->whole->work->n_inputs + k].data;
        int64_t strides[RST_MAX_RANK];
        rsti_layout layout =
            layout_within(part, &all, cut->tiles.rank, target->header.type.item_bytes, strides);
        ok = cut->has_two_passes ? write_to_slabs(cut, target, part, home, data)
                                 : place_write_layout(target->data, &layout, data);
    }
    return ok;
}

/* A tile may read more than the one that its shape was chosen by, and is then halved further. */
static outcome make_part(lane *own, block part, const block *home) {
    const tiling *cut = own->shared->cut;
    if (!tile_measure(&own->one, cut, part.start, part.extents, cut->whole->machine->device))
        return FAILED;
    if (own->one.fits) {
        outcome result = tile_run(&own->one, cut, own->queue);
        return result != DONE || write_part(own, &part, home) ? result : FAILED;
    }
    int d = tiling_dim_to_halve(cut, part.extents);
    if (d < 0)
        return DECLINED;
    block rest = part;
    part.extents[d] = rsti_half(part.extents[d]);
    rest.start[d] += part.extents[d];
    rest.extents[d] -= part.extents[d];
    outcome result = make_part(own, part, home);
    return result == DONE ? make_part(own, rest, home) : result;
}

static outcome make_tile(lane *own, int64_t index) {
    block home;
    rsti_pieces_get(own->shared->pieces, index, home.start, home.extents);
    return make_part(own, home, &home);
}

static void order_slab(const tiling *cut, const block *slab, int64_t item_bytes, char *ordered,
                       const char *shares) {
    int64_t strides[RST_MAX_RANK];
    for (block cell = {0}; next_cell(&cut->tiles, slab, &cell);) {
        block share = overlap_of(&cell, slab, cut->tiles.rank);
        rsti_layout layout = layout_within(&share, slab, cut->tiles.rank, item_bytes, strides);
        rsti_runs runs;
        rsti_runs_of(&layout, &runs);
        rsti_runs_unpack(&runs, ordered, shares);
        shares += runs.packed_bytes;
    }
}

static outcome make_slab(lane *own, int64_t index) {
    const tiling *cut = own->shared->cut;
    block slab, all = whole_block(cut);
    rsti_pieces_get(own->shared->pieces, index, slab.start, slab.extents);
    bool ok = true;
    for (size_t k = 0; ok && k < cut->count; k++) {
        const output_array *target = tiling_target(cut, k);
        int64_t item_bytes = target->header.type.item_bytes, strides[RST_MAX_RANK];
        size_t bytes = (size_t)(count_elements(cut->tiles.rank, slab.extents) * item_bytes);
        char *data = tile_take_memory(&own->one, 2 * bytes, false);
        rsti_layout layout = layout_within(&slab, &all, cut->tiles.rank, item_bytes, strides);
        if (!data || !place_read_layout(target->data, &layout, data + bytes))
            return FAILED;
        order_slab(cut, &slab, item_bytes, data, data + bytes);
        ok = place_write_layout(target->data, &layout, data);
    }
    return ok ? DONE : FAILED;
}

static void *work_in_lane(void *argument) {
    lane *own = argument;
    pass *shared = own->shared;
    int64_t count = rsti_pieces_count(shared->pieces);
    outcome result =
        succeeded(rst_queue_create(NULL, shared->cut->whole->machine->device, NULL, &own->queue))
            ? DONE
            : FAILED;
    for (int64_t index;
         result == DONE && shared->result == DONE && (index = shared->next++) < count;)
        result = shared->step(own, index);
    if (result != DONE && atomic_compare_exchange_strong(&shared->result, &(outcome){DONE}, result))
        snprintf(shared->message, sizeof shared->message, "%s", failure_message());
    tile_free(&own->one);
    rst_queue_release(own->queue);
    return NULL;
}

static outcome run_pass(const tiling *cut, const rsti_pieces *pieces,
                        outcome (*step)(lane *, int64_t)) {
    pass shared = {.cut = cut, .pieces = pieces, .step = step, .result = DONE};
    lane lanes[LANES];
    size_t count = 1;
    for (size_t k = 0; k < LANES; k++)
        lanes[k] = (lane){.shared = &shared};
    while (count < LANES &&
           pthread_create(&lanes[count].thread, NULL, work_in_lane, &lanes[count]) == 0)
        count++;
    work_in_lane(&lanes[0]);
    while (--count > 0)
        pthread_join(lanes[count].thread, NULL);
    if (shared.result == FAILED)
        failure("%s", shared.message);
    return shared.result;
}

static outcome run_group(tiling *cut, const rst_output *stored) {
    outcome result = tiling_choose(cut, stored);
    if (result == DONE && cut->has_two_passes)
        progress_expect(cut->elements * cut->position_bytes);
    if (result == DONE)
        result = run_pass(cut, &cut->tiles, make_tile);
    return result == DONE && cut->has_two_passes ? run_pass(cut, &cut->slabs, make_slab) : result;
}

/* Indices say what else a tile reads, so those that fit a quarter of the memory are held there. */
static bool load_indices(const task *whole, const void *params, char **loaded, int64_t *memory) {
    const job *work = whole->work;
    input_use *uses = calloc(work->n_inputs + 1, sizeof *uses);
    bool ok = uses || memory_failure();
    if (ok)
        footprint_uses(work, params, uses);
    for (size_t i = 0; ok && i < work->n_inputs; i++) {
        int64_t bytes = work->inputs[i].header.data_bytes;
        if (!uses[i].holds_indices || *memory - bytes < whole->machine->memory / 4 * 3)
            continue;
        *memory -= bytes;
        ok = ((loaded[i] = malloc((size_t)bytes)) || memory_failure()) &&
             place_read(whole->sources[i], loaded[i], bytes);
    }
    free(uses);
    return ok;
}

static outcome run_check(const rst_check *check, place from) {
    enum { PIECE_BYTES = 1 << 16 };
    char indices[PIECE_BYTES];
    region all;
    region_of_check(&all, check);
    rsti_pieces pieces = {.rank = all.layout.rank};
    rsti_side side = {.element_bytes = all.layout.element_bytes};
    memcpy(pieces.extents, all.shape, (size_t)pieces.rank * sizeof *all.shape);
    memcpy(side.strides, all.strides, (size_t)pieces.rank * sizeof *all.strides);
    rsti_pieces_fit(&pieces, 1, &side, PIECE_BYTES);
    for (int64_t k = 0, count = rsti_pieces_count(&pieces); k < count; k++) {
        int64_t start[RST_PARAMS_MAX_RANK];
        rsti_pieces_get(&pieces, k, start, all.shape);
        side.offset = check->offset;
        rsti_side_advance(&side, pieces.rank, start);
        all.layout.offset = side.offset;
        if (!place_read_layout(from, &all.layout, indices))
            return FAILED;
        for (int64_t at = rsti_side_bytes(&side, pieces.rank, all.shape);
             (at -= side.element_bytes) >= 0;)
            if (!rst_index_is_valid(rst_index_load(indices + at, check->index_type),
                                    (check->index_type & RST_INDEX_UNSIGNED) != 0, check->length))
                return DECLINED;
    }
    return DONE;
}

/* Each tile's plan would check all indices again, so those in files are checked once, here. A bad
 * one is left for the whole plan to put into words. */
static outcome run_checks(const task *whole, const void *params, uint64_t *flags) {
    outcome result = DONE;
    *flags = RST_PLAN_NO_OVERLAP | RST_PLAN_ONE_PASS | RST_PLAN_VALID_INDICES;
    for (rst_u32 k = 0; result == DONE && k < ((const rst_header *)params)->n_work; k++) {
        const rst_check *check = (const rst_check *)rst_work(params, k);
        if (check->record.kind != RST_RECORD_CHECK)
            continue;
        if (check->slot >= RST_SLOT_BUFFERS)
            result = run_check(check, whole->sources[check->slot - RST_SLOT_BUFFERS]);
        else
            *flags &= ~(uint64_t)RST_PLAN_VALID_INDICES;
    }
    return result;
}

static bool has_same_shape(const rst_expr *a, const rst_expr *b) {
    int rank = rst_expr_rank(a);
    return rank == rst_expr_rank(b) && (!rank || memcmp(rst_expr_shape(a), rst_expr_shape(b),
                                                        (size_t)rank * sizeof(int64_t)) == 0);
}

outcome run_in_tiles(const task *whole, const rst_output *stored, const void *params) {
    enum { LARGEST_GROUP = 64 };
    const job *work = whole->work;
    char **loaded = calloc(work->n_inputs + 1, sizeof *loaded);
    int64_t memory = whole->machine->memory;
    uint64_t flags = 0;
    outcome result = (loaded || memory_failure()) && load_indices(whole, params, loaded, &memory)
                         ? run_checks(whole, params, &flags)
                         : FAILED;
    for (size_t first = 0, end; result == DONE && first < work->n_outputs; first = end) {
        end = first + 1;
        if (whole->targets[first]->header.data_bytes == 0)
            continue;
        while (end < work->n_outputs && end - first < LARGEST_GROUP &&
               whole->targets[end]->header.data_bytes &&
               has_same_shape(stored[first].expr, stored[end].expr))
            end++;
        /* A lane leaves an eighth of its share to the library's threads. */
        tiling cut = {.whole = whole,
                      .loaded = loaded,
                      .flags = flags,
                      .first = first,
                      .count = end - first,
                      .allowance = memory / LANES / 8 * 7};
        result = run_group(&cut, stored);
    }
    for (size_t i = 0; loaded && i < work->n_inputs; i++)
        free(loaded[i]);
    free(loaded);
    return result;
}
