/* Tables of 32-bit offsets for one side of a box, which vector code can make. A table covers a
 * area of positions, with the lookups `in_row` and that side's own strides. */
#ifndef RESTRIDE_CPU_READ_TABLE_H
#define RESTRIDE_CPU_READ_TABLE_H

#include "cpu/read/gather.h"

/* Where the indices of an area are: a track for each lookup in `in_row`, by its number. */
typedef struct rsti_cpu_table_tracks {
    rsti_cpu_track side; /* its start is not used */
    rsti_cpu_track indices[RST_PARAMS_MAX_LOOKUPS];
} rsti_cpu_table_tracks;

/* Sets the offsets to what the side's strides alone give. */
void rsti_cpu_table_start(const rsti_cpu_track *side, rsti_area area, int32_t *offsets);

/* Adds the lookups to offsets that were started. Lists in `holes` the positions that a guard fills,
 * whose offsets are safe to read, and gives their number. An area of several rows has at most
 * RSTI_CPU_SHORT_TABLE positions. */
int64_t rsti_cpu_table_finish(const rsti_walk_job *job, const rsti_cpu_table_tracks *tracks,
                              rsti_area area, int32_t *offsets, int32_t *holes);

/* Gathers or scatters rows through a table, and fills their holes. */
void rsti_cpu_table_move(const rsti_walk_job *job, const rsti_row_list *rows,
                         const rsti_cpu_table *table, const int32_t *holes, int64_t n_holes);

#endif
