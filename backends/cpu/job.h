/* Jobs, and the strategies that make them from records.
 *
 * A job is immutable and holds no address of data, so any threads may run its tasks at once:
 *
 *     for each task, in any order and in ranges of any length, on any thread:
 *         job->run(job, task, task + 1, that thread's call);
 *
 * However the tasks are shared out, and whichever stores they use, the result has the same bits. */
#ifndef RESTRIDE_CPU_JOB_H
#define RESTRIDE_CPU_JOB_H

#include "cpu/kernels/kernels.h"
#include "cpu/services.h"

/* Work is weighed in bytes: those that a plain copy would move in the same time. */
enum {
    RSTI_CPU_SHARE_COST = 128 << 10, /* less is done before a second core has joined in */
    RSTI_CPU_WAKE_COST = 1 << 20,    /* less does not repay waking a thread that sleeps */
    RSTI_CPU_TASK_COST = 32 << 10    /* claiming a task costs about a hundredth of this */
};

enum { RSTI_CPU_MAX_THREADS = 256 };

/* What a job is planned for. */
typedef struct rsti_cpu_resources {
    rsti_isa isa;
    int threads;        /* the most that may run the job; at least 1 */
    int64_t l1_bytes;   /* of one core's data cache */
    int64_t l2_bytes;   /* of one core's second level */
    int64_t last_bytes; /* of all the last-level caches that the threads use, together */
    rsti_stores stores; /* beyond the cache; RSTI_STORES_CACHED leaves them to be timed */
} rsti_cpu_resources;

/* What one thread runs tasks with. */
typedef struct rsti_cpu_call {
    void *const *addresses; /* of each slot */
    void *scratch;          /* this thread's alone, aligned to 64 bytes. It keeps nothing. */
    rsti_stores stores;     /* the caller fences those that are non-temporal */
} rsti_cpu_call;

/* Each strategy's own struct starts with this. */
typedef struct rsti_cpu_job rsti_cpu_job;
struct rsti_cpu_job {
    /* Runs tasks first..end-1. False if a check met a bad index. */
    bool (*run)(const rsti_cpu_job *job, int64_t first, int64_t end, const rsti_cpu_call *call);
    /* Names the kernel for one of its request's records, as snprintf would write it. */
    void (*describe)(const rsti_cpu_job *job, size_t record, char *text, size_t capacity);
    /* At least 1. Tasks cost about the same, and neighbours touch neighbouring memory. */
    int64_t tasks;
    int64_t cost;
    size_t scratch_bytes;
    int store_kind;   /* see write/stores.h; 0 if its stores are always cached */
    bool computes;    /* with floating-point numbers, perhaps */
    bool keeps_order; /* it only copies long runs, and a thread reads them as it writes them */
};

/* Records of one phase, which outlive the job. */
typedef struct rsti_cpu_request {
    const rsti_cpu_resources *resources;
    const rsti_kernels *kernels;
    rsti_arena *arena; /* for all that the job keeps */
    const rst_header *params;
    bool is_large;              /* whether the whole plan is beyond the cache */
    int64_t plain_bytes;        /* what all the phase's plain boxes move */
    const rsti_cpu_job *before; /* the last job of the phase before, or NULL */
    size_t count;
    const rst_record *const *records;
} rsti_cpu_request;

#define RSTI_DECLINED INT64_MAX

typedef struct rsti_cpu_strategy {
    unsigned kinds;  /* a bit for each kind of record that it looks at */
    bool takes_many; /* all that it wins in a phase make one job, rather than one each */
    /* What a record would cost, or RSTI_DECLINED. NULL if it has no rival for its kinds. */
    int64_t (*estimate)(const rsti_cpu_request *request, const rst_record *record);
    /* NULL if there is no memory. */
    rsti_cpu_job *(*plan)(const rsti_cpu_request *request);
} rsti_cpu_strategy;

extern const rsti_cpu_strategy rsti_check_strategy, rsti_small_strategy, rsti_block_strategy,
    rsti_gather_strategy, rsti_map_strategy;

/* Sets `fault` to the first bad index of a check's job. False if there is none. */
bool rsti_cpu_check_find(const rsti_cpu_job *job, void *const *addresses, rst_fault *fault);

/* Whether a record only copies, by strides alone and in any order. */
static inline bool rsti_is_plain_box(const rst_record *record) {
    const rst_box *box = (const rst_box *)record;
    return record->kind == RST_RECORD_BOX && box->n_lookups == 0 &&
           box->move.combine == RST_COMBINE_SET && !(box->move.flags & RST_MOVE_ORDERED);
}

#endif
