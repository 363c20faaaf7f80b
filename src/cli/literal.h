/* Reads the tokens of a Python literal, which is how a .npy header is written. */
#ifndef CLI_LITERAL_H
#define CLI_LITERAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The text from `at` up to `end`. It need not be terminated. */
typedef struct literal {
    const char *at, *end;
} literal;

/* The next character that is not white space, or 0 at the end. */
char literal_peek(literal *text);

/* Passes `token` if it comes next. Records no failure. */
bool literal_accept(literal *text, const char *token);

/* The rest record a failure that shows what stands there instead. */
bool literal_unexpected(literal *text, const char *wanted);
bool literal_expect(literal *text, const char *token);
/* After an item: passes a comma, or checks that `closer` comes next. */
bool literal_end_item(literal *text, char closer);
/* `*contents` is what stands between the quotes, with its escapes as they are. */
bool literal_string(literal *text, literal *contents);
/* An integer from 0 to INT64_MAX. */
bool literal_count(literal *text, int64_t *count);
/* A tuple or list of at most RST_MAX_RANK counts. */
bool literal_shape(literal *text, int *rank, int64_t *shape);

/* The text of a string's contents, to be freed. NULL after a failure. */
char *literal_unescape(literal contents);

bool literal_equals(literal text, const char *word);

#endif
