/* Cuts a copy into tasks. */
#include "cpu/copy.h"

#include "cpu/host/pool.h"
#include "cpu/indexed/mover.h"

typedef struct copy {
    const rst_command *command;
    rsti_cpu_mover mover;
} copy;

static void copy_range(void *work, int64_t first, int64_t end, int thread) {
    (void)thread;
    const copy *copy = work;
    const rst_command *command = copy->command;
    int64_t offset = first * RSTI_CPU_TASK_COST;
    int64_t bytes = rsti_cpu_min(end * RSTI_CPU_TASK_COST, (int64_t)command->bytes) - offset;
    rsti_cpu_move_line(&copy->mover, (uintptr_t)command->to + offset, 1,
                       (uintptr_t)command->from + offset, 1, bytes);
    rsti_cpu_mover_finish(&copy->mover);
}

void rsti_cpu_copy(const rsti_strided_machine *machine, const rst_backend_queue *queue,
                   const rst_command *command) {
    int64_t bytes = (int64_t)command->bytes;
    rst_move move = {.element_bytes = 1, .count = bytes, .dst_grain = 1, .dst_places = bytes};
    copy copy = {.command = command};
    rsti_cpu_mover_choose(&copy.mover, machine, &move);
    rsti_cpu_share(queue, &(rsti_cpu_loop){.tasks = (bytes - 1) / RSTI_CPU_TASK_COST + 1,
                                           .cost = bytes,
                                           .threads = machine->threads,
                                           .run = copy_range,
                                           .work = &copy});
}
