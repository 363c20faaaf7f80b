/* Cuts strided work into pieces of bounded size. */
#include "plan/pieces.h"

#include "base/checked.h"

#include <string.h>

enum {
    LONG_RUN = 1 << 20, /* bytes: no disk, wire or bus gains from longer runs */
    SMALL_SHARE = 16,   /* a side this much smaller than a piece is not worth a worse cut */
    TILE = 16           /* elements: the side of the transposing kernels' tiles */
};

static const rst_move *source_of(const void *params, const rst_record *record, int side) {
    return record->kind == RST_RECORD_COMPUTE
               ? rst_operand(params, (const rst_compute *)record, (rst_u32)side - 1)
               : (const rst_move *)record;
}

static int count_sides(const rst_record *record) {
    return record->kind == RST_RECORD_COMPUTE ? 1 + (int)((const rst_compute *)record)->n_operands
                                              : 2;
}

int rsti_sides_of(const void *params, const rst_record *record, rsti_side sides[RSTI_MOST_SIDES]) {
    const rst_move *move = (const rst_move *)record;
    bool computes = record->kind == RST_RECORD_COMPUTE;
    if ((!computes && record->kind != RST_RECORD_BOX) || move->flags & RST_MOVE_ORDERED)
        return 0;
    sides[0] = (rsti_side){.slot = move->dst_slot,
                           .element_bytes = move->element_bytes,
                           .offset = computes ? ((const rst_compute *)record)->dst_offset
                                              : ((const rst_box *)record)->dst_offset};
    for (rst_u32 d = 0; d < move->rank; d++)
        sides[0].strides[d] = rst_dims(record)[d].dst_stride;
    int count = count_sides(record);
    for (int k = 1; k < count; k++) {
        const rst_box *box = (const rst_box *)source_of(params, record, k);
        if (box->move.record.kind != RST_RECORD_BOX || box->n_lookups)
            return 0;
        sides[k] = (rsti_side){.slot = box->src_slot,
                               .is_position = box->move.flags & RST_MOVE_POSITION,
                               .element_bytes = box->move.element_bytes,
                               .offset = box->src_offset};
        for (rst_u32 d = 0; d < move->rank; d++)
            sides[k].strides[d] = rst_dims(&box->move.record)[d].src_stride;
    }
    return count;
}

static int64_t saturated_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t rsti_side_bytes(const rsti_side *side, int rank, const int64_t *extents) {
    int64_t bytes = side->is_position ? 0 : side->element_bytes;
    for (int d = 0; d < rank; d++)
        if (side->strides[d])
            bytes = saturated_product(bytes, extents[d]);
    return bytes;
}

void rsti_side_advance(rsti_side *side, int rank, const int64_t *start) {
    for (int d = 0; d < rank; d++)
        side->offset += start[d] * side->strides[d];
}

int rsti_dim_to_halve(int rank, const int64_t *extents, int n_sides, const rsti_side *sides,
                      int64_t piece_bytes) {
    int64_t largest = 0;
    for (int k = 0; k < n_sides; k++)
        largest = rsti_max(largest, rsti_side_bytes(&sides[k], rank, extents));
    int64_t least = rsti_min(largest, rsti_max(piece_bytes / SMALL_SHARE, 1));

    int best = -1;
    int64_t best_worth = -1, best_reach = -1;
    for (int d = 0; d < rank; d++) {
        if (extents[d] < 2)
            continue;
        /* No run on any side is left longer than the distance between the halves. */
        int64_t reach = INT64_MAX, cap = INT64_MAX;
        for (int k = 0; k < n_sides; k++) {
            int64_t stride = (int64_t)rsti_magnitude(sides[k].strides[d]);
            if (rsti_side_bytes(&sides[k], rank, extents) < least)
                continue;
            if (stride)
                reach = rsti_min(reach, saturated_product(stride, extents[d] / 2));
            else
                cap = LONG_RUN;
        }
        int64_t worth = reach == INT64_MAX ? 0 : rsti_min(reach, cap);
        if (worth > best_worth || (worth == best_worth && reach > best_reach)) {
            best = d;
            best_worth = worth;
            best_reach = reach;
        }
    }
    return best;
}

int64_t rsti_half(int64_t extent) {
    int64_t half = extent - extent / 2;
    return extent < 8 * TILE ? half : (half + TILE - 1) / TILE * TILE;
}

void rsti_pieces_fit(rsti_pieces *pieces, int n_sides, const rsti_side *sides,
                     int64_t piece_bytes) {
    int64_t *steps = pieces->steps;
    memcpy(steps, pieces->extents, (size_t)pieces->rank * sizeof *steps);
    for (int k = 0; k < n_sides; k++)
        while (rsti_side_bytes(&sides[k], pieces->rank, steps) >
               rsti_max(piece_bytes, sides[k].element_bytes)) {
            int d = rsti_dim_to_halve(pieces->rank, steps, n_sides, sides, piece_bytes);
            steps[d] = rsti_half(steps[d]);
        }
}

static int64_t count_along(const rsti_pieces *pieces, int d) {
    return (pieces->extents[d] - 1) / pieces->steps[d] + 1;
}

int64_t rsti_pieces_count(const rsti_pieces *pieces) {
    int64_t count = 1;
    for (int d = 0; d < pieces->rank; d++)
        count *= count_along(pieces, d);
    return count;
}

void rsti_pieces_get(const rsti_pieces *pieces, int64_t index, int64_t *start, int64_t *extents) {
    for (int d = pieces->rank - 1; d >= 0; index /= count_along(pieces, d--)) {
        start[d] = index % count_along(pieces, d) * pieces->steps[d];
        extents[d] = rsti_min(pieces->steps[d], pieces->extents[d] - start[d]);
    }
}

/* ---- A piece's own blob ---- */

/* Comes after the header, or after the whole plan's blob if the record reads its constants. The
 * piece's record and its operands follow, and a table takes up what they leave. */
typedef struct piece_table {
    rst_record record;
    rst_link work[2];
    rst_link operands[RST_PARAMS_MAX_OPERANDS];
    rst_instruction instructions[RST_PARAMS_MAX_INSTRUCTIONS];
} piece_table;

static size_t kept_bytes(const void *params, const rst_record *record) {
    for (int k = 1; k < count_sides(record); k++) {
        const rst_box *box = (const rst_box *)source_of(params, record, k);
        if (box->src_slot == RST_SLOT_PARAMS && !(box->move.flags & RST_MOVE_POSITION))
            return ((const rst_header *)params)->bytes;
    }
    return sizeof(rst_header);
}

size_t rsti_piece_blob_bytes(const void *params, const rst_record *record) {
    static_assert(sizeof(rst_box) >= sizeof(rst_compute), "either fits in a box's room");
    size_t each = sizeof(rst_box) + ((const rst_move *)record)->rank * sizeof(rst_dim);
    size_t bytes = kept_bytes(params, record) + sizeof(piece_table) +
                   (size_t)count_sides(record) * each + sizeof(rst_record);
    return (bytes + 15) / 16 * 16;
}

void rsti_piece_blob_start(void *blob, const void *params, const rst_record *record) {
    size_t kept = kept_bytes(params, record), bytes = rsti_piece_blob_bytes(params, record);
    memset(mempcpy(blob, params, kept), 0, bytes - kept);
    *(rst_header *)blob = (rst_header){.record = *(const rst_record *)params,
                                       .bytes = (rst_u32)bytes,
                                       .n_work = 1,
                                       .work = (rst_link)(kept + offsetof(piece_table, work))};
    piece_table *table = (piece_table *)((char *)blob + kept);
    table->record = (rst_record){RST_RECORD_TABLE, sizeof *table};
    table->work[0] = (rst_link)(kept + sizeof *table);
    const rst_compute *compute = (const rst_compute *)record;
    if (record->kind == RST_RECORD_COMPUTE)
        memcpy(table->instructions, rst_instructions(params, compute),
               compute->n_instructions * sizeof *table->instructions);
}

/* Gives a copied record the piece's dimensions and destination. Returns where the record ends. */
static char *narrow(rst_move *move, const int64_t *extents, const rsti_side *from,
                    const rsti_side *to) {
    rst_dim *dims = (rst_dim *)rst_dims(&move->record);
    rst_u32 rank = move->rank;
    uint64_t grain = 0;
    int64_t span = 0;
    move->phase = move->rank = 0;
    move->count = 1;
    for (rst_u32 d = 0; d < rank; d++) {
        if (extents[d] < 2)
            continue;
        move->count *= extents[d];
        grain = rsti_gcd(grain, (uint64_t)to->strides[d]);
        span += (extents[d] - 1) * to->strides[d];
        dims[move->rank++] =
            (rst_dim){extents[d], from ? from->strides[d] : 0, to->strides[d], RST_DIM_DISTINCT, 0};
    }
    move->dst_slot = to->slot;
    move->dst_low = to->offset;
    move->dst_grain = grain ? (int64_t)grain : move->element_bytes;
    move->dst_places = span / move->dst_grain + 1;
    char *end = (char *)(dims + move->rank);
    move->record.size = (rst_u32)(end - (char *)move);
    return end;
}

static char *write_box(char *at, const rst_move *whole, const int64_t *extents,
                       const rsti_side *from, const rsti_side *to) {
    rst_box *box = memcpy(at, whole, sizeof *box);
    box->src_slot = from->slot;
    box->src_offset = from->offset;
    box->dst_offset = to->offset;
    return narrow(&box->move, extents, from, to);
}

static char *write_compute(char *blob, piece_table *table, const void *params,
                           const rst_compute *whole, const int64_t *extents,
                           const rsti_side *sides) {
    rst_compute *compute = memcpy(table + 1, whole, sizeof *compute);
    compute->dst_offset = sides[0].offset;
    compute->operands = (rst_link)((char *)table->operands - blob);
    compute->instructions = (rst_link)((char *)table->instructions - blob);
    char *at = narrow(&compute->move, extents, NULL, &sides[0]);
    for (rst_u32 k = 0; k < whole->n_operands; k++) {
        const rst_move *operand = rst_operand(params, whole, k);
        rsti_side dense = {.slot = sides[0].slot};
        int64_t stride = operand->element_bytes;
        for (rst_u32 d = operand->rank; d-- > 0; stride *= extents[d])
            dense.strides[d] = stride;
        table->operands[k] = (rst_link)(at - blob);
        at = write_box(at, operand, extents, &sides[k + 1], &dense);
    }
    return at;
}

void rsti_piece_blob_set(void *blob, const void *params, const rst_record *record,
                         const int64_t *extents, const rsti_side *sides) {
    rst_header *header = blob;
    piece_table *table = (piece_table *)((char *)blob + header->work - offsetof(piece_table, work));
    char *end =
        record->kind == RST_RECORD_COMPUTE
            ? write_compute(blob, table, params, (const rst_compute *)record, extents, sides)
            : write_box((char *)(table + 1), (const rst_move *)record, extents, &sides[1], sides);
    *(rst_record *)end =
        (rst_record){RST_RECORD_TABLE, (rst_u32)((char *)blob + header->bytes - end)};
    header->n_slots = RST_SLOT_BUFFERS;
    for (int k = 0; k < count_sides(record); k++)
        if (sides[k].slot >= header->n_slots)
            header->n_slots = sides[k].slot + 1;
}
