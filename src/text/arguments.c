/* Arguments that are integers, axes, choices and dtypes. */
#include "text/arguments.h"

#include <limits.h>
#include <stdio.h>

void rsti_reject_kind(rsti_argument argument, rst_status status, const char *wanted) {
    rsti_reject(argument.reader, argument.value->at, status, "%s: %s must be %s, not %s",
                argument.operation, argument.name, wanted, rsti_describe(argument.value));
}

static rsti_integer exact_integer(rsti_argument argument) {
    if (argument.value->kind == RSTI_VALUE_INTEGER)
        return argument.value->integer;
    bool is_scalar = argument.value->kind == RSTI_VALUE_ARRAY && argument.value->array->rank == 0;
    rsti_reject_kind(argument, RST_ERROR_TYPE,
                     is_scalar ? "an integer constant (as an input, pass int(k))"
                               : "an integer constant");
    return 0;
}

int64_t rsti_as_integer(rsti_argument argument, int64_t omitted) {
    rsti_integer integer = argument.value ? exact_integer(argument) : omitted;
    if (integer >= INT64_MIN && integer <= INT64_MAX)
        return (int64_t)integer;
    rsti_reject(argument.reader, argument.value->at, RST_ERROR_LIMIT, "%s: %s overflows 64 bits",
                argument.operation, argument.name);
    return 0;
}

int64_t rsti_as_bound(rsti_argument argument) {
    rsti_integer integer = exact_integer(argument);
    return integer > INT64_MAX ? INT64_MAX : integer <= RST_NONE ? RST_NONE + 1 : (int64_t)integer;
}

int rsti_as_axis(rsti_argument argument, int omitted) {
    if (!argument.value)
        return omitted;
    rsti_integer axis = exact_integer(argument);
    if (axis > RST_FLAT && axis <= INT_MAX)
        return (int)axis;
    rsti_reject(argument.reader, argument.value->at, RST_ERROR_AXIS,
                "%s: %s is far beyond any array's rank", argument.operation, argument.name);
    return 0;
}

int rsti_as_axis_or_flat(rsti_argument argument, int omitted) {
    return argument.value && rsti_is_absent(argument) ? RST_FLAT : rsti_as_axis(argument, omitted);
}

/* Room for a result for each item. A value that is no sequence is its own one item. */
static void *room_for_items(rsti_argument argument, size_t size, const rsti_value **items,
                            int *count) {
    bool many = rsti_is_sequence(argument.value);
    *items = many ? argument.value->list.items : argument.value;
    size_t length = many ? argument.value->list.count : 1;
    void *room = rsti_scratch(argument.reader, length, size);
    *count = room ? (int)length : 0;
    return room;
}

const int64_t *rsti_as_integers(rsti_argument argument, int *count) {
    const rsti_value *items;
    int64_t *integers = room_for_items(argument, sizeof *integers, &items, count);
    for (int k = 0; k < *count; k++)
        integers[k] = rsti_as_integer(rsti_item_of(argument, &items[k]), 0);
    return integers;
}

const int *rsti_as_axes(rsti_argument argument, int *count) {
    *count = 0;
    if (rsti_is_absent(argument))
        return NULL;
    const rsti_value *items;
    int *axes = room_for_items(argument, sizeof *axes, &items, count);
    for (int k = 0; k < *count; k++)
        axes[k] = rsti_as_axis(rsti_item_of(argument, &items[k]), 0);
    return axes;
}

int rsti_as_choice(rsti_argument argument, const char *const *choices) {
    const rsti_value *value = argument.value;
    if (!value)
        return 0;
    bool is_string = value->kind == RSTI_VALUE_STRING;
    for (int k = 0; is_string && choices[k]; k++)
        if (rsti_spells(value, choices[k]))
            return k;
    char wanted[128];
    size_t used = 0;
    for (int k = 0; choices[k]; k++) {
        const char *separator = choices[k + 1] ? ", " : " or ";
        used +=
            snprintf(wanted + used, sizeof wanted - used, "%s'%s'", k ? separator : "", choices[k]);
    }
    if (is_string)
        rsti_reject(argument.reader, value->at, RST_ERROR_VALUE, "%s: %s must be %s, not '%.*s'",
                    argument.operation, argument.name, wanted, rsti_shown(value),
                    value->text.bytes);
    else
        rsti_reject_kind(argument, RST_ERROR_TYPE, wanted);
    return 0;
}

rst_dtype rsti_as_dtype(rsti_argument argument, rst_dtype absent) {
    const rsti_value *value = argument.value;
    if (rsti_is_absent(argument))
        return absent;
    if (value->kind == RSTI_VALUE_DTYPE)
        return value->dtype;
    rst_dtype dtype = absent;
    if (value->kind != RSTI_VALUE_STRING || strlen(value->text.bytes) != value->text.length)
        rsti_reject_kind(argument, RST_ERROR_TYPE, "such as float32, 'uint8' or '>i4'");
    else if (rst_dtype_parse(value->text.bytes, &dtype))
        rsti_reject(argument.reader, value->at, RST_ERROR_TYPE, "%s: %s", argument.operation,
                    rst_last_error());
    return dtype;
}
