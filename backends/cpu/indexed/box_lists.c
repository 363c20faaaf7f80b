/* Runs any box in batches: first the addresses of many positions, then their data. With addresses
 * known well ahead, cache misses overlap. */
#include "cpu/indexed/box.h"
#include "cpu/indexed/lookup.h"

enum { BATCH = 512 };

typedef struct batch {
    const rsti_cpu_job *job;
    void *const *addresses;
    rsti_cpu_walk walk;
    const int32_t *table;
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

RSTI_CPU_TEMPLATE void list_side(batch *batch, unsigned side, rsti_cpu_patch patch,
                                 uintptr_t *list) {
    const rsti_cpu_job *job = batch->job;
    rsti_cpu_track track = rsti_cpu_side_track(job, &batch->walk, side, batch->addresses);
    const rsti_cpu_track *base = &track;
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++) {
        const rst_lookup *lookup = &rsti_cpu_lookups(job)[k];
        if (lookup->side != side || job->in_row >> k & 1)
            continue;
        rsti_cpu_track indices = rsti_cpu_index_track(job, &batch->walk, lookup, batch->addresses);
        rsti_cpu_look_up(lookup, &indices, patch, base, list, batch->marks + batch->count);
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
        list_side(batch, RST_SIDE_SOURCE, patch, batch->from + batch->count);
        list_side(batch, RST_SIDE_DESTINATION, patch, batch->to + batch->count);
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
                          .bytes = columns * (batch->table ? job->unit_bytes : mover->bytes),
                          .stream = mover->stream,
                          .fetch_source = job->fetch_source,
                          .fetch_destination = job->fetch_destination};
    if (batch->table) {
        rsti_cpu_table table = {batch->table, job->fetch_offset, job->fetch_bytes,
                                batch->from[end - 1]};
        mover->loops->gather[__builtin_ctzll((uint64_t)job->unit_bytes)](&rows, &table);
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

bool rsti_cpu_run_lists(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                        void *scratch) {
    batch batch; /* not zeroed, which would take longer than a tiny job */
    int32_t short_table[RSTI_CPU_SHORT_TABLE];
    batch.job = job;
    batch.addresses = addresses;
    batch.table = NULL;
    rsti_cpu_job_walk(job, first, end, &batch.walk);
    if (job->in_row) {
        int32_t *table = job->scratch_bytes ? scratch : short_table;
        rsti_cpu_make_table(job, &batch.walk, job->row, row_columns(&batch), addresses, table);
        batch.table = table;
    }
    while (batch.walk.left > 0) {
        fill_batch(&batch);
        if (job->guarded)
            sift(&batch, true);
        else if (batch.walk.owned != UINT64_MAX)
            sift(&batch, false);
        move_batch(&batch);
    }
    rsti_cpu_mover_finish(&job->mover);
    return true;
}
