/* The kernels for boxes that are not plain. Each has the meaning of `run` in rsti_cpu_job. */
#ifndef RESTRIDE_CPU_INDEXED_BOX_H
#define RESTRIDE_CPU_INDEXED_BOX_H

#include "cpu/indexed/indexed.h"

/* Tables of up to this many offsets are on the stack, and longer ones in scratch. */
enum { RSTI_CPU_SHORT_TABLE = 512 };

/* Any box. It lists the addresses of a batch of positions, and then moves an element or a row for
 * each. With lookups `in_row`, all rows are gathered through one table of offsets. */
bool rsti_cpu_run_lists(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                        void *scratch);

/* A gather without guards, whose destination is dense in the walk's last dimension. It makes a new
 * table for each piece of that dimension. */
bool rsti_cpu_run_tables(const rsti_cpu_job *job, int64_t first, int64_t end,
                         void *const *addresses, void *scratch);

/* The offsets that the lookups `in_row` and the source's stride give to the next `count` positions
 * of dimension `dim`, as if they were the first. */
void rsti_cpu_make_table(const rsti_cpu_job *job, const rsti_cpu_walk *walk, int dim, int64_t count,
                         void *const *addresses, int32_t *offsets);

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
