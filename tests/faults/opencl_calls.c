/* Stands between the OpenCL plugin and the loader, to count objects and make calls fail.
 *
 * Compiling takes far longer than all the rest, so every context is really the same one, and each
 * source is compiled once. */
#define CL_TARGET_OPENCL_VERSION 300
#include "faults/opencl_calls.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>

enum { MOST_PROGRAMS = 32 };

weak_point opencl_calls;

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static cl_int counted(cl_int code, long objects) {
    add_relaxed(&opencl_calls.n_live, code == CL_SUCCESS ? objects : 0);
    return code;
}

/* A call that may fail, and otherwise makes `objects` references. */
#define CALL(objects, name, parameters, ...)                                                       \
    cl_int name parameters {                                                                       \
        return gives_way(&opencl_calls) ? CL_OUT_OF_RESOURCES                                      \
                                        : counted(REAL(name)(__VA_ARGS__), objects);               \
    }

#define QUERY(name, type)                                                                          \
    CALL(0, name, (type object, cl_uint what, size_t size, void *value, size_t *needed), object,   \
         what, size, value, needed)

#define RELEASE(name, type)                                                                        \
    cl_int name(type object) {                                                                     \
        return counted(REAL(name)(object), -1);                                                    \
    }

#define ORDER cl_uint n_waits, const cl_event *waits, cl_event *done

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
QUERY(clGetDeviceInfo, cl_device_id)
QUERY(clGetCommandQueueInfo, cl_command_queue)
QUERY(clGetKernelInfo, cl_kernel)
QUERY(clGetEventInfo, cl_event)
QUERY(clGetEventProfilingInfo, cl_event)
CALL(1, clRetainContext, (cl_context context), context)
CALL(1, clRetainCommandQueue, (cl_command_queue queue), queue)
CALL(1, clRetainEvent, (cl_event event), event)
CALL(0, clFlush, (cl_command_queue queue), queue)
CALL(0, clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value), kernel,
     index, size, value)
CALL(0, clSetKernelArgSVMPointer, (cl_kernel kernel, cl_uint index, const void *value), kernel,
     index, value)
CALL(0, clSetKernelExecInfo, (cl_kernel kernel, cl_uint what, size_t size, const void *value),
     kernel, what, size, value)
CALL(done != NULL, clEnqueueMarkerWithWaitList, (cl_command_queue queue, ORDER), queue, n_waits,
     waits, done)
CALL(done != NULL, clEnqueueSVMMemcpy,
     (cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t bytes, ORDER),
     queue, blocking, to, from, bytes, n_waits, waits, done)
CALL(done != NULL, clEnqueueNDRangeKernel,
     (cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
      const size_t *global, const size_t *local, ORDER),
     queue, kernel, rank, offset, global, local, n_waits, waits, done)
RELEASE(clReleaseContext, cl_context)
RELEASE(clReleaseCommandQueue, cl_command_queue)
RELEASE(clReleaseProgram, cl_program)
RELEASE(clReleaseKernel, cl_kernel)
RELEASE(clReleaseEvent, cl_event)

/* As on a device that is lost, a wait fails only when nothing is running. */
cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    cl_int code = REAL(clWaitForEvents)(count, events);
    return gives_way(&opencl_calls) ? CL_OUT_OF_RESOURCES : code;
}

static bool may_create(cl_int *code) {
    *code = gives_way(&opencl_calls) ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
    return counted(*code, 1) == CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *user,
                           cl_int *code) {
    static cl_context context;
    if (!may_create(code))
        return NULL;
    if (!context)
        context = REAL(clCreateContext)(properties, count, devices, notify, user, code);
    REAL(clRetainContext)(context);
    return context;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties,
                                                    cl_int *code) {
    return may_create(code)
               ? REAL(clCreateCommandQueueWithProperties)(context, device, properties, code)
               : NULL;
}

static struct built {
    const char *source;
    cl_program program;
    bool is_built;
} programs[MOST_PROGRAMS];

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                     const size_t *lengths, cl_int *code) {
    if (!may_create(code))
        return NULL;
    struct built *known = programs;
    while (known->source && known->source != sources[count - 1])
        if (++known == programs + MOST_PROGRAMS)
            abort();
    if (!known->source)
        known->program = REAL(clCreateProgramWithSource)(context, count, sources, lengths, code);
    known->source = sources[count - 1];
    REAL(clRetainProgram)(known->program);
    return known->program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *user) {
    if (gives_way(&opencl_calls))
        return CL_OUT_OF_RESOURCES;
    struct built *known = programs;
    while (known->program != program)
        known++;
    known->is_built = known->is_built || REAL(clBuildProgram)(program, count, devices, options,
                                                              notify, user) == CL_SUCCESS;
    return known->is_built ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code) {
    return may_create(code) ? REAL(clCreateKernel)(program, name, code) : NULL;
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
    return may_create(&(cl_int){0}) ? REAL(clSVMAlloc)(context, flags, bytes, alignment) : NULL;
}

void clSVMFree(cl_context context, void *memory) {
    counted(CL_SUCCESS, -1);
    REAL(clSVMFree)(context, memory);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
