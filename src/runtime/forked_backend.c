/* The table that stands in for a GPU backend in a forked child. */
#include "runtime/forked_backend.h"

#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REASON "a GPU driver that started before a fork cannot be used after it"

#define REFUSE(name, ...)                                                                          \
    static rst_status name(__VA_ARGS__) {                                                          \
        return rsti_fail(RST_ERROR_DEVICE, REASON);                                                \
    }

REFUSE(context_create, size_t count, rst_backend_device *const *devices, rst_backend_context **made)
REFUSE(context_adopt, const rst_native *native, rst_ownership ownership, rst_found_device *device,
       rst_backend_context **made)
REFUSE(memory_allocate, rst_backend_context *context, rst_backend_device *device, rst_memory kind,
       size_t bytes, void **made)
REFUSE(memory_free, rst_backend_context *context, void *pointer)
REFUSE(memory_query, rst_backend_context *context, const void *pointer, rst_pointer_info *info,
       rst_backend_device **device)
REFUSE(queue_create, rst_backend_context *context, rst_backend_device *device,
       const rst_queue_options *options, void *native, rst_ownership ownership,
       rst_backend_queue **made)
REFUSE(plan_create, rst_backend_context *context, rst_backend_device *device,
       const rst_header *params, int threads, rst_backend_plan **made, uint64_t *scratch_bytes)
REFUSE(kernel_create, rst_backend_context *context, rst_backend_device *device,
       const rst_kernel_source *source, rst_backend_kernel **made)
REFUSE(enqueue, rst_backend_queue *queue, const rst_command *command, size_t n_after,
       rst_backend_event *const *after, rst_backend_event **made)
REFUSE(event_poll, rst_backend_event *event, int wait, int *done, rst_outcome *outcome)
REFUSE(event_import, rst_backend_context *context, void *native, rst_ownership ownership,
       rst_backend_event **made)

static void shut_down(void) {}
static void context_destroy(rst_backend_context *context) {}
static void queue_destroy(rst_backend_queue *queue) {}
static void plan_destroy(rst_backend_plan *plan) {}
static void kernel_destroy(rst_backend_kernel *kernel) {}
static void event_destroy(rst_backend_event *event) {}

void rsti_plugin_cut_off(rsti_plugin *plugin) {
    rst_backend *table = &plugin->backend;
    table->shut_down = shut_down;
    table->context_create = context_create;
    table->context_adopt = context_adopt;
    table->context_destroy = context_destroy;
    table->memory_allocate = memory_allocate;
    table->memory_free = memory_free;
    table->memory_query = memory_query;
    table->queue_create = queue_create;
    table->queue_destroy = queue_destroy;
    table->plan_create = plan_create;
    table->plan_destroy = plan_destroy;
    table->kernel_create = kernel_create;
    table->kernel_destroy = kernel_destroy;
    table->enqueue = enqueue;
    table->event_poll = event_poll;
    table->event_import = event_import;
    table->event_destroy = event_destroy;
    if (plugin->n_listed || !plugin->discovered)
        (void)snprintf(plugin->reason, sizeof plugin->reason, REASON);
    plugin->library = NULL;
    plugin->n_listed = 0;
    plugin->discovered = true;
}
