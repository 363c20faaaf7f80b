/* Plans, and a plan bound to the buffers of one submit. */
#ifndef RSTI_PLAN_H
#define RSTI_PLAN_H

#include "plan/lower.h"
#include "runtime/queue.h"

enum { RSTI_KEPT_VARIANTS = 4 };

struct rst_plan {
    atomic_size_t references;
    rst_context *context; /* NULL for a plan without a device */
    rst_device *device;
    rst_backend_plan *native; /* NULL too if there is nothing to do */
    rst_plan_options options;
    uint64_t scratch_bytes;
    size_t lease_bytes; /* the program's workspace, then the backend's scratch */
    size_t n_buffers;
    rst_plan_info info;
    rsti_program program;

    /* A variant is the same work, planned again for buffers that share memory in one way. */
    rsti_sharing *sharing;                  /* a variant's, for each buffer; otherwise NULL */
    rst_plan *variants[RSTI_KEPT_VARIANTS]; /* the latest used first; under the order lock */
};

typedef struct rsti_job {
    rst_plan *plan;
    rst_plan *variant;    /* if `plan` is one that was chosen at binding, a reference to it */
    void **addresses;     /* for each slot */
    unsigned char *kinds; /* for each slot: the rst_memory that the device is given */
    bool *staged;         /* for each buffer */
    bool stages;
    uint64_t staged_bytes;  /* copied to and from the device so far */
    size_t workspace_bytes; /* of all kinds, taken so far */
} rsti_job;

/* Checks the buffers, and fills in a job whose plan and arrays are set. */
rst_status rsti_job_bind(rsti_job *job, const rst_queue *queue, const rst_buffer *buffers);

/* Gives a reference to the variant for these buffers, or NULL if the plan serves as it is. Refuses
 * outputs that overlap each other. */
rst_status rsti_plan_for_overlap(rst_plan *plan, const rst_buffer *buffers, rst_plan **variant);
/* Likewise, once the sharing is known. That is NULL if no buffers overlap. */
rst_status rsti_plan_vary(rst_plan *plan, const rsti_sharing *sharing, rst_plan **variant);

rst_status rsti_plan_check_buffers(const rst_plan *plan, size_t count, const rst_buffer *buffers);
/* Refuses a run that takes more workspace than the plan's budget. */
rst_status rsti_plan_afford(const rst_plan *plan, uint64_t bytes);

/* Puts a fault into words, as this thread's last error. */
rst_status rsti_plan_fail(const rst_plan *plan, const rst_fault *fault);

/* Sizes saturate, so that a sum which overflows is refused as too large to allocate. */
static inline size_t rsti_size_add(size_t a, uint64_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

/* Rounds up to the alignment of workspace. */
static inline size_t rsti_size_align(uint64_t bytes) {
    return rsti_size_add(63, bytes) & ~(size_t)63;
}

#endif
