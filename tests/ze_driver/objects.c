/* The lifetime of handles, the report of leaks, and the conventions that all calls share. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const kind_names[] = {
    [KIND_CONTEXT] = "context",
    [KIND_MEMORY] = "allocation",
    [KIND_POOL] = "event pool",
    [KIND_EVENT] = "event",
    [KIND_LIST] = "command list",
    [KIND_QUEUE] = "command queue",
    [KIND_FENCE] = "fence",
    [KIND_MODULE] = "module",
    [KIND_LOG] = "build log",
    [KIND_KERNEL] = "kernel",
    [KIND_PHYSICAL] = "physical memory",
};

static struct object *all_objects;
static uint64_t live[COUNT_OF(kind_names)];

void *allocate(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        misuse("the driver itself is out of memory");
    return memory;
}

void *duplicate(const void *bytes, size_t size) {
    return bytes ? memcpy(allocate(size), bytes, size) : NULL;
}

void *new_object(enum kind kind, size_t size, void *parent) {
    struct object *object = allocate(size);
    *object = (struct object){.kind = kind, .alive = true, .parent = parent, .next = all_objects};
    all_objects = object;
    live[kind]++;
    if (object->parent)
        object->parent->children++;
    return object;
}

void check_object(const void *handle, enum kind kind) {
    const struct object *object = handle;
    if (!object || object->kind != kind)
        misuse("%p is no %s", handle, kind_names[kind]);
    if (!object->alive)
        misuse("the %s was destroyed", kind_names[kind]);
}

void destroy_object(void *handle, enum kind kind) {
    struct object *object = handle;
    check_object(object, kind);
    if (in_use(object))
        misuse("a pending command uses the %s", kind_names[kind]);
    /* DPC++ destroys a context before some of its objects. */
    if (object->children && kind != KIND_CONTEXT)
        misuse("%u objects made from the %s are still alive", object->children, kind_names[kind]);
    object->alive = false;
    live[kind]--;
    if (object->parent)
        object->parent->children--;
}

uint64_t live_objects(void) {
    uint64_t total = 0;
    for (size_t kind = 0; kind < COUNT_OF(live); kind++)
        total += live[kind];
    return total;
}

__attribute__((destructor)) static void report_leaks(void) {
    if (!settings.fail_on_leaks || live_objects() == 0)
        return;
    for (size_t kind = 0; kind < COUNT_OF(live); kind++)
        if (live[kind])
            (void)fprintf(stderr, "ze test driver: leaked: %s x %llu\n", kind_names[kind],
                          (unsigned long long)live[kind]);
    (void)fflush(NULL);
    _exit(EXIT_FAILURE);
}

void check_type(const void *structure, ze_structure_type_t type) {
    const ze_base_desc_t *base = structure;
    if (base->stype != type)
        misuse("stype is %#x, and should be %#x", base->stype, type);
}

const void *find_extension(const void *next, uint32_t type) {
    const ze_base_desc_t *extension = next;
    while (extension && (uint32_t)extension->stype != type)
        extension = extension->pNext;
    return extension;
}

uint32_t entries_to_fill(uint32_t *count, const void *entries, uint32_t available) {
    bool asks_for_count = *count == 0;
    if (asks_for_count || *count > available)
        *count = available;
    return asks_for_count || !entries ? 0 : *count;
}

ze_result_t return_bytes(size_t *size, void *destination, const void *bytes, size_t available) {
    if (destination && *size < available)
        return ZE_RESULT_ERROR_INVALID_SIZE;
    if (destination)
        memcpy(destination, bytes, available);
    *size = available;
    return ZE_RESULT_SUCCESS;
}

/* FNV-1a. */
uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}
