/* What the jobs that walk share: above all, how they are divided among threads. */
#include "cpu/block/walk_job.h"

#include "cpu/write/stores.h"

#include <stdio.h>

enum {
    TASKS_PER_THREAD = 256, /* more would not even out the finish any better */
    /* Threads that write to narrower pieces of the same rows fetch one another's cache lines. */
    MIN_PIECE_BYTES = 1024,
    STRIPE_TURNS = 16 /* how often each owner's turn comes, so that clustered indices are shared */
};

static void set_tasks(rsti_cpu_division *division, rsti_cpu_divider by, int64_t units,
                      int64_t wanted) {
    division->by = by;
    division->units = units;
    division->step = (units - 1) / wanted + 1;
    division->tasks = (units - 1) / division->step + 1;
}

/* How many pieces a dimension can be cut into. */
static int64_t pieces_of(const rst_dim *dim, bool is_last, int64_t element_bytes) {
    int64_t stride = rsti_cpu_abs(dim->dst_stride);
    if (stride == 0 && is_last)
        stride = element_bytes;
    if (stride == 0 || stride >= MIN_PIECE_BYTES)
        return dim->extent;
    return rsti_cpu_max(1, rsti_cpu_cost(dim->extent, stride) / MIN_PIECE_BYTES);
}

/* Positions that share a destination must stay with one thread. */
static void divide_ordered(rsti_walk_job *job, int threads, int64_t wanted, int whole_from,
                           int max_owners) {
    const rst_move *move = &job->box.move;
    const rst_dim *dims = job->dims;
    rsti_cpu_division *division = &job->division;
    int64_t best = 1;
    for (int d = 0; d < whole_from && best < threads; d++) {
        int64_t pieces = pieces_of(&dims[d], d + 1 == (int)move->rank, move->element_bytes);
        if (dims[d].flags & RST_DIM_DISTINCT && pieces > best) {
            best = pieces;
            division->dim = d;
        }
    }
    int64_t span = rsti_cpu_cost(move->dst_places, move->dst_grain);
    int64_t owners = rsti_cpu_min(rsti_cpu_min(threads, max_owners), RSTI_CPU_STRIPES);
    owners =
        rsti_cpu_min(owners, rsti_cpu_min(wanted, span / (RSTI_CPU_STRIPES * RSTI_LINE_BYTES)));
    /* Whole rows stream better than pieces of them. */
    bool cuts_rows = best > 1 && division->dim >= division->rank;
    if (owners > best || (cuts_rows && owners >= threads)) {
        int64_t stripe = rsti_cpu_max(span / (RSTI_CPU_STRIPES * STRIPE_TURNS), RSTI_LINE_BYTES);
        division->stripe_bits = 63 - __builtin_clzll((uint64_t)stripe);
        set_tasks(division, RSTI_CPU_BY_OWNER, RSTI_CPU_STRIPES, owners);
    } else if (best > 1) {
        /* Each piece of an inner dimension makes its own pass over the outer ones. */
        wanted = rsti_cpu_min(division->dim == 0 ? wanted : rsti_cpu_min(wanted, threads), best);
        set_tasks(division, RSTI_CPU_BY_DIM, dims[division->dim].extent, wanted);
    }
}

static void divide(rsti_walk_job *job, int threads, int64_t wanted, int whole_from,
                   int max_owners) {
    rsti_cpu_division *division = &job->division;
    int64_t positions = division->positions;
    if (job->box.move.flags & RST_MOVE_ORDERED) {
        divide_ordered(job, threads, wanted, whole_from, max_owners);
    } else if (division->rank < whole_from && positions < 4 * threads && positions < wanted) {
        division->dim = division->rank;
        set_tasks(division, RSTI_CPU_BY_DIM, job->dims[division->dim].extent, wanted / positions);
    } else {
        set_tasks(division, RSTI_CPU_BY_POSITION, positions, wanted);
    }
}

void rsti_divide_walk(rsti_walk_job *job, int threads, int rank, int whole_from, int max_owners) {
    const rst_dim *dims = job->dims;
    rsti_cpu_division *division = &job->division;
    int64_t positions = 1;
    for (int d = 0; d < rank; d++)
        positions *= dims[d].extent;
    *division = (rsti_cpu_division){
        .rank = rank, .positions = positions, .units = positions, .step = positions, .tasks = 1};

    /* The first strip may be cut short, to end at a cache line. */
    int64_t strips = job->strip ? (dims[job->row].extent - 1) / job->strip + 2 : 1;
    int64_t wanted = rsti_cpu_min(job->base.cost / RSTI_CPU_TASK_COST, threads * TASKS_PER_THREAD);
    if ((threads > 1 || job->base.store_kind) && wanted / 2 >= strips)
        divide(job, threads, wanted / strips, whole_from, max_owners);
    job->base.tasks = division->tasks * strips;
}

static void describe(const rsti_cpu_job *base, size_t record, char *text, size_t capacity) {
    (void)record;
    const rsti_walk_job *job = (const rsti_walk_job *)base;
    static const char *const dividers[] = {[RSTI_CPU_BY_POSITION] = ", divided by position",
                                           [RSTI_CPU_BY_DIM] = ", divided along a dimension",
                                           [RSTI_CPU_BY_OWNER] = ", divided by destination"};
    snprintf(text, capacity, "%s%s (%s%s)", job->kernel, job->strip ? " in strips" : "",
             rsti_isa_name(job->isa), job->base.tasks > 1 ? dividers[job->division.by] : "");
}

rsti_walk_job *rsti_new_walk_job(const rsti_cpu_request *request, const rst_record *record) {
    rsti_walk_job *job = rsti_cpu_take(request->arena, 1, sizeof *job);
    if (!job)
        return NULL;
    job->base.describe = describe;
    job->isa = request->resources->isa;
    job->params = request->params;
    job->record = record;
    job->dims = rst_dims(record);
    job->mover.kernels = request->kernels;
    if (record->kind == RST_RECORD_CHECK) {
        job->box.move.rank = ((const rst_check *)record)->rank;
        return job;
    }
    const rst_move *move = (const rst_move *)record;
    job->box.move = *move;
    job->mover = rsti_cpu_mover_for(request->kernels, move);
    job->base.computes = move->combine != RST_COMBINE_SET;
    /* As many bytes are taken to be read. */
    int64_t bytes = rsti_cpu_cost(rsti_cpu_min(move->count, move->dst_places), move->element_bytes);
    if (!job->base.computes && rsti_is_beyond_cache(request->resources, bytes, bytes))
        job->base.store_kind = rsti_store_kind(RSTI_WRITER_LISTS, bytes, bytes);
    return job;
}
