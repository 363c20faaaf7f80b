/* Copies of bytes, on the pool. */
#ifndef RESTRIDE_CPU_COPY_H
#define RESTRIDE_CPU_COPY_H

#include "cpu/strided/strided.h"

/* Runs an RST_COMMAND_COPY. */
void rsti_cpu_copy(const rsti_strided_machine *machine, const rst_backend_queue *queue,
                   const rst_command *command);

#endif
