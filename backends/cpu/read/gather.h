/* Boxes that have lookups, combine, or are ordered. Each kernel is the `run` of a job. */
#ifndef RESTRIDE_CPU_READ_GATHER_H
#define RESTRIDE_CPU_READ_GATHER_H

#include "cpu/block/walk_job.h"

/* Tables of up to this many offsets are on the stack, and longer ones in scratch. */
enum { RSTI_CPU_SHORT_TABLE = 512 };

/* Any box. It lists the addresses of a batch of positions, and then moves an element or a row for
 * each. If the job is `tabled`, all rows go through one table of offsets. */
bool rsti_cpu_run_lists(const rsti_cpu_job *base, int64_t first, int64_t end,
                        const rsti_cpu_call *call);

/* A `tabled` box whose rows are the walk's last dimension. Its guards are all `in_row`. */
bool rsti_cpu_run_tables(const rsti_cpu_job *base, int64_t first, int64_t end,
                         const rsti_cpu_call *call);

/* A box of one task with one lookup, no guard, and at most RSTI_CPU_SHORT_LIST positions in one
 * dimension, whose rows are dense. It does without a walk. */
enum { RSTI_CPU_SHORT_LIST = 128 };
bool rsti_cpu_run_short_list(const rsti_cpu_job *base, int64_t first, int64_t end,
                             const rsti_cpu_call *call);

/* The least distance in the source that a step along a dimension makes, apart from none. */
int64_t rsti_source_pitch(const rst_header *params, const rst_box *box, int dim);

/* A bit for each lookup that changes along any of the dimensions first..end-1. */
unsigned rsti_lookups_along(const rst_header *params, const rst_box *box, int first, int end);
unsigned rsti_job_lookups_along(const rsti_walk_job *job, int first, int end);

/* Whether a box reads a line for each element of a row, and the rest of that line in later rows. */
bool rsti_box_transposes(const rst_header *params, const rst_box *box);

/* Takes a job that replaces each of many bytes through a table, or through one for each channel. */
bool rsti_choose_translation(rsti_walk_job *job, int threads);

/* Chooses the kernel of a job whose box, dimensions and lookups are set. */
void rsti_choose_gather(rsti_walk_job *job, int threads, int64_t cache_bytes);

static inline const rst_i64 *rsti_cpu_index_strides(const rsti_walk_job *job,
                                                    const rst_lookup *lookup) {
    return job->index_strides[lookup - job->lookups];
}

/* The tracks of the next area: of a lookup's indices, and of one side without its lookups. */
static inline rsti_cpu_track rsti_cpu_index_track(const rsti_walk_job *job,
                                                  const rsti_cpu_walk *walk,
                                                  const rst_lookup *lookup,
                                                  void *const *addresses) {
    uintptr_t base = (uintptr_t)addresses[lookup->slot] + (uintptr_t)lookup->offset;
    return rsti_cpu_walk_track(walk, base, rsti_cpu_index_strides(job, lookup), sizeof(rst_i64));
}

static inline rsti_cpu_track rsti_cpu_side_track(const rsti_walk_job *job,
                                                 const rsti_cpu_walk *walk, unsigned side,
                                                 void *const *addresses) {
    const rst_box *box = &job->box;
    const rst_dim *dims = job->dims;
    if (side == RST_SIDE_SOURCE)
        return rsti_cpu_walk_track(walk,
                                   (uintptr_t)addresses[box->src_slot] + (uintptr_t)box->src_offset,
                                   &dims->src_stride, sizeof *dims);
    return rsti_cpu_walk_track(
        walk, (uintptr_t)addresses[box->move.dst_slot] + (uintptr_t)box->dst_offset,
        &dims->dst_stride, sizeof *dims);
}

#endif
