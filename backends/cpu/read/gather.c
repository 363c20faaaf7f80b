/* Chooses the kernel for a box that has lookups, combines, or is ordered. */
#include "cpu/read/gather.h"

#include "cpu/write/stores.h"

enum {
    MAX_SHARED_OFFSETS = 1 << 16,
    MAX_TABLE_WIDTH = 16,
    MIN_TABLE_COLUMNS = 32, /* for a table that serves only one row */
    MAX_JOINED_COLUMNS = 64,
    MIN_WIDE_ROWS = 64,   /* which repay a table that is made one offset at a time */
    MIN_JOINED_ROWS = 64, /* below which making a table for many does not pay */
    STRIP_BYTES = 256,
    STRIP_COLUMNS = 64,
    MIN_STRIDED_COLUMNS = 8,
    /* Costs, in job.h's bytes, of a position in a list, an element from a table, and a miss. */
    LIST_COST = 24,
    TABLE_COST = 8,
    MISS_COST = 64,
    OWNER_COST = 96 /* the bytes of each row that repay one more thread's reading every index */
};

unsigned rsti_lookups_along(const rst_header *params, const rst_box *box, int first, int end) {
    const rst_lookup *lookups = rst_follow(params, box->lookups);
    unsigned along = 0;
    for (uint32_t k = 0; k < box->n_lookups; k++)
        for (int d = first; d < end; d++)
            along |= (unsigned)(((const rst_i64 *)rst_follow(params, lookups[k].strides))[d] != 0)
                     << k;
    return along;
}

int64_t rsti_source_pitch(const rst_header *params, const rst_box *box, int dim) {
    const rst_lookup *lookups = rst_follow(params, box->lookups);
    int64_t pitch = rsti_cpu_abs(rst_dims(&box->move.record)[dim].src_stride);
    for (unsigned left = rsti_lookups_along(params, box, dim, dim + 1); left; left &= left - 1) {
        const rst_lookup *lookup = &lookups[__builtin_ctz(left)];
        /* Indices that are transposed are as slow to read as such elements. */
        const rst_i64 *spacings = rst_follow(params, lookup->strides);
        int64_t stride = rsti_cpu_abs(lookup->stride);
        for (uint32_t d = 0; rsti_cpu_abs(spacings[dim]) >= RSTI_LINE_BYTES && d < box->move.rank;
             d++)
            if (spacings[d] && rsti_cpu_abs(spacings[d]) < RSTI_LINE_BYTES)
                stride = rsti_cpu_max(stride, rsti_cpu_abs(spacings[dim]));
        if (lookup->side == RST_SIDE_SOURCE && (!pitch || stride < pitch))
            pitch = stride;
    }
    return pitch;
}

/* The last dimension, or the one before it if that one only makes the elements wider. */
static int column_of(const rst_header *params, const rst_box *box, int64_t *unit_bytes) {
    int last = (int)box->move.rank - 1;
    *unit_bytes = box->move.element_bytes;
    const rst_dim *dims = rst_dims(&box->move.record);
    if (last >= 0 && dims[last].src_stride == *unit_bytes && dims[last].dst_stride == *unit_bytes &&
        !rsti_lookups_along(params, box, last, last + 1))
        *unit_bytes *= dims[last--].extent;
    return last;
}

bool rsti_box_transposes(const rst_header *params, const rst_box *box) {
    int64_t unit_bytes;
    int column = column_of(params, box, &unit_bytes);
    if (column < 1 || rsti_source_pitch(params, box, column) < RSTI_LINE_BYTES)
        return false;
    for (int d = 0; d < column; d++)
        if ((uint64_t)rsti_source_pitch(params, box, d) - 1 < RSTI_LINE_BYTES - 1)
            return true;
    return false;
}

unsigned rsti_job_lookups_along(const rsti_walk_job *job, int first, int end) {
    unsigned along = 0;
    for (uint32_t k = 0; k < job->box.n_lookups; k++)
        for (int d = first; d < end; d++)
            along |= (unsigned)(job->index_strides[k][d] != 0) << k;
    return along;
}

/* Offsets from `low` to `low + bytes`. */
typedef struct reach {
    int64_t low, bytes;
} reach;

static void extend(reach *reach, int64_t count, int64_t stride) {
    int64_t bytes = count > 1 ? rsti_cpu_cost(count - 1, rsti_cpu_abs(stride)) : 0;
    reach->low -= stride < 0 ? bytes : 0;
    reach->bytes += bytes;
}

static reach reach_of(const rsti_walk_job *job, unsigned side, unsigned lookups) {
    reach reach = {0, job->unit_bytes};
    for (uint32_t k = 0; k < job->box.n_lookups; k++) {
        const rst_lookup *lookup = &job->lookups[k];
        if (lookups >> k & 1 && lookup->side == side)
            extend(&reach, lookup->length, lookup->stride);
    }
    return reach;
}

static unsigned lookups_on(const rsti_walk_job *job, unsigned side) {
    unsigned on = 0;
    for (uint32_t k = 0; k < job->box.n_lookups; k++)
        on |= (unsigned)(job->lookups[k].side == side) << k;
    return on;
}

/* Gives the columns of a strip for a scatter that transposes either side, and otherwise 0. */
static int64_t choose_strip(const rsti_walk_job *job, int64_t cache_bytes) {
    const rst_move *move = &job->box.move;
    const rst_dim *row = &job->dims[job->row];
    int64_t strip = rsti_cpu_min(STRIP_COLUMNS, STRIP_BYTES / job->unit_bytes);
    if (job->is_reader || job->unit_bytes > move->element_bytes || row->extent < 2 * strip ||
        move->count * move->element_bytes < cache_bytes / 4 ||
        (move->flags & RST_MOVE_ORDERED && !(row->flags & RST_DIM_DISTINCT)))
        return 0;
    /* All that the indices reach in each of its columns has to stay in the cache. */
    const int64_t reached = reach_of(job, RST_SIDE_DESTINATION, ~0U).bytes;
    if (reached > job->unit_bytes && reached <= rsti_cpu_abs(row->dst_stride))
        return rsti_cpu_min(strip, rsti_cpu_max(cache_bytes / 2 / reached, RSTI_STREAMS));
    return rsti_box_transposes(job->params, (const rst_box *)job->record) ? strip : 0;
}

/* Holes are filled after a gather of single elements, with one value. */
static bool choose_fill(rsti_walk_job *job) {
    int64_t bytes = job->box.move.element_bytes;
    for (uint32_t k = 0; k < job->box.n_lookups; k++) {
        const rst_lookup *lookup = &job->lookups[k];
        if (lookup->fold != RST_FOLD_GUARD)
            continue;
        if (lookup->side != RST_SIDE_SOURCE || job->table_side != RST_SIDE_SOURCE ||
            job->unit_bytes != bytes)
            return false;
        job->fill = job->fill ? job->fill : lookup->fill;
        if (memcmp(rst_follow(job->params, job->fill), rst_follow(job->params, lookup->fill),
                   (size_t)bytes) != 0)
            return false;
    }
    return true;
}

/* Whether the side without a table runs on from one row into the next. */
static bool can_join_rows(const rsti_walk_job *job, int dim) {
    const rst_dim *row = &job->dims[dim];
    if (dim == 0 || !job->even_rows || row->extent > MAX_JOINED_COLUMNS ||
        row[-1].extent < (job->same_rows ? MIN_JOINED_ROWS : 2))
        return false;
    if (job->table_side == RST_SIDE_SOURCE)
        return row[-1].dst_stride == row->extent * row->dst_stride;
    return row[-1].src_stride % row->extent == 0 &&
           row[-1].src_stride / row->extent == row->src_stride;
}

/* Whether a table can serve dimension `dim`, and for which side and lookups. */
static bool suits_table(rsti_walk_job *job, int dim) {
    const rst_move *move = &job->box.move;
    unsigned along = rsti_job_lookups_along(job, dim, dim + 1),
             reading = lookups_on(job, RST_SIDE_SOURCE);
    job->table_side = along & ~reading ? RST_SIDE_DESTINATION : RST_SIDE_SOURCE;
    job->same_rows = dim > 0 && !(along & rsti_job_lookups_along(job, 0, dim));
    job->in_row = along;
    if (job->unit_bytes > MAX_TABLE_WIDTH || !choose_fill(job))
        return false;
    if (job->table_side == RST_SIDE_DESTINATION)
        return !(along & reading) && !job->mover.swap_bytes &&
               (move->combine == RST_COMBINE_SET || job->unit_bytes == move->element_bytes);
    return job->mover.operation == RSTI_CPU_COPY && !(move->flags & RST_MOVE_ORDERED) &&
           job->dims[dim].dst_stride == job->unit_bytes;
}

static bool can_read_indices(const rsti_walk_job *job, int dim) {
    if (job->table_side != RST_SIDE_SOURCE || job->joins_rows || job->in_row & (job->in_row - 1) ||
        job->dims[dim].src_stride != 0)
        return false;
    const rst_lookup *lookup = &job->lookups[__builtin_ctz(job->in_row)];
    unsigned bytes = lookup->index_type & RST_INDEX_SIZE;
    /* The axis is shorter than 2^31, so only a negative byte could pass for an unsigned index. */
    return lookup->stride == job->unit_bytes && rsti_cpu_index_strides(job, lookup)[dim] == bytes &&
           !(lookup->index_type & RST_INDEX_SWAPPED) && lookup->index_type != 1 &&
           job->mover.kernels->reads_indices(job->unit_bytes, bytes);
}

/* Tries to move dimension `dim` through tables of 32-bit offsets, and divides the job if so. */
static bool choose_table(rsti_walk_job *job, int threads, int dim, int64_t cache_bytes) {
    const rst_move *move = &job->box.move;
    const rst_dim *row = &job->dims[dim];
    if (!suits_table(job, dim))
        return false;
    bool gathers = job->table_side == RST_SIDE_SOURCE;
    if (!job->in_row)
        return false;
    job->even_rows = dim > 0 && !(rsti_job_lookups_along(job, dim - 1, dim) & ~job->in_row);
    job->joins_rows = can_join_rows(job, dim);
    bool shared =
        job->same_rows && row->extent <= MAX_SHARED_OFFSETS && (!job->joins_rows || job->guarded);
    if (!shared && job->guarded) {
        job->in_row = lookups_on(job, RST_SIDE_SOURCE);
        job->same_rows = false;
    }

    reach reach = reach_of(job, job->table_side, job->in_row);
    extend(&reach, row->extent, gathers ? row->src_stride : row->dst_stride);
    struct reach joined = reach;
    if (job->joins_rows)
        extend(&joined, RSTI_CPU_SHORT_TABLE / row->extent,
               gathers ? row[-1].src_stride : row[-1].dst_stride);
    if (joined.bytes > INT32_MAX ||
        (!shared && !job->joins_rows && row->extent < MIN_TABLE_COLUMNS))
        return false;

    /* Reading a later row in order pays if most of its lines are wanted, and a few rows fit. */
    if (dim > 0 && reach.bytes <= cache_bytes / 4 && reach.bytes / RSTI_LINE_BYTES <= row->extent) {
        job->fetch_offset = reach.low;
        job->fetch_bytes = reach.bytes;
    }
    bool misses = reach.bytes > cache_bytes;
    *(gathers ? &job->fetch_source : &job->fetch_destination) = misses;
    int64_t units = move->count / (job->unit_bytes / move->element_bytes);
    job->base.cost = rsti_cpu_cost(units, job->unit_bytes + (misses ? MISS_COST : TABLE_COST));
    job->tabled = true;
    if (job->base.store_kind)
        job->base.store_kind = gathers ? rsti_store_kind(RSTI_WRITER_TABLES, 1, 1) : 0;
    job->reads_indices = !shared && can_read_indices(job, dim);
    if (shared)
        job->kernel = gathers ? "gather within rows" : "scatter within rows";
    else
        job->kernel = gathers ? "gather of elements" : "scatter of elements";
    job->base.run = shared ? rsti_cpu_run_lists : rsti_cpu_run_tables;
    job->row = shared ? dim : -1;
    if (shared && row->extent > RSTI_CPU_SHORT_TABLE)
        job->base.scratch_bytes = 2 * (size_t)row->extent * sizeof(int32_t);
    rsti_divide_walk(job, threads, shared ? dim : dim + 1, dim + 1, 1);
    return true;
}

/* Tries one table for several short dimensions, where their lookups change along no other. */
static bool choose_wide_table(rsti_walk_job *job, int threads, int last, int64_t cache_bytes) {
    const rst_move *move = &job->box.move;
    if (job->mover.operation != RSTI_CPU_COPY || move->flags & RST_MOVE_ORDERED || job->guarded ||
        job->unit_bytes > MAX_TABLE_WIDTH || lookups_on(job, RST_SIDE_DESTINATION) ||
        job->dims[last].extent >= MIN_TABLE_COLUMNS)
        return false;
    const int64_t units = move->count / (job->unit_bytes / move->element_bytes);
    int row = -1;
    int64_t columns = 1;
    reach strided = {0, 0};
    for (int d = last; d > 0 && job->dims[d].dst_stride == columns * job->unit_bytes; d--) {
        columns = rsti_cpu_cost(columns, job->dims[d].extent);
        extend(&strided, job->dims[d].extent, job->dims[d].src_stride);
        const unsigned along = rsti_job_lookups_along(job, d, last + 1);
        if (columns > rsti_cpu_min(MAX_SHARED_OFFSETS, units / MIN_WIDE_ROWS) ||
            strided.bytes + reach_of(job, RST_SIDE_SOURCE, along).bytes >
                rsti_cpu_min(cache_bytes, INT32_MAX))
            break;
        if (d < last && !(along & rsti_job_lookups_along(job, 0, d)) &&
            (row < 0 || columns <= RSTI_CPU_SHORT_TABLE)) {
            row = d;
            job->table_columns = columns;
        }
    }
    if (row < 0)
        return false;
    job->row = row;
    job->in_row = rsti_job_lookups_along(job, row, last + 1);
    job->table_rank = last + 1 - row;
    job->table_side = RST_SIDE_SOURCE;
    job->tabled = true;
    job->kernel = "gather within several rows";
    job->base.run = rsti_cpu_run_lists;
    job->base.cost = rsti_cpu_cost(units, job->unit_bytes + TABLE_COST);
    job->base.store_kind = job->base.store_kind ? rsti_store_kind(RSTI_WRITER_TABLES, 1, 1) : 0;
    if (job->table_columns > RSTI_CPU_SHORT_TABLE)
        job->base.scratch_bytes = 2 * (size_t)job->table_columns * sizeof(int32_t);
    rsti_divide_walk(job, threads, row, row, 1);
    return true;
}

static const char *name_lists(const rsti_walk_job *job) {
    bool rows = job->row >= 0;
    if (lookups_on(job, RST_SIDE_DESTINATION))
        return rows ? "scatter of rows" : "scatter from a list";
    if (lookups_on(job, RST_SIDE_SOURCE))
        return rows ? "gather of rows" : "gather from a list";
    return rows ? "update of rows" : "update from a list";
}

static void choose_lists(rsti_walk_job *job, int threads, int64_t cache_bytes) {
    const rst_move *move = &job->box.move;
    int rank = (int)move->rank;
    const rst_dim *row = job->row >= 0 ? &job->dims[job->row] : NULL;
    int64_t columns = row ? row->extent : 1;
    int64_t position_bytes = rsti_cpu_cost(columns, move->element_bytes);
    job->base.run = rsti_cpu_run_lists;
    job->kernel = name_lists(job);
    job->in_row = 0;
    job->strip = row ? choose_strip(job, cache_bytes) : 0;
    job->fetch_source = reach_of(job, RST_SIDE_SOURCE, ~0U).bytes > cache_bytes;
    job->fetch_destination = reach_of(job, RST_SIDE_DESTINATION, ~0U).bytes > cache_bytes;
    int64_t moving = position_bytes + (job->fetch_source || job->fetch_destination ? MISS_COST : 0);
    job->base.cost = rsti_cpu_cost(move->count / columns, moving + LIST_COST);

    /* A row has one owner, so rows that overlap at all must start at the same place. */
    bool may_own = !row || row->flags & RST_DIM_DISTINCT;
    int owners = may_own ? (int)rsti_cpu_min(position_bytes / OWNER_COST, threads) : 1;
    rsti_divide_walk(job, threads, row ? rank - 1 : rank, job->strip ? rank - 1 : rank, owners);
    /* An owner skips through the source, which hides its order from the processor. */
    job->fetch_source |= job->division.by == RSTI_CPU_BY_OWNER;
}

static bool is_short_list(const rsti_walk_job *job, int last) {
    return last == 0 && job->box.n_lookups == 1 && !job->guarded &&
           job->dims->extent <= RSTI_CPU_SHORT_LIST && job->base.tasks == 1 && !job->strip &&
           !job->base.store_kind && job->row != 0;
}

void rsti_choose_gather(rsti_walk_job *job, int threads, int64_t cache_bytes) {
    const rst_box *box = &job->box;
    int last = (int)box->move.rank - 1;
    for (uint32_t k = 0; k < box->n_lookups; k++)
        job->guarded |= job->lookups[k].fold == RST_FOLD_GUARD;
    job->unit_bytes = box->move.element_bytes;
    job->row = -1;
    if (last >= 0 && !rsti_job_lookups_along(job, last, last + 1)) {
        const rst_dim *row = &job->dims[last];
        bool dense = row->src_stride == job->unit_bytes && row->dst_stride == job->unit_bytes;
        if (dense || row->extent >= MIN_STRIDED_COLUMNS)
            job->row = last;
        if (dense) {
            job->unit_bytes *= row->extent;
            last--;
        }
    }
    if (last >= 0 &&
        (rsti_choose_translation(job, threads) || choose_table(job, threads, last, cache_bytes) ||
         choose_wide_table(job, threads, last, cache_bytes)))
        return;
    choose_lists(job, threads, cache_bytes);
    if (is_short_list(job, last))
        job->base.run = rsti_cpu_run_short_list;
}

static int64_t estimate(const rsti_cpu_request *request, const rst_record *record) {
    const rst_box *box = (const rst_box *)record;
    if (rsti_is_plain_box(record))
        return RSTI_DECLINED;
    int64_t unit_bytes, bytes = rsti_cpu_cost(box->move.count, box->move.element_bytes);
    column_of(request->params, box, &unit_bytes);
    int64_t each = rsti_box_transposes(request->params, box) ? MISS_COST / 2 : TABLE_COST;
    return bytes + (unit_bytes < STRIP_BYTES ? rsti_cpu_cost(bytes / unit_bytes, each) : 0);
}

static rsti_cpu_job *plan(const rsti_cpu_request *request) {
    rsti_walk_job *job = rsti_new_walk_job(request, request->records[0]);
    if (!job)
        return NULL;
    job->box = *(const rst_box *)job->record;
    job->lookups = rst_follow(job->params, job->box.lookups);
    for (uint32_t k = 0; k < job->box.n_lookups; k++)
        job->index_strides[k] = rst_follow(job->params, job->lookups[k].strides);
    rsti_choose_gather(job, request->resources->threads, request->resources->l2_bytes);
    return &job->base;
}

const rsti_cpu_strategy rsti_gather_strategy = {1 << RST_RECORD_BOX, false, estimate, plan};
