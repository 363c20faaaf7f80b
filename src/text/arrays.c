/* Arguments that are arrays: expressions, and nested lists of constants or of expressions. */
#include "text/arguments.h"

/* Checks the lengths, and lists the leaves. */
static void walk_grid(rsti_argument argument, const rsti_value *value, int depth, rsti_grid *grid) {
    bool is_sequence = rsti_is_sequence(value);
    if (is_sequence != (depth < grid->rank) ||
        (is_sequence && (int64_t)value->list.count != grid->shape[depth])) {
        rsti_reject(argument.reader, value->at, RST_ERROR_VALUE,
                    "%s: the lists of %s have uneven lengths", argument.operation, argument.name);
    } else if (is_sequence) {
        for (size_t k = 0; k < value->list.count; k++)
            walk_grid(argument, &value->list.items[k], depth + 1, grid);
    } else {
        grid->leaves[grid->count++] = value;
    }
}

bool rsti_as_grid(rsti_argument argument, rsti_grid *grid) {
    grid->rank = 0;
    grid->count = 0;
    for (const rsti_value *first = argument.value; first && rsti_is_sequence(first);) {
        if (!rsti_passes(argument.reader, rsti_check_rank(argument.operation, grid->rank + 1)))
            return false;
        grid->shape[grid->rank++] = (int64_t)first->list.count;
        first = first->list.count ? first->list.items : NULL;
    }
    const rsti_value *value = argument.value;
    size_t most = grid->rank ? value->list.count + value->nested : 1;
    grid->leaves = rsti_scratch(argument.reader, most, sizeof *grid->leaves);
    if (grid->leaves)
        walk_grid(argument, value, 0, grid);
    return grid->leaves && !argument.reader->failed;
}

/* What a dtype is asked for with, when the constants choose it. */
enum { ANY_NUMBERS = 0, ANY_INTEGERS = 1 };

static rst_dtype natural_dtype(rsti_argument argument, const rsti_grid *grid, rst_dtype wanted,
                               rst_status status) {
    rsti_value_kind widest = grid->count ? RSTI_VALUE_BOOL : RSTI_VALUE_REAL;
    bool is_unsigned = false;
    for (size_t k = 0; k < grid->count; k++) {
        const rsti_value *leaf = grid->leaves[k];
        if (wanted == ANY_INTEGERS && leaf->kind != RSTI_VALUE_INTEGER)
            rsti_reject_kind(rsti_item_of(argument, leaf), status, "integers");
        else if (!rsti_is_number(leaf))
            rsti_reject_kind(rsti_item_of(argument, leaf), status, "an array");
        is_unsigned |= leaf->kind == RSTI_VALUE_INTEGER && leaf->integer > INT64_MAX;
        widest = leaf->kind > widest ? leaf->kind : widest;
    }
    if (wanted == ANY_INTEGERS || widest == RSTI_VALUE_INTEGER)
        return is_unsigned ? RST_U64 : RST_I64;
    return widest == RSTI_VALUE_BOOL ? RST_BOOL : widest == RSTI_VALUE_REAL ? RST_F64 : RST_C128;
}

static __attribute__((noinline)) rst_expr *constant_array(rsti_argument argument, rst_dtype dtype,
                                                          rst_status status) {
    rsti_reader *reader = argument.reader;
    rsti_grid grid;
    if (!rsti_as_grid(argument, &grid))
        return NULL;
    if (dtype <= ANY_INTEGERS)
        dtype = natural_dtype(argument, &grid, dtype, status);
    size_t size = RST_DTYPE_SIZE(dtype);
    unsigned char *data = rsti_scratch(reader, grid.count, size);
    for (size_t k = 0; k < grid.count && !reader->failed; k++)
        rsti_as_element(rsti_item_of(argument, grid.leaves[k]), dtype, data + k * size);
    if (reader->failed)
        return NULL;
    return rsti_adopt(reader, rst_constant(reader->graph, dtype, grid.rank, grid.shape, data));
}

static const rst_expr *first_array(const rsti_value *value, int depth) {
    const rst_expr *found = value->kind == RSTI_VALUE_ARRAY ? value->array : NULL;
    for (size_t k = 0; rsti_is_sequence(value) && depth && !found && k < value->list.count; k++)
        found = first_array(&value->list.items[k], depth - 1);
    return found;
}

/* A number that comes with each submit cannot be known to fit an integer exactly. */
static rst_expr *weak_input(rsti_argument argument, rst_dtype dtype) {
    rst_expr *x = argument.value->array;
    rst_kind kind = RST_DTYPE_KIND(dtype);
    if ((kind == RST_KIND_INT || kind == RST_KIND_UINT) && x->dtype != RST_BOOL)
        rsti_reject(argument.reader, argument.value->at, RST_ERROR_TYPE,
                    "%s: %s is a float, but the array is %s: give an integer", argument.operation,
                    argument.name, rsti_type_words(argument.reader->graph, dtype).text);
    return rsti_adopt(argument.reader, rst_cast(x, dtype > ANY_INTEGERS ? dtype : x->dtype));
}

/* A list with an expression in it is a stack, whose constants take that expression's dtype. */
static rst_expr *any_array(rsti_argument argument, rst_dtype dtype, rst_status status) {
    const rsti_value *value = argument.value;
    if (value->kind == RSTI_VALUE_ARRAY)
        return rsti_is_weak(value->array) ? weak_input(argument, dtype) : value->array;
    const rst_expr *inner = first_array(value, RST_MAX_RANK);
    if (!inner)
        return constant_array(argument, dtype, status);
    if (!rsti_is_weak(inner) || dtype <= ANY_INTEGERS)
        dtype = inner->dtype;
    rst_expr **parts =
        rsti_scratch(argument.reader, value->list.count + value->nested, sizeof *parts);
    for (size_t k = 0; k < value->list.count && !argument.reader->failed; k++)
        parts[k] = any_array(rsti_item_of(argument, &value->list.items[k]), dtype, status);
    if (argument.reader->failed)
        return NULL;
    return rsti_adopt(argument.reader, rst_stack(value->list.count, parts, 0));
}

rst_expr *rsti_as_array(rsti_argument argument, rst_dtype dtype) {
    return any_array(argument, dtype, RST_ERROR_TYPE);
}

rst_expr *rsti_as_operand(rsti_argument argument, const rsti_value *other) {
    const rsti_value *value = argument.value;
    if (value->kind == RSTI_VALUE_ARRAY)
        return value->array;
    if (!rsti_is_number(value))
        return rsti_as_array(argument, 0);
    /* An integer beyond 64 bits can only meet a float. */
    rst_kind meets =
        other->kind == RSTI_VALUE_ARRAY ? RST_DTYPE_KIND(other->array->dtype) : RST_KIND_INT;
    bool is_huge = value->kind == RSTI_VALUE_INTEGER &&
                   (value->integer < INT64_MIN || value->integer > UINT64_MAX);
    bool is_float =
        meets == RST_KIND_FLOAT || meets == RST_KIND_BFLOAT || meets == RST_KIND_COMPLEX;
    return rst_weak(rsti_as_array(argument, is_huge && is_float ? RST_F64 : 0));
}

rst_expr *rsti_as_indices(rsti_argument argument, rst_status status) {
    return any_array(argument, ANY_INTEGERS, status);
}

const void *rsti_as_fill(rsti_argument argument, const rst_expr *x) {
    if (rsti_is_absent(argument))
        return NULL;
    const rsti_value *value = argument.value;
    if (value->kind == RSTI_VALUE_ARRAY && rsti_is_constant(value->array) && !value->array->rank &&
        value->array->dtype == x->dtype)
        return value->array->array.data;
    unsigned char *element = rsti_scratch(argument.reader, 1, RST_DTYPE_SIZE(x->dtype));
    if (element)
        rsti_as_element(argument, x->dtype, element);
    return element;
}
