/* Runs any box in batches: first the addresses of many positions, then their data. With addresses
 * known well ahead, cache misses overlap. */
#include "cpu/read/lookup.h"
#include "cpu/read/table.h"

enum { BATCH = 512 };

typedef struct address_batch {
    const rsti_walk_job *job;
    void *const *addresses;
    rsti_cpu_mover mover;
    rsti_cpu_walk walk;
    int32_t *offsets, *holes; /* of a tabled job */
    int64_t n_holes;
    int64_t count;
    uintptr_t to[BATCH], from[BATCH];
    uint32_t marks[BATCH]; /* as in lookup.h; of a guarded box only */
} address_batch;

static void list_track(rsti_cpu_track track, rsti_area area, uintptr_t *restrict list) {
    for (int64_t row = 0; row < area.rows; row++, track.start += (uintptr_t)track.row_step) {
        uintptr_t address = track.start;
#pragma GCC unroll 4
        for (int64_t k = 0; k < area.columns; k++, address += (uintptr_t)track.step)
            *list++ = address;
    }
}

/* One side's addresses in the next area, without the lookups `in_row`. */
static void list_side(const rsti_walk_job *job, const rsti_cpu_walk *walk, unsigned side,
                      rsti_area area, void *const *addresses, uintptr_t *list, uint32_t *marks) {
    rsti_cpu_track track = rsti_cpu_side_track(job, walk, side, addresses);
    const rsti_cpu_track *base = &track;
    for (uint32_t k = 0; k < job->box.n_lookups; k++) {
        const rst_lookup *lookup = &job->lookups[k];
        if (lookup->side != side || job->in_row >> k & 1)
            continue;
        rsti_cpu_track indices = rsti_cpu_index_track(job, walk, lookup, addresses);
        rsti_cpu_look_up(lookup, &indices, area, base, list, marks);
        base = NULL;
    }
    if (base)
        list_track(track, area, list);
}

static void fill_batch(address_batch *batch) {
    for (batch->count = 0; batch->count < BATCH && batch->walk.left > 0;) {
        rsti_area area = rsti_cpu_walk_area(&batch->walk, BATCH - batch->count);
        int64_t count = area.rows * area.columns;
        if (batch->job->guarded)
            memset(batch->marks + batch->count, 0, (size_t)count * sizeof *batch->marks);
        for (unsigned side = 0; side < 2; side++)
            list_side(batch->job, &batch->walk, side, area, batch->addresses,
                      (side == RST_SIDE_SOURCE ? batch->from : batch->to) + batch->count,
                      batch->marks + batch->count);
        batch->count += count;
        rsti_cpu_walk_pass(&batch->walk, area);
    }
}

/* Leaves out what is dropped or another thread's, and points what is filled at its value. */
RSTI_INLINE void sift(address_batch *batch, bool guarded) {
    uintptr_t params = (uintptr_t)batch->job->params;
    uintptr_t origin = (uintptr_t)batch->addresses[batch->job->box.move.dst_slot];
    uint64_t owned = batch->walk.owned;
    int stripe_bits = batch->job->division.stripe_bits;
    int64_t kept = 0;
    for (int64_t k = 0, count = batch->count; k < count; k++) {
        uint32_t mark = guarded ? batch->marks[k] : 0;
        uintptr_t to = batch->to[k], from = batch->from[k];
        batch->to[kept] = to;
        batch->from[kept] = mark ? params + mark : from;
        if (guarded)
            batch->marks[kept] = mark;
        kept += (mark != RSTI_CPU_DROPPED) & rsti_cpu_owns(owned, stripe_bits, to - origin);
    }
    batch->count = kept;
}

static int64_t row_columns(const address_batch *batch) {
    int row = batch->job->row;
    return row < 0                  ? 1
           : batch->job->table_rank ? batch->job->table_columns
                                    : batch->walk.high[row] - batch->walk.low[row];
}

/* Positions first..end-1 of the batch. Rows among them are not filled. */
static void move_some(const address_batch *batch, int64_t first, int64_t end) {
    const rsti_walk_job *job = batch->job;
    const rsti_cpu_mover *mover = &batch->mover;
    const rst_dim *row = job->row < 0 ? NULL : &job->dims[job->row];
    int64_t columns = row_columns(batch);
    rsti_row_list rows = {.to = batch->to + first,
                          .from = batch->from + first,
                          .count = end - first,
                          .bytes = columns * job->unit_bytes,
                          .stores = mover->stores,
                          .fetch_source = job->fetch_source,
                          .fetch_destination = job->fetch_destination};
    if (job->tabled) {
        bool gathers = job->table_side == RST_SIDE_SOURCE;
        rsti_cpu_table table = {.offsets = batch->offsets,
                                .width = job->unit_bytes,
                                .step = row->src_stride,
                                .fetch_offset = job->fetch_offset,
                                .fetch_bytes = job->fetch_bytes,
                                .next = (gathers ? batch->from : batch->to)[end - 1],
                                .scattered = gathers ? job->fetch_source : job->fetch_destination};
        rsti_cpu_table_move(job, &rows, &table, batch->holes, batch->n_holes);
    } else {
        rsti_cpu_move_lines(
            mover, &rows,
            (rsti_cpu_axis){columns, row ? row->src_stride : 0, row ? row->dst_stride : 0});
    }
}

static void move_batch(const address_batch *batch) {
    const rsti_walk_job *job = batch->job;
    int64_t first = 0;
    for (int64_t k = 0; job->guarded && job->row >= 0 && k < batch->count; k++) {
        if (!batch->marks[k])
            continue;
        if (first < k)
            move_some(batch, first, k);
        rsti_cpu_move_line(&job->mover, batch->to[k], job->dims[job->row].dst_stride,
                           batch->from[k], 0, row_columns(batch));
        first = k + 1;
    }
    if (first < batch->count)
        move_some(batch, first, batch->count);
}

static void make_table(address_batch *batch) {
    const rsti_walk_job *job = batch->job;
    const rst_dim *row = &job->dims[job->row];
    rsti_area area = {1, row_columns(batch)};
    rsti_cpu_table_tracks tracks;
    tracks.side = (rsti_cpu_track){.step = job->table_side == RST_SIDE_SOURCE ? row->src_stride
                                                                              : row->dst_stride};
    for (unsigned left = job->in_row; left; left &= left - 1) {
        int k = __builtin_ctz(left);
        const rst_lookup *lookup = &job->lookups[k];
        tracks.indices[k] = rsti_cpu_index_track(job, &batch->walk, lookup, batch->addresses);
        tracks.indices[k].step = rsti_cpu_index_strides(job, lookup)[job->row];
    }
    rsti_cpu_table_start(&tracks.side, area, batch->offsets);
    batch->n_holes = rsti_cpu_table_finish(job, &tracks, area, batch->offsets, batch->holes);
}

static void make_wide_table(address_batch *batch) {
    const rsti_walk_job *job = batch->job;
    int64_t at[RST_PARAMS_MAX_RANK] = {0};
    batch->n_holes = 0;
    for (int64_t column = 0; column < job->table_columns; column++) {
        int64_t offset = 0;
        for (int d = job->row; d < job->row + job->table_rank; d++)
            offset += at[d] * job->dims[d].src_stride;
        for (unsigned left = job->in_row; left; left &= left - 1) {
            const rst_lookup *lookup = &job->lookups[__builtin_ctz(left)];
            uintptr_t place = (uintptr_t)batch->addresses[lookup->slot];
            for (int d = job->row; d < job->row + job->table_rank; d++)
                place += (uintptr_t)(at[d] * rsti_cpu_index_strides(job, lookup)[d]);
            offset += rsti_cpu_look_up_one(lookup, place);
        }
        batch->offsets[column] = (int32_t)offset;
        for (int d = job->row + job->table_rank - 1;
             d >= job->row && ++at[d] == job->dims[d].extent; d--)
            at[d] = 0;
    }
}

static void move_walk(address_batch *batch) {
    const rsti_walk_job *job = batch->job;
    if (job->tabled)
        (job->table_rank ? make_wide_table : make_table)(batch);
    while (batch->walk.left > 0) {
        fill_batch(batch);
        if (job->guarded)
            sift(batch, true);
        else if (batch->walk.owned != UINT64_MAX)
            sift(batch, false);
        move_batch(batch);
    }
}

/* Strips start at cache lines, at least in the destination's first row. */
static void move_strips(address_batch *batch, int64_t first, int64_t end) {
    const rsti_walk_job *job = batch->job;
    const rst_box *box = &job->box;
    uintptr_t to = (uintptr_t)batch->addresses[box->move.dst_slot] + (uintptr_t)box->dst_offset;
    int64_t shift = (int64_t)(to % RSTI_LINE_BYTES) / job->unit_bytes % job->strip;
    int64_t each = job->division.tasks;
    for (int64_t strip = first / each; strip * each < end; strip++) {
        rsti_cpu_walk *walk = &batch->walk;
        rsti_walk_tasks(job, rsti_cpu_max(first - strip * each, 0),
                        rsti_cpu_min(end - strip * each, each), walk);
        walk->at[job->row] = walk->low[job->row] = rsti_cpu_max(strip * job->strip - shift, 0);
        walk->high[job->row] = rsti_cpu_min((strip + 1) * job->strip - shift, walk->high[job->row]);
        if (row_columns(batch) > 0)
            move_walk(batch);
    }
}

bool rsti_cpu_run_lists(const rsti_cpu_job *base, int64_t first, int64_t end,
                        const rsti_cpu_call *call) {
    const rsti_walk_job *job = (const rsti_walk_job *)base;
    address_batch batch; /* not zeroed, which would take longer than a tiny job */
    int32_t short_table[2 * RSTI_CPU_SHORT_TABLE];
    batch.job = job;
    batch.addresses = call->addresses;
    batch.mover = job->mover;
    batch.mover.stores = call->stores;
    bool is_long = base->scratch_bytes > 0;
    batch.offsets = is_long ? call->scratch : short_table;
    batch.holes = batch.offsets +
                  (is_long ? job->base.scratch_bytes : sizeof short_table) / 2 / sizeof(int32_t);
    if (job->strip) {
        move_strips(&batch, first, end);
    } else {
        rsti_walk_tasks(job, first, end, &batch.walk);
        move_walk(&batch);
    }
    return true;
}

bool rsti_cpu_run_short_list(const rsti_cpu_job *base, int64_t first, int64_t end,
                             const rsti_cpu_call *call) {
    const rsti_walk_job *job = (const rsti_walk_job *)base;
    (void)first;
    (void)end;
    void *const *addresses = call->addresses;
    const rst_box *box = &job->box;
    const rst_dim *dim = job->dims;
    const rst_lookup *lookup = job->lookups;
    rsti_area area = {1, dim->extent};
    rsti_cpu_track indices = {(uintptr_t)addresses[lookup->slot] + (uintptr_t)lookup->offset, 0,
                              *rsti_cpu_index_strides(job, lookup)};
    const rsti_cpu_track sides[] = {
        {(uintptr_t)addresses[box->src_slot] + (uintptr_t)box->src_offset, 0, dim->src_stride},
        {(uintptr_t)addresses[box->move.dst_slot] + (uintptr_t)box->dst_offset, 0,
         dim->dst_stride}};
    uintptr_t lists[2][RSTI_CPU_SHORT_LIST];
    rsti_cpu_look_up(lookup, &indices, area, &sides[lookup->side], lists[lookup->side], NULL);
    list_track(sides[!lookup->side], area, lists[!lookup->side]);
    rsti_cpu_move_lines(&job->mover,
                        &(rsti_row_list){lists[RST_SIDE_DESTINATION], lists[RST_SIDE_SOURCE],
                                         .count = area.columns},
                        (rsti_cpu_axis){job->row > 0 ? job->dims[1].extent : 1, job->mover.bytes,
                                        job->mover.bytes});
    return true;
}
