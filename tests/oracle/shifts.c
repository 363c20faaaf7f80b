/* Steps that shift, repeat, pad, join and split. */
#include "oracle/evaluate.h"

/* `count` positions of an axis that wraps around, starting at `first`. */
static oracle_array *cycled(const oracle_array *x, int axis, wide first, int64_t count) {
    int64_t *positions = new_positions(x, count);
    for (int64_t i = 0; i < count; i++)
        positions[i] = modulo(first + i, x->shape.at[axis]);
    return values_along(x, axis, count, positions, NULL);
}

oracle_array *oracle_roll(oracle_array *x, tuple shifts, tuple axes) {
    const oracle_array *y = axes.count < 0 ? values_flat(x) : x;
    for (int k = 0; k < shifts.count; k++) {
        int axis = axes.count < 0 ? 0 : from_end(axes.at[k], x->shape.count);
        y = cycled(y, axis, -(wide)shifts.at[k], y->shape.at[axis]);
    }
    return chain_step(values_reshaped(y, x->shape),
                      rst_roll(x->expr, shifts.count, shifts.at, tuple_axes(x->chain, axes)),
                      "roll(%s, %s, %s)", x->name, tuple_text(x->chain, shifts),
                      tuple_text(x->chain, axes));
}

oracle_array *oracle_fftshift(oracle_array *x, tuple axes, bool inverse) {
    tuple shifted = axes.count < 0 ? tuple_range(x->shape.count) : axes;
    const oracle_array *y = x;
    for (int k = 0; k < shifted.count; k++) {
        int axis = from_end(shifted.at[k], x->shape.count);
        int64_t length = x->shape.at[axis];
        y = cycled(y, axis, inverse ? length / 2 : -(length / 2), length);
    }
    rst_expr *expr = (inverse ? rst_ifftshift : rst_fftshift)(x->expr, (int)larger(axes.count, 0),
                                                              tuple_axes(x->chain, axes));
    return chain_step(y, expr, "%sfftshift(%s, %s)", inverse ? "i" : "", x->name,
                      tuple_text(x->chain, axes));
}

oracle_array *oracle_tile(oracle_array *x, tuple repeats) {
    tuple missing = tuple_of(repeats.count - x->shape.count, 1);
    const oracle_array *y = values_reshaped(x, tuple_splice(x->shape, 0, 0, missing));
    for (int k = 0; k < repeats.count; k++) {
        int axis = y->shape.count - repeats.count + k;
        y = cycled(y, axis, 0, y->shape.at[axis] * repeats.at[k]);
    }
    return chain_step(y, rst_tile(x->expr, repeats.count, repeats.at), "tile(%s, %s)", x->name,
                      tuple_text(x->chain, repeats));
}

oracle_array *oracle_repeat(oracle_array *x, int axis, int64_t count, const int64_t *repeats) {
    const oracle_array *y = axis == RST_FLAT ? values_flat(x) : x;
    int d = axis == RST_FLAT ? 0 : from_end(axis, x->shape.count);
    int64_t total = 0, next = 0;
    for (int64_t i = 0; i < y->shape.at[d]; i++)
        total += repeats[i % count];
    int64_t *positions = new_positions(x, total);
    for (int64_t i = 0; i < y->shape.at[d]; i++)
        for (int64_t copy = 0; copy < repeats[i % count]; copy++)
            positions[next++] = i;
    tuple shown = EMPTY_TUPLE;
    while (shown.count < smaller(count, RST_MAX_RANK))
        tuple_append(&shown, repeats[shown.count]);
    return chain_step(values_along(y, d, total, positions, NULL),
                      rst_repeat(x->expr, axis, count, repeats), "repeat(%s, %s, %s)", x->name,
                      tuple_text(x->chain, shown), axis_text(x->chain, axis));
}

/* Reflections bounce off the ends until they come to rest. */
static int64_t padded_position(int64_t i, int64_t length, rst_pad_mode mode) {
    while (i < 0 || i >= length) {
        if (mode == RST_PAD_CONSTANT)
            return -1;
        if (mode == RST_PAD_EDGE || length == 1)
            return i < 0 ? 0 : length - 1;
        if (mode == RST_PAD_WRAP)
            return modulo(i, length);
        int twice = mode == RST_PAD_SYMMETRIC;
        i = i < 0 ? -i - twice : 2 * (length - 1) - i + twice;
    }
    return i;
}

oracle_array *oracle_pad(oracle_array *x, tuple before, tuple after, rst_pad_mode mode,
                         const void *fill) {
    static const char *const modes[] = {"constant", "edge", "reflect", "symmetric", "wrap"};
    const oracle_array *y = x;
    for (int d = 0; d < x->shape.count; d++) {
        int64_t count = before.at[d] + x->shape.at[d] + after.at[d];
        int64_t *positions = new_positions(x, count);
        for (int64_t i = 0; i < count; i++)
            positions[i] = padded_position(i - before.at[d], x->shape.at[d], mode);
        if (count > x->shape.at[d])
            y = values_along(y, d, count, positions, fill);
    }
    return chain_step(y, rst_pad(x->expr, before.at, after.at, mode, fill),
                      "pad(%s, before=%s, after=%s, '%s', %s)", x->name,
                      tuple_text(x->chain, before), tuple_text(x->chain, after), modes[mode],
                      fill_text(x, fill));
}

static oracle_array *joined(int count, oracle_array *const *parts, int axis) {
    tuple shape = parts[0]->shape;
    for (int p = 1; p < count; p++)
        shape.at[axis] += parts[p]->shape.at[axis];
    oracle_array *y = values_like(parts[0], shape);
    int64_t inner = tuple_steps(shape).at[axis];
    for (int64_t k = 0, outer = 0; k < y->count; outer++)
        for (int p = 0; p < count; p++) {
            int64_t run = parts[p]->shape.at[axis] * inner;
            for (int64_t j = 0; j < run; j++)
                values_move(y, k++, parts[p], outer * run + j, NULL);
        }
    for (int p = 0; p < count; p++)
        y->faulty |= parts[p]->faulty;
    return y;
}

static oracle_array *join_step(int count, oracle_array *const *parts, int axis, bool stack) {
    oracle_chain *chain = parts[0]->chain;
    int d = axis == RST_FLAT ? 0 : from_end(axis, parts[0]->shape.count + stack);
    oracle_array *shaped[count];
    rst_expr *exprs[count];
    const char *names = "";
    for (int p = 0; p < count; p++) {
        tuple shape = axis == RST_FLAT ? TUPLE(parts[p]->count) : parts[p]->shape;
        shaped[p] = values_reshaped(parts[p], tuple_splice(shape, d, d, tuple_of(stack, 1)));
        exprs[p] = parts[p]->expr;
        names = oracle_text(chain, "%s%s%s", names, p ? ", " : "", parts[p]->name);
    }
    return chain_step(
        joined(count, shaped, d), (stack ? rst_stack : rst_concatenate)((size_t)count, exprs, axis),
        "%s([%s], %s)", stack ? "stack" : "concatenate", names, axis_text(chain, axis));
}

oracle_array *oracle_concatenate(int count, oracle_array *const *parts, int axis) {
    return join_step(count, parts, axis, false);
}

oracle_array *oracle_stack(int count, oracle_array *const *parts, int axis) {
    return join_step(count, parts, axis, true);
}

void oracle_split(oracle_array *x, int axis, int count, tuple cuts, oracle_array **parts) {
    oracle_chain *chain = x->chain;
    rst_expr *exprs[RST_MAX_RANK] = {NULL};
    if (rst_split(x->expr, axis, (size_t)count, cuts.count < 0 ? NULL : cuts.at, exprs) != RST_OK)
        chain_fail(chain, oracle_text(chain, "split of %s: %s", x->name, rst_last_error()));
    const char *text = cuts.count < 0 ? integer_text(chain, count) : tuple_text(chain, cuts);
    int d = from_end(axis, x->shape.count);
    int64_t length = x->shape.at[d], start = 0;
    for (int p = 0; p < count; p++) {
        int64_t stop = cuts.count < 0 || p == count - 1 ? length * (p + 1) / count : cuts.at[p];
        parts[p] = chain_step(values_sliced(x, d, start, stop, 1), exprs[p],
                              "split(%s, %s, %d)[%d]", x->name, text, axis, p);
        start = stop;
    }
}
