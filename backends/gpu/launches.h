/* What the GPU plugins share: the kernels, and the steps that run a plan on them.
 *
 * A plugin knows no kernel's purpose. It keeps a copy of a plan's `tables` on the device. For each
 * submit it picks the plan's variant, makes that if it is new, and does this, which allocates
 * nothing:
 *
 *     rsti_gpu_cursor cursor = rsti_gpu_begin(plan, &memory);
 *     for (rsti_gpu_step step; rsti_gpu_next(&cursor, &step);)
 *         append the launch or the copy, after all earlier steps if it has `barrier`
 *     ... when all have completed: outcome->fault = rsti_gpu_fault(plan, memory.mailbox) */
#ifndef RESTRIDE_KERNELS_LAUNCHES_H
#define RESTRIDE_KERNELS_LAUNCHES_H

#include <restride/backend.h>

#include <stdbool.h>

/* The kinds of record that the kernels run, for a plugin's descriptor. */
#define RSTI_GPU_RECORDS                                                                           \
    (1U << RST_RECORD_HEADER | 1U << RST_RECORD_CHECK | 1U << RST_RECORD_BOX |                     \
     1U << RST_RECORD_MAP | 1U << RST_RECORD_STAGE | 1U << RST_RECORD_TABLE |                      \
     1U << RST_RECORD_COMPUTE)

/* A plugin builds a module when a plan first names one of its kernels, which a plan does only if
 * the limits allow it. */
enum {
    RSTI_GPU_MODULE_MAIN,
    RSTI_GPU_MODULE_FLOAT64,
    RSTI_GPU_MODULE_ATOMIC64,
    RSTI_GPU_MODULE_COMPUTE32,
    RSTI_GPU_MODULE_COMPUTE64,
    RSTI_GPU_MODULE_COMPUTE_FLOAT64,
    RSTI_GPU_MODULE_COUNT
};

typedef struct rsti_gpu_module {
    const char *name;
    const unsigned char *spirv; /* SPIR-V 1.2, aligned to 4 bytes */
    size_t spirv_bytes;
    const char *source; /* OpenCL C 1.2 that needs no build option and includes nothing */
    size_t source_bytes;
    bool needs_float64, needs_int64_atomics;
} rsti_gpu_module;

typedef struct rsti_gpu_kernel {
    const char *name;
    uint32_t module;
} rsti_gpu_kernel;

enum { RSTI_GPU_KERNEL_COUNT = 18 };

rsti_gpu_module rsti_gpu_get_module(uint32_t module);
extern const rsti_gpu_kernel rsti_gpu_kernels[RSTI_GPU_KERNEL_COUNT];

typedef struct rsti_gpu_limits {
    uint32_t max_group_size;  /* along the first dimension, the only one used */
    uint32_t max_group_count; /* likewise */
    uint64_t local_bytes;
    bool float64;
    bool int64_atomics;
    bool flushes_denormals; /* of float32 */
    bool reaches_mailbox;   /* kernels may store to it, which saves a copy */

    /* Plugins leave these 0. With them, tests reach the paths of huge arrays and crowded devices.
     */
    bool always_wide;    /* 64-bit arithmetic */
    uint32_t round_keys; /* how many destinations a scatter sorts out at a time */
    uint32_t most_swaps; /* how often a compare-and-swap is tried */
} rsti_gpu_limits;

/* Immutable, so any number of threads may walk it at once. */
typedef struct rsti_gpu_plan {
    const void *tables; /* the blob, then what was derived from it */
    size_t tables_bytes;
    uint64_t scratch_bytes; /* for plan_create to report */
    size_t mailbox_bytes;   /* 0 if the plan has no checks and few slots */
    uint32_t kernels;       /* bit k is set if a submit launches kernel k */
    uint32_t max_steps;     /* of a submit; 0 if the plan has no work */
    uint32_t n_slots;
    /* Kernels reach some of the slots' addresses through memory, so the driver must be told. */
    bool indirect;
    const bool *atomic_slots; /* for each slot: whether atomics change it. NULL if none do. */
} rsti_gpu_plan;

/* Fails through `services`, as for float64 arithmetic on a device without it. */
rst_status rsti_gpu_plan_create(const rst_services *services, const rsti_gpu_limits *limits,
                                const rst_header *params, rsti_gpu_plan **created);
void rsti_gpu_plan_destroy(rsti_gpu_plan *plan); /* NULL does nothing */

/* That plan is variant 0, for aligned buffers that take atomics. Each other variant is a plan of
 * its own, with the same scratch_bytes, mailbox_bytes and `indirect`. */
enum { RSTI_GPU_VARIANT_COUNT = 10 };

/* For a command's addresses and kinds. Bit k of `atomic_kinds` is set if rst_memory k takes them.
 */
uint32_t rsti_gpu_variant(const rsti_gpu_plan *usual, const rst_command *command,
                          uint32_t atomic_kinds);
rst_status rsti_gpu_plan_vary(const rsti_gpu_plan *usual, uint32_t variant,
                              rsti_gpu_plan **created);

/* For plan_describe. */
void rsti_gpu_plan_describe(const rsti_gpu_plan *plan, uint32_t work, char *text, size_t capacity);

/* What one submit works on. */
typedef struct rsti_gpu_memory {
    void *tables;           /* the device's copy, aligned to 16 bytes */
    void *const *addresses; /* the command's */
    void *scratch;          /* the command's */
    /* `mailbox_bytes` on the host, aligned to 8, and this submit's alone until it has completed.
     * Kernels touch it only if the limits allow that. */
    void *mailbox;
} rsti_gpu_memory;

/* Every kernel takes the same arguments: RSTI_GPU_POINTERS pointers, of which any may be NULL, then
 * a uint32_t, then local memory. */
enum {
    RSTI_GPU_POINTERS = 11,
    RSTI_GPU_VALUE_ARGUMENT = RSTI_GPU_POINTERS,
    RSTI_GPU_LOCAL_ARGUMENT
};

typedef enum rsti_gpu_step_kind { RSTI_GPU_LAUNCH, RSTI_GPU_COPY } rsti_gpu_step_kind;

typedef struct rsti_gpu_step {
    rsti_gpu_step_kind kind;
    /* It starts after all earlier steps have completed. Without this it may run beside the step
     * before it, but still waits for whatever that one waits for. Never set on the first step. */
    bool barrier;
    bool last;

    uint32_t kernel; /* in rsti_gpu_kernels */
    uint32_t group_size;
    uint32_t group_count;
    void *pointers[RSTI_GPU_POINTERS];
    uint32_t value;
    uint32_t local_bytes; /* never 0 */

    void *to; /* one side is in the mailbox, and the other in the scratch memory */
    const void *from;
    size_t bytes;
} rsti_gpu_step;

/* A place in the steps of one submit. A copy of it walks them again. */
typedef struct rsti_gpu_cursor {
    const rsti_gpu_plan *plan;
    rsti_gpu_memory memory;
    uint32_t next;
} rsti_gpu_cursor;

/* Fills the mailbox. `plan` is the variant for these addresses. */
rsti_gpu_cursor rsti_gpu_begin(const rsti_gpu_plan *plan, const rsti_gpu_memory *memory);
/* False after the last step. */
bool rsti_gpu_next(rsti_gpu_cursor *cursor, rsti_gpu_step *step);

/* Once the steps have completed. A mailbox starts with the fault, which is 0 without checks. */
static inline rst_fault rsti_gpu_fault(const rsti_gpu_plan *plan, const void *mailbox) {
    return plan->mailbox_bytes ? *(const rst_fault *)mailbox : (rst_fault){0};
}

#endif
