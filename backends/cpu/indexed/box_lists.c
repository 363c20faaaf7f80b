/* Runs any box in batches: first the addresses of many positions, then their data. With addresses
 * known well ahead, cache misses overlap. */
#include "cpu/indexed/lookup.h"
#include "cpu/indexed/table.h"

enum { BATCH = 512 };

typedef struct batch {
    const rsti_cpu_job *job;
    void *const *addresses;
    void *scratch;
    rsti_cpu_walk walk;
    int32_t *offsets, *holes; /* of a tabled job */
    int64_t n_holes;
    int64_t count;
    uintptr_t to[BATCH], from[BATCH];
    uint32_t marks[BATCH]; /* as in lookup.h; of a guarded box only */
} batch;

static void list_track(rsti_cpu_track track, rsti_cpu_patch patch, uintptr_t *restrict list) {
    for (int64_t row = 0; row < patch.rows; row++, track.start += (uintptr_t)track.row_step) {
        uintptr_t address = track.start;
#pragma GCC unroll 4
        for (int64_t k = 0; k < patch.columns; k++, address += (uintptr_t)track.step)
            *list++ = address;
    }
}

void rsti_cpu_list_side(const rsti_cpu_job *job, const rsti_cpu_walk *walk, unsigned side,
                        rsti_cpu_patch patch, void *const *addresses, uintptr_t *list,
                        uint32_t *marks) {
    rsti_cpu_track track = rsti_cpu_side_track(job, walk, side, addresses);
    const rsti_cpu_track *base = &track;
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++) {
        const rst_lookup *lookup = &rsti_cpu_lookups(job)[k];
        if (lookup->side != side || job->in_row >> k & 1)
            continue;
        rsti_cpu_track indices = rsti_cpu_index_track(job, walk, lookup, addresses);
        rsti_cpu_look_up(lookup, &indices, patch, base, list, marks);
        base = NULL;
    }
    if (base)
        list_track(track, patch, list);
}

static void fill_batch(batch *batch) {
    for (batch->count = 0; batch->count < BATCH && batch->walk.left > 0;) {
        rsti_cpu_patch patch = rsti_cpu_walk_patch(&batch->walk, BATCH - batch->count);
        int64_t count = patch.rows * patch.columns;
        if (batch->job->guarded)
            memset(batch->marks + batch->count, 0, (size_t)count * sizeof *batch->marks);
        for (unsigned side = 0; side < 2; side++)
            rsti_cpu_list_side(batch->job, &batch->walk, side, patch, batch->addresses,
                               (side == RST_SIDE_SOURCE ? batch->from : batch->to) + batch->count,
                               batch->marks + batch->count);
        batch->count += count;
        rsti_cpu_walk_pass(&batch->walk, patch);
    }
}

/* Leaves out what is dropped or another thread's, and points what is filled at its value. */
RSTI_CPU_TEMPLATE void sift(batch *batch, bool guarded) {
    uintptr_t params = (uintptr_t)batch->job->params;
    uintptr_t origin =
        (uintptr_t)batch->addresses[((const rst_move *)batch->job->record)->dst_slot];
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

static int64_t row_columns(const batch *batch) {
    int row = batch->job->row;
    return row < 0 ? 1 : batch->walk.high[row] - batch->walk.low[row];
}

/* Positions first..end-1 of the batch. Rows among them are not filled. */
static void move_some(const batch *batch, int64_t first, int64_t end) {
    const rsti_cpu_job *job = batch->job;
    const rsti_cpu_mover *mover = &job->mover;
    const rst_dim *row = job->row < 0 ? NULL : &rst_dims(job->record)[job->row];
    int64_t columns = row_columns(batch);
    rsti_cpu_rows rows = {.to = batch->to + first,
                          .from = batch->from + first,
                          .count = end - first,
                          .bytes = columns * (job->tabled ? job->unit_bytes : mover->bytes),
                          .stream = mover->stream,
                          .fetch_source = job->fetch_source,
                          .fetch_destination = job->fetch_destination};
    if (job->tabled && job->strip) {
        rsti_cpu_table_move_strip(job, &rows, batch->offsets, batch->holes, batch->n_holes,
                                  batch->scratch);
    } else if (job->tabled) {
        bool gathers = job->table_side == RST_SIDE_SOURCE;
        rsti_cpu_table table = {.offsets = batch->offsets,
                                .width = job->unit_bytes,
                                .step = row->src_stride,
                                .fetch_offset = job->fetch_offset,
                                .fetch_bytes = job->fetch_bytes,
                                .next = (gathers ? batch->from : batch->to)[end - 1],
                                .scattered = gathers ? job->fetch_source : job->fetch_destination};
        rsti_cpu_table_move(job, &rows, &table, batch->holes, batch->n_holes);
    } else if (!row || (row->src_stride == mover->bytes && row->dst_stride == mover->bytes)) {
        rsti_cpu_move_rows(mover, &rows);
    } else {
        for (int64_t k = first; k < end; k++)
            rsti_cpu_move_line(mover, batch->to[k], row->dst_stride, batch->from[k],
                               row->src_stride, columns);
    }
}

static void move_batch(const batch *batch) {
    const rsti_cpu_job *job = batch->job;
    int64_t first = 0;
    for (int64_t k = 0; job->guarded && job->row >= 0 && k < batch->count; k++) {
        if (!batch->marks[k])
            continue;
        if (first < k)
            move_some(batch, first, k);
        rsti_cpu_move_line(&job->mover, batch->to[k], rst_dims(job->record)[job->row].dst_stride,
                           batch->from[k], 0, row_columns(batch));
        first = k + 1;
    }
    if (first < batch->count)
        move_some(batch, first, batch->count);
}

static void make_table(batch *batch) {
    const rsti_cpu_job *job = batch->job;
    const rst_dim *row = &rst_dims(job->record)[job->row];
    rsti_cpu_patch patch = {1, row_columns(batch)};
    rsti_cpu_table_tracks tracks;
    tracks.side = (rsti_cpu_track){.step = job->table_side == RST_SIDE_SOURCE ? row->src_stride
                                                                              : row->dst_stride};
    for (unsigned left = job->in_row; left; left &= left - 1) {
        int k = __builtin_ctz(left);
        const rst_lookup *lookup = &rsti_cpu_lookups(job)[k];
        tracks.indices[k] = rsti_cpu_index_track(job, &batch->walk, lookup, batch->addresses);
        tracks.indices[k].step = rsti_cpu_index_strides(job, lookup)[job->row];
    }
    rsti_cpu_table_start(&tracks.side, patch, batch->offsets);
    batch->n_holes = rsti_cpu_table_finish(job, &tracks, patch, batch->offsets, batch->holes);
}

static void move_walk(batch *batch) {
    const rsti_cpu_job *job = batch->job;
    if (job->tabled)
        make_table(batch);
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
static void move_strips(batch *batch, int64_t first, int64_t end) {
    const rsti_cpu_job *job = batch->job;
    const rst_box *box = (const rst_box *)job->record;
    uintptr_t to = (uintptr_t)batch->addresses[box->move.dst_slot] + (uintptr_t)box->dst_offset;
    int64_t shift = (int64_t)(to % RSTI_CPU_LINE) / job->unit_bytes % job->strip;
    int64_t each = job->division.tasks;
    for (int64_t strip = first / each; strip * each < end; strip++) {
        rsti_cpu_walk *walk = &batch->walk;
        rsti_cpu_job_walk(job, rsti_cpu_max(first - strip * each, 0),
                          rsti_cpu_min(end - strip * each, each), walk);
        walk->at[job->row] = walk->low[job->row] = rsti_cpu_max(strip * job->strip - shift, 0);
        walk->high[job->row] = rsti_cpu_min((strip + 1) * job->strip - shift, walk->high[job->row]);
        if (row_columns(batch) > 0)
            move_walk(batch);
    }
}

bool rsti_cpu_run_lists(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                        void *scratch) {
    batch batch; /* not zeroed, which would take longer than a tiny job */
    int32_t short_table[2 * RSTI_CPU_SHORT_TABLE];
    batch.job = job;
    batch.addresses = addresses;
    batch.scratch = scratch;
    bool is_long = job->scratch_bytes && !job->strip;
    batch.offsets = is_long ? scratch : short_table;
    batch.holes =
        batch.offsets + (is_long ? job->scratch_bytes : sizeof short_table) / 2 / sizeof(int32_t);
    if (job->strip) {
        move_strips(&batch, first, end);
    } else {
        rsti_cpu_job_walk(job, first, end, &batch.walk);
        move_walk(&batch);
    }
    rsti_cpu_mover_finish(&job->mover);
    return true;
}

bool rsti_cpu_run_short_list(const rsti_cpu_job *job, int64_t first, int64_t end,
                             void *const *addresses, void *scratch) {
    (void)first;
    (void)end;
    (void)scratch;
    const rst_box *box = (const rst_box *)job->record;
    const rst_dim *dim = rst_dims(job->record);
    const rst_lookup *lookup = rsti_cpu_lookups(job);
    rsti_cpu_patch patch = {1, dim->extent};
    rsti_cpu_track indices = {(uintptr_t)addresses[lookup->slot] + (uintptr_t)lookup->offset, 0,
                              *rsti_cpu_index_strides(job, lookup)};
    const rsti_cpu_track sides[] = {
        {(uintptr_t)addresses[box->src_slot] + (uintptr_t)box->src_offset, 0, dim->src_stride},
        {(uintptr_t)addresses[box->move.dst_slot] + (uintptr_t)box->dst_offset, 0,
         dim->dst_stride}};
    uintptr_t lists[2][RSTI_CPU_SHORT_LIST];
    rsti_cpu_look_up(lookup, &indices, patch, &sides[lookup->side], lists[lookup->side], NULL);
    list_track(sides[!lookup->side], patch, lists[!lookup->side]);
    rsti_cpu_move_rows(&job->mover,
                       &(rsti_cpu_rows){lists[RST_SIDE_DESTINATION], lists[RST_SIDE_SOURCE],
                                        .count = patch.columns, .bytes = job->unit_bytes});
    return true;
}
