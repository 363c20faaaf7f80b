/* Members that are more than plain boxes: programs, combining assignments and gathers. In each
 * block their operands are read, into tiles where need be, and then computed with or moved on. */
#ifndef RESTRIDE_CPU_BLOCK_OPERANDS_H
#define RESTRIDE_CPU_BLOCK_OPERANDS_H

#include "cpu/block/group.h"

/* For a source whose place is only a number: a position, not an address. */
#define RSTI_NO_SLOT UINT32_MAX

/* An array that a grid's blocks move through. */
typedef struct rsti_source {
    uint32_t slot;
    rsti_shape shape; /* over its member's axes */
    bool is_strided;  /* within a block */
    bool prefetched;  /* as is a gather within rows, whose shape has those for its elements */
    /* If it has one index for a whole block: its lookup, and the place that it moves. */
    const rst_lookup *lookup;
    int moved_place;
    int64_t *from; /* its stride along each axis of the grid */
} rsti_source;

/* How many of a gather's inner dimensions make a plain box that is worth blocks, or 0. */
int rsti_plain_rank(const rst_header *params, const rst_box *box);

/* Fills a member whose shape has room for the record's dimensions. */
void rsti_set_operands(rsti_member *member, const rst_header *params, const rst_move *record);

/* Sets its sources, for blocks that have `extents` along its shared axes. */
bool rsti_list_sources(const rsti_cpu_request *request, const rsti_member *member,
                       const int64_t *extents, rsti_source *sources);

/* An array over the axes of a part. */
typedef struct rsti_block_view {
    int place;
    int64_t offset, width, strides[RSTI_MAX_AXES];
} rsti_block_view;

/* A record that computes nothing is its own one operand. Each operand has one or more sources. */
int rsti_count_operands(const rst_move *record);
const rst_move *rsti_operand_of(const rst_header *params, const rst_move *record, int k);
int rsti_sources_of(const rst_move *operand);

rsti_block_view rsti_view_of(const rsti_shape *shape, int place, bool as_source);

/* Lays a tile out along `order`, or the part's own axes if that is NULL. If `row_rank` is not 0,
 * the rows that end there are spread over the cache's sets, and repeats of them are left out. */
rsti_block_view rsti_take_view(rsti_builder *builder, const rsti_shape *part, int64_t width,
                               const int *order, int row_rank, const int64_t *repeats);

/* These add steps that fill `to`. */
bool rsti_move_view(rsti_builder *builder, const rsti_shape *part, const rsti_block_view *from,
                    const rsti_block_view *to);
bool rsti_read_operand(rsti_builder *builder, const rsti_shape *part, const rst_move *operand,
                       const rsti_source *sources, int place, const rsti_block_view *to);

/* Adds the steps that give a member's part of a block. They write the output if they can, and set
 * the part's place to that. Otherwise they leave a tile, and make it the part's source. It is in
 * compute/tiles.c. */
bool rsti_plan_operands(rsti_builder *builder, const rsti_member *member,
                        const rsti_source *sources, rsti_cpu_part *part);

#endif
