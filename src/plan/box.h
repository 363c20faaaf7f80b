/* Boxes: plain pieces as extents and strides, in one canonical form. */
#ifndef RSTI_BOX_H
#define RSTI_BOX_H

#include "plan/planner.h"

/* A box steps through these: its two sides, then each index array. */
enum { RSTI_SRC = RST_SIDE_SOURCE, RSTI_DST = RST_SIDE_DESTINATION, RSTI_FIRST_LOOKUP };
enum { RSTI_MOST_STREAMS = RSTI_FIRST_LOOKUP + RST_PARAMS_MAX_LOOKUPS };

typedef struct rsti_box_dim {
    int64_t extent;
    bool distinct;
    int64_t strides[RSTI_MOST_STREAMS];
} rsti_box_dim;

typedef struct rsti_box_lookup {
    const rsti_term *term;
    unsigned side;
    int64_t stride;
    const rsti_stage *fill; /* a source guard's */
} rsti_box_lookup;

typedef struct rsti_box {
    const rsti_piece *piece; /* for its dtype, operation and order */
    struct rsti_box *previous;
    int n_streams;
    int rank;
    rsti_buffer *buffers[RSTI_MOST_STREAMS];
    int64_t offsets[RSTI_MOST_STREAMS];
    rsti_box_lookup lookups[RST_PARAMS_MAX_LOOKUPS];
    rsti_box_dim *dims;
} rsti_box;

/* The box that a piece is, or NULL if it is none. */
rsti_box *rsti_box_of(rsti_algebra *algebra, const rsti_piece *piece);

/* The same, with the piece's own dimensions in their order. */
rsti_box *rsti_box_as_it_is(rsti_algebra *algebra, const rsti_piece *piece);
/* Merges the neighbouring dimensions that are contiguous in all of these boxes of one shape. */
void rsti_boxes_merge(rsti_box *const *boxes, size_t count);

/* Makes `a` do the work of both, if one box can. */
bool rsti_box_absorb(rsti_algebra *algebra, rsti_box *a, const rsti_box *b);

#endif
