/* The growing lists of planning: tables, tasks and steps. */
#include "builder.h"

#include <string.h>

void rsti_gpu_refuse_size(struct builder *builder) {
    if (builder->status == RST_OK)
        builder->status = builder->services->fail(RST_ERROR_LIMIT, "too large a plan for a GPU");
}

static bool reserve(struct builder *builder, struct array *array, size_t count, size_t size) {
    /* Links have 32 bits. */
    if (count > INT32_MAX - array->count)
        rsti_gpu_refuse_size(builder);
    if (builder->status != RST_OK)
        return false;
    if (array->count + count <= array->capacity)
        return true;
    size_t capacity = 2 * (array->count + count);
    void *items = builder->services->allocate(capacity, size);
    if (!items) {
        builder->status = RST_ERROR_MEMORY;
        return false;
    }
    if (array->items) {
        memcpy(items, array->items, array->count * size);
        builder->services->release(array->items);
    }
    array->items = items;
    array->capacity = capacity;
    return true;
}

void rsti_gpu_append(struct builder *builder, struct array *array, const void *items, size_t count,
                     size_t size) {
    if (count == 0 || !reserve(builder, array, count, size))
        return;
    memcpy((char *)array->items + array->count * size, items, count * size);
    array->count += count;
}

rst_link rsti_gpu_store(struct builder *builder, const void *data, size_t bytes) {
    static const char padding[WIDEST_ACCESS];
    rsti_gpu_append(builder, &builder->tables, padding, -builder->tables.count % WIDEST_ACCESS, 1);
    rst_link link = (rst_link)builder->tables.count;
    rsti_gpu_append(builder, &builder->tables, data, bytes, 1);
    return link;
}

void rsti_gpu_add_task(struct builder *builder, const struct task *task) {
    struct task numbered = *task;
    numbered.arrival = builder->tasks.count;
    rsti_gpu_append(builder, &builder->tasks, &numbered, 1, sizeof numbered);
}

void rsti_gpu_rely_on(struct builder *builder, uint32_t slot, uint32_t width) {
    if (slot < RST_SLOT_BUFFERS || width == 1)
        return;
    builder->plan->is_aligning[slot] = true;
    builder->relied_on = greatest(builder->relied_on, width);
}
