/* How one side of a tile is cut into runs, vectors and pieces: see rsti_side. */
#include "tiling.h"

/* In the shapes of a side. */
enum { GLOBAL = SOURCE, LOCAL = DESTINATION };

/* From here on, a job repays a longer search for its layout. */
enum { MANY_TILES = 64 };

/* In the order of `side`. The rows that the other order crosses get `padding` bytes. */
static void lay_out(const struct tiling *tiling, int source, int side, uint32_t padding,
                    struct layout *layout) {
    uint32_t order[MAX_DIMENSIONS], other[MAX_DIMENSIONS];
    rsti_gpu_sort_side(tiling->shape, side, order);
    rsti_gpu_sort_side(tiling->shape, side == source ? DESTINATION : source, other);
    uint32_t size = tiling->bytes[source];
    layout->origin = 0;
    for (uint32_t i = 0, common = 0; i < tiling->shape->rank; i++) {
        uint32_t index = order[i];
        const int64_t *strides = tiling->shape->dimensions[index].strides;
        if (i == common && index == other[common])
            common++;
        else if (index == other[common] && size % RSTI_WORD == 0)
            size += padding;
        layout->strides[index] = strides[source] == 0 ? 0
                                 : strides[side] < 0  ? -(int64_t)size
                                                      : size;
        if (layout->strides[index] < 0)
            layout->origin += (tiling->block[index] - 1) * size;
        if (layout->strides[index] != 0)
            size *= tiling->block[index];
    }
    layout->bytes = divide_up(size, BANK_ROW) * BANK_ROW;
}

bool rsti_gpu_lay_out(const struct tiling *tiling, int source, uint32_t number,
                      struct layout *layout) {
    static const uint32_t paddings[] = {0, RSTI_WORD, 4 * RSTI_WORD, 11 * RSTI_WORD};
    if (number / 4 >= sizeof paddings / sizeof *paddings ||
        (number > 0 && rsti_gpu_count_tiles(tiling) < MANY_TILES))
        return false;
    int side = number & 2 ? DESTINATION : source;
    lay_out(tiling, source, side, paddings[number / 4], layout);
    layout->skewed = number & 1 ? side : -1;
    return true;
}

/* Goes through the tile by rising addresses. The pieces are still bytes. */
static void split_runs(const struct tiling *tiling, int side, const struct layout *layout,
                       struct side *result) {
    rsti_side *planned = &result->planned;
    *planned = (rsti_side){.run_bytes = tiling->bytes[side], .local_start = layout->origin};
    rsti_gpu_start_with_bytes(&result->pieces, planned->run_bytes);
    result->runs.rank = 0;
    uint32_t order[MAX_DIMENSIONS];
    rsti_gpu_sort_side(tiling->shape, side, order);
    for (uint32_t i = 0; i < tiling->shape->rank; i++) {
        uint64_t block = tiling->block[order[i]];
        int64_t global = tiling->shape->dimensions[order[i]].strides[side];
        int64_t local = layout->strides[order[i]];
        if (global == 0 || block == 1)
            continue;
        if (global < 0) {
            planned->global_start += (block - 1) * global;
            planned->local_start += (block - 1) * local;
            global = -global;
            local = -local;
        }
        bool continues = result->runs.rank == 0 && global == planned->run_bytes;
        rsti_gpu_extend(continues ? &result->pieces : &result->runs,
                        (struct dimension){block, {global, local}});
        planned->run_bytes *= continues ? block : 1;
    }
}

/* Lets a work-item write a vector of each run that has a piece in one local word, if it can. */
static void join_siblings(struct side *side) {
    rsti_side *planned = &side->planned;
    uint32_t siblings = RSTI_WORD / planned->piece;
    struct dimension *across = NULL;
    uint64_t bits = planned->local_start | rsti_gpu_stride_bits(&side->pieces, LOCAL, 0);
    for (uint32_t i = 0; i < side->runs.rank; i++) {
        struct dimension *dimension = &side->runs.dimensions[i];
        if (!across && dimension->strides[LOCAL] == planned->piece)
            across = dimension;
        else
            bits |= (uint64_t)dimension->strides[LOCAL];
    }
    if (!across || bits % RSTI_WORD != 0 || across->extent % siblings != 0)
        return;
    planned->sibling_stride = (uint32_t)across->strides[GLOBAL];
    *across = (struct dimension){across->extent / siblings,
                                 {across->strides[GLOBAL] * siblings, RSTI_WORD}};
    if (across->extent > 1)
        return;
    for (side->runs.rank--; across < side->runs.dimensions + side->runs.rank; across++)
        across[0] = across[1];
}

void rsti_gpu_plan_side(const struct tiling *tiling, int side, uint64_t bits,
                        const struct layout *layout, struct side *result) {
    rsti_side *planned = &result->planned;
    split_runs(tiling, side, layout, result);
    uint32_t alignment =
        lowest_bit(bits | rsti_gpu_corner_bits(tiling, side) | planned->global_start |
                   planned->run_bytes | rsti_gpu_stride_bits(&result->runs, GLOBAL, 0));
    uint32_t piece = planned->piece = lowest_bit(RSTI_WORD | alignment | planned->local_start |
                                                 result->pieces.dimensions->extent |
                                                 rsti_gpu_stride_bits(&result->pieces, LOCAL, 1) |
                                                 rsti_gpu_stride_bits(&result->runs, LOCAL, 0));
    rsti_gpu_widen(&result->pieces, piece);

    uint32_t end_bytes = alignment < RSTI_WORD ? RSTI_WORD - piece : 0;
    bool has_vectors = planned->run_bytes >= RSTI_VECTOR + 2 * end_bytes;
    if (has_vectors && side == DESTINATION && piece < RSTI_WORD && end_bytes == 0)
        join_siblings(result);
    uint32_t vectors = has_vectors ? divide_up(planned->run_bytes, RSTI_VECTOR) : 0;
    uint32_t singles = (has_vectors ? 2 * end_bytes : planned->run_bytes) / piece;
    planned->vectors = rsti_gpu_axis(vectors, false);
    planned->singles = rsti_gpu_axis(singles, false);
    planned->n_vectors = vectors * count_positions(&result->runs);
    planned->n_singles = singles * count_positions(&result->runs);
    planned->skew_mask = has_vectors && side == layout->skewed ? RSTI_VECTOR - RSTI_WORD : 0;
    planned->is_aligned = has_vectors && alignment == RSTI_VECTOR;
    result->alignment = planned->is_aligned ? RSTI_VECTOR
                        : has_vectors       ? least(alignment, RSTI_WORD)
                                            : piece;
}

struct pattern rsti_gpu_side_pattern(const struct side *side) {
    const rsti_side *planned = &side->planned;
    return (struct pattern){&side->runs, &side->pieces, planned->local_start,
                            planned->n_vectors ? RSTI_VECTOR / planned->piece : 1,
                            planned->skew_mask};
}

rsti_side rsti_gpu_store_side(struct builder *builder, const struct side *side, uint32_t slot,
                              rsti_swizzle swizzle) {
    rsti_side stored = side->planned;
    stored.runs = rsti_gpu_store_walk(builder, &side->runs, 1, false);
    stored.pieces = rsti_gpu_store_walk(builder, &side->pieces, 1, false);
    stored.swizzle = swizzle;
    rsti_gpu_rely_on(builder, slot, side->alignment);
    return stored;
}
