/* The CPU backend's contexts, which are no more than their allocations. See rst_backend. */
#ifndef RESTRIDE_CPU_MEMORY_H
#define RESTRIDE_CPU_MEMORY_H

#include <restride/backend.h>

rst_status rsti_cpu_context_create(size_t count, rst_backend_device *const *devices,
                                   rst_backend_context **context);
void rsti_cpu_context_destroy(rst_backend_context *context);

rst_status rsti_cpu_memory_allocate(rst_backend_context *context, rst_backend_device *device,
                                    rst_memory kind, size_t bytes, void **pointer);
rst_status rsti_cpu_memory_free(rst_backend_context *context, void *pointer);
rst_status rsti_cpu_memory_query(rst_backend_context *context, const void *pointer,
                                 rst_pointer_info *info, rst_backend_device **device);

/* Held across a fork, so that the child finds the records whole. */
void rsti_cpu_memory_lock(void);
void rsti_cpu_memory_unlock(void);

#endif
