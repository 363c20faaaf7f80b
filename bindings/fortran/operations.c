/* Each operation of a chain, with Fortran's meaning, in terms of restride's. */
#include "chain.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct shape {
    int64_t at[RST_MAX_RANK + 1];
};

/* The shape of x, but for the length of one axis. */
static struct shape shape_with(const rst_expr *x, int axis, int64_t length) {
    struct shape shape = {{0}};
    for (int d = 0; d < rst_expr_rank(x); d++)
        shape.at[d] = rst_expr_shape(x)[d];
    shape.at[axis] = length;
    return shape;
}

static rst_expr *flatten(rst_expr *x) {
    return rst_reshape(x, 1, (int64_t[]){-1});
}

static rst_expr *cut(struct step *step, rst_expr *x, int dim, const int64_t triplet[3]) {
    int axis = step->rank - dim;
    int64_t length = rst_expr_shape(step->x)[axis];
    int64_t first = triplet[0];
    int64_t stride = triplet[2];
    if (stride == 0)
        return rstf_refuse(step, RST_ERROR_VALUE, "the stride of dimension %d is 0", dim);
    int64_t count = (triplet[1] - first + stride) / stride;
    if (count <= 0)
        return rst_slice(x, axis, 0, 0, 1);
    int64_t last = first + (count - 1) * stride;
    if (first < 1 || first > length || last < 1 || last > length)
        return rstf_refuse(step, RST_ERROR_INDEX,
                           "%" PRId64 ":%" PRId64 " is outside 1:%" PRId64 " in dimension %d",
                           first, last, length, dim);
    int64_t stop = stride > 0 ? last : last > 1 ? last - 2 : RST_NONE;
    return rst_slice(x, axis, first - 1, stop, stride);
}

/* dim, first, last, stride */
rst_expr *rstf_section(struct step *step) {
    return cut(step, step->x, step->dim, step->arguments + 1);
}

/* Arguments that are `n_lists` lists, each after its size, which must be the rank. */
static bool has_lists(struct step *step, const int64_t *list, int n_lists) {
    for (; n_lists > 0; n_lists--, list += 1 + *list)
        if (*list != step->rank) {
            rstf_refuse(step, RST_ERROR_VALUE,
                        "a list has size %" PRId64 ", but the array has rank %d", *list,
                        step->rank);
            return false;
        }
    return true;
}

/* The lists first, last and stride */
rst_expr *rstf_box(struct step *step) {
    if (!has_lists(step, step->arguments, 3))
        return NULL;
    const int64_t *first = step->arguments;
    const int64_t *last = first + 1 + step->rank;
    const int64_t *stride = last + 1 + step->rank;
    rst_expr *x = step->x;
    for (int dim = 1; dim <= step->rank; dim++)
        x = cut(step, x, dim, (int64_t[]){first[dim], last[dim], stride[dim]});
    return x;
}

static rst_expr *constant_positions(struct step *step, const struct conversion *conversion) {
    const struct operand *operand = &step->operands[1];
    int rank = rst_expr_rank(operand->expr);
    int64_t count = rank ? *rst_expr_shape(operand->expr) : 1;
    struct layout layout = {RST_I64, rank, {{count, sizeof(int64_t)}}};
    void *positions = calloc((size_t)count + 1, sizeof(int64_t));
    if (!positions)
        return rstf_refuse(step, RST_ERROR_MEMORY, "out of memory");
    const struct translation *translation = step->translation;
    step->status =
        rstf_convert(translation->call, conversion, &layout, operand->integers, positions);
    rst_expr *constant =
        rst_constant(translation->graph, rstf_position_type(conversion), rank, &count, positions);
    free(positions);
    return constant;
}

/* The second operand as positions along the step's dimension. */
static rst_expr *positions(struct step *step, enum rule rule) {
    const struct operand *operand = &step->operands[1];
    struct conversion conversion = {rule, step->dim, step->length, operand->input - 1};
    if (operand->integers)
        return constant_positions(step, &conversion);
    if (!operand->input || RST_DTYPE_KIND(rst_expr_dtype(operand->expr)) != RST_KIND_INT)
        return rstf_refuse(step, RST_ERROR_TYPE, "the %s must be integers, as they were passed",
                           rule == RULE_SUBSCRIPT ? "subscripts" : "shifts");
    struct translation *translation = step->translation;
    struct conversion *list =
        realloc(translation->conversions, (translation->n_conversions + 1) * sizeof *list);
    if (!list)
        return rstf_refuse(step, RST_ERROR_MEMORY, "out of memory");
    list[translation->n_conversions++] = conversion;
    translation->conversions = list;
    return rst_input(translation->graph, NULL, rstf_position_type(&conversion),
                     rst_expr_rank(operand->expr), rst_expr_shape(operand->expr), NULL);
}

/* dim */
rst_expr *rstf_subscript(struct step *step) {
    return rst_take(step->x, positions(step, RULE_SUBSCRIPT), step->axis, RST_MODE_RAISE, NULL);
}

/* Reads a permutation of 1 to `rank` as axes, or fails the step. */
static bool read_order(struct step *step, const int64_t *dims, int64_t count, int rank, int *axes) {
    uint64_t seen = 0;
    for (int d = 0; count == rank && d < rank && dims[d] >= 1 && dims[d] <= rank; d++) {
        seen |= UINT64_C(1) << dims[d];
        axes[rank - 1 - d] = rank - (int)dims[d];
    }
    if (__builtin_popcountll(seen) != rank || count != rank)
        rstf_refuse(step, RST_ERROR_VALUE, "the order is no permutation of 1 to %d", rank);
    return step->status == RST_OK;
}

/* Nothing, or the list of the source's dimensions in their new order */
rst_expr *rstf_transpose(struct step *step) {
    int axes[RST_MAX_RANK];
    if (step->count > 0 &&
        !read_order(step, step->arguments + 1, step->count - 1, step->rank, axes))
        return NULL;
    return rst_permute(step->x, step->rank, step->count > 0 ? axes : NULL);
}

/* A scalar, or an array of the shape that x has without the step's dimension, gets x's rank. */
static rst_expr *across(struct step *step, rst_expr *expr, const char *what) {
    if (rst_expr_status(expr) != RST_OK)
        return expr;
    struct shape shape = shape_with(step->x, step->axis, 1);
    int rank = rst_expr_rank(expr);
    if (rank == 0)
        return rst_broadcast(expr, step->rank, shape.at);
    memmove(shape.at + step->axis, shape.at + step->axis + 1,
            (size_t)(step->rank - step->axis) * sizeof *shape.at);
    if (rank != step->rank - 1 ||
        memcmp(rst_expr_shape(expr), shape.at, (size_t)rank * sizeof *shape.at) != 0)
        return rstf_refuse(step, RST_ERROR_VALUE, "%s has shape %s, not %s", what,
                           rstf_shape_words(rank, rst_expr_shape(expr)).text,
                           rstf_shape_words(step->rank - 1, shape.at).text);
    return rst_new_axis(expr, step->axis);
}

/* Each line of `joined` along the step's dimension gives the window that its own shift picks. */
static rst_expr *shift_each(struct step *step, rst_expr *joined, enum rule rule) {
    rst_expr *starts = across(step, positions(step, rule), "shift");
    rst_expr *windows = rst_windows(joined, 1, &step->length, &step->axis);
    rst_expr *picked = rst_take_along_axis(windows, rst_new_axis(starts, -1), step->axis);
    int axes[RST_MAX_RANK + 1];
    for (int axis = 0; axis <= step->rank; axis++)
        axes[axis] = axis == step->axis ? step->rank : axis == step->rank ? step->axis : axis;
    return rst_index(rst_permute(picked, step->rank + 1, axes), -1, 0);
}

static bool is_one_constant(const struct operand *operand) {
    return operand->integers && rst_expr_rank(operand->expr) == 0;
}

/* dim */
rst_expr *rstf_cshift(struct step *step) {
    if (is_one_constant(&step->operands[1]))
        return rst_roll(step->x, 1, (int64_t[]){-*step->operands[1].integers}, &step->axis);
    return shift_each(step, rst_concatenate(2, (rst_expr *[]){step->x, step->x}, step->axis),
                      RULE_CIRCULAR);
}

/* The operand, or else zero, false or blanks. */
static rst_expr *boundary_of(struct step *step, const struct operand *operand) {
    rst_dtype dtype = rst_expr_dtype(step->x);
    if (operand->expr)
        return rstf_has_same_type(step, operand->expr, "boundary") ? operand->expr : NULL;
    if (RST_DTYPE_TAG(dtype) == TAG_DERIVED)
        return rstf_refuse(step, RST_ERROR_TYPE, "a derived type needs a boundary");
    size_t bytes = (size_t)RST_DTYPE_SIZE(dtype);
    char *value = malloc(bytes);
    if (!value)
        return rstf_refuse(step, RST_ERROR_MEMORY, "out of memory");
    memset(value, RST_DTYPE_KIND(dtype) == RST_KIND_BYTES ? ' ' : 0, bytes);
    rst_expr *constant = rst_constant(step->translation->graph, dtype, 0, NULL, value);
    free(value);
    return constant;
}

static rst_expr *surround(rst_expr *x, int axis, int64_t before, int64_t after,
                          rst_expr *boundary) {
    if (rst_expr_status(x) != RST_OK)
        return x;
    int rank = rst_expr_rank(x);
    rst_expr *parts[] = {rst_broadcast(boundary, rank, shape_with(x, axis, before).at), x,
                         rst_broadcast(boundary, rank, shape_with(x, axis, after).at)};
    return rst_concatenate(3, parts, axis);
}

/* dim */
rst_expr *rstf_eoshift(struct step *step) {
    int64_t n = step->length;
    rst_expr *boundary = across(step, boundary_of(step, &step->operands[2]), "boundary");
    rst_expr *joined = surround(step->x, step->axis, n, n, boundary);
    if (!is_one_constant(&step->operands[1]))
        return shift_each(step, joined, RULE_END_OFF);
    int64_t shift = *step->operands[1].integers;
    int64_t start = n + (shift < -n ? -n : shift > n ? n : shift);
    return rst_slice(joined, step->axis, start, start + n, 1);
}

/* dim, ncopies */
rst_expr *rstf_spread(struct step *step) {
    int64_t dim = step->arguments[0];
    if (dim < 1 || dim > step->rank + 1)
        return rstf_refuse(step, RST_ERROR_AXIS, "dim is %" PRId64 ", but the result has rank %d",
                           dim, step->rank + 1);
    int axis = step->rank + 1 - (int)dim;
    rst_expr *x = rst_new_axis(step->x, axis);
    if (rst_expr_status(x) != RST_OK)
        return x;
    int64_t copies = step->arguments[1] > 0 ? step->arguments[1] : 0;
    return rst_broadcast(x, step->rank + 1, shape_with(x, axis, copies).at);
}

/* The first `count` elements of x, with copies of the pad after it. */
static rst_expr *first_elements(struct step *step, int64_t count) {
    rst_expr *x = flatten(step->x);
    rst_expr *pad = step->operands[1].expr;
    if (rst_expr_status(x) != RST_OK || (pad && !rstf_has_same_type(step, pad, "pad")))
        return x;
    int64_t missing = count - *rst_expr_shape(x);
    if (missing > 0) {
        pad = flatten(pad);
        if (rst_expr_rank(pad) != 1 || *rst_expr_shape(pad) == 0)
            return rstf_refuse(step, RST_ERROR_VALUE,
                               "the result has %" PRId64 " elements, but the source has %" PRId64,
                               count, count - missing);
        pad = rst_tile(pad, 1, (int64_t[]){(missing - 1) / *rst_expr_shape(pad) + 1});
        x = rst_concatenate(2, (rst_expr *[]){x, pad}, 0);
    }
    return rst_slice(x, 0, 0, count, 1);
}

/* The list shape, and the list order or nothing */
rst_expr *rstf_reshape(struct step *step) {
    if (step->arguments[0] > FORTRAN_MAX_RANK)
        return rstf_refuse(step, RST_ERROR_LIMIT, "the result has a rank above 15");
    int rank = (int)step->arguments[0];
    const int64_t *shape = step->arguments + 1;
    int order[FORTRAN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis;
    if (step->count > 1 + rank && !read_order(step, shape + rank + 1, shape[rank], rank, order))
        return NULL;

    int64_t filled[FORTRAN_MAX_RANK]; /* the shape, in the order that it is filled */
    int axes[FORTRAN_MAX_RANK];
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        filled[axis] = shape[rank - 1 - order[axis]];
        axes[order[axis]] = axis;
        if (filled[axis] < 0 || __builtin_mul_overflow(count, filled[axis], &count))
            return rstf_refuse(step, RST_ERROR_VALUE, "the shape is negative or too large");
    }
    return rst_permute(rst_reshape(first_elements(step, count), rank, filled), rank, axes);
}

/* mode, and the lists before and after */
rst_expr *rstf_pad(struct step *step) {
    if (!has_lists(step, step->arguments + 1, 2))
        return NULL;
    struct shape before = {{0}};
    struct shape after = {{0}};
    for (int axis = 0; axis < step->rank; axis++) {
        before.at[axis] = step->arguments[1 + step->rank - axis];
        after.at[axis] = step->arguments[2 + 2 * step->rank - axis];
        if (before.at[axis] < 0 || after.at[axis] < 0)
            return rstf_refuse(step, RST_ERROR_VALUE, "a width of dimension %d is negative",
                               step->rank - axis);
    }
    rst_pad_mode mode = (rst_pad_mode)step->arguments[0];
    rst_expr *boundary = step->operands[1].expr;
    if (boundary && (mode != RST_PAD_CONSTANT || rst_expr_rank(boundary) > 0))
        return rstf_refuse(step, RST_ERROR_VALUE, "boundary is a scalar, for RST_PAD_CONSTANT");
    if (mode != RST_PAD_CONSTANT)
        return rst_pad(step->x, before.at, after.at, mode, NULL);
    boundary = boundary_of(step, &step->operands[1]);
    rst_expr *x = step->x;
    for (int axis = step->rank - 1; axis >= 0; axis--)
        x = surround(x, axis, before.at[axis], after.at[axis], boundary);
    return x;
}

/* dim */
rst_expr *rstf_join(struct step *step) {
    rst_expr *y = step->operands[1].expr;
    if (!rstf_has_same_type(step, y, "the second array"))
        return NULL;
    if (rst_expr_rank(y) != step->rank ||
        memcmp(shape_with(y, step->axis, 0).at, shape_with(step->x, step->axis, 0).at,
               sizeof(struct shape)) != 0)
        return rstf_refuse(step, RST_ERROR_VALUE, "shapes %s and %s do not join in dimension %d",
                           rstf_shape_words(step->rank, rst_expr_shape(step->x)).text,
                           rstf_shape_words(rst_expr_rank(y), rst_expr_shape(y)).text, step->dim);
    return rst_concatenate(2, (rst_expr *[]){step->x, y}, step->axis);
}

/* The second operand may be absent. */
rst_expr *rstf_append(struct step *step) {
    rst_expr *y = step->operands[1].expr;
    if (!y)
        return flatten(step->x);
    if (!rstf_has_same_type(step, y, "the second array"))
        return NULL;
    return rst_concatenate(2, (rst_expr *[]){step->x, y}, RST_FLAT);
}
