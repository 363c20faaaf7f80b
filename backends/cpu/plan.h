/* The CPU backend's plans: jobs for the records, run phase by phase. See rst_backend. */
#ifndef RESTRIDE_CPU_PLAN_H
#define RESTRIDE_CPU_PLAN_H

#include "cpu/job.h"

rst_status rsti_cpu_plan_create(const rsti_cpu_resources *resources, const rst_header *params,
                                rst_backend_plan **plan, uint64_t *scratch_bytes);
void rsti_cpu_plan_destroy(rst_backend_plan *plan);
void rsti_cpu_plan_describe(const rst_backend_plan *plan, uint32_t work, char *text,
                            size_t capacity);

/* Runs an RST_COMMAND_PLAN. It allocates nothing, so only a check can fail. */
void rsti_cpu_plan_run(const rst_backend_queue *queue, const rst_command *command,
                       rst_fault *fault);

/* Runs an RST_COMMAND_COPY. */
void rsti_cpu_copy(const rsti_cpu_resources *resources, const rst_backend_queue *queue,
                   const rst_command *command);

/* How many of `threads` a command may use. */
static inline int rsti_cpu_limit(int threads, const rst_command *command) {
    return command->threads > 0 && command->threads < threads ? command->threads : threads;
}

#endif
