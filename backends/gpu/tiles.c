/* The jobs of boxes that transpose. */
#include "tiling.h"

#include <string.h>

/* Fewer elements than this are not worth a barrier. */
enum { FEWEST_ELEMENTS = 256 };

/* One way through local memory. */
struct passage {
    struct layout layout;
    struct side sides[2];
    rsti_swizzle swizzle;
};

/* Returns the measure of its bank conflicts. */
static uint32_t plan_passage(const struct builder *builder, const rst_box *box,
                             const struct tiling *tiling, struct passage *passage) {
    const int64_t offsets[] = {box->src_offset, box->dst_offset};
    struct pattern patterns[2];
    for (int side = SOURCE; side <= DESTINATION; side++) {
        rsti_gpu_plan_side(tiling, side, builder->alignment | (uint64_t)offsets[side],
                           &passage->layout, &passage->sides[side]);
        patterns[side] = rsti_gpu_side_pattern(&passage->sides[side]);
    }
    return rsti_gpu_choose_swizzle(patterns, &passage->swizzle);
}

static void choose_passage(const struct builder *builder, const rst_box *box,
                           const struct tiling *tiling, uint32_t budget, struct passage *passage) {
    rsti_gpu_lay_out(tiling, SOURCE, 0, &passage->layout);
    uint32_t fewest = plan_passage(builder, box, tiling, passage);
    struct passage other;
    for (uint32_t k = 1; fewest > 0 && rsti_gpu_lay_out(tiling, SOURCE, k, &other.layout); k++) {
        uint32_t conflicts =
            other.layout.bytes <= budget ? plan_passage(builder, box, tiling, &other) : UINT32_MAX;
        if (conflicts < fewest)
            *passage = other;
        fewest = least(fewest, conflicts);
    }
}

/* Whether a copy would move a few bytes at a time, although both sides are nearly dense: as when
 * the channels of pixels are reversed or repeated. */
static bool has_short_rows(const struct shape *shape, uint64_t element_bytes) {
    const struct dimension *first = shape->dimensions;
    uint64_t row_bytes = first->extent * element_bytes;
    if (element_bytes >= RSTI_VECTOR || first->strides[DESTINATION] != (int64_t)element_bytes ||
        magnitude(first->strides[SOURCE]) >= LONG_RUN / 2)
        return false;
    if (element_bytes != lowest_bit(element_bytes))
        return true;
    return row_bytes < RSTI_VECTOR && shape->rank > 1 &&
           first[1].strides[DESTINATION] == (int64_t)row_bytes;
}

static uint32_t width_of(const rsti_side *side) {
    return side->n_vectors ? RSTI_VECTOR : side->piece;
}

bool rsti_gpu_tile_task(struct builder *builder, const rst_box *box, const struct shape *bytes,
                        struct task *task, struct choice *choice) {
    /* Whatever is contiguous on both sides is one element here. */
    uint64_t element_bytes = bytes->dimensions->extent;
    uint32_t budget = least(TILE_BYTES, builder->limits.local_bytes / BANK_ROW * BANK_ROW);
    if (element_bytes >= least(LONG_RUN, budget))
        return false;
    struct shape shape;
    shape.rank = bytes->rank - 1;
    memcpy(shape.dimensions, bytes->dimensions + 1, shape.rank * sizeof *shape.dimensions);
    if (rsti_gpu_count(builder, &shape) < FEWEST_ELEMENTS ||
        !(rsti_gpu_transposes(&shape, SOURCE, element_bytes) ||
          has_short_rows(&shape, element_bytes)))
        return false;

    struct tiling tiling = {&shape, .bytes = {element_bytes, element_bytes}};
    rsti_gpu_choose_blocks(&tiling, budget / element_bytes);
    struct passage passage;
    choose_passage(builder, box, &tiling, budget, &passage);
    rsti_tile tile;
    tile.read =
        rsti_gpu_store_side(builder, &passage.sides[SOURCE], box->src_slot, passage.swizzle);
    tile.write = rsti_gpu_store_side(builder, &passage.sides[DESTINATION], box->move.dst_slot,
                                     passage.swizzle);
    uint64_t n_tiles = rsti_gpu_count_tiles(&tiling);
    bool wide = rsti_gpu_is_wide(builder, n_tiles);
    *task = (struct task){
        .kernel = KERNEL_TILE,
        .is_tiled = true,
        .local_bytes = passage.layout.bytes,
        .job = {.end = n_tiles,
                .src_offset = box->src_offset,
                .dst_offset = box->dst_offset,
                .src_slot = box->src_slot,
                .dst_slot = box->move.dst_slot,
                .record = link_to(builder, box),
                .flags = wide ? RSTI_JOB_WIDE : 0,
                .details = rsti_gpu_store(builder, &tile, sizeof tile)},
    };
    task->job.walk = rsti_gpu_store_corners(builder, &tiling, SOURCE, wide);
    choice->read_width = width_of(&tile.read);
    choice->write_width = width_of(&tile.write);
    return true;
}
