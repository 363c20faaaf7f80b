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
_Atomic uint64_t rsti_allocations_edition;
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
    rsti_allocations_edition = allocations ? ++n_editions : 0;
}

const rsti_allocation *rsti_allocation_find(const void *pointer) {
    uint64_t current = atomic_load_explicit(&rsti_allocations_edition, memory_order_relaxed);
    if (!current)
        return NULL;
    answer *known = &answers[((uintptr_t)pointer * UINT64_C(0x9e3779b97f4a7c15) >> 60) % N_ANSWERS];
    if (known->edition != current || known->pointer != pointer) {
        pthread_mutex_lock(&rsti_allocations_lock);
        const rsti_allocation *found = look_up(pointer);
        *known = (answer){pointer, rsti_allocations_edition, found ? *found : (rsti_allocation){0}};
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

rst_status rsti_memory_query(const rst_context *context, const void *pointer,
                             rst_pointer_info *info) {
    rst_backend_device *device;
    rst_status status = ask_driver(context, pointer, info, &device);
    if (status == RST_OK && device) {
        pthread_mutex_lock(&rsti_plugins_lock);
        info->device = rsti_device_find(context->devices[0]->plugin, device);
        pthread_mutex_unlock(&rsti_plugins_lock);
    }
    return status;
}

/* Intel's drivers answer for all their contexts, whichever is asked. So for memory that is in the
 * register, that decides. */
static bool belongs(const rsti_allocation *known, const rst_context *context) {
    const void *handle = context->handle;
    return known->context == context || (handle && known->context->handle == handle);
}

rst_status rst_pointer_get_info(rst_context *context, const void *pointer, rst_pointer_info *info) {
    rst_pointer_info own = {.size = sizeof own};
    const rsti_allocation *known = rsti_allocation_find(pointer);
    rst_status status = RST_OK;
    if (known && (!context || belongs(known, context)))
        own = (rst_pointer_info){sizeof own, known->kind, known->device, known->base, known->bytes};
    else if (!known && context && pointer && !context->backend->execute)
        status = rsti_memory_query(context, pointer, &own);
    return status ? status : rsti_write_sized(info, &own, sizeof own, "rst_pointer_info");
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

/* To a driver, each mapping of a reserved range of addresses is an allocation, and an array may lie
 * across several. So this widens `info` towards `byte`, over allocations that adjoin it. */
static rst_status widen(const rst_context *context, rst_pointer_info *info, uintptr_t byte) {
    for (uintptr_t base; (base = (uintptr_t)info->base) && byte - base >= info->bytes;) {
        rst_pointer_info next;
        rst_backend_device *device;
        uintptr_t beside = byte < base ? base - 1 : base + info->bytes;
        rst_status status = ask_driver(context, (void *)beside, &next, &device);
        if (status != RST_OK || next.kind != info->kind || !next.bytes)
            return status;
        info->base = byte < base ? next.base : info->base;
        info->bytes += next.bytes;
    }
    return RST_OK;
}

/* For memory that is not in the register. */
static rst_status check_unknown(const rst_queue *queue, const char *pointer, int64_t low,
                                int64_t high, rst_memory *kind) {
    uintptr_t first = (uintptr_t)pointer + (uintptr_t)low;
    if (queue->backend->execute)
        return rsti_require_host_memory((void *)first);
    rst_pointer_info info;
    rst_backend_device *device;
    rst_status status = ask_driver(queue->context, pointer, &info, &device);
    if (status == RST_OK)
        status = widen(queue->context, &info, first);
    if (status == RST_OK && low < high)
        status = widen(queue->context, &info, (uintptr_t)pointer + (uintptr_t)high - 1);
    if (status != RST_OK)
        return rsti_fail(status, "could not be looked up: %s", rst_last_error());
    *kind = info.kind;
    return info.kind == RST_MEMORY_PLAIN ? rsti_require_host_memory((void *)first)
                                         : check_bounds(pointer, low, high, info.base, info.bytes);
}

rst_status rsti_memory_check(const rst_queue *queue, const void *pointer, int64_t low, int64_t high,
                             rst_memory *kind) {
    *kind = RST_MEMORY_PLAIN;
    if ((uintptr_t)pointer + (uintptr_t)low > (uintptr_t)pointer + (uintptr_t)high)
        return rsti_fail(RST_ERROR_VALUE, "reaches beyond the ends of memory");
    const rsti_allocation *known = rsti_allocation_find(pointer);
    if (!known)
        return check_unknown(queue, pointer, low, high, kind);
    if (belongs(known, queue->context))
        *kind = known->kind;
    else if (known->kind == RST_MEMORY_DEVICE && !known->device->plugin->backend.execute)
        return rsti_fail(RST_ERROR_VALUE,
                         "is device memory of %s in another context, which this queue cannot reach",
                         known->device->info.name);
    return check_bounds(pointer, low, high, known->base, known->bytes);
}
