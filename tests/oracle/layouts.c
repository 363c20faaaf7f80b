/* Random strides, and elements to and from the bytes that they describe. */
#include "oracle/evaluate.h"

oracle_layout random_layout(const oracle_array *x, oracle_spacing spacing) {
    random_state *random = &x->chain->random;
    int rank = x->shape.count;
    bool spaced = spacing != ORACLE_DENSE;
    tuple order = tuple_range(rank);
    if (spaced && random_one_in(random, 2))
        random_permutation(random, rank, order.at);
    int64_t grain = spaced && random_one_in(random, 3) ? 1 : x->width;

    oracle_layout layout = {tuple_of(rank, 0), 0, x->width, spacing};
    int64_t stride = x->width;
    for (int k = rank - 1; k >= 0; k--) {
        int64_t axis = order.at[k], last = larger(x->shape.at[axis] - 1, 0);
        if (spacing == ORACLE_FOLDED && random_one_in(random, 3))
            continue;
        if (spaced && random_one_in(random, 3))
            stride += grain * random_between(random, 1, 3);
        bool backward = spaced && random_one_in(random, 4);
        layout.strides.at[axis] = backward ? -stride : stride;
        layout.origin += backward ? last * stride : 0;
        layout.bytes += last * stride;
        stride *= last + 1;
    }
    if (x->count == 0)
        layout.origin = layout.bytes = 0;
    return layout;
}

static void copy_elements(const oracle_array *x, const oracle_layout *layout, char *bytes,
                          bool store) {
    /* A dense array is one long element. */
    bool dense = layout->spacing == ORACLE_DENSE;
    int64_t count = dense ? 1 : x->count, width = dense ? x->count * x->width : x->width;
    tuple position = tuple_of(x->shape.count, 0);
    for (int64_t k = 0; k < count; k++, tuple_advance(&position, &x->shape)) {
        char *there = bytes + (layout->origin + tuple_dot(&position, &layout->strides));
        char *here = x->data + k * width;
        memcpy(store ? there : here, store ? here : there, (size_t)width);
    }
}

void layout_store(const oracle_array *x, const oracle_layout *layout, char *bytes) {
    copy_elements(x, layout, bytes, true);
}

void layout_load(oracle_array *x, const oracle_layout *layout, const char *bytes) {
    copy_elements(x, layout, (char *)bytes, false);
}
