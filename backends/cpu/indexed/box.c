/* Chooses the kernel for a box that has lookups, combines, or is ordered. */
#include "cpu/indexed/box.h"

enum {
    USUAL_L2_BYTES = 512 << 10,
    MOST_SHARED_OFFSETS = 1 << 16,
    MOST_TABLE_WIDTH = 16,
    LEAST_TABLE_COLUMNS = 32, /* for a table that serves only one row */
    MOST_JOINED_COLUMNS = 64,
    LEAST_JOINED_ROWS = 64, /* below which making a table for many does not pay */
    STRIP_BYTES = 256,
    LEAST_BLOCK_BYTES = 2048,
    LONG_ROW_BYTES = 256, /* as quick from a list as in a block */
    LEAST_STRIDED_COLUMNS = 8,
    /* Costs, in pool.h's bytes, of a position in a list, an element from a table, and a miss. */
    LIST_COST = 24,
    TABLE_COST = 8,
    MISS_COST = 64,
    OWNER_COST = 96 /* the bytes of each row that repay one more thread's reading every index */
};

/* A bit for each lookup that changes along any of the dimensions first..end-1. */
static unsigned lookups_along(const rsti_cpu_job *job, int first, int end) {
    unsigned along = 0;
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++)
        for (int d = first; d < end; d++)
            if (rsti_cpu_index_strides(job, &rsti_cpu_lookups(job)[k])[d] != 0)
                along |= 1U << k;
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

static reach reach_of(const rsti_cpu_job *job, unsigned side, unsigned lookups) {
    reach reach = {0, job->unit_bytes};
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++) {
        const rst_lookup *lookup = &rsti_cpu_lookups(job)[k];
        if (lookups >> k & 1 && lookup->side == side)
            extend(&reach, lookup->length, lookup->stride);
    }
    return reach;
}

static unsigned lookups_on(const rsti_cpu_job *job, unsigned side) {
    unsigned on = 0;
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++)
        on |= (unsigned)(rsti_cpu_lookups(job)[k].side == side) << k;
    return on;
}

/* The least distance in the source that a step along a dimension makes, apart from none. */
static int64_t source_pitch(const rsti_cpu_job *job, int dim) {
    int64_t pitch = rsti_cpu_abs(rst_dims(job->record)[dim].src_stride);
    unsigned along = lookups_along(job, dim, dim + 1) & lookups_on(job, RST_SIDE_SOURCE);
    for (; along; along &= along - 1) {
        int64_t stride = rsti_cpu_abs(rsti_cpu_lookups(job)[__builtin_ctz(along)].stride);
        pitch = pitch ? rsti_cpu_min(pitch, stride) : stride;
    }
    return pitch;
}

/* A gather that transposes reads a line for each element of a row, and the rest of that line in
 * later rows. Gives the columns of a strip for it, and otherwise 0. */
static int64_t choose_strip(const rsti_cpu_job *job, int dim, int64_t cache_bytes) {
    const rst_move *move = (const rst_move *)job->record;
    const rst_dim *row = &rst_dims(job->record)[dim];
    int64_t strip = rsti_cpu_min(RSTI_CPU_STRIP_COLUMNS, STRIP_BYTES / job->unit_bytes);
    /* Rows at random places come back to any line of the strip's source, so all must be cached. */
    while (dim > 0 && strip * job->unit_bytes > RSTI_CPU_LINE && strip % 2 == 0 &&
           reach_of(job, RST_SIDE_SOURCE, lookups_along(job, dim - 1, dim)).bytes >
               cache_bytes / 2 / strip)
        strip /= 2;
    if (dim == 0 || strip == 0 || row->extent < 2 * strip ||
        move->count * move->element_bytes < cache_bytes / 4 ||
        (move->flags & RST_MOVE_ORDERED && !(row->flags & RST_DIM_DISTINCT)) ||
        source_pitch(job, dim) < RSTI_CPU_LINE)
        return 0;
    for (int d = 0; d < dim; d++)
        if (source_pitch(job, d) > 0 && source_pitch(job, d) < RSTI_CPU_LINE)
            return strip;
    return 0;
}

/* Holes are filled after a gather of single elements, with one value. */
static bool choose_fill(rsti_cpu_job *job) {
    int64_t bytes = ((const rst_move *)job->record)->element_bytes;
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++) {
        const rst_lookup *lookup = &rsti_cpu_lookups(job)[k];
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
static bool can_join_rows(const rsti_cpu_job *job, int dim) {
    const rst_dim *row = &rst_dims(job->record)[dim];
    if (dim == 0 || !job->even_rows || row->extent > MOST_JOINED_COLUMNS ||
        row[-1].extent < (job->same_rows ? LEAST_JOINED_ROWS : 2))
        return false;
    if (job->table_side == RST_SIDE_SOURCE)
        return row[-1].dst_stride == row->extent * row->dst_stride;
    return row[-1].src_stride % row->extent == 0 &&
           row[-1].src_stride / row->extent == row->src_stride;
}

/* Whether a table can serve dimension `dim`, and for which side and lookups. */
static bool suits_table(rsti_cpu_job *job, int dim) {
    const rst_move *move = (const rst_move *)job->record;
    unsigned along = lookups_along(job, dim, dim + 1), reading = lookups_on(job, RST_SIDE_SOURCE);
    job->table_side = along & ~reading ? RST_SIDE_DESTINATION : RST_SIDE_SOURCE;
    job->same_rows = dim > 0 && !(along & lookups_along(job, 0, dim));
    job->in_row = along;
    if (job->unit_bytes > MOST_TABLE_WIDTH || !choose_fill(job))
        return false;
    if (job->table_side == RST_SIDE_DESTINATION)
        return !(along & reading) && !job->mover.swap_bytes &&
               (move->combine == RST_COMBINE_SET || job->unit_bytes == move->element_bytes);
    return move->combine == RST_COMBINE_SET && !(move->flags & RST_MOVE_ORDERED) &&
           rst_dims(job->record)[dim].dst_stride == job->unit_bytes;
}

static bool can_read_indices(const rsti_cpu_job *job, int dim) {
    if (job->table_side != RST_SIDE_SOURCE || job->joins_rows || job->in_row & (job->in_row - 1) ||
        rst_dims(job->record)[dim].src_stride != 0)
        return false;
    const rst_lookup *lookup = &rsti_cpu_lookups(job)[__builtin_ctz(job->in_row)];
    unsigned bytes = lookup->index_type & RST_INDEX_SIZE;
    /* The axis is shorter than 2^31, so only a negative byte could pass for an unsigned index. */
    return lookup->stride == job->unit_bytes && rsti_cpu_index_strides(job, lookup)[dim] == bytes &&
           !(lookup->index_type & RST_INDEX_SWAPPED) && lookup->index_type != 1 &&
           job->mover.loops->reads_indices(job->unit_bytes, bytes);
}

/* Tries to move dimension `dim` through tables of 32-bit offsets, and divides the job if so. */
static bool choose_table(rsti_cpu_job *job, int threads, int dim, int64_t cache_bytes) {
    const rst_move *move = (const rst_move *)job->record;
    const rst_dim *row = &rst_dims(job->record)[dim];
    if (!suits_table(job, dim))
        return false;
    bool gathers = job->table_side == RST_SIDE_SOURCE;
    job->strip = gathers && job->same_rows ? choose_strip(job, dim, cache_bytes) : 0;
    if (!job->in_row && !job->strip)
        return false;
    job->even_rows = dim > 0 && !(lookups_along(job, dim - 1, dim) & ~job->in_row);
    job->joins_rows = !job->strip && can_join_rows(job, dim);
    bool shared = job->same_rows && (job->strip || row->extent <= MOST_SHARED_OFFSETS) &&
                  (!job->joins_rows || job->guarded);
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
        (!shared && !job->joins_rows && row->extent < LEAST_TABLE_COLUMNS))
        return false;

    /* Reading a later row in order pays if most of its lines are wanted, and a few rows fit. */
    if (dim > 0 && !job->strip && reach.bytes <= cache_bytes / 4 &&
        reach.bytes / RSTI_CPU_LINE <= row->extent) {
        job->fetch_offset = reach.low;
        job->fetch_bytes = reach.bytes;
    }
    bool misses = reach.bytes > cache_bytes && !job->strip;
    *(gathers ? &job->fetch_source : &job->fetch_destination) = misses;
    int64_t units = move->count / (job->unit_bytes / move->element_bytes);
    job->cost = rsti_cpu_cost(units, job->unit_bytes + (misses ? MISS_COST : TABLE_COST));
    job->tabled = true;
    job->reads_indices = !shared && can_read_indices(job, dim);
    if (shared)
        job->kernel = gathers ? "gather within rows" : "scatter within rows";
    else
        job->kernel = gathers ? "gather of elements" : "scatter of elements";
    job->run = shared ? rsti_cpu_run_lists : rsti_cpu_run_tables;
    job->row = shared ? dim : -1;
    if (job->strip)
        job->scratch_bytes = RSTI_CPU_TILE_BYTES;
    else if (shared && row->extent > RSTI_CPU_SHORT_TABLE)
        job->scratch_bytes = 2 * (size_t)row->extent * sizeof(int32_t);
    rsti_cpu_job_divide(job, threads, shared ? dim : dim + 1, job->strip ? dim : dim + 1, 1);
    return true;
}

static const char *name_lists(const rsti_cpu_job *job) {
    bool rows = job->row >= 0;
    if (lookups_on(job, RST_SIDE_DESTINATION))
        return rows ? "scatter of rows" : "scatter from a list";
    if (lookups_on(job, RST_SIDE_SOURCE))
        return rows ? "gather of rows" : "gather from a list";
    return rows ? "update of rows" : "update from a list";
}

static void choose_lists(rsti_cpu_job *job, int threads, int64_t cache_bytes) {
    const rst_move *move = (const rst_move *)job->record;
    int rank = (int)move->rank;
    const rst_dim *row = job->row >= 0 ? &rst_dims(job->record)[job->row] : NULL;
    int64_t columns = row ? row->extent : 1;
    int64_t position_bytes = rsti_cpu_cost(columns, move->element_bytes);
    job->run = rsti_cpu_run_lists;
    job->kernel = name_lists(job);
    job->in_row = 0;
    job->strip = row ? choose_strip(job, job->row, cache_bytes) : 0;
    job->fetch_source = reach_of(job, RST_SIDE_SOURCE, ~0U).bytes > cache_bytes;
    job->fetch_destination = reach_of(job, RST_SIDE_DESTINATION, ~0U).bytes > cache_bytes;
    int64_t moving = position_bytes + (job->fetch_source || job->fetch_destination ? MISS_COST : 0);
    job->cost = rsti_cpu_cost(move->count / columns, moving + LIST_COST);

    /* A row has one owner, so rows that overlap at all must start at the same place. */
    bool may_own = !row || row->flags & RST_DIM_DISTINCT;
    int owners = may_own ? (int)rsti_cpu_min(position_bytes / OWNER_COST, threads) : 1;
    rsti_cpu_job_divide(job, threads, row ? rank - 1 : rank, job->strip ? rank - 1 : rank, owners);
    /* An owner skips through the source, which hides its order from the processor. */
    job->fetch_source |= job->division.by == RSTI_CPU_BY_OWNER;
}

static bool is_short_list(const rsti_cpu_job *job, int last) {
    return last == 0 && ((const rst_box *)job->record)->n_lookups == 1 && !job->guarded &&
           rst_dims(job->record)->extent <= RSTI_CPU_SHORT_LIST && job->tasks == 1 && !job->strip &&
           !job->mover.stream && job->row != 0;
}

/* The first dimension of the blocks, if the box is best gathered in those; otherwise -1. */
static int find_blocks(const rsti_cpu_job *job) {
    const rst_move *move = (const rst_move *)job->record;
    if (move->combine != RST_COMBINE_SET || move->flags & RST_MOVE_ORDERED || job->guarded ||
        job->unit_bytes >= LONG_ROW_BYTES || lookups_on(job, RST_SIDE_DESTINATION))
        return -1;
    int first = (int)move->rank;
    int64_t bytes = move->element_bytes, pitch = INT64_MAX;
    for (; first > 0 && !lookups_along(job, first - 1, first); first--) {
        bytes = rsti_cpu_cost(bytes, rst_dims(job->record)[first - 1].extent);
        pitch = rsti_cpu_min(pitch, source_pitch(job, first - 1));
    }
    /* Blocks that share the source's lines are better taken in strips. */
    return bytes >= LEAST_BLOCK_BYTES && (pitch < RSTI_CPU_LINE || first == 0) ? first : -1;
}

rst_status rsti_cpu_box_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine) {
    const rst_box *box = (const rst_box *)job->record;
    int64_t cache_bytes = machine->l2_bytes ? machine->l2_bytes : USUAL_L2_BYTES;
    int last = (int)box->move.rank - 1;
    for (uint32_t k = 0; k < box->n_lookups; k++)
        job->guarded |= rsti_cpu_lookups(job)[k].fold == RST_FOLD_GUARD;
    job->unit_bytes = box->move.element_bytes;
    job->row = -1;
    if (last >= 0 && !lookups_along(job, last, last + 1)) {
        const rst_dim *row = &rst_dims(job->record)[last];
        bool dense = row->src_stride == job->unit_bytes && row->dst_stride == job->unit_bytes;
        if (dense || row->extent >= LEAST_STRIDED_COLUMNS)
            job->row = last;
        if (dense) {
            job->unit_bytes *= row->extent;
            last--;
        }
    }
    int first = find_blocks(job);
    if (first >= 0)
        return rsti_cpu_blocks_prepare(job, machine, first);
    if (last >= 0 && choose_table(job, machine->threads, last, cache_bytes))
        return RST_OK;
    choose_lists(job, machine->threads, cache_bytes);
    if (is_short_list(job, last))
        job->run = rsti_cpu_run_short_list;
    return RST_OK;
}
