/* Cuts text into Python's tokens. */
#include "text/reader.h"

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

static const char *read_name(rsti_cursor *cursor, const char *start) {
    const char *end = start;
    while (rsti_is_name_part(*end))
        end++;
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
    } else if (*c == '/' && c[1] == '/') {
        return c + 2;
    } else if (*c == c[1] && (*c == '*' || *c == '=')) {
        rsti_reject(reader, at, RST_ERROR_SYNTAX, "'%.2s' is not in the language", c);
    } else if (*c < ' ' || *c == 0x7f) {
        rsti_reject(reader, at, RST_ERROR_SYNTAX, "the character 0x%02x is not in the language",
                    *c);
    } else if (!strchr(",:.=+-*", *c)) {
        rsti_reject(reader, at, RST_ERROR_SYNTAX, "'%c' is not in the language%s", *c,
                    *c == '/' ? ": integers divide with //" : "");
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
        return read_name(cursor, c);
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
    if (!*c)
        cursor->token = RSTI_TOKEN_END;
    else if (line_end && !cursor->nesting && cursor->next != reader->text)
        rsti_reject(reader, cursor->value.at, RST_ERROR_SYNTAX,
                    "the expression ended with the line before: to go on, put it in parentheses");
    else
        cursor->next = read_token(reader, c);
}
