/* The simple kinds of work: copies, fills, host tasks and barriers. */
#include "runtime/command.h"
#include "runtime/memory.h"
#include "runtime/order.h"

typedef struct host_task {
    int (*function)(void *user);
    void *user;
} host_task;

static rst_status submit_nothing(const rsti_request *request, bool is_barrier) {
    rst_event *event = rsti_event_new(0, 1);
    if (!event)
        return RST_ERROR_MEMORY;
    event->perform = rsti_perform_nothing;
    event->manner = rsti_manner_for(request->queue, 0);
    event->is_barrier = is_barrier;
    return rsti_order_submit(request, event);
}

rst_status rst_barrier(rst_queue *queue, size_t n_after, rst_event *const *after,
                       rst_event **event) {
    rsti_request request = {queue, n_after, after, event, false};
    return rsti_request_check(&request) ? RST_ERROR_VALUE : submit_nothing(&request, true);
}

static rst_status perform_task(rst_event *event) {
    const host_task *task = event->rooms.payload.memory;
    int result = task->function(task->user);
    return result ? rsti_fail(RST_ERROR_TASK, "a host task returned %d", result) : RST_OK;
}

rst_status rst_host_task(rst_queue *queue, int (*task)(void *user), void *user, size_t n_after,
                         rst_event *const *after, rst_event **event) {
    rsti_request request = {queue, n_after, after, event, false};
    if (rsti_request_check(&request) != RST_OK)
        return RST_ERROR_VALUE;
    if (!task)
        return rsti_missing("the task");
    rst_event *work = rsti_event_new(sizeof(host_task), 0);
    if (!work)
        return RST_ERROR_MEMORY;
    *(host_task *)work->rooms.payload.memory = (host_task){task, user};
    work->perform = perform_task;
    work->manner = RSTI_MAY_BLOCK;
    return rsti_order_submit(&request, work);
}

/* Sets `*plain` if the range is. */
static rst_status check_range(const rst_queue *queue, const void *pointer, size_t bytes,
                              const char *what, bool *plain) {
    if (!pointer)
        return rsti_missing(what);
    if (bytes > PTRDIFF_MAX)
        return rsti_fail(RST_ERROR_LIMIT, "%s has %zu bytes, beyond any memory", what, bytes);
    rst_memory kind;
    rst_status status = rsti_memory_check(queue, pointer, 0, (int64_t)bytes, &kind);
    *plain |= kind == RST_MEMORY_PLAIN;
    return status == RST_OK ? RST_OK : rsti_fail(status, "%s %s", what, rst_last_error());
}

static rst_status perform_copy(rst_event *event) {
    return rsti_command_issue(event, event->rooms.payload.memory);
}

rst_status rst_memcpy(rst_queue *queue, void *to, const void *from, size_t bytes, size_t n_after,
                      rst_event *const *after, rst_event **event) {
    rsti_request request = {queue, n_after, after, event, false};
    if (rsti_request_check(&request) != RST_OK)
        return RST_ERROR_VALUE;
    if (bytes == 0)
        return submit_nothing(&request, false);
    bool plain = false;
    rst_status status = check_range(queue, to, bytes, "the copy's destination", &plain);
    if (status == RST_OK)
        status = check_range(queue, from, bytes, "the copy's source", &plain);
    if (status != RST_OK)
        return status;
    if ((uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes)
        return rsti_fail(RST_ERROR_VALUE, "the copy's source and destination overlap");
    rst_event *work = rsti_event_new(sizeof(rst_command), 1);
    if (!work)
        return RST_ERROR_MEMORY;
    *(rst_command *)work->rooms.payload.memory =
        (rst_command){.kind = RST_COMMAND_COPY, .to = to, .from = from, .bytes = bytes};
    work->perform = perform_copy;
    bool blocks = plain && queue->backend->flags & RST_BACKEND_PLAIN_COPIES_BLOCK;
    work->manner = blocks ? RSTI_MAY_BLOCK : rsti_manner_for(queue, bytes);
    return rsti_order_submit(&request, work);
}

/* A fill is a broadcast constant, so it takes any pattern at any address, which drivers do not. */
rst_status rst_fill(rst_queue *queue, void *to, const void *pattern, size_t pattern_bytes,
                    size_t count, size_t n_after, rst_event *const *after, rst_event **event) {
    rsti_request request = {queue, n_after, after, event, false};
    if (rsti_request_check(&request) != RST_OK)
        return RST_ERROR_VALUE;
    if (!pattern || pattern_bytes == 0)
        return rsti_fail(RST_ERROR_VALUE, "the fill has no pattern");
    if (pattern_bytes > INT32_MAX || count > PTRDIFF_MAX / pattern_bytes)
        return rsti_fail(RST_ERROR_LIMIT, "a fill of %zu patterns of %zu bytes is too large", count,
                         pattern_bytes);
    if (count == 0)
        return submit_nothing(&request, false);
    rst_status status =
        check_range(queue, to, count * pattern_bytes, "the fill's destination", &(bool){false});
    if (status != RST_OK)
        return status;
    rst_graph *graph = rst_graph_new();
    rst_expr *one =
        rst_constant(graph, RST_DTYPE(RST_KIND_OPAQUE, pattern_bytes), 0, NULL, pattern);
    rst_output all = {.expr = rst_broadcast(one, 1, &(int64_t){(int64_t)count})};
    rst_plan *plan;
    status = rst_plan_create(queue->context, queue->device, 1, &all, NULL, &plan);
    rst_graph_free(graph);
    rst_arguments arguments = {sizeof arguments, 1, &(rst_buffer){.data = to}, n_after, after};
    if (status == RST_OK)
        status = rst_submit(queue, plan, &arguments, event);
    rst_plan_release(plan);
    return status;
}
