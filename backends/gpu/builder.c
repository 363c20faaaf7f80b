/* The growing lists of planning: tables, tasks and steps, and what a plan needs of a device. */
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
    static const char padding[RSTI_VECTOR];
    rsti_gpu_append(builder, &builder->tables, padding, -builder->tables.count % RSTI_VECTOR, 1);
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
    builder->plan->alignments[slot] = greatest(builder->plan->alignments[slot], width);
}

uint32_t rsti_gpu_scratch_start(const struct builder *builder) {
    uint32_t n_slots = builder->params->n_slots;
    uint32_t in_table = n_slots - least(n_slots, RSTI_LAST_DIRECT_SLOT + 1);
    return divide_up(RSTI_ADDRESS_TABLE + in_table * sizeof(uint64_t), 64) * 64;
}

void rsti_gpu_use_scratch(struct builder *builder, uint64_t end) {
    builder->plan->public.scratch_bytes = greatest(builder->plan->public.scratch_bytes, end);
}

void rsti_gpu_need_floats(struct builder *builder, bool float64, bool float32) {
    if (builder->status != RST_OK)
        return;
    if (float64 && !builder->limits.float64)
        builder->status = builder->services->fail(
            RST_ERROR_UNSUPPORTED, "this device has no float64 arithmetic, which computing with "
                                   "float64 or complex128 needs");
    else if (float32 && builder->limits.flushes_denormals)
        builder->status = builder->services->fail(
            RST_ERROR_UNSUPPORTED, "this device flushes float32 denormals to zero, so it cannot "
                                   "compute exactly with float32, bfloat16 or complex64");
}
