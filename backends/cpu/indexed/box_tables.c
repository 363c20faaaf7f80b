/* Gathers single elements through tables of 32-bit offsets, which vector code can make. */
#include "cpu/indexed/box.h"
#include "cpu/indexed/lookup.h"

/* Short enough that reading indices and reading data take turns before either's prefetches end. */
enum { PIECE = 256 };

static bool make_quickly(const rsti_cpu_job *job, const rsti_cpu_walk *walk, int dim, int64_t count,
                         void *const *addresses, int32_t *offsets) {
    if (job->in_row & (job->in_row - 1))
        return false;
    const rst_lookup *lookup = &rsti_cpu_lookups(job)[__builtin_ctz(job->in_row)];
    uint32_t bytes = lookup->index_type & ~(uint32_t)RST_INDEX_UNSIGNED;
    if ((bytes != 4 && bytes != 8) || rsti_cpu_index_strides(job, lookup)[dim] != bytes ||
        lookup->length > INT32_MAX)
        return false;
    int64_t wrap = rsti_cpu_wrap_of(lookup->fold, lookup->index_type, lookup->length);
    return job->mover.loops->scale(
        offsets, rsti_cpu_index_track(job, walk, lookup, addresses).start, count, bytes,
        (int32_t)lookup->length, (int32_t)wrap, (int32_t)lookup->stride,
        (int32_t)rst_dims(job->record)[dim].src_stride);
}

void rsti_cpu_make_table(const rsti_cpu_job *job, const rsti_cpu_walk *walk, int dim, int64_t count,
                         void *const *addresses, int32_t *offsets) {
    if (make_quickly(job, walk, dim, count, addresses, offsets))
        return;
    int64_t step = rst_dims(job->record)[dim].src_stride;
    uintptr_t sums[PIECE];
    uint32_t marks[PIECE];
    for (int64_t done = 0; done < count; done += PIECE) {
        rsti_cpu_patch patch = {1, rsti_cpu_min(count - done, PIECE)};
        rsti_cpu_track track = {(uintptr_t)(done * step), 0, step};
        const rsti_cpu_track *base = &track;
        for (unsigned left = job->in_row; left; left &= left - 1, base = NULL) {
            const rst_lookup *lookup = &rsti_cpu_lookups(job)[__builtin_ctz(left)];
            rsti_cpu_track indices = rsti_cpu_index_track(job, walk, lookup, addresses);
            indices.step = rsti_cpu_index_strides(job, lookup)[dim];
            indices.start += (uintptr_t)(done * indices.step);
            rsti_cpu_look_up(lookup, &indices, patch, base, sums, marks);
        }
        for (int64_t k = 0; k < patch.columns; k++)
            offsets[done + k] = (int32_t)sums[k];
    }
}

/* One side's address for the walk's position, without the lookups that go into the table. */
static rsti_cpu_track locate(const rsti_cpu_job *job, const rsti_cpu_walk *walk, unsigned side,
                             void *const *addresses) {
    rsti_cpu_track track = rsti_cpu_side_track(job, walk, side, addresses);
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++) {
        const rst_lookup *lookup = &rsti_cpu_lookups(job)[k];
        if (lookup->side != side || job->in_row >> k & 1)
            continue;
        uint32_t mark;
        rsti_cpu_track indices = rsti_cpu_index_track(job, walk, lookup, addresses);
        rsti_cpu_look_up(lookup, &indices, (rsti_cpu_patch){1, 1}, NULL, &track.start, &mark);
    }
    return track;
}

bool rsti_cpu_run_tables(const rsti_cpu_job *job, int64_t first, int64_t end,
                         void *const *addresses, void *scratch) {
    (void)scratch;
    int32_t offsets[PIECE];
    rsti_cpu_walk walk;
    rsti_cpu_job_walk(job, first, end, &walk);
    int dim = walk.rank - 1, unit_bits = __builtin_ctzll((uint64_t)job->unit_bytes);
    /* Each column prefetches its share of the next source row. In 256ths of a byte. */
    int64_t share = job->fetch_bytes * 256 / walk.high[dim];
    while (walk.left > 0) {
        uintptr_t to = locate(job, &walk, RST_SIDE_DESTINATION, addresses).start;
        rsti_cpu_track from = locate(job, &walk, RST_SIDE_SOURCE, addresses);
        int64_t column = walk.at[dim], count = rsti_cpu_walk_line(&walk);
        /* Pieces end at the destination's cache lines. */
        if (count > PIECE)
            count = PIECE - (int64_t)(to % RSTI_CPU_LINE >> unit_bits);
        rsti_cpu_make_table(job, &walk, dim, count, addresses, offsets);
        rsti_cpu_rows rows = {.to = &to,
                              .from = &from.start,
                              .count = 1,
                              .bytes = count << unit_bits,
                              .stream = job->mover.stream};
        rsti_cpu_table table = {offsets, job->fetch_offset + column * share / 256,
                                count * share / 256,
                                from.start + (uintptr_t)(from.row_step - column * from.step)};
        job->mover.loops->gather[unit_bits](&rows, &table);
        rsti_cpu_walk_pass(&walk, (rsti_cpu_patch){1, count});
    }
    rsti_cpu_mover_finish(&job->mover);
    return true;
}
