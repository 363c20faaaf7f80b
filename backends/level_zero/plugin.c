/* The plugin's entry point. */
#include "level_zero/plugin.h"

#include "gpu/launches.h"

const rst_services *services;

static void keep_services(const rst_services *given) {
    services = given;
}

const rst_backend *rst_backend_entry(const rst_services *services) {
    static const rst_backend backend = {
        .abi = RST_BACKEND_ABI,
        .size = sizeof backend,
        .name = "level_zero",
        .records = RSTI_GPU_RECORDS,
        .discover = discover,
        .shut_down = forget_devices,
        .context_create = context_create,
        .context_destroy = context_destroy,
        .memory_allocate = memory_allocate,
        .memory_free = memory_free,
        .memory_query = memory_query,
        .queue_create = queue_create,
        .queue_destroy = queue_destroy,
        .plan_create = plan_create,
        .plan_destroy = plan_destroy,
        .plan_describe = plan_describe,
        .kernel_create = kernel_create,
        .kernel_destroy = kernel_destroy,
        .enqueue = enqueue,
        .event_poll = event_poll,
        .event_destroy = event_destroy,
        .context_adopt = context_adopt,
        .event_import = event_import,
        .queue_get_native = queue_get_native,
        .event_get_native = event_get_native,
        .priority = 20, /* above OpenCL, which shows the same GPUs */
        .flags = RST_BACKEND_PLAIN_COPIES_BLOCK | RST_BACKEND_WAITS_STALL_DEVICE,
    };
    keep_services(services);
    return &backend;
}
