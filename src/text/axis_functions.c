/* The functions that rearrange axes. */
#include "text/functions.h"

static rst_expr *call_transpose(rsti_call *call) {
    int count;
    const int *axes = rsti_as_axes(call->arguments[1], &count);
    return rst_permute(call->x, count, axes);
}

rst_expr *rsti_swap_axes(const char *operation, rst_expr *x, int axis1, int axis2) {
    if (!rsti_find_axis(operation, &axis1, x->rank) || !rsti_find_axis(operation, &axis2, x->rank))
        return rsti_carry(x->graph, RST_ERROR_AXIS);
    int axes[RST_MAX_RANK];
    for (int d = 0; d < x->rank; d++)
        axes[d] = d == axis1 ? axis2 : d == axis2 ? axis1 : d;
    return rst_permute(x, x->rank, axes);
}

static rst_expr *call_swapaxes(rsti_call *call) {
    int axis1 = rsti_as_axis(call->arguments[1], 0);
    return rsti_swap_axes("swapaxes", call->x, axis1, rsti_as_axis(call->arguments[2], 0));
}

/* Axes that must be given, and differ. New ones count among the axes of the result. */
static const int *distinct_axes(const rsti_call *call, rsti_argument argument, bool are_new,
                                int *count, uint64_t *set) {
    if (rsti_is_absent(argument))
        rsti_reject_kind(argument, RST_ERROR_TYPE, "an integer constant");
    const int *axes = rsti_as_axes(argument, count);
    int rank = call->x->rank + (are_new ? *count : 0);
    if (rsti_passes(call->reader, rsti_check_rank(argument.operation, rank)))
        rsti_passes(call->reader, rsti_axis_set(argument.operation, *count, axes, rank, set));
    return axes;
}

static rst_expr *call_moveaxis(rsti_call *call) {
    int rank = call->x->rank, n_sources, n_places;
    uint64_t moved = 0, taken = 0;
    const int *sources = distinct_axes(call, call->arguments[1], false, &n_sources, &moved);
    const int *places = distinct_axes(call, call->arguments[2], false, &n_places, &taken);
    if (call->reader->failed)
        return NULL;
    if (n_sources != n_places)
        return rsti_refuse(call->x, RST_ERROR_VALUE, "moveaxis: %d sources, but %d destinations",
                           n_sources, n_places);
    int axes[RST_MAX_RANK];
    for (int k = 0; k < n_sources; k++)
        axes[places[k] < 0 ? places[k] + rank : places[k]] = sources[k];
    for (int d = 0, axis = 0; d < rank; d++) {
        while (moved >> axis & 1)
            axis++;
        if (!(taken >> d & 1))
            axes[d] = axis++;
    }
    return rst_permute(call->x, rank, axes);
}

static rst_order order_of(rsti_argument argument) {
    static const char *const orders[] = {"C", "F", NULL};
    return rsti_is_absent(argument) ? RST_ORDER_C : (rst_order)rsti_as_choice(argument, orders);
}

static rst_expr *call_reshape(rsti_call *call) {
    int rank;
    const int64_t *shape = rsti_as_integers(call->arguments[1], &rank);
    return rst_reshape_order(call->x, rank, shape, order_of(call->arguments[2]));
}

static rst_expr *call_ravel(rsti_call *call) {
    return rst_reshape_order(call->x, 1, &call->x->count, order_of(call->arguments[1]));
}

static rst_expr *call_squeeze(rsti_call *call) {
    int count;
    const int *axes = rsti_as_axes(call->arguments[1], &count);
    /* NumPy lets a scalar pass for an array of one element here. */
    bool is_scalar = !call->x->rank && count == 1;
    return rst_squeeze(is_scalar ? rsti_flattened(call->x) : call->x, count, axes);
}

static rst_expr *call_expand_dims(rsti_call *call) {
    int count;
    uint64_t added = 0;
    distinct_axes(call, call->arguments[1], true, &count, &added);
    rst_expr *x = call->x;
    for (int axis = 0; axis < RST_MAX_RANK; axis++)
        if (added >> axis & 1)
            x = rst_new_axis(x, axis);
    return x;
}

static rst_expr *call_broadcast_to(rsti_call *call) {
    int rank;
    const int64_t *shape = rsti_as_integers(call->arguments[1], &rank);
    return rst_broadcast(call->x, rank, shape);
}

static rst_expr *call_flip(rsti_call *call) {
    int count;
    const int *axes = rsti_as_axes(call->arguments[1], &count);
    return rst_flip(call->x, count, axes);
}

static rst_expr *call_flipud(rsti_call *call) {
    return rst_flip(call->x, 1, (int[]){0});
}

static rst_expr *call_fliplr(rsti_call *call) {
    return rst_flip(call->x, 1, (int[]){1});
}

/* Only an output has a layout, so a copy on the way changes nothing. */
static rst_expr *call_copy(rsti_call *call) {
    static const char *const orders[] = {"C", "F", "A", "K", NULL};
    rsti_as_choice(call->arguments[1], orders);
    return call->x;
}

static rst_expr *call_ascontiguousarray(rsti_call *call) {
    return call->x->rank ? call->x : rsti_flattened(call->x);
}

static rst_expr *call_len(rsti_call *call) {
    const rsti_value *value = call->arguments[0].value;
    if (rsti_is_sequence(value))
        call->result = rsti_integer_value(call->at, value->list.count);
    else if (value->kind == RSTI_VALUE_ARRAY && value->array->rank)
        call->result = rsti_integer_value(call->at, value->array->shape[0]);
    else
        rsti_reject_kind(call->arguments[0], RST_ERROR_TYPE, "a list, or an array with an axis");
    return NULL;
}

static rst_expr *call_rot90(rsti_call *call) {
    int64_t turns = rsti_as_integer(call->arguments[1], 1);
    if (!call->arguments[2].value)
        return rst_rot90(call->x, turns, 0, 1);
    int count;
    const int *axes = rsti_as_axes(call->arguments[2], &count);
    if (count != 2)
        return rsti_refuse(call->x, RST_ERROR_VALUE, "rot90: it takes 2 axes, not %d", count);
    return rst_rot90(call->x, turns, axes[0], axes[1]);
}

static rst_expr *call_diagonal(rsti_call *call) {
    int64_t offset = rsti_as_integer(call->arguments[1], 0);
    int axis1 = rsti_as_axis(call->arguments[2], 0);
    return rst_diagonal(call->x, offset, axis1, rsti_as_axis(call->arguments[3], 1));
}

static rst_expr *call_sliding_window_view(rsti_call *call) {
    int count, n_axes;
    const int64_t *lengths = rsti_as_integers(call->arguments[1], &count);
    const int *axes = rsti_as_axes(call->arguments[2], &n_axes);
    if (axes && n_axes != count)
        return rsti_refuse(call->x, RST_ERROR_VALUE,
                           "sliding_window_view: %d window lengths, but %d axes", count, n_axes);
    return rst_windows(call->x, count, lengths, axes);
}

static rst_expr *call_rearrange(rsti_call *call) {
    rsti_reader *reader = call->reader;
    const rsti_value *pattern = call->arguments[1].value;
    if (pattern->kind != RSTI_VALUE_STRING || strlen(pattern->text.bytes) != pattern->text.length)
        rsti_reject_kind(call->arguments[1], RST_ERROR_TYPE, "the text of an einops pattern");
    const char **names = rsti_scratch(reader, call->n_keywords, sizeof *names);
    int64_t *lengths = rsti_scratch(reader, call->n_keywords, sizeof *lengths);
    int count = 0;
    for (size_t k = 0; k < call->n_keywords; k++) {
        const rsti_value *keyword = &call->keywords[2 * k];
        if (keyword + 1 == call->arguments[0].value || keyword + 1 == pattern)
            continue;
        char *name = rsti_scratch(reader, keyword->text.length + 1, 1);
        if (!name)
            return NULL;
        names[count] = memcpy(name, keyword->text.bytes, keyword->text.length);
        name[keyword->text.length] = 0;
        lengths[count++] =
            rsti_as_integer((rsti_argument){reader, "rearrange", name, keyword + 1}, 0);
    }
    return reader->failed ? NULL
                          : rst_rearrange(call->x, pattern->text.bytes, count, names, lengths);
}

const rsti_function rsti_axis_functions[] = {
    {"transpose", RSTI_BOTH | RSTI_SPREAD, call_transpose, 1, {"a", "axes"}},
    {"reshape", RSTI_BOTH | RSTI_SPREAD, call_reshape, 2, {"a", "shape", "order"}},
    {"permute_dims", RSTI_FUNCTION, call_transpose, 1, {"a", "axes"}},
    {"swapaxes", RSTI_BOTH, call_swapaxes, 3, {"a", "axis1", "axis2"}},
    {"moveaxis", RSTI_FUNCTION, call_moveaxis, 3, {"a", "source", "destination"}},
    {"ravel", RSTI_BOTH, call_ravel, 1, {"a", "order"}},
    {"flatten", RSTI_METHOD, call_ravel, 1, {"a", "order"}},
    {"squeeze", RSTI_BOTH, call_squeeze, 1, {"a", "axis"}},
    {"expand_dims", RSTI_FUNCTION, call_expand_dims, 2, {"a", "axis"}},
    {"broadcast_to", RSTI_FUNCTION, call_broadcast_to, 2, {"array", "shape"}},
    {"flip", RSTI_FUNCTION, call_flip, 1, {"m", "axis"}},
    {"flipud", RSTI_FUNCTION, call_flipud, 1, {"m"}},
    {"fliplr", RSTI_FUNCTION, call_fliplr, 1, {"m"}},
    {"copy", RSTI_METHOD, call_copy, 1, {"a", "order"}},
    {"ascontiguousarray", RSTI_FUNCTION, call_ascontiguousarray, 1, {"a"}},
    {"len", RSTI_FUNCTION | RSTI_NO_ARRAY, call_len, 1, {"a"}},
    {"rot90", RSTI_FUNCTION, call_rot90, 1, {"m", "k", "axes"}},
    {"diagonal", RSTI_BOTH, call_diagonal, 1, {"a", "offset", "axis1", "axis2"}},
    {"sliding_window_view",
     RSTI_FUNCTION,
     call_sliding_window_view,
     2,
     {"x", "window_shape", "axis"}},
    {"rearrange", RSTI_FUNCTION | RSTI_MORE_KEYWORDS, call_rearrange, 2, {"a", "pattern"}},
    {0},
};
