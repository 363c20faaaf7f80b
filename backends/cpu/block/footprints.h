/* Footprints: the runs of memory that are prefetched for a block. */
#ifndef RESTRIDE_CPU_BLOCK_FOOTPRINTS_H
#define RESTRIDE_CPU_BLOCK_FOOTPRINTS_H

#include "cpu/block/grid.h"

/* About how many lines the runs touch. */
int64_t rsti_lines_of(const rsti_shape *runs);

/* The sources' come before the destination's. What lies within one line is left to the processor.
 * False if there is no memory. */
bool rsti_add_footprint(const rsti_cpu_grid *grid, rsti_block_form *form, const rsti_shape *runs,
                        int place, rsti_arena *arena);

/* Drops the sources' that lie within the longest single run, as the edges of a pad do. */
void rsti_drop_covered(const rsti_cpu_grid *grid, rsti_block_form *form);

/* Whether the next block goes on where each of this one's runs ends, in all its sources. */
bool rsti_reads_straight_on(const rsti_cpu_grid *grid, const rsti_block_form *form);

#endif
