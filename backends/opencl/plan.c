/* Plans, and their tables on the device. */
#include "opencl.h"

static void clear_variant(const rst_backend_plan *plan, struct variant *variant) {
    if (variant->upload) {
        /* It is still running only if the plan never ran, and then how it ends does not matter. */
        clWaitForEvents(1, &variant->upload);
        clReleaseEvent(variant->upload);
    }
    if (variant->tables && !rsti_gpu_keep_spare(&plan->member->spare_tables, variant->tables,
                                                variant->steps->tables_bytes))
        memory_free(plan->context, variant->tables);
    rsti_gpu_plan_destroy(variant->steps);
    *variant = (struct variant){0};
}

static rst_status start_upload(const rst_backend_plan *plan, struct variant *variant) {
    const rsti_gpu_plan *steps = variant->steps;
    cl_command_queue uploads = plan->member->uploads;
    rst_status status = RST_OK;
    if (!(variant->tables = rsti_gpu_take_spare(&plan->member->spare_tables, steps->tables_bytes)))
        status = memory_allocate(plan->context, plan->member->device, RST_MEMORY_DEVICE,
                                 rsti_gpu_tables_room(steps->tables_bytes), &variant->tables);
    if (status == RST_OK)
        status = enqueue_copy(plan->context, uploads, variant->tables, steps->tables,
                              steps->tables_bytes, (struct waits){0}, &variant->upload);
    if (status == RST_OK)
        status = checked(clFlush(uploads), "clFlush");
    if (status != RST_OK)
        clear_variant(plan, variant);
    return status;
}

rst_status plan_create(rst_backend_context *context, rst_backend_device *device,
                       const rst_header *params, int threads, rst_backend_plan **created,
                       uint64_t *scratch_bytes) {
    (void)threads;
    rst_backend_plan *plan = services->allocate(1, sizeof *plan);
    if (!plan)
        return RST_ERROR_MEMORY;
    *plan = (rst_backend_plan){context, find_member(context, device),
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    rst_status status =
        rsti_gpu_plan_create(services, &device->limits, params, &plan->variants->steps);
    if (status == RST_OK)
        status = start_upload(plan, plan->variants);
    if (status != RST_OK) {
        services->release(plan);
        return status;
    }
    *scratch_bytes = plan->variants->steps->scratch_bytes;
    *created = plan;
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

rst_status prepare_plan(const rst_command *command, const struct variant **prepared) {
    rst_backend_plan *plan = command->plan;
    const rsti_gpu_plan *usual = plan->variants->steps;
    uint32_t index = rsti_gpu_variant(usual, command, plan->member->device->atomic_kinds);
    struct variant *variant = &plan->variants[index];
    rst_status status = RST_OK;
    pthread_mutex_lock(&plan->lock);
    if (!variant->steps && (status = rsti_gpu_plan_vary(usual, index, &variant->steps)) == RST_OK)
        status = start_upload(plan, variant);
    pthread_mutex_unlock(&plan->lock);
    *prepared = variant;
    return status ? status : prepare_kernels(plan->context, plan->member, variant->steps->kernels);
}
