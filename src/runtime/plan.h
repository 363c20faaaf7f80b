/* Plans, and a plan bound to the buffers of one submit. */
#ifndef RSTI_PLAN_H
#define RSTI_PLAN_H

#include "plan/lower.h"
#include "runtime/queue.h"

struct rst_plan {
    atomic_size_t references;
    rst_context *context; /* NULL for a plan without a device */
    rst_device *device;
    rst_backend_plan *native; /* NULL too if there is nothing to do */
    uint64_t flags;
    int threads;
    uint64_t scratch_bytes;
    size_t lease_bytes; /* the program's workspace, then the backend's scratch */
    size_t n_buffers;
    rst_plan_info info;
    rsti_program program;
};

/* What a buffer needs before the plan can run on it. */
typedef enum rsti_treatment {
    RSTI_AS_IT_IS,
    RSTI_SET_ASIDE, /* an input that is overwritten, and so is read from a copy */
    RSTI_STAGED
} rsti_treatment;

typedef struct rsti_job {
    const rst_plan *plan;
    void **addresses;          /* for each slot */
    unsigned char *treatments; /* for each buffer */
    unsigned char *kinds;      /* for each slot: the rst_memory that the device is given */
    uint64_t staged_bytes;     /* copied to and from the device so far */
    uint64_t leased_bytes;
    bool sets_aside;
    bool stages;
    bool stages_overlap; /* some staged input is overwritten */
} rsti_job;

/* Checks the buffers, and fills in a job whose plan and arrays are set. */
rst_status rsti_job_bind(rsti_job *job, const rst_queue *queue, const rst_buffer *buffers);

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
