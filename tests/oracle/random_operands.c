/* Random shapes, axes, slices, and arrays for a step's other operands. */
#include "oracle/generate.h"

int64_t random_length(generator *g) {
    if (one_in(g, 60))
        return 0;
    return one_in(g, 7) ? 1 : between(g, 2, one_in(g, 2) ? g->longest : 5);
}

tuple random_shape(generator *g, int lowest_rank, int highest_rank) {
    tuple shape = EMPTY_TUPLE;
    for (int64_t rank = between(g, lowest_rank, highest_rank); shape.count < rank;) {
        int64_t room = larger(g->most / 4 / larger(tuple_product(shape), 1), 1);
        tuple_append(&shape, smaller(random_length(g), room));
    }
    return shape;
}

tuple random_narrowing(generator *g, tuple shape, bool same_rank) {
    for (int d = 0; d < shape.count; d++)
        if (one_in(g, 4))
            shape.at[d] = 1;
    int dropped = same_rank || !one_in(g, 3) ? 0 : (int)between(g, 0, shape.count);
    return tuple_splice(shape, 0, dropped, EMPTY_TUPLE);
}

tuple random_factors(generator *g, int64_t count, int rank) {
    tuple shape = count == 0 ? random_shape(g, rank, rank) : tuple_of(rank, 1);
    if (count == 0)
        shape.at[between(g, 0, rank - 1)] = 0;
    for (int64_t prime = 2; count > 1; prime++)
        for (; count % prime == 0; count /= prime)
            shape.at[between(g, 0, rank - 1)] *= prime;
    return shape;
}

tuple random_axes(generator *g, int rank, int count) {
    tuple axes = {count, {0}};
    random_permutation(g->random, rank, axes.at);
    for (int k = 0; k < count; k++)
        axes.at[k] -= one_in(g, 4) ? rank : 0;
    return axes;
}

int random_axis(generator *g, int rank) {
    return (int)between(g, -rank, rank - 1);
}

/* Mostly inside the axis, since empty results test little. */
static int64_t random_end(generator *g, int64_t length, bool low) {
    static const int64_t far[] = {INT64_MAX, -INT64_MAX, 1000, -1000};
    if (one_in(g, 3))
        return RST_NONE;
    if (one_in(g, 25))
        return one_in(g, 3) ? RANDOM_ITEM(g->random, far) : between(g, -length - 2, length + 2);
    int64_t inset = between(g, 0, larger(length - 1, 0) / 3), end = low ? inset : length - inset;
    return end < length && one_in(g, 3) ? end - length : end;
}

rst_key random_slice(generator *g, int64_t length) {
    static const int64_t steps[] = {RST_NONE, RST_NONE, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2, -3};
    if (one_in(g, 12) && length > 0) {
        int64_t begin = between(g, 0, length - 1), end = between(g, begin, length - 1);
        return rst_key_inclusive(begin, end, between(g, 1, 2));
    }
    rst_key key = {.kind = RST_KEY_SLICE, .step = RANDOM_ITEM(g->random, steps)};
    if (one_in(g, 50))
        key.step = one_in(g, 2) ? INT64_MAX : -INT64_MAX;
    bool backward = key.step < 0 && key.step != RST_NONE;
    key.start = random_end(g, length, !backward);
    key.stop = random_end(g, length, backward);
    return key;
}

const void *random_fill(generator *g, const oracle_array *x) {
    return one_in(g, 3) ? NULL : oracle_values(g->chain, x->dtype, EMPTY_TUPLE, x->domain)->data;
}

void remember(generator *g, oracle_array *x) {
    if (g->n_pool < GENERATOR_POOL && !x->places)
        g->pool[g->n_pool++] = x;
}

oracle_array *random_input(generator *g, rst_dtype dtype, tuple shape, oracle_domain domain) {
    static const oracle_spacing spacings[] = {ORACLE_DENSE,  ORACLE_DENSE,  ORACLE_DENSE,
                                              ORACLE_SPACED, ORACLE_SPACED, ORACLE_FOLDED};
    bool dense = g->recipe.repertoire == ORACLE_REGULAR;
    oracle_spacing spacing = dense ? ORACLE_DENSE : RANDOM_ITEM(g->random, spacings);
    oracle_array *x = oracle_input(oracle_values(g->chain, dtype, shape, domain), spacing);
    remember(g, x);
    return x;
}

oracle_array *random_fit(generator *g, oracle_array *x, tuple shape) {
    int64_t count = tuple_product(shape);
    if (x->count == 0 && !tuple_equal(x->shape, shape))
        return NULL;
    if (x->shape.count != shape.count) {
        x = random_fit(g, oracle_reshape(x, TUPLE(-1), RST_ORDER_C), TUPLE(count));
        return oracle_reshape(x, shape, RST_ORDER_C);
    }
    tuple before = tuple_of(shape.count, 0), after = before;
    for (int d = 0; d < shape.count; d++) {
        int64_t spare = x->shape.at[d] - shape.at[d];
        int64_t part = between(g, 0, larger(spare, -spare));
        if (spare > 0)
            x = oracle_slice(x, d, part, part + shape.at[d], 1);
        before.at[d] = spare < 0 ? part : 0;
        after.at[d] = spare < 0 ? -spare - part : 0;
    }
    if (tuple_equal(x->shape, shape))
        return x;
    return oracle_pad(x, before, after, (rst_pad_mode)between(g, 0, RST_PAD_WRAP), NULL);
}

/* An earlier array whose elements would do for x's. */
static oracle_array *random_earlier(generator *g, const oracle_array *x) {
    for (int attempt = 0; attempt < 4; attempt++) {
        oracle_array *earlier = g->pool[between(g, 0, g->n_pool - 1)];
        bool bounded = x->domain.length > 0 && !x->domain.stray;
        bool within = earlier->domain.length == x->domain.length && !earlier->domain.stray;
        if (earlier->dtype == x->dtype && (!bounded || within))
            return earlier;
    }
    return NULL;
}

/* Evenly stepped constants matter, because the simplifier turns them into slices. */
static oracle_array *random_constant(generator *g, const oracle_array *x, tuple shape) {
    oracle_array *values = oracle_values(g->chain, x->dtype, shape, x->domain);
    int64_t length = x->domain.length > 0 ? integer_within(x->dtype, x->domain.length) : 0;
    if (length > 0 && one_in(g, 3)) {
        int64_t step = between(g, -2, 2), start = step < 0 ? length - 1 : between(g, 0, 1);
        for (int64_t k = 0; k < values->count; k++)
            oracle_set_integer(values, k, modulo(start + step * k, length));
    }
    return oracle_constant(values);
}

static oracle_array *random_expression(generator *g, const oracle_array *x, tuple shape) {
    oracle_array *y = one_in(g, 3) ? NULL : random_earlier(g, x);
    if (!y)
        y = random_input(g, x->dtype, one_in(g, 2) ? shape : random_shape(g, 0, 3), x->domain);
    g->depth++;
    for (int64_t steps = between(g, 0, 2); steps > 0; steps--)
        y = one_in(g, 10) && g->recipe.repertoire != ORACLE_REGULAR ? random_assignment(g, y)
                                                                    : random_reading(g, y);
    if (g->recipe.repertoire == ORACLE_ARITHMETIC && one_in(g, 2))
        y = x->domain.length > 0 ? random_computed_indices(g, x, shape)
                                 : random_conversion(g, random_arithmetic(g, y), x->dtype);
    g->depth--;
    return random_fit(g, y, shape);
}

oracle_array *random_operand(generator *g, const oracle_array *x, tuple shape) {
    bool plain = g->recipe.repertoire == ORACLE_READING || g->depth >= 2;
    oracle_array *y = plain || one_in(g, 2) ? NULL : random_expression(g, x, shape);
    if (!y && one_in(g, x->domain.length > 0 ? 2 : 6))
        y = random_constant(g, x, shape);
    return y ? y : random_input(g, x->dtype, shape, x->domain);
}

/* Two bad indices, of which the message must name the first. */
static oracle_array *bad_indices(generator *g, const oracle_array *kind, tuple shape) {
    int64_t length = kind->domain.length;
    const int64_t bad[] = {length, length + 1, -length - 1, -length - 2, INT64_MAX, INT64_MIN};
    oracle_array *values = oracle_values(g->chain, kind->dtype, shape, kind->domain);
    for (int k = 0; k < 2; k++) {
        int64_t position = between(g, 0, values->count - 1), value = RANDOM_ITEM(g->random, bad);
        bool wraps = RST_DTYPE_KIND(kind->dtype) == RST_KIND_UINT && value < 0;
        oracle_set_integer(values, position, wraps ? -1 : integer_within(kind->dtype, value));
    }
    g->wants_bad = false;
    return oracle_input(values, one_in(g, 2) ? ORACLE_DENSE : ORACLE_SPACED);
}

oracle_array *random_indices(generator *g, tuple shape, int64_t length, rst_mode mode, bool plain) {
    static const rst_dtype types[] = {RST_I64, RST_I64, RST_I32, RST_I32, RST_I16,
                                      RST_I8,  RST_U64, RST_U32, RST_U16, RST_U8};
    oracle_array kind = {.dtype = RANDOM_ITEM(g->random, types),
                         .domain = {larger(length, 1), mode != RST_MODE_RAISE}};
    if (RST_DTYPE_SIZE(kind.dtype) > 1 && one_in(g, 5))
        kind.dtype |= RST_SWAPPED;
    /* Data may index itself. */
    if (kind.domain.stray && is_integer(g->pool[0]->dtype) && one_in(g, 2))
        kind.dtype = g->pool[0]->dtype;
    if (g->recipe.repertoire == ORACLE_REGULAR)
        return random_constant(g, &kind, shape);
    if (g->wants_bad && !plain && mode == RST_MODE_RAISE && tuple_product(shape) > 0)
        return bad_indices(g, &kind, shape);
    return random_operand(g, &kind, shape);
}
