/* Plain boxes on the CPU: plans the boxes of one phase as a job of independent tasks, and runs
 * them.
 *
 * A job is immutable and holds no address of data, so any threads may run its tasks at once:
 *
 *     for each task, in any order and in ranges of any length, on any thread:
 *         rsti_strided_run(job, task, task + 1, addresses, that thread's scratch);
 */
#ifndef RESTRIDE_CPU_STRIDED_H
#define RESTRIDE_CPU_STRIDED_H

#include "cpu/kernels/isa.h"

#include <restride/backend.h>

/* What a job is planned for. A size that is not known is 0. */
typedef struct rsti_strided_machine {
    rsti_isa isa;
    int threads;        /* the most that may run the job; at least 1 */
    int64_t l1_bytes;   /* of one core's data cache */
    int64_t l2_bytes;   /* of one core's second level */
    int64_t last_bytes; /* of all the last-level caches that the threads use, together */
} rsti_strided_machine;

typedef struct rsti_strided_job rsti_strided_job;

typedef struct rsti_strided_needs {
    /* At least 1. Tasks cost about the same, and neighbours touch neighbouring memory, so a thread
     * does best with a long range. A job that is not worth a second thread has exactly one. */
    int64_t tasks;
    /* For each thread. At most RSTI_STRIDED_MAX_SCRATCH, and 0 for tiny jobs. */
    size_t scratch_bytes;
} rsti_strided_needs;

enum { RSTI_STRIDED_MAX_SCRATCH = 1 << 20 };

/* Whether an entry of the work list is a plain box: the only kind that a job takes. */
static inline bool rsti_strided_takes(const rst_record *record) {
    const rst_box *box = (const rst_box *)record;
    return record->kind == RST_RECORD_BOX && box->n_lookups == 0 &&
           box->move.combine == RST_COMBINE_SET && !(box->move.flags & RST_MOVE_ORDERED);
}

/* Plans `count` >= 1 plain boxes of one phase. The boxes need last only for the call. It fails only
 * if `services->allocate` does. */
rst_status rsti_strided_prepare(const rst_services *services, const rsti_strided_machine *machine,
                                size_t count, const rst_box *const *boxes, rsti_strided_job **job,
                                rsti_strided_needs *needs);

/* Runs tasks first..end-1. `addresses` has an entry for each slot. `scratch` is aligned to 64 bytes
 * and is this thread's alone; it may be NULL if none is needed. Non-temporal stores are fenced
 * before the call returns. */
void rsti_strided_run(const rsti_strided_job *job, int64_t first, int64_t end,
                      void *const *addresses, void *scratch);

/* Names the kernel of the box that was `boxes[index]`, as snprintf would write it. */
void rsti_strided_describe(const rsti_strided_job *job, size_t index, char *text, size_t capacity);

/* `job` may be NULL. */
void rsti_strided_free(const rst_services *services, rsti_strided_job *job);

#endif
