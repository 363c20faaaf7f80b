/* Python's grammar for the expressions of the language. Only brackets recurse, and the tokens
 * limit how deep they nest. */
#include "text/reader.h"

enum {
    STAR = RSTI_TOKEN_OPERATOR + RST_BINARY_MULTIPLY,
    MINUS = RSTI_TOKEN_OPERATOR + RST_BINARY_SUBTRACT
};

static rsti_value read_value(rsti_reader *reader);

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
    else if (cursor->token == ';' && *found.text.bytes != ';')
        rsti_reject(reader, cursor->value.at, RST_ERROR_SYNTAX,
                    "expected %s, but the line ends: to go on, put it in parentheses", expected);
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
    return read_value(reader);
}

static rsti_value read_key(rsti_reader *reader) {
    rsti_value bounds[3] = {{.at = reader->cursor.value.at}};
    if (reader->cursor.token != ':')
        bounds[0] = read_value(reader);
    if (!take_token(reader, ':'))
        return bounds[0];
    bounds[1] = read_bound(reader);
    if (take_token(reader, ':'))
        bounds[2] = read_bound(reader);
    return rsti_list_value(reader, RSTI_VALUE_SLICE, bounds[0].at, bounds, 3);
}

/* Pushes the items of `*items`, if that is next. */
static bool read_starred(rsti_reader *reader) {
    if (!take_token(reader, STAR))
        return false;
    rsti_value value = read_value(reader);
    if (!evaluates(reader))
        return true;
    value = rsti_items_value(reader, &value);
    if (!rsti_is_sequence(&value))
        rsti_reject(reader, value.at, RST_ERROR_TYPE,
                    "'*' unpacks a tuple, a list or an axis, not %s", rsti_describe(&value));
    /* Charged, since a name lets short text unpack a long list again and again. */
    else if (rsti_scratch(reader, value.list.count, sizeof(void *)))
        for (size_t k = 0; k < value.list.count; k++)
            push(reader, value.list.items[k]);
    return true;
}

/* One item or more, up to `closer`. One alone, with no comma, does not make a tuple. */
static rsti_value read_items(rsti_reader *reader, rsti_value_kind kind, uint32_t at, int closer,
                             rsti_value (*read_item)(rsti_reader *)) {
    size_t base = reader->height;
    if (!read_starred(reader)) {
        rsti_value first = read_item(reader);
        if (kind == RSTI_VALUE_TUPLE && reader->cursor.token != ',')
            return first;
        push(reader, first);
    } else if (closer != ']' && reader->cursor.token != ',') {
        reject_token(reader, "',' after what is unpacked");
    }
    while (take_token(reader, ',') && reader->cursor.token != closer &&
           reader->cursor.token != RSTI_TOKEN_END)
        if (!read_starred(reader))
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
        value = read_items(reader, kind, at, closer, read_value);
    close_bracket(reader, closer, at);
    return value;
}

/* Reads `name =`, if that is next. */
static bool read_keyword(rsti_reader *reader, rsti_value *name) {
    if (reader->cursor.token != RSTI_TOKEN_NAME)
        return false;
    rsti_cursor start = reader->cursor;
    *name = start.value;
    rsti_next_token(reader);
    if (take_token(reader, '='))
        return true;
    if (!reader->failed)
        reader->cursor = start;
    return false;
}

static rsti_value read_call(rsti_reader *reader, const rsti_value *owner, const rsti_value *name) {
    uint32_t opened_at = reader->cursor.value.at;
    size_t base = reader->height;
    bool after_keyword = false;
    rsti_next_token(reader);
    while (reader->cursor.token != ')' && reader->cursor.token != RSTI_TOKEN_END) {
        rsti_value keyword;
        if (read_keyword(reader, &keyword)) {
            push(reader, keyword);
            after_keyword = true;
        } else if (after_keyword) {
            rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX,
                        "an argument after one with a keyword needs a keyword too");
        }
        if (after_keyword || !read_starred(reader))
            push(reader, read_value(reader));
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
    if (reader->cursor.token == '(')
        return read_call(reader, NULL, &value);
    return evaluates(reader) ? rsti_name_value(reader, &value) : value;
}

static void read_member(rsti_reader *reader, rsti_value *owner) {
    rsti_next_token(reader);
    rsti_value name = reader->cursor.value;
    if (!take_token(reader, RSTI_TOKEN_NAME))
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
    size_t base = reader->height;
    for (int token; (token = reader->cursor.token) == MINUS || token == '~';
         rsti_next_token(reader))
        push(reader, rsti_integer_value(at, token == MINUS ? RST_UNARY_NEGATE : RST_UNARY_INVERT));
    rsti_value value = read_atom(reader);
    for (int token; (token = reader->cursor.token) == '.' || token == '[';) {
        if (token == '.')
            read_member(reader, &value);
        else
            read_subscript(reader, &value);
    }
    value.at = at;
    while (reader->height > base && evaluates(reader))
        rsti_apply_unary(reader, (rst_unary_op)reader->stack[--reader->height].integer, &value);
    return value;
}

/* Of the operator that is next, or 0. */
static int next_precedence(const rsti_reader *reader) {
    int op = reader->cursor.token - RSTI_TOKEN_OPERATOR;
    return op < 0 ? 0 : rsti_operators[op].precedence;
}

/* Factors, joined by operators that bind more tightly than `above`. */
static rsti_value read_operators(rsti_reader *reader, int above) {
    rsti_value left = read_factor(reader);
    for (int precedence; (precedence = next_precedence(reader)) > above;) {
        rst_binary_op op = (rst_binary_op)(reader->cursor.token - RSTI_TOKEN_OPERATOR);
        rsti_next_token(reader);
        rsti_value right = read_operators(reader, precedence);
        if (precedence == 1 && next_precedence(reader))
            rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX,
                        "comparisons do not chain: write (a < b) & (b < c), with the parentheses");
        if (evaluates(reader))
            rsti_apply_binary(reader, op, &left, &right);
    }
    return left;
}

static rsti_value read_value(rsti_reader *reader) {
    return read_operators(reader, 0);
}

static rsti_value read_line(rsti_reader *reader) {
    rsti_value value =
        read_items(reader, RSTI_VALUE_TUPLE, reader->cursor.value.at, ';', read_value);
    if (reader->cursor.token == '=')
        rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX,
                    "only one name can stand before '=': to assign to elements, write "
                    "x.at[keys].set(values)");
    if (reader->cursor.token != RSTI_TOKEN_END && reader->cursor.token != ';')
        reject_token(reader, "the end of the expression");
    while (take_token(reader, ';')) {
    }
    return value;
}

rsti_value rsti_read_text(rsti_reader *reader) {
    reader->cursor = (rsti_cursor){.next = reader->text};
    reader->height = 0;
    rsti_next_token(reader);
    for (rsti_value name; read_keyword(reader, &name);) {
        rsti_value part = read_line(reader);
        if (evaluates(reader))
            rsti_name_part(reader, &name, &part);
        if (reader->cursor.token == RSTI_TOKEN_END)
            rsti_reject(reader, name.at, RST_ERROR_SYNTAX,
                        "the text ends by naming '%.*s', but must end with its result",
                        rsti_shown(&name), name.text.bytes);
    }
    rsti_value value = read_line(reader);
    if (reader->cursor.token != RSTI_TOKEN_END)
        rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX,
                    "the expression ended before this: to go on over lines, put it in parentheses, "
                    "and to name a part, write name = ...");
    return value;
}
