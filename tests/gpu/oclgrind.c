/* Coarse-grained shared virtual memory for Oclgrind, which has only buffers. It is preloaded ahead
 * of Oclgrind's own library. A pointer is the simulator's address of the byte, so the host cannot
 * follow it. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <dlfcn.h>
#include <stdlib.h>

static struct buffer {
    char *base;
    size_t bytes;
    cl_mem id;
} buffers[4096];
static struct buffer *const end = buffers + sizeof buffers / sizeof *buffers;

static struct buffer *find(const void *pointer) {
    for (struct buffer *buffer = buffers; buffer < end; buffer++)
        if ((uintptr_t)pointer - (uintptr_t)buffer->base < buffer->bytes)
            return buffer;
    return NULL;
}

static size_t offset_in(const struct buffer *buffer, const void *pointer) {
    return (size_t)((const char *)pointer - buffer->base);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *needed) {
    __typeof__(clGetDeviceInfo) *own = dlsym(RTLD_NEXT, "clGetDeviceInfo");
    if (name != CL_DEVICE_SVM_CAPABILITIES)
        return own(device, name, size, value, needed);
    *(cl_device_svm_capabilities *)value = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    return CL_SUCCESS;
}

/* Only a kernel can tell. */
static char *address_of(cl_context context, cl_mem memory) {
    static cl_kernel kernel;
    static cl_command_queue queue;
    static cl_mem answer;
    if (!kernel) {
        const char *source =
            "kernel void tell(global char *p, global ulong *to) { *to = (ulong)p; }";
        cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        cl_device_id device = NULL;
        clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
        clBuildProgram(program, 1, &device, "", NULL, NULL);
        kernel = clCreateKernel(program, "tell", NULL);
        queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
        answer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(char *), NULL, NULL);
    }
    char *address = NULL;
    clSetKernelArg(kernel, 0, sizeof memory, &memory);
    clSetKernelArg(kernel, 1, sizeof answer, &answer);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, answer, CL_TRUE, 0, sizeof address, &address, 0, NULL, NULL);
    return address;
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
    (void)alignment;
    struct buffer *buffer = buffers;
    while (buffer < end && buffer->id)
        buffer++;
    cl_mem id = buffer < end ? clCreateBuffer(context, flags, bytes, NULL, NULL) : NULL;
    if (!id)
        return NULL;
    *buffer = (struct buffer){address_of(context, id), bytes, id};
    return buffer->base;
}

void clSVMFree(cl_context context, void *pointer) {
    (void)context;
    struct buffer *buffer = find(pointer);
    clReleaseMemObject(buffer->id);
    *buffer = (struct buffer){0};
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                          size_t bytes, cl_uint n_waits, const cl_event *waits, cl_event *done) {
    const struct buffer *written = find(to);
    const struct buffer *read = find(from);
    if (written && read)
        return clEnqueueCopyBuffer(queue, read->id, written->id, offset_in(read, from),
                                   offset_in(written, to), bytes, n_waits, waits, done);
    if (written)
        return clEnqueueWriteBuffer(queue, written->id, blocking, offset_in(written, to), bytes,
                                    from, n_waits, waits, done);
    return read ? clEnqueueReadBuffer(queue, read->id, blocking, offset_in(read, from), bytes, to,
                                      n_waits, waits, done)
                : CL_INVALID_VALUE;
}

/* The simulator lets a sub-buffer start at any byte, and its kernels reach every buffer. */
cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer) {
    static cl_mem parts[16];
    const struct buffer *buffer = find(pointer);
    if (!buffer)
        return CL_INVALID_ARG_VALUE;
    if (parts[index])
        clReleaseMemObject(parts[index]);
    cl_buffer_region region = {offset_in(buffer, pointer), 1};
    parts[index] = clCreateSubBuffer(buffer->id, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                                     &region, NULL);
    return clSetKernelArg(kernel, index, sizeof(cl_mem), &parts[index]);
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size,
                           const void *value) {
    (void)kernel, (void)name, (void)size, (void)value;
    return CL_SUCCESS;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
