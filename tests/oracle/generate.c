/* Random chains: their types, assignments and outputs. */
#include "oracle/generate.h"

static rst_dtype random_dtype(generator *g) {
    static const rst_dtype numbers[] = {RST_I8,  RST_I16, RST_I32,  RST_I64, RST_U8,
                                        RST_U16, RST_U32, RST_U64,  RST_F16, RST_F32,
                                        RST_F32, RST_F64, RST_BF16, RST_C64, RST_C128};
    static const int widths[] = {1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 17, 24, 32, 33, 64, 100};
    if (one_in(g, 4))
        return RST_DTYPE(RST_KIND_OPAQUE, RANDOM_ITEM(g->random, widths));
    rst_dtype dtype = RANDOM_ITEM(g->random, numbers);
    return RST_DTYPE_SIZE(dtype) > 1 && one_in(g, 6) ? dtype | RST_SWAPPED : dtype;
}

static rst_op random_op(generator *g, const oracle_array *x, const oracle_array *view,
                        const oracle_array *values) {
    bool complex = RST_DTYPE_KIND(x->dtype) == RST_KIND_COMPLEX;
    bool numbers = is_integer(x->dtype) || (is_floating(x->dtype) && !is_float8(x->dtype));
    bool fp64 = is_floating(x->dtype) && x->width == (complex ? 16 : 8);
    rst_op op = (rst_op)between(g, RST_OP_SET, complex ? RST_OP_MULTIPLY : RST_OP_MAX);
    if (!numbers || x->domain.length > 0 || (fp64 && g->recipe.no_fp64) ||
        (g->recipe.any_order && order_matters(x, view, values, op)))
        return RST_OP_SET;
    return op;
}

static oracle_array *random_values(generator *g, const oracle_array *x, tuple shape) {
    return random_operand(g, x, one_in(g, 3) ? random_narrowing(g, shape, false) : shape);
}

static oracle_array *random_scatter(generator *g, oracle_array *x) {
    int axis = random_axis(g, x->shape.count), along = from_end(axis, x->shape.count);
    tuple shape = x->shape;
    for (int d = 0; d < shape.count; d++)
        if (one_in(g, 2))
            shape.at[d] = between(g, 1, shape.at[d] + (d == along ? 2 : 0));
    oracle_array *indices = random_indices(g, shape, x->shape.at[along], RST_MODE_RAISE, false);
    oracle_array *values = random_values(g, x, shape);
    rst_op op = random_op(g, x, values_scatter_view(oracle_target(x), indices, axis), values);
    return oracle_scatter_along_axis(x, indices, values, axis, op);
}

oracle_array *random_assignment(generator *g, oracle_array *x) {
    oracle_array *y;
    if (x->count > 0 && x->shape.count > 0 && one_in(g, 8)) {
        y = random_scatter(g, x);
    } else {
        oracle_array *view = oracle_target(x);
        if (one_in(g, 4))
            view = random_take(g, view);
        for (int64_t steps = one_in(g, 2) ? 1 : between(g, 0, 3); steps > 0; steps--)
            view = random_reading(g, view);
        oracle_array *values = random_values(g, x, view->shape);
        y = oracle_assign(x, view, values, random_op(g, x, view, values));
    }
    remember(g, y);
    return y;
}

static bool is_free_host(const oracle_chain *chain, const oracle_array *input) {
    for (int k = 0; k < chain->n_outputs; k++)
        if (chain->outputs[k].host == input)
            return false;
    return true;
}

/* In place, over some input without saying so, or in a buffer of its own. */
static void add_output(generator *g, oracle_array *x) {
    oracle_chain *chain = g->chain;
    for (int k = 0; k < chain->n_inputs; k++) {
        oracle_array *input = chain->inputs[k];
        if (input->dtype == x->dtype && tuple_equal(input->shape, x->shape) &&
            input->layout.spacing != ORACLE_FOLDED && is_free_host(chain, input) && !one_in(g, 4)) {
            oracle_add_in_place(x, input, !one_in(g, 5));
            return;
        }
    }
    oracle_array *host = chain->inputs[between(g, 0, chain->n_inputs - 1)];
    bool overlaps = one_in(g, 6) && is_free_host(chain, host);
    oracle_output *output = oracle_add_output(x, one_in(g, 2) ? ORACLE_DENSE : ORACLE_SPACED);
    if (overlaps) {
        output->host = host;
        output->shift = one_in(g, 2) ? 0 : between(g, 0, host->layout.bytes);
    }
}

static void add_anything(generator *g, oracle_array *first) {
    /* Reading alone, a nest of assignments, or both. */
    int64_t thirds_assigning = (int64_t[]){0, 0, 1, 3}[between(g, 0, 3)];
    oracle_array *x = first;
    for (int64_t steps = between(g, 1, thirds_assigning == 3 ? 3 : 6); steps > 0; steps--)
        x = between(g, 1, 3) <= thirds_assigning ? random_assignment(g, x) : random_reading(g, x);
    for (int attempt = 0; g->wants_bad && attempt < 8; attempt++)
        x = random_assignment(g, x);
    oracle_array *fitted = one_in(g, 8) ? random_fit(g, x, first->shape) : NULL;
    add_output(g, fitted ? fitted : x);
    while (g->chain->n_outputs < 4 && one_in(g, 5))
        add_output(g, g->pool[between(g, 0, g->n_pool - 1)]);
}

static void add_arithmetic(generator *g, oracle_array *first) {
    oracle_array *x = first;
    for (int64_t steps = between(g, 0, one_in(g, 10) ? 20 : 6); steps > 0; steps--)
        x = (one_in(g, 2)   ? random_arithmetic
             : one_in(g, 7) ? random_assignment
                            : random_reading)(g, x);
    x = random_arithmetic(g, x);
    if (one_in(g, 3))
        x = random_reading(g, x);
    /* Back to the first input's shape and type, so that it may take that one's place. */
    oracle_array *fitted = one_in(g, 4) ? random_fit(g, x, first->shape) : NULL;
    add_output(g, fitted ? random_conversion(g, fitted, first->dtype) : x);
    while (g->chain->n_outputs < 4 && one_in(g, 6))
        add_output(g, g->pool[between(g, 0, g->n_pool - 1)]);
}

oracle_chain *oracle_generate(uint64_t seed, oracle_recipe recipe) {
    oracle_chain *chain = oracle_new(seed);
    generator g = {.chain = chain,
                   .random = &chain->random,
                   .recipe = recipe,
                   .wants_bad = recipe.repertoire == ORACLE_BAD_INDEX};
    /* Some chains are long enough for vector code. */
    bool large = one_in(&g, 8);
    g.longest = large ? 70 : 7;
    g.most = large ? 8000 : 800;
    bool computes = recipe.repertoire == ORACLE_ARITHMETIC;
    chain->floats = computes ? ORACLE_HARD : (oracle_floats)between(&g, ORACLE_BITS, ORACLE_WHOLE);
    rst_dtype dtype = computes ? random_number_type(&g) : random_dtype(&g);
    oracle_array *x = random_input(&g, dtype, random_shape(&g, !one_in(&g, 8), 4), ORACLE_DATA);
    if (computes) {
        add_arithmetic(&g, x);
        return chain;
    }
    if (recipe.repertoire == ORACLE_EVERYTHING || recipe.repertoire == ORACLE_BAD_INDEX) {
        add_anything(&g, x);
        return chain;
    }
    bool regular = recipe.repertoire == ORACLE_REGULAR;
    for (int64_t steps = between(&g, !regular, regular ? 4 : 6); steps > 0; steps--)
        x = random_reading(&g, x);
    oracle_add_output(x, ORACLE_DENSE);
    return chain;
}
