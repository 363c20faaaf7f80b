/* Chooses the size of the blocks that a copy is cut into. */
#ifndef RESTRIDE_CPU_BLOCK_SIZES_H
#define RESTRIDE_CPU_BLOCK_SIZES_H

#include "cpu/block/shape.h"

/* In bytes. A block should be long runs on both sides, and fit a cache. */
typedef struct rsti_block_goal {
    int64_t source_run;
    int64_t min_run, ample_run;   /* in the destination */
    int64_t min_bytes, max_bytes; /* of the whole block */
} rsti_block_goal;

/* Sets the block's extent along each axis of `cells`, a shape whose elements each read about
 * `source_bytes`. All but at most two are 1 or the whole axis. */
void rsti_choose_block(const rsti_shape *cells, int64_t source_bytes, const rsti_block_goal *goal,
                       int64_t *extents);

#endif
