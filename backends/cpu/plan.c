/* Gives each record to the cheapest strategy, and makes parallel loops of the jobs' tasks. */
#include "cpu/plan.h"

#include "cpu/compute/program.h"
#include "cpu/host/pool.h"
#include "cpu/write/stores.h"

#include <stdatomic.h>
#include <stdio.h>

static const rsti_cpu_strategy *const strategies[] = {&rsti_check_strategy, &rsti_small_strategy,
                                                      &rsti_block_strategy, &rsti_gather_strategy,
                                                      &rsti_map_strategy};
enum { STRATEGIES = sizeof strategies / sizeof(void *) };

typedef struct queued_job {
    const rsti_cpu_job *job;
    int64_t first_task; /* in its loop */
} queued_job;

/* Jobs of one phase that run together. One that is beyond the cache has a loop to itself. */
typedef struct job_loop {
    const queued_job *jobs;
    size_t n_jobs;
    int64_t tasks, cost;
    int threads;
} job_loop;

/* Where an entry of the work list went. */
typedef struct assignment {
    const rsti_cpu_strategy *strategy;
    const rsti_cpu_job *job;
    size_t record; /* among the job's */
} assignment;

struct rst_backend_plan {
    rsti_arena arena; /* which holds all of it */
    const rsti_kernels *kernels;
    rsti_stores stores;
    size_t n_loops, n_jobs, thread_scratch_bytes;
    job_loop *loops;
    queued_job *jobs;
    assignment *assignments;
};

static const rsti_cpu_strategy *cheapest(const rsti_cpu_request *request,
                                         const rst_record *record) {
    const rsti_cpu_strategy *best = NULL;
    int64_t lowest = RSTI_DECLINED;
    for (int k = 0; k < STRATEGIES; k++) {
        if (!(strategies[k]->kinds >> record->kind & 1))
            continue;
        int64_t cost = strategies[k]->estimate ? strategies[k]->estimate(request, record) : 0;
        if (cost < lowest) {
            lowest = cost;
            best = strategies[k];
        }
    }
    return best;
}

static void add_job(rst_backend_plan *plan, const rsti_cpu_job *job, bool starts_phase,
                    int threads) {
    if (starts_phase || job->store_kind || plan->jobs[plan->n_jobs - 1].job->store_kind)
        plan->loops[plan->n_loops++].jobs = &plan->jobs[plan->n_jobs];
    job_loop *loop = &plan->loops[plan->n_loops - 1];
    plan->jobs[plan->n_jobs++] = (queued_job){job, loop->tasks};
    loop->n_jobs++;
    loop->tasks += job->tasks;
    loop->cost = rsti_cpu_min(loop->cost + job->cost, RSTI_CPU_MAX_COST);
    /* Each further thread needs enough work to repay calling it. */
    int64_t worth = rsti_cpu_min(2 * loop->cost / RSTI_CPU_SHARE_COST, loop->tasks);
    loop->threads = (int)rsti_cpu_max(1, rsti_cpu_min(worth, threads));
    size_t scratch_bytes = (job->scratch_bytes + 63) / 64 * 64;
    if (scratch_bytes > plan->thread_scratch_bytes)
        plan->thread_scratch_bytes = scratch_bytes;
}

static rst_u32 flags_of(const rst_header *params, uint32_t work) {
    const rst_move *move = (const rst_move *)rst_work(params, work);
    return move->record.kind == RST_RECORD_CHECK ? 0 : move->flags;
}

/* Plans entries first..end-1 of the work list. `records` has room for them. */
static bool add_phase(rst_backend_plan *plan, rsti_cpu_request request, const rst_record **records,
                      uint32_t first, uint32_t end) {
    for (uint32_t work = first; work < end; work++) {
        const rst_move *move = (const rst_move *)rst_work(request.params, work);
        if (rsti_is_plain_box(&move->record))
            request.plain_bytes =
                rsti_cpu_min(request.plain_bytes + rsti_cpu_cost(move->count, move->element_bytes),
                             RSTI_CPU_MAX_COST);
    }
    assignment *all = plan->assignments;
    for (uint32_t work = first; work < end; work++)
        if (!(flags_of(request.params, work) & RST_MOVE_EXCHANGED))
            all[work].strategy = cheapest(&request, rst_work(request.params, work));
    request.records = records;
    const size_t first_job = plan->n_jobs;
    request.before = first_job ? plan->jobs[first_job - 1].job : NULL;
    for (uint32_t work = first; work < end; work++) {
        if (all[work].job || !all[work].strategy)
            continue;
        const rsti_cpu_strategy *strategy = all[work].strategy;
        uint32_t last = strategy->takes_many ? end : work + 1;
        request.count = 0;
        for (uint32_t other = work; other < last; other++)
            if (all[other].strategy == strategy)
                records[all[other].record = request.count++] = rst_work(request.params, other);
        const rsti_cpu_job *job = strategy->plan(&request);
        if (!job)
            return false;
        for (uint32_t other = work; other < last; other++)
            all[other].job = all[other].strategy == strategy ? job : all[other].job;
        add_job(plan, job, plan->n_jobs == first_job, request.resources->threads);
    }
    return true;
}

/* Exchanges that follow each other make one phase. */
static rst_u32 phase_of(const rst_header *params, uint32_t work) {
    return flags_of(params, work) & (RST_MOVE_EXCHANGE | RST_MOVE_EXCHANGED)
               ? UINT32_MAX
               : ((const rst_check *)rst_work(params, work))->phase;
}

static rst_backend_plan *build(const rsti_cpu_request *request) {
    const rst_header *params = request->params;
    rsti_arena *arena = request->arena;
    size_t count = params->n_work;
    rst_backend_plan *plan = rsti_cpu_take(arena, 1, sizeof *plan);
    const rst_record **records = rsti_cpu_take(arena, count, sizeof(void *));
    if (!plan || !records || !(plan->loops = rsti_cpu_take(arena, count, sizeof(job_loop))) ||
        !(plan->jobs = rsti_cpu_take(arena, count, sizeof(queued_job))) ||
        !(plan->assignments = rsti_cpu_take(arena, count, sizeof(assignment))))
        return NULL;
    plan->kernels = request->kernels;
    plan->stores = request->resources->stores;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && phase_of(params, end) == phase_of(params, first))
            end++;
        if (!add_phase(plan, *request, records, first, end))
            return NULL;
    }
    return plan;
}

rst_status rsti_cpu_plan_create(const rsti_cpu_resources *resources, const rst_header *params,
                                rst_backend_plan **plan, uint64_t *scratch_bytes) {
    rsti_arena arena = {0};
    int64_t bytes = 0;
    for (uint32_t work = 0; work < params->n_work; work++) {
        const rst_move *move = (const rst_move *)rst_work(params, work);
        if (move->record.kind != RST_RECORD_CHECK && move->dst_slot != RST_SLOT_WORKSPACE)
            bytes = rsti_cpu_min(bytes + rsti_cpu_cost(move->count, move->element_bytes),
                                 RSTI_CPU_MAX_COST);
    }
    *plan = build(&(rsti_cpu_request){.is_large = rsti_is_beyond_cache(resources, bytes, bytes),
                                      .resources = resources,
                                      .kernels = rsti_kernels_for(resources->isa),
                                      .arena = &arena,
                                      .params = params});
    if (!*plan) {
        rsti_cpu_free_arena(&arena);
        return RST_ERROR_MEMORY;
    }
    (*plan)->arena = arena;
    int64_t threads = 1;
    for (size_t k = 0; k < (*plan)->n_loops; k++)
        threads = rsti_cpu_max(threads, (*plan)->loops[k].threads);
    *scratch_bytes = (uint64_t)threads * (*plan)->thread_scratch_bytes;
    return RST_OK;
}

void rsti_cpu_plan_destroy(rst_backend_plan *plan) {
    rsti_cpu_free_arena(&plan->arena);
}

void rsti_cpu_plan_describe(const rst_backend_plan *plan, uint32_t work, char *text,
                            size_t capacity) {
    const assignment *where = &plan->assignments[work];
    if (where->job)
        where->job->describe(where->job, where->record, text, capacity);
    else
        snprintf(text, capacity, "none, since its elements are exchanged");
}

/* One execution of a loop. */
typedef struct loop_run {
    const rst_backend_plan *plan;
    const job_loop *loop;
    rsti_cpu_call call; /* of thread 0 */
    atomic_bool failed; /* some check did */
} loop_run;

static void run_tasks(void *work, int64_t first, int64_t end, int thread) {
    loop_run *run = work;
    rsti_cpu_call call = run->call;
    if (thread)
        call.scratch = (void *)((uintptr_t)call.scratch + thread * run->plan->thread_scratch_bytes);
    const queued_job *next = run->loop->jobs;
    for (size_t count = run->loop->n_jobs; count > 1; count -= count / 2)
        if (next[count / 2].first_task <= first)
            next += count / 2;
    for (; first < end; next++) {
        const rsti_cpu_job *job = next->job;
        int64_t from = first - next->first_task;
        int64_t to = rsti_cpu_min(end - next->first_task, job->tasks);
        if (job->computes) {
            uint64_t saved = rsti_cpu_ieee_enter();
            job->run(job, from, to, &call);
            rsti_cpu_ieee_leave(saved);
        } else if (!job->run(job, from, to, &call)) {
            atomic_store(&run->failed, true);
        }
        first += to - from;
    }
    if (call.stores == RSTI_STORES_NON_TEMPORAL)
        run->plan->kernels->fence();
}

/* False if a check failed. Not inlined, so that tiny jobs do without its frame. */
static __attribute__((noinline)) bool run_loop(const rst_backend_queue *queue,
                                               const rst_command *command,
                                               const rst_backend_plan *plan, const job_loop *loop) {
    loop_run run = {plan, loop, {command->addresses, command->scratch, RSTI_STORES_CACHED}, false};
    rsti_cpu_loop shared = {loop->tasks, loop->cost, rsti_cpu_limit(loop->threads, command),
                            run_tasks, &run};
    int kind = loop->jobs->job->store_kind;
    run.call.stores = kind ? plan->stores : RSTI_STORES_CACHED;
    if (kind && run.call.stores == RSTI_STORES_CACHED)
        rsti_share_with_best_stores(queue, &shared, kind, &run.call.stores);
    else
        rsti_cpu_share(queue, &shared);
    return !atomic_load(&run.failed);
}

void rsti_cpu_plan_run(const rst_backend_queue *queue, const rst_command *command,
                       rst_fault *fault) {
    const rst_backend_plan *plan = command->plan;
    const rsti_cpu_call call = {command->addresses, command->scratch, RSTI_STORES_CACHED};
    fault->check = 0;
    for (const job_loop *loop = plan->loops; loop < plan->loops + plan->n_loops; loop++) {
        const rsti_cpu_job *job = loop->jobs->job;
        if (loop->tasks == 1 && !job->store_kind && !job->computes
                ? job->run(job, 0, 1, &call)
                : run_loop(queue, command, plan, loop))
            continue;
        /* Threads only learn that some index is bad. One more scan, in order, finds the first. */
        for (size_t k = 0; k < loop->n_jobs; k++)
            if (rsti_cpu_check_find(loop->jobs[k].job, command->addresses, fault))
                return;
    }
}

/* A copy's addresses are its destination, its source and the kernels. */
static bool copy_range(const rsti_cpu_job *job, int64_t first, int64_t end,
                       const rsti_cpu_call *call) {
    const rsti_kernels *kernels = call->addresses[2];
    int64_t offset = first * RSTI_CPU_TASK_COST;
    uintptr_t to = (uintptr_t)call->addresses[0] + (uintptr_t)offset;
    uintptr_t from = (uintptr_t)call->addresses[1] + (uintptr_t)offset;
    int64_t bytes = rsti_cpu_min(end * RSTI_CPU_TASK_COST, job->cost) - offset;
    kernels->copy_rows(&(rsti_row_list){&to, &from, 1, bytes, .stores = call->stores});
    return true;
}

void rsti_cpu_copy(const rsti_cpu_resources *resources, const rst_backend_queue *queue,
                   const rst_command *command) {
    int64_t bytes = (int64_t)command->bytes;
    rsti_cpu_job job = {copy_range, .tasks = rsti_divide_up(bytes, RSTI_CPU_TASK_COST),
                        .cost = bytes};
    if (rsti_is_beyond_cache(resources, bytes, bytes))
        job.store_kind = rsti_store_kind(RSTI_WRITER_LISTS, bytes, bytes);
    const rst_backend_plan plan = {.kernels = rsti_kernels_for(resources->isa),
                                   .stores = resources->stores};
    const job_loop loop = {&(queued_job){&job, 0}, 1, job.tasks, bytes, resources->threads};
    void *addresses[] = {command->to, (void *)command->from, (void *)plan.kernels};
    run_loop(queue, &(rst_command){.addresses = addresses, .threads = command->threads}, &plan,
             &loop);
}
