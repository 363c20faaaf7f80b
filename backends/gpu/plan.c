/* Turns a blob into launches, phase by phase, once for each alignment that makes a difference. */
#include "builder.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    GROUP_SIZE = 256,
    /* Keeps the global size below 2^32, which some drivers need. */
    MOST_GROUPS = 1 << 23,
    /* Enough to fill a large GPU, and few enough for one group to sum up. */
    MOST_CHECK_GROUPS = 2048,
    /* 28 MiB of scratch memory. */
    ROUND_KEYS = 1 << 20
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

/* Where the part of the scratch memory starts that each phase uses anew. */
static uint32_t scratch_start(const struct builder *builder) {
    uint32_t n_slots = builder->params->n_slots;
    uint32_t in_table = n_slots - least(n_slots, RSTI_LAST_DIRECT_SLOT + 1);
    return divide_up(RSTI_ADDRESS_TABLE + in_table * sizeof(uint64_t), 64) * 64;
}

static void use_scratch(struct builder *builder, uint64_t end) {
    builder->plan->public.scratch_bytes = greatest(builder->plan->public.scratch_bytes, end);
}

static void add_step(struct builder *builder, struct step step, const rsti_launch *launch) {
    step.launch = rsti_gpu_store(builder, launch, sizeof *launch);
    builder->plan->public.kernels |= UINT32_C(1) << step.kernel;
    rsti_gpu_append(builder, &builder->steps, &step, 1, sizeof step);
}

static void add_check_steps(struct builder *builder, struct step step, rsti_launch launch) {
    step.group_count = least(step.group_count, MOST_CHECK_GROUPS);
    launch.mails = builder->limits.reaches_mailbox;
    launch.partials = scratch_start(builder);
    use_scratch(builder, launch.partials + step.group_count * sizeof(uint64_t));
    add_step(builder, step, &launch);
    if (step.group_count > 1) {
        launch.n_partials = step.group_count;
        step.group_count = 1;
        step.barrier = true;
        add_step(builder, step, &launch);
    }
    builder->plan->has_checks = true;
}

/* The group is as large as its local memory allows. */
static void size_group(struct builder *builder, const struct task *tasks, size_t count,
                       struct step *step) {
    uint32_t item_bytes = 0;
    step->local_bytes = WIDEST_ACCESS;
    for (size_t i = 0; i < count; i++) {
        item_bytes = greatest(item_bytes, tasks[i].item_bytes);
        step->local_bytes = greatest(step->local_bytes, tasks[i].local_bytes);
    }
    step->group_size = builder->limits.max_group_size;
    while (step->group_size > 1 && step->group_size * item_bytes > builder->limits.local_bytes)
        step->group_size /= 2;
    step->local_bytes = greatest(step->local_bytes, step->group_size * item_bytes);
    if (step->local_bytes > builder->limits.local_bytes)
        builder->status = builder->services->fail(
            RST_ERROR_UNSUPPORTED, "the plan needs %u bytes of local memory, and the device has %u",
            step->local_bytes, (unsigned)builder->limits.local_bytes);
}

/* One launch for tasks of one kernel. */
static void add_launch(struct builder *builder, struct task *tasks, size_t count, bool barrier) {
    struct step step = {.kernel = tasks->kernel, .barrier = barrier};
    size_group(builder, tasks, count, &step);
    uint32_t block = step.kernel == KERNEL_TILE ? 1 : RSTI_ITEM_POSITIONS * step.group_size;
    rsti_launch launch = {
        .jobs = rsti_gpu_store(builder, NULL, 0),
        .n_jobs = (uint32_t)count,
        .block_shift = (uint32_t)__builtin_ctz(block),
        .guarded = builder->plan->has_checks,
        .entries = scratch_start(builder),
    };
    launch.buckets = launch.entries + builder->most_keys * sizeof(rsti_entry);
    launch.chains = launch.buckets + builder->most_keys * 2 * sizeof(uint32_t);
    if (builder->most_keys > 0)
        use_scratch(builder, launch.chains + builder->most_keys * sizeof(uint32_t));

    for (size_t i = 0; i < count && builder->status == RST_OK; i++) {
        rsti_job *job = &tasks[i].job;
        job->first_block = launch.n_blocks;
        rsti_gpu_append(builder, &builder->tables, job, sizeof *job, 1);
        launch.n_blocks += divide_up(job->end - job->first, block);
        if (launch.n_blocks > (uint64_t)INT64_MAX / block)
            rsti_gpu_refuse_size(builder);
    }
    step.group_count = least(launch.n_blocks, builder->limits.max_group_count);
    if (step.kernel == KERNEL_CHECK)
        add_check_steps(builder, step, launch);
    else
        add_step(builder, step, &launch);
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
    builder->round = builder->round_keys = builder->most_keys = 0;
}

static struct choice add_record(struct builder *builder, const rst_record *record) {
    const rst_move *move = (const rst_move *)record;
    struct choice choice = {0};
    struct task task;
    if (record->kind == RST_RECORD_CHECK) {
        task = rsti_gpu_check_task(builder, (const rst_check *)record);
    } else if (move->combine != RST_COMBINE_SET || (move->flags & RST_MOVE_ORDERED)) {
        rsti_gpu_add_scatter(builder, move, &choice);
        return choice;
    } else if (record->kind == RST_RECORD_MAP) {
        task = rsti_gpu_map_task(builder, (const rst_map *)record);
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

static void add_variant(struct builder *builder, uint32_t variant) {
    struct plan *plan = builder->plan;
    const rst_header *params = builder->params;
    builder->alignment = WIDEST_ACCESS >> variant;
    if (variant > 0 && builder->relied_on <= builder->alignment) {
        plan->variants[variant] = plan->variants[variant - 1];
        return;
    }
    builder->relied_on = 1;
    plan->has_checks = false;
    uint32_t first = (uint32_t)builder->steps.count;
    for (uint32_t i = 0; i < params->n_work && builder->status == RST_OK; i++) {
        struct choice choice = add_record(builder, rst_work(params, i));
        if (variant == 0)
            plan->choices[i] = choice;
        if (i + 1 == params->n_work ||
            phase_of(rst_work(params, i + 1)) != phase_of(rst_work(params, i)))
            end_phase(builder);
    }
    plan->variants[variant].first = first;
    plan->variants[variant].count = (uint32_t)builder->steps.count - first;
    plan->public.max_steps = greatest(plan->public.max_steps, plan->variants[variant].count);
}

static void build(struct builder *builder) {
    struct plan *plan = builder->plan;
    const rst_header *params = builder->params;
    rsti_gpu_store(builder, params, params->bytes);
    for (uint32_t variant = 0; variant < N_VARIANTS; variant++)
        add_variant(builder, variant);

    rsti_gpu_plan *public = &plan->public;
    public->n_slots = params->n_slots;
    public->indirect = params->n_work > 0 && params->n_slots > RSTI_LAST_DIRECT_SLOT + 1;
    public->max_steps += public->indirect + (plan->has_checks && !plan->limits.reaches_mailbox);
    if (public->indirect || plan->has_checks) {
        public->mailbox_bytes = scratch_start(builder);
        use_scratch(builder, public->mailbox_bytes);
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
    plan->is_aligning = (bool *)(plan->choices + params->n_work);
    plan->is_atomic = plan->is_aligning + params->n_slots;
    plan->limits = *limits;

    struct builder builder = {services, params, *limits, plan, .atomics = variant < N_VARIANTS};
    builder.limits.max_group_size = power_of_two_below(least(limits->max_group_size, GROUP_SIZE));
    builder.limits.max_group_count = least(limits->max_group_count, MOST_GROUPS);
    builder.limits.round_keys = limits->round_keys ? limits->round_keys : ROUND_KEYS;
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
    else if (choice->read_width > 0)
        snprintf(text, capacity, "%s, %u-byte loads, %u-byte stores", name, choice->read_width,
                 choice->write_width);
    else
        snprintf(text, capacity, "%s", name);
}
