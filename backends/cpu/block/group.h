/* Groups: boxes that are best run together, because they share lines of memory. */
#ifndef RESTRIDE_CPU_BLOCK_GROUP_H
#define RESTRIDE_CPU_BLOCK_GROUP_H

#include "cpu/block/step.h"

enum { RSTI_MAX_MEMBERS = 128, RSTI_LARGEST_STAGED_BLOCK = 256 << 10 /* bytes */ };

/* A record on its way through the planner. */
typedef struct rsti_member {
    rsti_shape shape;
    uint32_t from_slot, to_slot;
    int own_rank; /* its axes from here on are shared with the rest of its group */
    /* NULL for a plain box. Any other has operands, and an axis for each of its dimensions, which
     * stay as they are. Their source strides are those of the operand that most needs tiles. */
    const rst_move *record;
    const struct rsti_cpu_program *program; /* of a compute record */
    int n_sources;
    int block_rank;         /* blocks have one position along its axes from here on */
    int64_t source_width;   /* of that operand */
    int64_t read_bytes;     /* for each element */
    bool looks_within_rows; /* at random, so that a block should read them whole */
    int place;              /* of its first source */

    /* For describing it. */
    struct rsti_member *joined_to;
    const struct rsti_cpu_grid *grid;
    rsti_label label;
} rsti_member;

/* Whether a gather picks a few narrow channels by a constant list. It is then a plain box for each,
 * and those are shuffled together. */
bool rsti_picks_channels(const rst_header *params, const rst_record *record);

/* One for each of the request's records, and then any further channels. NULL if there is no memory.
 */
rsti_member *rsti_make_members(const rsti_cpu_request *request, size_t *count);

/* What the member has in one cell. */
static inline rsti_shape rsti_own_shape(const rsti_member *member) {
    rsti_shape own = member->shape;
    own.rank = member->own_rank;
    return own;
}

/* Members whose shared axes have equal extents and destination strides. At each position of those,
 * the members together fill `cell_bytes` of the destination without a gap, starting with the first.
 * A member by itself shares all its axes, and its cell is its element. */
typedef struct rsti_group {
    rsti_member **members;
    int count;
    int64_t cell_bytes;
} rsti_group;

/* Sorts members by destination, and joins those of one shape that read the same stretch of a source
 * into one with another axis. Updates the list and its count. False if there is no memory. */
bool rsti_join_members(rsti_member **members, size_t *count, rsti_arena *arena);

/* Divides sorted members into groups, for which there must be as much room as for members. Returns
 * how many there are, or 0 if there is no memory. */
size_t rsti_find_groups(rsti_member **members, size_t count, int64_t max_cell_bytes,
                        rsti_group *groups, rsti_arena *arena);

#endif
