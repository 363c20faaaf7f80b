/* The library's own kernels on one device of one context. Modules are built on first need. */
#ifndef RESTRIDE_LEVEL_ZERO_LIBRARY_H
#define RESTRIDE_LEVEL_ZERO_LIBRARY_H

#include "gpu/launches.h"
#include "level_zero/plugin.h"

struct library *library_create(void);
void library_destroy(const rst_backend_context *context, struct library *library);
/* Makes the kernels whose bits are set. */
rst_status library_prepare(const rst_backend_queue *queue, uint32_t kernels);
/* With `indirect`, the kernel may follow pointers that it finds in memory. */
rst_status library_launch(struct batch *batch, const rsti_gpu_step *step, bool indirect, bool last);

#endif
