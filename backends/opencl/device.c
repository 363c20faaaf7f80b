/* Finds OpenCL devices, and what each can do. */
#include "opencl.h"

#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rst_backend_device *known_devices;
static rst_found_device *discovered;

/* Queries of one device. After a failure the others do nothing. */
struct survey {
    cl_device_id id;
    rst_status status;
};

/* Devices that predate a query reject it, which counts as the answer 0. */
static void ask(struct survey *survey, cl_device_info name, size_t size, void *value,
                size_t *needed) {
    if (survey->status != RST_OK)
        return;
    cl_int code = clGetDeviceInfo(survey->id, name, size, value, needed);
    if (code != CL_INVALID_VALUE)
        survey->status = checked(code, "clGetDeviceInfo");
}

static cl_uint ask_uint(struct survey *survey, cl_device_info name) {
    cl_uint value = 0;
    ask(survey, name, sizeof value, &value, NULL);
    return value;
}

/* Also for bit fields, and for size_t, since the kernels need a 64-bit host. */
static cl_ulong ask_ulong(struct survey *survey, cl_device_info name) {
    cl_ulong value = 0;
    ask(survey, name, sizeof value, &value, NULL);
    return value;
}

/* NULL if there is no memory for it. */
static char *ask_text(struct survey *survey, cl_device_info name) {
    size_t size = 0;
    ask(survey, name, 0, NULL, &size);
    char *text = services->allocate(size + 1, 1);
    if (!text)
        survey->status = RST_ERROR_MEMORY;
    else if (size > 0)
        ask(survey, name, size, text, NULL);
    return text;
}

static bool lists(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *at = list; at && (at = strstr(at, word)); at += length)
        if (at[length] == ' ' || at[length] == '\0')
            return true;
    return false;
}

static bool load_function(cl_platform_id platform, const char *name, void *function) {
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static bool load_usm(cl_platform_id platform, struct unified_memory *usm) {
    return load_function(platform, "clHostMemAllocINTEL", &usm->allocate_host) &&
           load_function(platform, "clDeviceMemAllocINTEL", &usm->allocate_device) &&
           load_function(platform, "clSharedMemAllocINTEL", &usm->allocate_shared) &&
           load_function(platform, "clMemFreeINTEL", &usm->free) &&
           load_function(platform, "clGetMemAllocInfoINTEL", &usm->get_info) &&
           load_function(platform, "clSetKernelArgMemPointerINTEL", &usm->set_argument) &&
           load_function(platform, "clEnqueueMemcpyINTEL", &usm->copy);
}

static void survey_limits(struct survey *survey, const char *extensions, rsti_gpu_limits *limits) {
    size_t item_sizes[16] = {0};
    ask(survey, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof item_sizes, item_sizes, NULL);
    size_t group_size = ask_ulong(survey, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    *limits = (rsti_gpu_limits){
        .max_group_size = item_sizes[0] < group_size ? item_sizes[0] : group_size,
        .max_group_count = UINT32_MAX,
        /* NVIDIA's driver keeps a few bytes of it for itself. */
        .local_bytes = ask_ulong(survey, CL_DEVICE_LOCAL_MEM_SIZE) / 4 * 3,
        .float64 = lists(extensions, "cl_khr_fp64"),
        .int64_atomics = lists(extensions, "cl_khr_int64_base_atomics"),
        .flushes_denormals = !(ask_ulong(survey, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM),
    };
}

static void survey_identity(struct survey *survey, rst_device_info *info) {
    cl_device_type type = ask_ulong(survey, CL_DEVICE_TYPE);
    *info = (rst_device_info){
        .size = sizeof *info,
        .name = ask_text(survey, CL_DEVICE_NAME),
        .vendor = ask_text(survey, CL_DEVICE_VENDOR),
        .driver = ask_text(survey, CL_DRIVER_VERSION),
        .isa = "",
        .type = type & CL_DEVICE_TYPE_GPU   ? RST_DEVICE_GPU
                : type & CL_DEVICE_TYPE_CPU ? RST_DEVICE_CPU
                                            : RST_DEVICE_ACCELERATOR,
        .compute_units = (int)ask_uint(survey, CL_DEVICE_MAX_COMPUTE_UNITS),
        .max_group_size = (int)ask_ulong(survey, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .memory_bytes = ask_ulong(survey, CL_DEVICE_GLOBAL_MEM_SIZE),
        .cache_bytes = ask_ulong(survey, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
    };
}

/* Intel's discrete GPUs have no atomics on host memory. */
static uint32_t survey_atomics(struct survey *survey, bool has_usm) {
    static const cl_device_info queries[] = {
        [RST_MEMORY_HOST] = CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
        [RST_MEMORY_SHARED] = CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL};
    uint32_t kinds = 0;
    for (int kind = RST_MEMORY_HOST; kind <= RST_MEMORY_SHARED; kind++)
        if (!has_usm || !queries[kind] ||
            ask_ulong(survey, queries[kind]) & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL)
            kinds |= 1U << kind;
    return kinds;
}

/* RST_ERROR_UNSUPPORTED if restride cannot use the device. */
static rst_status survey_device(rst_backend_device *device) {
    struct survey survey = {device->id, RST_OK};
    survey_identity(&survey, &device->info);
    ask(&survey, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &device->platform, NULL);
    char *extensions = ask_text(&survey, CL_DEVICE_EXTENSIONS);
    char *languages = ask_text(&survey, CL_DEVICE_IL_VERSION);
    survey_limits(&survey, extensions, &device->limits);

    cl_ulong svm = ask_ulong(&survey, CL_DEVICE_SVM_CAPABILITIES);
    device->fine_grained = svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
    device->has_usm = lists(extensions, "cl_intel_unified_shared_memory") &&
                      load_usm(device->platform, &device->usm);
    bool shares = device->has_usm
                      ? ask_ulong(&survey, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL)
                      : device->fine_grained;
    device->atomic_kinds = survey_atomics(&survey, device->has_usm);
    device->takes_own_spirv = lists(languages, "SPIR-V_1.2");
    device->out_of_order = ask_ulong(&survey, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) &
                           CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    device->info.aspects = RST_ASPECT_OPENCL_C | (device->limits.float64 ? RST_ASPECT_FP64 : 0) |
                           (languages && strstr(languages, "SPIR-V") ? RST_ASPECT_SPIRV : 0) |
                           (shares ? RST_ASPECT_SHARED_MEMORY : 0);
    services->release(extensions);
    services->release(languages);

    const char *lack = NULL;
    if (!device->has_usm && !(svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))
        lack = "shared virtual memory";
    if (ask_uint(&survey, CL_DEVICE_ADDRESS_BITS) != 64 || sizeof(void *) != 8 ||
        !ask_uint(&survey, CL_DEVICE_ENDIAN_LITTLE) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        lack = "little-endian 64-bit addresses";
    if (!ask_uint(&survey, CL_DEVICE_COMPILER_AVAILABLE) || device->limits.max_group_size == 0)
        lack = "a compiler";
    if (survey.status != RST_OK || !lack)
        return survey.status;
    return services->fail(RST_ERROR_UNSUPPORTED, "opencl: %s lacks %s", device->info.name, lack);
}

static void free_device(rst_backend_device *device) {
    services->release((void *)device->info.name);
    services->release((void *)device->info.vendor);
    services->release((void *)device->info.driver);
    services->release(device);
}

static rst_status add_device(cl_device_id id, rst_backend_device **added) {
    rst_backend_device *device = services->allocate(1, sizeof *device);
    if (!device)
        return RST_ERROR_MEMORY;
    device->id = id;
    rst_status status = survey_device(device);
    /* For good, so that an adopted sub-device's handle never comes to mean another. */
    if (status == RST_OK)
        status = checked(clRetainDevice(id), "clRetainDevice");
    if (status != RST_OK) {
        free_device(device);
        return status;
    }
    device->next = known_devices;
    *added = known_devices = device;
    return RST_OK;
}

rst_status find_device(cl_device_id id, rst_found_device *found) {
    pthread_mutex_lock(&lock);
    rst_backend_device *device = known_devices;
    while (device && device->id != id)
        device = device->next;
    rst_status status = device ? RST_OK : add_device(id, &device);
    pthread_mutex_unlock(&lock);
    if (status == RST_OK)
        *found = (rst_found_device){device, NULL, &device->info, device->platform};
    return status;
}

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 256 };

/* A broken platform or device is passed over, and `failure` keeps the status of the latest. */
static void add_platform(cl_platform_id platform, size_t *count, rst_status *failure) {
    cl_device_id ids[MAX_DEVICES];
    cl_uint n_ids = 0;
    cl_int code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &n_ids);
    if (code != CL_SUCCESS) {
        if (code != CL_DEVICE_NOT_FOUND)
            *failure = checked(code, "clGetDeviceIDs");
        return;
    }
    for (cl_uint i = 0; i < n_ids && i < MAX_DEVICES && *count < MAX_DEVICES; i++) {
        rst_status status = find_device(ids[i], &discovered[*count]);
        if (status == RST_OK)
            ++*count;
        else
            *failure = status;
    }
}

rst_status discover(size_t *count, const rst_found_device **devices) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint n_platforms = 0;
    cl_int code = clGetPlatformIDs(MAX_PLATFORMS, platforms, &n_platforms);
    if (code == CL_PLATFORM_NOT_FOUND_KHR)
        return services->fail(RST_ERROR_NO_DEVICE, "no OpenCL driver is installed");
    if (code != CL_SUCCESS)
        return checked(code, "clGetPlatformIDs");
    services->release(discovered);
    *devices = discovered = services->allocate(MAX_DEVICES, sizeof *discovered);
    if (!discovered)
        return RST_ERROR_MEMORY;

    rst_status failure = RST_OK;
    *count = 0;
    for (cl_uint i = 0; i < n_platforms && i < MAX_PLATFORMS; i++)
        add_platform(platforms[i], count, &failure);
    if (*count > 0)
        return RST_OK;
    return failure != RST_OK
               ? failure
               : services->fail(RST_ERROR_NO_DEVICE, "no OpenCL driver has a device here");
}

void forget_devices(void) {
    while (known_devices) {
        rst_backend_device *device = known_devices;
        known_devices = device->next;
        free_device(device);
    }
    services->release(discovered);
    discovered = NULL;
}
