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
    KERNEL_COMBINE,
    KERNEL_ATOMIC32,
    KERNEL_COMBINE_FLOAT64,
    KERNEL_ATOMIC64
};

/* Variant v is for addresses that are aligned to WIDEST_ACCESS >> v. */
enum { WIDEST_ACCESS = 16, N_VARIANTS = 5 };

struct array {
    void *items;
    size_t count, capacity;
};

struct task {
    rsti_job job;
    enum kernel kernel;
    uint64_t turn;  /* within the phase: it starts when all earlier turns are over */
    size_t arrival; /* keeps checks in their order */
    uint32_t local_bytes;
    uint32_t item_bytes; /* more local memory, for each work-item */
};

struct step {
    enum kernel kernel;
    bool barrier;
    uint32_t group_size, group_count, local_bytes;
    rst_link launch;
};

/* What runs one record when every address is aligned. */
struct choice {
    enum kernel kernel; /* the first */
    enum kernel last;   /* the same, unless it is a scatter of several kernels */
    uint32_t read_width, write_width;
};

struct plan {
    rsti_gpu_plan public;
    const rst_services *services;
    rsti_gpu_limits limits;
    bool has_checks;
    bool *is_atomic;
    bool *is_aligning; /* for each slot: whether its address picks the variant */
    struct choice *choices;
    struct step *steps;
    struct {
        uint32_t first, count;
    } variants[N_VARIANTS];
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

    bool atomics;
    uint32_t alignment; /* of the addresses, in this variant */
    uint32_t relied_on; /* the most alignment that a job of this variant needs */

    uint64_t round;      /* of this phase's scatters */
    uint32_t round_keys; /* taken in this round */
    uint32_t most_keys;  /* in any round of this phase */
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

struct shape;

/* boxes.c: one task for a whole record. */
struct task rsti_gpu_check_task(struct builder *builder, const rst_check *check);
struct task rsti_gpu_map_task(struct builder *builder, const rst_map *map);
struct task rsti_gpu_box_task(struct builder *builder, const rst_box *box, struct choice *choice);
/* A gather over `shape`, whose strides are multiples of `width`. */
struct task rsti_gpu_gather_task(struct builder *builder, const rst_box *box,
                                 const struct shape *shape, uint32_t width);

/* tiles.c: turns a box's task into a transposition, or declines. */
bool rsti_gpu_tile_task(struct builder *builder, const struct shape *shape, struct task *task,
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
