/* A record's dimensions, as planning reworks them before they become a kernel's axes. */
#ifndef RESTRIDE_KERNELS_SHAPE_H
#define RESTRIDE_KERNELS_SHAPE_H

#include "builder.h"

/* A dimension has a stride for each of these sides, in bytes. A box has lookups where a compute
 * record has operands. */
enum {
    SOURCE,
    DESTINATION,
    FIRST_LOOKUP,
    FIRST_OPERAND = FIRST_LOOKUP,
    N_STRIDES = FIRST_OPERAND + RST_PARAMS_MAX_OPERANDS
};

/* The bytes of an element may make one more dimension. */
enum { MAX_DIMENSIONS = RST_PARAMS_MAX_RANK + 1 };

struct dimension {
    uint64_t extent;
    int64_t strides[N_STRIDES];
};

/* The fastest dimension comes first. */
struct shape {
    uint32_t rank;
    struct dimension dimensions[MAX_DIMENSIONS];
};

/* Dimension `index` of a record, counted from the slowest as the record does. */
struct dimension rsti_gpu_dimension(const struct builder *builder, const rst_record *record,
                                    uint32_t index);

/* Adds a slower dimension, or merges it into the last where all strides allow. */
void rsti_gpu_extend(struct shape *shape, struct dimension dimension);

/* Starts a shape with a dimension for the bytes of an element. */
void rsti_gpu_start_with_bytes(struct shape *shape, uint32_t element_bytes);

/* Makes the first dimension, which counts bytes, count accesses of `width` bytes. */
void rsti_gpu_widen(struct shape *shape, uint32_t width);

/* The number of positions. If they are too many to count, planning fails. */
uint64_t rsti_gpu_count(struct builder *builder, const struct shape *shape);

/* How far apart two offsets of one side may be. Saturates. */
uint64_t rsti_gpu_span(const struct shape *shape, int side);

/* The strides of one side from dimension `first` on, ORed: their lowest bit is their alignment. */
uint64_t rsti_gpu_stride_bits(const struct shape *shape, int side, uint32_t first);

/* Whether a count or a span needs 64-bit arithmetic. */
bool rsti_gpu_is_wide(const struct builder *builder, uint64_t size);

rsti_axis rsti_gpu_axis(uint64_t extent, bool wide);

/* Stores the axes, with strides that count `unit` bytes. */
rsti_walk rsti_gpu_store_walk(struct builder *builder, const struct shape *shape, uint32_t unit,
                              bool wide);

/* Stores the walk of one side, as its source. Dimensions merge where that side alone allows. */
rsti_walk rsti_gpu_store_side_walk(struct builder *builder, const struct shape *shape, int side,
                                   bool wide);

static inline bool lookup_fills(const rst_lookup *lookup) {
    return lookup->fold == RST_FOLD_GUARD && lookup->side == RST_SIDE_SOURCE;
}

static inline uint64_t magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* total + count * |stride|, saturating. */
static inline uint64_t add_span(uint64_t total, uint64_t count, int64_t stride) {
    uint64_t span = 0;
    bool overflows = __builtin_mul_overflow(count, magnitude(stride), &span) ||
                     __builtin_add_overflow(total, span, &span);
    return overflows ? UINT64_MAX : span;
}

#endif
