/* Steps that read through index arrays. */
#include "oracle/evaluate.h"

static const char *const mode_names[] = {"raise", "wrap", "clip", "fill", "trim"};

/* Where index i lands; -1 is nowhere. A bad index lands on 0, so that the chain can go on. */
static int64_t land(wide i, int64_t length, rst_mode mode) {
    if (i >= 0 && i < length)
        return (int64_t)i;
    switch (mode) {
    case RST_MODE_RAISE:
        return i < 0 && i >= -length ? (int64_t)i + length : 0;
    case RST_MODE_WRAP:
        return modulo(i, length);
    case RST_MODE_CLIP:
        return i < 0 ? 0 : length - 1;
    case RST_MODE_TRIM:
        return i < 0 ? modulo(-i - 1, length) : length - 1 - modulo(i, length);
    default:
        return -1;
    }
}

/* Whether the indices are bad, or depend on bad ones. The chain remembers the first. */
static bool inspect(const oracle_array *indices, int64_t length, rst_mode mode) {
    oracle_chain *chain = indices->chain;
    for (int64_t k = 0; mode == RST_MODE_RAISE && k < indices->count; k++) {
        wide i = integer_at(indices, k);
        if (i >= -length && i < length)
            continue;
        if (!chain->bad.index) {
            chain->bad.index = integer_text(chain, i);
            chain->bad.position = k;
            chain->bad.length = length;
        }
        return true;
    }
    return indices->faulty;
}

/* start + step * i along one axis of a shape that is otherwise all 1. */
static oracle_array *sequence(oracle_chain *chain, tuple shape, int64_t start, int64_t step) {
    oracle_array *indices = values_like(
        &(oracle_array){.chain = chain, .dtype = RST_I64, .width = sizeof(int64_t)}, shape);
    for (int64_t k = 0; k < indices->count; k++)
        oracle_set_integer(indices, k, start + step * k);
    return indices;
}

static oracle_array *range_along(oracle_chain *chain, int rank, int axis, int64_t length) {
    tuple shape = tuple_of(rank, 1);
    shape.at[axis] = length;
    return sequence(chain, shape, 0, 1);
}

/* The axis keeps its place, with the number of indices as its length. */
static oracle_array *taken(const oracle_array *x, const oracle_array *indices, int axis,
                           rst_mode mode, const void *fill) {
    int64_t *positions = new_positions(x, indices->count);
    for (int64_t k = 0; k < indices->count; k++)
        positions[k] = land(integer_at(indices, k), x->shape.at[axis], mode);
    oracle_array *y = values_along(x, axis, indices->count, positions, fill);
    y->faulty |= inspect(indices, x->shape.at[axis], mode);
    return y;
}

/* NumPy's integer-array indexing. `indices` has an entry for each axis: NULL where it is kept. The
 * indices are broadcast together, and their shape goes in after `place` of the kept axes. */
static oracle_array *picked(const oracle_array *x, oracle_array *const *indices, int place) {
    tuple from = tuple_steps(x->shape), common = EMPTY_TUPLE, kept = EMPTY_TUPLE, steps = kept;
    for (int d = 0; d < x->shape.count; d++)
        if (indices[d]) {
            common = tuple_broadcast(common, indices[d]->shape);
        } else {
            tuple_append(&kept, x->shape.at[d]);
            tuple_append(&steps, from.at[d]);
        }
    oracle_array *y = values_like(x, tuple_splice(kept, place, place, common));
    int64_t *offsets = new_positions(x, tuple_product(common));
    for (int d = 0; d < x->shape.count; d++) {
        if (!indices[d])
            continue;
        const oracle_array *all = values_broadcast(indices[d], common);
        for (int64_t k = 0; k < all->count; k++)
            offsets[k] += from.at[d] * land(integer_at(all, k), x->shape.at[d], RST_MODE_RAISE);
        y->faulty |= inspect(indices[d], x->shape.at[d], RST_MODE_RAISE);
    }
    steps = tuple_splice(steps, place, place, tuple_of(common.count, 0));
    tuple which = tuple_splice(tuple_of(kept.count, 0), place, place, tuple_steps(common));
    tuple i = tuple_of(y->shape.count, 0);
    for (int64_t k = 0; k < y->count; k++, tuple_advance(&i, &y->shape))
        values_move(y, k, x, tuple_dot(&i, &steps) + offsets[tuple_dot(&i, &which)], NULL);
    return y;
}

oracle_array *oracle_take(oracle_array *x, oracle_array *indices, int axis, rst_mode mode,
                          const void *fill) {
    int d = axis == RST_FLAT ? 0 : from_end(axis, x->shape.count);
    oracle_array *y = taken(axis == RST_FLAT ? values_flat(x) : x, indices, d, mode, fill);
    return chain_step(values_reshaped(y, tuple_splice(y->shape, d, d + 1, indices->shape)),
                      rst_take(x->expr, indices->expr, axis, mode, fill),
                      "take(%s, %s, %s, '%s', %s)", x->name, indices->name,
                      axis_text(x->chain, axis), mode_names[mode], fill_text(x, fill));
}

/* Indices on one axis, and every position up to `shape` on the others. */
static oracle_array *picked_along(const oracle_array *x, oracle_array *indices, int axis,
                                  tuple shape) {
    oracle_array *all[RST_MAX_RANK] = {NULL};
    for (int d = 0; d < shape.count; d++)
        all[d] = range_along(x->chain, shape.count, d, shape.at[d]);
    all[from_end(axis, shape.count)] = indices;
    return picked(x, all, 0);
}

oracle_array *oracle_take_along_axis(oracle_array *x, oracle_array *indices, int axis) {
    return chain_step(picked_along(x, indices, axis, x->shape),
                      rst_take_along_axis(x->expr, indices->expr, axis),
                      "take_along_axis(%s, %s, %d)", x->name, indices->name, axis);
}

oracle_array *values_scatter_view(const oracle_array *target, oracle_array *indices, int axis) {
    return picked_along(target, indices, axis, indices->shape);
}

oracle_array *oracle_gather_nd(oracle_array *x, oracle_array *indices, int batch_dims) {
    tuple shape = indices->shape;
    int64_t depth = shape.at[--shape.count];
    oracle_array *all[RST_MAX_RANK] = {NULL};
    for (int d = 0; d < batch_dims; d++)
        all[d] = range_along(x->chain, shape.count, d, shape.at[d]);
    for (int64_t k = 0; k < depth; k++)
        all[batch_dims + k] =
            values_reshaped(values_along(indices, shape.count, 1, &k, NULL), shape);
    return chain_step(picked(x, all, 0), rst_gather_nd(x->expr, indices->expr, batch_dims),
                      "gather_nd(%s, %s, %d)", x->name, indices->name, batch_dims);
}

static const char *key_text(oracle_chain *chain, const oracle_key *item) {
    rst_key key = item->key;
    switch (key.kind) {
    case RST_KEY_SLICE:
        return slice_text(chain, key.start, key.stop, key.step);
    case RST_KEY_INDEX:
        return integer_text(chain, key.start);
    case RST_KEY_ARRAY:
        return item->indices->name;
    case RST_KEY_SEQUENCE:
        return oracle_text(chain, "seq%s",
                           tuple_text(chain, TUPLE(key.start, key.step, key.count)));
    default:
        return key.kind == RST_KEY_ELLIPSIS ? "..." : "None";
    }
}

/* The keys as the C API takes them, and as text. */
static const char *translate(oracle_chain *chain, int count, const oracle_key *items,
                             rst_key *keys) {
    const char *text = "";
    for (int k = 0; k < count; k++) {
        keys[k] = items[k].key;
        keys[k].indices = items[k].indices ? items[k].indices->expr : NULL;
        text = oracle_text(chain, "%s%s%s", text, k ? ", " : "", key_text(chain, &items[k]));
    }
    return text;
}

/* How many axes an ellipsis stands for. */
static int axes_left(const oracle_array *x, int count, const oracle_key *keys) {
    int left = x->shape.count;
    for (int k = 0; k < count; k++)
        left -= keys[k].key.kind != RST_KEY_NEW_AXIS && keys[k].key.kind != RST_KEY_ELLIPSIS;
    return left;
}

oracle_array *oracle_subscript(oracle_array *x, int count, const oracle_key *keys) {
    /* Integers count as arrays. If the arrays are not all neighbours, their shape comes first. */
    oracle_array *all[RST_MAX_RANK] = {NULL};
    const oracle_array *y = x;
    int axis = 0, place = 0, previous = -1;
    for (int k = 0; k < count; k++) {
        rst_key key = keys[k].key;
        if (key.kind == RST_KEY_SLICE) {
            y = values_sliced(y, axis, key.start, key.stop, key.step);
        } else if (key.kind == RST_KEY_NEW_AXIS) {
            y = values_reshaped(y, tuple_splice(y->shape, axis, axis, TUPLE(1)));
        } else if (key.kind != RST_KEY_ELLIPSIS) {
            all[axis] = keys[k].indices;
            if (key.kind == RST_KEY_INDEX)
                all[axis] = sequence(x->chain, EMPTY_TUPLE, key.start, 0);
            place = previous < 0 ? axis : previous == k - 1 ? place : 0;
            previous = k;
        }
        axis += key.kind == RST_KEY_ELLIPSIS ? axes_left(x, count, keys) : 1;
    }
    rst_key translated[RST_MAX_RANK] = {{0}};
    const char *text = translate(x->chain, count, keys, translated);
    return chain_step(picked(y, all, place), rst_subscript(x->expr, count, translated), "%s[%s]",
                      x->name, text);
}

oracle_array *oracle_oindex(oracle_array *x, int count, const oracle_key *keys, rst_mode mode,
                            const void *fill) {
    const oracle_array *y = x;
    for (int k = 0, axis = 0; k < count; k++) {
        rst_key key = keys[k].key;
        tuple length = TUPLE(key.kind == RST_KEY_SEQUENCE ? key.count : 1);
        if (key.kind == RST_KEY_SLICE)
            y = values_sliced(y, axis, key.start, key.stop, key.step);
        else if (key.kind == RST_KEY_ARRAY)
            y = taken(y, keys[k].indices, axis, mode, fill);
        else if (key.kind != RST_KEY_ELLIPSIS)
            y = taken(y, sequence(x->chain, length, key.start, key.step), axis, mode, fill);
        axis += key.kind == RST_KEY_ELLIPSIS ? axes_left(x, count, keys) : 1;
    }
    rst_key translated[RST_MAX_RANK] = {{0}};
    const char *text = translate(x->chain, count, keys, translated);
    return chain_step(y, rst_oindex(x->expr, count, translated, mode, fill),
                      "oindex(%s, '%s', %s)[%s]", x->name, mode_names[mode], fill_text(x, fill),
                      text);
}
