/* Cuts a piece by the boxes of its source and its destination.
 *
 * Starting from each of its own boxes, a process looks up the boxes at the other end. Both ends
 * then cut the piece for that pair in the same way. */
#include "base/checked.h"
#include "mpi/planner.h"

typedef struct pairing {
    rsti_mpi_planner *planner;
    const rsti_mpi_piece *piece;
    unsigned own_side;
    unsigned shares;                     /* RSTI_MPI_SHARES, or 0 to go box by box */
    const rsti_mpi_holding *holdings[2]; /* NULL for a local source */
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

static int64_t value_at(const rsti_mpi_form *form, const rsti_mpi_region *region) {
    int64_t value = form->constant;
    for (int d = 0; d < region->rank; d++)
        value += form->weights[d] * region->begin[d];
    return value;
}

/* A transfer in the making. Its dimensions are those of the region that are longer than 1. */
typedef struct draft {
    rsti_mpi_transfer transfer;
    int kept[RST_MAX_RANK];
    rsti_mpi_dim dims[RST_MAX_RANK];
    int n_cycles;
    rsti_mpi_cycle cycles[2 * RSTI_MPI_MOST_CYCLIC_RANK];
} draft;

/* Adds `scale` * (form - origin) to one side's offsets. */
static void add_form(draft *t, unsigned side, const rsti_mpi_form *form,
                     const rsti_mpi_region *region, int64_t origin, int64_t scale) {
    t->transfer.places[side].offset += (value_at(form, region) - origin) * scale;
    for (int d = 0; d < t->transfer.rank; d++)
        t->dims[d].strides[side] += form->weights[t->kept[d]] * scale;
}

static void describe_side(const pairing *p, unsigned side, const rsti_mpi_region *region,
                          draft *t) {
    const rsti_mpi_holding *holding = p->holdings[side];
    const rsti_mpi_operand *operand = p->piece->operand;
    bool waits = side == RSTI_MPI_TO && operand && operand->role == RSTI_MPI_FETCHED;
    int64_t scale = waits ? operand->scale : 1;
    t->transfer.processes[side] = holding ? holding->process : p->planner->plan->process;
    t->transfer.order[2 - side] = holding ? holding->number : 0;
    t->transfer.places[side] =
        waits ? operand->place : (rsti_mpi_place){p->piece->buffers[side], 0};
    add_form(t, side, &p->piece->bytes[side], region, holding ? -holding->box.offset : 0, scale);
    for (int64_t axis = 0; holding && axis < layout_on(p, side)->outline.rank; axis++) {
        const rsti_mpi_form *form = &p->piece->coordinates[side][axis];
        int64_t begin = holding->box.begin[axis], stride = holding->box.strides[axis] * scale;
        add_form(t, side, form, region, begin, stride);
        if (!holding->axes || holding->axes[axis].block == 0)
            continue;
        int64_t block = holding->axes[axis].block;
        rsti_mpi_cycle cycle = {.side = side,
                                .dim = t->transfer.rank - 1,
                                .first = value_at(form, region) - begin,
                                .block = block,
                                .period = block * holding->axes[axis].parts,
                                .stride = stride};
        while (cycle.dim >= 0 && (cycle.weight = form->weights[t->kept[cycle.dim]]) == 0)
            cycle.dim--;
        t->cycles[t->n_cycles++] = cycle;
    }
}

static rst_status add_transfer(void *user, const rsti_mpi_region *region) {
    const pairing *p = user;
    draft t;
    t.n_cycles = 0;
    t.transfer = (rsti_mpi_transfer){
        .order = {p->piece->number}, .dtype = p->piece->dtype, .operand = p->piece->operand};
    for (int d = 0; d < region->rank; d++)
        if (region->end[d] - region->begin[d] > 1) {
            t.dims[t.transfer.rank] = (rsti_mpi_dim){.extent = region->end[d] - region->begin[d]};
            t.kept[t.transfer.rank++] = d;
        }
    for (unsigned side = 0; side < 2; side++)
        describe_side(p, side, region, &t);
    if (t.n_cycles == 0)
        return rsti_mpi_add_transfer(p->planner->plan, &t.transfer, t.dims);
    return rsti_mpi_add_periodic(p->planner->plan, &t.transfer, t.dims, t.n_cycles, t.cycles);
}

static rst_status clip_to_source(void *user, const rsti_mpi_region *region) {
    return clip_to_box(user, RSTI_MPI_FROM, region, add_transfer);
}

/* Keeps the interior of a box apart from its halo, so that it is seen to stay in its place even
 * where a halo is as wide as the array, and one block would do for both. */
static rst_status clip_by_margins(pairing *p) {
    const rsti_mpi_outline *grid = &layout_on(p, RSTI_MPI_TO)->outline;
    rst_mpi_box rest = p->holdings[RSTI_MPI_TO]->box;
    rsti_mpi_bounds bounds = {(int)grid->rank, p->piece->coordinates[RSTI_MPI_TO], rest.begin,
                              rest.end};
    rst_status status = RST_OK;
    for (int64_t d = 0; d < grid->rank; d++) {
        int64_t inner[] = {rest.begin[d] + grid->axes[d].before, rest.end[d] - grid->axes[d].after};
        int64_t margins[][2] = {{rest.begin[d], inner[0]}, {inner[1], rest.end[d]}};
        for (int k = 0; k < 2; k++) {
            rest.begin[d] = margins[k][0];
            rest.end[d] = margins[k][1];
            if (status == RST_OK && rest.begin[d] < rest.end[d])
                status = rsti_mpi_clip(p->piece->region, bounds, clip_to_source, p);
        }
        rest.begin[d] = inner[0];
        rest.end[d] = inner[1];
    }
    return status == RST_OK ? rsti_mpi_clip(p->piece->region, bounds, clip_to_source, p) : status;
}

static rst_status visit_other_box(void *user, const rsti_mpi_holding *holding) {
    pairing *p = user;
    /* What stays on this process is found from its destination. */
    if (p->own_side == RSTI_MPI_FROM && holding->process == p->planner->plan->process)
        return RST_OK;
    p->holdings[!p->own_side] = holding;
    if (holding->process == p->planner->plan->process &&
        layout_on(p, RSTI_MPI_TO)->outline.kind == RSTI_MPI_GRID_WITH_HALO)
        return clip_by_margins(p);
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
    if (p.planner->plan->buffers[p.piece->buffers[RSTI_MPI_FROM]].is_local)
        return clip_to_box(&p, RSTI_MPI_TO, p.piece->region, add_transfer);
    p.hull.rank = -1;
    clip_to_box(&p, p.own_side, p.piece->region, widen_hull);
    if (p.hull.rank < 0)
        return RST_OK;
    return rsti_mpi_find(layout_on(&p, !p.own_side), p.hull.begin, p.hull.end, p.shares,
                         visit_other_box, &p);
}

/* Whether each block-cyclic axis follows just one dimension, and so can be planned by itself. */
static bool is_separable(const rsti_mpi_planner *planner, const rsti_mpi_piece *piece) {
    bool separable = piece->region->rank <= RSTI_MPI_MOST_CYCLIC_RANK;
    for (unsigned side = 0; side < 2; side++) {
        const rsti_mpi_outline *array = &planner->layouts[piece->buffers[side]].outline;
        separable &= array->rank <= RSTI_MPI_MOST_CYCLIC_RANK;
        for (int64_t axis = 0; axis < array->rank; axis++)
            for (int d = 0, followed = 0; array->axes[axis].block && d < piece->region->rank; d++)
                separable &= (followed += piece->coordinates[side][axis].weights[d] != 0) <= 1;
    }
    return separable;
}

rst_status rsti_mpi_add_transfers(rsti_mpi_planner *planner, const rsti_mpi_piece *piece) {
    unsigned shares = is_separable(planner, piece) ? RSTI_MPI_SHARES : 0;
    rst_status status = RST_OK;
    for (unsigned side = 0; side < 2 && status == RST_OK; side++) {
        if (planner->plan->buffers[piece->buffers[side]].is_local)
            continue;
        /* Seen from the other end, the hull is of this side's coordinates. */
        pairing p = {.planner = planner,
                     .piece = piece,
                     .own_side = !side,
                     .shares = shares,
                     .hull.rank = -1};
        widen_hull(&p, piece->region);
        p.own_side = side;
        status = rsti_mpi_find(layout_on(&p, side), p.hull.begin, p.hull.end, RSTI_MPI_OWN | shares,
                               visit_own_box, &p);
    }
    return status;
}
