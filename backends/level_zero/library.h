/* The library's own kernels on one device of one context. Modules are built on first need. */
#ifndef RESTRIDE_LEVEL_ZERO_LIBRARY_H
#define RESTRIDE_LEVEL_ZERO_LIBRARY_H

#include "gpu/launches.h"
#include "level_zero/plugin.h"

struct library *library_create(void);
void library_destroy(const rst_backend_context *context, struct library *library);
/* Makes the kernels whose bits are set, for the batch's reach. */
rst_status library_prepare(const struct batch *batch, uint32_t kernels);
rst_status library_launch(struct batch *batch, const rsti_gpu_step *step, bool last);

#endif
