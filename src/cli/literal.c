/* Reads the tokens of a Python literal, which is how a .npy header is written. */
#include "cli/literal.h"

#include "cli/failure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

char literal_peek(literal *text) {
    while (text->at < text->end && isspace((unsigned char)*text->at))
        text->at++;
    return text->at < text->end ? *text->at : 0;
}

bool literal_accept(literal *text, const char *token) {
    size_t length = strlen(token);
    literal_peek(text);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, token, length) != 0)
        return false;
    text->at += length;
    return true;
}

bool literal_unexpected(literal *text, const char *wanted) {
    if (!literal_peek(text))
        return failure("expected %s, but the text ends", wanted);
    char shown[25] = "";
    for (size_t i = 0; i + 1 < sizeof shown && text->at + i < text->end; i++)
        shown[i] = isprint((unsigned char)text->at[i]) ? text->at[i] : ' ';
    return failure("expected %s at \"%s\"", wanted, shown);
}

bool literal_expect(literal *text, const char *token) {
    return literal_accept(text, token) || literal_unexpected(text, token);
}

bool literal_end_item(literal *text, char closer) {
    return literal_peek(text) == closer || literal_accept(text, ",") ||
           literal_unexpected(text, "a comma or a closing bracket");
}

bool literal_string(literal *text, literal *contents) {
    literal start = *text;
    literal_accept(text, "u"); /* Python 2 */
    char quote = literal_peek(text);
    if (quote != '\'' && quote != '"')
        return literal_unexpected(&start, "a string");
    contents->at = ++text->at;
    for (bool escaped = false; text->at < text->end && *text->at && *text->at != '\n'; text->at++) {
        if (*text->at == quote && !escaped) {
            contents->end = text->at++;
            return true;
        }
        escaped = *text->at == '\\' && !escaped;
    }
    return literal_unexpected(&start, "a string that ends");
}

static char *put_utf8(char *end, unsigned long code) {
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(more ? 0xff80U >> more | (code >> 6 * more & 0x1f) : code);
    while (more-- > 0)
        *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return end;
}

/* Knows the escapes that Python's repr() writes. None is shorter than what it stands for. */
char *literal_unescape(literal contents) {
    static const char letters[] = "\\'\"nrt", meanings[] = "\\'\"\n\r\t";
    char *text = strndup(contents.at, (size_t)(contents.end - contents.at)), *end = text;
    if (!text) {
        memory_failure();
        return NULL;
    }
    for (const char *at = text; *at;) {
        char next = *at == '\\' ? at[1] : 0, digits[9] = "";
        size_t length = next == 'x' ? 2 : next == 'u' ? 4 : next == 'U' ? 8 : 0;
        if (next && strchr(letters, next)) {
            *end++ = meanings[strchr(letters, next) - letters];
            at += 2;
        } else if (length &&
                   strspn(strncat(digits, at + 2, length), "0123456789abcdef") == length &&
                   strtoul(digits, NULL, 16)) {
            end = put_utf8(end, strtoul(digits, NULL, 16));
            at += 2 + length;
        } else {
            *end++ = *at++;
        }
    }
    *end = 0;
    return text;
}

bool literal_count(literal *text, int64_t *count) {
    if (!isdigit((unsigned char)literal_peek(text)))
        return literal_unexpected(text, "a whole number that is not negative");
    for (*count = 0; text->at < text->end && isdigit((unsigned char)*text->at); text->at++)
        if (__builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, *text->at - '0', count))
            return failure("a number overflows 64 bits");
    literal_accept(text, "L"); /* Python 2 */
    return true;
}

bool literal_shape(literal *text, int *rank, int64_t *shape) {
    bool is_list = literal_accept(text, "[");
    if (!is_list && !literal_accept(text, "("))
        return literal_unexpected(text, "a shape");
    const char *closer = is_list ? "]" : ")";
    for (*rank = 0; !literal_accept(text, closer); ++*rank) {
        if (*rank == RST_MAX_RANK)
            return failure("the shape has more than %d axes", RST_MAX_RANK);
        if (!literal_count(text, &shape[*rank]) || !literal_end_item(text, *closer))
            return false;
    }
    return true;
}

bool literal_equals(literal text, const char *word) {
    size_t length = strlen(word);
    return (size_t)(text.end - text.at) == length && memcmp(text.at, word, length) == 0;
}
