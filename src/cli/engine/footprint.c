/* Which bytes of its inputs a plan reads, as its records say. */
#include "cli/engine/footprint.h"

#include "base/checked.h"
#include "cli/engine/reach.h"
#include "cli/lists.h"

#include <math.h>
#include <restride/positions.h>
#include <unistd.h>

/* A disk reads whole pages anyway, so a shorter gap is read too. */
enum { LONGEST_GAP = 4096 };

typedef struct finder {
    const job *work;
    const void *params;
    char *const *loaded;
    input_use *uses;
    footprint *found;
    size_t most_ranges;
    bool has_failed;
    double run_cost, *costs;
} finder;

/* The input that a slot is, if that has data to be read. Otherwise SIZE_MAX. */
static size_t input_of(const finder *f, rst_u32 slot) {
    size_t index = slot - RST_SLOT_BUFFERS;
    return slot >= RST_SLOT_BUFFERS && index < f->work->n_inputs &&
                   f->work->inputs[index].header.data_bytes > 0 && !(f->loaded && f->loaded[index])
               ? index
               : SIZE_MAX;
}

/* ---- The hull of all that is read ---- */

static int axis_by_speed(const npy_header *header, int k) {
    return header->fortran_order ? header->rank - 1 - k : k;
}

/* Takes the offset and each stride apart into steps along the array's axes. Where the steps stay
 * within their axes, they are the coordinates. Otherwise only the slowest axis is known. */
static void part_of(const rsti_layout *layout, const npy_header *header, int64_t low, int64_t high,
                    array_part *part) {
    bool is_exact = low >= 0 && high <= header->data_bytes;
    for (int k = 0; k <= header->rank; k++) {
        int d = k < header->rank ? axis_by_speed(header, k) : 0;
        int64_t unit = k < header->rank ? header->strides[d] : 1;
        int64_t length = k < header->rank ? header->shape[d] : header->type.item_bytes;
        int64_t begin = layout->offset / unit % length;
        int64_t end = begin + (k < header->rank ? 1 : layout->element_bytes);
        for (int axis = 0; axis < layout->rank; axis++) {
            int64_t travel = layout->strides[axis] / unit % length * (layout->shape[axis] - 1);
            *(travel < 0 ? &begin : &end) += travel;
        }
        is_exact &= begin >= 0 && end <= length;
        if (k < header->rank) {
            part->begin[d] = begin;
            part->end[d] = end;
        }
    }
    for (int k = 0; k < header->rank && !is_exact; k++) {
        int d = axis_by_speed(header, k);
        part->begin[d] = k ? 0 : rsti_max(low, 0) / header->strides[d];
        part->end[d] = k ? header->shape[d]
                         : (rsti_min(high, header->data_bytes) - 1) / header->strides[d] + 1;
    }
}

static void add_use(input_use *use, const npy_header *header, const rsti_layout *layout) {
    int64_t low = layout->offset, high = low + layout->element_bytes;
    for (int d = 0; d < layout->rank; d++)
        *(layout->strides[d] < 0 ? &low : &high) += layout->strides[d] * (layout->shape[d] - 1);
    if (high <= 0 || low >= header->data_bytes)
        return;
    array_part part;
    part_of(layout, header, low, high, &part);
    low = rsti_max(low, 0);
    high = rsti_min(high, header->data_bytes);
    bool is_first = use->low == use->high;
    use->low = is_first ? low : rsti_min(use->low, low);
    use->high = rsti_max(use->high, high);
    for (int d = 0; d < header->rank; d++) {
        use->part.begin[d] = is_first ? part.begin[d] : rsti_min(use->part.begin[d], part.begin[d]);
        use->part.end[d] = rsti_max(use->part.end[d], part.end[d]);
    }
}

static bool visit_use(void *user, const reach *found) {
    const finder *f = user;
    size_t index = input_of(f, found->slot);
    if (index != SIZE_MAX) {
        add_use(&f->uses[index], &f->work->inputs[index].header, &found->where.layout);
        f->uses[index].holds_indices |= found->holds_indices;
    }
    return true;
}

void footprint_uses(const job *work, const void *params, input_use *uses) {
    if (reach_visit(params, visit_use, &(finder){.work = work, .uses = uses}))
        return;
    for (size_t i = 0; i < work->n_inputs; i++) {
        const npy_header *header = &work->inputs[i].header;
        if (header->data_bytes > 0)
            add_use(&uses[i], header, &(rsti_layout){0, header->data_bytes, 0, NULL, NULL});
    }
}

/* ---- The very bytes that a tile reads ---- */

/* Steps to the next position in row-major order. False after the last. */
static bool advance(int64_t *position, const int64_t *shape, int rank) {
    for (int d = rank - 1; d >= 0; position[d--] = 0)
        if (++position[d] < shape[d])
            return true;
    return false;
}

static int64_t offset_at(int64_t offset, const int64_t *position, const int64_t *strides,
                         int rank) {
    for (int d = 0; d < rank; d++)
        offset += position[d] * strides[d];
    return offset;
}

/* NULL if it is not in memory. */
static const char *index_data(const finder *f, rst_u32 slot) {
    if (slot == RST_SLOT_PARAMS)
        return f->params;
    return slot >= RST_SLOT_BUFFERS && slot - RST_SLOT_BUFFERS < f->work->n_inputs
               ? f->loaded[slot - RST_SLOT_BUFFERS]
               : NULL;
}

/* The runs of a layout, of which those that overlap or nearly touch are joined. */
static void join_runs(const rsti_layout *layout, rsti_runs *runs) {
    *runs = (rsti_runs){.first = layout->offset, .run_bytes = layout->element_bytes};
    for (int d = 0; d < layout->rank; d++) {
        int64_t extent = layout->shape[d], stride = (int64_t)rsti_magnitude(layout->strides[d]);
        if (extent < 2 || stride == 0)
            continue;
        runs->first += rsti_min(layout->strides[d], 0) * (extent - 1);
        int at = runs->rank++;
        for (; at > 0 && runs->strides[at - 1] > stride; at--) {
            runs->extents[at] = runs->extents[at - 1];
            runs->strides[at] = runs->strides[at - 1];
        }
        runs->extents[at] = extent;
        runs->strides[at] = stride;
    }
    int joined = 0;
    for (; joined < runs->rank && runs->strides[joined] <= runs->run_bytes + LONGEST_GAP; joined++)
        runs->run_bytes += (runs->extents[joined] - 1) * runs->strides[joined];
    runs->rank -= joined;
    memmove(runs->extents, runs->extents + joined, (size_t)runs->rank * sizeof *runs->extents);
    memmove(runs->strides, runs->strides + joined, (size_t)runs->rank * sizeof *runs->strides);
}

static double pages_of(const rsti_runs *runs) {
    return (double)runs_count(runs) * (1 + (double)runs->run_bytes / LONGEST_GAP);
}

/* False if there are too many, or after a failure. */
static bool add_runs(finder *f, size_t index, const rsti_runs *runs, int64_t shift) {
    footprint *found = f->found;
    int64_t count = runs_count(runs), size = f->work->inputs[index].header.data_bytes;
    if ((size_t)count > f->most_ranges)
        return false;
    f->most_ranges -= (size_t)count;
    for (int64_t k = 0; k < count; k++) {
        int64_t begin = runs_offset(runs, k) + shift, end = rsti_min(begin + runs->run_bytes, size);
        if (end <= rsti_max(begin, 0))
            continue;
        byte_range *range = append(&found->ranges, &found->count, sizeof *range);
        if ((f->has_failed = !range))
            return false;
        *range = (byte_range){index, rsti_max(begin, 0), end};
    }
    return true;
}

/* What the lookups add to the source's offset at a position. False if a guard fills it. */
static bool look_up(const finder *f, const rst_box *box, const int64_t *position, int64_t *shift) {
    for (rst_u32 k = 0; k < box->n_lookups; k++) {
        const rst_lookup *lookup = lookup_of(f->params, box, k);
        int64_t offset = offset_at(lookup->offset, position, rst_follow(f->params, lookup->strides),
                                   (int)box->move.rank);
        int64_t index = rst_fold(
            lookup->fold, rst_index_load(index_data(f, lookup->slot) + offset, lookup->index_type),
            (lookup->index_type & RST_INDEX_UNSIGNED) != 0, lookup->length,
            rst_reciprocal(rst_fold_period(lookup->fold, lookup->length)));
        if (index < 0)
            return false;
        *shift += index * lookup->stride;
    }
    return true;
}

static bool has_known_indices(const finder *f, const rst_box *box) {
    for (rst_u32 k = 0; box && k < box->n_lookups; k++)
        if (lookup_of(f->params, box, k)->side != RST_SIDE_SOURCE ||
            !index_data(f, lookup_of(f->params, box, k)->slot))
            return false;
    return box && box->n_lookups;
}

/* A gather reads all that it could reach, or else what its indices pick, if that is less. */
static bool visit_ranges(void *user, const reach *found) {
    finder *f = user;
    const rst_box *box = found->box;
    size_t index = input_of(f, found->slot);
    if (index == SIZE_MAX)
        return true;
    rsti_runs all, picked;
    join_runs(&found->where.layout, &all);
    if (!has_known_indices(f, box))
        return add_runs(f, index, &all, 0);

    int rank = (int)box->move.rank;
    int64_t varied[RST_PARAMS_MAX_RANK], position[RST_PARAMS_MAX_RANK] = {0};
    double picks = 1;
    region each;
    region_start(&each, box->src_offset, box->move.element_bytes);
    for (int d = 0; d < rank; d++) {
        bool varies = false;
        for (rst_u32 k = 0; k < box->n_lookups; k++)
            varies |= ((const int64_t *)rst_follow(f->params,
                                                   lookup_of(f->params, box, k)->strides))[d] != 0;
        varied[d] = varies ? found->where.shape[d] : 1;
        picks *= (double)varied[d];
        region_add_axis(&each, varies ? 1 : found->where.shape[d], found->where.strides[d]);
    }
    join_runs(&each.layout, &picked);
    if (pages_of(&all) <= picks * pages_of(&picked))
        return add_runs(f, index, &all, 0);
    do {
        int64_t shift = offset_at(0, position, found->where.strides, rank);
        if (look_up(f, box, position, &shift) && !add_runs(f, index, &picked, shift))
            return false;
    } while (advance(position, varied, rank));
    return true;
}

static int compare_ranges(const void *a, const void *b) {
    const byte_range *one = a, *other = b;
    if (one->input != other->input)
        return one->input < other->input ? -1 : 1;
    return (one->begin > other->begin) - (one->begin < other->begin);
}

static void merge_ranges(footprint *found) {
    int64_t page = sysconf(_SC_PAGESIZE);
    size_t kept = 0;
    qsort(found->ranges, found->count, sizeof *found->ranges, compare_ranges);
    for (size_t k = 1; k < found->count; k++) {
        byte_range *last = &found->ranges[kept], next = found->ranges[k];
        if (next.input == last->input && next.begin - last->end <= LONGEST_GAP)
            last->end = rsti_max(last->end, next.end);
        else
            found->ranges[++kept] = next;
    }
    found->count = kept + 1;
    for (const byte_range *range = found->ranges; range <= found->ranges + kept; range++) {
        found->bytes += range->end - range->begin;
        int64_t pages = (range->end - 1) / page - range->begin / page + 1;
        /* Ranges that are far apart take a page of the page table each. */
        bool is_far = range > found->ranges &&
                      range->begin / page / (page / 8) != range[-1].end / page / (page / 8);
        found->resident_bytes += (pages + is_far) * page;
    }
}

bool footprint_find(footprint *found, const job *work, const void *params, char *const *loaded,
                    int64_t limit) {
    enum { MOST_REPEATS = 2, LEAST_RANGES = 4096 };
    finder f = {.work = work,
                .params = params,
                .loaded = loaded,
                .found = found,
                .most_ranges = (size_t)(limit / LONGEST_GAP * MOST_REPEATS + LEAST_RANGES)};
    footprint_free(found);
    if (!reach_visit(params, visit_ranges, &f))
        found->resident_bytes = INT64_MAX;
    else if (found->count)
        merge_ranges(found);
    return !f.has_failed;
}

static bool visit_estimate(void *user, const reach *found) {
    finder *f = user;
    size_t index = input_of(f, found->slot);
    rsti_runs runs;
    join_runs(&found->where.layout, &runs);
    if (index != SIZE_MAX)
        f->costs[index] += (double)runs_count(&runs) * ((double)runs.run_bytes + f->run_cost);
    return visit_use(user, found);
}

/* The runs of many small boxes may join, so an input costs no more than its hull. */
double footprint_estimate(const job *work, const void *params, char *const *loaded,
                          int64_t run_cost) {
    finder f = {.work = work,
                .loaded = loaded,
                .run_cost = (double)run_cost,
                .uses = calloc(work->n_inputs + 1, sizeof *f.uses),
                .costs = calloc(work->n_inputs + 1, sizeof *f.costs)};
    bool ok = f.uses && f.costs && reach_visit(params, visit_estimate, &f);
    double total = ok ? 0 : INFINITY;
    for (size_t i = 0; ok && i < work->n_inputs; i++) {
        double hull = (double)(f.uses[i].high - f.uses[i].low) + f.run_cost;
        total += hull < f.costs[i] ? hull : f.costs[i];
    }
    free(f.costs);
    free(f.uses);
    return total;
}

void footprint_free(footprint *found) {
    free(found->ranges);
    *found = (footprint){0};
}
