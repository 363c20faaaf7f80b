/* Turns each phase into one parallel loop over the tasks of its jobs. All plain boxes of a phase
 * are one job, which strided/ runs. Each other record is a job of indexed/. */
#include "cpu/plan.h"

#include "cpu/host/pool.h"
#include "cpu/indexed/indexed.h"
#include "cpu/services.h"

#include <stdatomic.h>

typedef struct job {
    int64_t first_task, tasks; /* in its phase's loop */
    rsti_strided_job *strided; /* NULL for an indexed job */
    rsti_cpu_job indexed;
} job;

typedef struct phase {
    job *jobs;
    size_t n_jobs;
    int64_t tasks, cost;
    int threads;
} phase;

/* Where an entry of the work list went. */
typedef struct place {
    const job *job;
    size_t box; /* among the job's plain boxes */
} place;

/* Its arrays follow it, in one allocation. */
struct rst_backend_plan {
    const rst_header *params;
    size_t n_phases, n_jobs;
    size_t thread_scratch_bytes;
    phase *phases;
    job *jobs;
    place *places;
    const rst_box **boxes; /* room for a phase's plain boxes, while planning */
};

/* The end of the phase that starts at entry `first` of the work list. */
static uint32_t end_of_phase(const rst_header *params, uint32_t first) {
    rst_u32 number = ((const rst_check *)rst_work(params, first))->phase;
    uint32_t end = first + 1;
    while (end < params->n_work && ((const rst_check *)rst_work(params, end))->phase == number)
        end++;
    return end;
}

static rst_backend_plan *allocate_plan(const rst_header *params) {
    size_t phases = 0, jobs = 0;
    for (uint32_t work = 0; work < params->n_work; phases++) {
        bool has_plain = false;
        for (uint32_t end = end_of_phase(params, work); work < end; work++) {
            bool plain = rsti_strided_takes(rst_work(params, work));
            has_plain |= plain;
            jobs += !plain;
        }
        jobs += has_plain;
    }
    /* A blob is below 2^31 bytes, so this is far from overflowing. */
    size_t bytes = sizeof(rst_backend_plan) + phases * sizeof(phase) + jobs * sizeof(job) +
                   params->n_work * (sizeof(place) + sizeof(rst_box *));
    rst_backend_plan *plan = rsti_cpu_services->allocate(1, bytes);
    if (!plan)
        return NULL;
    plan->params = params;
    plan->phases = (phase *)(plan + 1);
    plan->jobs = (job *)(plan->phases + phases);
    plan->places = (place *)(plan->jobs + jobs);
    plan->boxes = (const rst_box **)(plan->places + params->n_work);
    return plan;
}

/* Counts in the job that was just prepared, after the plan's others. */
static void add_job(rst_backend_plan *plan, phase *phase, rsti_strided_needs needs, int64_t cost) {
    job *job = &plan->jobs[plan->n_jobs++];
    job->first_task = phase->tasks;
    job->tasks = needs.tasks;
    phase->n_jobs++;
    phase->tasks += needs.tasks;
    phase->cost = rsti_cpu_min(phase->cost + cost, RSTI_CPU_MAX_COST);
    size_t scratch_bytes = (needs.scratch_bytes + 63) / 64 * 64;
    if (scratch_bytes > plan->thread_scratch_bytes)
        plan->thread_scratch_bytes = scratch_bytes;
}

static rst_status add_plain_boxes(rst_backend_plan *plan, const rsti_strided_machine *machine,
                                  phase *phase, uint32_t first, uint32_t end) {
    job *job = &plan->jobs[plan->n_jobs];
    size_t count = 0;
    int64_t cost = 0;
    for (uint32_t work = first; work < end; work++) {
        const rst_box *box = (const rst_box *)rst_work(plan->params, work);
        if (!rsti_strided_takes(&box->move.record))
            continue;
        plan->places[work] = (place){job, count};
        plan->boxes[count++] = box;
        cost += rsti_cpu_cost(box->move.count, box->move.element_bytes);
        cost = rsti_cpu_min(cost, RSTI_CPU_MAX_COST);
    }
    if (count == 0)
        return RST_OK;
    rsti_strided_needs needs;
    rst_status status =
        rsti_strided_prepare(rsti_cpu_services, machine, count, plan->boxes, &job->strided, &needs);
    if (status != RST_OK)
        return status;
    add_job(plan, phase, needs, needs.tasks > 1 ? rsti_cpu_max(cost, RSTI_CPU_SHARE_COST) : cost);
    return RST_OK;
}

static rst_status add_phase(rst_backend_plan *plan, const rsti_strided_machine *machine,
                            uint32_t first, uint32_t end) {
    phase *phase = &plan->phases[plan->n_phases++];
    phase->jobs = &plan->jobs[plan->n_jobs];
    for (uint32_t work = first; work < end; work++) {
        const rst_record *record = rst_work(plan->params, work);
        if (rsti_strided_takes(record))
            continue;
        rsti_cpu_job *indexed = &plan->jobs[plan->n_jobs].indexed;
        plan->places[work].job = &plan->jobs[plan->n_jobs];
        rst_status status = rsti_cpu_job_prepare(indexed, machine, plan->params, record);
        if (status != RST_OK)
            return status;
        rsti_strided_needs needs = {indexed->tasks, indexed->scratch_bytes};
        add_job(plan, phase, needs, indexed->cost);
    }
    rst_status status = add_plain_boxes(plan, machine, phase, first, end);
    /* Each further thread needs enough work to repay calling it. */
    int64_t worth = rsti_cpu_min(2 * phase->cost / RSTI_CPU_SHARE_COST, phase->tasks);
    phase->threads = (int)rsti_cpu_max(1, rsti_cpu_min(worth, machine->threads));
    return status;
}

rst_status rsti_cpu_plan_create(const rsti_strided_machine *machine, const rst_header *params,
                                rst_backend_plan **plan, uint64_t *scratch_bytes) {
    rst_backend_plan *made = allocate_plan(params);
    if (!made)
        return RST_ERROR_MEMORY;
    int64_t threads = 1;
    for (uint32_t first = 0, end; first < params->n_work; first = end) {
        end = end_of_phase(params, first);
        rst_status status = add_phase(made, machine, first, end);
        if (status != RST_OK) {
            rsti_cpu_plan_destroy(made);
            return status;
        }
        threads = rsti_cpu_max(threads, made->phases[made->n_phases - 1].threads);
    }
    *scratch_bytes = (uint64_t)threads * made->thread_scratch_bytes;
    *plan = made;
    return RST_OK;
}

void rsti_cpu_plan_destroy(rst_backend_plan *plan) {
    for (size_t k = 0; k < plan->n_jobs; k++) {
        rsti_strided_free(rsti_cpu_services, plan->jobs[k].strided);
        rsti_cpu_job_free(&plan->jobs[k].indexed);
    }
    rsti_cpu_services->release(plan);
}

void rsti_cpu_plan_describe(const rst_backend_plan *plan, uint32_t work, char *text,
                            size_t capacity) {
    const place *place = &plan->places[work];
    if (place->job->strided)
        rsti_strided_describe(place->job->strided, place->box, text, capacity);
    else
        rsti_cpu_job_describe(&place->job->indexed, text, capacity);
}

/* One execution of a phase. */
typedef struct pass {
    const rst_command *command;
    const phase *phase;
    atomic_bool failed; /* some check did */
} pass;

static const job *job_with_task(const phase *phase, int64_t task) {
    const job *job = phase->jobs;
    for (size_t count = phase->n_jobs; count > 1; count -= count / 2)
        if (job[count / 2].first_task <= task)
            job += count / 2;
    return job;
}

static void run_tasks(void *work, int64_t first, int64_t end, int thread) {
    pass *pass = work;
    const rst_command *command = pass->command;
    size_t scratch_bytes = command->plan->thread_scratch_bytes;
    void *scratch = scratch_bytes ? (char *)command->scratch + thread * scratch_bytes : NULL;
    for (const job *job = job_with_task(pass->phase, first); first < end; job++) {
        int64_t from = first - job->first_task;
        int64_t to = rsti_cpu_min(end - job->first_task, job->tasks);
        if (job->strided)
            rsti_strided_run(job->strided, from, to, command->addresses, scratch);
        else if (!job->indexed.run(&job->indexed, from, to, command->addresses, scratch))
            atomic_store(&pass->failed, true);
        first += to - from;
    }
}

/* Threads only learn that some index is bad. One more scan, in order, finds the first. */
static bool find_fault(const pass *pass, rst_fault *fault) {
    for (size_t k = 0; k < pass->phase->n_jobs; k++)
        if (rsti_cpu_check_find(&pass->phase->jobs[k].indexed, pass->command->addresses, fault))
            return true;
    return false;
}

void rsti_cpu_plan_run(const rst_backend_queue *queue, const rst_command *command,
                       rst_fault *fault) {
    const rst_backend_plan *plan = command->plan;
    fault->check = 0;
    for (const phase *phase = plan->phases; phase < plan->phases + plan->n_phases; phase++) {
        pass pass = {command, phase, false};
        if (phase->threads == 1)
            run_tasks(&pass, 0, phase->tasks, 0);
        else
            rsti_cpu_share(queue, &(rsti_cpu_loop){phase->tasks, phase->cost, phase->threads,
                                                   run_tasks, &pass});
        if (atomic_load(&pass.failed) && find_fault(&pass, fault))
            return;
    }
}
