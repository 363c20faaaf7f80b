/* Lookup tables from bytes to bytes. Each of the 256 indices is folded once, into a copy of the
 * table, so that the kernel checks nothing and may keep that in registers. */
#include "cpu/read/gather.h"
#include "cpu/read/lookup.h"
#include "cpu/write/stores.h"

enum {
    MIN_BYTES = 16 << 10, /* of a row, to repay the copies */
    PIECE = 12288         /* whole lines, and whole pixels for any number of channels */
};

/* The last dimension is the channels', if there are several. */
static int channels_of(const rsti_walk_job *job) {
    int64_t extent = job->dims[job->box.move.rank - 1].extent;
    return extent <= RSTI_MAX_CHANNELS ? (int)extent : 1;
}

/* The next row's first channel is at `source`, and has its indices on `tracks`. */
static void copy_tables(const rsti_walk_job *job, uintptr_t source, const rsti_cpu_track *tracks,
                        uint8_t (*tables)[256]) {
    const int last = (int)job->box.move.rank - 1;
    for (int channel = 0; channel < channels_of(job); channel++) {
        uintptr_t table = source + (uintptr_t)(channel * job->dims[last].src_stride);
        for (uint32_t k = 0; k < job->box.n_lookups; k++)
            if (!(job->in_row >> k & 1))
                table += (uintptr_t)rsti_cpu_look_up_one(
                    &job->lookups[k],
                    tracks[k].start + (uintptr_t)(channel * job->index_strides[k][last] -
                                                  job->lookups[k].offset));
        const rst_lookup *lookup = &job->lookups[__builtin_ctz(job->in_row)];
        for (int k = 0; k < 256; k++) {
            const uint8_t index[sizeof(int64_t)] = {(uint8_t)k};
            tables[channel][k] = *(
                const uint8_t *)(table + (uintptr_t)rsti_cpu_look_up_one(
                                             lookup, (uintptr_t)index - (uintptr_t)lookup->offset));
        }
    }
}

static bool run(const rsti_cpu_job *base, int64_t first, int64_t end, const rsti_cpu_call *call) {
    const rsti_walk_job *job = (const rsti_walk_job *)base;
    const rsti_kernels *kernels = job->mover.kernels;
    const int channels = channels_of(job);
    _Alignas(RSTI_LINE_BYTES) uint8_t tables[RSTI_MAX_CHANNELS][256], staged[PIECE];
    rsti_cpu_walk walk;
    for (rsti_walk_tasks(job, first, end, &walk); walk.left > 0;) {
        rsti_cpu_track tracks[RST_PARAMS_MAX_LOOKUPS];
        for (uint32_t k = 0; k < job->box.n_lookups; k++)
            tracks[k] = rsti_cpu_index_track(job, &walk, &job->lookups[k], call->addresses);
        copy_tables(job, rsti_cpu_side_track(job, &walk, RST_SIDE_SOURCE, call->addresses).start,
                    tracks, tables);
        uintptr_t to = rsti_cpu_side_track(job, &walk, RST_SIDE_DESTINATION, call->addresses).start;
        const uint8_t *indices = (const uint8_t *)tracks[__builtin_ctz(job->in_row)].start;
        const int64_t pixels = rsti_cpu_walk_line(&walk);
        const bool streams = call->stores == RSTI_STORES_NON_TEMPORAL;
        /* Pieces after the first start at a line. */
        int64_t count = PIECE;
        while (count > PIECE - channels * RSTI_LINE_BYTES &&
               (to + (uintptr_t)count) % RSTI_LINE_BYTES)
            count -= channels;
        for (int64_t left = pixels * channels; left > 0;
             left -= count, to += (uintptr_t)count, indices += count, count = PIECE) {
            count = rsti_cpu_min(count, left);
            kernels->translate(streams ? staged : (uint8_t *)to, indices, count, tables[0],
                               channels);
            if (streams)
                kernels->copy_rows(&(rsti_row_list){&to, &(uintptr_t){(uintptr_t)staged}, 1, count,
                                                    .stores = call->stores});
        }
        rsti_cpu_walk_pass(&walk, (rsti_area){1, pixels});
    }
    return true;
}

bool rsti_choose_translation(rsti_walk_job *job, int threads) {
    const rst_move *move = &job->box.move;
    const int channels = channels_of(job), last = (int)move->rank - 1, row = last - (channels > 1);
    if (move->element_bytes != 1 || row < 0 || job->mover.operation != RSTI_CPU_COPY ||
        job->guarded || move->flags & RST_MOVE_ORDERED ||
        job->dims[row].extent * channels < MIN_BYTES || job->dims[row].src_stride != 0 ||
        job->dims[row].dst_stride != channels || job->dims[last].dst_stride != 1)
        return false;
    const unsigned along = rsti_job_lookups_along(job, row, row + 1);
    bool suits = along && rsti_is_power_of_two(along);
    for (uint32_t k = 0; k < job->box.n_lookups; k++)
        suits &= job->lookups[k].side == RST_SIDE_SOURCE &&
                 (!(along >> k & 1) ||
                  ((job->lookups[k].index_type & RST_INDEX_SIZE) == 1 &&
                   job->index_strides[k][row] == channels && job->index_strides[k][last] == 1));
    if (!suits)
        return false;
    job->in_row = along;
    job->kernel = "translation of bytes";
    job->base.run = run;
    job->base.cost = rsti_cpu_cost(move->count, 2);
    job->base.store_kind = job->base.store_kind ? rsti_store_kind(RSTI_WRITER_TABLES, 1, 1) : 0;
    rsti_divide_walk(job, threads, row + 1, row + 1, 1);
    return true;
}
