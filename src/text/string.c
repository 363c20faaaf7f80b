/* Python's literals for strings and bytes. */
#include "text/reader.h"

typedef struct prefix {
    int length;
    bool raw, bytes;
} prefix;

static prefix read_prefix(const char *c) {
    prefix found = {(*c | 0x20) == 'u', false, false};
    for (bool more = !found.length; more; found.length += more) {
        int letter = c[found.length] | 0x20;
        more = (letter == 'r' && !found.raw) || (letter == 'b' && !found.bytes);
        found.raw |= letter == 'r';
        found.bytes |= letter == 'b';
    }
    return found;
}

bool rsti_starts_string(const char *start) {
    char quote = start[read_prefix(start).length];
    return quote == '"' || quote == '\'';
}

static int character_length(const char *c) {
    return c[0] == '\r' && c[1] == '\n' ? 2 : 1;
}

/* Where the closing quotes start, or NULL. */
static const char *find_end(const char *c, const char *quotes, int n_quotes) {
    for (; *c && (n_quotes > 1 || (*c != '\n' && *c != '\r')); c += character_length(c)) {
        if (!strncmp(c, quotes, n_quotes))
            return c;
        c += *c == '\\' && c[1];
    }
    return NULL;
}

static char *put_utf8(char *out, uint32_t code) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

enum { NO_CHARACTER = -1, BAD_ESCAPE = -2 };

/* The character that the escape after a backslash stands for. Moves `*cursor` past it. */
static int64_t read_escape(const char **cursor, bool bytes) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char *c = *cursor;
    const char *simple = strchr(letters, *c);
    if (simple || *c == '\n' || *c == '\r') {
        *cursor += character_length(c);
        return simple ? meanings[simple - letters] : NO_CHARACTER;
    }
    bool octal = rsti_digit_value(*c) < 8;
    if (!octal && *c != 'x' && (bytes || (*c | 0x20) != 'u'))
        return *c == 'N' && !bytes ? BAD_ESCAPE : '\\';
    int base = octal ? 8 : 16;
    int digits = octal ? 3 : *c == 'x' ? 2 : *c == 'u' ? 4 : 8;
    int64_t code = 0;
    for (c += !octal; digits && rsti_digit_value(*c) < base; digits--)
        code = code * base + rsti_digit_value(*c++);
    *cursor = c;
    return (digits && !octal) || code > (bytes ? 0xff : 0x10ffff) ? BAD_ESCAPE : code;
}

/* No escape is shorter than what it stands for, so `out` needs no more room than the source. */
static char *decode(rsti_reader *reader, const char *c, const char *end, prefix kind, char *out) {
    while (c < end) {
        uint32_t at = c - reader->text;
        if (kind.bytes && *c & 0x80)
            rsti_reject(reader, at, RST_ERROR_SYNTAX, "bytes can hold only ASCII and escapes");
        if (*c != '\\' || kind.raw) {
            *out++ = *c == '\r' ? '\n' : *c;
            c += character_length(c);
            continue;
        }
        c++;
        int64_t code = read_escape(&c, kind.bytes);
        if (code == BAD_ESCAPE)
            rsti_reject(reader, at, RST_ERROR_SYNTAX, "this escape is not in the language");
        else if (code >= 0 && kind.bytes)
            *out++ = (char)code;
        else if (code >= 0)
            out = put_utf8(out, code);
    }
    return out;
}

const char *rsti_read_string(rsti_reader *reader, const char *start) {
    prefix kind = read_prefix(start);
    rsti_value *value = &reader->cursor.value;
    value->kind = kind.bytes ? RSTI_VALUE_BYTES : RSTI_VALUE_STRING;
    value->text.bytes = "";
    value->text.length = 0;
    const char *quotes = start + kind.length;
    int n_quotes = quotes[1] == *quotes && quotes[2] == *quotes ? 3 : 1;
    const char *end = find_end(quotes + n_quotes, quotes, n_quotes);
    if (!end)
        rsti_reject(reader, start - reader->text, RST_ERROR_SYNTAX, "this string is never closed");
    char *bytes = end ? rsti_scratch(reader, end - quotes, 1) : NULL;
    if (!bytes)
        return start;
    value->text.bytes = bytes;
    value->text.length = decode(reader, quotes + n_quotes, end, kind, bytes) - bytes;
    bytes[value->text.length] = 0;
    return end + n_quotes;
}
