/* Cuts text into Python's tokens. */
#include "text/reader.h"

const rsti_operator rsti_operators[] = {
    [RST_BINARY_LESS] = {"<", 1},         [RST_BINARY_LESS_EQUAL] = {"<=", 1},
    [RST_BINARY_GREATER] = {">", 1},      [RST_BINARY_GREATER_EQUAL] = {">=", 1},
    [RST_BINARY_EQUAL] = {"==", 1},       [RST_BINARY_NOT_EQUAL] = {"!=", 1},
    [RST_BINARY_OR] = {"|", 2},           [RST_BINARY_XOR] = {"^", 3},
    [RST_BINARY_AND] = {"&", 4},          [RST_BINARY_SHIFT_LEFT] = {"<<", 5},
    [RST_BINARY_SHIFT_RIGHT] = {">>", 5}, [RST_BINARY_ADD] = {"+", 6},
    [RST_BINARY_SUBTRACT] = {"-", 6},     [RST_BINARY_MULTIPLY] = {"*", 7},
    [RST_BINARY_DIVIDE] = {"/", 7},       [RST_BINARY_FLOOR_DIVIDE] = {"//", 7},
    [RST_BINARY_REMAINDER] = {"%", 7},
};

/* Skips spaces, comments and line ends. Sets `*line_end` to the first that no backslash joins. */
static const char *skip_space(const char *c, const char **line_end) {
    for (*line_end = NULL;; c++) {
        if (*c == '#')
            c += strcspn(c, "\r\n");
        if (*c == '\\' && (c[1] == '\n' || c[1] == '\r'))
            c += c[1] == '\r' && c[2] == '\n' ? 2 : 1;
        else if (*c == '\n' || *c == '\r')
            *line_end = *line_end ? *line_end : c;
        else if (*c != ' ' && *c != '\t' && *c != '\f')
            return c;
    }
}

static const char *read_name(rsti_reader *reader, const char *start) {
    rsti_cursor *cursor = &reader->cursor;
    const char *end = start;
    for (; rsti_is_name_part(*end); end++)
        if (*end & 0x80)
            rsti_reject_lookalike(reader, end);
    if (reader->failed)
        return end;
    rsti_value *value = &cursor->value;
    value->kind = RSTI_VALUE_NAME;
    value->text.bytes = start;
    value->text.length = end - start;
    bool truth = rsti_spells(value, "True");
    if (truth || rsti_spells(value, "False")) {
        value->kind = RSTI_VALUE_BOOL;
        value->integer = truth;
    } else if (rsti_spells(value, "None")) {
        value->kind = RSTI_VALUE_NONE;
    } else {
        cursor->token = RSTI_TOKEN_NAME;
    }
    return end;
}

/* Strings that follow one another are one. */
static const char *read_strings(rsti_reader *reader, const char *c) {
    rsti_value *value = &reader->cursor.value;
    const char *end = rsti_read_string(reader, c);
    rsti_value whole = *value;
    char *joined = NULL;
    size_t capacity = 0;
    const char *line_end;
    while (!reader->failed && rsti_starts_string(c = skip_space(end, &line_end)) &&
           (!line_end || reader->cursor.nesting)) {
        end = rsti_read_string(reader, c);
        if (value->kind != whole.kind)
            rsti_reject(reader, c - reader->text, RST_ERROR_SYNTAX,
                        "bytes and a string do not join");
        size_t needed = whole.text.length + value->text.length + 1;
        if (needed > capacity && (joined = rsti_scratch(reader, capacity = 2 * needed, 1)))
            whole.text.bytes = memcpy(joined, whole.text.bytes, whole.text.length);
        if (reader->failed || !joined)
            break;
        memcpy(joined + whole.text.length, value->text.bytes, value->text.length + 1);
        whole.text.length += value->text.length;
    }
    *value = whole;
    return end;
}

/* The longest that `c` starts with. */
static const char *read_operator(rsti_reader *reader, const char *c) {
    size_t longest = 0;
    for (int op = 0; op <= RST_BINARY_NOT_EQUAL; op++) {
        const char *sign = rsti_operators[op].sign;
        if (sign[0] == c[0] && (sign[1] ? sign[1] == c[1] : !longest)) {
            reader->cursor.token = RSTI_TOKEN_OPERATOR + op;
            longest = sign[1] ? 2 : 1;
        }
    }
    if (!longest && *c != '=')
        rsti_reject(reader, reader->cursor.value.at, RST_ERROR_SYNTAX,
                    "'%c' is not in the language", *c);
    return c + (longest ? longest : 1);
}

static const char *read_punctuation(rsti_reader *reader, const char *c) {
    rsti_cursor *cursor = &reader->cursor;
    uint32_t at = cursor->value.at;
    cursor->token = (unsigned char)*c;
    if (*c == '(' || *c == '[') {
        if (++cursor->nesting > RSTI_MAX_NESTING)
            rsti_reject(reader, at, RST_ERROR_LIMIT, "brackets nest deeper than the limit of %d",
                        RSTI_MAX_NESTING);
    } else if (*c == ')' || *c == ']') {
        cursor->nesting--;
    } else if (*c == '*' && c[1] == '*') {
        rsti_reject(reader, at, RST_ERROR_SYNTAX,
                    "'**' is not in the language, which has no powers");
    } else if (*c < ' ' || *c == 0x7f) {
        rsti_reject(reader, at, RST_ERROR_SYNTAX, "the character 0x%02x is not in the language",
                    *c);
    } else if (!strchr(",:.;~", *c)) {
        return read_operator(reader, c);
    }
    return c + 1;
}

static const char *read_token(rsti_reader *reader, const char *c) {
    rsti_cursor *cursor = &reader->cursor;
    cursor->token = RSTI_TOKEN_LITERAL;
    if (rsti_is_digit(c[*c == '.']))
        return rsti_read_number(reader, c);
    if (rsti_starts_string(c))
        return read_strings(reader, c);
    if (rsti_is_name_part(*c))
        return read_name(reader, c);
    if (c[0] == '.' && c[1] == '.' && c[2] == '.') {
        cursor->value.kind = RSTI_VALUE_ELLIPSIS;
        return c + 3;
    }
    return read_punctuation(reader, c);
}

void rsti_next_token(rsti_reader *reader) {
    rsti_cursor *cursor = &reader->cursor;
    if (reader->failed)
        return;
    const char *line_end;
    const char *c = skip_space(cursor->next, &line_end);
    cursor->value.at = (*c ? c : cursor->next) - reader->text;
    if (!*c) {
        cursor->token = RSTI_TOKEN_END;
    } else if (line_end && !cursor->nesting && cursor->next != reader->text) {
        cursor->token = ';';
        cursor->value.at = line_end - reader->text;
        cursor->next = c;
    } else {
        cursor->next = read_token(reader, c);
    }
}
