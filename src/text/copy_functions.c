/* The functions that shift, repeat, pad, join and split. */
#include "text/functions.h"

#include <inttypes.h>

static rst_expr *call_roll(rsti_call *call) {
    int n_shifts, n_axes;
    const int64_t *shifts = rsti_as_integers(call->arguments[1], &n_shifts);
    const int *axes = rsti_as_axes(call->arguments[2], &n_axes);
    if (!axes || n_shifts == n_axes)
        return rst_roll(call->x, n_shifts, shifts, axes);
    if (n_shifts != 1 && n_axes != 1)
        return rsti_refuse(call->x, RST_ERROR_VALUE, "roll: %d shifts, but %d axes", n_shifts,
                           n_axes);
    int count = n_shifts == 1 ? n_axes : n_shifts;
    int64_t *each_shift = rsti_scratch(call->reader, count, sizeof *each_shift);
    int *each_axis = rsti_scratch(call->reader, count, sizeof *each_axis);
    if (!each_axis)
        return NULL;
    for (int k = 0; k < count; k++) {
        each_shift[k] = shifts[k % n_shifts];
        each_axis[k] = axes[k % n_axes];
    }
    return rst_roll(call->x, count, each_shift, each_axis);
}

static rst_expr *call_fftshift(rsti_call *call) {
    int count;
    const int *axes = rsti_as_axes(call->arguments[1], &count);
    return rst_fftshift(call->x, count, axes);
}

static rst_expr *call_ifftshift(rsti_call *call) {
    int count;
    const int *axes = rsti_as_axes(call->arguments[1], &count);
    return rst_ifftshift(call->x, count, axes);
}

static rst_expr *call_tile(rsti_call *call) {
    int count;
    const int64_t *repeats = rsti_as_integers(call->arguments[1], &count);
    return rst_tile(call->x, count, repeats);
}

static rst_expr *call_repeat(rsti_call *call) {
    int count;
    const int64_t *repeats = rsti_as_integers(call->arguments[1], &count);
    return rst_repeat(call->x, rsti_as_axis_or_flat(call->arguments[2], RST_FLAT), count, repeats);
}

/* A grid that broadcasts to a pair, before and after, for each axis. */
static bool read_pairs(rsti_argument argument, int rank, rsti_grid *grid) {
    if (!rsti_as_grid(argument, grid))
        return false;
    int64_t sides = grid->rank ? grid->shape[grid->rank - 1] : 1;
    int64_t axes = grid->rank > 1 ? grid->shape[0] : 1;
    if (grid->rank > 2 || sides < 1 || sides > 2 || (axes != 1 && axes != rank))
        rsti_reject(argument.reader, argument.value->at, RST_ERROR_VALUE,
                    "pad: %s has shape %s, which does not give a pair for each of %d axes",
                    argument.name, rsti_shape_words(grid->rank, grid->shape).text, rank);
    grid->shape[0] = axes;
    grid->shape[1] = sides;
    return !argument.reader->failed;
}

static rsti_argument pair_item(rsti_argument argument, const rsti_grid *grid, int axis, int side) {
    int64_t sides = grid->shape[1];
    return rsti_item_of(argument, grid->leaves[axis % grid->shape[0] * sides + side % sides]);
}

/* A constant, or an expression of rank 0. */
static rst_expr *pad_value(rsti_argument argument, const rst_expr *x) {
    const rsti_value *value = argument.value;
    if (value->kind == RSTI_VALUE_ARRAY && !value->array->rank &&
        (value->array->dtype == x->dtype || rsti_is_weak(value->array)))
        return rsti_as_array(argument, x->dtype);
    if (value->kind == RSTI_VALUE_NONE)
        rsti_reject_kind(argument, RST_ERROR_TYPE, "a constant");
    return rsti_fill_value(x, rsti_as_fill(argument, x));
}

static rst_expr *pad_with_values(rsti_call *call, const int64_t *before, const int64_t *after) {
    rsti_argument argument = call->arguments[3];
    rsti_grid grid;
    if (!read_pairs(argument, call->x->rank, &grid))
        return NULL;
    rst_expr *x = call->x;
    for (int axis = 0; axis < call->x->rank; axis++) {
        rst_expr *values[2];
        for (int side = 0; side < 2; side++)
            values[side] = pad_value(pair_item(argument, &grid, axis, side), call->x);
        x = rsti_padded_axis(x, axis, (int64_t[]){before[axis], after[axis]}, values);
    }
    return x;
}

static rst_expr *call_pad(rsti_call *call) {
    static const char *const modes[] = {"constant", "edge", "reflect", "symmetric", "wrap", NULL};
    static const char *const reflections[] = {"even", NULL};
    const rsti_argument *arguments = call->arguments;
    rsti_grid grid;
    if (!read_pairs(arguments[1], call->x->rank, &grid))
        return NULL;
    int64_t before[RST_MAX_RANK], after[RST_MAX_RANK];
    bool negative = false; /* which rst_pad() puts into words */
    for (int axis = 0; axis < call->x->rank; axis++) {
        before[axis] = rsti_as_integer(pair_item(arguments[1], &grid, axis, 0), 0);
        after[axis] = rsti_as_integer(pair_item(arguments[1], &grid, axis, 1), 0);
        negative |= before[axis] < 0 || after[axis] < 0;
    }
    rst_pad_mode mode = (rst_pad_mode)rsti_as_choice(arguments[2], modes);
    rsti_as_choice(arguments[4], reflections);
    bool reflects = mode == RST_PAD_REFLECT || mode == RST_PAD_SYMMETRIC;
    for (int k = 3; k <= 4; k++)
        if (arguments[k].value && !(k == 3 ? mode == RST_PAD_CONSTANT : reflects))
            return rsti_refuse(call->x, RST_ERROR_VALUE, "pad: mode '%s' takes no %s", modes[mode],
                               arguments[k].name);
    if (arguments[3].value && !negative)
        return pad_with_values(call, before, after);
    return rst_pad(call->x, before, after, mode, NULL);
}

static rst_expr **room_for_parts(const rsti_call *call, int64_t count) {
    if (count > RSTI_MAX_NODES)
        rsti_reject(call->reader, call->at, RST_ERROR_LIMIT,
                    "%s: %" PRId64 " parts are above the limit of %d", call->function->name, count,
                    RSTI_MAX_NODES);
    return rsti_scratch(call->reader, count, sizeof(rst_expr *));
}

/* The items of a sequence, or an array's along its first axis. */
static rst_expr **parts_of(const rsti_call *call, size_t *count) {
    rsti_argument argument = call->arguments[0];
    rsti_value items = rsti_items_value(call->reader, argument.value);
    *count = 0;
    if (!rsti_is_sequence(&items)) {
        rsti_reject_kind(argument, RST_ERROR_TYPE, "a list of arrays");
        return NULL;
    }
    rst_expr **parts = room_for_parts(call, (int64_t)items.list.count);
    for (size_t k = 0; k < items.list.count && !call->reader->failed; k++)
        parts[(*count)++] = rsti_as_array(rsti_item_of(argument, &items.list.items[k]), 0);
    return parts;
}

static rst_expr *call_concatenate(rsti_call *call) {
    size_t count;
    rst_expr **parts = parts_of(call, &count);
    return rst_concatenate(count, parts, rsti_as_axis_or_flat(call->arguments[1], 0));
}

static rst_expr *call_stack(rsti_call *call) {
    size_t count;
    rst_expr **parts = parts_of(call, &count);
    return rst_stack(count, parts, rsti_as_axis(call->arguments[1], 0));
}

/* vstack, hstack, dstack and column_stack, which first give each part some least rank. */
static rst_expr *call_raised_stack(rsti_call *call) {
    char form = call->function->name[0];
    int least = form == 'h' ? 1 : form == 'd' ? 3 : 2;
    size_t count;
    rst_expr **parts = parts_of(call, &count);
    for (size_t k = 0; k < count; k++)
        while (!rsti_failed(parts[k]) && parts[k]->rank < least)
            parts[k] = rst_new_axis(parts[k], form == 'c' || parts[k]->rank == 2 ? -1 : 0);
    bool are_rows = form == 'v' || (form == 'h' && count && rst_expr_rank(parts[0]) == 1);
    return rst_concatenate(count, parts, are_rows ? 0 : form == 'd' ? 2 : 1);
}

/* Where array_split() cuts: the first parts are one longer than the rest. */
static const int64_t *uneven_cuts(const rsti_call *call, int axis, int64_t count) {
    int64_t *cuts = rsti_scratch(call->reader, count, sizeof *cuts);
    if (!cuts || !rsti_find_axis("array_split", &axis, call->x->rank))
        return NULL;
    int64_t each = call->x->shape[axis] / count, longer = call->x->shape[axis] % count;
    for (int64_t k = 1; k < count; k++)
        cuts[k - 1] = k * each + (k < longer ? k : longer);
    return cuts;
}

static rst_expr *call_split(rsti_call *call) {
    rsti_argument where = call->arguments[1];
    int n_cuts = 0;
    const int64_t *cuts = rsti_is_sequence(where.value) ? rsti_as_integers(where, &n_cuts) : NULL;
    int64_t count = cuts ? n_cuts + 1 : rsti_as_integer(where, 0);
    int axis = rsti_as_axis(call->arguments[2], 0);
    if (count < 1)
        return rsti_refuse(call->x, RST_ERROR_VALUE, "%s: the number of parts is %" PRId64,
                           call->function->name, count);
    rst_expr **parts = room_for_parts(call, count);
    if (!cuts && !strcmp(call->function->name, "array_split"))
        cuts = uneven_cuts(call, axis, count);
    if (!call->reader->failed &&
        rsti_passes(call->reader, rst_split(call->x, axis, count, cuts, parts)))
        call->result = rsti_arrays_value(call->reader, call->at, parts, count);
    return NULL;
}

const rsti_function rsti_copy_functions[] = {
    {"roll", RSTI_FUNCTION, call_roll, 2, {"a", "shift", "axis"}},
    {"fftshift", RSTI_FUNCTION, call_fftshift, 1, {"x", "axes"}},
    {"ifftshift", RSTI_FUNCTION, call_ifftshift, 1, {"x", "axes"}},
    {"tile", RSTI_FUNCTION, call_tile, 2, {"A", "reps"}},
    {"repeat", RSTI_BOTH, call_repeat, 2, {"a", "repeats", "axis"}},
    {"pad",
     RSTI_FUNCTION,
     call_pad,
     2,
     {"array", "pad_width", "mode", "constant_values", "reflect_type"}},
    {"concatenate", RSTI_FUNCTION | RSTI_NO_ARRAY, call_concatenate, 1, {"arrays", "axis"}},
    {"concat", RSTI_FUNCTION | RSTI_NO_ARRAY, call_concatenate, 1, {"arrays", "axis"}},
    {"stack", RSTI_FUNCTION | RSTI_NO_ARRAY, call_stack, 1, {"arrays", "axis"}},
    {"vstack", RSTI_FUNCTION | RSTI_NO_ARRAY, call_raised_stack, 1, {"tup"}},
    {"hstack", RSTI_FUNCTION | RSTI_NO_ARRAY, call_raised_stack, 1, {"tup"}},
    {"dstack", RSTI_FUNCTION | RSTI_NO_ARRAY, call_raised_stack, 1, {"tup"}},
    {"column_stack", RSTI_FUNCTION | RSTI_NO_ARRAY, call_raised_stack, 1, {"tup"}},
    {"array_split", RSTI_FUNCTION, call_split, 2, {"ary", "indices_or_sections", "axis"}},
    {"split", RSTI_FUNCTION, call_split, 2, {"ary", "indices_or_sections", "axis"}},
    {0},
};
