/* A blob of records under construction, and what is noted about them for people to read. */
#ifndef RSTI_BLOB_H
#define RSTI_BLOB_H

#include "plan/box.h"

/* What a check is for. */
typedef struct rsti_note {
    const char *operation; /* NULL for any other record */
    int axis;
    int rank; /* of the index array, before its dimensions were merged */
    const int64_t *shape;
} rsti_note;

/* Map records of whole steps, in a blob of their own that no backend sees. It has no constants. */
typedef struct rsti_sketches {
    char *bytes;
    size_t count;
    rst_link maps[];
} rsti_sketches;

/* A failure goes to the algebra's status, and links are 0 from then on. */
typedef struct rsti_blob {
    rsti_planner *planner;
    bool is_sketch;
    uint32_t phase; /* of the records that are being written */
    char *bytes;
    size_t size, capacity;
} rsti_blob;

/* Appends zeroed bytes, a multiple of 8, and gives their link. The pointer to them is NULL on
 * failure, and good until the next append. */
void *rsti_blob_append(rsti_blob *blob, size_t bytes, rst_link *link);
/* The same for an array in a table record. */
void *rsti_blob_table(rsti_blob *blob, size_t count, size_t size, rst_link *link);

/* Notes that the bytes from `low` up to `high` of a buffer are used, puts a constant in the blob at
 * its first use, and gives the offset of the buffer in its slot. */
int64_t rsti_blob_use(rsti_blob *blob, rsti_buffer *buffer, int64_t low, int64_t high,
                      bool written);

/* The fields that all moves share, but for the record's and the destination's. */
rst_move rsti_move_of(const rsti_blob *blob, const rsti_piece *piece);

/* Each appends a record, with all that it links to. */
rst_link rsti_emit_box(rsti_blob *blob, const rsti_box *box, rst_u32 flags);
rst_link rsti_emit_map(rsti_blob *blob, const rsti_piece *piece, rsti_buffer *destination);
rst_link rsti_emit_compute(rsti_blob *blob, const rsti_piece *unsorted);

/* Sets the destination's fields of a move, and gives its offset in its slot. */
int64_t rsti_emit_destination(rsti_blob *blob, const rsti_box *box, rst_move *move);

#endif
