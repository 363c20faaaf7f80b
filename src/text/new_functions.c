/* The functions that make arrays which take no memory. */
#include "text/functions.h"

#include <restride/numbers.h>

/* `dtype` is 0 for the value's own. */
static rst_expr *filled(const rsti_call *call, rsti_argument value, rst_dtype dtype) {
    int rank;
    const int64_t *shape = rsti_as_integers(call->arguments[0], &rank);
    rst_expr *x = rsti_as_array(value, dtype);
    if (!rsti_failed(x) && dtype && x->dtype != dtype)
        x = rst_cast(x, dtype);
    return rst_broadcast(x, rank, shape);
}

static rst_expr *call_full(rsti_call *call) {
    return filled(call, call->arguments[1], rsti_as_dtype(call->arguments[2], 0));
}

static rst_expr *call_ones(rsti_call *call) {
    rsti_value one = rsti_integer_value(call->at, 1);
    return filled(call, (rsti_argument){call->reader, "ones", "the value", &one},
                  rsti_as_dtype(call->arguments[1], RST_F64));
}

static rst_expr *zero_bytes(const rsti_call *call, rst_dtype dtype, int rank,
                            const int64_t *shape) {
    void *zero = rsti_scratch(call->reader, 1, RST_DTYPE_SIZE(dtype));
    if (!zero)
        return NULL;
    memset(zero, 0, RST_DTYPE_SIZE(dtype));
    return rst_broadcast(rst_constant(call->reader->graph, dtype, 0, NULL, zero), rank, shape);
}

static rst_expr *call_zeros(rsti_call *call) {
    int rank;
    const int64_t *shape = rsti_as_integers(call->arguments[0], &rank);
    return zero_bytes(call, rsti_as_dtype(call->arguments[1], RST_F64), rank, shape);
}

static rst_expr *call_zeros_like(rsti_call *call) {
    const rst_expr *x = call->x;
    return zero_bytes(call, rsti_as_dtype(call->arguments[1], x->dtype), x->rank, x->shape);
}

static double real_of(const rsti_value *value) {
    return rsti_is_whole(value) ? (double)value->integer : value->real;
}

/* NumPy's way with floats: it rounds the first two elements, and steps by their difference. */
static rst_expr *stepped(rsti_argument argument, const rsti_value ends[2], int64_t count,
                         rst_dtype dtype) {
    rst_expr *head[2];
    for (int k = 0; k < 2; k++)
        head[k] = rsti_as_array(rsti_item_of(argument, &ends[k < count ? k : 0]), dtype);
    if (argument.reader->failed)
        return NULL;
    bool is_half = RST_DTYPE_SIZE(dtype) < 4 && RST_DTYPE_KIND(dtype) > RST_KIND_UINT;
    rst_dtype wide = is_half ? RST_F32 : dtype & ~RST_SWAPPED;
    rst_expr *first = rst_cast(head[0], wide);
    rst_expr *step = rst_binary(RST_BINARY_SUBTRACT, rst_cast(head[1], wide), first);
    rst_expr *k = rst_cast(rst_arange(argument.reader->graph, 2, count, 1), wide);
    rst_expr *rest = rst_binary(RST_BINARY_ADD, first, rst_binary(RST_BINARY_MULTIPLY, k, step));
    rst_expr *parts[2] = {rst_stack(2, head, 0), rst_cast(rest, dtype)};
    return rst_slice(rst_concatenate(2, parts, 0), 0, 0, count, 1);
}

/* Whether converting the integers gives what stepped() would. */
static bool converts_exactly(const int64_t bounds[3], rst_dtype dtype) {
    enum { IN_ANY_FLOAT = 4, IN_FLOAT32 = 1 << 23 };
    rst_kind kind = RST_DTYPE_KIND(dtype);
    int64_t most = RST_DTYPE_SIZE(dtype) < 4 ? IN_ANY_FLOAT : IN_FLOAT32;
    return kind == RST_KIND_INT || kind == RST_KIND_UINT ||
           (bounds[0] >= -most && bounds[0] <= most && bounds[2] >= -most && bounds[2] <= most &&
            bounds[1] >= -IN_FLOAT32 && bounds[1] <= IN_FLOAT32);
}

static rst_expr *call_arange(rsti_call *call) {
    rsti_reader *reader = call->reader;
    const rsti_argument *arguments = call->arguments;
    rsti_value numbers[3] = {rsti_integer_value(call->at, 0), {0}, rsti_integer_value(call->at, 1)};
    bool are_whole = true;
    for (int k = 0; k < 3; k++) {
        if (rsti_is_absent(arguments[k]))
            continue;
        if (!rsti_is_whole(arguments[k].value) && arguments[k].value->kind != RSTI_VALUE_REAL)
            rsti_reject_kind(arguments[k], RST_ERROR_TYPE, "a real constant");
        are_whole &= rsti_is_whole(arguments[k].value);
        numbers[!k && rsti_is_absent(arguments[1]) ? 1 : k] = *arguments[k].value;
    }
    rst_dtype dtype = rsti_as_dtype(arguments[3], are_whole ? RST_I64 : RST_F64);
    if (!numbers[1].kind || RST_DTYPE_KIND(dtype) == RST_KIND_BOOL)
        rsti_reject(reader, call->at, RST_ERROR_TYPE, "arange: it needs a stop, and no bool dtype");
    if (reader->failed)
        return NULL;
    if (are_whole) {
        int64_t bounds[3];
        for (int k = 0; k < 3; k++)
            bounds[k] = rsti_as_integer(rsti_item_of(arguments[k], &numbers[k]), 0);
        if (converts_exactly(bounds, dtype))
            return rst_cast(rst_arange(reader->graph, bounds[0], bounds[1], bounds[2]), dtype);
    }
    double count =
        rst_ceil_f64((real_of(&numbers[1]) - real_of(&numbers[0])) / real_of(&numbers[2]));
    if (real_of(&numbers[2]) == 0 || !(count < 0x1p63))
        rsti_reject(reader, call->at, RST_ERROR_VALUE, "arange: these steps never reach the stop");
    rsti_value ends[2] = {numbers[0], numbers[0]};
    rsti_calculate(reader, RST_BINARY_ADD, &ends[1], &numbers[2]);
    return reader->failed ? NULL
                          : stepped(arguments[0], ends, count > 0 ? (int64_t)count : 0, dtype);
}

enum { MAKER = RSTI_FUNCTION | RSTI_NO_ARRAY };

const rsti_function rsti_new_functions[] = {
    {"arange", MAKER, call_arange, 0, {"start", "stop", "step", "dtype"}},
    {"zeros", MAKER, call_zeros, 1, {"shape", "dtype"}},
    {"ones", MAKER, call_ones, 1, {"shape", "dtype"}},
    {"full", MAKER, call_full, 2, {"shape", "fill_value", "dtype"}},
    {"zeros_like", RSTI_FUNCTION, call_zeros_like, 1, {"a", "dtype"}},
    {0},
};
