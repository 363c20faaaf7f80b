/* Steps that write through a view. */
#include "oracle/evaluate.h"

#include <math.h>

static const char *const op_names[] = {"set", "add", "multiply", "min", "max"};

oracle_array *oracle_target(oracle_array *x) {
    oracle_array *target = values_reshaped(x, x->shape);
    target->places = new_positions(x, x->count);
    for (int64_t k = 0; k < x->count; k++)
        target->places[k] = k;
    return target;
}

/* Whole numbers add and multiply exactly, in any order, while their magnitudes stay small. */
bool order_matters(const oracle_array *x, const oracle_array *view, const oracle_array *values,
                   rst_op op) {
    if (!is_floating(x->dtype) || (op != RST_OP_ADD && op != RST_OP_MULTIPLY))
        return false;
    values = values_broadcast(values, view->shape);
    double *bounds = oracle_alloc(x->chain, x->count * (int64_t)sizeof *bounds);
    for (int64_t k = 0; k < view->count; k++) {
        int64_t place = view->places[k];
        if (place < 0)
            continue;
        bool again = bounds[place] > 0;
        if (!again)
            bounds[place] = fmax(whole_magnitude(x->dtype, x->data + place * x->width), 1);
        double next = fmax(whole_magnitude(x->dtype, values->data + k * x->width), 1);
        bounds[place] = op == RST_OP_ADD ? bounds[place] + next : bounds[place] * next;
        if (again && bounds[place] > exact_limit(x->dtype))
            return true;
    }
    return false;
}

static oracle_array *assigned(const oracle_array *x, const oracle_array *view,
                              const oracle_array *values, rst_op op) {
    oracle_chain *chain = x->chain;
    oracle_array *y = values_like(x, x->shape);
    memcpy(y->data, x->data, (size_t)(x->count * x->width));
    values = values_broadcast(values, view->shape);
    bool *written = oracle_alloc(chain, x->count);
    for (int64_t k = 0; k < view->count; k++) {
        int64_t place = view->places[k];
        if (place < 0)
            continue;
        combine(x->dtype, op, y->data + place * x->width, values->data + k * x->width);
        chain->repeats |= written[place];
        written[place] = true;
    }
    y->faulty |= view->faulty || values->faulty;
    return y;
}

oracle_array *oracle_assign(oracle_array *x, oracle_array *view, oracle_array *values, rst_op op) {
    return chain_step(assigned(x, view, values, op),
                      rst_assign(x->expr, view->expr, values->expr, op), "assign(%s, %s, %s, '%s')",
                      x->name, view->name, values->name, op_names[op]);
}

oracle_array *oracle_scatter_along_axis(oracle_array *x, oracle_array *indices,
                                        oracle_array *values, int axis, rst_op op) {
    oracle_array *view = values_scatter_view(oracle_target(x), indices, axis);
    return chain_step(assigned(x, view, values, op),
                      rst_scatter_along_axis(x->expr, indices->expr, values->expr, axis, op),
                      "scatter_along_axis(%s, %s, %s, %d, '%s')", x->name, indices->name,
                      values->name, axis, op_names[op]);
}
