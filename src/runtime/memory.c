/* Allocating memory, and the register of all allocations. The register tells one context's device
 * memory from plain memory when it is given to another, which no driver can. */
#include "runtime/memory.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

enum { N_ANSWERS = 16 };

/* Lookups repeat, so each thread remembers its last few, and takes no lock for them. */
typedef struct answer {
    const void *pointer;
    uint64_t edition;
    rsti_allocation allocation; /* with no base if there is none */
} answer;

pthread_mutex_t rsti_allocations_lock = PTHREAD_MUTEX_INITIALIZER;
static void *allocations;
static _Atomic uint64_t edition; /* 0 while the register is empty, and otherwise never repeated */
static uint64_t n_editions;
static _Thread_local answer answers[N_ANSWERS];

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right) {
    const rsti_allocation *a = left, *b = right;
    uintptr_t first = (uintptr_t)a->base, second = (uintptr_t)b->base;
    if (first < second)
        return second - first >= a->bytes ? -1 : 0;
    return first - second >= b->bytes;
}

static rsti_allocation *look_up(const void *pointer) {
    rsti_allocation **found =
        tfind(&(rsti_allocation){.base = (char *)pointer, .bytes = 1}, &allocations, compare);
    return found ? *found : NULL;
}

static void new_edition(void) {
    edition = allocations ? ++n_editions : 0;
}

const rsti_allocation *rsti_allocation_find(const void *pointer) {
    uint64_t current = atomic_load_explicit(&edition, memory_order_relaxed);
    if (!current)
        return NULL;
    answer *known = &answers[((uintptr_t)pointer * UINT64_C(0x9e3779b97f4a7c15) >> 60) % N_ANSWERS];
    if (known->edition != current || known->pointer != pointer) {
        pthread_mutex_lock(&rsti_allocations_lock);
        const rsti_allocation *found = look_up(pointer);
        *known = (answer){pointer, edition, found ? *found : (rsti_allocation){0}};
        pthread_mutex_unlock(&rsti_allocations_lock);
    }
    return known->allocation.base ? &known->allocation : NULL;
}

/* Removes an entry, which the caller then disposes of. Needs the lock. */
static void strike_out(rsti_allocation *entry) {
    tdelete(entry, &allocations, compare);
    new_edition();
}

static void dispose(rsti_allocation *entry) {
    rst_context_release(entry->context);
    free(entry);
}

static bool enter(rsti_allocation *entry) {
    for (;;) {
        pthread_mutex_lock(&rsti_allocations_lock);
        rsti_allocation **place = tsearch(entry, &allocations, compare);
        rsti_allocation *there = place ? *place : NULL;
        /* Memory that the program freed through its driver leaves an entry in the way. */
        if (there && there != entry)
            strike_out(there);
        new_edition();
        pthread_mutex_unlock(&rsti_allocations_lock);
        if (!there || there == entry)
            return there;
        dispose(there);
    }
}

rst_status rst_malloc(rst_queue *queue, rst_memory kind, size_t bytes, void **pointer) {
    if (!pointer)
        return rsti_missing("the place for the pointer");
    *pointer = NULL;
    if (!queue)
        return rsti_missing("the queue");
    if (kind != RST_MEMORY_HOST && kind != RST_MEMORY_DEVICE && kind != RST_MEMORY_SHARED)
        return rsti_fail(RST_ERROR_VALUE, "memory kind %d is not host, device or shared",
                         (int)kind);
    if (bytes > PTRDIFF_MAX)
        return rsti_fail(RST_ERROR_MEMORY, "%zu bytes are beyond any memory", bytes);
    rsti_allocation *entry = rsti_allocate(1, sizeof *entry);
    if (!entry)
        return RST_ERROR_MEMORY;
    bytes += bytes == 0;
    rst_context *context = queue->context;
    void *memory = NULL;
    rst_status status;
    do
        status = queue->backend->memory_allocate(context->native, queue->device->native, kind,
                                                 bytes, &memory);
    while (status == RST_ERROR_MEMORY && rsti_leases_trim(queue, 0));
    *entry = (rsti_allocation){memory, bytes, kind, rst_context_retain(context),
                               kind == RST_MEMORY_HOST ? NULL : queue->device};
    if (status == RST_OK && !enter(entry)) {
        (void)queue->backend->memory_free(context->native, memory);
        status = rsti_fail(RST_ERROR_MEMORY, "out of host memory to record an allocation");
    }
    if (status == RST_OK)
        *pointer = memory;
    else
        dispose(entry);
    return status;
}

rst_status rst_free(rst_queue *queue, void *pointer) {
    if (!pointer)
        return RST_OK;
    if (!queue)
        return rsti_missing("the queue");
    pthread_mutex_lock(&rsti_allocations_lock);
    rsti_allocation *entry = look_up(pointer);
    const char *fault = NULL;
    if (!entry || entry->base != pointer)
        fault = "it is not from rst_malloc, or is already free";
    else if (entry->context != queue->context)
        fault = "it belongs to another context";
    else
        strike_out(entry);
    pthread_mutex_unlock(&rsti_allocations_lock);
    if (fault)
        return rsti_fail(RST_ERROR_VALUE, "cannot free %p: %s", pointer, fault);
    rst_status status = queue->backend->memory_free(queue->context->native, pointer);
    dispose(entry);
    return status;
}

static rst_status ask_driver(const rst_context *context, const void *pointer,
                             rst_pointer_info *info, rst_backend_device **device) {
    *info = (rst_pointer_info){.size = sizeof *info};
    *device = NULL;
    return context->backend->memory_query(context->native, pointer, info, device);
}

rst_status rst_pointer_get_info(rst_context *context, const void *pointer, rst_pointer_info *info) {
    rst_pointer_info own = {.size = sizeof own};
    const rsti_allocation *known = rsti_allocation_find(pointer);
    if (known && (!context || known->context == context)) {
        own = (rst_pointer_info){sizeof own, known->kind, known->device, known->base, known->bytes};
    } else if (context && pointer && !context->backend->execute) {
        rst_backend_device *device;
        rst_status status = ask_driver(context, pointer, &own, &device);
        if (status != RST_OK)
            return status;
        pthread_mutex_lock(&rsti_plugins_lock);
        own.device = device ? rsti_device_find(context->devices[0]->plugin, device) : NULL;
        pthread_mutex_unlock(&rsti_plugins_lock);
    }
    return rsti_write_sized(info, &own, sizeof own, "rst_pointer_info");
}

static rst_status check_bounds(const void *pointer, int64_t low, int64_t high, const void *base,
                               size_t bytes) {
    if (!base || !bytes || rsti_lies_within(pointer, low, high, base, bytes))
        return RST_OK;
    return rsti_fail(RST_ERROR_VALUE,
                     "spans bytes %" PRId64 " to %" PRId64
                     " from its pointer, which is %zu bytes into an allocation of %zu",
                     low, high, (size_t)((uintptr_t)pointer - (uintptr_t)base), bytes);
}

rst_status rsti_memory_check(const rst_queue *queue, const void *pointer, int64_t low, int64_t high,
                             bool *plain) {
    *plain = false;
    if ((uintptr_t)pointer + (uintptr_t)low > (uintptr_t)pointer + (uintptr_t)high)
        return rsti_fail(RST_ERROR_VALUE, "reaches beyond the ends of memory");
    const rsti_allocation *known = rsti_allocation_find(pointer);
    if (known && known->context == queue->context)
        return check_bounds(pointer, low, high, known->base, known->bytes);
    if (!queue->backend->execute) {
        rst_pointer_info info;
        rst_backend_device *device;
        rst_status status = ask_driver(queue->context, pointer, &info, &device);
        if (status != RST_OK)
            return rsti_fail(status, "could not be looked up: %s", rst_last_error());
        if (info.kind != RST_MEMORY_PLAIN)
            return check_bounds(pointer, low, high, info.base, info.bytes);
        *plain = !(queue->device->info.aspects & RST_ASPECT_HOST_ACCESS);
    }
    if (!known)
        return RST_OK;
    if (known->kind == RST_MEMORY_DEVICE && !known->device->plugin->backend.execute)
        return rsti_fail(RST_ERROR_VALUE,
                         "is device memory of %s in another context, which this queue cannot reach",
                         known->device->info.name);
    return check_bounds(pointer, low, high, known->base, known->bytes);
}
