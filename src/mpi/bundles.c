/* Sorts the transfers, and joins those of one shape by giving them another dimension. So a
 * layout of many boxes or a list of indices needs a few of the core's plans, not one for each
 * block.
 *
 * The two ends of an exchange have the same transfers in the same order, and so join the same. */
#include "base/checked.h"
#include "mpi/block.h"
#include "mpi/region.h"

/* Boxes of two sizes meet in a pattern that may take this long to repeat. */
enum { LONGEST_PERIOD = 64 };
/* A list takes a GPU another launch, which the 8 corners of a halo are not worth. */
enum { SHORTEST_LIST = 16 };

static int64_t turn_of(const rst_mpi_plan *plan, const rsti_mpi_transfer *transfer) {
    int from = transfer->processes[RSTI_MPI_FROM], to = transfer->processes[RSTI_MPI_TO];
    int64_t round = rsti_mpi_is_early(transfer->operand) ? 0 : plan->processes;
    return 2 * (round + rsti_floor_mod(to - from, plan->processes)) + (from != plan->process);
}

static int compare_transfers(const void *first, const void *second, void *plan) {
    const rsti_mpi_transfer *a = first, *b = second;
    int64_t difference = turn_of(plan, a) - turn_of(plan, b);
    for (size_t k = 0; difference == 0 && k < sizeof a->order / sizeof *a->order; k++)
        difference = a->order[k] - b->order[k];
    return (difference > 0) - (difference < 0);
}

void rsti_mpi_sort_transfers(rst_mpi_plan *plan) {
    if (plan->transfers.count > 0)
        qsort_r(plan->transfers.items, plan->transfers.count, sizeof(rsti_mpi_transfer),
                compare_transfers, plan);
}

static bool may_stay(const rsti_mpi_transfer *t) {
    return t->processes[0] == t->processes[1] && t->places[0].offset == t->places[1].offset;
}

/* Whether they differ only in their offsets, and have room for another dimension. */
static bool are_alike(const rst_mpi_plan *plan, const rsti_mpi_transfer *a,
                      const rsti_mpi_transfer *b) {
    for (unsigned side = 0; side < 2; side++)
        if (a->processes[side] != b->processes[side] ||
            a->places[side].buffer != b->places[side].buffer)
            return false;
    return a->rank == b->rank && a->rank < RST_MAX_RANK && a->dtype == b->dtype &&
           a->operand == b->operand && may_stay(a) == may_stay(b) &&
           (a->rank == 0 || memcmp(rsti_mpi_dims_of(plan, a), rsti_mpi_dims_of(plan, b),
                                   (size_t)a->rank * sizeof(rsti_mpi_dim)) == 0);
}

static int64_t step_of(const rsti_mpi_transfer *t, size_t period, unsigned side) {
    return t[period].places[side].offset - t->places[side].offset;
}

static bool add_dim(rst_mpi_plan *plan, rsti_mpi_transfer *t, rsti_mpi_dim dim) {
    size_t first = plan->dims.count, rank = (size_t)t->rank;
    rsti_mpi_dim *dims = rsti_mpi_append(&plan->dims, rank + 1, sizeof *dims);
    if (!dims)
        return false;
    dims[0] = dim;
    memcpy(dims + 1, rsti_mpi_dims_of(plan, t), rank * sizeof *dims);
    t->first_dim = first;
    t->rank++;
    return true;
}

/* Whether the destination's elements can still be told apart with one more dimension. */
static bool stays_apart(const rst_mpi_plan *plan, const rsti_mpi_transfer *t, rsti_mpi_dim dim) {
    rsti_mpi_block block;
    rsti_mpi_block_of(plan, t, &block);
    block.dims[block.rank++] = dim;
    return dim.strides[RSTI_MPI_TO] != 0 && rsti_mpi_is_apart(&block);
}

static rsti_mpi_dim repeating(const rsti_mpi_transfer *t, size_t period, size_t repeats) {
    return (rsti_mpi_dim){.extent = (int64_t)repeats,
                          .strides = {step_of(t, period, 0), step_of(t, period, 1)}};
}

/* How often the first `period` transfers occur in a row, each moving on by even steps. */
static size_t count_repeats(const rst_mpi_plan *plan, const rsti_mpi_transfer *t, size_t count,
                            size_t period) {
    size_t k = 0;
    while (k + 2 * period < count &&
           step_of(t + k, period, 0) == step_of(t + k + period, period, 0) &&
           step_of(t + k, period, 1) == step_of(t + k + period, period, 1) &&
           are_alike(plan, t + k, t + k + period) && are_alike(plan, t + k, t + k + 2 * period))
        k++;
    return k < period ? 1 : k / period + 2;
}

static bool join_repeats(rst_mpi_plan *plan) {
    rsti_mpi_transfer *t = plan->transfers.items;
    size_t count = plan->transfers.count, kept = 0;
    for (size_t at = 0; at < count;) {
        size_t period = 0, repeats = 1;
        while (repeats < RSTI_MPI_LEAST_RUN && ++period <= LONGEST_PERIOD)
            repeats = count_repeats(plan, t + at, count - at, period);
        bool joins = repeats >= RSTI_MPI_LEAST_RUN;
        size_t end = joins ? at + period * repeats : at + 1;
        for (size_t k = at; joins && k < at + period; k++)
            joins = stays_apart(plan, t + k, repeating(t + k, period, repeats));
        while (!joins && at < end)
            t[kept++] = t[at++];
        for (size_t k = at; joins && k < at + period; k++) {
            rsti_mpi_dim dim = repeating(t + k, period, repeats);
            t[kept] = t[k];
            if (!add_dim(plan, &t[kept++], dim))
                return false;
        }
        at = end;
    }
    plan->transfers.count = kept;
    return true;
}

static bool join_by_picks(rst_mpi_plan *plan) {
    rsti_mpi_transfer *t = plan->transfers.items;
    size_t count = plan->transfers.count, kept = 0;
    for (size_t at = 0, end; at < count; at = end) {
        for (end = at + 1; end < count && are_alike(plan, t + at, t + end);)
            end++;
        rsti_mpi_transfer joined = t[at];
        rsti_mpi_dim dim = {.extent = (int64_t)(end - at)};
        for (unsigned side = 0; dim.extent >= SHORTEST_LIST && side < 2; side++) {
            int64_t *table = rsti_mpi_new_picks(plan, end - at);
            if (!table)
                return false;
            for (size_t k = at; k < end; k++)
                table[k - at] = t[k].places[side].offset;
            joined.places[side].offset = rsti_mpi_set_picks(plan, &dim, side, table);
        }
        if (dim.extent < SHORTEST_LIST || !stays_apart(plan, &joined, dim)) {
            memmove(t + kept, t + at, (end - at) * sizeof *t);
            kept += end - at;
        } else if (add_dim(plan, &joined, dim)) {
            t[kept++] = joined;
        } else {
            return false;
        }
    }
    plan->transfers.count = kept;
    return true;
}

/* The plan keeps its transfers, so it gives back the room of those that were joined. */
static rst_status compact(rst_mpi_plan *plan) {
    rsti_mpi_list transfers = plan->transfers, dims = plan->dims;
    const rsti_mpi_transfer *t = transfers.items;
    rst_status status = RST_OK;
    plan->transfers = plan->dims = (rsti_mpi_list){0};
    for (size_t k = 0; status == RST_OK && k < transfers.count; k++)
        status = rsti_mpi_add_transfer(plan, t + k, (rsti_mpi_dim *)dims.items + t[k].first_dim);
    free(transfers.items);
    free(dims.items);
    return status;
}

rst_status rsti_mpi_bundle_transfers(rst_mpi_plan *plan) {
    /* Each round finds the pattern along one more axis. */
    for (size_t before = 0; before != plan->transfers.count;) {
        before = plan->transfers.count;
        if (!join_repeats(plan))
            return rsti_mpi_no_memory();
    }
    return join_by_picks(plan) ? compact(plan) : rsti_mpi_no_memory();
}
