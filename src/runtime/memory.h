/* What a pointer points to, from the point of view of a queue. */
#ifndef RSTI_MEMORY_H
#define RSTI_MEMORY_H

#include "runtime/queue.h"

/* An allocation of rst_malloc(). */
typedef struct rsti_allocation {
    char *base;
    size_t bytes;
    rst_memory kind;
    rst_context *context; /* held by the register, and not by copies */
    rst_device *device;
} rsti_allocation;

extern pthread_mutex_t rsti_allocations_lock;
/* 0 while the register of allocations is empty, and otherwise never repeated. */
extern _Atomic uint64_t rsti_allocations_edition;

/* The allocation that holds `pointer`, or NULL. The answer lasts until this thread asks again. */
const rsti_allocation *rsti_allocation_find(const void *pointer);

/* Refuses bytes `low` up to `high` from `pointer` if they leave an allocation whose size is known,
 * or are device memory that the queue cannot reach. `*kind` is plain for all that is not of the
 * queue's context. The message goes on from a subject, such as "the source". */
rst_status rsti_memory_check(const rst_queue *queue, const void *pointer, int64_t low, int64_t high,
                             rst_memory *kind);

/* What the context's driver says of a pointer. */
rst_status rsti_memory_query(const rst_context *context, const void *pointer,
                             rst_pointer_info *info);

/* Refuses a byte that is about to be taken for plain memory, if it is a GPU's that the program got
 * by itself. Starts no driver unless the host cannot read the byte. The message is as above. */
rst_status rsti_require_host_memory(const void *byte);
/* The same for a pointer that need not point to anything: it passes unless a driver knows it. */
rst_status rsti_refuse_device_memory(const void *pointer);

/* The pages that this thread knows to be the host's, each by its last byte. */
enum { RSTI_SEEN_BITS = 8, RSTI_SMALLEST_PAGE = 4096 };
extern _Thread_local uintptr_t rsti_seen_pages[1 << RSTI_SEEN_BITS];

static inline uintptr_t rsti_page_of(uintptr_t byte) {
    return byte | (RSTI_SMALLEST_PAGE - 1);
}

static inline uintptr_t *rsti_seen_place(uintptr_t byte) {
    return &rsti_seen_pages[byte / RSTI_SMALLEST_PAGE * UINT64_C(0x9e3779b97f4a7c15) >>
                            (64 - RSTI_SEEN_BITS)];
}

/* True only if rsti_memory_check() would find plain memory. It spares tiny jobs that call. */
static inline bool rsti_is_known_plain(const rst_queue *queue, const void *pointer, int64_t low,
                                       int64_t high) {
    const uintptr_t first = (uintptr_t)pointer + (uintptr_t)low;
    return queue->backend->execute && first <= (uintptr_t)pointer + (uintptr_t)high &&
           !atomic_load_explicit(&rsti_allocations_edition, memory_order_relaxed) &&
           *rsti_seen_place(first) == rsti_page_of(first);
}

/* Whether those bytes lie within `bytes` bytes from `base`. */
static inline bool rsti_lies_within(const void *pointer, int64_t low, int64_t high,
                                    const void *base, size_t bytes) {
    uintptr_t first = (uintptr_t)pointer + (uintptr_t)low - (uintptr_t)base;
    return first <= bytes && (uint64_t)(high - low) <= bytes - first;
}

#endif
