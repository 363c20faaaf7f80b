/* The few ways of moving elements that all steps are made of. */
#include "oracle/evaluate.h"

#include <assert.h>

oracle_array *values_reshaped(const oracle_array *x, tuple shape) {
    oracle_array *y = oracle_alloc(x->chain, sizeof *y);
    *y = *x;
    y->shape = shape;
    y->count = tuple_product(shape);
    return y;
}

oracle_array *values_flat(const oracle_array *x) {
    return values_reshaped(x, TUPLE(x->count));
}

int64_t *new_positions(const oracle_array *x, int64_t count) {
    return oracle_alloc(x->chain, count * (int64_t)sizeof(int64_t));
}

oracle_array *values_like(const oracle_array *x, tuple shape) {
    oracle_array *y = values_reshaped(x, shape);
    y->data = oracle_alloc(x->chain, y->count * y->width);
    y->places = x->places ? new_positions(x, y->count) : NULL;
    return y;
}

void values_move(oracle_array *to, int64_t k, const oracle_array *from, int64_t position,
                 const void *fill) {
    assert(k < to->count && position >= -1 && position < from->count);
    const void *element = position < 0 ? fill : from->data + position * from->width;
    if (element)
        memcpy(to->data + k * to->width, element, (size_t)to->width);
    if (to->places)
        to->places[k] = position < 0 ? -1 : from->places[position];
}

oracle_array *values_strided(const oracle_array *x, tuple shape, int64_t offset, tuple steps) {
    oracle_array *y = values_like(x, shape);
    tuple position = tuple_of(shape.count, 0);
    for (int64_t k = 0; k < y->count; k++, tuple_advance(&position, &shape))
        values_move(y, k, x, offset + tuple_dot(&position, &steps), NULL);
    return y;
}

oracle_array *values_permuted(const oracle_array *x, tuple axes) {
    int rank = x->shape.count;
    tuple from = tuple_steps(x->shape), shape = x->shape, steps = from;
    for (int d = 0; d < rank; d++) {
        int axis = axes.count < 0 ? rank - 1 - d : from_end(axes.at[d], rank);
        shape.at[d] = x->shape.at[axis];
        steps.at[d] = from.at[axis];
    }
    return values_strided(x, shape, 0, steps);
}

oracle_array *values_broadcast(const oracle_array *x, tuple shape) {
    tuple steps = tuple_steps(x->shape);
    for (int d = 0; d < steps.count; d++)
        if (x->shape.at[d] == 1)
            steps.at[d] = 0;
    return values_strided(x, shape, 0,
                          tuple_splice(steps, 0, 0, tuple_of(shape.count - steps.count, 0)));
}

oracle_array *values_along(const oracle_array *x, int axis, int64_t count, const int64_t *positions,
                           const void *fill) {
    oracle_array *y = values_like(x, tuple_splice(x->shape, axis, axis + 1, TUPLE(count)));
    int64_t length = x->shape.at[axis], inner = tuple_steps(x->shape).at[axis];
    for (int64_t k = 0, outer = 0; k < y->count; outer++)
        for (int64_t i = 0; i < count; i++)
            for (int64_t j = 0; j < inner; j++)
                values_move(y, k++, x,
                            positions[i] < 0 ? -1 : (outer * length + positions[i]) * inner + j,
                            fill);
    return y;
}

static int64_t slice_end(int64_t end, int64_t absent, int64_t length, bool backward) {
    if (end == RST_NONE)
        return absent;
    return larger(-backward, smaller(end < 0 ? end + length : end, length - backward));
}

oracle_array *values_sliced(const oracle_array *x, int axis, int64_t start, int64_t stop,
                            int64_t step) {
    int64_t length = x->shape.at[axis], count = 0, *positions = new_positions(x, length);
    step = step == RST_NONE ? 1 : step;
    bool backward = step < 0;
    start = slice_end(start, backward ? length - 1 : 0, length, backward);
    stop = slice_end(stop, backward ? -1 : length, length, backward);
    for (wide i = start; backward ? i > stop : i < stop; i += step)
        positions[count++] = (int64_t)i;
    return values_along(x, axis, count, positions, NULL);
}

static const char *end_text(oracle_chain *chain, int64_t end) {
    return end == RST_NONE ? "" : integer_text(chain, end);
}

const char *slice_text(oracle_chain *chain, int64_t start, int64_t stop, int64_t step) {
    return oracle_text(chain, "%s:%s:%s", end_text(chain, start), end_text(chain, stop),
                       end_text(chain, step));
}

const char *axis_text(oracle_chain *chain, int axis) {
    return axis == RST_FLAT ? "None" : integer_text(chain, axis);
}
