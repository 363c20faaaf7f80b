/* Cuts an nd-range into blocks, and calls a user's function for each on the pool. */
#include "cpu/launch/launch.h"

#include "cpu/host/pool.h"
#include "cpu/launch/signature.h"
#include "cpu/services.h"

#include <string.h>

enum { BLOCKS_PER_THREAD = 8 }; /* enough to even out threads that start late */

struct rst_backend_kernel {
    void (*function)(void);
};

typedef struct kernel_launch {
    const rst_command *command;
    rsti_cpu_signature signature;
    size_t block_size[3], blocks[3];
} kernel_launch;

rst_status rsti_cpu_kernel_create(rst_backend_context *context, rst_backend_device *device,
                                  const rst_kernel_source *source, rst_backend_kernel **kernel) {
    (void)context;
    (void)device;
    if (!source->host)
        return rsti_cpu_services->fail(
            RST_ERROR_UNSUPPORTED, "the CPU runs a kernel's host function, and this one has none");
    *kernel = rsti_cpu_services->allocate(1, sizeof **kernel);
    if (!*kernel)
        return RST_ERROR_MEMORY;
    (*kernel)->function = source->host;
    return RST_OK;
}

void rsti_cpu_kernel_destroy(rst_backend_kernel *kernel) {
    rsti_cpu_services->release(kernel);
}

static size_t divide_up(size_t count, size_t divisor) {
    return (count - 1) / divisor + 1;
}

/* A block is a work-group if the range has those. Otherwise the slowest dimensions are cut first,
 * which leaves the function long inner loops. False if there are too many blocks to count. */
static bool cut_range(kernel_launch *launch, int threads, int64_t *count) {
    const rst_nd_range *range = launch->command->range;
    size_t wanted = threads > 1 ? (size_t)threads * BLOCKS_PER_THREAD : 1;
    *count = 1;
    for (int d = 2; d >= 0; d--) {
        size_t size = range->local[0] ? range->local[d] : divide_up(range->global[d], wanted);
        launch->block_size[d] = size ? size : 1;
        launch->blocks[d] = divide_up(range->global[d], launch->block_size[d]);
        wanted = divide_up(wanted, launch->blocks[d]);
        if (__builtin_mul_overflow(*count, launch->blocks[d], count))
            return false;
    }
    return *count <= INT64_MAX / 2;
}

static rst_block block_at(const kernel_launch *launch, size_t number) {
    rst_block block;
    for (int d = 0; d < 3; d++) {
        size_t size = launch->block_size[d];
        block.global[d] = launch->command->range->global[d];
        block.begin[d] = number % launch->blocks[d] * size;
        block.end[d] =
            block.global[d] - block.begin[d] < size ? block.global[d] : block.begin[d] + size;
        number /= launch->blocks[d];
    }
    return block;
}

static void call_blocks(void *work, int64_t first, int64_t end, int thread) {
    (void)thread;
    kernel_launch *launch = work;
    void *values[launch->signature.interface.nargs];
    for (int64_t number = first; number < end; number++) {
        rst_block block = block_at(launch, (size_t)number);
        const rst_block *pointer = &block;
        /* ffi_call() leaves the addresses of its own copies of structs in the list. */
        memcpy(values, launch->signature.values, sizeof values);
        values[0] = &pointer;
        ffi_call(&launch->signature.interface, launch->command->kernel->function, NULL, values);
    }
}

rst_status rsti_cpu_launch(int threads, const rst_backend_queue *queue,
                           const rst_command *command) {
    kernel_launch launch = {.command = command};
    /* A block may take any time, so it counts as worth a thread. */
    rsti_cpu_loop loop = {
        .cost = RSTI_CPU_WAKE_COST, .threads = threads, .run = call_blocks, .work = &launch};
    if (!cut_range(&launch, threads, &loop.tasks))
        return rsti_cpu_services->fail(RST_ERROR_LIMIT, "the range has 2^62 work-groups or more");
    rst_status status =
        rsti_cpu_signature_create(command->n_args, command->args, &launch.signature);
    if (status != RST_OK)
        return status;
    rsti_cpu_share(queue, &loop);
    rsti_cpu_signature_free(&launch.signature);
    return RST_OK;
}
