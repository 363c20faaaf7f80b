/* Groups: boxes that are best run together, because they share lines of memory. */
#ifndef RESTRIDE_CPU_GROUP_H
#define RESTRIDE_CPU_GROUP_H

#include "cpu/strided/shape.h"

enum { RSTI_MAX_MEMBERS = 128, RSTI_LARGEST_STAGED_BLOCK = 256 << 10 /* bytes */ };

/* A box on its way through the planner. */
typedef struct rsti_piece {
    rsti_shape shape;
    uint32_t from_slot, to_slot;
    int own_rank;                 /* its axes from here on are shared with the rest of its group */
    struct rsti_piece *heir;      /* the piece that it became part of, or NULL */
    const struct rsti_grid *grid; /* where it ended up, for describing it */
    int member;
} rsti_piece;

/* What the piece has in one cell. */
static inline rsti_shape rsti_own_shape(const rsti_piece *piece) {
    rsti_shape own = piece->shape;
    own.rank = piece->own_rank;
    return own;
}

/* Pieces whose shared axes have equal extents and destination strides. At each position of those,
 * the pieces together fill `cell_bytes` of the destination without a gap, starting with the first.
 * A piece by itself shares all its axes, and its cell is its element. */
typedef struct rsti_group {
    rsti_piece **members;
    int count;
    int64_t cell_bytes;
} rsti_group;

/* Sorts pieces by destination, and joins those of one shape that read the same stretch of a source
 * into one with another axis. Updates the list and its count. False if there is no memory. */
bool rsti_join_pieces(rsti_piece **pieces, size_t *count, rsti_cpu_arena *arena);

/* Divides sorted pieces into groups, for which there must be as much room as for pieces. Returns
 * how many there are, or 0 if there is no memory. */
size_t rsti_find_groups(rsti_piece **pieces, size_t count, int64_t most_cell_bytes,
                        rsti_group *groups, rsti_cpu_arena *arena);

#endif
