/* Allocates host memory, and remembers each allocation for pointer queries. */
#include "cpu/memory.h"

#include "cpu/services.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };

struct rst_backend_context {
    void *allocations; /* a tsearch() tree */
};

typedef struct host_allocation {
    void *base;
    size_t bytes;
    rst_memory kind;
    rst_backend_device *device;
} host_allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void rsti_cpu_memory_lock(void) {
    pthread_mutex_lock(&lock);
}

void rsti_cpu_memory_unlock(void) {
    pthread_mutex_unlock(&lock);
}

/* Ranges that overlap are equal, so any byte finds its allocation. */
static int compare(const void *left, const void *right) {
    const host_allocation *a = left, *b = right;
    uintptr_t from = (uintptr_t)a->base, to = (uintptr_t)b->base;
    if (from < to)
        return to - from < a->bytes ? 0 : -1;
    return from - to < b->bytes ? 0 : 1;
}

/* Needs the lock. */
static host_allocation *find(rst_backend_context *context, const void *pointer) {
    host_allocation key = {.base = (void *)pointer, .bytes = 1};
    host_allocation **node = tfind(&key, &context->allocations, compare);
    return node ? *node : NULL;
}

rst_status rsti_cpu_context_create(size_t count, rst_backend_device *const *devices,
                                   rst_backend_context **context) {
    (void)count;
    (void)devices;
    *context = rsti_cpu_services->allocate(1, sizeof **context);
    return *context ? RST_OK : RST_ERROR_MEMORY;
}

/* Memory that was not freed stays the program's, which may still be using it as it exits. */
void rsti_cpu_context_destroy(rst_backend_context *context) {
    tdestroy(context->allocations, rsti_cpu_services->release);
    rsti_cpu_services->release(context);
}

/* First touching huge pages costs a fifth of what small ones do, and gathers miss the TLB less. */
static void *allocate_pages(size_t bytes) {
    void *base;
    size_t huge_bytes = bytes - bytes % HUGE_PAGE_BYTES;
    if (bytes > PTRDIFF_MAX ||
        posix_memalign(&base, huge_bytes ? HUGE_PAGE_BYTES : LINE_BYTES, bytes) != 0)
        return NULL;
    if (huge_bytes)
        madvise(base, huge_bytes, MADV_HUGEPAGE);
    return base;
}

rst_status rsti_cpu_memory_allocate(rst_backend_context *context, rst_backend_device *device,
                                    rst_memory kind, size_t bytes, void **pointer) {
    host_allocation *record = rsti_cpu_services->allocate(1, sizeof *record);
    if (!record)
        return RST_ERROR_MEMORY;
    void *base = allocate_pages(bytes);
    *record = (host_allocation){base, bytes, kind, kind == RST_MEMORY_HOST ? NULL : device};
    rsti_cpu_memory_lock();
    void *node = base ? tsearch(record, &context->allocations, compare) : NULL;
    rsti_cpu_memory_unlock();
    if (!node) {
        free(base);
        rsti_cpu_services->release(record);
        return rsti_cpu_services->fail(RST_ERROR_MEMORY, "out of host memory for %zu bytes", bytes);
    }
    *pointer = base;
    return RST_OK;
}

rst_status rsti_cpu_memory_free(rst_backend_context *context, void *pointer) {
    rsti_cpu_memory_lock();
    host_allocation *record = find(context, pointer);
    if (record && record->base == pointer)
        tdelete(record, &context->allocations, compare);
    else
        record = NULL;
    rsti_cpu_memory_unlock();
    if (!record)
        return rsti_cpu_services->fail(
            RST_ERROR_VALUE, "%p is not the start of an allocation of this context", pointer);
    free(pointer);
    rsti_cpu_services->release(record);
    return RST_OK;
}

rst_status rsti_cpu_memory_query(rst_backend_context *context, const void *pointer,
                                 rst_pointer_info *info, rst_backend_device **device) {
    rsti_cpu_memory_lock();
    const host_allocation *record = find(context, pointer);
    host_allocation found = record ? *record : (host_allocation){.kind = RST_MEMORY_PLAIN};
    rsti_cpu_memory_unlock();
    info->kind = found.kind;
    info->base = found.base;
    info->bytes = found.bytes;
    *device = found.device;
    return RST_OK;
}
