/* Putting commands on a queue. A command's steps are chained by events, so they are in order on any
 * queue. */
#include "opencl.h"

/* One command on its way to the driver. */
struct submission {
    rst_backend_queue *queue;
    rst_backend_event *event;
    const struct variant *variant; /* of a plan */
    struct waits waits;            /* of the next step */
    /* Of the addresses that kernels read from a table: with unified memory their kinds, and
     * otherwise a list. */
    uint32_t indirect_kinds;
    void **indirect;
    size_t n_indirect;
};

/* Makes `done` the event that the next step, and the command, wait for. */
static void advance(struct submission *submission, cl_event done) {
    rst_backend_event *event = submission->event;
    if (event->first)
        clReleaseEvent(event->last);
    else
        event->first = event->last;
    event->last = done;
    submission->waits = (struct waits){1, &event->last};
}

static rst_status add_copy(struct submission *submission, void *to, const void *from,
                           size_t bytes) {
    cl_event done = NULL;
    rst_status status = enqueue_copy(submission->queue->context, submission->queue->id, to, from,
                                     bytes, submission->waits, &done);
    if (status == RST_OK)
        advance(submission, done);
    return status;
}

static rst_status add_marker(struct submission *submission) {
    cl_event done = NULL;
    cl_int code = clEnqueueMarkerWithWaitList(submission->queue->id, submission->waits.count,
                                              submission->waits.events, &done);
    if (code == CL_SUCCESS)
        advance(submission, done);
    return checked(code, "clEnqueueMarkerWithWaitList");
}

static rst_status add_range(struct submission *submission, cl_kernel kernel,
                            const rst_nd_range *range) {
    cl_event done = NULL;
    cl_int code = clEnqueueNDRangeKernel(submission->queue->id, kernel, (cl_uint)range->rank, NULL,
                                         range->global, range->local[0] ? range->local : NULL,
                                         submission->waits.count, submission->waits.events, &done);
    if (code == CL_SUCCESS)
        advance(submission, done);
    return checked(code, "clEnqueueNDRangeKernel");
}

static rst_status set_value(cl_kernel kernel, cl_uint index, size_t bytes, const void *value) {
    return checked(clSetKernelArg(kernel, index, bytes, value), "clSetKernelArg");
}

static rst_status list_pointers(rst_backend_kernel *kernel, void *const *pointers, size_t count) {
    kernel->lists_pointers = true;
    return checked(clSetKernelExecInfo(kernel->id, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                       count * sizeof *pointers, pointers),
                   "clSetKernelExecInfo");
}

static rst_status set_step_arguments(const struct submission *submission,
                                     rst_backend_kernel *kernel, const rsti_gpu_step *step) {
    rst_status status = RST_OK;
    /* The tables stand in for what is unused, so that no driver has to accept a null pointer. */
    for (cl_uint i = 0; i < RSTI_GPU_POINTERS && status == RST_OK; i++)
        status = set_pointer(submission->queue->context, kernel->id, i,
                             step->pointers[step->pointers[i] ? i : 0]);
    if (status == RST_OK)
        status = set_value(kernel->id, RSTI_GPU_VALUE_ARGUMENT, sizeof step->value, &step->value);
    if (status == RST_OK)
        status = set_value(kernel->id, RSTI_GPU_LOCAL_ARGUMENT, step->local_bytes, NULL);
    if (status != RST_OK)
        return status;
    if (submission->queue->context->usm)
        return set_indirect_access(kernel, submission->indirect_kinds);
    if (submission->n_indirect > 0)
        return list_pointers(kernel, submission->indirect, submission->n_indirect);
    /* A list cannot be emptied, only replaced. */
    return kernel->lists_pointers ? list_pointers(kernel, step->pointers, 1) : RST_OK;
}

static rst_status add_launch(struct submission *submission, const rsti_gpu_step *step) {
    rst_backend_kernel *kernel = &submission->queue->member->kernels[step->kernel];
    rst_nd_range range = {1, {(size_t)step->group_count * step->group_size}, {step->group_size}};
    pthread_mutex_lock(&kernel->lock);
    rst_status status = set_step_arguments(submission, kernel, step);
    if (status == RST_OK)
        status = add_range(submission, kernel->id, &range);
    pthread_mutex_unlock(&kernel->lock);
    return status;
}

static rst_status add_plan(struct submission *submission, const rst_command *command) {
    const rsti_gpu_plan *plan = submission->variant->steps;
    if (plan->max_steps == 0)
        return add_marker(submission);
    for (uint32_t slot = RST_SLOT_BUFFERS; plan->indirect && slot < plan->n_slots; slot++) {
        if (command->addresses[slot]) {
            submission->indirect[submission->n_indirect++] = command->addresses[slot];
            submission->indirect_kinds |= 1U << command->kinds[slot];
        }
    }

    rsti_gpu_memory memory = {submission->variant->tables, command->addresses, command->scratch,
                              submission->event->room};
    submission->event->has_fault = plan->mailbox_bytes > 0;
    rsti_gpu_cursor cursor = rsti_gpu_begin(plan, &memory);
    rst_status status = RST_OK;
    for (rsti_gpu_step step; status == RST_OK && rsti_gpu_next(&cursor, &step);)
        status = step.kind == RSTI_GPU_COPY ? add_copy(submission, step.to, step.from, step.bytes)
                                            : add_launch(submission, &step);
    return status;
}

static rst_status set_user_arguments(const rst_backend_context *context, cl_kernel kernel,
                                     const rst_command *command) {
    cl_uint expected = 0;
    cl_int code = clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof expected, &expected, NULL);
    rst_status status = checked(code, "clGetKernelInfo");
    if (status == RST_OK && expected != command->n_args)
        return services->fail(RST_ERROR_VALUE, "opencl: the kernel takes %u arguments, not %zu",
                              expected, command->n_args);
    for (cl_uint i = 0; i < expected && status == RST_OK; i++) {
        const rst_arg *arg = &command->args[i].arg;
        status = arg->kind == RST_ARG_POINTER
                     ? set_pointer(context, kernel, i, *(void *const *)arg->value)
                     : set_value(kernel, i, command->args[i].bytes, arg->value);
    }
    return status;
}

static rst_status add_user_kernel(struct submission *submission, const rst_command *command) {
    rst_backend_kernel *kernel = command->kernel;
    pthread_mutex_lock(&kernel->lock);
    rst_status status = set_user_arguments(submission->queue->context, kernel->id, command);
    if (status == RST_OK && submission->queue->context->usm) /* it may find any address in memory */
        status = set_indirect_access(kernel, UINT32_MAX);
    if (status == RST_OK)
        status = add_range(submission, kernel->id, command->range);
    pthread_mutex_unlock(&kernel->lock);
    return status;
}

static rst_status add_command(struct submission *submission, const rst_command *command) {
    switch (command->kind) {
    case RST_COMMAND_PLAN:
        return add_plan(submission, command);
    case RST_COMMAND_COPY:
        return add_copy(submission, command->to, command->from, command->bytes);
    case RST_COMMAND_KERNEL:
        return add_user_kernel(submission, command);
    default:
        return add_marker(submission);
    }
}

rst_status enqueue(rst_backend_queue *queue, const rst_command *command, size_t n_after,
                   rst_backend_event *const *after, rst_backend_event **created) {
    const struct variant *plan = NULL;
    rst_status status = command->kind == RST_COMMAND_PLAN ? prepare_plan(command, &plan) : RST_OK;
    if (status != RST_OK)
        return status;
    /* The event's room holds the mailbox, the events to wait for, and the indirect addresses. */
    size_t mailbox_bytes = plan ? plan->steps->mailbox_bytes : 0;
    size_t n_pointers = n_after + 1 + (plan ? plan->steps->n_slots : 0);
    rst_backend_event *event = NULL;
    status = event_create(queue->context, mailbox_bytes + n_pointers * sizeof(void *), &event);
    if (status != RST_OK)
        return status;
    event->profiling = queue->profiling;

    cl_event *waits = (cl_event *)((char *)event->room + mailbox_bytes);
    cl_uint n_waits = 0;
    for (size_t i = 0; i < n_after; i++)
        waits[n_waits++] = after[i]->last;
    if (plan)
        waits[n_waits++] = plan->upload;
    struct submission submission = {
        queue, event, plan, {n_waits, n_waits ? waits : NULL}, 0, (void **)(waits + n_waits), 0};
    status = add_command(&submission, command);
    if (status == RST_OK)
        status = checked(clFlush(queue->id), "clFlush");
    if (status != RST_OK) {
        if (event->last)
            clWaitForEvents(1, &event->last);
        event_destroy(event);
        return status;
    }
    *created = event;
    return RST_OK;
}
