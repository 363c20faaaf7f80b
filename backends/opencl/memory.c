/* Memory behind plain pointers: Intel's unified shared memory, or else shared virtual memory. */
#include "opencl.h"

#include <search.h>

enum { ALIGNMENT = 128 };

struct allocation {
    char *base;
    size_t bytes;
    rst_memory kind;
    rst_backend_device *device;
};

/* Ranges that overlap are equal, so one byte finds its allocation. */
static int compare_ranges(const void *left, const void *right) {
    const struct allocation *a = left;
    const struct allocation *b = right;
    if ((uintptr_t)a->base < (uintptr_t)b->base)
        return (uintptr_t)b->base - (uintptr_t)a->base < a->bytes ? 0 : -1;
    return (uintptr_t)a->base - (uintptr_t)b->base < b->bytes ? 0 : 1;
}

static struct allocation *find_allocation(const rst_backend_context *context, const void *pointer) {
    struct allocation byte = {.base = (char *)pointer, .bytes = 1};
    struct allocation **found = tfind(&byte, &context->allocations, compare_ranges);
    return found ? *found : NULL;
}

static rst_status no_memory(size_t bytes) {
    return services->fail(RST_ERROR_MEMORY, "opencl: the driver cannot allocate %zu bytes", bytes);
}

static rst_status allocate_virtual(rst_backend_context *context, rst_backend_device *device,
                                   rst_memory kind, size_t bytes, void **pointer) {
    cl_svm_mem_flags flags = CL_MEM_READ_WRITE;
    if (kind != RST_MEMORY_DEVICE) {
        for (size_t i = 0; i < context->n_members; i++)
            if (!context->members[i].device->fine_grained)
                return services->fail(RST_ERROR_UNSUPPORTED,
                                      "opencl: %s has device memory only, and none that the host "
                                      "may touch",
                                      context->members[i].device->info.name);
        flags |= CL_MEM_SVM_FINE_GRAIN_BUFFER;
    }
    struct allocation *allocation = services->allocate(1, sizeof *allocation);
    if (!allocation)
        return RST_ERROR_MEMORY;
    char *base = clSVMAlloc(context->id, flags, bytes, ALIGNMENT);
    *allocation = (struct allocation){base, bytes, kind, kind == RST_MEMORY_HOST ? NULL : device};

    pthread_mutex_lock(&context->lock);
    bool listed = base && tsearch(allocation, &context->allocations, compare_ranges);
    pthread_mutex_unlock(&context->lock);
    if (!listed) {
        if (base)
            clSVMFree(context->id, base);
        services->release(allocation);
        return no_memory(bytes);
    }
    *pointer = base;
    return RST_OK;
}

rst_status memory_allocate(rst_backend_context *context, rst_backend_device *device,
                           rst_memory kind, size_t bytes, void **pointer) {
    const struct unified_memory *usm = context->usm;
    if (!usm)
        return allocate_virtual(context, device, kind, bytes, pointer);
    cl_int code = CL_SUCCESS;
    if (kind == RST_MEMORY_HOST)
        *pointer = usm->allocate_host(context->id, NULL, bytes, ALIGNMENT, &code);
    else if (kind == RST_MEMORY_DEVICE)
        *pointer = usm->allocate_device(context->id, device->id, NULL, bytes, ALIGNMENT, &code);
    else
        *pointer = usm->allocate_shared(context->id, device->id, NULL, bytes, ALIGNMENT, &code);
    if (code == CL_OUT_OF_RESOURCES || code == CL_INVALID_BUFFER_SIZE || (!code && !*pointer))
        return no_memory(bytes);
    return checked(code, "allocating unified memory");
}

rst_status memory_free(rst_backend_context *context, void *pointer) {
    if (context->usm)
        return checked(context->usm->free(context->id, pointer), "clMemFreeINTEL");
    pthread_mutex_lock(&context->lock);
    struct allocation *allocation = find_allocation(context, pointer);
    bool is_known = allocation && allocation->base == pointer;
    if (is_known)
        tdelete(allocation, &context->allocations, compare_ranges);
    pthread_mutex_unlock(&context->lock);
    if (!is_known)
        return services->fail(RST_ERROR_VALUE, "opencl: %p is no allocation of this context",
                              pointer);
    clSVMFree(context->id, pointer);
    services->release(allocation);
    return RST_OK;
}

void forget_allocations(rst_backend_context *context) {
    tdestroy(context->allocations, services->release);
}

static rst_status query_unified(const rst_backend_context *context, const void *pointer,
                                struct allocation *found) {
    cl_uint type = 0;
    cl_device_id device = NULL;
    const struct {
        cl_uint name;
        size_t size;
        void *value;
    } queries[] = {
        {CL_MEM_ALLOC_TYPE_INTEL, sizeof type, &type},
        {CL_MEM_ALLOC_BASE_PTR_INTEL, sizeof found->base, &found->base},
        {CL_MEM_ALLOC_SIZE_INTEL, sizeof found->bytes, &found->bytes},
        {CL_MEM_ALLOC_DEVICE_INTEL, sizeof(cl_device_id), &device},
    };
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        cl_int code = context->usm->get_info(context->id, pointer, queries[i].name, queries[i].size,
                                             queries[i].value, NULL);
        if (code != CL_SUCCESS || type == CL_MEM_TYPE_UNKNOWN_INTEL)
            return checked(code, "clGetMemAllocInfoINTEL");
    }
    found->kind = type == CL_MEM_TYPE_HOST_INTEL     ? RST_MEMORY_HOST
                  : type == CL_MEM_TYPE_DEVICE_INTEL ? RST_MEMORY_DEVICE
                                                     : RST_MEMORY_SHARED;
    for (size_t i = 0; i < context->n_members; i++)
        if (context->members[i].device->id == device)
            found->device = context->members[i].device;
    return RST_OK;
}

rst_status memory_query(rst_backend_context *context, const void *pointer, rst_pointer_info *info,
                        rst_backend_device **device) {
    struct allocation found = {.kind = RST_MEMORY_PLAIN};
    rst_status status = RST_OK;
    if (context->usm) {
        status = pointer ? query_unified(context, pointer, &found) : RST_OK;
    } else {
        pthread_mutex_lock(&context->lock);
        const struct allocation *listed = find_allocation(context, pointer);
        if (listed)
            found = *listed;
        pthread_mutex_unlock(&context->lock);
    }
    info->kind = found.kind;
    info->base = found.base;
    info->bytes = found.bytes;
    *device = found.device;
    return status;
}

rst_status enqueue_copy(const rst_backend_context *context, cl_command_queue queue, void *to,
                        const void *from, size_t bytes, struct waits waits, cl_event *done) {
    if (context->usm)
        return checked(
            context->usm->copy(queue, CL_FALSE, to, from, bytes, waits.count, waits.events, done),
            "clEnqueueMemcpyINTEL");
    return checked(
        clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, bytes, waits.count, waits.events, done),
        "clEnqueueSVMMemcpy");
}

rst_status set_pointer(const rst_backend_context *context, cl_kernel kernel, cl_uint index,
                       const void *pointer) {
    if (context->usm)
        return checked(context->usm->set_argument(kernel, index, pointer),
                       "clSetKernelArgMemPointerINTEL");
    return checked(clSetKernelArgSVMPointer(kernel, index, pointer), "clSetKernelArgSVMPointer");
}
