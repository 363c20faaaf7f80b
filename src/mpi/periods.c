/* Plans between block-cyclic layouts, one axis at a time.
 *
 * Along a dimension, the positions that both processes hold repeat with some period. One period is
 * a few trains of even runs, or else a list, and a transfer is a product of one such segment from
 * each dimension. So the work follows the blocks in a period of each axis, not their product. */
#include "base/checked.h"
#include "mpi/block.h"
#include "mpi/planner.h"

/* More trains than this become a list, which is slower to move but makes one transfer. */
enum { MOST_TRAINS = 3, MOST_SEGMENTS = 1 + 2 * MOST_TRAINS };

/* `count` runs of `length` positions, whose offsets are `spacing` apart. */
typedef struct train {
    int64_t length, count, offsets[2], spacing[2];
} train;

typedef struct segment {
    int64_t offsets[2];
    int rank;
    rsti_mpi_dim dims[3];
} segment;

/* One dimension of the transfer. */
typedef struct line {
    rst_mpi_plan *plan;
    const rsti_mpi_dim *dim;
    int n_cycles, n_segments;
    const rsti_mpi_cycle *cycles[2 * RSTI_MPI_MOST_CYCLIC_RANK];
    segment segments[MOST_SEGMENTS];
} line;

/* How far position i is into its period, counted in the direction of travel. */
static int64_t phase_of(const rsti_mpi_cycle *cycle, int64_t i) {
    int64_t at = cycle->first + i * cycle->weight;
    return rsti_floor_mod(cycle->weight < 0 ? cycle->block - 1 - at : at, cycle->period);
}

/* What a cycle takes off the offset of position i, by skipping the others' blocks. */
static int64_t skipped_bytes(const rsti_mpi_cycle *cycle, int64_t i) {
    int64_t periods = rsti_floor_div(cycle->first + i * cycle->weight, cycle->period);
    return periods * (cycle->period - cycle->block) * cycle->stride;
}

static int64_t offset_of(const line *l, unsigned side, int64_t i) {
    int64_t offset = i * l->dim->strides[side];
    for (int k = 0; k < l->n_cycles; k++)
        offset -= l->cycles[k]->side == side ? skipped_bytes(l->cycles[k], i) : 0;
    return offset;
}

/* Moves `*at` on to the next position that all cycles hold, and gives the length of the run there,
 * or 0 if there is none before `end`. */
static int64_t next_run(const line *l, int64_t *at, int64_t end) {
    while (*at < end) {
        int64_t length = end - *at, gap = 0;
        for (int k = 0; k < l->n_cycles; k++) {
            const rsti_mpi_cycle *cycle = l->cycles[k];
            int64_t phase = phase_of(cycle, *at), step = llabs(cycle->weight);
            if (phase < cycle->block)
                length = rsti_min(length, (cycle->block - phase + step - 1) / step);
            else
                gap = rsti_max(gap, (cycle->period - phase + step - 1) / step);
        }
        if (gap == 0)
            return length;
        *at += gap;
    }
    return 0;
}

static bool extends(train *t, int64_t length, const int64_t *offsets) {
    bool fits = t->length == length;
    for (unsigned side = 0; side < 2; side++)
        fits &= t->count == 1 || offsets[side] == t->offsets[side] + t->count * t->spacing[side];
    for (unsigned side = 0; fits && t->count == 1 && side < 2; side++)
        t->spacing[side] = offsets[side] - t->offsets[side];
    t->count += fits;
    return fits;
}

static bool find_trains(const line *l, int64_t at, int64_t end, rsti_mpi_list *trains) {
    train *last = NULL;
    for (int64_t length; (length = next_run(l, &at, end)) > 0; at += length) {
        int64_t offsets[] = {offset_of(l, 0, at), offset_of(l, 1, at)};
        if (last && extends(last, length, offsets))
            continue;
        if (!(last = rsti_mpi_append(trains, 1, sizeof *last)))
            return false;
        *last = (train){length, 1, {offsets[0], offsets[1]}, {0, 0}};
    }
    return true;
}

static void add_segment(line *l, const int64_t *offsets, rsti_mpi_dim repeats, rsti_mpi_dim runs,
                        int64_t length) {
    segment *s = &l->segments[l->n_segments++];
    rsti_mpi_dim dims[] = {repeats, runs, *l->dim};
    dims[2].extent = length;
    *s = (segment){.offsets = {offsets[0], offsets[1]}};
    for (int d = 0; d < 3; d++)
        if (dims[d].extent > 1)
            s->dims[s->rank++] = dims[d];
}

/* The longest runs of one length that make up the trains, and lie on a lattice of that length in
 * the destination. */
static int64_t common_length(const line *l, const train *trains, size_t count) {
    uint64_t length = 0, spacing = 0, stride = rsti_magnitude(l->dim->strides[RSTI_MPI_TO]);
    for (const train *t = trains; t < trains + count; t++) {
        length = rsti_gcd(length, (uint64_t)t->length);
        spacing = rsti_gcd(spacing, rsti_magnitude(t->spacing[RSTI_MPI_TO]));
        spacing = rsti_gcd(spacing,
                           rsti_magnitude(t->offsets[RSTI_MPI_TO] - trains->offsets[RSTI_MPI_TO]));
    }
    return spacing % stride ? 1 : (int64_t)rsti_gcd(length, spacing / stride);
}

static bool add_list(line *l, const train *trains, size_t count, rsti_mpi_dim repeats) {
    int64_t length = common_length(l, trains, count), offsets[2];
    rsti_mpi_dim runs = {0};
    for (const train *t = trains; t < trains + count; t++)
        runs.extent += t->count * (t->length / length);
    for (unsigned side = 0; side < 2; side++) {
        int64_t *table = rsti_mpi_new_picks(l->plan, (size_t)runs.extent), *next = table;
        if (!table)
            return false;
        for (const train *t = trains; t < trains + count; t++)
            for (int64_t k = 0; k < t->count; k++)
                for (int64_t i = 0; i < t->length; i += length)
                    *next++ = t->offsets[side] + k * t->spacing[side] + i * l->dim->strides[side];
        offsets[side] = rsti_mpi_set_picks(l->plan, &runs, side, table);
    }
    add_segment(l, offsets, repeats, runs, length);
    return true;
}

/* Adds the segments of the positions begin..end-1, and of `times` - 1 like spans that follow. */
static bool add_span(line *l, int64_t begin, int64_t end, int64_t times) {
    rsti_mpi_dim repeats = {.extent = times};
    for (unsigned side = 0; times > 1 && side < 2; side++)
        repeats.strides[side] = offset_of(l, side, end) - offset_of(l, side, begin);
    rsti_mpi_list list = {0};
    bool ok = find_trains(l, begin, end, &list);
    const train *t = list.items;
    if (ok && list.count > MOST_TRAINS)
        ok = add_list(l, t, list.count, repeats);
    else
        for (size_t k = 0; ok && k < list.count; k++, t++)
            add_segment(
                l, t->offsets, repeats,
                (rsti_mpi_dim){.extent = t->count, .strides = {t->spacing[0], t->spacing[1]}},
                t->length);
    free(list.items);
    return ok;
}

static bool find_segments(line *l) {
    int64_t extent = l->dim->extent, period = 1, begin = 0;
    bool overflow = false, within_run = true;
    for (int k = 0; k < l->n_cycles; k++) {
        const rsti_mpi_cycle *cycle = l->cycles[k];
        uint64_t own = (uint64_t)cycle->period;
        own /= rsti_gcd(own, rsti_magnitude(cycle->weight));
        period = rsti_mul(period, (int64_t)(own / rsti_gcd(own, (uint64_t)period)), &overflow);
        within_run &=
            phase_of(cycle, 0) < cycle->block && phase_of(cycle, 0) >= llabs(cycle->weight);
    }
    if (l->n_cycles == 0 || overflow || period > extent / 2)
        return add_span(l, 0, extent, 1);
    /* A period that started within a run would cut each such run in two. */
    int64_t head = within_run ? next_run(l, &begin, extent) : 0, times = (extent - head) / period;
    return add_span(l, 0, head, 1) && add_span(l, head, head + period, times) &&
           add_span(l, head + times * period, extent, 1);
}

/* Adds each product of `product` and a segment of each of the lines. */
static rst_status multiply(const line *lines, int count, rsti_mpi_transfer product,
                           rsti_mpi_dim *dims, rst_mpi_plan *plan) {
    if (count == 0)
        return rsti_mpi_add_transfer(plan, &product, dims);
    rst_status status = RST_OK;
    for (const segment *s = lines->segments;
         status == RST_OK && s < lines->segments + lines->n_segments; s++) {
        rsti_mpi_transfer longer = product;
        for (unsigned side = 0; side < 2; side++)
            longer.places[side].offset += s->offsets[side];
        for (int d = 0; d < s->rank; d++)
            dims[longer.rank++] = s->dims[d];
        status = multiply(lines + 1, count - 1, longer, dims, plan);
    }
    return status;
}

rst_status rsti_mpi_add_periodic(rst_mpi_plan *plan, const rsti_mpi_transfer *transfer,
                                 const rsti_mpi_dim *dims, int n_cycles,
                                 const rsti_mpi_cycle *cycles) {
    line lines[RSTI_MPI_MOST_CYCLIC_RANK];
    rsti_mpi_transfer product = *transfer;
    for (int d = 0; d < transfer->rank; d++) {
        lines[d].plan = plan;
        lines[d].dim = &dims[d];
        lines[d].n_cycles = lines[d].n_segments = 0;
    }
    for (const rsti_mpi_cycle *cycle = cycles; cycle < cycles + n_cycles; cycle++) {
        if (cycle->dim >= 0)
            lines[cycle->dim].cycles[lines[cycle->dim].n_cycles++] = cycle;
        else if (phase_of(cycle, 0) < cycle->block)
            product.places[cycle->side].offset -= skipped_bytes(cycle, 0);
        else
            return RST_OK;
    }
    for (int d = 0; d < transfer->rank; d++) {
        if (!find_segments(&lines[d]))
            return rsti_mpi_no_memory();
        if (lines[d].n_segments == 0)
            return RST_OK;
    }
    rsti_mpi_dim room[RST_MAX_RANK];
    product.rank = 0;
    return multiply(lines, transfer->rank, product, room, plan);
}
