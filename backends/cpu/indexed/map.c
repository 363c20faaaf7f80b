/* Plans a map, and chooses between runs and blocks as it goes: the lengths of runs may depend on
 * the place and on index arrays. */
#include "cpu/indexed/map.h"

enum {
    POSITION_COST = 16,
    MOST_LANES = 512,    /* a dozen registers of these stay in the first-level cache */
    LEAST_BLOCK_MAP = 8, /* positions; fewer do not repay setting up a block */
    CHOICE_LASTS = 8192, /* positions, so that probing costs a few hundredths */
    MOST_OWNERS = 2      /* each works out every destination, which is half of the work */
};

typedef void block_function(rsti_cpu_map_pass *pass, int64_t count);

static block_function *choose_blocks(const rsti_cpu_job *job) {
    if (!(((const rst_map *)job->record)->flags & RST_MAP_NARROW))
        return rsti_cpu_map_block_wide;
#ifdef RST_HAVE_AVX2
    if (job->isa != RSTI_ISA_GENERIC)
        return rsti_cpu_map_block_avx2;
#endif
    return rsti_cpu_map_block_narrow;
}

static bool run(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                void *scratch) {
    rsti_cpu_map_pass pass;
    pass.job = job;
    pass.map = (const rst_map *)job->record;
    pass.addresses = addresses;
    pass.scratch = scratch;
    pass.has_patterns = false;
    rsti_cpu_job_walk(job, first, end, &pass.walk);
    block_function *move_block = choose_blocks(job);
    int64_t most_in_runs = CHOICE_LASTS / job->line, most_in_block = job->lanes / job->line;
    bool runs = true;
    for (int64_t until_choice = 0; pass.walk.left > 0;) {
        int64_t count = rsti_cpu_min(rsti_cpu_walk_line(&pass.walk), most_in_runs);
        if (job->lanes && until_choice <= 0) {
            runs = rsti_cpu_map_has_runs(&pass, count);
            until_choice = CHOICE_LASTS;
        }
        if (runs) {
            rsti_cpu_map_runs(&pass, count);
        } else {
            count = rsti_cpu_min(count, most_in_block);
            move_block(&pass, count);
        }
        until_choice -= count * job->line;
        rsti_cpu_walk_pass(&pass.walk, (rsti_cpu_patch){1, count});
    }
    rsti_cpu_mover_finish(&job->mover);
    return true;
}

/* Whether the destination is dense in the dimensions from `first` on. */
static bool is_dense(const rsti_cpu_job *job, int first) {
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
        stride *= (uint64_t)rst_dims(job->record)[d].extent;
    }
    return true;
}

void rsti_cpu_map_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine) {
    const rst_map *map = (const rst_map *)job->record;
    const rst_dim *dims = rst_dims(job->record);
    int rank = (int)map->move.rank;
    job->run = run;
    job->kernel = "general map";
    job->cost = rsti_cpu_cost(map->move.count, POSITION_COST + (int64_t)map->move.element_bytes);
    job->line = 1;
    if (map->move.count >= LEAST_BLOCK_MAP) {
        int64_t groups = (rsti_cpu_min(map->move.count, MOST_LANES) - 1) / RSTI_CPU_LANE_GROUP + 1;
        job->lanes = groups * RSTI_CPU_LANE_GROUP;
        while (rank > 1 && dims[rank - 1].extent <= job->lanes / job->line)
            job->line *= dims[--rank].extent;
        size_t arrays = RSTI_CPU_PATTERN_LANES + (map->move.rank - rank + 1) + map->n_registers;
        size_t lane_bytes = map->flags & RST_MAP_NARROW ? sizeof(int32_t) : sizeof(int64_t);
        job->scratch_bytes =
            (2 * sizeof(uintptr_t) + arrays * lane_bytes) * rsti_cpu_lane_pitch(job);
    }
    rsti_cpu_job_divide(job, machine->threads, rank, rank, MOST_OWNERS);
    job->dense = job->lanes && job->division.by != RSTI_CPU_BY_OWNER && is_dense(job, rank - 1);
}
