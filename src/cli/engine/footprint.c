/* Which bytes of its inputs a plan reads, as its records say. */
#include "cli/engine/footprint.h"

#include "base/checked.h"
#include "cli/lists.h"

#include <restride/positions.h>
#include <unistd.h>

/* A disk reads whole pages anyway, so a shorter gap is read too. */
enum { LONGEST_GAP = 4096 };

typedef struct region {
    rsti_layout layout;
    int64_t shape[RSTI_LAYOUT_MAX_RANK], strides[RSTI_LAYOUT_MAX_RANK];
} region;

rst_u32 record_count_sources(const rst_record *record) {
    if (record->kind == RST_RECORD_COMPUTE)
        return ((const rst_compute *)record)->n_operands;
    return record->kind != RST_RECORD_CHECK;
}

const rst_move *record_source(const void *params, const rst_record *record, rst_u32 index) {
    return record->kind == RST_RECORD_COMPUTE
               ? rst_operand(params, (const rst_compute *)record, index)
               : (const rst_move *)record;
}

static const rst_lookup *lookups_of(const void *params, const rst_box *box) {
    return rst_follow(params, box->lookups);
}

static void add_axis(region *r, int64_t extent, int64_t stride) {
    r->shape[r->layout.rank] = extent;
    r->strides[r->layout.rank++] = stride;
}

static void start_region(region *r, int64_t offset, int64_t element_bytes) {
    r->layout = (rsti_layout){offset, element_bytes, 0, r->shape, r->strides};
}

/* All that a box could read, whatever its indices. */
static void reach_of(const void *params, const rst_box *box, region *r) {
    start_region(r, box->src_offset, box->move.element_bytes);
    for (rst_u32 d = 0; d < box->move.rank; d++)
        add_axis(r, rst_dims(&box->move.record)[d].extent,
                 rst_dims(&box->move.record)[d].src_stride);
    for (rst_u32 k = 0; k < box->n_lookups; k++)
        if (lookups_of(params, box)[k].side == RST_SIDE_SOURCE)
            add_axis(r, lookups_of(params, box)[k].length, lookups_of(params, box)[k].stride);
}

/* The input that a slot is, or SIZE_MAX. */
static size_t input_of(rst_u32 slot, size_t n_inputs) {
    return slot >= RST_SLOT_BUFFERS && slot - RST_SLOT_BUFFERS < n_inputs ? slot - RST_SLOT_BUFFERS
                                                                          : SIZE_MAX;
}

static size_t input_read_by(const rst_box *box, size_t n_inputs) {
    return box->move.flags & RST_MOVE_POSITION ? SIZE_MAX : input_of(box->src_slot, n_inputs);
}

/* ---- The hull of all that is read ---- */

static int axis_by_speed(const npy_header *header, int k) {
    return header->fortran_order ? header->rank - 1 - k : k;
}

/* Takes the offset and each stride apart into steps along the array's axes. Where the steps stay
 * within their axes, they are the coordinates. Otherwise only the slowest axis is known. */
static void part_of(const rsti_layout *layout, const npy_header *header, int64_t low, int64_t high,
                    array_part *part) {
    bool is_exact = layout->element_bytes <= header->type.item_bytes;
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
        part->begin[d] = k ? 0 : low / header->strides[d];
        part->end[d] = k ? header->shape[d] : (high - 1) / header->strides[d] + 1;
    }
}

static void add_use(input_use *use, const npy_header *header, const rsti_layout *layout) {
    int64_t low = layout->offset, high = low + layout->element_bytes;
    if (header->data_bytes == 0)
        return;
    for (int d = 0; d < layout->rank; d++)
        *(layout->strides[d] < 0 ? &low : &high) += layout->strides[d] * (layout->shape[d] - 1);
    low = rsti_max(low, 0);
    high = rsti_min(high, header->data_bytes);
    array_part part;
    part_of(layout, header, low, high, &part);
    bool is_first = use->low == use->high;
    use->low = is_first ? low : rsti_min(use->low, low);
    use->high = rsti_max(use->high, high);
    for (int d = 0; d < header->rank; d++) {
        use->part.begin[d] = is_first ? part.begin[d] : rsti_min(use->part.begin[d], part.begin[d]);
        use->part.end[d] = rsti_max(use->part.end[d], part.end[d]);
    }
}

static void use_whole(const job *work, size_t index, input_use *uses) {
    const npy_header *header = &work->inputs[index].header;
    add_use(
        &uses[index], header,
        &(rsti_layout){0, header->type.item_bytes, header->rank, header->shape, header->strides});
}

static void use_indices(const job *work, rst_u32 slot, input_use *uses) {
    size_t index = input_of(slot, work->n_inputs);
    if (index == SIZE_MAX)
        return;
    uses[index].holds_indices = true;
    use_whole(work, index, uses);
}

static void use_box(const job *work, const void *params, const rst_box *box, input_use *uses) {
    size_t index = input_read_by(box, work->n_inputs);
    region reach;
    reach_of(params, box, &reach);
    if (index != SIZE_MAX)
        add_use(&uses[index], &work->inputs[index].header, &reach.layout);
    for (rst_u32 k = 0; k < box->n_lookups; k++)
        use_indices(work, lookups_of(params, box)[k].slot, uses);
}

void footprint_uses(const job *work, const void *params, input_use *uses) {
    bool has_map = false;
    for (rst_u32 k = 0; k < ((const rst_header *)params)->n_work; k++) {
        const rst_record *record = rst_work(params, k);
        if (record->kind == RST_RECORD_CHECK)
            use_indices(work, ((const rst_check *)record)->slot, uses);
        for (rst_u32 i = 0; i < record_count_sources(record); i++) {
            const rst_move *source = record_source(params, record, i);
            if (source->record.kind == RST_RECORD_BOX)
                use_box(work, params, (const rst_box *)source, uses);
            else
                has_map = true;
        }
    }
    for (size_t i = 0; has_map && i < work->n_inputs; i++)
        use_whole(work, i, uses);
}

bool footprint_is_one_pass(const void *params) {
    const rst_header *header = params;
    const rst_move *first = NULL;
    for (rst_u32 k = 0; k < header->n_work; k++) {
        const rst_record *record = rst_work(params, k);
        if (record->kind == RST_RECORD_CHECK)
            continue;
        first = first ? first : (const rst_move *)record;
        if (((const rst_move *)record)->phase != first->phase)
            return false;
        for (rst_u32 i = 0; i < record_count_sources(record); i++)
            if (record_source(params, record, i)->record.kind != RST_RECORD_BOX)
                return false;
    }
    return header->workspace_bytes == 0;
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

static const char *index_data(const void *params, rst_u32 slot, char *const *loaded) {
    return slot == RST_SLOT_PARAMS ? params : loaded[slot - RST_SLOT_BUFFERS];
}

static bool passes(const void *params, const rst_check *check, char *const *loaded) {
    region r;
    start_region(&r, check->offset, 1);
    for (rst_u32 d = 0; d < check->rank; d++)
        add_axis(&r, rst_dims(&check->record)[d].extent, rst_dims(&check->record)[d].src_stride);
    const char *data = index_data(params, check->slot, loaded);
    int64_t position[RST_PARAMS_MAX_RANK] = {0};
    do {
        int64_t offset = offset_at(check->offset, position, r.strides, r.layout.rank);
        if (!rst_index_is_valid(rst_index_load(data + offset, check->index_type),
                                (check->index_type & RST_INDEX_UNSIGNED) != 0, check->length))
            return false;
    } while (advance(position, r.shape, r.layout.rank));
    return true;
}

bool footprint_indices_are_valid(const void *params, char *const *loaded) {
    for (rst_u32 k = 0; k < ((const rst_header *)params)->n_work; k++)
        if (rst_work(params, k)->kind == RST_RECORD_CHECK &&
            !passes(params, (const rst_check *)rst_work(params, k), loaded))
            return false;
    return true;
}

/* The runs of a layout, of which those that overlap or nearly touch are joined. */
static void join_runs(const rsti_layout *layout, rsti_runs *runs) {
    rsti_runs_of(layout, runs);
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

typedef struct finder {
    footprint *found;
    const void *params;
    char *const *loaded;
    size_t most_ranges;
} finder;

static bool add_runs(const finder *f, size_t index, const rsti_runs *runs, int64_t shift) {
    footprint *found = f->found;
    int64_t count = runs_count(runs);
    if ((size_t)count > f->most_ranges - found->count)
        found->resident_bytes = INT64_MAX;
    for (int64_t k = 0; k < count && !found->resident_bytes; k++) {
        byte_range *range = append(&found->ranges, &found->count, sizeof *range);
        if (!range)
            return false;
        int64_t begin = runs_offset(runs, k) + shift;
        *range = (byte_range){index, begin, begin + runs->run_bytes};
    }
    return true;
}

/* What the lookups add to the source's offset at a position. False if a guard fills it. */
static bool look_up(const finder *f, const rst_box *box, const int64_t *position, int64_t *shift) {
    for (rst_u32 k = 0; k < box->n_lookups; k++) {
        const rst_lookup *lookup = &lookups_of(f->params, box)[k];
        int64_t offset = offset_at(lookup->offset, position, rst_follow(f->params, lookup->strides),
                                   (int)box->move.rank);
        int64_t index =
            rst_fold(lookup->fold,
                     rst_index_load(index_data(f->params, lookup->slot, f->loaded) + offset,
                                    lookup->index_type),
                     (lookup->index_type & RST_INDEX_UNSIGNED) != 0, lookup->length,
                     rst_reciprocal(rst_fold_period(lookup->fold, lookup->length)));
        if (index < 0)
            return false;
        *shift += index * lookup->stride;
    }
    return true;
}

/* A gather reads all that it could reach, or else what its indices pick, if that is less. */
static bool add_box(const finder *f, size_t index, const rst_box *box) {
    region reach, each;
    rsti_runs all, picked;
    reach_of(f->params, box, &reach);
    join_runs(&reach.layout, &all);

    int rank = (int)box->move.rank;
    int64_t varied[RST_PARAMS_MAX_RANK], position[RST_PARAMS_MAX_RANK] = {0};
    double picks = 1;
    start_region(&each, box->src_offset, box->move.element_bytes);
    for (int d = 0; d < rank; d++) {
        bool varies = false;
        for (rst_u32 k = 0; k < box->n_lookups; k++)
            varies |= ((const int64_t *)rst_follow(f->params,
                                                   lookups_of(f->params, box)[k].strides))[d] != 0;
        varied[d] = varies ? reach.shape[d] : 1;
        picks *= (double)varied[d];
        add_axis(&each, varies ? 1 : reach.shape[d], reach.strides[d]);
    }
    join_runs(&each.layout, &picked);
    if (!box->n_lookups || pages_of(&all) <= picks * pages_of(&picked))
        return add_runs(f, index, &all, 0);
    do {
        int64_t shift = offset_at(0, position, reach.strides, rank);
        if (look_up(f, box, position, &shift) && !add_runs(f, index, &picked, shift))
            return false;
    } while (!f->found->resident_bytes && advance(position, varied, rank));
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

bool footprint_find(footprint *found, size_t n_inputs, const void *params, char *const *loaded,
                    int64_t limit) {
    enum { MOST_REPEATS = 8, LEAST_RANGES = 1024 };
    finder f = {found, params, loaded, (size_t)(limit / LONGEST_GAP * MOST_REPEATS + LEAST_RANGES)};
    footprint_free(found);
    for (rst_u32 k = 0; k < ((const rst_header *)params)->n_work; k++) {
        const rst_record *record = rst_work(params, k);
        for (rst_u32 i = 0; i < record_count_sources(record); i++) {
            const rst_box *box = (const rst_box *)record_source(params, record, i);
            size_t index = input_read_by(box, n_inputs);
            if (index != SIZE_MAX && !loaded[index] && !add_box(&f, index, box))
                return false;
        }
    }
    if (found->count && !found->resident_bytes)
        merge_ranges(found);
    return true;
}

void footprint_free(footprint *found) {
    free(found->ranges);
    *found = (footprint){0};
}
