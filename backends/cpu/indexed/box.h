/* The kernels for boxes that are not plain. Each has the meaning of `run` in rsti_cpu_job. */
#ifndef RESTRIDE_CPU_INDEXED_BOX_H
#define RESTRIDE_CPU_INDEXED_BOX_H

#include "cpu/indexed/indexed.h"

/* Tables of up to this many offsets are on the stack, and longer ones in scratch. */
enum { RSTI_CPU_SHORT_TABLE = 512 };

/* A tabled job takes its strips through a tile in scratch, which stays in the first-level cache. */
enum { RSTI_CPU_STRIP_COLUMNS = 64, RSTI_CPU_TILE_BYTES = 24 << 10 };

/* Any box. It lists the addresses of a batch of positions, and then moves an element or a row for
 * each. If the job is `tabled`, all rows go through one table of offsets. */
bool rsti_cpu_run_lists(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                        void *scratch);

/* A `tabled` box whose rows are the walk's last dimension. Its guards are all `in_row`. */
bool rsti_cpu_run_tables(const rsti_cpu_job *job, int64_t first, int64_t end,
                         void *const *addresses, void *scratch);

/* A box of one task with one lookup, no guard, and at most RSTI_CPU_SHORT_LIST positions in one
 * dimension, whose rows are dense. It does without a walk. */
enum { RSTI_CPU_SHORT_LIST = 128 };
bool rsti_cpu_run_short_list(const rsti_cpu_job *job, int64_t first, int64_t end,
                             void *const *addresses, void *scratch);

/* Plans a gather without guards, whose dimensions from `first` on have no lookups. */
rst_status rsti_cpu_blocks_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine,
                                   int first);

/* One side's addresses in the next patch, without the lookups `in_row`. */
void rsti_cpu_list_side(const rsti_cpu_job *job, const rsti_cpu_walk *walk, unsigned side,
                        rsti_cpu_patch patch, void *const *addresses, uintptr_t *list,
                        uint32_t *marks);

static inline const rst_lookup *rsti_cpu_lookups(const rsti_cpu_job *job) {
    return rst_follow(job->params, ((const rst_box *)job->record)->lookups);
}

static inline const rst_i64 *rsti_cpu_index_strides(const rsti_cpu_job *job,
                                                    const rst_lookup *lookup) {
    return rst_follow(job->params, lookup->strides);
}

/* The tracks of the next patch: of a lookup's indices, and of one side without its lookups. */
static inline rsti_cpu_track rsti_cpu_index_track(const rsti_cpu_job *job,
                                                  const rsti_cpu_walk *walk,
                                                  const rst_lookup *lookup,
                                                  void *const *addresses) {
    uintptr_t base = (uintptr_t)addresses[lookup->slot] + (uintptr_t)lookup->offset;
    return rsti_cpu_walk_track(walk, base, rsti_cpu_index_strides(job, lookup), sizeof(rst_i64));
}

static inline rsti_cpu_track rsti_cpu_side_track(const rsti_cpu_job *job, const rsti_cpu_walk *walk,
                                                 unsigned side, void *const *addresses) {
    const rst_box *box = (const rst_box *)job->record;
    const rst_dim *dims = (const rst_dim *)(box + 1);
    if (side == RST_SIDE_SOURCE)
        return rsti_cpu_walk_track(walk,
                                   (uintptr_t)addresses[box->src_slot] + (uintptr_t)box->src_offset,
                                   &dims->src_stride, sizeof *dims);
    return rsti_cpu_walk_track(
        walk, (uintptr_t)addresses[box->move.dst_slot] + (uintptr_t)box->dst_offset,
        &dims->dst_stride, sizeof *dims);
}

#endif
