/* Builds and launches the library's own kernels. */
#include "level_zero/library.h"

struct own_kernel {
    ze_kernel_handle_t handle;
    pthread_mutex_t lock; /* held from setting the arguments to appending the launch */
};

struct library {
    pthread_mutex_t build_lock;
    _Atomic uint32_t ready[REACH_COUNT]; /* a bit for each kernel that has been made */
    ze_module_handle_t modules[RSTI_GPU_MODULE_COUNT];
    struct own_kernel kernels[REACH_COUNT][RSTI_GPU_KERNEL_COUNT];
};

struct library *library_create(void) {
    struct library *library = services->allocate(1, sizeof *library);
    if (!library)
        return NULL;
    library->build_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t reach = 0; reach < REACH_COUNT; reach++)
        for (size_t k = 0; k < RSTI_GPU_KERNEL_COUNT; k++)
            library->kernels[reach][k].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return library;
}

void library_destroy(const rst_backend_context *context, struct library *library) {
    for (size_t reach = 0; reach < REACH_COUNT; reach++)
        for (size_t k = 0; k < RSTI_GPU_KERNEL_COUNT; k++)
            if (library->kernels[reach][k].handle && may_release(context))
                (void)zeKernelDestroy(library->kernels[reach][k].handle);
    for (size_t m = 0; m < RSTI_GPU_MODULE_COUNT; m++)
        if (library->modules[m] && may_release(context))
            (void)zeModuleDestroy(library->modules[m]);
    services->release(library);
}

static rst_status make_kernels(const rst_backend_queue *queue, enum reach reach, uint32_t kernels) {
    struct library *library = queue->member->library;
    for (uint32_t k = 0; k < RSTI_GPU_KERNEL_COUNT; k++) {
        if (!((kernels & ~library->ready[reach]) >> k & 1))
            continue;
        ze_module_handle_t *module = &library->modules[rsti_gpu_kernels[k].module];
        if (!*module) {
            rsti_gpu_module source = rsti_gpu_get_module(rsti_gpu_kernels[k].module);
            TRY(build_module(queue->context, queue->member->device, source.spirv,
                             source.spirv_bytes, module));
        }
        TRY(make_kernel(*module, rsti_gpu_kernels[k].name, reach,
                        &library->kernels[reach][k].handle));
        library->ready[reach] |= UINT32_C(1) << k;
    }
    return RST_OK;
}

rst_status library_prepare(const struct batch *batch, uint32_t kernels) {
    struct library *library = batch->queue->member->library;
    if ((kernels & ~library->ready[batch->reach]) == 0)
        return RST_OK;
    pthread_mutex_lock(&library->build_lock);
    rst_status status = make_kernels(batch->queue, batch->reach, kernels);
    pthread_mutex_unlock(&library->build_lock);
    return status;
}

static rst_status set_argument(ze_kernel_handle_t kernel, uint32_t index, size_t bytes,
                               const void *value) {
    return check(zeKernelSetArgumentValue(kernel, index, bytes, value), "set a kernel's argument");
}

static rst_status set_up(ze_kernel_handle_t kernel, const rsti_gpu_step *step) {
    for (uint32_t i = 0; i < RSTI_GPU_POINTERS; i++)
        TRY(set_argument(kernel, i, sizeof(void *), step->pointers[i] ? &step->pointers[i] : NULL));
    TRY(set_argument(kernel, RSTI_GPU_VALUE_ARGUMENT, sizeof step->value, &step->value));
    TRY(set_argument(kernel, RSTI_GPU_LOCAL_ARGUMENT, step->local_bytes, NULL));
    return check(zeKernelSetGroupSize(kernel, step->group_size, 1, 1), "set the group size");
}

rst_status library_launch(struct batch *batch, const rsti_gpu_step *step, bool last) {
    struct own_kernel *kernel = &batch->queue->member->library->kernels[batch->reach][step->kernel];
    pthread_mutex_lock(&kernel->lock);
    rst_status status = set_up(kernel->handle, step);
    if (status == RST_OK)
        status = append_launch(batch, kernel->handle, &(ze_group_count_t){step->group_count, 1, 1},
                               last);
    pthread_mutex_unlock(&kernel->lock);
    return status;
}
