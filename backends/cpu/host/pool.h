/* The threads of the CPU backend, behind one parallel loop. */
#ifndef RESTRIDE_CPU_POOL_H
#define RESTRIDE_CPU_POOL_H

#include "cpu/job.h"

struct rsti_cpu_machine;

/* All that the CPU backend keeps of a queue. */
struct rst_backend_queue {
    rst_parallel_for parallel_for; /* replaces the pool, unless NULL */
    void *user;
};

typedef struct rsti_cpu_loop {
    int64_t tasks;
    int64_t cost;
    int threads; /* the most that may take part: 1 to the machine's */
    /* Runs tasks first..end-1. No two calls at once have the same `thread`, which is below
     * `threads`. */
    void (*run)(void *work, int64_t first, int64_t end, int thread);
    void *work;
} rsti_cpu_loop;

/* Does what run(work, 0, tasks, 0) does, on as many threads as are free and worth it. The caller
 * takes part, so the loop ends even if no thread can be started. Any threads may call at once. */
void rsti_cpu_share(const rst_backend_queue *queue, const rsti_cpu_loop *loop);

int64_t rsti_cpu_now_ns(void);

/* Starts no thread yet. The machine lasts until rsti_cpu_pool_close(), which ends them all. */
void rsti_cpu_pool_open(struct rsti_cpu_machine *machine);
void rsti_cpu_pool_close(void);

/* For the child of a fork, which has none of the threads. */
void rsti_cpu_pool_forget(void);

#endif
