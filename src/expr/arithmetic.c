/* Elementwise operations. Each is reduced to instructions on operands of one type. */
#include "expr/build.h"

#include "base/checked.h"

#include <inttypes.h>

static_assert(RST_DO_MAXIMUM - RST_DO_ADD == RST_BINARY_MAXIMUM - RST_BINARY_ADD,
              "binary operations and their instructions are in the same order");

static bool is_kind(rst_dtype dtype, rst_kind kind) {
    return RST_DTYPE_KIND(dtype) == kind;
}

static bool is_integer(rst_dtype dtype) {
    return is_kind(dtype, RST_KIND_INT) || is_kind(dtype, RST_KIND_UINT);
}

static bool is_whole(rst_dtype dtype) {
    return is_integer(dtype) || is_kind(dtype, RST_KIND_BOOL);
}

/* Makes the draft's shape the one that all operands broadcast to. */
static bool broadcast_shape(rst_expr *draft, int count, rst_expr *const *operands, int64_t *shape) {
    for (int k = 0; k < count; k++)
        draft->rank = operands[k]->rank > draft->rank ? operands[k]->rank : draft->rank;
    for (int d = 0; d < draft->rank; d++) {
        shape[d] = 1;
        for (int k = 0; k < count; k++) {
            int axis = d - (draft->rank - operands[k]->rank);
            int64_t length = axis < 0 ? 1 : operands[k]->shape[axis];
            if (length != 1 && shape[d] != 1 && length != shape[d])
                return false;
            shape[d] = length == 1 ? shape[d] : length;
        }
    }
    draft->shape = shape;
    return true;
}

static rst_expr *refuse_shapes(const char *operation, int count, rst_expr *const *operands) {
    rsti_words shapes[3] = {{""}, {""}, {""}};
    for (int k = 0; k < count; k++)
        shapes[k] = rsti_shape_words(operands[k]->rank, operands[k]->shape);
    return rsti_refuse(operands[0], RST_ERROR_VALUE, "%s: shapes %s%s%s and %s do not broadcast",
                       operation, shapes[0].text, count > 2 ? ", " : "",
                       count > 2 ? shapes[1].text : "", shapes[count - 1].text);
}

rst_expr *rsti_computed(const char *operation, unsigned action, rst_dtype dtype, int count,
                        rst_expr *const *operands) {
    for (int k = 0; k < count; k++)
        if (rsti_failed(operands[k]))
            return operands[k];
    int64_t shape[RST_MAX_RANK];
    rst_expr draft = {.kind = RSTI_NODE_COMPUTE, .graph = operands[0]->graph, .dtype = dtype};
    if (!broadcast_shape(&draft, count, operands, shape))
        return refuse_shapes(operation, count, operands);
    draft.compute = (rsti_compute){.action = action, .count = count};
    for (int k = 0; k < count; k++) {
        draft.compute.operands[k] = rsti_broadcast(operation, operands[k], draft.rank, shape);
        if (rsti_failed(draft.compute.operands[k]))
            return draft.compute.operands[k];
    }
    return rsti_add_node(operation, &draft);
}

static rst_expr *apply(const char *operation, unsigned action, rst_expr *x) {
    return rsti_failed(x) ? x : rsti_computed(operation, action, x->dtype, 1, &x);
}

rst_expr *rsti_weakened(rst_expr *x) {
    if (rsti_failed(x) || x->weak || x->rank > 0)
        return x;
    rst_expr draft;
    rsti_draft(&draft, RSTI_NODE_RESHAPE, x, 0, x->shape);
    draft.weak = true;
    return rsti_add_node("arithmetic", &draft);
}

/* `x`, if there is arithmetic on it. A tuple of integers is an array here. */
static rst_expr *operand_of(const char *operation, rst_expr *x) {
    if (rsti_failed(x = rsti_numeric(operation, x)))
        return x;
    if (is_kind(x->dtype, RST_KIND_FLOAT8_E4M3FN) || is_kind(x->dtype, RST_KIND_FLOAT8_E5M2))
        return rsti_refuse(x, RST_ERROR_TYPE,
                           "%s: there is no arithmetic on %s: convert it first, with astype",
                           operation, rsti_type_words(x->graph, x->dtype).text);
    return x->weak && x->rank ? rst_cast(x, x->dtype) : x;
}

static rst_expr *refuse_dtype(const char *operation, const rst_expr *x, rst_dtype dtype,
                              const char *why) {
    return rsti_refuse(x, RST_ERROR_TYPE, "%s: there is no such operation on %s%s", operation,
                       rsti_type_words(x->graph, dtype).text, why);
}

/* Programs have no arithmetic on bool. These go to a uint8 of 0 or 1, and back. */
static rst_expr *bit_of(const char *operation, rst_expr *x) {
    if (rsti_failed(x) || x->kind != RSTI_NODE_COMPUTE || x->compute.action == RST_DO_SELECT)
        return rsti_converted(operation, x, RST_U8);
    if (x->compute.action == RST_DO_REINTERPRET && x->compute.operands[0]->dtype == RST_U8)
        return x->compute.operands[0];
    return rsti_computed(operation, RST_DO_REINTERPRET, RST_U8, 1, &x);
}

static rst_expr *on_bits(const char *operation, unsigned action, rst_expr *a, rst_expr *b) {
    rst_expr *bits[] = {bit_of(operation, a), bit_of(operation, b)};
    rst_expr *bit = rsti_computed(operation, action, RST_U8, 2, bits);
    return rsti_computed(operation, RST_DO_REINTERPRET, RST_BOOL, 1, &bit);
}

static rst_expr *rounded(const char *operation, rst_expr *x) {
    if (!is_whole(x->dtype))
        return apply(operation, RST_DO_RINT, x);
    int64_t size = RST_DTYPE_SIZE(x->dtype);
    return rst_cast(x, RST_DTYPE(RST_KIND_FLOAT, size < 8 ? 2 * size : 8));
}

/* `x` is in the host's byte order. */
static rst_expr *unary(const char *name, rst_unary_op op, rst_expr *x) {
    rst_dtype dtype = x->dtype;
    bool is_bool = dtype == RST_BOOL, is_complex = is_kind(dtype, RST_KIND_COMPLEX);
    switch (op) {
    case RST_UNARY_NEGATE:
        return is_bool ? refuse_dtype(name, x, dtype, ": use ~") : apply(name, RST_DO_NEGATE, x);
    case RST_UNARY_INVERT:
        if (is_bool)
            return on_bits(name, RST_DO_XOR, x, rsti_scalar(x->graph, RST_U8, 1));
        return is_whole(dtype) ? apply(name, RST_DO_INVERT, x) : refuse_dtype(name, x, dtype, "");
    case RST_UNARY_ABS:
        if (is_complex)
            return refuse_dtype(name, x, dtype, ", as its result is not exactly defined");
        return is_bool || is_kind(dtype, RST_KIND_UINT) ? x : apply(name, RST_DO_ABS, x);
    case RST_UNARY_CONJ:
        return is_complex ? apply(name, RST_DO_CONJ, x) : is_bool ? rst_cast(x, RST_I8) : x;
    case RST_UNARY_RINT:
    case RST_UNARY_ROUND:
        return op == RST_UNARY_ROUND && is_integer(dtype) ? x : rounded(name, x);
    default:
        if (is_complex)
            return refuse_dtype(name, x, dtype, "");
        return is_whole(dtype) ? x
                               : apply(name, op == RST_UNARY_FLOOR ? RST_DO_FLOOR : RST_DO_CEIL, x);
    }
}

rst_expr *rst_unary(rst_unary_op op, rst_expr *x) {
    static const char *const names[] = {"negative", "invert", "abs",   "conj",
                                        "rint",     "round",  "floor", "ceil"};
    if (rsti_failed(x))
        return x;
    if ((unsigned)op > RST_UNARY_CEIL)
        return rsti_refuse(x, RST_ERROR_VALUE, "unary: %d is no operation", (int)op);
    if (rsti_failed(x = operand_of(names[op], x)))
        return x;
    bool weak = x->weak && op <= RST_UNARY_INVERT;
    x = rst_cast(x, weak && x->dtype == RST_BOOL ? RST_I64 : x->dtype & ~RST_SWAPPED);
    if (!rsti_failed(x))
        x = unary(names[op], op, x);
    return weak ? rsti_weakened(x) : x;
}

static rst_expr *in_dtype(const char *name, rst_binary_op op, rst_dtype dtype, rst_dtype result,
                          rst_expr *a, rst_expr *b) {
    rst_expr *operands[] = {rsti_converted(name, a, dtype), rsti_converted(name, b, dtype)};
    return rsti_computed(name, RST_DO_ADD + op, result, 2, operands);
}

/* What a comparison gives when its left operand is the smaller, or else the larger. */
static bool holds_when(rst_binary_op op, bool smaller) {
    if (op >= RST_BINARY_EQUAL)
        return op == RST_BINARY_NOT_EQUAL;
    return smaller == (op <= RST_BINARY_LESS_EQUAL);
}

/* A comparison of `x` with a constant beyond its range, which is the same everywhere. */
static rst_expr *everywhere(const char *name, rst_expr *x, bool value) {
    return in_dtype(name, value ? RST_BINARY_EQUAL : RST_BINARY_NOT_EQUAL, x->dtype & ~RST_SWAPPED,
                    RST_BOOL, x, x);
}

/* No dtype holds both a signed integer and a uint64. */
static rst_expr *compare_mixed(const char *name, rst_binary_op op, rst_expr *a, rst_expr *b) {
    rst_expr *signed_one = is_kind(a->dtype, RST_KIND_INT) ? a : b;
    rst_dtype dtype = signed_one->dtype & ~RST_SWAPPED;
    rst_expr *choice[] = {
        in_dtype(name, RST_BINARY_LESS, dtype, RST_BOOL, signed_one,
                 rsti_scalar(a->graph, dtype, 0)),
        rsti_scalar(a->graph, RST_BOOL, holds_when(op, signed_one == a)),
        in_dtype(name, op, RST_U64, RST_BOOL, rst_cast(a, RST_U64), rst_cast(b, RST_U64))};
    return rsti_computed(name, RST_DO_SELECT, RST_BOOL, 3, choice);
}

/* Exact, whatever the two integer dtypes are. */
static rst_expr *compare_integers(const char *name, rst_binary_op op, rst_expr *a, rst_expr *b) {
    if (a->weak != b->weak) {
        rst_expr *number = a->weak ? a : b, *array = a->weak ? b : a;
        int side = rsti_is_constant(number) ? rsti_compare_with_range(number, array->dtype) : 0;
        if (side)
            return everywhere(name, array, holds_when(op, (side < 0) == (number == a)));
        if (rsti_is_constant(number))
            return in_dtype(name, op, array->dtype & ~RST_SWAPPED, RST_BOOL, a, b);
    }
    if (rsti_failed(a = rst_cast(a, a->dtype)))
        return a;
    if (rsti_failed(b = rst_cast(b, b->dtype)))
        return b;
    rst_dtype dtype = rsti_common_dtype(a, b);
    return is_integer(dtype) ? in_dtype(name, op, dtype, RST_BOOL, a, b)
                             : compare_mixed(name, op, a, b);
}

static rst_expr *compare(const char *name, rst_binary_op op, rst_expr *a, rst_expr *b) {
    if (is_integer(a->dtype) && is_integer(b->dtype))
        return compare_integers(name, op, a, b);
    rst_dtype dtype = rsti_common_dtype(a, b);
    if (is_kind(dtype, RST_KIND_COMPLEX) && op < RST_BINARY_EQUAL)
        return refuse_dtype(name, a, dtype, ": complex numbers have no order");
    return in_dtype(name, op, dtype == RST_BOOL ? RST_U8 : dtype, RST_BOOL, a, b);
}

static rst_expr *on_bools(const char *name, rst_binary_op op, rst_expr *a, rst_expr *b) {
    switch (op) {
    case RST_BINARY_SUBTRACT:
        return refuse_dtype(name, a, RST_BOOL, ": use ^");
    case RST_BINARY_MULTIPLY:
    case RST_BINARY_AND:
    case RST_BINARY_MINIMUM:
        return on_bits(name, RST_DO_AND, a, b);
    case RST_BINARY_ADD:
    case RST_BINARY_OR:
    case RST_BINARY_MAXIMUM:
        return on_bits(name, RST_DO_OR, a, b);
    case RST_BINARY_XOR:
        return on_bits(name, RST_DO_XOR, a, b);
    default:
        return in_dtype(name, op, RST_I8, RST_I8, a, b);
    }
}

static rst_expr *binary(const char *name, rst_binary_op op, rst_expr *a, rst_expr *b) {
    if (op >= RST_BINARY_LESS && op <= RST_BINARY_NOT_EQUAL)
        return compare(name, op, a, b);
    rst_dtype dtype = rsti_common_dtype(a, b);
    bool is_bitwise = op >= RST_BINARY_AND && op <= RST_BINARY_XOR;
    if (dtype == RST_BOOL && a->weak && b->weak && op < RST_BINARY_MINIMUM && !is_bitwise)
        dtype = RST_I64;
    if (op == RST_BINARY_DIVIDE && is_kind(b->dtype, RST_KIND_COMPLEX))
        return rsti_refuse(a, RST_ERROR_TYPE,
                           "%s: a complex divisor has no exactly defined result: multiply by its "
                           "reciprocal",
                           name);
    if (op == RST_BINARY_DIVIDE && is_whole(dtype))
        dtype = RST_F64;
    if (dtype == RST_BOOL)
        return on_bools(name, op, a, b);
    if (op >= RST_BINARY_FLOOR_DIVIDE && op <= RST_BINARY_SHIFT_RIGHT && !is_whole(dtype))
        return refuse_dtype(name, a, dtype,
                            is_whole(a->dtype) && is_whole(b->dtype)
                                ? ", which a signed integer and a uint64 make: use astype"
                                : ": it takes integers");
    if (op >= RST_BINARY_MINIMUM && is_kind(dtype, RST_KIND_COMPLEX))
        return refuse_dtype(name, a, dtype, ": complex numbers have no order");
    return in_dtype(name, op, dtype, dtype, a, b);
}

rst_expr *rst_binary(rst_binary_op op, rst_expr *a, rst_expr *b) {
    static const char *const names[] = {"add",          "subtract",   "multiply",      "divide",
                                        "floor_divide", "remainder",  "bitwise_and",   "bitwise_or",
                                        "bitwise_xor",  "left_shift", "right_shift",   "less",
                                        "less_equal",   "greater",    "greater_equal", "equal",
                                        "not_equal",    "minimum",    "maximum"};
    if (rsti_failed(a))
        return a;
    if ((unsigned)op > RST_BINARY_MAXIMUM)
        return rsti_refuse(a, RST_ERROR_VALUE, "binary: %d is no operation", (int)op);
    if (rsti_failed(b = operand_of(names[op], rsti_beside(names[op], a, b))))
        return b;
    if (rsti_failed(a = operand_of(names[op], a)))
        return a;
    rst_expr *result = binary(names[op], op, a, b);
    return a->weak && b->weak && op < RST_BINARY_MINIMUM ? rsti_weakened(result) : result;
}

/* Whether each element is other than 0. */
static rst_expr *truth_of(rst_expr *x) {
    if (rsti_failed(x) || !is_kind(x->dtype, RST_KIND_COMPLEX))
        return rst_cast(x, RST_BOOL);
    return rst_binary(RST_BINARY_NOT_EQUAL, x, rsti_scalar(x->graph, RST_BOOL, 0));
}

rst_expr *rst_where(rst_expr *condition, rst_expr *a, rst_expr *b) {
    static const char name[] = "where";
    rst_expr *operands[] = {condition, a, b};
    for (int k = 0; k < 3; k++) {
        rst_expr *x = rsti_numeric(name, k ? rsti_beside(name, condition, operands[k]) : condition);
        if (rsti_failed(operands[k] = rsti_is_weak(x) && x->rank ? rst_cast(x, x->dtype) : x))
            return operands[k];
    }
    a = operands[1];
    b = operands[2];
    /* Two kinds of float8 are chosen between only if neither has to be converted. */
    for (int k = 1; k < 3 && !a->weak && !b->weak && a->dtype != b->dtype; k++)
        if (rsti_failed(operands[k] = operand_of(name, operands[k])))
            return operands[k];
    rst_dtype dtype = rsti_common_dtype(a, b);
    operands[0] = truth_of(operands[0]);
    operands[1] = rsti_converted(name, a, dtype);
    operands[2] = rsti_converted(name, b, dtype);
    return rsti_computed(name, RST_DO_SELECT, dtype, 3, operands);
}

rst_expr *rst_arange(rst_graph *graph, int64_t start, int64_t stop, int64_t step) {
    if (!graph)
        return NULL;
    int64_t count = 0;
    rst_expr draft = {
        .kind = RSTI_NODE_ARANGE, .graph = graph, .dtype = RST_I64, .rank = 1, .shape = &count};
    if (step == 0)
        return rsti_refuse(&draft, RST_ERROR_VALUE, "arange: the step is 0");
    if (step > 0 ? start < stop : start > stop) {
        uint64_t distance =
            step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
        uint64_t steps = (distance - 1) / rsti_magnitude(step);
        count = steps < INT64_MAX ? (int64_t)steps + 1 : INT64_MAX;
    }
    /* Numbers that would strain the planner's offsets are left to arithmetic, which wraps. */
    bool is_mild = (rsti_magnitude(start) | rsti_magnitude(stop) | rsti_magnitude(step)) >> 48 == 0;
    draft.arange = is_mild ? (rsti_arange){start, step} : (rsti_arange){0, 1};
    rst_expr *x = rsti_add_node("arange", &draft);
    if (is_mild)
        return x;
    x = rst_binary(RST_BINARY_MULTIPLY, x, rsti_scalar(graph, RST_I64, (uint64_t)step));
    return rst_binary(RST_BINARY_ADD, x, rsti_scalar(graph, RST_I64, (uint64_t)start));
}
