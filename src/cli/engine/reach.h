/* The strided regions that a plan's records could read, whatever their indices hold. */
#ifndef CLI_REACH_H
#define CLI_REACH_H

#include "base/layout.h"

#include <restride/params.h>

/* A layout with room for its axes. It must not move. */
typedef struct region {
    rsti_layout layout;
    int64_t shape[RSTI_LAYOUT_MAX_RANK], strides[RSTI_LAYOUT_MAX_RANK];
} region;

void region_start(region *r, int64_t offset, int64_t element_bytes);
void region_add_axis(region *r, int64_t extent, int64_t stride);
void region_of_check(region *r, const rst_check *check);

typedef struct reach {
    rst_u32 slot;
    bool holds_indices;
    const rst_box *box; /* whose source it is; NULL for indices, and for a map */
    region where;       /* for a map it may leave the buffer, and is to be clipped */
} reach;

/* Gives false to stop. */
typedef bool reach_visitor(void *user, const reach *found);

/* False if the visitor stopped, or if a map is too involved to be followed. */
bool reach_visit(const void *params, reach_visitor *visit, void *user);

/* The boxes and maps that a record of work reads through: itself, or its operands. */
rst_u32 record_count_sources(const rst_record *record);
const rst_move *record_source(const void *params, const rst_record *record, rst_u32 index);

static inline const rst_lookup *lookup_of(const void *params, const rst_box *box, rst_u32 index) {
    return (const rst_lookup *)rst_follow(params, box->lookups) + index;
}

#endif
