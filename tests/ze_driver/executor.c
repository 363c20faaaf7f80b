/* Executes SPIR-V on an OpenCL CPU device, whose kernels can follow any pointer of this process. */
#include "driver.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct program {
    struct program *next;
    uint64_t hash;
    cl_program built;
    cl_kernel *kernels; /* made on first launch, in the order of the module's entry points */
};

static struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool takes_spirv;
    struct program *programs;
} runtime;

static void require(cl_int error, const char *what) {
    if (error != CL_SUCCESS)
        misuse("OpenCL beneath the driver failed to %s (error %d)", what, error);
}

static void start_runtime(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    require(clGetPlatformIDs(COUNT_OF(platforms), platforms, &count), "find a platform");
    cl_int error = CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < count && i < COUNT_OF(platforms) && error != CL_SUCCESS; i++)
        error = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &runtime.device, NULL);
    require(error, "find a CPU device");
    runtime.context = clCreateContext(NULL, 1, &runtime.device, NULL, NULL, &error);
    require(error, "make a context");
    runtime.queue =
        clCreateCommandQueueWithProperties(runtime.context, runtime.device, NULL, &error);
    require(error, "make a queue");
    char languages[256] = "";
    (void)clGetDeviceInfo(runtime.device, CL_DEVICE_IL_VERSION, sizeof languages, languages, NULL);
    runtime.takes_spirv = strstr(languages, "SPIR-V") != NULL;
}

static const char *text_setting(const char *name) {
    const char *text = getenv(name);
    if (!text)
        misuse("%s is not set: run the program through with-ze-test-driver", name);
    return text;
}

/* Writes LLVM bitcode to `path`, all at once, since other processes may share the folder. */
static bool translate(const void *spirv, size_t size, const char *path) {
    char input[PATH_MAX + 32];
    char output[PATH_MAX + 32];
    (void)snprintf(input, sizeof input, "%s.%d.spv", path, (int)getpid());
    (void)snprintf(output, sizeof output, "%s.%d.bc", path, (int)getpid());
    FILE *file = fopen(input, "wbe");
    if (!file || fwrite(spirv, 1, size, file) != size || fclose(file) != 0)
        misuse("cannot write %s", input);

    const char *translator = text_setting("ZE_TEST_LLVM_SPIRV");
    const char *arguments[] = {translator, "-r", "--spirv-target-env=CL1.2", input, "-o",
                               output,     NULL};
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, translator, NULL, NULL, (char *const *)arguments, environ) != 0)
        misuse("cannot run %s", translator);
    bool translated =
        waitpid(child, &status, 0) == child && status == 0 && rename(output, path) == 0;
    (void)unlink(input);
    return translated;
}

static cl_program load_as_bitcode(const void *spirv, size_t size, uint64_t hash) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%016llx.bc", text_setting("ZE_TEST_CACHE"),
                   (unsigned long long)hash);
    if (access(path, R_OK) != 0 && !translate(spirv, size, path))
        return NULL;
    struct stat status;
    FILE *file = fopen(path, "rbe");
    if (!file || fstat(fileno(file), &status) != 0)
        misuse("cannot read %s", path);
    unsigned char *bitcode = allocate((size_t)status.st_size);
    size_t length = fread(bitcode, 1, (size_t)status.st_size, file);
    (void)fclose(file);
    cl_program program = clCreateProgramWithBinary(runtime.context, 1, &runtime.device, &length,
                                                   (const unsigned char **)&bitcode, NULL, NULL);
    free(bitcode);
    return program;
}

struct program *build_program(const void *spirv, size_t size, char *log, size_t log_size) {
    uint64_t hash = hash_bytes(spirv, size);
    for (struct program *known = runtime.programs; known; known = known->next)
        if (known->hash == hash)
            return known;
    if (!runtime.context)
        start_runtime();

    cl_program built = runtime.takes_spirv
                           ? clCreateProgramWithIL(runtime.context, spirv, size, NULL)
                           : load_as_bitcode(spirv, size, hash);
    const char *options = runtime.takes_spirv ? "" : "-x spir -spir-std=1.2";
    if (!built || clBuildProgram(built, 1, &runtime.device, options, NULL, NULL) != CL_SUCCESS) {
        (void)snprintf(log, log_size, "error: the SPIR-V does not translate");
        if (built) {
            (void)clGetProgramBuildInfo(built, runtime.device, CL_PROGRAM_BUILD_LOG, log_size, log,
                                        NULL);
            (void)clReleaseProgram(built);
        }
        return NULL;
    }
    struct program *program = allocate(sizeof *program);
    *program = (struct program){.next = runtime.programs, .hash = hash, .built = built};
    return runtime.programs = program;
}

static cl_kernel find_kernel(ze_kernel_handle_t kernel) {
    const struct spirv_module *spirv = &kernel->module->spirv;
    struct program *program = kernel->module->program;
    if (!program->kernels)
        program->kernels = allocate(spirv->kernel_count * sizeof(cl_kernel));
    cl_kernel *found = &program->kernels[kernel->signature - spirv->kernels];
    cl_int error = CL_SUCCESS;
    if (!*found)
        *found = clCreateKernel(program->built, kernel->signature->name, &error);
    require(error, "make a kernel");
    return *found;
}

void run_kernel(const struct launch *launch) {
    const struct spirv_kernel *signature = launch->kernel->signature;
    cl_kernel kernel = find_kernel(launch->kernel);
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const struct argument *argument = &launch->arguments[i];
        require(signature->parameters[i].kind == PARAMETER_POINTER
                    ? clSetKernelArgSVMPointer(kernel, i, *(void **)argument->value)
                    : clSetKernelArg(kernel, i, argument->size, argument->value),
                "set an argument");
    }
    size_t global[3];
    size_t local[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = launch->group_size[axis];
        global[axis] = local[axis] * launch->group_count[axis];
    }
    require(clEnqueueNDRangeKernel(runtime.queue, kernel, 3, NULL, global, local, 0, NULL, NULL),
            "launch a kernel");
    require(clFinish(runtime.queue), "finish a kernel");
}
