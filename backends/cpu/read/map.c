/* Plans a map, and chooses between runs and blocks as it goes: the lengths of runs may depend on
 * the place and on index arrays. */
#include "cpu/read/map.h"

#include "cpu/write/stores.h"

enum {
    POSITION_COST = 16,
    MAX_LANES = 512,     /* a dozen registers of these stay in the first-level cache */
    MIN_BLOCK_MAP = 8,   /* positions; fewer do not repay setting up a block */
    CHOICE_LASTS = 8192, /* positions, so that probing costs a few hundredths */
    MAX_OWNERS = 2       /* each works out every destination, which is half of the work */
};

static void move_walk(rsti_cpu_map_pass *pass, const rsti_walk_job *job,
                      const rsti_cpu_call *call) {
    pass->job = job;
    pass->map = (const rst_map *)job->record;
    pass->addresses = call->addresses;
    pass->scratch = call->scratch;
    pass->mover = job->mover;
    pass->mover.stores = call->stores;
    pass->has_patterns = false;
    const rsti_kernels *kernels = job->mover.kernels;
    rsti_map_kernel *move_block =
        pass->map->flags & RST_MAP_NARROW ? kernels->narrow_map : kernels->wide_map;
    int64_t max_in_runs = CHOICE_LASTS / job->line, max_in_block = job->lanes / job->line;
    bool runs = true;
    for (int64_t until_choice = 0; pass->walk.left > 0;) {
        int64_t count = rsti_cpu_min(rsti_cpu_walk_line(&pass->walk), max_in_runs);
        if (job->lanes && until_choice <= 0) {
            runs = rsti_cpu_map_has_runs(pass, count);
            until_choice = CHOICE_LASTS;
        }
        count = runs ? count : rsti_cpu_min(count, max_in_block);
        uintptr_t end = pass->tile + (uintptr_t)(count * job->line * job->mover.bytes);
        (runs ? rsti_cpu_map_runs : move_block)(pass, count);
        pass->tile = end;
        until_choice -= count * job->line;
        rsti_cpu_walk_pass(&pass->walk, (rsti_area){1, count});
    }
}

static bool run(const rsti_cpu_job *base, int64_t first, int64_t end, const rsti_cpu_call *call) {
    rsti_cpu_map_pass pass;
    pass.tile = 0;
    rsti_walk_tasks((const rsti_walk_job *)base, first, end, &pass.walk);
    move_walk(&pass, (const rsti_walk_job *)base, call);
    return true;
}

void rsti_read_map(const rsti_walk_job *job, const rsti_cpu_call *call, int64_t position,
                   char *tile) {
    rsti_cpu_map_pass pass;
    pass.tile = (uintptr_t)tile;
    rsti_walk_tasks(job, 0, 1, &pass.walk);
    for (int d = pass.walk.full_rank - 1; position > 0; d--) {
        int64_t extent = rst_dims(job->record)[d].extent;
        pass.walk.at[d] = pass.walk.low[d] = position % extent;
        pass.walk.high[d] += position % extent;
        position /= extent;
    }
    move_walk(&pass, job, call);
}

/* Whether the destination is dense in the dimensions from `first` on. */
static bool is_dense(const rsti_walk_job *job, int first) {
    const rst_map *map = (const rst_map *)job->record;
    const rst_stage *stage = rst_follow(job->params, map->dst);
    if (stage->action != RST_STAGE_BUFFER || stage->n_terms > 0)
        return false;
    const rst_addend *addends = rst_follow(job->params, stage->form.addends);
    uint64_t stride = map->move.element_bytes;
    for (int d = (int)map->move.rank - 1; d >= first; d--) {
        uint64_t weight = 0;
        for (uint32_t k = 0; k < stage->form.n_addends; k++)
            weight += addends[k].source == (uint32_t)d ? (uint64_t)addends[k].weight : 0;
        if (weight != stride)
            return false;
        stride *= (uint64_t)job->dims[d].extent;
    }
    return true;
}

void rsti_choose_map(rsti_walk_job *job, int threads) {
    const rst_map *map = (const rst_map *)job->record;
    const rst_dim *dims = job->dims;
    int rank = (int)map->move.rank;
    job->base.run = run;
    job->kernel = "general map";
    job->base.cost =
        rsti_cpu_cost(job->box.move.count, POSITION_COST + (int64_t)map->move.element_bytes);
    job->line = 1;
    if (job->base.store_kind)
        job->base.store_kind = rsti_store_kind(RSTI_WRITER_TABLES, 1, 1);
    if (job->box.move.count >= MIN_BLOCK_MAP) {
        int64_t groups =
            (rsti_cpu_min(job->box.move.count, MAX_LANES) - 1) / RSTI_CPU_LANE_GROUP + 1;
        job->lanes = groups * RSTI_CPU_LANE_GROUP;
        while (rank > 1 && dims[rank - 1].extent <= job->lanes / job->line)
            job->line *= dims[--rank].extent;
        size_t arrays = RSTI_CPU_PATTERN_LANES + (map->move.rank - rank + 1) + map->n_registers;
        size_t lane_bytes = map->flags & RST_MAP_NARROW ? sizeof(int32_t) : sizeof(int64_t);
        job->base.scratch_bytes =
            (2 * sizeof(uintptr_t) + arrays * lane_bytes) * rsti_cpu_lane_pitch(job);
    }
    rsti_divide_walk(job, threads, rank, rank, MAX_OWNERS);
    job->dense = job->is_reader ||
                 (job->lanes && job->division.by != RSTI_CPU_BY_OWNER && is_dense(job, rank - 1));
}

static rsti_cpu_job *plan(const rsti_cpu_request *request) {
    rsti_walk_job *job = rsti_new_walk_job(request, request->records[0]);
    if (job)
        rsti_choose_map(job, request->resources->threads);
    return job ? &job->base : NULL;
}

const rsti_cpu_strategy rsti_map_strategy = {.kinds = 1 << RST_RECORD_MAP, .plan = plan};
