/* Plans: their tables on the device, and the steps that each submit appends. */
#include "level_zero/library.h"
#include "level_zero/plugin.h"

struct rst_backend_plan {
    rst_backend_context *context;
    rsti_gpu_plan *steps;
    void *tables;
    rst_backend_event *upload; /* of the tables; NULL if the plan has no work */
    atomic_bool uploaded;      /* known to have ended */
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
    };
}

static rst_status append_upload(const rst_backend_plan *plan, struct member *member,
                                ze_event_handle_t signal) {
    if (!member->uploads)
        TRY(make_list(plan->context, member->device, &member->uploads));
    return check(zeCommandListAppendMemoryCopy(member->uploads, plan->tables, plan->steps->tables,
                                               plan->steps->tables_bytes, signal, 0, NULL),
                 "copy a plan to the device");
}

/* The copy has a list of its own, so that no queue's first submit waits for another queue's work.
 */
static rst_status start_upload(rst_backend_plan *plan, struct member *member) {
    TRY(memory_allocate(plan->context, member->device, RST_MEMORY_DEVICE, plan->steps->tables_bytes,
                        &plan->tables));
    rst_backend_event *event = NULL;
    TRY(take_event(plan->context, false, &event));
    pthread_mutex_lock(&member->upload_lock);
    rst_status status = append_upload(plan, member, event->done);
    pthread_mutex_unlock(&member->upload_lock);
    if (status == RST_OK)
        plan->upload = event;
    else
        event_destroy(event);
    return status;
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
    rsti_gpu_limits limits = limits_of(device);
    rsti_gpu_plan *steps = NULL;
    rst_status status = rsti_gpu_plan_create(services, &limits, params, &steps);
    if (status == RST_OK) {
        plan->steps = steps;
        if (steps->max_steps > 0)
            status = start_upload(plan, member);
    }
    if (status != RST_OK) {
        plan_destroy(plan);
        return status;
    }
    *made = plan;
    *scratch_bytes = steps->scratch_bytes;
    return RST_OK;
}

void plan_destroy(rst_backend_plan *plan) {
    if (plan->upload) {
        if (!plan->uploaded && may_release(plan->context))
            settle(plan->upload);
        event_destroy(plan->upload);
    }
    if (plan->tables && may_release(plan->context))
        (void)zeMemFree(plan->context->handle, plan->tables);
    if (plan->steps)
        rsti_gpu_plan_destroy(plan->steps);
    services->release(plan);
}

void plan_describe(const rst_backend_plan *plan, uint32_t work, char *text, size_t capacity) {
    rsti_gpu_plan_describe(plan->steps, work, text, capacity);
}

static rst_status poll_upload(rst_backend_plan *plan) {
    if (plan->uploaded || !plan->upload)
        return RST_OK;
    ze_result_t result = zeEventQueryStatus(plan->upload->done);
    if (result == ZE_RESULT_SUCCESS)
        plan->uploaded = true;
    return result == ZE_RESULT_NOT_READY ? RST_OK : check(result, "copy a plan to the device");
}

rst_status prepare_plan(struct batch *batch, const rst_command *command) {
    const rsti_gpu_plan *steps = command->plan->steps;
    for (uint32_t slot = RST_SLOT_BUFFERS; slot < steps->n_slots; slot++)
        TRY(check_reachable(batch->queue, command->addresses[slot]));
    TRY(library_prepare(batch->queue, steps->kernels));
    TRY(reserve_mailbox(batch->event, batch->queue->member->device, steps->mailbox_bytes));
    return poll_upload(command->plan);
}

rst_status append_plan(struct batch *batch, const rst_command *command) {
    const rst_backend_plan *plan = command->plan;
    if (plan->upload && !plan->uploaded)
        TRY(add_wait(batch, plan->upload->done));
    rsti_gpu_memory memory = {plan->tables, command->addresses, command->scratch,
                              batch->event->mailbox.bytes};
    rsti_gpu_cursor cursor = rsti_gpu_begin(plan->steps, &memory);
    batch->event->reports_fault = plan->steps->mailbox_bytes > 0;

    bool signalled = false;
    rsti_gpu_step step;
    for (bool first = true; rsti_gpu_next(&cursor, &step); first = false) {
        if (step.barrier)
            TRY(append_barrier(batch, false));
        signalled = step.last && (first || step.barrier);
        TRY(step.kind == RSTI_GPU_COPY
                ? append_copy(batch, step.to, step.from, step.bytes, signalled)
                : library_launch(batch, &step, plan->steps->indirect, signalled));
    }
    return signalled ? RST_OK : append_barrier(batch, true);
}
