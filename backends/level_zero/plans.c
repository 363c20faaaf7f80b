/* Plans: their tables on the device, and the steps that each submit appends. */
#include "level_zero/library.h"
#include "level_zero/plugin.h"

struct variant {
    rsti_gpu_plan *steps;
    void *tables;
    rst_backend_event *upload; /* of the tables; NULL if the plan has no work */
    atomic_bool uploaded;      /* known to have ended */
};

struct rst_backend_plan {
    rst_backend_context *context;
    struct member *member;
    pthread_mutex_t lock; /* of all variants but the first, which are made on first use */
    struct variant variants[RSTI_GPU_VARIANT_COUNT];
};

static rsti_gpu_limits limits_of(const rst_backend_device *device) {
    const ze_device_compute_properties_t *compute = &device->compute;
    return (rsti_gpu_limits){
        .max_group_size = compute->maxGroupSizeX < compute->maxTotalGroupSize
                              ? compute->maxGroupSizeX
                              : compute->maxTotalGroupSize,
        .max_group_count = compute->maxGroupCountX,
        .local_bytes = compute->maxSharedLocalMemory,
        .float64 = device->info.aspects & RST_ASPECT_FP64,
        .int64_atomics = device->has_int64_atomics,
        .flushes_denormals = device->flushes_denormals,
        .reaches_mailbox = true,
    };
}

static rst_status append_upload(const rst_backend_context *context, struct member *member,
                                const struct variant *variant, ze_event_handle_t signal) {
    TRY(open_list(&member->uploads, context, member->device, true));
    return check(zeCommandListAppendMemoryCopy(member->uploads.handle, variant->tables,
                                               variant->steps->tables, variant->steps->tables_bytes,
                                               signal, 0, NULL),
                 "copy a plan to the device");
}

/* The copy has a list of its own, on the copy engine, so that it waits behind no queue's work. */
static rst_status start_upload(rst_backend_context *context, struct member *member,
                               struct variant *variant) {
    if (variant->steps->max_steps == 0)
        return RST_OK;
    size_t bytes = variant->steps->tables_bytes;
    if (!(variant->tables = rsti_gpu_take_spare(&member->spare_tables, bytes)))
        TRY(memory_allocate(context, member->device, RST_MEMORY_DEVICE, rsti_gpu_tables_room(bytes),
                            &variant->tables));
    rst_backend_event *event = NULL;
    TRY(take_event(context, false, &event));
    pthread_mutex_lock(&member->uploads.lock);
    rst_status status = append_upload(context, member, variant, event->done);
    pthread_mutex_unlock(&member->uploads.lock);
    if (status == RST_OK)
        variant->upload = event;
    else
        event_destroy(event);
    return status;
}

static void clear_variant(const rst_backend_plan *plan, struct variant *variant) {
    rst_backend_context *context = plan->context;
    if (variant->upload) {
        if (!variant->uploaded && may_release(context))
            settle(variant->upload);
        event_destroy(variant->upload);
    }
    if (variant->tables && may_release(context) &&
        !rsti_gpu_keep_spare(&plan->member->spare_tables, variant->tables,
                             variant->steps->tables_bytes))
        (void)zeMemFree(context->handle, variant->tables);
    rsti_gpu_plan_destroy(variant->steps);
    *variant = (struct variant){0};
}

rst_status plan_create(rst_backend_context *context, rst_backend_device *device,
                       const rst_header *params, int threads, rst_backend_plan **made,
                       uint64_t *scratch_bytes) {
    (void)threads;
    struct member *member = NULL;
    TRY(find_member(context, device, &member));
    rst_backend_plan *plan = services->allocate(1, sizeof *plan);
    if (!plan)
        return RST_ERROR_MEMORY;
    plan->context = context;
    plan->member = member;
    plan->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    rsti_gpu_limits limits = limits_of(device);
    rst_status status = rsti_gpu_plan_create(services, &limits, params, &plan->variants->steps);
    if (status == RST_OK)
        status = start_upload(context, member, plan->variants);
    if (status != RST_OK) {
        plan_destroy(plan);
        return status;
    }
    *made = plan;
    *scratch_bytes = plan->variants->steps->scratch_bytes;
    return RST_OK;
}

void plan_destroy(rst_backend_plan *plan) {
    for (size_t v = RSTI_GPU_VARIANT_COUNT; v-- > 0;)
        clear_variant(plan, &plan->variants[v]);
    services->release(plan);
}

void plan_describe(const rst_backend_plan *plan, uint32_t work, char *text, size_t capacity) {
    rsti_gpu_plan_describe(plan->variants->steps, work, text, capacity);
}

static rst_status find_variant(struct batch *batch, const rst_command *command) {
    rst_backend_plan *plan = command->plan;
    struct member *member = batch->queue->member;
    const rsti_gpu_plan *usual = plan->variants->steps;
    uint32_t index = rsti_gpu_variant(usual, command, member->device->atomic_kinds);
    struct variant *variant = batch->variant = &plan->variants[index];
    rst_status status = RST_OK;
    pthread_mutex_lock(&plan->lock);
    if (!variant->steps && (status = rsti_gpu_plan_vary(usual, index, &variant->steps)) == RST_OK &&
        (status = start_upload(plan->context, member, variant)) != RST_OK)
        clear_variant(plan, variant);
    pthread_mutex_unlock(&plan->lock);
    return status;
}

static rst_status poll_upload(struct variant *variant) {
    if (variant->uploaded || !variant->upload)
        return RST_OK;
    ze_result_t result = zeEventQueryStatus(variant->upload->done);
    if (result == ZE_RESULT_SUCCESS)
        variant->uploaded = true;
    return result == ZE_RESULT_NOT_READY ? RST_OK : check(result, "copy a plan to the device");
}

rst_status prepare_plan(struct batch *batch, const rst_command *command) {
    TRY(find_variant(batch, command));
    const rsti_gpu_plan *steps = batch->variant->steps;
    batch->reach = steps->indirect ? REACH_UNSHARED : REACH_ARGUMENTS;
    for (uint32_t slot = RST_SLOT_BUFFERS; slot < steps->n_slots; slot++) {
        TRY(check_reachable(batch->queue, command->addresses[slot], NULL));
        if (steps->indirect && command->addresses[slot] &&
            command->kinds[slot] == RST_MEMORY_SHARED)
            batch->reach = REACH_ALL;
    }
    TRY(library_prepare(batch, steps->kernels));
    TRY(reserve_mailbox(batch->event, batch->queue->member->device, steps->mailbox_bytes));
    return poll_upload(batch->variant);
}

rst_status append_plan(struct batch *batch, const rst_command *command) {
    const struct variant *variant = batch->variant;
    if (variant->upload && !variant->uploaded)
        TRY(add_wait(batch, variant->upload->done));
    rsti_gpu_memory memory = {variant->tables, command->addresses, command->scratch,
                              batch->event->mailbox.bytes};
    rsti_gpu_cursor cursor = rsti_gpu_begin(variant->steps, &memory);
    batch->event->reports_fault = variant->steps->mailbox_bytes > 0;

    bool in_order = batch->list->in_order, signalled = false;
    rsti_gpu_step step;
    for (bool first = true; rsti_gpu_next(&cursor, &step); first = false) {
        if (step.barrier && !in_order)
            TRY(append_barrier(batch, false));
        signalled = step.last && (first || step.barrier || in_order);
        TRY(step.kind == RSTI_GPU_COPY
                ? append_copy(batch, step.to, step.from, step.bytes, signalled)
                : library_launch(batch, &step, signalled));
    }
    return signalled ? RST_OK : append_barrier(batch, true);
}
