/* Turns a blob into launches, phase by phase. */
#include "builder.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    GROUP_SIZE = 256,
    /* Keeps the global size below 2^32, which some drivers need. */
    MOST_GROUPS = 1 << 23,
    /* Of one list of jobs. Each is listed in the tables. */
    MOST_LAUNCHES = 1 << 16,
    /* Enough to fill a large GPU, and few enough for one group to sum up. */
    MOST_CHECK_GROUPS = 2048,
    /* 32 MiB of scratch memory. */
    ROUND_KEYS = 1 << 20,
    /* Without a bound, the keys of one destination would take time by the square of their number.
     */
    MOST_SWAPS = 6
};

static uint32_t power_of_two_below(uint64_t value) {
    return UINT32_C(1) << (63 - __builtin_clzll(value));
}

static int compare_tasks(const void *left, const void *right) {
    const struct task *a = left;
    const struct task *b = right;
    if (a->turn != b->turn)
        return a->turn < b->turn ? -1 : 1;
    if (a->kernel != b->kernel)
        return a->kernel < b->kernel ? -1 : 1;
    return a->arrival < b->arrival ? -1 : a->arrival > b->arrival;
}

static void add_step(struct builder *builder, struct step step, const rsti_launch *launch) {
    step.launch = rsti_gpu_store(builder, launch, sizeof *launch);
    builder->plan->public.kernels |= UINT32_C(1) << step.kernel;
    rsti_gpu_append(builder, &builder->steps, &step, 1, sizeof step);
}

static void add_check_steps(struct builder *builder, struct step step, rsti_launch launch) {
    step.group_count =
        least(least(launch.n_blocks, builder->limits.max_group_count), MOST_CHECK_GROUPS);
    launch.mails = builder->limits.reaches_mailbox;
    launch.partials = rsti_gpu_scratch_start(builder);
    rsti_gpu_use_scratch(builder, launch.partials + step.group_count * sizeof(uint64_t));
    add_step(builder, step, &launch);
    if (step.group_count > 1) {
        launch.n_partials = step.group_count;
        step.group_count = 1;
        step.barrier = true;
        add_step(builder, step, &launch);
    }
    builder->plan->has_checks = true;
}

static uint32_t local_bytes_for(const struct task *tasks, size_t count, uint32_t group_size) {
    uint32_t bytes = RSTI_VECTOR;
    for (size_t i = 0; i < count; i++)
        bytes = greatest(bytes, tasks[i].local_bytes + group_size * tasks[i].item_bytes);
    return bytes;
}

/* The group is as large as its local memory allows. */
static void size_group(struct builder *builder, const struct task *tasks, size_t count,
                       struct step *step) {
    step->group_size = builder->limits.max_group_size;
    while (step->group_size > 1 &&
           local_bytes_for(tasks, count, step->group_size) > builder->limits.local_bytes)
        step->group_size /= 2;
    step->local_bytes = local_bytes_for(tasks, count, step->group_size);
    if (step->local_bytes > builder->limits.local_bytes)
        builder->status = builder->services->fail(
            RST_ERROR_UNSUPPORTED, "the plan needs %u bytes of local memory, and the device has %u",
            step->local_bytes, (unsigned)builder->limits.local_bytes);
}

/* A group for each block. */
static void add_grid_steps(struct builder *builder, struct step step, rsti_launch launch) {
    uint32_t most = builder->limits.max_group_count;
    if (launch.n_blocks / most >= MOST_LAUNCHES)
        rsti_gpu_refuse_size(builder);
    for (; launch.first_block < launch.n_blocks && builder->status == RST_OK;
         launch.first_block += most, step.barrier = false) {
        step.group_count = least(launch.n_blocks - launch.first_block, most);
        add_step(builder, step, &launch);
    }
}

/* The steps for tasks of one kernel. */
static void add_launch(struct builder *builder, struct task *tasks, size_t count, bool barrier) {
    struct step step = {.kernel = tasks->kernel, .barrier = barrier};
    size_group(builder, tasks, count, &step);
    uint32_t block = tasks->is_tiled ? 1 : RSTI_ITEM_POSITIONS * step.group_size;
    rsti_launch launch = {
        .jobs = rsti_gpu_store(builder, NULL, 0),
        .n_jobs = (uint32_t)count,
        .block_shift = (uint32_t)__builtin_ctz(block),
        .interleaved = count > 1,
        .guarded = builder->plan->has_checks,
    };
    for (size_t i = 0; i < count && builder->status == RST_OK; i++) {
        rsti_job *job = &tasks[i].job;
        job->first_block = launch.n_blocks;
        rsti_gpu_append(builder, &builder->tables, job, sizeof *job, 1);
        uint64_t n_blocks = divide_up(job->end - job->first, block);
        launch.interleaved &= n_blocks * i == launch.n_blocks;
        launch.n_blocks += n_blocks;
        if (launch.n_blocks > (uint64_t)INT64_MAX / block)
            rsti_gpu_refuse_size(builder);
    }
    launch.interleaved &= launch.n_blocks <= UINT32_MAX;
    if (step.kernel == KERNEL_CHECK)
        add_check_steps(builder, step, launch);
    else
        add_grid_steps(builder, step, launch);
}

static void end_phase(struct builder *builder) {
    struct task *tasks = builder->tasks.items;
    size_t count = builder->tasks.count;
    if (count > 1)
        qsort(tasks, count, sizeof *tasks, compare_tasks);
    for (size_t first = 0, end = 0; first < count && builder->status == RST_OK; first = end) {
        while (end < count && tasks[end].turn == tasks[first].turn &&
               tasks[end].kernel == tasks[first].kernel)
            end++;
        bool barrier = first == 0 || tasks[first].turn != tasks[first - 1].turn;
        add_launch(builder, tasks + first, end - first, barrier);
    }
    builder->tasks.count = 0;
    builder->round = builder->round_keys = builder->round_bytes = 0;
}

static struct choice add_record(struct builder *builder, const rst_record *record) {
    const rst_move *move = (const rst_move *)record;
    struct choice choice = {0};
    struct task task;
    if (record->kind == RST_RECORD_CHECK) {
        task = rsti_gpu_check_task(builder, (const rst_check *)record);
    } else if (record->kind == RST_RECORD_COMPUTE) {
        task = rsti_gpu_compute_task(builder, (const rst_compute *)record, &choice);
    } else if (move->combine != RST_COMBINE_SET || (move->flags & RST_MOVE_ORDERED)) {
        if (!rsti_gpu_combining_task(builder, move, &task, &choice)) {
            rsti_gpu_add_scatter(builder, move, &choice);
            return choice;
        }
    } else if (record->kind == RST_RECORD_MAP) {
        task = rsti_gpu_map_task(builder, (const rst_map *)record, false);
    } else {
        task = rsti_gpu_box_task(builder, (const rst_box *)record, &choice);
    }
    rsti_gpu_add_task(builder, &task);
    choice.kernel = choice.last = task.kernel;
    return choice;
}

static uint32_t phase_of(const rst_record *record) {
    return record->kind == RST_RECORD_CHECK ? ((const rst_check *)record)->phase
                                            : ((const rst_move *)record)->phase;
}

static void build(struct builder *builder) {
    struct plan *plan = builder->plan;
    const rst_header *params = builder->params;
    rsti_gpu_store(builder, params, params->bytes);
    for (uint32_t i = 0; i < params->n_work && builder->status == RST_OK; i++) {
        plan->choices[i] = add_record(builder, rst_work(params, i));
        if (i + 1 == params->n_work ||
            phase_of(rst_work(params, i + 1)) != phase_of(rst_work(params, i)))
            end_phase(builder);
    }

    rsti_gpu_plan *public = &plan->public;
    public->n_slots = params->n_slots;
    public->indirect = params->n_work > 0 && params->n_slots > RSTI_LAST_DIRECT_SLOT + 1;
    plan->n_steps = (uint32_t)builder->steps.count;
    public->max_steps =
        public->indirect + plan->n_steps + (plan->has_checks && !plan->limits.reaches_mailbox);
    if (public->indirect || plan->has_checks) {
        public->mailbox_bytes = rsti_gpu_scratch_start(builder);
        rsti_gpu_use_scratch(builder, public->mailbox_bytes);
    }
    public->tables = builder->tables.items;
    public->tables_bytes = builder->tables.count;
    plan->steps = builder->steps.items;
}

static rst_status create(const rst_services *services, const rsti_gpu_limits *limits,
                         const rst_header *params, uint32_t variant, rsti_gpu_plan **created) {
    /* One allocation holds the plan, its choices and its slots' marks. */
    size_t choices_bytes = params->n_work * sizeof(struct choice);
    struct plan *plan =
        services->allocate(1, sizeof *plan + choices_bytes + 2 * (size_t)params->n_slots);
    if (!plan)
        return RST_ERROR_MEMORY;
    plan->services = services;
    plan->choices = (struct choice *)(plan + 1);
    plan->is_atomic = (bool *)(plan->choices + params->n_work);
    plan->alignments = (uint8_t *)(plan->is_atomic + params->n_slots);
    plan->limits = *limits;

    struct builder builder = {services,
                              params,
                              *limits,
                              plan,
                              .atomics = variant < N_ALIGNMENTS,
                              .alignment = RSTI_VECTOR >> variant % N_ALIGNMENTS};
    builder.limits.max_group_size = power_of_two_below(least(limits->max_group_size, GROUP_SIZE));
    builder.limits.max_group_count = least(limits->max_group_count, MOST_GROUPS);
    builder.limits.round_keys = limits->round_keys ? limits->round_keys : ROUND_KEYS;
    builder.limits.most_swaps = limits->most_swaps ? limits->most_swaps : MOST_SWAPS;
    build(&builder);
    services->release(builder.tasks.items);
    if (builder.status != RST_OK) {
        rsti_gpu_plan_destroy(&plan->public);
        return builder.status;
    }
    *created = &plan->public;
    return RST_OK;
}

rst_status rsti_gpu_plan_create(const rst_services *services, const rsti_gpu_limits *limits,
                                const rst_header *params, rsti_gpu_plan **created) {
    return create(services, limits, params, 0, created);
}

rst_status rsti_gpu_plan_vary(const rsti_gpu_plan *usual, uint32_t variant,
                              rsti_gpu_plan **created) {
    const struct plan *plan = (const struct plan *)usual;
    return create(plan->services, &plan->limits, usual->tables, variant, created);
}

void rsti_gpu_plan_destroy(rsti_gpu_plan *plan) {
    if (!plan)
        return;
    const struct plan *whole = (struct plan *)plan;
    whole->services->release((void *)plan->tables);
    whole->services->release(whole->steps);
    whole->services->release(plan);
}

void rsti_gpu_plan_describe(const rsti_gpu_plan *plan, uint32_t work, char *text, size_t capacity) {
    const struct choice *choice = &((const struct plan *)plan)->choices[work];
    const char *name = rsti_gpu_kernels[choice->kernel].name;
    if (choice->last != choice->kernel)
        snprintf(text, capacity, "%s, at the places that %s finds",
                 rsti_gpu_kernels[choice->last].name, name);
    else if (choice->n_staged > 0)
        snprintf(text, capacity, "%s, %u through tiles", name, choice->n_staged);
    else if (choice->read_width > 0)
        snprintf(text, capacity, "%s, %u-byte loads, %u-byte stores", name, choice->read_width,
                 choice->write_width);
    else
        snprintf(text, capacity, "%s", name);
}
