/* Cuts a piece by the boxes of its source and its destination.
 *
 * Starting from each of its own boxes, a process looks up the boxes at the other end. Both ends
 * then cut the piece for that pair in the same way. */
#include "base/checked.h"
#include "mpi/plan.h"

/* Each takes about 200 bytes while planning, and a kilobyte of plans if it joins no other. */
enum { MOST_TRANSFERS = 1 << 22 };

typedef struct pairing {
    rsti_mpi_planner *planner;
    const rsti_mpi_piece *piece;
    unsigned own_side;
    const rsti_mpi_holding *holdings[2]; /* NULL for constants */
    rsti_mpi_region hull;                /* of coordinates at the other end; rank -1 if none */
} pairing;

static const rst_mpi_layout *layout_on(const pairing *p, unsigned side) {
    return &p->planner->layouts[p->piece->buffers[side]];
}

static rst_status clip_to_box(pairing *p, unsigned side, const rsti_mpi_region *region,
                              rsti_mpi_region_visitor *visit) {
    const rst_mpi_box *box = &p->holdings[side]->box;
    rsti_mpi_bounds bounds = {(int)layout_on(p, side)->outline.rank, p->piece->coordinates[side],
                              box->begin, box->end};
    return rsti_mpi_clip(region, bounds, visit, p);
}

/* The offset, in one side's buffer, of a position of the piece. */
static int64_t offset_at(const pairing *p, unsigned side, const int64_t *position) {
    const rsti_mpi_holding *holding = p->holdings[side];
    int64_t rank = holding ? layout_on(p, side)->outline.rank : 1;
    int64_t offset = holding ? holding->box.offset : 0;
    for (int64_t axis = 0; axis < rank; axis++) {
        const rsti_mpi_form *form = &p->piece->coordinates[side][axis];
        int64_t at = form->constant;
        for (int d = 0; d < p->piece->region->rank; d++)
            at += form->weights[d] * position[d];
        offset += holding ? (at - holding->box.begin[axis]) * holding->box.strides[axis] : at;
    }
    return offset;
}

static rst_status add_transfer(void *user, const rsti_mpi_region *region) {
    const pairing *p = user;
    rsti_mpi_planner *planner = p->planner;
    if (planner->transfers.count == MOST_TRANSFERS)
        return rsti_mpi_fail(RST_ERROR_LIMIT,
                             "the expression or the layouts are too irregular: this process would "
                             "move over %d separate blocks",
                             MOST_TRANSFERS);
    rsti_mpi_transfer *transfer = rsti_mpi_append(&planner->transfers, 1, sizeof *transfer);
    if (!transfer)
        return rsti_mpi_no_memory();
    transfer->dtype = layout_on(p, RSTI_MPI_TO)->outline.dtype;
    transfer->first_dim = planner->dims.count;
    transfer->order[0] = p->piece->number;
    transfer->order[3] = (int64_t)planner->transfers.count;
    for (unsigned side = 0; side < 2; side++) {
        const rsti_mpi_holding *holding = p->holdings[side];
        transfer->processes[side] = holding ? holding->process : planner->process;
        transfer->order[2 - side] = holding ? holding->number : 0;
        transfer->places[side] =
            (rsti_mpi_place){p->piece->buffers[side], offset_at(p, side, region->begin)};
    }
    rsti_mpi_region next = *region;
    for (int d = 0; d < region->rank; d++) {
        if (region->end[d] - region->begin[d] == 1)
            continue;
        rsti_mpi_dim *dim = rsti_mpi_append(&planner->dims, 1, sizeof *dim);
        if (!dim)
            return rsti_mpi_no_memory();
        transfer->rank++;
        dim->extent = region->end[d] - region->begin[d];
        next.begin[d]++;
        for (unsigned side = 0; side < 2; side++)
            dim->strides[side] = offset_at(p, side, next.begin) - transfer->places[side].offset;
        next.begin[d]--;
    }
    return RST_OK;
}

static rst_status clip_to_source(void *user, const rsti_mpi_region *region) {
    return clip_to_box(user, RSTI_MPI_FROM, region, add_transfer);
}

static rst_status visit_other_box(void *user, const rsti_mpi_holding *holding) {
    pairing *p = user;
    /* What stays on this process is found from its destination. */
    if (p->own_side == RSTI_MPI_FROM && holding->process == p->planner->process)
        return RST_OK;
    p->holdings[!p->own_side] = holding;
    return clip_to_box(p, RSTI_MPI_TO, p->piece->region, clip_to_source);
}

static rst_status widen_hull(void *user, const rsti_mpi_region *region) {
    pairing *p = user;
    bool first = p->hull.rank < 0;
    p->hull.rank = (int)layout_on(p, !p->own_side)->outline.rank;
    for (int d = 0; d < p->hull.rank; d++) {
        rsti_mpi_range range = rsti_mpi_range_of(&p->piece->coordinates[!p->own_side][d], region);
        p->hull.begin[d] = first ? range.low : rsti_min(p->hull.begin[d], range.low);
        p->hull.end[d] = first ? range.high + 1 : rsti_max(p->hull.end[d], range.high + 1);
    }
    return RST_OK;
}

static rst_status visit_own_box(void *user, const rsti_mpi_holding *holding) {
    pairing p = *(const pairing *)user;
    p.holdings[p.own_side] = holding;
    if (p.piece->buffers[RSTI_MPI_FROM] == RSTI_MPI_CONSTANTS)
        return clip_to_box(&p, RSTI_MPI_TO, p.piece->region, add_transfer);
    p.hull.rank = -1;
    clip_to_box(&p, p.own_side, p.piece->region, widen_hull);
    if (p.hull.rank < 0)
        return RST_OK;
    return rsti_mpi_find(layout_on(&p, !p.own_side), p.hull.begin, p.hull.end, false,
                         visit_other_box, &p);
}

rst_status rsti_mpi_add_transfers(rsti_mpi_planner *planner, const rsti_mpi_piece *piece) {
    rst_status status = RST_OK;
    for (unsigned side = 0; side < 2 && status == RST_OK; side++) {
        if (piece->buffers[side] == RSTI_MPI_CONSTANTS)
            continue;
        /* Seen from the other end, the hull is of this side's coordinates. */
        pairing p = {.planner = planner, .piece = piece, .own_side = !side, .hull.rank = -1};
        widen_hull(&p, piece->region);
        p.own_side = side;
        status =
            rsti_mpi_find(layout_on(&p, side), p.hull.begin, p.hull.end, true, visit_own_box, &p);
    }
    return status;
}
