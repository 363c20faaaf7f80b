/* Reading steps with random arguments. */
#include "oracle/generate.h"

static oracle_array *slice(generator *g, oracle_array *x) {
    int axis = random_axis(g, x->shape.count);
    rst_key key = random_slice(g, x->shape.at[from_end(axis, x->shape.count)]);
    return oracle_slice(x, axis, key.start, key.stop, key.step);
}

static oracle_array *integer_index(generator *g, oracle_array *x) {
    int axis = random_axis(g, x->shape.count);
    int64_t length = x->shape.at[from_end(axis, x->shape.count)];
    return length == 0 ? NULL : oracle_index(x, axis, between(g, -length, length - 1));
}

static oracle_array *new_axis(generator *g, oracle_array *x) {
    return oracle_new_axis(x, random_axis(g, x->shape.count + 1));
}

static oracle_array *squeeze(generator *g, oracle_array *x) {
    tuple axes = EMPTY_TUPLE;
    for (int d = 0; d < x->shape.count; d++)
        if (x->shape.at[d] == 1 && one_in(g, 2))
            tuple_append(&axes, one_in(g, 2) ? d : d - x->shape.count);
    return oracle_squeeze(x, one_in(g, 2) ? NO_TUPLE : axes);
}

static oracle_array *permute(generator *g, oracle_array *x) {
    int rank = x->shape.count;
    return oracle_permute(x, one_in(g, 4) ? NO_TUPLE : random_axes(g, rank, rank));
}

/* Regroups a run of neighbouring axes, which is often all of them. */
static oracle_array *reshape(generator *g, oracle_array *x) {
    int rank = x->shape.count, start = one_in(g, 3) ? 0 : (int)between(g, 0, larger(rank - 1, 0));
    int stop = one_in(g, 3) ? rank : (int)between(g, smaller(start + 1, rank), rank);
    int64_t count = 1;
    for (int d = start; d < stop; d++)
        count *= x->shape.at[d];
    int factors = (int)between(g, count == 1 ? 0 : 1, 3);
    tuple shape = tuple_splice(x->shape, start, stop, random_factors(g, count, factors));
    if (x->count > 0 && shape.count > 0 && one_in(g, 4))
        shape.at[between(g, 0, shape.count - 1)] = -1;
    return oracle_reshape(x, shape, one_in(g, 5) ? RST_ORDER_F : RST_ORDER_C);
}

static oracle_array *broadcast(generator *g, oracle_array *x) {
    tuple shape = tuple_splice(x->shape, 0, 0, tuple_of((int)between(g, 0, 1), 1));
    for (int d = 0; d < shape.count; d++)
        if (shape.at[d] == 1 && tuple_product(shape) < g->most)
            shape.at[d] = random_length(g);
    return oracle_broadcast(x, shape);
}

static tuple some_axes(generator *g, const oracle_array *x) {
    int rank = x->shape.count;
    return one_in(g, 4) ? NO_TUPLE : random_axes(g, rank, (int)between(g, 1, smaller(rank, 3)));
}

static oracle_array *flip(generator *g, oracle_array *x) {
    return oracle_flip(x, some_axes(g, x));
}

static oracle_array *rot90(generator *g, oracle_array *x) {
    tuple axes = random_axes(g, x->shape.count, 2);
    return oracle_rot90(x, between(g, -5, 5), (int)axes.at[0], (int)axes.at[1]);
}

static oracle_array *diagonal(generator *g, oracle_array *x) {
    tuple axes = random_axes(g, x->shape.count, 2);
    int64_t offset = one_in(g, 2) ? 0 : between(g, -2, 2);
    return oracle_diagonal(x, offset, (int)axes.at[0], (int)axes.at[1]);
}

/* An axis may be windowed twice. */
static oracle_array *windows(generator *g, oracle_array *x) {
    int rank = x->shape.count;
    bool all = rank <= 2 && one_in(g, 3);
    tuple left = x->shape, axes = EMPTY_TUPLE, lengths = EMPTY_TUPLE;
    for (int64_t count = all ? rank : between(g, 1, 2); axes.count < count;) {
        tuple_append(&axes, all ? axes.count : random_axis(g, rank));
        int64_t *length = &left.at[from_end(axes.at[axes.count - 1], rank)];
        tuple_append(&lengths, smaller(*length, one_in(g, 40) ? 0 : between(g, 1, 4)));
        *length -= larger(lengths.at[lengths.count - 1] - 1, 0);
    }
    return oracle_windows(x, lengths, all ? NO_TUPLE : axes);
}

static oracle_array *rearrange(generator *g, oracle_array *x) {
    if (x->count == 0)
        return NULL;
    tuple lengths = EMPTY_TUPLE, splits = EMPTY_TUPLE, merges = EMPTY_TUPLE;
    for (int d = 0; d < x->shape.count; d++) {
        int count = (int)between(g, x->shape.at[d] == 1 ? 0 : 1, 2);
        tuple factors = random_factors(g, x->shape.at[d], count);
        lengths = tuple_splice(lengths, lengths.count, lengths.count, factors);
        tuple_append(&splits, count);
    }
    if (one_in(g, 4))
        tuple_append(&lengths, between(g, 1, 3));
    tuple order = lengths;
    random_permutation(g->random, order.count, order.at);
    for (int64_t left = order.count; left > 0; left -= merges.at[merges.count - 1])
        tuple_append(&merges, one_in(g, 12) ? 0 : between(g, 1, smaller(left, 3)));
    return oracle_rearrange(x, lengths, splits, order, merges);
}

static oracle_array *roll(generator *g, oracle_array *x) {
    tuple axes = one_in(g, 5) ? NO_TUPLE : EMPTY_TUPLE, shifts = EMPTY_TUPLE;
    for (int64_t count = axes.count < 0 ? 1 : between(g, 1, 3); shifts.count < count;) {
        tuple_append(&shifts, one_in(g, 30) ? (int64_t)random_bits(g->random) / 4
                                            : between(g, -g->longest - 2, g->longest + 2));
        if (axes.count >= 0)
            tuple_append(&axes, random_axis(g, x->shape.count));
    }
    return oracle_roll(x, shifts, axes);
}

static oracle_array *fftshift(generator *g, oracle_array *x) {
    bool inverse = one_in(g, 2);
    return oracle_fftshift(x, some_axes(g, x), inverse);
}

static int64_t random_repeats(generator *g) {
    return one_in(g, 40) ? 0 : between(g, 1, 3);
}

static oracle_array *tile(generator *g, oracle_array *x) {
    tuple repeats = tuple_of((int)between(g, 1, x->shape.count + 1), 1);
    for (int k = 0; k < 2; k++) {
        int64_t axis = between(g, 0, repeats.count - 1);
        repeats.at[axis] = random_repeats(g);
    }
    return oracle_tile(x, repeats);
}

static oracle_array *repeat(generator *g, oracle_array *x) {
    int rank = x->shape.count, axis = rank == 0 || one_in(g, 6) ? RST_FLAT : random_axis(g, rank);
    int64_t count = axis == RST_FLAT ? x->count : x->shape.at[from_end(axis, rank)];
    if (count == 0 || !one_in(g, 3))
        return oracle_repeat(x, axis, 1, &(int64_t){random_repeats(g)});
    int64_t *repeats = new_positions(x, count);
    for (int64_t i = 0; i < count; i++)
        repeats[i] = between(g, 0, 3);
    return oracle_repeat(x, axis, count, repeats);
}

static oracle_array *pad(generator *g, oracle_array *x) {
    rst_pad_mode mode = one_in(g, 4) ? RST_PAD_CONSTANT : (rst_pad_mode)between(g, 0, RST_PAD_WRAP);
    tuple before = tuple_of(x->shape.count, 0), after = before;
    for (int64_t k = between(g, 1, 3); k > 0; k--) {
        int64_t d = between(g, 0, x->shape.count - 1), length = x->shape.at[d];
        int64_t widest = length < 5 && one_in(g, 4) ? 2 * length + 2 : 2;
        if (length > 0 || mode == RST_PAD_CONSTANT) {
            before.at[d] = between(g, 0, widest);
            after.at[d] = between(g, 0, widest);
        }
    }
    return oracle_pad(x, before, after, mode, mode == RST_PAD_CONSTANT ? random_fill(g, x) : NULL);
}

/* The parts of a view must all come from its target. */
static oracle_array *partner(generator *g, oracle_array *x, tuple shape) {
    bool own = x->places || (g->recipe.repertoire != ORACLE_READING && one_in(g, 3));
    oracle_array *part = own ? random_fit(g, x, shape) : NULL;
    if (!part && !x->places)
        part = random_operand(g, x, shape);
    return part ? part : x;
}

static oracle_array *join(generator *g, oracle_array *x, int axis, bool stack) {
    oracle_array *parts[4];
    int count = one_in(g, 2) ? 2 : (int)between(g, 1, 4), own = (int)between(g, 0, count - 1);
    for (int p = 0; p < count; p++) {
        tuple shape = axis == RST_FLAT ? random_shape(g, 0, 2) : x->shape;
        if (axis != RST_FLAT && !stack && tuple_product(shape) < g->most / 4 && !one_in(g, 4))
            shape.at[from_end(axis, shape.count)] = one_in(g, 10) ? 0 : between(g, 1, 5);
        parts[p] = p == own || one_in(g, 6) ? x : partner(g, x, shape);
    }
    return (stack ? oracle_stack : oracle_concatenate)(count, parts, axis);
}

static oracle_array *concatenate(generator *g, oracle_array *x) {
    int rank = x->shape.count;
    return join(g, x, rank == 0 || one_in(g, 10) ? RST_FLAT : random_axis(g, rank), false);
}

static oracle_array *stack(generator *g, oracle_array *x) {
    return join(g, x, random_axis(g, x->shape.count + 1), true);
}

static oracle_array *split(generator *g, oracle_array *x) {
    int axis = random_axis(g, x->shape.count), count = (int)between(g, 1, 3);
    int64_t length = x->shape.at[from_end(axis, x->shape.count)];
    tuple cuts = length % count == 0 ? NO_TUPLE : EMPTY_TUPLE;
    while (cuts.count >= 0 && cuts.count < count - 1)
        tuple_append(&cuts, one_in(g, 5) ? between(g, -length, length + 1)
                                         : (length * (cuts.count + 1) + 1) / count);
    oracle_array *parts[3];
    oracle_split(x, axis, count, cuts, parts);
    for (int p = 0; p < count; p++)
        remember(g, parts[p]);
    return parts[between(g, 0, count - 1)];
}

static const struct {
    random_step *step;
    int weight, lowest_rank;
} steps[] = {
    {slice, 6, 1},
    {integer_index, 1, 1},
    {new_axis, 1, 0},
    {squeeze, 1, 0},
    {permute, 6, 0},
    {reshape, 6, 0},
    {broadcast, 2, 0},
    {flip, 2, 1},
    {rot90, 1, 2},
    {diagonal, 1, 2},
    {windows, 2, 1},
    {rearrange, 2, 1},
    {roll, 3, 1},
    {fftshift, 1, 1},
    {tile, 2, 0},
    {repeat, 2, 0},
    {pad, 4, 1},
    {concatenate, 3, 0},
    {stack, 1, 0},
    {split, 1, 1},
    {random_take, 4, 0},
    {random_take_along_axis, 1, 1},
    {random_gather_nd, 1, 1},
    {random_subscript, 3, 0},
    {random_oindex, 2, 1},
};

oracle_array *random_reading(generator *g, oracle_array *x) {
    enum { HEAVIEST = 6, HIGHEST_RANK = 7 };
    for (;;) {
        int64_t k = between(g, 0, sizeof steps / sizeof *steps - 1);
        if (between(g, 1, HEAVIEST) > steps[k].weight || x->shape.count < steps[k].lowest_rank)
            continue;
        oracle_array *y = steps[k].step(g, x);
        if (!y || y->count > larger(g->most, x->count) ||
            y->shape.count > larger(HIGHEST_RANK, x->shape.count))
            continue;
        /* An empty array hides most faults of the steps before it. */
        if (y->count == 0 && x->count > 0 && !one_in(g, 4))
            continue;
        remember(g, y);
        return y;
    }
}
