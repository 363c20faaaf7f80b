/* Builds kernels, restride's and users': from SPIR-V if the device takes it, else from source. */
#include "opencl.h"

#include <string.h>

static rst_status build_failure(cl_program program, cl_device_id device, rst_status status,
                                const char *name) {
    size_t size = 0;
    cl_int code = clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = code == CL_SUCCESS ? services->allocate(size + 1, 1) : NULL;
    if (log)
        code = clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    status = services->fail(status, "opencl: building %s failed: %s", name,
                            log && code == CL_SUCCESS ? log : "the driver gave no log");
    services->release(log);
    return status;
}

/* Uses the module's SPIR-V if it has some. A user's code is the caller's fault if it fails. */
static rst_status build_program(cl_context context, cl_device_id device, rsti_gpu_module module,
                                bool is_own, cl_program *built) {
    rst_status blame = is_own ? RST_ERROR_DEVICE : RST_ERROR_VALUE;
    cl_int code = CL_SUCCESS;
    cl_program program =
        module.spirv
            ? clCreateProgramWithIL(context, module.spirv, module.spirv_bytes, &code)
            : clCreateProgramWithSource(context, 1, &module.source, &module.source_bytes, &code);
    if (code == CL_INVALID_VALUE && module.spirv)
        return services->fail(blame, "opencl: the device rejects the SPIR-V of %s", module.name);
    if (code != CL_SUCCESS)
        return checked(code, "creating a program");
    /* Some compilers print their warnings. */
    const char *options = is_own ? "-w -cl-std=CL1.2" : "-w";
    code = clBuildProgram(program, 1, &device, module.spirv ? "" : options, NULL, NULL);
    rst_status status = code == CL_BUILD_PROGRAM_FAILURE
                            ? build_failure(program, device, blame, module.name)
                            : checked(code, "clBuildProgram");
    if (status == RST_OK)
        *built = program;
    else
        clReleaseProgram(program);
    return status;
}

rst_status set_indirect_access(rst_backend_kernel *kernel, uint32_t kinds) {
    static const cl_kernel_exec_info names[] = {
        [RST_MEMORY_HOST] = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
        [RST_MEMORY_DEVICE] = CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
        [RST_MEMORY_SHARED] = CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL};
    for (int kind = RST_MEMORY_HOST; kind <= RST_MEMORY_SHARED; kind++) {
        const cl_bool allowed = kinds >> kind & 1;
        if (allowed == (kernel->indirect_kinds >> kind & 1))
            continue;
        cl_int code = clSetKernelExecInfo(kernel->id, names[kind], sizeof allowed, &allowed);
        if (code != CL_SUCCESS)
            return checked(code, "clSetKernelExecInfo");
        kernel->indirect_kinds ^= 1U << kind;
    }
    return RST_OK;
}

static rst_status open_kernel(cl_program program, const char *name, cl_kernel *opened) {
    cl_int code = CL_SUCCESS;
    *opened = clCreateKernel(program, name, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return services->fail(RST_ERROR_VALUE, "opencl: the code has no kernel named %s", name);
    return checked(code, "clCreateKernel");
}

static rst_status build_own_module(rst_backend_context *context, struct member *member,
                                   uint32_t index) {
    rsti_gpu_module module = rsti_gpu_get_module(index);
    if (!member->device->takes_own_spirv)
        module.spirv = NULL;
    pthread_mutex_lock(&member->build_lock);
    rst_status status = member->programs[index]
                            ? RST_OK
                            : build_program(context->id, member->device->id, module, true,
                                            &member->programs[index]);
    pthread_mutex_unlock(&member->build_lock);
    return status;
}

static rst_status prepare_kernel(rst_backend_context *context, struct member *member,
                                 uint32_t index) {
    const rsti_gpu_kernel *listed = &rsti_gpu_kernels[index];
    rst_backend_kernel *own = &member->kernels[index];
    pthread_mutex_lock(&own->lock);
    rst_status status = own->id ? RST_OK : build_own_module(context, member, listed->module);
    if (!own->id && status == RST_OK)
        status = open_kernel(member->programs[listed->module], listed->name, &own->id);
    pthread_mutex_unlock(&own->lock);
    return status;
}

rst_status prepare_kernels(rst_backend_context *context, struct member *member, uint32_t kernels) {
    rst_status status = RST_OK;
    for (; kernels && status == RST_OK; kernels &= kernels - 1)
        status = prepare_kernel(context, member, (uint32_t)__builtin_ctz(kernels));
    return status;
}

rst_status kernel_create(rst_backend_context *context, rst_backend_device *device,
                         const rst_kernel_source *source, rst_backend_kernel **created) {
    rsti_gpu_module module = {.name = source->name};
    if (source->spirv && (device->info.aspects & RST_ASPECT_SPIRV)) {
        module.spirv = source->spirv;
        module.spirv_bytes = source->spirv_bytes;
    } else if (source->opencl_c) {
        module.source = source->opencl_c;
        module.source_bytes = strlen(source->opencl_c);
    } else {
        return services->fail(RST_ERROR_UNSUPPORTED, "opencl: %s needs the kernel as OpenCL C%s",
                              device->info.name,
                              device->info.aspects & RST_ASPECT_SPIRV ? " or SPIR-V" : "");
    }
    if (!source->name)
        return services->fail(RST_ERROR_VALUE, "opencl: the kernel has no name");
    rst_backend_kernel *kernel = services->allocate(1, sizeof *kernel);
    if (!kernel)
        return RST_ERROR_MEMORY;
    cl_program program = NULL;
    rst_status status = build_program(context->id, device->id, module, false, &program);
    if (status == RST_OK) {
        status = open_kernel(program, source->name, &kernel->id);
        clReleaseProgram(program);
    }
    if (status != RST_OK) {
        services->release(kernel);
        return status;
    }
    pthread_mutex_init(&kernel->lock, NULL);
    *created = kernel;
    return RST_OK;
}

void kernel_destroy(rst_backend_kernel *kernel) {
    clReleaseKernel(kernel->id);
    pthread_mutex_destroy(&kernel->lock);
    services->release(kernel);
}
