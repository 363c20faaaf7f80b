/* Steps through index arrays, with random arguments. */
#include "oracle/generate.h"

static rst_mode random_mode(generator *g) {
    return one_in(g, 4) ? RST_MODE_RAISE : (rst_mode)between(g, 0, RST_MODE_TRIM);
}

/* A shape for indices that each bring `each` elements. */
static tuple index_shape(generator *g, int highest_rank, int64_t each) {
    tuple shape = random_shape(g, one_in(g, 6) ? 0 : smaller(1, highest_rank), highest_rank);
    for (int d = 0; d < shape.count && tuple_product(shape) * each > g->most; d++)
        shape.at[d] = smaller(shape.at[d], 2);
    return shape;
}

oracle_array *random_take(generator *g, oracle_array *x) {
    int rank = x->shape.count, axis = rank == 0 || one_in(g, 6) ? RST_FLAT : random_axis(g, rank);
    int64_t length = axis == RST_FLAT ? x->count : x->shape.at[from_end(axis, rank)];
    rst_mode mode = random_mode(g);
    tuple shape = index_shape(g, one_in(g, 2) ? 1 : 2, x->count / larger(length, 1));
    if (length == 0 && mode != RST_MODE_FILL)
        shape = TUPLE(0);
    oracle_array *indices = random_indices(g, shape, length, mode, false);
    return oracle_take(x, indices, axis, mode, mode == RST_MODE_FILL ? random_fill(g, x) : NULL);
}

oracle_array *random_take_along_axis(generator *g, oracle_array *x) {
    int axis = random_axis(g, x->shape.count), along = from_end(axis, x->shape.count);
    tuple shape = random_narrowing(g, x->shape, true);
    for (int d = 0; d < shape.count; d++)
        if (x->shape.at[d] == 1 && one_in(g, 3))
            shape.at[d] = 2;
    int64_t length = x->shape.at[along];
    shape.at[along] = smaller(random_length(g), 2 * length);
    return oracle_take_along_axis(x, random_indices(g, shape, length, RST_MODE_RAISE, !x->count),
                                  axis);
}

oracle_array *random_gather_nd(generator *g, oracle_array *x) {
    if (x->count == 0)
        return NULL;
    int rank = x->shape.count, batch = one_in(g, 2) ? 0 : (int)between(g, 0, rank - 1);
    int depth = (int)between(g, 1, rank - batch);
    int64_t shortest = INT64_MAX, each = x->count;
    for (int d = batch; d < batch + depth; d++) {
        shortest = smaller(shortest, x->shape.at[d]);
        each /= x->shape.at[d];
    }
    tuple shape = tuple_splice(x->shape, batch, rank, index_shape(g, 2, each));
    tuple_append(&shape, depth);
    return oracle_gather_nd(x, random_indices(g, shape, shortest, RST_MODE_RAISE, depth > 1),
                            batch);
}

/* Keys for some axes from the front and, after an ellipsis, some from the back. Writes the length
 * of the axis that each is for, and -1 for the ellipsis. */
static tuple keyed_lengths(generator *g, const oracle_array *x) {
    int rank = x->shape.count, front = (int)between(g, smaller(rank, one_in(g, 4) ? 0 : 1), rank);
    if (!one_in(g, 3))
        return tuple_splice(x->shape, front, rank, EMPTY_TUPLE);
    return tuple_splice(x->shape, front, (int)between(g, front, rank), TUPLE(-1));
}

oracle_array *random_subscript(generator *g, oracle_array *x) {
    tuple lengths = keyed_lengths(g, x), common = index_shape(g, 2, x->count / 4);
    bool arrays = !one_in(g, 4), plain = x->count == 0 || tuple_product(common) == 0;
    oracle_key keys[RST_MAX_RANK] = {0};
    int count = 0;
    for (int k = 0; k < lengths.count; k++) {
        if (one_in(g, 8))
            keys[count++].key.kind = RST_KEY_NEW_AXIS;
        oracle_key *key = &keys[count++];
        int64_t length = lengths.at[k];
        if (length < 0) {
            key->key.kind = RST_KEY_ELLIPSIS;
        } else if (length > 0 && arrays && one_in(g, 2)) {
            key->key.kind = RST_KEY_ARRAY;
            key->indices = random_indices(g, random_narrowing(g, common, false), length,
                                          RST_MODE_RAISE, plain);
        } else if (length > 0 && one_in(g, 4)) {
            key->key = (rst_key){.kind = RST_KEY_INDEX, .start = between(g, -length, length - 1)};
        } else {
            key->key = random_slice(g, length);
        }
    }
    return oracle_subscript(x, count, keys);
}

static rst_key random_sequence(generator *g, int64_t length, rst_mode mode) {
    int64_t reach = mode == RST_MODE_RAISE ? length : 3 * length;
    rst_key key = {.kind = one_in(g, 4) ? RST_KEY_INDEX : RST_KEY_SEQUENCE};
    key.start = between(g, -reach, reach - 1);
    key.step = between(g, -3, 3);
    key.count = smaller(random_length(g), length + 2);
    for (;; key.count--) {
        int64_t last = key.start + key.step * larger(key.count - 1, 0);
        if (mode != RST_MODE_RAISE || (last >= -length && last < length))
            return key;
    }
}

oracle_array *random_oindex(generator *g, oracle_array *x) {
    tuple lengths = keyed_lengths(g, x);
    rst_mode mode = random_mode(g);
    oracle_key keys[RST_MAX_RANK] = {0};
    for (int k = 0; k < lengths.count; k++) {
        int64_t length = lengths.at[k];
        if (length < 0) {
            keys[k].key.kind = RST_KEY_ELLIPSIS;
        } else if (length == 0 || one_in(g, 3)) {
            keys[k].key = random_slice(g, length);
        } else if (one_in(g, 2)) {
            keys[k].key = random_sequence(g, length, mode);
        } else {
            tuple shape = index_shape(g, 1, 1);
            shape.at[0] = smaller(shape.at[0], length + 2);
            keys[k].key.kind = RST_KEY_ARRAY;
            keys[k].indices = random_indices(g, shape, length, mode, false);
        }
    }
    return oracle_oindex(x, lengths.count, keys, mode,
                         mode == RST_MODE_FILL ? random_fill(g, x) : NULL);
}
