/* The steps of a job: lease workspace, and run the plan, on its buffers or on staged copies. */
#include "runtime/job.h"

#include "runtime/command.h"

rst_status rsti_job_charge(rsti_job *job, size_t bytes) {
    job->workspace_bytes = rsti_size_add(job->workspace_bytes, bytes);
    return rsti_plan_afford(job->plan, job->workspace_bytes);
}

rst_status rsti_job_transfer(rsti_job *job, const rst_queue *queue, void *to, const void *from,
                             int64_t bytes) {
    job->staged_bytes += (uint64_t)bytes;
    rst_command command = {.kind = RST_COMMAND_COPY, .to = to, .from = from, .bytes = bytes};
    return rsti_command_finish(queue, &command, NULL);
}

rst_status rsti_job_finish(rsti_job *job, const rst_queue *queue, char *workspace) {
    rst_command command = rsti_job_command(job, workspace);
    rst_fault fault = {0};
    rst_status status = rsti_command_finish(queue, &command, &fault);
    return status == RST_OK && fault.check ? rsti_plan_fail(job->plan, &fault) : status;
}

rst_status rsti_job_run(rsti_job *job, rst_queue *queue, rst_event *event, rsti_lease **lease) {
    const rst_plan *plan = job->plan;
    job->workspace_bytes = plan->info.temporary_bytes + plan->info.workspace_bytes;
    bool in_pieces = false;
    rst_status status = job->stages ? rsti_stage_whole(job, queue, lease, &in_pieces) : RST_OK;
    if (job->stages && !in_pieces)
        return status;

    bool enqueues = event && event->manner == RSTI_ON_DEVICE;
    if (plan->lease_bytes)
        status = rsti_lease_take(queue, plan->lease_bytes, enqueues && queue->in_order, lease);
    if (status != RST_OK)
        return status;
    char *workspace = plan->lease_bytes ? (*lease)->memory : NULL;
    rst_command command = rsti_job_command(job, workspace);
    if (in_pieces)
        return rsti_stage_pieces(job, queue);
    return enqueues ? rsti_command_issue(event, &command) : rsti_job_finish(job, queue, workspace);
}
