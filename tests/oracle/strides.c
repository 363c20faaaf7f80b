/* Steps that only change strides. */
#include "oracle/evaluate.h"

static int count_of(tuple axes) {
    return axes.count < 0 ? 0 : axes.count;
}

/* "x[:, :, key]" */
static const char *key_text(const oracle_array *x, int axis, const char *key) {
    const char *text = "";
    for (int d = 0; d < axis; d++)
        text = oracle_text(x->chain, "%s:, ", text);
    return oracle_text(x->chain, "%s[%s%s]", x->name, text, key);
}

oracle_array *oracle_slice(oracle_array *x, int axis, int64_t start, int64_t stop, int64_t step) {
    int d = from_end(axis, x->shape.count);
    return chain_step(values_sliced(x, d, start, stop, step),
                      rst_slice(x->expr, axis, start, stop, step), "%s",
                      key_text(x, d, slice_text(x->chain, start, stop, step)));
}

oracle_array *oracle_index(oracle_array *x, int axis, int64_t index) {
    int d = from_end(axis, x->shape.count);
    oracle_array *y = values_along(x, d, 1, &(int64_t){modulo(index, x->shape.at[d])}, NULL);
    return chain_step(values_reshaped(y, tuple_splice(x->shape, d, d + 1, EMPTY_TUPLE)),
                      rst_index(x->expr, axis, index), "%s",
                      key_text(x, d, integer_text(x->chain, index)));
}

oracle_array *oracle_new_axis(oracle_array *x, int axis) {
    int d = from_end(axis, x->shape.count + 1);
    return chain_step(values_reshaped(x, tuple_splice(x->shape, d, d, TUPLE(1))),
                      rst_new_axis(x->expr, axis), "expand_dims(%s, %d)", x->name, axis);
}

oracle_array *oracle_squeeze(oracle_array *x, tuple axes) {
    tuple shape = EMPTY_TUPLE;
    for (int d = 0; d < x->shape.count; d++) {
        bool goes = axes.count < 0 && x->shape.at[d] == 1;
        for (int k = 0; k < axes.count; k++)
            goes |= from_end(axes.at[k], x->shape.count) == d;
        if (!goes)
            tuple_append(&shape, x->shape.at[d]);
    }
    return chain_step(values_reshaped(x, shape),
                      rst_squeeze(x->expr, count_of(axes), tuple_axes(x->chain, axes)),
                      "squeeze(%s, %s)", x->name, tuple_text(x->chain, axes));
}

oracle_array *oracle_permute(oracle_array *x, tuple axes) {
    return chain_step(values_permuted(x, axes),
                      rst_permute(x->expr, x->shape.count, tuple_axes(x->chain, axes)),
                      "transpose(%s, %s)", x->name, tuple_text(x->chain, axes));
}

oracle_array *oracle_reshape(oracle_array *x, tuple shape, rst_order order) {
    tuple known = shape, reversed = shape;
    for (int d = 0; d < shape.count; d++) {
        if (shape.at[d] < 0)
            known.at[d] = x->count / -tuple_product(shape);
        reversed.at[shape.count - 1 - d] = known.at[d];
    }
    const char *text = tuple_text(x->chain, shape);
    if (order == RST_ORDER_C)
        return chain_step(values_reshaped(x, known), rst_reshape(x->expr, shape.count, shape.at),
                          "reshape(%s, %s)", x->name, text);
    oracle_array *y = values_reshaped(values_permuted(x, NO_TUPLE), reversed);
    return chain_step(values_permuted(y, NO_TUPLE),
                      rst_reshape_order(x->expr, shape.count, shape.at, order),
                      "reshape(%s, %s, order='F')", x->name, text);
}

oracle_array *oracle_broadcast(oracle_array *x, tuple shape) {
    return chain_step(values_broadcast(x, shape), rst_broadcast(x->expr, shape.count, shape.at),
                      "broadcast_to(%s, %s)", x->name, tuple_text(x->chain, shape));
}

oracle_array *oracle_flip(oracle_array *x, tuple axes) {
    tuple flipped = axes.count < 0 ? tuple_range(x->shape.count) : axes;
    const oracle_array *y = x;
    for (int k = 0; k < flipped.count; k++)
        y = values_sliced(y, from_end(flipped.at[k], x->shape.count), RST_NONE, RST_NONE, -1);
    return chain_step(y, rst_flip(x->expr, count_of(axes), tuple_axes(x->chain, axes)),
                      "flip(%s, %s)", x->name, tuple_text(x->chain, axes));
}

oracle_array *oracle_rot90(oracle_array *x, int64_t turns, int axis1, int axis2) {
    int rank = x->shape.count, first = from_end(axis1, rank), second = from_end(axis2, rank);
    tuple swap = tuple_range(rank);
    swap.at[first] = second;
    swap.at[second] = first;
    const oracle_array *y = x;
    for (int64_t turn = 0; turn < modulo(turns, 4); turn++)
        y = values_permuted(values_sliced(y, second, RST_NONE, RST_NONE, -1), swap);
    return chain_step(y, rst_rot90(x->expr, turns, axis1, axis2),
                      "rot90(%s, %" PRId64 ", (%d, %d))", x->name, turns, axis1, axis2);
}

oracle_array *oracle_diagonal(oracle_array *x, int64_t offset, int axis1, int axis2) {
    int rank = x->shape.count, rows = from_end(axis1, rank), columns = from_end(axis2, rank);
    tuple from = tuple_steps(x->shape), shape = EMPTY_TUPLE, steps = EMPTY_TUPLE;
    for (int d = 0; d < rank; d++)
        if (d != rows && d != columns) {
            tuple_append(&shape, x->shape.at[d]);
            tuple_append(&steps, from.at[d]);
        }
    int64_t row = larger(-offset, 0), column = larger(offset, 0);
    tuple_append(&shape,
                 larger(smaller(x->shape.at[rows] - row, x->shape.at[columns] - column), 0));
    tuple_append(&steps, from.at[rows] + from.at[columns]);
    int64_t first = row * from.at[rows] + column * from.at[columns];
    return chain_step(values_strided(x, shape, first, steps),
                      rst_diagonal(x->expr, offset, axis1, axis2),
                      "diagonal(%s, %" PRId64 ", %d, %d)", x->name, offset, axis1, axis2);
}

oracle_array *oracle_windows(oracle_array *x, tuple lengths, tuple axes) {
    tuple shape = x->shape, steps = tuple_steps(shape);
    for (int k = 0; k < lengths.count; k++) {
        int axis = axes.count < 0 ? k : from_end(axes.at[k], x->shape.count);
        shape.at[axis] -= lengths.at[k] - 1;
        tuple_append(&shape, lengths.at[k]);
        tuple_append(&steps, steps.at[axis]);
    }
    return chain_step(values_strided(x, shape, 0, steps),
                      rst_windows(x->expr, lengths.count, lengths.at, tuple_axes(x->chain, axes)),
                      "sliding_window_view(%s, %s, %s)", x->name, tuple_text(x->chain, lengths),
                      tuple_text(x->chain, axes));
}

/* One side of a pattern, such as "a2 (a0 a1) ()". */
static const char *side_text(oracle_chain *chain, tuple order, tuple groups) {
    const char *text = "";
    for (int g = 0, next = 0; g < groups.count; g++) {
        const char *group = "";
        for (int k = 0; k < groups.at[g]; k++)
            group = oracle_text(chain, "%s%sa%d", group, k ? " " : "", (int)order.at[next++]);
        text = oracle_text(chain, groups.at[g] == 1 ? "%s%s " : "%s(%s) ", text, group);
    }
    return text;
}

oracle_array *oracle_rearrange(oracle_array *x, tuple lengths, tuple splits, tuple order,
                               tuple merges) {
    oracle_chain *chain = x->chain;
    tuple ones = tuple_of(splits.count, 1), split = lengths, merged = tuple_of(merges.count, 1);
    const char *names[RST_MAX_RANK] = {NULL};
    for (int k = 0; k < lengths.count; k++) {
        names[k] = oracle_text(chain, "a%d", k);
        if (k >= tuple_dot(&splits, &ones))
            split.at[k] = 1;
    }
    for (int g = 0, next = 0; g < merges.count; g++)
        for (int k = 0; k < merges.at[g]; k++)
            merged.at[g] *= lengths.at[order.at[next++]];
    oracle_array *y = values_permuted(values_broadcast(values_reshaped(x, split), lengths), order);
    const char *pattern =
        oracle_text(chain, "%s-> %s", side_text(chain, tuple_range(lengths.count), splits),
                    side_text(chain, order, merges));
    return chain_step(values_reshaped(y, merged),
                      rst_rearrange(x->expr, pattern, lengths.count, names, lengths.at),
                      "rearrange(%s, '%s', a=%s)", x->name, pattern, tuple_text(chain, lengths));
}
