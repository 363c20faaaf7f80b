/* Command queues and fences, which run recorded lists. SYCL runtimes use them. */
#include "driver.h"

struct _ze_command_queue_handle_t {
    struct object object;
    struct stream stream;
};

struct _ze_fence_handle_t {
    /* First, so that a command that signals the event counts as using the fence. */
    struct _ze_event_handle_t event;
};

ze_result_t zeCommandQueueCreate(ze_context_handle_t context, ze_device_handle_t device,
                                 const ze_command_queue_desc_t *description,
                                 ze_command_queue_handle_t *queue) {
    BEGIN_CALL();
    struct stream stream;
    ze_result_t result = open_stream(&stream, context, device, description);
    if (result == ZE_RESULT_SUCCESS) {
        *queue = new_object(KIND_QUEUE, sizeof **queue, context);
        (*queue)->stream = stream;
    }
    return result;
}

ze_result_t zeCommandQueueDestroy(ze_command_queue_handle_t queue) {
    BEGIN_RELEASE();
    destroy_object(queue, KIND_QUEUE);
    if (!stream_is_idle(&queue->stream))
        misuse("the queue has pending commands");
    return injected;
}

ze_result_t zeCommandQueueExecuteCommandLists(ze_command_queue_handle_t queue, uint32_t list_count,
                                              ze_command_list_handle_t *lists,
                                              ze_fence_handle_t fence) {
    BEGIN_CALL();
    check_object(queue, KIND_QUEUE);
    for (uint32_t i = 0; i < list_count; i++) {
        check_object(lists[i], KIND_LIST);
        if (!lists[i]->closed || lists[i]->stream.group != queue->stream.group)
            return ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE;
        for (const struct command *each = lists[i]->recorded; each; each = each->next)
            submit(&queue->stream, each);
    }
    struct command end = {
        .barrier = true, .ends_batch = true, .signal = fence ? &fence->event : NULL};
    submit(&queue->stream, &end);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueSynchronize(ze_command_queue_handle_t queue, uint64_t timeout) {
    BEGIN_CALL();
    check_object(queue, KIND_QUEUE);
    return run_until(stream_is_idle, &queue->stream, timeout);
}

ze_result_t zeFenceCreate(ze_command_queue_handle_t queue, const ze_fence_desc_t *description,
                          ze_fence_handle_t *fence) {
    BEGIN_CALL();
    check_object(queue, KIND_QUEUE);
    *fence = new_object(KIND_FENCE, sizeof **fence, NULL);
    (*fence)->event.signalled = description->flags & ZE_FENCE_FLAG_SIGNALED;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeFenceDestroy(ze_fence_handle_t fence) {
    BEGIN_RELEASE();
    destroy_object(fence, KIND_FENCE);
    return injected;
}

ze_result_t zeFenceHostSynchronize(ze_fence_handle_t fence, uint64_t timeout) {
    BEGIN_CALL();
    check_object(fence, KIND_FENCE);
    return run_until(event_is_signalled, &fence->event, timeout);
}

ze_result_t zeFenceQueryStatus(ze_fence_handle_t fence) {
    return zeFenceHostSynchronize(fence, 0);
}

ze_result_t zeFenceReset(ze_fence_handle_t fence) {
    BEGIN_CALL();
    check_object(fence, KIND_FENCE);
    fence->event.signalled = false;
    return ZE_RESULT_SUCCESS;
}
