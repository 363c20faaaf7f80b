/* Running a bound plan, with the copies that overlap and staging call for. */
#ifndef RSTI_JOB_H
#define RSTI_JOB_H

#include "runtime/plan.h"

/* The most that a piece of a box has on each side when it is staged. */
enum { RSTI_CHUNK_BYTES = 8 << 20 };

/* The workspace for the plan and for its inputs that are set aside. */
size_t rsti_job_lease_bytes(const rsti_job *job, const rst_queue *queue);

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

/* Whether every record is a box that can be cut into pieces. */
bool rsti_chunks_can_stage(const rst_header *params);
/* Does a job a piece at a time. Its slots that are not staged have their final addresses. */
rst_status rsti_chunks_stage(const rsti_job *job, rst_queue *queue);

#endif
