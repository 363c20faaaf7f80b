/* Events. A context makes them in blocks and reuses them, so a warm submit allocates none. */
#include "level_zero/plugin.h"

/* A mailbox of this size holds the addresses of some sixty buffers. */
enum { BLOCK_EVENTS = 64, MAILBOX_BYTES = 512, SETTLE_ATTEMPTS = 3 };

struct event_block {
    struct event_block *next;
    ze_event_pool_handle_t pool;
    void *mailboxes;
    rst_backend_event events[BLOCK_EVENTS];
};

static void release_handles(const rst_backend_context *context, const struct event_block *block) {
    for (const rst_backend_event *event = block->events; event < block->events + BLOCK_EVENTS;
         event++) {
        if (event->done)
            (void)zeEventDestroy(event->done);
        if (event->begun)
            (void)zeEventDestroy(event->begun);
        if (event->mailbox_is_own)
            (void)zeMemFree(context->handle, event->mailbox.bytes);
    }
    if (block->pool)
        (void)zeEventPoolDestroy(block->pool);
    if (block->mailboxes)
        (void)zeMemFree(context->handle, block->mailboxes);
}

static void destroy_block(const rst_backend_context *context, struct event_block *block) {
    if (may_release(context))
        release_handles(context, block);
    services->release(block);
}

void destroy_event_blocks(rst_backend_context *context) {
    while (context->event_blocks) {
        struct event_block *block = context->event_blocks;
        context->event_blocks = block->next;
        destroy_block(context, block);
    }
}

/* The host's scope is the widest: it also orders the caches of other tiles and GPUs. */
static rst_status make_handle(ze_event_pool_handle_t pool, uint32_t index,
                              ze_event_handle_t *made) {
    ze_event_desc_t description = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                                   .index = index,
                                   .signal = ZE_EVENT_SCOPE_FLAG_HOST,
                                   .wait = ZE_EVENT_SCOPE_FLAG_HOST};
    ze_event_handle_t handle = NULL;
    TRY(check(zeEventCreate(pool, &description, &handle), "make an event"));
    *made = handle;
    return RST_OK;
}

static rst_status make_pool(const rst_backend_context *context, bool timed,
                            ze_event_pool_handle_t *made) {
    ze_event_pool_desc_t description = {.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                        .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE |
                                                 (timed ? ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP : 0),
                                        .count = timed ? 2 * BLOCK_EVENTS : BLOCK_EVENTS};
    /* Naming no device means all of them, and would make each rank touch every GPU of its node. An
     * adopted context needs that, since the caller may wait on any of its own devices. */
    ze_device_handle_t only = context->members[0].device->handle;
    bool one = context->member_count == 1 && !context->adopted;
    ze_event_pool_handle_t pool = NULL;
    TRY(check(zeEventPoolCreate(context->handle, &description, one, one ? &only : NULL, &pool),
              "make an event pool"));
    *made = pool;
    return RST_OK;
}

static rst_status fill_block(rst_backend_context *context, bool timed, struct event_block *block) {
    TRY(make_pool(context, timed, &block->pool));
    TRY(memory_allocate(context, context->members[0].device, RST_MEMORY_HOST,
                        BLOCK_EVENTS * MAILBOX_BYTES, &block->mailboxes));
    for (uint32_t i = 0; i < BLOCK_EVENTS; i++) {
        rst_backend_event *event = &block->events[i];
        event->context = context;
        event->mailbox =
            (struct mailbox){(unsigned char *)block->mailboxes + i * MAILBOX_BYTES, MAILBOX_BYTES};
        event->next_idle = i + 1 < BLOCK_EVENTS ? event + 1 : NULL;
        TRY(make_handle(block->pool, i, &event->done));
        if (timed)
            TRY(make_handle(block->pool, BLOCK_EVENTS + i, &event->begun));
    }
    return RST_OK;
}

static rst_status add_block(rst_backend_context *context, bool timed) {
    struct event_block *block = services->allocate(1, sizeof *block);
    if (!block)
        return RST_ERROR_MEMORY;
    rst_status status = fill_block(context, timed, block);
    if (status != RST_OK) {
        destroy_block(context, block);
        return status;
    }
    block->next = context->event_blocks;
    context->event_blocks = block;
    context->idle_events[timed] = block->events;
    return RST_OK;
}

rst_status take_event(rst_backend_context *context, bool timed, rst_backend_event **event) {
    pthread_mutex_lock(&context->event_lock);
    rst_status status = context->idle_events[timed] ? RST_OK : add_block(context, timed);
    if (status == RST_OK) {
        *event = context->idle_events[timed];
        context->idle_events[timed] = (*event)->next_idle;
    }
    pthread_mutex_unlock(&context->event_lock);
    return status;
}

rst_status reserve_mailbox(rst_backend_event *event, rst_backend_device *device, size_t bytes) {
    if (bytes <= event->mailbox.capacity)
        return RST_OK;
    void *larger = NULL;
    TRY(memory_allocate(event->context, device, RST_MEMORY_HOST, bytes, &larger));
    if (event->mailbox_is_own)
        (void)zeMemFree(event->context->handle, event->mailbox.bytes);
    event->mailbox = (struct mailbox){larger, bytes};
    event->mailbox_is_own = true;
    return RST_OK;
}

/* One that the driver will not reset stays out of use. */
static void recycle(rst_backend_event *event) {
    if (zeEventHostReset(event->done) != ZE_RESULT_SUCCESS ||
        (event->begun_is_used && zeEventHostReset(event->begun) != ZE_RESULT_SUCCESS))
        return;
    event->begun_is_used = false;
    event->reports_fault = false;
    rst_backend_context *context = event->context;
    rst_backend_event **idle = &context->idle_events[event->begun != NULL];
    pthread_mutex_lock(&context->event_lock);
    event->next_idle = *idle;
    *idle = event;
    pthread_mutex_unlock(&context->event_lock);
}

void event_destroy(rst_backend_event *event) {
    if (event->imported) {
        if (event->owned && may_release(event->context))
            (void)zeEventDestroy(event->done);
        services->release(event);
    } else if (may_release(event->context)) {
        recycle(event);
    }
}

rst_status event_import(rst_backend_context *context, void *native, rst_ownership ownership,
                        rst_backend_event **event) {
    TRY(check_usable(context));
    *event = services->allocate(1, sizeof **event);
    if (!*event)
        return RST_ERROR_MEMORY;
    **event = (rst_backend_event){
        .context = context, .done = native, .imported = true, .owned = ownership == RST_TRANSFER};
    return RST_OK;
}

void *event_get_native(const rst_backend_event *event) {
    return event->done;
}

void settle(rst_backend_event *event) {
    for (int attempt = 0; attempt < SETTLE_ATTEMPTS; attempt++) {
        ze_result_t result = zeEventHostSynchronize(event->done, UINT64_MAX);
        if (result == ZE_RESULT_SUCCESS || result == ZE_RESULT_ERROR_DEVICE_LOST)
            return;
    }
    event->context->stuck = true;
}

static rst_status read_times(const rst_backend_event *event, rst_outcome *outcome) {
    ze_kernel_timestamp_result_t last;
    TRY(check(zeEventQueryKernelTimestamp(event->done, &last), "read a timestamp"));
    ze_kernel_timestamp_result_t first = last;
    if (event->begun_is_used)
        TRY(check(zeEventQueryKernelTimestamp(event->begun, &first), "read a timestamp"));
    convert_times(event->clock, event->submit_ns, first.global.kernelStart, last.global.kernelEnd,
                  outcome);
    return RST_OK;
}

rst_status event_poll(rst_backend_event *event, int wait, int *done, rst_outcome *outcome) {
    *done = 1;
    *outcome = (rst_outcome){0};
    TRY(check_usable(event->context));
    ze_result_t result;
    do
        result = wait ? zeEventHostSynchronize(event->done, UINT64_MAX)
                      : zeEventQueryStatus(event->done);
    while (wait && result == ZE_RESULT_NOT_READY);
    if (result == ZE_RESULT_NOT_READY) {
        *done = 0;
        return RST_OK;
    }
    if (result != ZE_RESULT_SUCCESS) {
        /* The core takes a failure to mean that the command has let go of its memory. */
        settle(event);
        return check(result, "finish the work");
    }
    if (event->reports_fault)
        outcome->fault = *(const rst_fault *)event->mailbox.bytes;
    return event->begun ? read_times(event, outcome) : RST_OK;
}
