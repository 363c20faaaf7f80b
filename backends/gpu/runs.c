/* Wide accesses for boxes whose rows are contiguous in the destination, but have an odd length or
 * offset, or a source that steps, reverses or repeats. */
#include "shape.h"

/* The alignment of the start of every row on one side, and of its end. */
static uint32_t row_alignment(const struct builder *builder, const rst_box *box,
                              const struct shape *shape, int side, uint64_t bytes) {
    uint64_t bits = builder->alignment | bytes | rsti_gpu_stride_bits(shape, side, 1) |
                    (uint64_t)(side == SOURCE ? box->src_offset : box->dst_offset);
    const rst_lookup *lookups = rst_follow(builder->params, box->lookups);
    for (uint32_t i = 0; i < box->n_lookups; i++)
        if ((lookups[i].side == RST_SIDE_SOURCE) == (side == SOURCE))
            bits |= (uint64_t)lookups[i].stride;
    return lowest_bit(bits);
}

/* Completes `runs` for accesses of its `store` bytes, and says whether a row is long enough. */
static bool fit(const struct builder *builder, const rst_box *box, const struct shape *shape,
                uint32_t width, bool loads_vectors, rsti_runs *runs) {
    uint32_t stores = row_alignment(builder, box, shape, DESTINATION, runs->bytes);
    /* A reversed row starts at its last element. */
    rst_box mirrored = *box;
    mirrored.src_offset += runs->step < 0 ? width : 0;
    uint32_t loads =
        loads_vectors ? row_alignment(builder, &mirrored, shape, SOURCE, runs->bytes) : RSTI_VECTOR;
    runs->margin = least(loads, stores) < RSTI_WORD ? RSTI_WORD - width : 0;
    runs->loads_aligned = loads_vectors && loads == RSTI_VECTOR && runs->margin == 0;
    runs->stores_aligned = stores == RSTI_VECTOR && runs->margin == 0;
    return runs->bytes >= runs->store + 4 * runs->margin;
}

bool rsti_gpu_cut_runs(struct builder *builder, const rst_box *box, struct shape *shape,
                       uint32_t width, struct choice *choice, rsti_runs *runs) {
    struct dimension *row = shape->dimensions;
    if (shape->rank == 0 || width == RSTI_VECTOR || row->strides[DESTINATION] != width)
        return false;
    for (uint32_t i = 0; i < box->n_lookups; i++)
        if (row->strides[FIRST_LOOKUP + i] != 0)
            return false;
    int64_t step = row->strides[SOURCE];
    if (width > RSTI_WORD && step != width)
        return false;

    *runs = (rsti_runs){.bytes = row->extent * width, .step = step, .store = RSTI_VECTOR};
    bool loads_vectors = magnitude(step) == width;
    if (!(loads_vectors || step == 0) || !fit(builder, box, shape, width, loads_vectors, runs)) {
        runs->store = 4 * width;
        loads_vectors = false;
        if (step == 0 || width > RSTI_WORD || !fit(builder, box, shape, width, false, runs))
            return false;
    }
    *row =
        (struct dimension){divide_up(runs->bytes - 2 * (uint64_t)runs->margin, runs->store), {0}};

    choice->read_width = loads_vectors ? RSTI_VECTOR : width;
    choice->write_width = runs->store;
    uint32_t words = runs->margin ? 1 : RSTI_WORD;
    if (loads_vectors)
        rsti_gpu_rely_on(builder, box->src_slot, runs->loads_aligned ? RSTI_VECTOR : words);
    rsti_gpu_rely_on(builder, box->move.dst_slot, runs->stores_aligned ? RSTI_VECTOR : words);
    return true;
}
