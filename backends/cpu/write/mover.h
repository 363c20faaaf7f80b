/* Copies or combines a record's elements, once their addresses are known. Elements take effect in
 * the order in which they are given. */
#ifndef RESTRIDE_CPU_WRITE_MOVER_H
#define RESTRIDE_CPU_WRITE_MOVER_H

#include "cpu/kernels/kernels.h"

/* A position is the source's address itself: see RST_MOVE_POSITION. */
enum { RSTI_CPU_COPY = -1, RSTI_CPU_POSITION = -2 };

typedef struct rsti_cpu_mover {
    const rsti_kernels *kernels;
    int64_t bytes;  /* of an element */
    int operation;  /* from combine.h, or one of the above */
    int swap_bytes; /* of each number whose bytes are in the other order; otherwise 0 */
    rsti_stores stores;
} rsti_cpu_mover;

rsti_cpu_mover rsti_cpu_mover_for(const rsti_kernels *kernels, const rst_move *move);

/* Moves a line of elements for each of the rows, whose `bytes` it sets. */
void rsti_cpu_move_lines(const rsti_cpu_mover *mover, rsti_row_list *rows, rsti_cpu_axis line);

static inline void rsti_cpu_move_list(const rsti_cpu_mover *mover, const uintptr_t *to,
                                      const uintptr_t *from, int64_t count) {
    rsti_cpu_move_lines(mover, &(rsti_row_list){to, from, .count = count},
                        (rsti_cpu_axis){.extent = 1});
}

static inline void rsti_cpu_move_line(const rsti_cpu_mover *mover, uintptr_t to, int64_t to_step,
                                      uintptr_t from, int64_t from_step, int64_t count) {
    rsti_cpu_move_lines(mover, &(rsti_row_list){&to, &from, 1, .stores = mover->stores},
                        (rsti_cpu_axis){count, from_step, to_step});
}

/* Rows whose destinations are in a table. Numbers are in the host's byte order. */
void rsti_cpu_move_by_table(const rsti_cpu_mover *mover, const rsti_row_list *rows,
                            const rsti_cpu_table *table);

#endif
