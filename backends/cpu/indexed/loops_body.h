/* The table of loops.h. The file that includes this first defines
 *
 *     LOOPS           the name of the table
 *     VECTOR_BYTES    of its widest vector
 *     CAN_STREAM      whether it has non-temporal stores
 *     stream_vector() and stream_lane(), which make those, of a vector and of 16 bytes; and fence()
 */
enum {
    LANE_BYTES = 16,
    INDEX_AHEAD_BYTES = 8192 /* 2 KiB was a fifth slower, beside the data's own streams */
};

#include "cpu/indexed/loops_gather.h"
#include "cpu/indexed/loops_indices.h"
#include "cpu/indexed/loops_rows.h"

const rsti_cpu_loops LOOPS = {
    .check = check,
    .scale = scale,
    .copy = copy,
    .reads_indices = reads_indices,
    .gather = gather,
    .combine = combine,
    .fence = fence,
};
