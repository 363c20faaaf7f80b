/* Event pools and events, as the host sees them. */
#include "driver.h"

enum { COUNTER_BASED_POOL_DESCRIPTION = 0x20014 };

struct _ze_event_pool_handle_t {
    struct object object;
    ze_context_handle_t context;
    ze_event_pool_flags_t flags;
    uint32_t count;
    bool counter_based;
    bool taken[];
};

ze_result_t zeEventPoolCreate(ze_context_handle_t context, const ze_event_pool_desc_t *description,
                              uint32_t device_count, ze_device_handle_t *devices,
                              ze_event_pool_handle_t *pool) {
    BEGIN_CALL();
    check_object(context, KIND_CONTEXT);
    check_type(description, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
    *pool = new_object(KIND_POOL, sizeof **pool + description->count * sizeof(bool), context);
    (*pool)->context = context;
    (*pool)->flags = description->flags;
    (*pool)->count = description->count;
    (*pool)->counter_based = find_extension(description->pNext, COUNTER_BASED_POOL_DESCRIPTION);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t pool) {
    BEGIN_RELEASE();
    destroy_object(pool, KIND_POOL);
    return injected;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t pool, const ze_event_desc_t *description,
                          ze_event_handle_t *event) {
    BEGIN_CALL();
    check_object(pool, KIND_POOL);
    check_type(description, ZE_STRUCTURE_TYPE_EVENT_DESC);
    if (description->index >= pool->count)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    if (pool->taken[description->index])
        misuse("another event has index %u of the pool", description->index);
    pool->taken[description->index] = true;
    *event = new_object(KIND_EVENT, sizeof **event, pool);
    (*event)->pool = pool;
    (*event)->index = description->index;
    (*event)->counts = (*event)->signalled = pool->counter_based;
    (*event)->flushes_to_host = description->signal & ZE_EVENT_SCOPE_FLAG_HOST;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventDestroy(ze_event_handle_t event) {
    BEGIN_RELEASE();
    destroy_object(event, KIND_EVENT);
    event->pool->taken[event->index] = false;
    return injected;
}

void check_event(ze_event_handle_t event, ze_context_handle_t context) {
    check_object(event, KIND_EVENT);
    if (event->pool->context != context)
        misuse("the event belongs to another context");
}

bool event_is_signalled(const void *event) {
    return ((const struct _ze_event_handle_t *)event)->signalled;
}

static void check_host_visible(ze_event_handle_t event) {
    check_object(event, KIND_EVENT);
    if (!(event->pool->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE))
        misuse("the event's pool is not visible to the host");
}

ze_result_t zeEventHostSynchronize(ze_event_handle_t event, uint64_t timeout) {
    BEGIN_CALL();
    check_host_visible(event);
    if (!event->flushes_to_host)
        misuse("the event's signal scope leaves the results in the device's caches");
    return run_until(event_is_signalled, event, timeout);
}

/* Takes any event, since DPC++ polls those that only the device waits for. */
ze_result_t zeEventQueryStatus(ze_event_handle_t event) {
    BEGIN_CALL();
    check_object(event, KIND_EVENT);
    return run_until(event_is_signalled, event, 0);
}

ze_result_t zeEventHostSignal(ze_event_handle_t event) {
    BEGIN_CALL();
    check_host_visible(event);
    if (event->counts)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    event->signalled = true;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventHostReset(ze_event_handle_t event) {
    BEGIN_CALL();
    check_object(event, KIND_EVENT);
    if (event->counts)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if (in_use(event))
        misuse("a pending command signals the event or waits for it");
    event->signalled = false;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventQueryKernelTimestamp(ze_event_handle_t event,
                                        ze_kernel_timestamp_result_t *times) {
    BEGIN_CALL();
    check_object(event, KIND_EVENT);
    if (!(event->pool->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP))
        misuse("the event's pool keeps no timestamps");
    if (!event->signalled)
        return ZE_RESULT_NOT_READY;
    times->global = (ze_kernel_timestamp_data_t){event->start_tick, event->end_tick};
    times->context = times->global;
    return ZE_RESULT_SUCCESS;
}
