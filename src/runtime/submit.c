/* Submitting plans. On an idle CPU queue a job needs no event, no lock and no heap. */
#include "runtime/command.h"
#include "runtime/job.h"
#include "runtime/order.h"

enum { DIRECT_BUFFERS = 64, STACK_WORKSPACE = 2048 };

static rst_status perform(rst_event *event) {
    return rsti_job_run(event->rooms.payload.memory, event->queue, event, &event->lease);
}

static rsti_manner manner_of(const rsti_job *job, const rst_queue *queue) {
    return job->stages ? RSTI_MAY_BLOCK : rsti_manner_for(queue, job->plan->program.moved_bytes);
}

static rst_status submit_event(const rsti_request *request, rst_plan *plan,
                               const rst_buffer *buffers) {
    size_t n_slots = RST_SLOT_BUFFERS + plan->n_buffers;
    rst_event *event = rsti_event_new(sizeof(rsti_job) + n_slots * (sizeof(void *) + 2), 1);
    if (!event)
        return RST_ERROR_MEMORY;
    rsti_job *job = event->rooms.payload.memory;
    job->plan = plan;
    job->addresses = (void **)(job + 1);
    job->kinds = (unsigned char *)(job->addresses + n_slots);
    job->staged = (bool *)(job->kinds + n_slots);
    rst_status status = rsti_job_bind(job, request->queue, buffers);
    if (status != RST_OK) {
        rst_event_release(event);
        return status;
    }
    event->plan = job->variant ? job->variant : rst_plan_retain(plan);
    event->perform = job->plan->native ? perform : rsti_perform_nothing;
    event->manner = manner_of(job, request->queue);
    return rsti_order_submit(request, event);
}

static rst_status run_directly(rsti_job *job, rst_queue *queue) {
    const rst_plan *plan = job->plan;
    if (!plan->native)
        return RST_OK;
    if (plan->lease_bytes > STACK_WORKSPACE) {
        rsti_lease *lease = NULL;
        rst_status status = rsti_job_run(job, queue, NULL, &lease);
        rsti_lease_return(queue, lease);
        return status;
    }
    _Alignas(64) char workspace[STACK_WORKSPACE];
    rst_command command = rsti_job_command(job, workspace);
    rst_fault fault = {0};
    rst_status status = rsti_command_execute(queue, &command, &fault);
    return status == RST_OK && fault.check ? rsti_plan_fail(plan, &fault) : status;
}

static rst_status check_plan(const rst_queue *queue, const rst_plan *plan,
                             const rst_arguments *arguments) {
    if (!plan)
        return rsti_missing("the plan");
    if (!plan->device)
        return rsti_fail(RST_ERROR_VALUE, "the plan was made for no device");
    if (plan->device != queue->device || plan->context != queue->context)
        return rsti_fail(RST_ERROR_VALUE, "the plan was made for another %s than the queue's",
                         plan->device != queue->device ? "device" : "context");
    return rsti_plan_check_buffers(plan, arguments->n_buffers, arguments->buffers);
}

/* For a CPU queue, and few buffers. */
static rst_status submit_directly(const rsti_request *request, rst_plan *plan,
                                  const rst_buffer *buffers) {
    rst_queue *queue = request->queue;
    void *addresses[RST_SLOT_BUFFERS + DIRECT_BUFFERS];
    unsigned char kinds[RST_SLOT_BUFFERS + DIRECT_BUFFERS];
    bool staged[DIRECT_BUFFERS];
    rsti_job job = {.plan = plan, .addresses = addresses, .kinds = kinds, .staged = staged};
    rst_status status = rsti_job_bind(&job, queue, buffers);
    if (status != RST_OK)
        return status;
    if ((!request->wait && manner_of(&job, queue) != RSTI_BRIEF) || !rsti_direct_begin(request)) {
        status = submit_event(request, plan, buffers);
    } else {
        status = run_directly(&job, queue);
        if (status != RST_OK && !request->wait)
            status = rsti_order_record_failure(request, status);
        else if (request->event)
            *request->event = &rsti_succeeded;
        rsti_direct_end(queue);
    }
    if (job.variant)
        rst_plan_release(job.variant);
    return status;
}

static rst_status submit(rsti_request *request, rst_plan *plan, const rst_arguments *arguments) {
    rst_arguments own;
    rst_status status = RST_OK;
    if (!arguments || arguments->size != sizeof own) {
        status = rsti_read_sized(&own, sizeof own, arguments, "rst_arguments");
        arguments = &own;
    }
    if (status != RST_OK)
        return rsti_request_check(request) == RST_OK ? status : RST_ERROR_VALUE;
    request->n_after = arguments->n_after;
    request->after = arguments->after;
    rst_queue *queue = request->queue;
    if (rsti_request_check(request) != RST_OK || check_plan(queue, plan, arguments) != RST_OK)
        return RST_ERROR_VALUE;
    if (!queue->backend->execute || plan->n_buffers > DIRECT_BUFFERS ||
        (queue->profiling && request->event) || queue->traces)
        return submit_event(request, plan, arguments->buffers);
    return submit_directly(request, plan, arguments->buffers);
}

rst_status rst_submit(rst_queue *queue, rst_plan *plan, const rst_arguments *arguments,
                      rst_event **event) {
    return submit(&(rsti_request){.queue = queue, .event = event}, plan, arguments);
}

rst_status rst_run(rst_queue *queue, rst_plan *plan, const rst_arguments *arguments) {
    return submit(&(rsti_request){.queue = queue, .wait = true}, plan, arguments);
}
