/* The CPU backend's table of functions, and its one device. */

#include "cpu/host/machine.h"
#include "cpu/host/pool.h"
#include "cpu/launch/launch.h"
#include "cpu/memory.h"
#include "cpu/plan.h"
#include "cpu/services.h"

#include <limits.h>
#include <pthread.h>

const rst_services *rsti_cpu_services;

struct rst_backend_device {
    rsti_cpu_machine machine;
    rst_device_info info;
};

static rst_backend_device host;

static void after_fork_in_child(void) {
    rsti_cpu_memory_unlock();
    rsti_cpu_pool_forget();
}

/* The handlers go when the plugin is unloaded, which may be later than shut_down(). */
static rst_status watch_forks(void) {
    static bool watching;
    if (!watching &&
        pthread_atfork(rsti_cpu_memory_lock, rsti_cpu_memory_unlock, after_fork_in_child) != 0)
        return rsti_cpu_services->fail(RST_ERROR_MEMORY, "out of host memory for a fork handler");
    watching = true;
    return RST_OK;
}

static rst_status discover(size_t *count, const rst_found_device **devices) {
    static const rst_found_device found = {.device = &host, .info = &host.info};
    rst_status status = watch_forks();
    if (status == RST_OK)
        status = rsti_cpu_machine_read(&host.machine, "");
    if (status != RST_OK)
        return status;
    rsti_cpu_pool_open(&host.machine);
    host.info = (rst_device_info){
        .size = sizeof host.info,
        .name = host.machine.name,
        .vendor = host.machine.vendor,
        .driver = "restride " PACKAGE_VERSION,
        .isa = rsti_isa_name(host.machine.resources.isa),
        .type = RST_DEVICE_CPU,
        .aspects = RST_ASPECT_FP64 | RST_ASPECT_HOST_ACCESS | RST_ASPECT_SHARED_MEMORY,
        .compute_units = host.machine.resources.threads,
        .max_group_size = INT_MAX,
        .memory_bytes = host.machine.memory_bytes,
        .cache_bytes = host.machine.cache_bytes,
    };
    *count = 1;
    *devices = &found;
    return RST_OK;
}

static void shut_down(void) {
    rsti_cpu_pool_close();
    rsti_cpu_machine_free(&host.machine);
}

static rst_status queue_create(rst_backend_context *context, rst_backend_device *device,
                               const rst_queue_options *options, void *native,
                               rst_ownership ownership, rst_backend_queue **queue) {
    (void)context;
    (void)device;
    (void)ownership;
    if (native)
        return rsti_cpu_services->fail(RST_ERROR_UNSUPPORTED, "the CPU has no native queues");
    *queue = rsti_cpu_services->allocate(1, sizeof **queue);
    if (!*queue)
        return RST_ERROR_MEMORY;
    if (options)
        **queue = (rst_backend_queue){options->parallel_for, options->user};
    return RST_OK;
}

static void queue_destroy(rst_backend_queue *queue) {
    rsti_cpu_services->release(queue);
}

static rst_status plan_create(rst_backend_context *context, rst_backend_device *device,
                              const rst_header *params, int threads, rst_backend_plan **plan,
                              uint64_t *scratch_bytes) {
    (void)context;
    rsti_cpu_resources resources = device->machine.resources;
    if (threads > 0 && threads < resources.threads)
        resources.threads = threads;
    return rsti_cpu_plan_create(&resources, params, plan, scratch_bytes);
}

static rst_status execute(rst_backend_queue *queue, const rst_command *command, rst_fault *fault) {
    if (command->kind == RST_COMMAND_PLAN)
        rsti_cpu_plan_run(queue, command, fault);
    else if (command->kind == RST_COMMAND_COPY)
        rsti_cpu_copy(&host.machine.resources, queue, command);
    else if (command->kind == RST_COMMAND_KERNEL)
        return rsti_cpu_launch(rsti_cpu_limit(host.machine.resources.threads, command), queue,
                               command);
    return RST_OK;
}

const rst_backend *rst_backend_entry(const rst_services *services) {
    static const rst_backend backend = {
        .abi = RST_BACKEND_ABI,
        .size = sizeof backend,
        .name = "cpu",
        .records = 1 << RST_RECORD_HEADER | 1 << RST_RECORD_CHECK | 1 << RST_RECORD_BOX |
                   1 << RST_RECORD_MAP | 1 << RST_RECORD_STAGE | 1 << RST_RECORD_TABLE |
                   1 << RST_RECORD_COMPUTE,
        .discover = discover,
        .shut_down = shut_down,
        .context_create = rsti_cpu_context_create,
        .context_destroy = rsti_cpu_context_destroy,
        .memory_allocate = rsti_cpu_memory_allocate,
        .memory_free = rsti_cpu_memory_free,
        .memory_query = rsti_cpu_memory_query,
        .queue_create = queue_create,
        .queue_destroy = queue_destroy,
        .plan_create = plan_create,
        .plan_destroy = rsti_cpu_plan_destroy,
        .plan_describe = rsti_cpu_plan_describe,
        .kernel_create = rsti_cpu_kernel_create,
        .kernel_destroy = rsti_cpu_kernel_destroy,
        .execute = execute,
        .flags = RST_BACKEND_EXCHANGES,
    };
    rsti_cpu_services = services;
    return &backend;
}
