/* The functions that convert and compute. */
#include "text/functions.h"

static rst_expr *call_astype(rsti_call *call) {
    return rst_cast(call->x, rsti_as_dtype(call->arguments[1], RST_F64));
}

static rst_expr *call_view(rsti_call *call) {
    const rsti_value *dtype = call->arguments[1].value;
    if (dtype && (rsti_is_sequence(dtype) || rsti_is_whole(dtype)))
        rsti_reject(call->reader, dtype->at, RST_ERROR_TYPE,
                    "view takes a dtype: for another shape, write x.reshape(shape)");
    return rst_reinterpret(call->x, rsti_as_dtype(call->arguments[1], call->x->dtype));
}

static rst_expr *call_real(rsti_call *call) {
    return rst_real(call->x);
}

static rst_expr *call_imag(rsti_call *call) {
    return rst_imag(call->x);
}

static rst_expr *call_unary(rsti_call *call) {
    static const char *const names[] = {
        [RST_UNARY_ABS] = "abs",     [RST_UNARY_CONJ] = "conj",   [RST_UNARY_RINT] = "rint",
        [RST_UNARY_ROUND] = "round", [RST_UNARY_FLOOR] = "floor", [RST_UNARY_CEIL] = "ceil"};
    rst_unary_op op = RST_UNARY_ABS;
    while (strcmp(names[op], call->function->name))
        op++;
    return rst_unary(op, call->x);
}

static rst_expr *call_extreme(rsti_call *call) {
    const rsti_argument *arguments = call->arguments;
    rst_expr *a = rsti_as_operand(arguments[0], arguments[1].value);
    rst_expr *b = rsti_as_operand(arguments[1], arguments[0].value);
    bool is_minimum = !strcmp(call->function->name, "minimum");
    return rst_binary(is_minimum ? RST_BINARY_MINIMUM : RST_BINARY_MAXIMUM, a, b);
}

static rst_expr *call_where(rsti_call *call) {
    rst_expr *a = rsti_as_operand(call->arguments[1], call->arguments[2].value);
    return rst_where(call->x, a, rsti_as_operand(call->arguments[2], call->arguments[1].value));
}

/* As in NumPy, a bound that no integer of the dtype passes is none, and so need not fit. */
static bool is_bound(rsti_argument bound, rst_dtype dtype, bool is_upper) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    if (rsti_is_absent(bound))
        return false;
    if (bound.value->kind != RSTI_VALUE_INTEGER || (kind != RST_KIND_INT && kind != RST_KIND_UINT))
        return true;
    rsti_integer span = (rsti_integer)1 << 8 * RST_DTYPE_SIZE(dtype);
    rsti_integer least = kind == RST_KIND_INT ? -span / 2 : 0;
    return is_upper ? bound.value->integer < least + span - 1 : bound.value->integer > least;
}

static rst_expr *call_clip(rsti_call *call) {
    rst_expr *x = call->x;
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        rsti_argument bound = call->arguments[1 + is_upper];
        rsti_value so_far = rsti_array_value(call->reader, call->at, x);
        if (is_bound(bound, call->x->dtype, is_upper))
            x = rst_binary(is_upper ? RST_BINARY_MINIMUM : RST_BINARY_MAXIMUM, x,
                           rsti_as_operand(bound, &so_far));
    }
    return x;
}

const rsti_function rsti_number_functions[] = {
    {"astype", RSTI_BOTH, call_astype, 2, {"a", "dtype"}},
    {"view", RSTI_METHOD | RSTI_SPREAD, call_view, 1, {"a", "dtype"}},
    {"real", RSTI_FUNCTION, call_real, 1, {"val"}},
    {"imag", RSTI_FUNCTION, call_imag, 1, {"val"}},
    {"abs", RSTI_FUNCTION, call_unary, 1, {"x"}},
    {"conj", RSTI_BOTH, call_unary, 1, {"x"}},
    {"rint", RSTI_FUNCTION, call_unary, 1, {"x"}},
    {"round", RSTI_BOTH, call_unary, 1, {"a"}},
    {"floor", RSTI_FUNCTION, call_unary, 1, {"x"}},
    {"ceil", RSTI_FUNCTION, call_unary, 1, {"x"}},
    {"minimum", RSTI_FUNCTION | RSTI_NO_ARRAY, call_extreme, 2, {"a", "b"}},
    {"maximum", RSTI_FUNCTION | RSTI_NO_ARRAY, call_extreme, 2, {"a", "b"}},
    {"where", RSTI_FUNCTION, call_where, 3, {"condition", "a", "b"}},
    {"clip", RSTI_BOTH, call_clip, 1, {"a", "min", "max"}},
    {0},
};
