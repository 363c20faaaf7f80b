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

/* Whether those bytes lie within `bytes` bytes from `base`. */
static inline bool rsti_lies_within(const void *pointer, int64_t low, int64_t high,
                                    const void *base, size_t bytes) {
    uintptr_t first = (uintptr_t)pointer + (uintptr_t)low - (uintptr_t)base;
    return first <= bytes && (uint64_t)(high - low) <= bytes - first;
}

#endif
