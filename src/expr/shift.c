/* Rolls and pads: positions that leave an axis fold back onto it, or read a fill value. */
#include "expr/build.h"

#include "base/checked.h"

#include <inttypes.h>

/* Adds a shift to an axis, whose offset stays in -(length - 1)..0. */
static void add_shift(rsti_remap *remap, int axis, int64_t shift) {
    int64_t length = remap->shape[axis];
    if (!length)
        return;
    rsti_rule *rule = &remap->rules[axis];
    uint64_t total = (uint64_t)-rule->offset + (uint64_t)rsti_floor_mod(shift, length);
    rule->offset = -(int64_t)(total % (uint64_t)length);
    rule->fold = rule->offset ? RST_FOLD_WRAP : RST_FOLD_NONE;
}

rst_expr *rst_roll(rst_expr *x, int count, const int64_t *shifts, const int *axes) {
    rst_expr *rolling = axes ? x : rsti_flattened(x);
    if (rsti_failed(rolling))
        return rolling;
    if (rsti_check_list("roll", "shifts", count, shifts))
        return rsti_carry(x->graph, RST_ERROR_VALUE);
    rsti_remap remap;
    rsti_remap_start(&remap, rolling);
    for (int k = 0; k < count; k++) {
        int axis = axes ? axes[k] : 0;
        if (!rsti_find_axis("roll", &axis, rolling->rank))
            return rsti_carry(x->graph, RST_ERROR_AXIS);
        add_shift(&remap, axis, shifts[k]);
    }
    return rsti_reshaped("roll", rsti_remap_finish("roll", rolling, &remap), x->rank, x->shape);
}

static rst_expr *roll_by_halves(const char *operation, rst_expr *x, int count, const int *axes,
                                int direction) {
    if (rsti_failed(x))
        return x;
    if (axes && rsti_check_list(operation, "axes", count, axes))
        return rsti_carry(x->graph, RST_ERROR_VALUE);
    rsti_remap remap;
    rsti_remap_start(&remap, x);
    for (int k = 0; k < (axes ? count : x->rank); k++) {
        int axis = axes ? axes[k] : k;
        if (!rsti_find_axis(operation, &axis, x->rank))
            return rsti_carry(x->graph, RST_ERROR_AXIS);
        add_shift(&remap, axis, direction * (x->shape[axis] / 2));
    }
    return rsti_remap_finish(operation, x, &remap);
}

rst_expr *rst_fftshift(rst_expr *x, int count, const int *axes) {
    return roll_by_halves("fftshift", x, count, axes, 1);
}

rst_expr *rst_ifftshift(rst_expr *x, int count, const int *axes) {
    return roll_by_halves("ifftshift", x, count, axes, -1);
}

rst_expr *rsti_padded_axis(rst_expr *x, int axis, const int64_t widths[2],
                           rst_expr *const values[2]) {
    if (rsti_failed(x) || (!widths[0] && !widths[1]))
        return x;
    int64_t shape[RST_MAX_RANK];
    for (int d = 0; d < x->rank; d++)
        shape[d] = d == axis ? widths[0] : x->shape[d];
    rst_expr *parts[3];
    size_t count = 0;
    if (widths[0])
        parts[count++] = rsti_broadcast("pad", values[0], x->rank, shape);
    parts[count++] = x;
    shape[axis] = widths[1];
    if (widths[1])
        parts[count++] = rsti_broadcast("pad", values[1], x->rank, shape);
    return rsti_joined("pad", count, parts, axis);
}

static rst_status widen_axis(rsti_remap *remap, int axis, int64_t before, int64_t after,
                             rst_pad_mode mode) {
    static const unsigned folds[] = {
        [RST_PAD_CONSTANT] = RST_FOLD_NONE,   [RST_PAD_EDGE] = RST_FOLD_CLIP,
        [RST_PAD_REFLECT] = RST_FOLD_REFLECT, [RST_PAD_SYMMETRIC] = RST_FOLD_SYMMETRIC,
        [RST_PAD_WRAP] = RST_FOLD_WRAP,
    };
    int64_t length = remap->shape[axis];
    if (before < 0 || after < 0)
        return rsti_fail(RST_ERROR_VALUE, "pad: the width %" PRId64 " for axis %d is negative",
                         rsti_min(before, after), axis);
    if (!before && !after)
        return RST_OK;
    if (!length && mode != RST_PAD_CONSTANT)
        return rsti_fail(RST_ERROR_VALUE, "pad: axis %d is empty, so only a constant can pad it",
                         axis);
    bool overflow =
        (mode == RST_PAD_REFLECT || mode == RST_PAD_SYMMETRIC) && length > INT64_MAX / 2;
    remap->shape[axis] = rsti_add(rsti_add(length, before, &overflow), after, &overflow);
    if (overflow)
        return rsti_fail(RST_ERROR_LIMIT,
                         "pad: axis %d of length %" PRId64 " overflows with widths %" PRId64
                         " and %" PRId64,
                         axis, length, before, after);
    remap->rules[axis].offset = -before;
    remap->rules[axis].fold = folds[mode];
    return RST_OK;
}

rst_expr *rst_pad(rst_expr *x, const int64_t *before, const int64_t *after, rst_pad_mode mode,
                  const void *fill) {
    if (rsti_failed(x))
        return x;
    if ((unsigned)mode > RST_PAD_WRAP)
        return rsti_refuse(x, RST_ERROR_VALUE, "pad: %d is no mode", (int)mode);
    if (rsti_check_list("pad", "widths", x->rank, before ? after : NULL))
        return rsti_carry(x->graph, RST_ERROR_VALUE);
    rsti_remap remap;
    rsti_remap_start(&remap, x);
    for (int axis = 0; axis < x->rank; axis++) {
        rst_status status = widen_axis(&remap, axis, before[axis], after[axis], mode);
        if (status)
            return rsti_carry(x->graph, status);
    }
    if (mode != RST_PAD_CONSTANT)
        return rsti_remap_finish("pad", x, &remap);
    rst_expr *value = rsti_fill_value(x, fill);
    for (int axis = 0; axis < remap.rank && !rsti_failed(value); axis++)
        x = rsti_padded_axis(x, axis, (int64_t[]){before[axis], after[axis]},
                             (rst_expr *[]){value, value});
    return rsti_failed(value) ? value : x;
}
