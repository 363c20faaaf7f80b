/* The functions that gather and assign. */
#include "text/functions.h"

static const char *const modes[] = {"raise", "wrap", "clip", "fill", "trim", NULL};
static const char *const ops[] = {"set", "add", "multiply", "min", "max", NULL};

static rst_expr *indices_of(const rsti_call *call) {
    return rsti_as_indices(call->arguments[1], RST_ERROR_TYPE);
}

static rst_expr *call_take(rsti_call *call) {
    rst_expr *indices = indices_of(call);
    int axis = rsti_as_axis_or_flat(call->arguments[2], RST_FLAT);
    rst_mode mode = (rst_mode)rsti_as_choice(call->arguments[3], modes);
    const void *fill = mode == RST_MODE_FILL ? rsti_as_fill(call->arguments[4], call->x) : NULL;
    return rst_take(call->x, indices, axis, mode, fill);
}

static rst_expr *call_take_along_axis(rsti_call *call) {
    rst_expr *indices = indices_of(call);
    return rst_take_along_axis(call->x, indices, rsti_as_axis_or_flat(call->arguments[2], -1));
}

static rst_expr *call_gather_nd(rsti_call *call) {
    rst_expr *indices = indices_of(call);
    return rst_gather_nd(call->x, indices, rsti_as_axis(call->arguments[2], 0));
}

static rst_expr *call_oindex(rsti_call *call) {
    rsti_value items[3] = {
        rsti_array_value(call->reader, call->at, call->x),
        {.kind = RSTI_VALUE_INTEGER, .integer = rsti_as_choice(call->arguments[1], modes)},
    };
    if (call->arguments[2].value && items[1].integer == RST_MODE_FILL)
        items[2] = *call->arguments[2].value;
    call->result = rsti_list_value(call->reader, RSTI_VALUE_OINDEX, call->at, items, 3);
    return NULL;
}

static rst_expr *call_seq(rsti_call *call) {
    rsti_value items[3];
    for (int k = 0; k < 3; k++)
        items[k] = (rsti_value){.kind = RSTI_VALUE_INTEGER,
                                .integer = rsti_as_integer(call->arguments[k], 0)};
    call->result = rsti_list_value(call->reader, RSTI_VALUE_SEQ, call->at, items, 3);
    return NULL;
}

static rst_expr *call_ix(rsti_call *call) {
    const rsti_value *lists = call->arguments[0].value;
    if (!rsti_passes(call->reader, rsti_check_rank("ix_", (int64_t)lists->list.count)))
        return NULL;
    int rank = (int)lists->list.count;
    rsti_value items[RST_MAX_RANK];
    for (int k = 0; k < rank; k++) {
        rst_expr *indices = rsti_as_indices(rsti_item_of(call->arguments[0], &lists->list.items[k]),
                                            RST_ERROR_TYPE);
        if (rsti_failed(indices))
            return indices;
        if (indices->rank != 1)
            return rsti_refuse(indices, RST_ERROR_VALUE, "ix_: argument %d has rank %d, not 1", k,
                               indices->rank);
        int64_t shape[RST_MAX_RANK];
        for (int d = 0; d < rank; d++)
            shape[d] = d == k ? indices->count : 1;
        if (!rsti_failed(indices = rsti_indices("ix_", indices, indices)))
            indices = rsti_is_constant(indices) ? rst_constant(indices->graph, indices->dtype, rank,
                                                               shape, indices->array.data)
                                                : rst_reshape(indices, rank, shape);
        items[k] = rsti_array_value(call->reader, call->at, indices);
    }
    call->result = rsti_list_value(call->reader, RSTI_VALUE_TUPLE, call->at, items, rank);
    return NULL;
}

static rst_expr *call_at(rsti_call *call) {
    call->result = (rsti_value){.kind = RSTI_VALUE_AT, .at = call->at, .array = call->x};
    return NULL;
}

static rst_expr *call_update(rsti_call *call) {
    const rsti_value *target = call->arguments[0].value->list.items;
    rst_op op = RST_OP_SET;
    while (strcmp(ops[op], call->function->name))
        op++;
    rst_expr *view = target[1].array;
    return rst_assign(target[0].array, view, rsti_as_array(call->arguments[1], view->dtype), op);
}

static rst_expr *assign_through(const rsti_call *call, rst_expr *view) {
    rst_expr *values = rsti_as_array(call->arguments[2], rst_expr_dtype(view));
    return rst_assign(call->x, view, values, (rst_op)rsti_as_choice(call->arguments[3], ops));
}

static rst_expr *call_assign(rsti_call *call) {
    return assign_through(call, rsti_as_array(call->arguments[1], 0));
}

static rst_expr *call_scatter_nd(rsti_call *call) {
    return assign_through(call, rsti_gathered_nd("scatter_nd", call->x, indices_of(call), 0));
}

static rst_expr *call_scatter_along_axis(rsti_call *call) {
    rst_expr *indices = indices_of(call);
    rst_expr *values = rsti_as_array(call->arguments[2], call->x->dtype);
    int axis = rsti_as_axis(call->arguments[3], 0);
    return rst_scatter_along_axis(call->x, indices, values, axis,
                                  (rst_op)rsti_as_choice(call->arguments[4], ops));
}

enum { UPDATE = RSTI_TARGET_METHOD | RSTI_NO_ARRAY };

const rsti_function rsti_index_functions[] = {
    {"take", RSTI_BOTH, call_take, 2, {"a", "indices", "axis", "mode", "fill_value"}},
    {"take_along_axis", RSTI_FUNCTION, call_take_along_axis, 2, {"a", "indices", "axis"}},
    {"gather_nd", RSTI_FUNCTION, call_gather_nd, 2, {"a", "indices", "batch_dims"}},
    {"oindex", RSTI_FUNCTION, call_oindex, 1, {"a", "mode", "fill_value"}},
    {"seq", RSTI_FUNCTION | RSTI_NO_ARRAY, call_seq, 3, {"offset", "step", "count"}},
    {"ix_", RSTI_FUNCTION | RSTI_NO_ARRAY | RSTI_ALL_IN_ONE, call_ix, 1, {"indices"}},
    {"at", RSTI_FUNCTION, call_at, 1, {"a"}},
    {"set", UPDATE, call_update, 2, {"a", "values"}},
    {"add", UPDATE, call_update, 2, {"a", "values"}},
    {"multiply", UPDATE, call_update, 2, {"a", "values"}},
    {"min", UPDATE, call_update, 2, {"a", "values"}},
    {"max", UPDATE, call_update, 2, {"a", "values"}},
    {"assign", RSTI_FUNCTION, call_assign, 3, {"a", "view", "values", "op"}},
    {"scatter_nd", RSTI_FUNCTION, call_scatter_nd, 3, {"a", "indices", "values", "op"}},
    {"scatter_along_axis",
     RSTI_FUNCTION,
     call_scatter_along_axis,
     4,
     {"a", "indices", "values", "axis", "op"}},
    {0},
};
