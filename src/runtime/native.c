/* Adopting a program's own contexts, queues and events, and lending ours. */
#include "base/alloc.h"
#include "runtime/order.h"

#include <stdlib.h>
#include <string.h>

static rst_status read_loan(rst_loan *own, const rst_loan *loan) {
    rst_status status = rsti_read_sized(own, sizeof *own, loan, "rst_loan");
    if (status == RST_OK && own->ownership != RST_KEEP && own->ownership != RST_TRANSFER)
        return rsti_fail(RST_ERROR_VALUE, "ownership %d is neither RST_KEEP nor RST_TRANSFER",
                         (int)own->ownership);
    return status;
}

static rst_status require_handles(const rst_backend *backend) {
    if (backend && !backend->execute)
        return RST_OK;
    rsti_fail(RST_ERROR_UNSUPPORTED, "the %s backend has no native handles",
              backend ? backend->name : "cpu");
    return RST_ERROR_UNSUPPORTED;
}

/* Needs the plugins' lock. */
static rst_status load_backend(const char *name, rsti_plugin **plugin) {
    rst_status status = rsti_plugins_find(plugin);
    const char *reason = "there is no such plugin";
    for (; *plugin; *plugin = (*plugin)->next) {
        if (strcmp((*plugin)->info.name, name) != 0)
            continue;
        if (rsti_plugin_load(*plugin))
            return require_handles(&(*plugin)->backend);
        reason = (*plugin)->reason;
    }
    if (status != RST_OK)
        return status;
    return rsti_fail(RST_ERROR_NO_DEVICE, "cannot adopt handles of %.200s: %s", name, reason);
}

/* Everything is allocated before the backend is called, since after that, giving up would destroy a
 * handle that the caller still owns. */
static rst_status adopt(const rst_native *native, rst_context *context) {
    rst_device *spare = rsti_allocate(1, sizeof *spare);
    if (!spare)
        return RST_ERROR_MEMORY;
    pthread_mutex_lock(&rsti_plugins_lock);
    rsti_plugin *plugin;
    rst_found_device found = {0};
    rst_status status = load_backend(native->backend, &plugin);
    if (status == RST_OK) {
        plugin->started = true;
        status = plugin->backend.context_adopt(native, context->loan.ownership, &found,
                                               &context->native);
    }
    if (status == RST_OK) {
        context->backend = &plugin->backend;
        context->handle = native->context;
        context->devices[0] = rsti_device_enrol(plugin, &found, &spare);
    }
    pthread_mutex_unlock(&rsti_plugins_lock);
    free(spare);
    return status;
}

rst_status rst_context_adopt(const rst_native *native, const rst_loan *loan, rst_context **context,
                             rst_device **device) {
    if (!context)
        return rsti_missing("the place for the context");
    *context = NULL;
    if (device)
        *device = NULL;
    rst_native own;
    rst_status status = rsti_read_sized(&own, sizeof own, native, "rst_native");
    if (status != RST_OK)
        return status;
    if (!own.backend || !own.context || !own.device)
        return rsti_missing("the native backend, device or context");
    rst_context *made = rsti_context_new(1);
    if (!made)
        return RST_ERROR_MEMORY;
    status = read_loan(&made->loan, loan);
    if (status == RST_OK)
        status = adopt(&own, made);
    if (status != RST_OK) {
        rst_context_release(made);
        return status;
    }
    *context = made;
    if (device)
        *device = made->devices[0];
    return RST_OK;
}

/* The checks on a handle that is lent to a context. */
static rst_status check_lent(const rst_context *context, const void *handle, const rst_loan *loan,
                             rst_loan *own) {
    if (!context || !handle)
        return rsti_missing(context ? "the native handle" : "the context");
    rst_status status = require_handles(context->backend);
    return status == RST_OK ? read_loan(own, loan) : status;
}

rst_status rst_queue_adopt(rst_context *context, rst_device *device, void *native_queue,
                           const rst_loan *loan, const rst_queue_options *options,
                           rst_queue **queue) {
    if (!queue)
        return rsti_missing("the place for the queue");
    *queue = NULL;
    rst_loan own;
    rst_status status = device ? rsti_context_resolve(&context, &device) : RST_OK;
    if (status == RST_OK)
        status = check_lent(context, native_queue, loan, &own);
    return status ? status : rsti_queue_create(context, device, native_queue, &own, options, queue);
}

rst_status rst_event_import(rst_context *context, void *native_event, const rst_loan *loan,
                            rst_event **event) {
    if (!event)
        return rsti_missing("the place for the event");
    *event = NULL;
    rst_loan own;
    rst_status status = check_lent(context, native_event, loan, &own);
    if (status != RST_OK)
        return status;
    rst_event *made = rsti_event_new(0, 1);
    if (!made)
        return RST_ERROR_MEMORY;
    status = context->backend->event_import(context->native, native_event, own.ownership,
                                            made->commands);
    if (status != RST_OK) {
        rst_event_release(made);
        return status;
    }
    made->n_commands = 1;
    made->context = rst_context_retain(context);
    made->loan = own;
    made->may_stall = context->backend->flags & RST_BACKEND_WAITS_STALL_DEVICE && !own.submitted;
    made->stage = RSTI_HANDED;
    *event = made;
    return RST_OK;
}

rst_status rst_queue_get_native(const rst_queue *queue, rst_native *native) {
    if (!queue)
        return rsti_missing("the queue");
    rst_native own = {.size = sizeof own};
    if (require_handles(queue->backend) != RST_OK)
        return RST_ERROR_UNSUPPORTED;
    queue->backend->queue_get_native(queue->native, &own);
    own.backend = queue->device->info.backend;
    return rsti_write_sized(native, &own, sizeof own, "rst_native");
}

/* Gives work that ended on the host a finished marker to export. Its own queue may be gone. */
static rst_status make_stand_in(rst_event *event) {
    const rst_backend *backend = event->context->backend;
    rst_backend_queue *queue;
    rst_queue_options options = {.size = sizeof options};
    rst_status status = backend->queue_create(event->context->native, event->device->native,
                                              &options, NULL, RST_KEEP, &queue);
    if (status != RST_OK)
        return status;
    rst_backend_event *marker, *none = NULL;
    status = backend->enqueue(queue, &(rst_command){.kind = RST_COMMAND_MARKER}, 0, NULL, &marker);
    if (status == RST_OK) {
        int done;
        status = backend->event_poll(marker, 1, &done, &(rst_outcome){0});
        if (status != RST_OK || !atomic_compare_exchange_strong(&event->stand_in, &none, marker))
            backend->event_destroy(marker);
    }
    backend->queue_destroy(queue);
    return status;
}

rst_status rst_event_get_native(rst_event *event, void **native_event) {
    if (!native_event)
        return rsti_missing("the place for the native event");
    *native_event = NULL;
    if (!event)
        return rsti_missing("the event");
    if (!event->context)
        return require_handles(NULL);
    rst_event *dropped = NULL;
    rsti_lock();
    event->context->n_exporting++;
    while (event->stage < RSTI_HANDED)
        rsti_workers_wait();
    event->context->n_exporting--;
    if (!event->n_commands)
        rsti_order_await(event, &dropped);
    rsti_events_sweep(dropped);
    rsti_unlock();
    rst_status status = event->n_commands || event->stand_in ? RST_OK : make_stand_in(event);
    if (status == RST_OK)
        *native_event = event->context->backend->event_get_native(
            event->n_commands ? event->commands[event->n_commands - 1] : event->stand_in);
    return status;
}
