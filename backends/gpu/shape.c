/* Merging and measuring dimensions, and turning them into axes that need no division. */
#include "shape.h"

#include <string.h>

struct dimension rsti_gpu_dimension(const struct builder *builder, const rst_record *record,
                                    uint32_t index) {
    const rst_dim *dim = rst_dims(record) + index;
    struct dimension dimension = {(uint64_t)dim->extent, {dim->src_stride, dim->dst_stride}};
    if (record->kind != RST_RECORD_BOX)
        return dimension;
    const rst_box *box = (const rst_box *)record;
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    for (uint32_t i = 0; i < box->n_lookups; i++) {
        const int64_t *strides = rst_follow(builder->params, lookups[i].strides);
        dimension.strides[FIRST_LOOKUP + i] = strides[index];
    }
    return dimension;
}

static bool continues(const struct dimension *fast, const struct dimension *slow) {
    int64_t product = 0;
    for (int side = 0; side < N_STRIDES; side++)
        if (__builtin_mul_overflow(fast->strides[side], fast->extent, &product) ||
            product != slow->strides[side])
            return false;
    return !__builtin_mul_overflow(fast->extent, slow->extent, &product);
}

void rsti_gpu_extend(struct shape *shape, struct dimension dimension) {
    if (dimension.extent == 1)
        return;
    if (shape->rank > 0 && continues(&shape->dimensions[shape->rank - 1], &dimension))
        shape->dimensions[shape->rank - 1].extent *= dimension.extent;
    else
        shape->dimensions[shape->rank++] = dimension;
}

void rsti_gpu_start_with_bytes(struct shape *shape, uint32_t element_bytes) {
    shape->rank = 1;
    shape->dimensions[0] = (struct dimension){element_bytes, {1, 1}};
}

void rsti_gpu_widen(struct shape *shape, uint32_t width) {
    struct dimension *first = shape->dimensions;
    *first = (struct dimension){first->extent / width, {width, width}};
    if (first->extent == 1)
        memmove(first, first + 1, --shape->rank * sizeof *first);
}

uint64_t rsti_gpu_count(struct builder *builder, const struct shape *shape) {
    int64_t count = 1;
    for (uint32_t i = 0; i < shape->rank; i++) {
        if (__builtin_mul_overflow(count, shape->dimensions[i].extent, &count)) {
            rsti_gpu_refuse_size(builder);
            return 1;
        }
    }
    return (uint64_t)count;
}

uint64_t rsti_gpu_span(const struct shape *shape, int side) {
    uint64_t span = 0;
    for (uint32_t i = 0; i < shape->rank; i++)
        span = add_span(span, shape->dimensions[i].extent - 1, shape->dimensions[i].strides[side]);
    return span;
}

uint64_t rsti_gpu_stride_bits(const struct shape *shape, int side, uint32_t first) {
    uint64_t bits = 0;
    for (uint32_t i = first; i < shape->rank; i++)
        bits |= (uint64_t)shape->dimensions[i].strides[side];
    return bits;
}

bool rsti_gpu_is_wide(const struct builder *builder, uint64_t size) {
    return builder->limits.always_wide || size > INT32_MAX;
}

/* The multiplier is 2^(bits + shift) / extent, rounded up. It is too large by less than
 * 1 / 2^(bits + shift), so for positions below 2^(bits - 1) the error stays below 1 / extent. */
rsti_axis rsti_gpu_axis(uint64_t extent, bool wide) {
    __extension__ typedef unsigned __int128 uint128;
    rsti_axis axis = {.extent = extent};
    if (extent < 2)
        return axis;
    axis.shift = 63 - (uint32_t)__builtin_clzll(extent - 1);
    axis.magic = (uint64_t)((((uint128)1 << ((wide ? 64 : 32) + axis.shift)) - 1) / extent + 1);
    return axis;
}

rsti_walk rsti_gpu_store_walk(struct builder *builder, const struct shape *shape, uint32_t unit,
                              bool wide) {
    rsti_axis axes[MAX_DIMENSIONS];
    for (uint32_t i = 0; i < shape->rank; i++) {
        const struct dimension *dimension = &shape->dimensions[i];
        axes[i] = rsti_gpu_axis(dimension->extent, wide);
        axes[i].src_stride = dimension->strides[SOURCE] / unit;
        axes[i].dst_stride = dimension->strides[DESTINATION] / unit;
    }
    if (shape->rank == 0)
        return (rsti_walk){0};
    return (rsti_walk){rsti_gpu_store(builder, axes, shape->rank * sizeof *axes), shape->rank};
}

rsti_walk rsti_gpu_store_side_walk(struct builder *builder, const struct shape *shape, int side,
                                   bool wide) {
    struct shape own;
    own.rank = 0;
    for (uint32_t i = 0; i < shape->rank; i++) {
        const struct dimension *dimension = &shape->dimensions[i];
        rsti_gpu_extend(&own, (struct dimension){dimension->extent, {dimension->strides[side]}});
    }
    return rsti_gpu_store_walk(builder, &own, 1, wide);
}
