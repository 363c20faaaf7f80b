/* Running a bound plan, with the copies that staging calls for. */
#ifndef RSTI_JOB_H
#define RSTI_JOB_H

#include "runtime/plan.h"

/* Plain memory beyond this is staged in pieces where it can be, which take no more on the device.
 */
enum { RSTI_STAGING_BYTES = 16 << 20 };

/* Enqueues the job if its event is RSTI_ON_DEVICE, and otherwise does it. `event` may be NULL on
 * the host. Even after a failure, `*lease` may need returning once the work has ended. */
rst_status rsti_job_run(rsti_job *job, rst_queue *queue, rst_event *event, rsti_lease **lease);

/* The command for a job, given the plan's `lease_bytes` of workspace. */
static inline rst_command rsti_job_command(rsti_job *job, char *workspace) {
    const rst_plan *plan = job->plan;
    job->addresses[RST_SLOT_WORKSPACE] = plan->program.params->workspace_bytes ? workspace : NULL;
    return (rst_command){
        .kind = RST_COMMAND_PLAN,
        .plan = plan->native,
        .addresses = job->addresses,
        .kinds = job->kinds,
        .scratch =
            plan->scratch_bytes ? workspace + (plan->lease_bytes - plan->scratch_bytes) : NULL,
    };
}

/* Runs that command to its end. */
rst_status rsti_job_finish(rsti_job *job, const rst_queue *queue, char *workspace);

/* The rest is for staging. */

static inline bool rsti_job_stages(const rsti_job *job, uint32_t slot) {
    return slot >= RST_SLOT_BUFFERS && job->staged[slot - RST_SLOT_BUFFERS];
}

/* What is left of the plan's budget. */
static inline uint64_t rsti_job_allowance(const rsti_job *job) {
    uint64_t budget = job->plan->options.workspace_budget;
    return budget ? budget - job->workspace_bytes : UINT64_MAX;
}

/* Counts more workspace, and refuses it if it passes the budget. */
rst_status rsti_job_charge(rsti_job *job, size_t bytes);
/* Copies to or from the device, and waits. */
rst_status rsti_job_transfer(rsti_job *job, const rst_queue *queue, void *to, const void *from,
                             int64_t bytes);

/* Does a job on whole copies of its buffers, or sets `*declined` if pieces suit it better. */
rst_status rsti_stage_whole(rsti_job *job, rst_queue *queue, rsti_lease **lease, bool *declined);
bool rsti_can_stage_pieces(const rst_header *params);
/* Does a job a piece at a time. Its slots that are not staged have their final addresses. */
rst_status rsti_stage_pieces(rsti_job *job, rst_queue *queue);

#endif
