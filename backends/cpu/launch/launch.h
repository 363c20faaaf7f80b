/* Users' own kernels, as C functions. See rst_backend. */
#ifndef RESTRIDE_CPU_LAUNCH_H
#define RESTRIDE_CPU_LAUNCH_H

#include <restride/backend.h>

rst_status rsti_cpu_kernel_create(rst_backend_context *context, rst_backend_device *device,
                                  const rst_kernel_source *source, rst_backend_kernel **kernel);
void rsti_cpu_kernel_destroy(rst_backend_kernel *kernel);

/* Runs an RST_COMMAND_KERNEL. */
rst_status rsti_cpu_launch(int threads, const rst_backend_queue *queue, const rst_command *command);

#endif
