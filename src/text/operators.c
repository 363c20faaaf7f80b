/* Operators, on arrays, numbers, and the tuples and lists of shapes. */
#include "text/arguments.h"

void rsti_apply_unary(rsti_reader *reader, rst_unary_op op, rsti_value *value) {
    bool negates = op == RST_UNARY_NEGATE;
    if (value->kind == RSTI_VALUE_ARRAY) {
        *value = rsti_array_value(reader, value->at, rst_unary(op, value->array));
    } else if (rsti_is_whole(value)) {
        rsti_value operand = *value;
        *value = rsti_integer_value(operand.at, negates ? 0 : -1);
        rsti_calculate(reader, RST_BINARY_SUBTRACT, value, &operand);
    } else if (negates && rsti_is_number(value)) {
        value->real = -value->real;
        value->imag = value->kind == RSTI_VALUE_COMPLEX ? -value->imag : 0;
    } else {
        rsti_reject(reader, value->at, RST_ERROR_TYPE, "there is no '%c' for %s",
                    negates ? '-' : '~', rsti_describe(value));
    }
}

/* `times` copies of `first`, and then the items of `rest`. */
static rsti_value joined(rsti_reader *reader, const rsti_value *first, rsti_integer times,
                         const rsti_value *rest) {
    size_t length = first->list.count, n_rest = rest ? rest->list.count : 0;
    if (length && times > RSTI_MAX_ITEMS)
        times = RSTI_MAX_ITEMS + 1; /* which is refused below */
    size_t repeated = length && times > 0 ? length * (size_t)times : 0;
    rsti_value *items = rsti_scratch(reader, repeated + n_rest, sizeof *items);
    if (!items)
        return *first;
    for (size_t k = 0; k < repeated + n_rest; k++)
        items[k] = k < repeated ? first->list.items[k % length] : rest->list.items[k - repeated];
    return rsti_list_value(reader, first->kind, first->at, items, repeated + n_rest);
}

void rsti_apply_binary(rsti_reader *reader, rst_binary_op op, rsti_value *left,
                       const rsti_value *right) {
    const char *sign = rsti_operators[op].sign;
    if (left->kind == RSTI_VALUE_ARRAY || right->kind == RSTI_VALUE_ARRAY) {
        rst_expr *a = rsti_as_operand((rsti_argument){reader, sign, "an operand", left}, right);
        rst_expr *b = rsti_as_operand((rsti_argument){reader, sign, "an operand", right}, left);
        *left = rsti_array_value(reader, left->at, rst_binary(op, a, b));
    } else if (rsti_is_number(left) && rsti_is_number(right)) {
        rsti_calculate(reader, op, left, right);
    } else if (op == RST_BINARY_ADD && rsti_is_sequence(left) && left->kind == right->kind) {
        *left = joined(reader, left, 1, right);
    } else if (op == RST_BINARY_MULTIPLY && rsti_is_sequence(left) && rsti_is_whole(right)) {
        *left = joined(reader, left, right->integer, NULL);
    } else if (op == RST_BINARY_MULTIPLY && rsti_is_whole(left) && rsti_is_sequence(right)) {
        *left = joined(reader, right, left->integer, NULL);
    } else {
        rsti_reject(reader, left->at, RST_ERROR_TYPE, "there is no '%s' for %s and %s", sign,
                    rsti_describe(left), rsti_describe(right));
    }
}
