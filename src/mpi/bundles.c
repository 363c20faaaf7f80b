/* Sorts the transfers, and joins those of one shape by giving them another dimension. So a
 * block-cyclic layout or a list of indices needs a few of the core's plans, not one for each block.
 *
 * The two ends of an exchange have the same transfers in the same order, and so join the same. */
#include "base/checked.h"
#include "mpi/plan.h"

/* Block-cyclic layouts with different blocks meet in a pattern that takes this long to repeat. */
enum { LONGEST_PERIOD = 64 };

static int64_t turn_of(const rsti_mpi_planner *planner, const rsti_mpi_transfer *transfer) {
    int from = transfer->processes[RSTI_MPI_FROM], to = transfer->processes[RSTI_MPI_TO];
    return 2 * rsti_floor_mod(to - from, planner->processes) + (from != planner->process);
}

static int compare_transfers(const void *first, const void *second, void *planner) {
    const rsti_mpi_transfer *a = first, *b = second;
    int64_t difference = turn_of(planner, a) - turn_of(planner, b);
    for (size_t k = 0; difference == 0 && k < sizeof a->order / sizeof *a->order; k++)
        difference = a->order[k] - b->order[k];
    return (difference > 0) - (difference < 0);
}

static const rsti_mpi_dim *dims_of(const rsti_mpi_planner *planner, const rsti_mpi_transfer *t) {
    return (const rsti_mpi_dim *)planner->dims.items + t->first_dim;
}

/* Whether they differ only in their offsets, and have room for another dimension. */
static bool are_alike(const rsti_mpi_planner *planner, const rsti_mpi_transfer *a,
                      const rsti_mpi_transfer *b) {
    for (unsigned side = 0; side < 2; side++)
        if (a->processes[side] != b->processes[side] ||
            a->places[side].buffer != b->places[side].buffer)
            return false;
    return a->rank == b->rank && a->rank < RST_MAX_RANK &&
           (a->rank == 0 || memcmp(dims_of(planner, a), dims_of(planner, b),
                                   (size_t)a->rank * sizeof(rsti_mpi_dim)) == 0);
}

static int64_t step_of(const rsti_mpi_transfer *t, size_t period, unsigned side) {
    return t[period].places[side].offset - t->places[side].offset;
}

static bool add_dim(rsti_mpi_planner *planner, rsti_mpi_transfer *t, rsti_mpi_dim dim) {
    size_t first = planner->dims.count, rank = (size_t)t->rank;
    rsti_mpi_dim *dims = rsti_mpi_append(&planner->dims, rank + 1, sizeof *dims);
    if (!dims)
        return false;
    dims[0] = dim;
    memcpy(dims + 1, dims_of(planner, t), rank * sizeof *dims);
    t->first_dim = first;
    t->rank++;
    return true;
}

/* Whether the destination's strides still nest with one more dimension. The core writes only to
 * arrays whose elements it can tell apart, even those that are not picked. */
static bool stays_apart(const rsti_mpi_planner *planner, const rsti_mpi_transfer *t, int64_t places,
                        int64_t spacing) {
    int64_t strides[RST_MAX_RANK] = {llabs(spacing)}, extents[RST_MAX_RANK] = {places};
    for (int d = 0; d < t->rank; d++) {
        strides[d + 1] = llabs(dims_of(planner, t)[d].strides[RSTI_MPI_TO]);
        extents[d + 1] = dims_of(planner, t)[d].extent;
    }
    for (int d = 0; d <= t->rank; d++) {
        int64_t reach = RST_DTYPE_SIZE(t->dtype);
        for (int e = 0; e <= t->rank; e++)
            reach += e != d && strides[e] <= strides[d] ? strides[e] * (extents[e] - 1) : 0;
        if (reach > strides[d])
            return false;
    }
    return true;
}

/* How often the first `period` transfers occur in a row, each moving on by even steps. */
static size_t count_repeats(const rsti_mpi_planner *planner, const rsti_mpi_transfer *t,
                            size_t count, size_t period) {
    size_t k = 0;
    while (
        k + 2 * period < count && step_of(t + k, period, 0) == step_of(t + k + period, period, 0) &&
        step_of(t + k, period, 1) == step_of(t + k + period, period, 1) &&
        are_alike(planner, t + k, t + k + period) && are_alike(planner, t + k, t + k + 2 * period))
        k++;
    return k < period ? 1 : k / period + 2;
}

static bool join_repeats(rsti_mpi_planner *planner) {
    rsti_mpi_transfer *t = planner->transfers.items;
    size_t count = planner->transfers.count, kept = 0;
    for (size_t at = 0; at < count;) {
        size_t period = 0, repeats = 1;
        while (repeats < RSTI_MPI_LEAST_RUN && ++period <= LONGEST_PERIOD)
            repeats = count_repeats(planner, t + at, count - at, period);
        bool joins = repeats >= RSTI_MPI_LEAST_RUN;
        size_t end = joins ? at + period * repeats : at + 1;
        for (size_t k = at; joins && k < at + period; k++)
            joins =
                stays_apart(planner, t + k, (int64_t)repeats, step_of(t + k, period, RSTI_MPI_TO));
        while (!joins && at < end)
            t[kept++] = t[at++];
        for (size_t k = at; joins && k < at + period; k++) {
            rsti_mpi_dim dim = {.extent = (int64_t)repeats,
                                .strides = {step_of(t + k, period, 0), step_of(t + k, period, 1)}};
            t[kept] = t[k];
            if (!add_dim(planner, &t[kept++], dim))
                return false;
        }
        at = end;
    }
    planner->transfers.count = kept;
    return true;
}

/* Describes one side's offsets as picks from evenly spaced places, unless they are evenly spaced
 * themselves. Gives the offset of place 0, and the number of places. */
static int64_t list_offsets(const rsti_mpi_transfer *t, unsigned side, int64_t *picks,
                            rsti_mpi_dim *dim, int64_t *places) {
    int64_t low = t->places[side].offset, high = low, step = step_of(t, 1, side);
    uint64_t spacing = 0;
    bool even = true;
    for (int64_t k = 1; k < dim->extent; k++) {
        low = rsti_min(low, t[k].places[side].offset);
        high = rsti_max(high, t[k].places[side].offset);
        even &= step_of(t + k - 1, 1, side) == step;
        spacing = rsti_gcd(spacing, rsti_magnitude(step_of(t + k - 1, 1, side)));
    }
    dim->strides[side] = even ? step : (int64_t)spacing;
    *places = even ? dim->extent : (high - low) / (int64_t)spacing + 1;
    if (even)
        return t->places[side].offset;
    for (int64_t k = 0; k < dim->extent; k++)
        picks[k] = (t[k].places[side].offset - low) / (int64_t)spacing;
    dim->picks[side] = picks;
    return low;
}

static bool join_by_picks(rsti_mpi_planner *planner) {
    rsti_mpi_transfer *t = planner->transfers.items;
    size_t count = planner->transfers.count, kept = 0;
    if (!(planner->picks = calloc(count, 2 * sizeof *planner->picks)))
        return false;
    for (size_t at = 0, end; at < count; at = end) {
        for (end = at + 1; end < count && are_alike(planner, t + at, t + end);)
            end++;
        rsti_mpi_transfer joined = t[at];
        rsti_mpi_dim dim = {.extent = (int64_t)(end - at)};
        int64_t places[2] = {0};
        for (unsigned side = 0; dim.extent >= RSTI_MPI_LEAST_RUN && side < 2; side++)
            joined.places[side].offset =
                list_offsets(t + at, side, planner->picks + side * count + at, &dim, &places[side]);
        if (dim.extent < RSTI_MPI_LEAST_RUN ||
            !stays_apart(planner, &joined, places[RSTI_MPI_TO], dim.strides[RSTI_MPI_TO])) {
            memmove(t + kept, t + at, (end - at) * sizeof *t);
            kept += end - at;
        } else if (add_dim(planner, &joined, dim)) {
            t[kept++] = joined;
        } else {
            return false;
        }
    }
    planner->transfers.count = kept;
    return true;
}

rst_status rsti_mpi_bundle_transfers(rsti_mpi_planner *planner) {
    rsti_mpi_list *transfers = &planner->transfers;
    if (transfers->count == 0)
        return RST_OK;
    qsort_r(transfers->items, transfers->count, sizeof(rsti_mpi_transfer), compare_transfers,
            planner);
    /* Each round finds the pattern along one more axis. */
    for (size_t before = 0; before != transfers->count;) {
        before = transfers->count;
        if (!join_repeats(planner))
            return rsti_mpi_no_memory();
    }
    return join_by_picks(planner) ? RST_OK : rsti_mpi_no_memory();
}
