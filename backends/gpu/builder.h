/* The state of planning, and what its parts offer each other.
 *
 * Each record becomes tasks: jobs that know their kernel and their turn. A phase's tasks are then
 * sorted, and those with the same turn and kernel make one launch. */
#ifndef RESTRIDE_KERNELS_BUILDER_H
#define RESTRIDE_KERNELS_BUILDER_H

#include "jobs.h"
#include "launches.h"

/* Each 64-bit kernel follows its 32-bit one. */
enum kernel {
    KERNEL_COPY32,
    KERNEL_COPY64,
    KERNEL_GATHER32,
    KERNEL_GATHER64,
    KERNEL_MAP32,
    KERNEL_MAP64,
    KERNEL_TILE,
    KERNEL_CHECK,
    KERNEL_CLAIM,
    KERNEL_ASSIGN,
    KERNEL_SORT,
    KERNEL_COMBINE,
    KERNEL_ATOMIC32,
    KERNEL_COMBINE_FLOAT64,
    KERNEL_ATOMIC64,
    KERNEL_COMPUTE32,
    KERNEL_COMPUTE64,
    KERNEL_COMPUTE_FLOAT64
};

/* Variant v is for addresses that are aligned to RSTI_VECTOR >> v % N_ALIGNMENTS. Only the first
 * N_ALIGNMENTS use atomics on buffers. */
enum { N_ALIGNMENTS = RSTI_GPU_VARIANT_COUNT / 2 };

struct array {
    void *items;
    size_t count, capacity;
};

struct task {
    rsti_job job;
    enum kernel kernel;
    uint64_t turn;  /* within the phase: it starts when all earlier turns are over */
    size_t arrival; /* keeps checks in their order */
    bool is_tiled;  /* its job counts tiles, and not positions */
    uint32_t local_bytes;
    uint32_t item_bytes; /* more local memory, for each work-item */
};

struct step {
    enum kernel kernel;
    bool barrier;
    uint32_t group_size, group_count, local_bytes;
    rst_link launch;
};

/* What runs one record. */
struct choice {
    enum kernel kernel; /* the first */
    enum kernel last;   /* the same, unless it is a scatter of several kernels */
    uint32_t read_width, write_width;
    uint32_t n_staged; /* operands that pass through local memory */
};

struct plan {
    rsti_gpu_plan public;
    const rst_services *services;
    rsti_gpu_limits limits;
    bool has_checks;
    bool *is_atomic;     /* for each slot */
    uint8_t *alignments; /* for each slot: what its address must be a multiple of, or 0 */
    struct choice *choices;
    struct step *steps;
    uint32_t n_steps;
};

struct builder {
    const rst_services *services;
    const rst_header *params;
    rsti_gpu_limits limits; /* max_group_size is the size to use, a power of two */
    struct plan *plan;
    /* The first failure. After one, every call that adds something does nothing. */
    rst_status status;

    struct array tables; /* of bytes */
    struct array tasks;  /* of this phase */
    struct array steps;

    bool atomics;       /* the buffers take them */
    uint32_t alignment; /* of the buffers' addresses */

    uint64_t round;       /* of this phase's scatters */
    uint32_t round_keys;  /* taken in this round */
    uint32_t round_bytes; /* of scratch memory, likewise */
};

/* builder.c */
void rsti_gpu_append(struct builder *builder, struct array *array, const void *items, size_t count,
                     size_t size);
/* Adds to the tables, at a multiple of 16 bytes. */
rst_link rsti_gpu_store(struct builder *builder, const void *data, size_t bytes);
void rsti_gpu_add_task(struct builder *builder, const struct task *task);
void rsti_gpu_refuse_size(struct builder *builder);
/* Notes that a job needs a slot's address to be a multiple of `width`. */
void rsti_gpu_rely_on(struct builder *builder, uint32_t slot, uint32_t width);
/* Where the part of the scratch memory starts that each phase uses anew. */
uint32_t rsti_gpu_scratch_start(const struct builder *builder);
void rsti_gpu_use_scratch(struct builder *builder, uint64_t end);
/* Fails unless the device computes exactly in float64, and in float32, where those are needed. */
void rsti_gpu_need_floats(struct builder *builder, bool float64, bool float32);

struct shape;

/* boxes.c: one task for a whole record. */
struct task rsti_gpu_check_task(struct builder *builder, const rst_check *check);
struct task rsti_gpu_map_task(struct builder *builder, const rst_map *map, bool wide);
struct task rsti_gpu_box_task(struct builder *builder, const rst_box *box, struct choice *choice);
/* A gather over `shape`, whose strides are multiples of `width`. */
struct task rsti_gpu_gather_task(struct builder *builder, const rst_box *box,
                                 const struct shape *shape, uint32_t width, bool wide);
/* The 64-bit job that finds the elements of an operand with index arrays. Sets `width` to the bytes
 * that are contiguous and aligned in each of its rows. */
rsti_job rsti_gpu_lookup_job(struct builder *builder, const rst_box *box, uint32_t *width);

/* runs.c: lets the first dimension of a box's shape count wider accesses, or declines. */
bool rsti_gpu_cut_runs(struct builder *builder, const rst_box *box, struct shape *shape,
                       uint32_t width, struct choice *choice, rsti_runs *runs);

/* tiles.c: makes the task of a box that transposes, or declines. The shape starts with bytes. */
bool rsti_gpu_tile_task(struct builder *builder, const rst_box *box, const struct shape *bytes,
                        struct task *task, struct choice *choice);

/* formulas.c */
struct task rsti_gpu_compute_task(struct builder *builder, const rst_compute *compute,
                                  struct choice *choice);
/* Makes the task of a box that adds or multiplies without repeats, or declines. */
bool rsti_gpu_combining_task(struct builder *builder, const rst_move *move, struct task *task,
                             struct choice *choice);

/* scatters.c: adds the tasks of a record that combines, or whose order matters. */
void rsti_gpu_add_scatter(struct builder *builder, const rst_move *move, struct choice *choice);

static inline rst_link link_to(const struct builder *builder, const void *record) {
    return (rst_link)((const char *)record - (const char *)builder->params);
}

static inline uint32_t lowest_bit(uint64_t bits) {
    return (uint32_t)(bits & -bits);
}

static inline uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

#endif
