/* Places for the arrays of a plan: the caller's buffers, constants and the workspace. */
#include "base/checked.h"
#include "plan/planner.h"

#include <string.h>

enum { WORKSPACE_ALIGNMENT = 64 };

void *rsti_take_zeroed(rsti_planner *planner, size_t count, size_t size) {
    void *memory = rsti_take(&planner->algebra, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

static rsti_place *new_place(rsti_planner *planner, const rsti_buffer *buffer,
                             const int64_t *strides) {
    struct {
        rsti_place place;
        rsti_buffer buffer;
    } *made = rsti_take(&planner->algebra, 1, sizeof *made);
    if (!made)
        return NULL;
    made->buffer = *buffer;
    made->place = (rsti_place){.buffer = &made->buffer, .strides = strides};
    return &made->place;
}

rsti_place *rsti_place_of_buffer(rsti_planner *planner, size_t index) {
    const rsti_buffer_use *use = &planner->program->buffers[index];
    rsti_buffer buffer = {
        .slot = (uint32_t)(RST_SLOT_BUFFERS + index), .low = use->low, .high = use->high};
    for (int d = use->layout.rank - 1; d >= 0; d--)
        if (use->layout.shape[d] > 1)
            buffer.grain =
                (int64_t)rsti_gcd(rsti_magnitude(use->layout.strides[d]), (uint64_t)buffer.grain);
    if (buffer.grain == 0)
        buffer.grain = use->layout.element_bytes;
    return new_place(planner, &buffer, use->layout.strides);
}

rsti_place *rsti_place_of_constant(rsti_planner *planner, const rst_expr *constant) {
    int64_t size = RST_DTYPE_SIZE(constant->dtype);
    rsti_buffer buffer = {.slot = RST_SLOT_PARAMS,
                          .data = constant->array.data,
                          .high = constant->count * size,
                          .grain = size};
    return new_place(planner, &buffer, constant->array.strides);
}

rsti_place *rsti_place_in_workspace(rsti_planner *planner, int rank, const int64_t *shape,
                                    int64_t element_bytes) {
    int64_t *strides = rsti_take(&planner->algebra, (size_t)rank, sizeof *strides);
    if (!strides)
        return NULL;
    int64_t count;
    rsti_count(rank, shape, element_bytes, &count);
    rsti_dense_strides(rank, shape, element_bytes, strides);
    rsti_buffer buffer = {.slot = RST_SLOT_WORKSPACE,
                          .base = planner->workspace_bytes,
                          .high = count * element_bytes,
                          .grain = element_bytes};
    bool overflow = false;
    int64_t end =
        rsti_add(rsti_add(buffer.base, buffer.high, &overflow), WORKSPACE_ALIGNMENT - 1, &overflow);
    if (overflow) {
        rsti_algebra_overflow(&planner->algebra);
        return NULL;
    }
    planner->workspace_bytes = end / WORKSPACE_ALIGNMENT * WORKSPACE_ALIGNMENT;
    return new_place(planner, &buffer, strides);
}
