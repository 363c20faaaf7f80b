/* Cuts strided work into pieces of bounded size: for a GPU's staging buffers, for messages, and for
 * files. It calls nothing else in the library, so the commands and librestride-mpi compile it too.
 */
#ifndef RSTI_PIECES_H
#define RSTI_PIECES_H

#include <restride/params.h>
#include <stdbool.h>

/* One side of some work. Position i is at `offset + sum(i[d] * strides[d])` in the slot. */
typedef struct rsti_side {
    rst_u32 slot;
    bool is_position; /* the offset itself is the value, so there is no memory behind it */
    int64_t element_bytes;
    int64_t offset;
    int64_t strides[RST_PARAMS_MAX_RANK];
} rsti_side;

enum { RSTI_MOST_SIDES = 1 + RST_PARAMS_MAX_OPERANDS };

/* Lists a record's destination, and then its source or its operands. Gives their number, or 0 if
 * the record cannot be cut: it is a check or a map, is ordered, or has lookups. */
int rsti_sides_of(const void *params, const rst_record *record, rsti_side sides[RSTI_MOST_SIDES]);

/* The bytes of a side's distinct elements, within these extents. */
int64_t rsti_side_bytes(const rsti_side *side, int rank, const int64_t *extents);

/* The dimension to halve, on the way to pieces of `piece_bytes`; -1 if all extents are 1. It leaves
 * the runs as long as can be on every side: slabs where the sides agree on the order, and squares
 * in a transposition. It spares a dimension along which a large side repeats, while runs are long.
 */
int rsti_dim_to_halve(int rank, const int64_t *extents, int n_sides, const rsti_side *sides,
                      int64_t piece_bytes);

/* About half of an extent of 2 or more, and no less. */
int64_t rsti_half(int64_t extent);

/* Pieces of one shape, but for those at the far edges. They are numbered in row-major order. */
typedef struct rsti_pieces {
    int rank;
    int64_t extents[RST_PARAMS_MAX_RANK]; /* of the whole; none is 0 */
    int64_t steps[RST_PARAMS_MAX_RANK];   /* of a piece */
} rsti_pieces;

/* Sets the steps, so that no side of a piece has over `piece_bytes`, or else just one element. */
void rsti_pieces_fit(rsti_pieces *pieces, int n_sides, const rsti_side *sides, int64_t piece_bytes);
int64_t rsti_pieces_count(const rsti_pieces *pieces);
void rsti_pieces_get(const rsti_pieces *pieces, int64_t index, int64_t *start, int64_t *extents);

/* Moves a side's offset to the position `start`. */
void rsti_side_advance(rsti_side *side, int rank, const int64_t *start);

/* A blob whose one work is a piece of a record that can be cut. It takes this many bytes, aligned
 * as RST_SLOT_PARAMS asks, and is started once for all of the record's pieces. */
size_t rsti_piece_blob_bytes(const void *params, const rst_record *record);
void rsti_piece_blob_start(void *blob, const void *params, const rst_record *record);

/* Makes it the piece with these extents. `sides` are the record's, as the piece is to see them:
 * each offset is that of its first position. A side in RST_SLOT_PARAMS stays there. Others may have
 * any slots and strides, but the destination's strides must stay positive and in their order. */
void rsti_piece_blob_set(void *blob, const void *params, const rst_record *record,
                         const int64_t *extents, const rsti_side *sides);

#endif
