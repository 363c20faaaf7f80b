/* Chooses the kernel for a box that has lookups, combines, or is ordered. */
#include "cpu/indexed/box.h"

enum {
    USUAL_L2_BYTES = 512 << 10,
    MOST_SHARED_OFFSETS = 1 << 16,
    LEAST_TABLE_COLUMNS = 32, /* for a table that serves only one row */
    LEAST_STRIDED_COLUMNS = 8,
    /* Costs, in pool.h's bytes, of a position in a list, an element from a table, and a miss. */
    LIST_COST = 24,
    TABLE_COST = 8,
    MISS_COST = 64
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

/* Tries to gather dimension `dim` through tables of 32-bit offsets, and divides the job if so. */
static bool choose_table(rsti_cpu_job *job, int threads, int dim, int64_t cache_bytes) {
    const rst_box *box = (const rst_box *)job->record;
    const rst_dim *columns = &rst_dims(job->record)[dim];
    int64_t unit = job->unit_bytes;
    unsigned in_row = lookups_along(job, dim, dim + 1);
    if (!in_row || box->move.combine != RST_COMBINE_SET || box->move.flags & RST_MOVE_ORDERED ||
        job->guarded || unit > 16 || unit & (unit - 1) || columns->dst_stride != unit)
        return false;
    for (uint32_t k = 0; k < box->n_lookups; k++)
        if (in_row >> k & 1 && rsti_cpu_lookups(job)[k].side != RST_SIDE_SOURCE)
            return false;
    reach row = reach_of(job, RST_SIDE_SOURCE, in_row);
    extend(&row, columns->extent, columns->src_stride);
    bool shared =
        dim > 0 && !(in_row & lookups_along(job, 0, dim)) && columns->extent <= MOST_SHARED_OFFSETS;
    if (row.bytes > INT32_MAX || (!shared && columns->extent < LEAST_TABLE_COLUMNS))
        return false;

    job->in_row = in_row;
    /* Reading the next row in order pays if most of its lines are wanted, and two rows fit. */
    if (dim > 0 && row.bytes <= cache_bytes / 4 && row.bytes / RSTI_CPU_LINE <= columns->extent) {
        job->fetch_offset = row.low;
        job->fetch_bytes = row.bytes;
    }
    int64_t units = box->move.count / (unit / box->move.element_bytes);
    job->cost = rsti_cpu_cost(units, unit + (row.bytes > cache_bytes ? MISS_COST : TABLE_COST));
    job->kernel = shared ? "gather within rows" : "gather of elements";
    job->run = shared ? rsti_cpu_run_lists : rsti_cpu_run_tables;
    job->row = shared ? dim : -1;
    if (shared && columns->extent > RSTI_CPU_SHORT_TABLE)
        job->scratch_bytes = (size_t)columns->extent * sizeof(int32_t);
    rsti_cpu_job_divide(job, threads, shared ? dim : dim + 1, dim + 1, 1);
    return true;
}

static const char *name_lists(const rsti_cpu_job *job) {
    bool gathers = false, scatters = false, rows = job->row >= 0;
    for (uint32_t k = 0; k < ((const rst_box *)job->record)->n_lookups; k++)
        *(rsti_cpu_lookups(job)[k].side == RST_SIDE_SOURCE ? &gathers : &scatters) = true;
    if (scatters)
        return rows ? "scatter of rows" : "scatter from a list";
    if (gathers)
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
    job->fetch_source = reach_of(job, RST_SIDE_SOURCE, ~0U).bytes > cache_bytes;
    job->fetch_destination = reach_of(job, RST_SIDE_DESTINATION, ~0U).bytes > cache_bytes;
    int64_t moving = position_bytes + (job->fetch_source || job->fetch_destination ? MISS_COST : 0);
    job->cost = rsti_cpu_cost(move->count / columns, moving + LIST_COST);

    /* A row has one owner, so rows that overlap at all must start at the same place. */
    bool may_own = !row || row->flags & RST_DIM_DISTINCT;
    int owners = may_own ? (int)rsti_cpu_min(moving / LIST_COST, threads) : 1;
    rsti_cpu_job_divide(job, threads, row ? rank - 1 : rank, rank, owners);
    /* An owner skips through the source, which hides its order from the processor. */
    job->fetch_source |= job->division.by == RSTI_CPU_BY_OWNER;
}

void rsti_cpu_box_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine) {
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
    if (last < 0 || !choose_table(job, machine->threads, last, cache_bytes))
        choose_lists(job, machine->threads, cache_bytes);
}
