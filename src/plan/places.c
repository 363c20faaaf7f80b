/* Places for the arrays of a plan: the caller's buffers, constants and the workspace. */
#include "base/checked.h"
#include "plan/planner.h"

#include <string.h>

void *rsti_take_zeroed(rsti_planner *planner, size_t count, size_t size) {
    void *memory = rsti_take(&planner->algebra, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

/* For `count` dense elements. It is entered in `list`, unless that is NULL. */
static rsti_place *new_place(rsti_planner *planner, uint32_t slot, int64_t count, int64_t size,
                             rsti_buffer **list) {
    struct {
        rsti_place place;
        rsti_buffer buffer;
    } *made = rsti_take(&planner->algebra, 1, sizeof *made);
    if (!made)
        return NULL;
    made->buffer = (rsti_buffer){.slot = slot,
                                 .high = count * size,
                                 .grain = size,
                                 .element_bytes = size,
                                 .bytes = count * size,
                                 .home = &made->buffer,
                                 .older = list ? *list : NULL};
    if (list)
        *list = &made->buffer;
    made->place = (rsti_place){.buffer = &made->buffer};
    return &made->place;
}

rsti_place *rsti_place_of_buffer(rsti_planner *planner, size_t index) {
    if (planner->places[index])
        return planner->places[index];
    const rsti_buffer_use *use = &planner->program->buffers[index];
    const rsti_layout *layout = &use->layout;
    int64_t count = 1;
    uint64_t grain = 0;
    for (int d = layout->rank - 1; d >= 0; count *= layout->shape[d--])
        if (layout->shape[d] > 1)
            grain = rsti_gcd(rsti_magnitude(layout->strides[d]), grain);
    rsti_place *place = new_place(planner, (uint32_t)(RST_SLOT_BUFFERS + index), count,
                                  layout->element_bytes, NULL);
    if (!place)
        return NULL;
    rsti_buffer *buffer = place->buffer;
    place->strides = layout->strides;
    buffer->low = use->low;
    buffer->high = use->high;
    buffer->grain = grain ? (int64_t)grain : layout->element_bytes;
    if (planner->sharing && planner->sharing[index].base != index) {
        const rsti_place *base = rsti_place_of_buffer(planner, planner->sharing[index].base);
        if (!base)
            return NULL;
        buffer->home = base->buffer;
        buffer->shift = planner->sharing[index].offset;
    }
    return planner->places[index] = place;
}

rsti_place *rsti_place_of_data(rsti_planner *planner, const void *data, int64_t count,
                               int64_t size) {
    rsti_place *place = new_place(planner, RST_SLOT_PARAMS, count, size, &planner->constants);
    if (place)
        place->buffer->data = data;
    return place;
}

rsti_place *rsti_place_of_node(rsti_planner *planner, const rst_expr *node) {
    int64_t size = RST_DTYPE_SIZE(node->dtype);
    bool is_arange = node->kind == RSTI_NODE_ARANGE;
    rsti_place *place = is_arange
                            ? new_place(planner, RSTI_SLOT_POSITION, node->count, size, NULL)
                            : rsti_place_of_data(planner, node->array.data, node->count, size);
    if (place) {
        place->offset = is_arange ? node->arange.start : 0;
        place->strides = is_arange ? &node->arange.step : node->array.strides;
    }
    return place;
}

rsti_place *rsti_place_in_workspace(rsti_planner *planner, int rank, const int64_t *shape,
                                    int64_t element_bytes, bool is_temporary) {
    int64_t count;
    if (!rsti_count(rank, shape, element_bytes, &count)) {
        rsti_algebra_overflow(&planner->algebra);
        return NULL;
    }
    int64_t *strides = rsti_take(&planner->algebra, (size_t)rank, sizeof *strides);
    rsti_place *place =
        strides ? new_place(planner, RST_SLOT_WORKSPACE, count, element_bytes, &planner->workspace)
                : NULL;
    if (!place)
        return NULL;
    rsti_dense_strides(rank, shape, element_bytes, strides);
    place->strides = strides;
    place->buffer->is_temporary = is_temporary;
    return place;
}

rsti_place *rsti_as_of_now(rsti_planner *planner, const rsti_place *place) {
    rsti_place *now = place ? rsti_take(&planner->algebra, 1, sizeof *now) : NULL;
    if (now) {
        *now = *place;
        now->ready = planner->n_steps;
    }
    return now;
}
