/* Python's grammar for the expressions of the language. Only brackets recurse, and the tokens
 * limit how deep they nest. */
#include "text/reader.h"

static rsti_value read_sum(rsti_reader *reader);

static bool evaluates(const rsti_reader *reader) {
    return !reader->failed && !reader->syntax_only;
}

static bool take_token(rsti_reader *reader, int token) {
    if (reader->cursor.token != token)
        return false;
    rsti_next_token(reader);
    return true;
}

static void reject_token(rsti_reader *reader, const char *expected) {
    const rsti_cursor *cursor = &reader->cursor;
    if (reader->failed)
        return;
    rsti_value found = {.text.bytes = reader->text + cursor->value.at};
    found.text.length = cursor->next - found.text.bytes;
    if (cursor->token == RSTI_TOKEN_END)
        rsti_reject(reader, cursor->value.at, RST_ERROR_SYNTAX, "expected %s, but the text ends",
                    expected);
    else if (cursor->token == RSTI_TOKEN_LITERAL)
        rsti_reject(reader, cursor->value.at, RST_ERROR_SYNTAX, "expected %s, not %s", expected,
                    rsti_describe(&cursor->value));
    else
        rsti_reject(reader, cursor->value.at, RST_ERROR_SYNTAX, "expected %s, not '%.*s'", expected,
                    rsti_shown(&found), found.text.bytes);
}

static void close_bracket(rsti_reader *reader, int closer, uint32_t opened_at) {
    if (take_token(reader, closer))
        return;
    if (reader->cursor.token == RSTI_TOKEN_END)
        rsti_reject(reader, opened_at, RST_ERROR_SYNTAX, "this '%c' is never closed",
                    closer == ')' ? '(' : '[');
    reject_token(reader, closer == ')' ? "',' or ')'" : "',' or ']'");
}

static void push(rsti_reader *reader, rsti_value value) {
    if (!evaluates(reader))
        return;
    if (reader->height == reader->capacity) {
        rsti_value *stack = rsti_scratch(reader, 2 * reader->capacity, sizeof *stack);
        if (!stack)
            return;
        reader->stack = memcpy(stack, reader->stack, reader->height * sizeof *stack);
        reader->capacity *= 2;
    }
    reader->stack[reader->height++] = value;
}

static rsti_value read_bound(rsti_reader *reader) {
    int token = reader->cursor.token;
    if (token == ':' || token == ',' || token == ']' || token == RSTI_TOKEN_END)
        return (rsti_value){.at = reader->cursor.value.at};
    return read_sum(reader);
}

static rsti_value read_key(rsti_reader *reader) {
    rsti_value bounds[3] = {{.at = reader->cursor.value.at}};
    if (reader->cursor.token != ':')
        bounds[0] = read_sum(reader);
    if (!take_token(reader, ':'))
        return bounds[0];
    bounds[1] = read_bound(reader);
    if (take_token(reader, ':'))
        bounds[2] = read_bound(reader);
    return rsti_list_value(reader, RSTI_VALUE_SLICE, bounds[0].at, bounds, 3);
}

/* One item or more, up to `closer`. One alone, with no comma, does not make a tuple. */
static rsti_value read_items(rsti_reader *reader, rsti_value_kind kind, uint32_t at, int closer,
                             rsti_value (*read_item)(rsti_reader *)) {
    rsti_value first = read_item(reader);
    if (kind == RSTI_VALUE_TUPLE && reader->cursor.token != ',')
        return first;
    size_t base = reader->height;
    push(reader, first);
    while (take_token(reader, ',') && reader->cursor.token != closer &&
           reader->cursor.token != RSTI_TOKEN_END)
        push(reader, read_item(reader));
    size_t count = reader->height - base;
    reader->height = base;
    return rsti_list_value(reader, kind, at, reader->stack + base, count);
}

static rsti_value read_display(rsti_reader *reader, rsti_value_kind kind, int closer) {
    uint32_t at = reader->cursor.value.at;
    rsti_next_token(reader);
    rsti_value value = {.kind = kind, .at = at};
    if (reader->cursor.token != closer && reader->cursor.token != RSTI_TOKEN_END)
        value = read_items(reader, kind, at, closer, read_sum);
    close_bracket(reader, closer, at);
    return value;
}

/* Pushes the `name` of `name=`, if that is next. */
static bool read_keyword(rsti_reader *reader) {
    if (reader->cursor.token != RSTI_TOKEN_NAME)
        return false;
    rsti_cursor name = reader->cursor;
    rsti_next_token(reader);
    if (take_token(reader, '=')) {
        push(reader, name.value);
        return true;
    }
    if (!reader->failed)
        reader->cursor = name;
    return false;
}

static rsti_value read_call(rsti_reader *reader, const rsti_value *owner, const rsti_value *name) {
    uint32_t opened_at = reader->cursor.value.at;
    size_t base = reader->height;
    bool after_keyword = false;
    rsti_next_token(reader);
    while (reader->cursor.token != ')' && reader->cursor.token != RSTI_TOKEN_END) {
        if (read_keyword(reader))
            after_keyword = true;
        else if (after_keyword)
            rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX,
                        "an argument after one with a keyword needs a keyword too");
        push(reader, read_sum(reader));
        if (!take_token(reader, ','))
            break;
    }
    close_bracket(reader, ')', opened_at);
    size_t count = reader->height - base;
    reader->height = base;
    if (!evaluates(reader))
        return (rsti_value){0};
    return rsti_call_named(reader, owner, name, reader->stack + base, count);
}

static bool read_dotted_name(rsti_reader *reader, rsti_value *name) {
    if (!take_token(reader, '.'))
        return false;
    *name = reader->cursor.value;
    return take_token(reader, RSTI_TOKEN_NAME);
}

/* After `np`, reads the rest of a function's name, if a call of one is what follows. */
static void read_numpy_function(rsti_reader *reader, rsti_value *name) {
    rsti_cursor start = reader->cursor;
    rsti_value last;
    bool found = read_dotted_name(reader, &last);
    if (found && rsti_spells(&last, "fft"))
        found = read_dotted_name(reader, &last);
    else if (found && rsti_spells(&last, "lib"))
        found = read_dotted_name(reader, &last) && rsti_spells(&last, "stride_tricks") &&
                read_dotted_name(reader, &last);
    if (found && reader->cursor.token == '(')
        *name = last;
    else if (!reader->failed)
        reader->cursor = start;
}

static rsti_value read_atom(rsti_reader *reader) {
    rsti_value value = reader->cursor.value;
    if (reader->cursor.token == '(')
        return read_display(reader, RSTI_VALUE_TUPLE, ')');
    if (reader->cursor.token == '[')
        return read_display(reader, RSTI_VALUE_LIST, ']');
    if (take_token(reader, RSTI_TOKEN_LITERAL))
        return value;
    if (!take_token(reader, RSTI_TOKEN_NAME)) {
        reject_token(reader, "a value");
        return (rsti_value){0};
    }
    if (rsti_spells(&value, "np"))
        read_numpy_function(reader, &value);
    if (reader->cursor.token == '(')
        return read_call(reader, NULL, &value);
    return evaluates(reader) ? rsti_name_value(reader, &value) : value;
}

static void read_member(rsti_reader *reader, rsti_value *owner) {
    rsti_value name;
    if (!read_dotted_name(reader, &name))
        reject_token(reader, "a name after the dot");
    else if (reader->cursor.token == '(')
        *owner = read_call(reader, owner, &name);
    else if (evaluates(reader))
        rsti_get_attribute(reader, owner, &name);
}

static void read_subscript(rsti_reader *reader, rsti_value *owner) {
    uint32_t opened_at = reader->cursor.value.at;
    rsti_next_token(reader);
    rsti_value key = read_items(reader, RSTI_VALUE_TUPLE, opened_at, ']', read_key);
    close_bracket(reader, ']', opened_at);
    if (evaluates(reader))
        rsti_get_item(reader, owner, &key);
}

static rsti_value read_factor(rsti_reader *reader) {
    uint32_t at = reader->cursor.value.at;
    size_t negations = 0;
    while (take_token(reader, '-'))
        negations++;
    rsti_value value = read_atom(reader);
    for (int token; (token = reader->cursor.token) == '.' || token == '[';) {
        if (token == '.')
            read_member(reader, &value);
        else
            read_subscript(reader, &value);
    }
    value.at = at;
    for (; negations && evaluates(reader); negations--)
        rsti_negate(reader, &value);
    return value;
}

static rsti_value read_operators(rsti_reader *reader, int sign1, int sign2,
                                 rsti_value (*read_operand)(rsti_reader *)) {
    rsti_value left = read_operand(reader);
    for (int sign; (sign = reader->cursor.token) == sign1 || sign == sign2;) {
        rsti_next_token(reader);
        rsti_value right = read_operand(reader);
        if (evaluates(reader))
            rsti_calculate(reader, &left, sign, &right);
    }
    return left;
}

static rsti_value read_product(rsti_reader *reader) {
    return read_operators(reader, '*', '/', read_factor);
}

static rsti_value read_sum(rsti_reader *reader) {
    return read_operators(reader, '+', '-', read_product);
}

rsti_value rsti_read_text(rsti_reader *reader) {
    reader->cursor = (rsti_cursor){.next = reader->text};
    reader->height = 0;
    rsti_next_token(reader);
    rsti_value value = read_items(reader, RSTI_VALUE_TUPLE, 0, RSTI_TOKEN_END, read_sum);
    if (reader->cursor.token == '=')
        rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX,
                    "'=' is not in the language: an assignment is at(x)[keys].set(values)");
    if (reader->cursor.token != RSTI_TOKEN_END)
        reject_token(reader, "the end of the expression");
    return value;
}
