/* Contexts and queues, made here or adopted. Each holds one reference to its native handle.
 * Here and in the other files, a release that fails leaves nothing to do and nobody to tell. */
#include "opencl.h"

static rst_backend_context *new_context(size_t count, rst_backend_device *const *devices) {
    rst_backend_context *context =
        services->allocate(1, sizeof *context + count * sizeof *context->members);
    if (!context)
        return NULL;
    pthread_mutex_init(&context->lock, NULL);
    context->usm = &devices[0]->usm;
    context->n_members = count;
    for (size_t i = 0; i < count; i++) {
        struct member *member = &context->members[i];
        member->device = devices[i];
        pthread_mutex_init(&member->build_lock, NULL);
        for (int kernel = 0; kernel < RSTI_GPU_KERNEL_COUNT; kernel++)
            pthread_mutex_init(&member->kernels[kernel].lock, NULL);
        if (!devices[i]->has_usm)
            context->usm = NULL;
    }
    return context;
}

static rst_status open_queue(cl_context context, cl_device_id device, cl_queue_properties flags,
                             cl_command_queue *queue) {
    const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
    cl_int code = CL_SUCCESS;
    *queue = clCreateCommandQueueWithProperties(context, device, properties, &code);
    return checked(code, "clCreateCommandQueueWithProperties");
}

/* Ends the making of a context, which has gone as `status` says. */
static rst_status finish_context(rst_backend_context *context, rst_status status,
                                 rst_backend_context **created) {
    for (size_t i = 0; i < context->n_members && status == RST_OK; i++) {
        struct member *member = &context->members[i];
        status = open_queue(context->id, member->device->id, 0, &member->uploads);
    }
    if (status == RST_OK)
        *created = context;
    else
        context_destroy(context);
    return status;
}

rst_status context_create(size_t count, rst_backend_device *const *devices,
                          rst_backend_context **created) {
    cl_device_id *ids = services->allocate(count, sizeof(cl_device_id));
    rst_backend_context *context = ids ? new_context(count, devices) : NULL;
    if (!context) {
        services->release(ids);
        return RST_ERROR_MEMORY;
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = devices[i]->id;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)devices[0]->platform, 0};
    cl_int code = CL_SUCCESS;
    context->id = clCreateContext(properties, (cl_uint)count, ids, NULL, NULL, &code);
    services->release(ids);
    return finish_context(context, checked(code, "clCreateContext"), created);
}

rst_status context_adopt(const rst_native *native, rst_ownership ownership, rst_found_device *found,
                         rst_backend_context **created) {
    if (!native->device || !native->context)
        return services->fail(RST_ERROR_VALUE, "opencl: adopting needs a device and a context");
    rst_status status = find_device(native->device, found);
    if (status != RST_OK)
        return status;
    rst_backend_context *context = new_context(1, &found->device);
    if (!context)
        return RST_ERROR_MEMORY;
    status = checked(clRetainContext(native->context), "clRetainContext");
    if (status == RST_OK)
        context->id = native->context;
    status = finish_context(context, status, created);
    if (status == RST_OK && ownership == RST_TRANSFER)
        clReleaseContext(native->context);
    return status;
}

static void clear_member(rst_backend_context *context, struct member *member) {
    for (void *spare; (spare = rsti_gpu_take_spare(&member->spare_tables, 0));)
        memory_free(context, spare);
    for (int i = 0; i < RSTI_GPU_KERNEL_COUNT; i++) {
        if (member->kernels[i].id)
            clReleaseKernel(member->kernels[i].id);
        pthread_mutex_destroy(&member->kernels[i].lock);
    }
    for (int i = 0; i < RSTI_GPU_MODULE_COUNT; i++)
        if (member->programs[i])
            clReleaseProgram(member->programs[i]);
    if (member->uploads)
        clReleaseCommandQueue(member->uploads);
    pthread_mutex_destroy(&member->build_lock);
}

void context_destroy(rst_backend_context *context) {
    for (size_t i = 0; i < context->n_members; i++)
        clear_member(context, &context->members[i]);
    free_spare_events(context);
    forget_allocations(context);
    if (context->id)
        clReleaseContext(context->id);
    pthread_mutex_destroy(&context->lock);
    services->release(context);
}

/* The core names only devices of the context. */
struct member *find_member(rst_backend_context *context, const rst_backend_device *device) {
    struct member *member = context->members;
    while (member->device != device)
        member++;
    return member;
}

static rst_status adopt_queue(rst_backend_queue *queue, cl_command_queue id,
                              rst_ownership ownership) {
    cl_context context = NULL;
    cl_device_id device = NULL;
    cl_command_queue_properties flags = 0;
    cl_int code = clGetCommandQueueInfo(id, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    if (code == CL_SUCCESS)
        code = clGetCommandQueueInfo(id, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    if (code == CL_SUCCESS)
        code = clGetCommandQueueInfo(id, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    if (code != CL_SUCCESS)
        return checked(code, "clGetCommandQueueInfo");
    if (context != queue->context->id || device != queue->member->device->id)
        return services->fail(RST_ERROR_VALUE, "opencl: the queue is of another context or device");
    if (queue->profiling && !(flags & CL_QUEUE_PROFILING_ENABLE))
        return services->fail(RST_ERROR_VALUE,
                              "opencl: profiling needs a queue with CL_QUEUE_PROFILING_ENABLE");
    queue->id = id;
    return ownership == RST_KEEP ? checked(clRetainCommandQueue(id), "clRetainCommandQueue")
                                 : RST_OK;
}

rst_status queue_create(rst_backend_context *context, rst_backend_device *device,
                        const rst_queue_options *options, void *native, rst_ownership ownership,
                        rst_backend_queue **created) {
    rst_backend_queue *queue = services->allocate(1, sizeof *queue);
    if (!queue)
        return RST_ERROR_MEMORY;
    queue->context = context;
    queue->member = find_member(context, device);
    queue->profiling = options->flags & RST_QUEUE_PROFILING;
    cl_queue_properties flags = queue->profiling ? CL_QUEUE_PROFILING_ENABLE : 0;
    if ((options->flags & RST_QUEUE_OUT_OF_ORDER) && device->out_of_order)
        flags |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    rst_status status = native ? adopt_queue(queue, native, ownership)
                               : open_queue(context->id, device->id, flags, &queue->id);
    if (status == RST_OK)
        *created = queue;
    else
        services->release(queue);
    return status;
}

void queue_destroy(rst_backend_queue *queue) {
    clReleaseCommandQueue(queue->id);
    services->release(queue);
}

void queue_get_native(const rst_backend_queue *queue, rst_native *native) {
    native->platform = queue->member->device->platform;
    native->device = queue->member->device->id;
    native->context = queue->context->id;
    native->queue = queue->id;
}
