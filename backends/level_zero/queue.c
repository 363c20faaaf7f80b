/* Queues, which append to immediate command lists. Commands are ordered by events alone. The steps
 * of one command are ordered by their list, or on an older driver by barriers. */
#include "level_zero/plugin.h"

enum { QUEUE_FLAG_IN_ORDER = 1 << 1 }; /* of Level Zero 1.7; an older driver ignores it */

rst_status open_list(struct list *list, const rst_backend_context *context,
                     const rst_backend_device *device, bool for_copies) {
    if (list->handle)
        return RST_OK;
    list->in_order = device->has_in_order_lists && !for_copies;
    ze_command_queue_desc_t description = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .ordinal = for_copies ? device->copy_group
                                                                 : device->compute_group,
                                           .flags = list->in_order ? QUEUE_FLAG_IN_ORDER : 0,
                                           .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_command_list_handle_t handle = NULL;
    ze_result_t result =
        zeCommandListCreateImmediate(context->handle, device->handle, &description, &handle);
    if (result == ZE_RESULT_ERROR_INVALID_ENUMERATION) { /* from an older loader's validation */
        list->in_order = false;
        description.flags = 0;
        result =
            zeCommandListCreateImmediate(context->handle, device->handle, &description, &handle);
    }
    TRY(check(result, "make a command list"));
    list->handle = handle;
    return RST_OK;
}

void close_list(const struct list *list, const rst_backend_context *context) {
    if (list->handle && may_release(context))
        (void)zeCommandListDestroy(list->handle);
}

rst_status queue_create(rst_backend_context *context, rst_backend_device *device,
                        const rst_queue_options *options, void *native, rst_ownership ownership,
                        rst_backend_queue **made) {
    struct member *member = NULL;
    TRY(find_member(context, device, &member));
    rst_backend_queue *queue = services->allocate(1, sizeof *queue);
    if (!queue)
        return RST_ERROR_MEMORY;
    *queue = (rst_backend_queue){.context = context,
                                 .member = member,
                                 .lent = {PTHREAD_MUTEX_INITIALIZER, native, false},
                                 .plain_copies.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .owns_lent = ownership == RST_TRANSFER,
                                 .timed = options && (options->flags & RST_QUEUE_PROFILING)};
    for (size_t reach = 0; reach < REACH_COUNT; reach++)
        queue->lists[reach].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    rst_status status = native ? RST_OK : open_list(queue->lists, context, device, false);
    if (status == RST_OK)
        *made = queue;
    else
        services->release(queue);
    return status;
}

void queue_destroy(rst_backend_queue *queue) {
    for (size_t reach = 0; reach < REACH_COUNT; reach++)
        close_list(&queue->lists[reach], queue->context);
    close_list(&queue->plain_copies, queue->context);
    if (queue->owns_lent)
        close_list(&queue->lent, queue->context);
    services->release(queue);
}

void queue_get_native(const rst_backend_queue *queue, rst_native *native) {
    native->platform = queue->member->device->driver;
    native->device = queue->member->device->handle;
    native->context = queue->context->handle;
    native->queue = queue->lent.handle ? queue->lent.handle : queue->lists->handle;
}

static ze_event_handle_t signal_for(struct batch *batch, bool last) {
    rst_backend_event *event = batch->event;
    if (last)
        return event->done;
    if (!event->begun || event->begun_is_used)
        return NULL;
    event->begun_is_used = true;
    return event->begun;
}

static ze_event_handle_t *waits_of(struct batch *batch) {
    return batch->wait_count ? batch->waits : NULL;
}

static rst_status appended(struct batch *batch, ze_result_t result, const char *action) {
    batch->started |= result == ZE_RESULT_SUCCESS;
    batch->wait_count = 0;
    return check(result, action);
}

rst_status add_wait(struct batch *batch, ze_event_handle_t event) {
    if (batch->wait_count == MOST_WAITS)
        TRY(appended(batch,
                     zeCommandListAppendWaitOnEvents(batch->list->handle, MOST_WAITS, batch->waits),
                     "wait for events"));
    batch->waits[batch->wait_count++] = event;
    return RST_OK;
}

rst_status append_copy(struct batch *batch, void *to, const void *from, size_t bytes, bool last) {
    ze_result_t result =
        zeCommandListAppendMemoryCopy(batch->list->handle, to, from, bytes, signal_for(batch, last),
                                      batch->wait_count, waits_of(batch));
    return appended(batch, result, "copy memory");
}

rst_status append_barrier(struct batch *batch, bool last) {
    ze_result_t result = zeCommandListAppendBarrier(batch->list->handle, signal_for(batch, last),
                                                    batch->wait_count, waits_of(batch));
    return appended(batch, result, "append a barrier");
}

rst_status append_launch(struct batch *batch, ze_kernel_handle_t kernel,
                         const ze_group_count_t *groups, bool last) {
    ze_result_t result = zeCommandListAppendLaunchKernel(batch->list->handle, kernel, groups,
                                                         signal_for(batch, last), batch->wait_count,
                                                         waits_of(batch));
    return appended(batch, result, "launch a kernel");
}

static rst_status append_command(struct batch *batch, const rst_command *command, size_t n_after,
                                 rst_backend_event *const *after) {
    for (size_t i = 0; i < n_after; i++)
        TRY(add_wait(batch, after[i]->done));
    switch (command->kind) {
    case RST_COMMAND_PLAN:
        return append_plan(batch, command);
    case RST_COMMAND_COPY:
        return append_copy(batch, command->to, command->from, command->bytes, true);
    case RST_COMMAND_KERNEL:
        return append_user_kernel(batch, command);
    case RST_COMMAND_MARKER:
        return append_barrier(batch, true);
    }
    return services->fail(RST_ERROR_UNSUPPORTED, "level_zero: unknown command %d", command->kind);
}

/* Also chooses the list. Lists are not thread-safe, so a lent one is used only during a submit. */
static rst_status prepare(struct batch *batch, const rst_command *command) {
    rst_backend_queue *queue = batch->queue;
    rst_memory to = RST_MEMORY_DEVICE, from = RST_MEMORY_DEVICE;
    if (command->kind == RST_COMMAND_PLAN)
        TRY(prepare_plan(batch, command));
    if (command->kind == RST_COMMAND_KERNEL)
        batch->reach = REACH_ALL;
    if (command->kind == RST_COMMAND_COPY) {
        TRY(check_reachable(queue, command->to, &to));
        TRY(check_reachable(queue, command->from, &from));
    }
    if (to == RST_MEMORY_PLAIN || from == RST_MEMORY_PLAIN)
        batch->list = &queue->plain_copies;
    else
        batch->list =
            queue->lent.handle && !command->is_late ? &queue->lent : &queue->lists[batch->reach];
    return RST_OK;
}

/* The steps of a command that failed part of the way cannot be withdrawn, only waited for. */
static void drain(const struct batch *batch) {
    rst_backend_queue *queue = batch->queue;
    pthread_mutex_lock(&batch->list->lock);
    ze_result_t result =
        zeCommandListAppendBarrier(batch->list->handle, batch->event->done, 0, NULL);
    pthread_mutex_unlock(&batch->list->lock);
    if (result == ZE_RESULT_SUCCESS)
        settle(batch->event);
    else if (result != ZE_RESULT_ERROR_DEVICE_LOST)
        queue->context->stuck = true;
}

rst_status enqueue(rst_backend_queue *queue, const rst_command *command, size_t n_after,
                   rst_backend_event *const *after, rst_backend_event **event) {
    struct batch batch = {.queue = queue};
    TRY(check_usable(queue->context));
    TRY(take_event(queue->context, queue->timed, &batch.event));
    rst_status status = prepare(&batch, command);
    if (status == RST_OK) {
        batch.event->clock = &queue->member->device->clock;
        batch.event->submit_ns = queue->timed ? host_now_ns() : 0;
        pthread_mutex_lock(&batch.list->lock);
        status = open_list(batch.list, queue->context, queue->member->device,
                           batch.list == &queue->plain_copies);
        if (status == RST_OK)
            status = append_command(&batch, command, n_after, after);
        pthread_mutex_unlock(&batch.list->lock);
    }
    if (status == RST_OK) {
        *event = batch.event;
        return RST_OK;
    }
    if (batch.started)
        drain(&batch);
    event_destroy(batch.event);
    return status;
}
