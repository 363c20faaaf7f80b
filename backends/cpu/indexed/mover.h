/* Copies or combines a record's elements, once their addresses are known. Elements take effect in
 * the order in which they are given. */
#ifndef RESTRIDE_CPU_INDEXED_MOVER_H
#define RESTRIDE_CPU_INDEXED_MOVER_H

#include "cpu/indexed/loops.h"
#include "cpu/strided/strided.h"

enum { RSTI_CPU_COPY = -1 };

typedef struct rsti_cpu_mover {
    const rsti_cpu_loops *loops;
    int64_t bytes;  /* of an element */
    int operation;  /* from numbers.h, or RSTI_CPU_COPY */
    int swap_bytes; /* of each number whose bytes are in the other order; otherwise 0 */
    bool stream;    /* the destination is beyond the cache */
} rsti_cpu_mover;

const rsti_cpu_loops *rsti_cpu_loops_for(rsti_isa isa);

void rsti_cpu_mover_choose(rsti_cpu_mover *mover, const rsti_strided_machine *machine,
                           const rst_move *move);

void rsti_cpu_move_list(const rsti_cpu_mover *mover, const uintptr_t *to, const uintptr_t *from,
                        int64_t count);
void rsti_cpu_move_line(const rsti_cpu_mover *mover, uintptr_t to, int64_t to_step, uintptr_t from,
                        int64_t from_step, int64_t count);
/* Rows that are dense on both sides. */
void rsti_cpu_move_rows(const rsti_cpu_mover *mover, const rsti_cpu_rows *rows);

/* Rows whose destinations are in a table. Numbers are in the host's byte order. */
void rsti_cpu_move_by_table(const rsti_cpu_mover *mover, const rsti_cpu_rows *rows,
                            const rsti_cpu_table *table);

/* A thread calls this before others may read what it moved. */
static inline void rsti_cpu_mover_finish(const rsti_cpu_mover *mover) {
    if (mover->stream)
        mover->loops->fence();
}

#endif
