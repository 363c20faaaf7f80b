/* Chooses the shape of the tiles, and the number of passes. One needs long runs on both sides of a
 * tile. With two, the first follows the inputs' order and the second the outputs', as in rechunker,
 * but the intermediate file is the output's own draft. */
#include "base/checked.h"
#include "cli/engine/tile.h"
#include "cli/failure.h"

#include <math.h>
#include <string.h>

enum {
    /* What one more read or write costs, in the bytes that a disk moves meanwhile. On ext4 and a
     * virtual disk, one pass in runs of 32 KiB took twice as long as two passes. */
    RUN_COST = 64 << 10,
    /* Tiles of this size already keep a disk busy. Smaller ones overlap better. */
    AMPLE_TILE = 32 << 20,
    /* Where tiles would move this many times the arrays' bytes, the page cache does better. */
    HOPELESS_COST = 256,
    /* A bound on memory is worth more than that, but not a read for every few bytes. */
    RUINOUS_COST = 4096
};

/* NULL unless that record writes an output. */
static const rst_move *move_of(const void *params, rst_u32 index) {
    const rst_move *move = (const rst_move *)rst_work(params, index);
    return move->record.kind == RST_RECORD_CHECK || move->dst_slot < RST_SLOT_BUFFERS ? NULL : move;
}

static int64_t item_bytes_of(const tiling *cut, const rst_move *move) {
    size_t index = move->dst_slot - RST_SLOT_BUFFERS - cut->whole->work->n_inputs;
    return tiling_target(cut, index)->header.type.item_bytes;
}

/* Adds an axis with that stride, if it divides the slower ones and the faster ones divide it. */
static void split_at(tiling *cut, int64_t unit) {
    int at = 0, *rank = &cut->tiles.rank;
    while (cut->units[at] > unit)
        at++;
    int64_t slower = at ? cut->units[at - 1] : cut->elements;
    if (*rank == RST_MAX_RANK || unit == cut->units[at] || unit >= slower || slower % unit ||
        unit % cut->units[at])
        return;
    memmove(&cut->units[at + 1], &cut->units[at], (size_t)((*rank)++ - at) * sizeof *cut->units);
    cut->units[at] = unit;
}

static void split_like(tiling *cut, const rst_move *move) {
    int64_t bytes = item_bytes_of(cut, move);
    for (const rst_dim *dim = rst_dims(&move->record); dim < rst_dims(&move->record) + move->rank;
         dim++)
        if (dim->dst_stride > 0 && dim->dst_stride % bytes == 0)
            split_at(cut, dim->dst_stride / bytes);
}

/* A source's strides along the outputs' axes, as far as its record spans them. */
static void add_side(tiling *cut, const rst_move *move, const rst_box *box) {
    if (box->move.record.kind != RST_RECORD_BOX || box->src_slot == RST_SLOT_WORKSPACE) {
        cut->is_irregular = true;
        return;
    }
    rsti_side side = {.slot = box->src_slot, .element_bytes = box->move.element_bytes};
    size_t index = box->src_slot - RST_SLOT_BUFFERS;
    if (box->move.flags & RST_MOVE_POSITION || box->src_slot < RST_SLOT_BUFFERS ||
        index >= cut->whole->work->n_inputs || cut->loaded[index])
        return;
    for (int axis = 0; axis < cut->tiles.rank; axis++)
        for (rst_u32 d = 0; d < move->rank; d++) {
            const rst_dim *dim = &rst_dims(&move->record)[d];
            int64_t stride = cut->units[axis] * item_bytes_of(cut, move);
            if (dim->dst_stride > 0 && stride % dim->dst_stride == 0 &&
                stride / dim->dst_stride < dim->extent)
                side.strides[axis] =
                    stride / dim->dst_stride * rst_dims(&box->move.record)[d].src_stride;
        }
    for (size_t k = 1; k < cut->n_sides; k++)
        if (memcmp(cut->sides[k].strides, side.strides, sizeof side.strides) == 0)
            return;
    if (cut->n_sides < RSTI_MOST_SIDES)
        cut->sides[cut->n_sides++] = side;
}

/* The largest records have the first say, and the outputs' own axes the last. */
static void find_axes(tiling *cut, const void *params, const rst_expr *expr) {
    enum { LEAST_SHARE = 16 };
    rst_u32 n_work = ((const rst_header *)params)->n_work;
    const rst_move *largest = NULL, *move;
    for (rst_u32 k = 0; k < n_work; k++)
        if ((move = move_of(params, k)) && (!largest || move->count > largest->count))
            largest = move;
    cut->tiles.rank = 1;
    cut->units[0] = 1;
    if (largest)
        split_like(cut, largest);
    for (rst_u32 k = 0; k < n_work; k++)
        if ((move = move_of(params, k)) && move->count >= largest->count / LEAST_SHARE)
            split_like(cut, move);
    for (int d = 1; d < rst_expr_rank(expr); d++)
        split_at(cut, count_elements(rst_expr_rank(expr) - d, rst_expr_shape(expr) + d));

    cut->n_sides = 1;
    cut->sides[0] = (rsti_side){.element_bytes = cut->position_bytes / (int64_t)cut->count};
    for (int d = 0; d < cut->tiles.rank; d++) {
        cut->tiles.extents[d] = (d ? cut->units[d - 1] : cut->elements) / cut->units[d];
        cut->sides[0].strides[d] = cut->units[d] * cut->sides[0].element_bytes;
    }
    for (rst_u32 k = 0; k < n_work; k++)
        if ((move = move_of(params, k)) && move->count >= largest->count / LEAST_SHARE)
            for (rst_u32 i = 0; i < record_count_sources(&move->record); i++)
                add_side(cut, move, (const rst_box *)record_source(params, &move->record, i));
}

int tiling_dim_to_halve(const tiling *cut, const int64_t *extents) {
    int skipped = cut->has_two_passes;
    return rsti_dim_to_halve(cut->tiles.rank, extents, (int)cut->n_sides - skipped,
                             cut->sides + skipped, rsti_min(cut->allowance, AMPLE_TILE) / 2);
}

static void find_slabs(const tiling *cut, rsti_pieces *slabs) {
    int64_t widest = 0;
    for (size_t k = 0; k < cut->count; k++)
        widest = rsti_max(widest, tiling_target(cut, k)->header.type.item_bytes);
    rsti_side side = cut->sides[0];
    side.element_bytes = widest;
    /* Where memory allows, a slab takes a long run from each tile. */
    int64_t wanted =
        rsti_max(AMPLE_TILE, rsti_min(rsti_pieces_count(&cut->tiles), INT32_MAX) * 4 * RUN_COST);
    *slabs = cut->tiles;
    rsti_pieces_fit(slabs, 1, &side, rsti_min(cut->allowance / 2, wanted));
}

/* The bytes that the disk moves, or could meanwhile, for each byte of the outputs. */
static double cost_of(const tiling *cut, double read) {
    const int64_t *steps = cut->tiles.steps;
    double written = (double)count_elements(cut->tiles.rank, steps) * (double)cut->position_bytes;
    double runs = (double)cut->count;
    if (!cut->has_two_passes) {
        rsti_runs in_file;
        rsti_runs_of(&(rsti_layout){0, 1, cut->tiles.rank, steps, cut->units}, &in_file);
        return 1 + (read + runs * (double)runs_count(&in_file) * RUN_COST) / written;
    }
    rsti_pieces slabs;
    find_slabs(cut, &slabs);
    for (int d = 0; d < slabs.rank; d++) {
        int64_t met = (steps[d] - 1) / slabs.steps[d] + 1;
        runs *= (double)met;
    }
    return 3 + (read + runs * RUN_COST) / written;
}

static void find_middle(const tiling *cut, int64_t *start) {
    for (int d = 0; d < cut->tiles.rank; d++)
        start[d] = cut->tiles.extents[d] / cut->tiles.steps[d] / 2 * cut->tiles.steps[d];
}

/* Where strides do not say which dimension is best halved, each is tried. */
static bool try_each_dim(tiling *cut, tile *one, int *best) {
    int64_t *steps = cut->tiles.steps, start[RST_MAX_RANK];
    double least = INFINITY;
    for (int d = 0; d < cut->tiles.rank; d++) {
        int64_t whole = steps[d];
        if (whole < 2)
            continue;
        steps[d] = rsti_half(whole);
        find_middle(cut, start);
        if (!tile_plan(one, cut, start, steps, NULL))
            return false;
        double cost =
            cost_of(cut, footprint_estimate(cut->whole->work, rst_plan_get_info(one->plan)->params,
                                            cut->loaded, RUN_COST));
        steps[d] = whole;
        if (cost < least) {
            least = cost;
            *best = d;
        }
    }
    return true;
}

/* Halves a tile in the middle until it fits, and on while it is large and that costs next to
 * nothing. The cost is infinite if none fits. */
static bool shrink(tiling *cut, double *cost) {
    int64_t *steps = cut->tiles.steps, start[RST_MAX_RANK];
    rsti_pieces best = cut->tiles;
    memcpy(steps, cut->tiles.extents, sizeof cut->tiles.steps);
    tile one = {0};
    bool ok = true;
    double least = *cost = INFINITY;
    int64_t held = INT64_MAX;
    for (int d = 0; ok && d >= 0;) {
        find_middle(cut, start);
        ok = tile_measure(&one, cut, start, steps, NULL);
        double read = (double)one.reads.bytes + (double)one.reads.count * RUN_COST;
        double own = one.fits ? cost_of(cut, read) : INFINITY;
        if (!ok || own > (held > VAST_TILE ? 1.25 : 1.02) * least)
            break;
        held = one.fits ? one.reads.resident_bytes + one.elements * cut->position_bytes : INT64_MAX;
        least = own < least ? own : least;
        *cost = own;
        best = cut->tiles;
        if (held <= AMPLE_TILE)
            break;
        d = tiling_dim_to_halve(cut, steps);
        ok = !cut->is_irregular || try_each_dim(cut, &one, &d);
        if (d >= 0)
            steps[d] = rsti_half(steps[d]);
    }
    cut->tiles = best;
    tile_free(&one);
    return ok;
}

/* Whether some data take a second pass already, to be unpacked or packed. */
static bool has_packed_data(const tiling *cut) {
    const task *whole = cut->whole;
    bool found = false;
    for (size_t i = 0; i < whole->work->n_inputs; i++)
        found |= whole->sources[i].descriptor >= 0 && !cut->loaded[i] &&
                 whole->sources[i].descriptor != whole->work->inputs[i].stored->file->descriptor;
    for (size_t k = 0; k < cut->count; k++)
        found |= tiling_target(cut, k)->is_spooled;
    return found;
}

static outcome choose_passes(tiling *cut) {
    tiling twice = *cut;
    double cost, cost_twice = INFINITY;
    twice.has_two_passes = true;
    if (!shrink(cut, &cost) ||
        (cost > (has_packed_data(cut) ? HOPELESS_COST : 4) && !shrink(&twice, &cost_twice)))
        return FAILED;
    if (cost_twice < cost) {
        *cut = twice;
        find_slabs(&twice, &cut->slabs);
        cost = cost_twice;
    }
    double written = (double)cut->elements * (double)cut->position_bytes, all = written;
    for (size_t i = 0; i < cut->whole->work->n_inputs; i++)
        all += (double)cut->whole->work->inputs[i].header.data_bytes;
    double most = cut->whole->machine->is_bound_given ? RUINOUS_COST : HOPELESS_COST;
    return cost * written < most * all ? DONE : DECLINED;
}

outcome tiling_choose(tiling *cut, const rst_output *stored) {
    const rst_expr *expr = stored[cut->first].expr;
    cut->elements = count_elements(rst_expr_rank(expr), rst_expr_shape(expr));
    for (size_t k = 0; k < cut->count; k++)
        cut->position_bytes += tiling_target(cut, k)->header.type.item_bytes;
    rst_plan *plan;
    if (!engine_survey(cut->count, stored + cut->first, &plan))
        return FAILED;
    find_axes(cut, rst_plan_get_info(plan)->params, expr);
    rst_plan_release(plan);
    return choose_passes(cut);
}
