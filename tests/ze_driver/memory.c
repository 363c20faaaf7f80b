/* Host, shared and device memory. An allocation ends as near to a guard page as its alignment lets
 * it, starts out as junk, and faults once freed. Device memory faults outside a command. */
#include "driver.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    JUNK = 0xcd,
    MOST_JUNK_BYTES = 1 << 24, /* more would make huge, barely touched allocations slow */
    DEFAULT_ALIGNMENT = 64
};

static struct allocation *live_allocations;
static uint64_t bytes_used[MAX_GPUS];

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

static void protect(struct allocation *allocation, bool exposed) {
    int access = exposed ? PROT_READ | PROT_WRITE : PROT_NONE;
    if (allocation->exposed != exposed &&
        mprotect(allocation->pages, allocation->page_bytes, access) != 0)
        misuse("mprotect failed");
    allocation->exposed = exposed;
}

void expose(struct allocation *allocation) {
    for (struct allocation *each = live_allocations; each && allocation; each = each->next_live)
        if (each == allocation || (each->is_mapping && allocation->is_mapping))
            protect(each, true);
}

void expose_all(ze_device_handle_t device) {
    for (struct allocation *each = live_allocations; each; each = each->next_live)
        if (each->device && each->device->gpu == device->gpu)
            protect(each, true);
}

void hide_device_memory(void) {
    for (struct allocation *each = live_allocations; each; each = each->next_live)
        if (each->type == ZE_MEMORY_TYPE_DEVICE)
            protect(each, false);
}

struct allocation *find_allocation(const void *pointer) {
    for (struct allocation *each = live_allocations; each; each = each->next_live)
        if ((uintptr_t)pointer - (uintptr_t)each->start < each->size)
            return each;
    return NULL;
}

uint64_t count_shared_allocations(void) {
    uint64_t count = 0;
    for (struct allocation *each = live_allocations; each; each = each->next_live)
        count += each->type == ZE_MEMORY_TYPE_SHARED;
    return count;
}

static ze_result_t check_request(const struct allocation *request, size_t alignment,
                                 const void *extensions) {
    const ze_relaxed_allocation_limits_exp_desc_t *limits =
        find_extension(extensions, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC);
    bool relaxed = settings.relaxed_limits && limits &&
                   (limits->flags & ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE);
    if (request->size == 0 || (request->size > settings.max_allocation && !relaxed))
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    if ((alignment & (alignment - 1)) != 0)
        return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
    if (request->device &&
        request->size > settings.device_memory - bytes_used[request->device->gpu])
        return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    return request->size > SIZE_MAX / 2 ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY : ZE_RESULT_SUCCESS;
}

static bool map_pages(struct allocation *allocation, size_t alignment) {
    size_t page = page_size();
    size_t boundary = alignment > page ? alignment : page;
    size_t padded = round_up(allocation->size, alignment);
    allocation->page_bytes = round_up(padded, page);
    unsigned char *mapping = mmap(NULL, boundary + allocation->page_bytes + page, PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    allocation->pages = mapping + (boundary - (uintptr_t)mapping % boundary);
    allocation->start = allocation->pages + allocation->page_bytes - padded;

    protect(allocation, true);
    size_t junk =
        allocation->page_bytes < MOST_JUNK_BYTES ? allocation->page_bytes : MOST_JUNK_BYTES;
    memset(allocation->pages, JUNK, junk);
    memset(allocation->start + allocation->size, JUNK, padded - allocation->size);
    protect(allocation, allocation->type != ZE_MEMORY_TYPE_DEVICE);
    return true;
}

static void enrol(struct allocation request) {
    static uint64_t last_id;
    struct allocation *allocation = new_object(KIND_MEMORY, sizeof request, request.context);
    request.object = allocation->object;
    request.id = ++last_id;
    request.next_live = live_allocations;
    *allocation = request;
    live_allocations = allocation;
    if (allocation->device)
        bytes_used[allocation->device->gpu] += allocation->size;
    else
        gpus_touched |= allocation->context->gpus;
}

static ze_result_t new_allocation(struct allocation request, size_t alignment,
                                  const void *extensions, void **pointer) {
    check_member(request.context, request.device);
    ze_result_t result = check_request(&request, alignment, extensions);
    if (result != ZE_RESULT_SUCCESS)
        return result;
    if (!map_pages(&request, alignment > DEFAULT_ALIGNMENT ? alignment : DEFAULT_ALIGNMENT))
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    enrol(request);
    *pointer = request.start;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                             size_t size, size_t alignment, ze_device_handle_t device,
                             void **pointer) {
    BEGIN_CALL();
    check_type(desc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    struct allocation request = {
        .context = context, .device = device, .type = ZE_MEMORY_TYPE_DEVICE, .size = size};
    return new_allocation(request, alignment, desc->pNext, pointer);
}

ze_result_t zeMemAllocShared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                             const ze_host_mem_alloc_desc_t *host_desc, size_t size,
                             size_t alignment, ze_device_handle_t device, void **pointer) {
    BEGIN_CALL();
    check_type(desc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    check_type(host_desc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    struct allocation request = {
        .context = context, .device = device, .type = ZE_MEMORY_TYPE_SHARED, .size = size};
    return new_allocation(request, alignment, desc->pNext, pointer);
}

ze_result_t zeMemAllocHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc,
                           size_t size, size_t alignment, void **pointer) {
    BEGIN_CALL();
    check_type(desc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    struct allocation request = {.context = context, .type = ZE_MEMORY_TYPE_HOST, .size = size};
    return new_allocation(request, alignment, desc->pNext, pointer);
}

static void check_untouched(const unsigned char *from, const unsigned char *to, const char *side) {
    for (; from < to; from++)
        if (*from != JUNK)
            misuse("something wrote %s the allocation", side);
}

static void free_memory(ze_context_handle_t context, void *pointer) {
    struct allocation *allocation = find_allocation(pointer);
    if (!allocation || allocation->start != pointer || allocation->context != context)
        misuse("%p is not an allocation of this context", pointer);
    destroy_object(allocation, KIND_MEMORY);
    protect(allocation, true);
    check_untouched(allocation->pages, allocation->start, "before");
    check_untouched(allocation->start + allocation->size,
                    allocation->pages + allocation->page_bytes, "past");

    /* The addresses stay reserved, so that a stale pointer cannot reach a later allocation. */
    if (mmap(allocation->pages, allocation->page_bytes, PROT_NONE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        misuse("mmap failed");
    struct allocation **link = &live_allocations;
    while (*link != allocation)
        link = &(*link)->next_live;
    *link = allocation->next_live;
    if (allocation->device)
        bytes_used[allocation->device->gpu] -= allocation->size;
}

ze_result_t zeMemFree(ze_context_handle_t context, void *pointer) {
    BEGIN_RELEASE();
    free_memory(context, pointer);
    return injected;
}

static bool is_unused(const void *allocation) {
    return !in_use(allocation);
}

/* DPC++'s second adapter frees this way. Deferring is served by blocking too. */
ze_result_t zeMemFreeExt(ze_context_handle_t context, const ze_memory_free_ext_desc_t *description,
                         void *pointer) {
    BEGIN_RELEASE();
    const struct allocation *allocation = find_allocation(pointer);
    if (allocation && description->freePolicy)
        (void)run_until(is_unused, allocation, UINT64_MAX);
    free_memory(context, pointer);
    return injected;
}

ze_result_t zeMemGetAllocProperties(ze_context_handle_t context, const void *pointer,
                                    ze_memory_allocation_properties_t *properties,
                                    ze_device_handle_t *device) {
    BEGIN_CALL();
    check_type(properties, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
    check_object(context, KIND_CONTEXT);
    const struct allocation *allocation = find_allocation(pointer);
    properties->type = allocation ? allocation->type : ZE_MEMORY_TYPE_UNKNOWN;
    properties->id = allocation ? allocation->id : 0;
    properties->pageSize = page_size();
    if (device && allocation)
        *device = allocation->device;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAddressRange(ze_context_handle_t context, const void *pointer, void **base,
                                 size_t *size) {
    BEGIN_CALL();
    const struct allocation *allocation = find_allocation(pointer);
    if (!allocation)
        return ZE_RESULT_ERROR_UNKNOWN;
    if (base)
        *base = allocation->start;
    if (size)
        *size = allocation->size;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextMakeMemoryResident(ze_context_handle_t context, ze_device_handle_t device,
                                        void *pointer, size_t size) {
    BEGIN_CALL();
    return find_allocation(pointer) ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

/* A reserved range, as PyTorch's expandable segments use. Its contents do not outlast a mapping. */

struct _ze_physical_mem_handle_t {
    struct object object;
    ze_device_handle_t device;
};

ze_result_t zePhysicalMemCreate(ze_context_handle_t context, ze_device_handle_t device,
                                ze_physical_mem_desc_t *description,
                                ze_physical_mem_handle_t *physical) {
    BEGIN_CALL();
    check_member(context, device);
    check_type(description, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC);
    *physical = new_object(KIND_PHYSICAL, sizeof **physical, context);
    (*physical)->device = device;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zePhysicalMemDestroy(ze_context_handle_t context, ze_physical_mem_handle_t physical) {
    BEGIN_RELEASE();
    destroy_object(physical, KIND_PHYSICAL);
    return injected;
}

ze_result_t zeVirtualMemReserve(ze_context_handle_t context, const void *wanted, size_t size,
                                void **pointer) {
    BEGIN_CALL();
    *pointer = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *pointer == MAP_FAILED ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY : ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemMap(ze_context_handle_t context, const void *pointer, size_t size,
                            ze_physical_mem_handle_t physical, size_t offset,
                            ze_memory_access_attribute_t access) {
    BEGIN_CALL();
    check_object(physical, KIND_PHYSICAL);
    if (((uintptr_t)pointer | size) % page_size() != 0)
        return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
    enrol((struct allocation){.context = context,
                              .device = physical->device,
                              .type = ZE_MEMORY_TYPE_DEVICE,
                              .start = (void *)pointer,
                              .pages = (void *)pointer,
                              .size = size,
                              .page_bytes = size,
                              .is_mapping = true});
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemUnmap(ze_context_handle_t context, const void *pointer, size_t size) {
    BEGIN_RELEASE();
    free_memory(context, (void *)pointer);
    return injected;
}
