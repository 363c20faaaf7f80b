/* Command lists, and every command but the launch of a kernel. */
#include "driver.h"

#include <string.h>

/* Flags of Level Zero 1.7. An older driver accepts and ignores them. */
enum { QUEUE_FLAG_IN_ORDER = 1 << 1, LIST_FLAG_IN_ORDER = 1 << 3 };

ze_result_t open_stream(struct stream *stream, ze_context_handle_t context,
                        ze_device_handle_t device, const ze_command_queue_desc_t *description) {
    check_member(context, device);
    check_type(description, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
    if (description->ordinal > GROUP_COMPUTE || description->index > 0)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    *stream = (struct stream){
        .context = context,
        .device = device,
        .group = description->ordinal,
        .in_order = (description->flags & QUEUE_FLAG_IN_ORDER) &&
                    settings.api_version >= ZE_MAKE_VERSION(1, 7),
        .synchronous = description->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
    };
    return ZE_RESULT_SUCCESS;
}

static ze_result_t new_list(ze_context_handle_t context, ze_device_handle_t device,
                            const ze_command_queue_desc_t *description, bool immediate,
                            ze_command_list_handle_t *list) {
    struct stream stream;
    ze_result_t result = open_stream(&stream, context, device, description);
    if (result != ZE_RESULT_SUCCESS)
        return result;
    *list = new_object(KIND_LIST, sizeof **list, context);
    (*list)->stream = stream;
    (*list)->immediate = immediate;
    (*list)->recorded_end = &(*list)->recorded;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t device,
                                         const ze_command_queue_desc_t *description,
                                         ze_command_list_handle_t *list) {
    BEGIN_CALL();
    return new_list(context, device, description, true, list);
}

ze_result_t zeCommandListCreate(ze_context_handle_t context, ze_device_handle_t device,
                                const ze_command_list_desc_t *description,
                                ze_command_list_handle_t *list) {
    BEGIN_CALL();
    check_type(description, ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC);
    ze_command_queue_desc_t as_queue = {
        .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
        .ordinal = description->commandQueueGroupOrdinal,
        .flags = description->flags & LIST_FLAG_IN_ORDER ? QUEUE_FLAG_IN_ORDER : 0,
    };
    return new_list(context, device, &as_queue, false, list);
}

static void clear(ze_command_list_handle_t list) {
    check_object(list, KIND_LIST);
    if (!stream_is_idle(&list->stream))
        misuse("the list has pending commands");
    while (list->recorded) {
        struct command *command = list->recorded;
        list->recorded = command->next;
        free_command(command);
    }
    list->recorded_end = &list->recorded;
    list->closed = list->stream.moves_shared_memory = false;
}

ze_result_t zeCommandListReset(ze_command_list_handle_t list) {
    BEGIN_CALL();
    clear(list);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t list) {
    BEGIN_RELEASE();
    clear(list);
    destroy_object(list, KIND_LIST);
    return injected;
}

ze_result_t zeCommandListClose(ze_command_list_handle_t list) {
    BEGIN_CALL();
    check_object(list, KIND_LIST);
    list->closed = !list->immediate;
    return ZE_RESULT_SUCCESS;
}

ze_result_t synchronize_list(ze_command_list_handle_t list, uint64_t timeout) {
    BEGIN_CALL_NAMED("zeCommandListHostSynchronize");
    check_object(list, KIND_LIST);
    if (settings.api_version < ZE_MAKE_VERSION(1, 6))
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    return run_until(stream_is_idle, &list->stream, timeout);
}

ze_result_t append(ze_command_list_handle_t list, struct command command, ze_event_handle_t signal,
                   uint32_t wait_count, ze_event_handle_t *waits) {
    check_object(list, KIND_LIST);
    if (list->closed)
        misuse("the list is closed");
    for (uint32_t i = 0; i < wait_count; i++)
        check_event(waits[i], list->stream.context);
    if (signal)
        check_event(signal, list->stream.context);
    if (signal && signal->signalled && !signal->counts && list->immediate && !in_use(signal))
        misuse("the event to signal is still signalled: events do not reset themselves");

    command.signal = signal;
    command.waits = waits;
    command.wait_count = wait_count;
    if (list->immediate && command.on_host)
        return run_on_host(&list->stream, &command);
    if (list->immediate) {
        submit(&list->stream, &command);
    } else {
        command.barrier |= list->stream.in_order;
        *list->recorded_end = copy_command(&command);
        list->recorded_end = &(*list->recorded_end)->next;
    }
    return ZE_RESULT_SUCCESS;
}

/* Returns whether the range is in the driver's memory; any other is taken for the host's. */
static bool check_range(ze_command_list_handle_t list, const void *pointer, size_t size) {
    check_object(list, KIND_LIST);
    const struct allocation *allocation = find_allocation(pointer);
    if (!allocation)
        return false;
    const struct allocation *last = find_allocation((const char *)pointer + size - (size > 0));
    if (last != allocation && !(allocation->is_mapping && last && last->is_mapping))
        misuse("%zu bytes at %p run past the allocation", size, pointer);
    if (allocation->type == ZE_MEMORY_TYPE_DEVICE &&
        allocation->device->gpu != list->stream.device->gpu)
        misuse("%p is on another GPU, and there is no peer access", pointer);
    return true;
}

/* Intel's limits for Ponte Vecchio. */
static bool is_cpu_copy(const void *destination, const void *source, size_t size) {
    const struct allocation *to = find_allocation(destination), *from = find_allocation(source);
    if (!settings.cpu_copies || (to && from) || (!to && !from))
        return false;
    return (to ? to : from)->type == ZE_MEMORY_TYPE_DEVICE && size <= (to ? 4U << 20 : 1U << 10);
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void *destination,
                                          const void *source, size_t size, ze_event_handle_t signal,
                                          uint32_t wait_count, ze_event_handle_t *waits) {
    BEGIN_CALL();
    (void)check_range(list, destination, size);
    (void)check_range(list, source, size);
    if ((uintptr_t)destination - (uintptr_t)source < size ||
        (uintptr_t)source - (uintptr_t)destination < size)
        return ZE_RESULT_ERROR_OVERLAPPING_REGIONS;
    struct command copy = {.action = DO_COPY,
                           .destination = destination,
                           .source = source,
                           .size = size,
                           .on_host = is_cpu_copy(destination, source, size)};
    return append(list, copy, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t list, void *destination,
                                          const void *pattern, size_t pattern_size, size_t size,
                                          ze_event_handle_t signal, uint32_t wait_count,
                                          ze_event_handle_t *waits) {
    BEGIN_CALL();
    if (!check_range(list, destination, size))
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    if (pattern_size == 0 || pattern_size > settings.max_fill_pattern ||
        (pattern_size & (pattern_size - 1)) != 0 || size % pattern_size != 0)
        return ZE_RESULT_ERROR_INVALID_SIZE;
    if ((uintptr_t)destination % pattern_size != 0)
        misuse("%p is not aligned to a pattern of %zu bytes", destination, pattern_size);
    struct command fill = {
        .action = DO_FILL, .destination = destination, .size = size, .pattern_size = pattern_size};
    memcpy(fill.pattern, pattern, pattern_size);
    return append(list, fill, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                                       uint32_t wait_count, ze_event_handle_t *waits) {
    BEGIN_CALL();
    return append(list, (struct command){.barrier = true}, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendWaitOnEvents(ze_command_list_handle_t list, uint32_t wait_count,
                                            ze_event_handle_t *waits) {
    BEGIN_CALL();
    return append(list, (struct command){.action = DO_NOTHING}, NULL, wait_count, waits);
}

ze_result_t zeCommandListAppendSignalEvent(ze_command_list_handle_t list, ze_event_handle_t event) {
    BEGIN_CALL();
    return append(list, (struct command){.action = DO_NOTHING}, event, 0, NULL);
}

ze_result_t zeCommandListAppendEventReset(ze_command_list_handle_t list, ze_event_handle_t event) {
    BEGIN_CALL();
    check_object(event, KIND_EVENT);
    return append(list, (struct command){.action = DO_RESET, .reset = event}, NULL, 0, NULL);
}

ze_result_t zeCommandListAppendWriteGlobalTimestamp(ze_command_list_handle_t list, uint64_t *ticks,
                                                    ze_event_handle_t signal, uint32_t wait_count,
                                                    ze_event_handle_t *waits) {
    BEGIN_CALL();
    (void)check_range(list, ticks, sizeof *ticks);
    struct command write = {.action = DO_TIMESTAMP, .destination = ticks};
    return append(list, write, signal, wait_count, waits);
}
