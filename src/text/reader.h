/* Reading text: its tokens, and the Python values that it is evaluated to as it is read.
 *
 * The first failure sticks. After it, the only token is the end, and functions give harmless
 * values, so callers test for it only where it saves work. */
#ifndef RSTI_READER_H
#define RSTI_READER_H

#include "expr/build.h"

#include <string.h>

enum {
    RSTI_MAX_SCRATCH = 512 << 20, /* bytes of values, which short text can multiply with `split` */
    RSTI_MAX_TEXT = 4 << 20,      /* bytes */
    RSTI_MAX_NESTING = 200,       /* of brackets, as in CPython, and of lists */
    RSTI_MAX_ITEMS = 1 << 24      /* of a list and the lists in it, which names can multiply */
};

/* Integers stay within this many bits and a sign, so a sum of two always fits. */
enum { RSTI_INTEGER_BITS = 126 };
__extension__ typedef __int128 rsti_integer;
__extension__ typedef unsigned __int128 rsti_natural;

typedef enum rsti_value_kind {
    RSTI_VALUE_NONE,
    RSTI_VALUE_ELLIPSIS,
    RSTI_VALUE_BOOL,    /* integer */
    RSTI_VALUE_INTEGER, /* integer */
    RSTI_VALUE_REAL,    /* real */
    RSTI_VALUE_COMPLEX, /* real, imag */
    RSTI_VALUE_STRING,  /* text, in UTF-8, and then a zero byte */
    RSTI_VALUE_BYTES,   /* text, and then a zero byte */
    RSTI_VALUE_NAME,    /* text; among a call's arguments, the keyword of the next one */
    RSTI_VALUE_ARRAY,   /* array */
    RSTI_VALUE_DTYPE,   /* dtype */
    RSTI_VALUE_NUMPY,   /* np, or a module of it */
    RSTI_VALUE_TORCH,   /* which only gets hints */
    RSTI_VALUE_TUPLE,   /* list */
    RSTI_VALUE_LIST,    /* list */
    RSTI_VALUE_SLICE,   /* list: start, stop, step */
    RSTI_VALUE_SEQ,     /* list: offset, step, count */
    RSTI_VALUE_OINDEX,  /* list: array, mode as an integer, fill value */
    RSTI_VALUE_AT,      /* array */
    RSTI_VALUE_TARGET   /* list: array, view */
} rsti_value_kind;

typedef struct rsti_value {
    rsti_value_kind kind;
    uint32_t at;            /* where it starts in the text */
    uint32_t nested, depth; /* a list's: at most so many items in its items, and levels of them */
    union {
        rsti_integer integer;
        struct {
            double real, imag;
        };
        rst_dtype dtype;
        struct {
            const char *bytes;
            size_t length;
        } text;
        rst_expr *array; /* has not failed */
        struct {
            const struct rsti_value *items;
            size_t count;
        } list;
    };
} rsti_value;

/* Punctuation is its own character, and a line break outside brackets is ';'. A binary operator is
 * RSTI_TOKEN_OPERATOR plus its rst_binary_op. */
enum { RSTI_TOKEN_END = 0, RSTI_TOKEN_NAME = 256, RSTI_TOKEN_LITERAL, RSTI_TOKEN_OPERATOR };

typedef struct rsti_cursor {
    int token;
    int nesting;      /* brackets that are open, the token included */
    const char *next; /* just after the token */
    rsti_value value; /* a name's or a literal's; `at` for any token */
} rsti_cursor;

typedef struct rsti_reader {
    rst_graph *graph;
    const char *text;
    rsti_cursor cursor;
    bool syntax_only; /* nothing is evaluated */
    bool failed;
    rst_expr *failure;
    rsti_arena arena;
    size_t scratch_bytes;
    rsti_table parts; /* the values that the text has named */
    /* The items of the brackets that are open. */
    rsti_value *stack;
    size_t height, capacity;
} rsti_reader;

static inline bool rsti_spells(const rsti_value *value, const char *word) {
    return value->text.bytes[0] == word[0] && strlen(word) == value->text.length &&
           !memcmp(value->text.bytes, word, value->text.length);
}

/* How much of a name or string a message shows, for "%.*s". */
static inline int rsti_shown(const rsti_value *value) {
    size_t length = value->text.length < 80 ? value->text.length : 80;
    while (length && length < value->text.length && (value->text.bytes[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

static inline bool rsti_is_sequence(const rsti_value *value) {
    return value->kind == RSTI_VALUE_TUPLE || value->kind == RSTI_VALUE_LIST;
}

static inline bool rsti_is_whole(const rsti_value *value) {
    return value->kind == RSTI_VALUE_INTEGER || value->kind == RSTI_VALUE_BOOL;
}

static inline bool rsti_is_number(const rsti_value *value) {
    return value->kind >= RSTI_VALUE_BOOL && value->kind <= RSTI_VALUE_COMPLEX;
}

static inline rsti_value rsti_integer_value(uint32_t at, rsti_integer integer) {
    return (rsti_value){.kind = RSTI_VALUE_INTEGER, .at = at, .integer = integer};
}

/* ---- report.c ---- */

/* Fails with a message that shows the text, and a caret under byte `at`. */
void rsti_reject(rsti_reader *reader, uint32_t at, rst_status status, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));
/* Fails with the error of `x`, if it has one. Gives `x`. */
rst_expr *rsti_adopt(rsti_reader *reader, rst_expr *x);
/* Fails with `status` and rst_last_error(), unless that is RST_OK. Gives whether all is well. */
bool rsti_passes(rsti_reader *reader, rst_status status);
/* Room that lasts until the text is read. NULL after any failure. */
void *rsti_scratch(rsti_reader *reader, size_t count, size_t size);
/* Such as "a float". */
const char *rsti_describe(const rsti_value *value);

/* ---- hints.c ---- */

/* What to write instead of another library's name, as the end of a message; or "". */
const char *rsti_hint_for(const rsti_value *name);
/* Fails if `c` starts a character that a word processor puts in the place of one of Python's. */
void rsti_reject_lookalike(rsti_reader *reader, const char *c);

/* ---- tokens.c, number.c, string.c ---- */

typedef struct rsti_operator {
    const char *sign;
    int precedence; /* from 1, for comparisons */
} rsti_operator;

/* By rst_binary_op, up to the last that has a sign. */
extern const rsti_operator rsti_operators[RST_BINARY_NOT_EQUAL + 1];

void rsti_next_token(rsti_reader *reader);
/* Each reads the literal that starts at `start` into the cursor's value, and gives its end. */
const char *rsti_read_number(rsti_reader *reader, const char *start);
const char *rsti_read_string(rsti_reader *reader, const char *start);
bool rsti_starts_string(const char *start);

static inline bool rsti_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Digits included. Any character outside ASCII may be part of a name. */
static inline bool rsti_is_name_part(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || rsti_is_digit(c) || c == '_' || c & 0x80;
}

/* 16 for a character that is no digit in any base up to that. */
static inline int rsti_digit_value(char c) {
    if ((c | 0x20) >= 'a' && (c | 0x20) <= 'f')
        return (c | 0x20) - 'a' + 10;
    return rsti_is_digit(c) ? c - '0' : 16;
}

/* ---- grammar.c ---- */

/* Reads the whole text. */
rsti_value rsti_read_text(rsti_reader *reader);

/* ---- values.c ---- */

rsti_value rsti_array_value(rsti_reader *reader, uint32_t at, rst_expr *x);
/* A value with a copy of the items. */
rsti_value rsti_list_value(rsti_reader *reader, rsti_value_kind kind, uint32_t at,
                           const rsti_value *items, size_t count);
/* A list of arrays. */
rsti_value rsti_arrays_value(rsti_reader *reader, uint32_t at, rst_expr *const *arrays,
                             size_t count);
rsti_value rsti_integers_value(rsti_reader *reader, uint32_t at, const int64_t *integers,
                               size_t count);
/* What iterating gives: a sequence itself, or the list of an array's items along its first axis.
 * Anything else is given back. */
rsti_value rsti_items_value(rsti_reader *reader, const rsti_value *value);

/* ---- names.c ---- */

rsti_value rsti_name_value(rsti_reader *reader, const rsti_value *name);
/* `name = value` */
void rsti_name_part(rsti_reader *reader, const rsti_value *name, const rsti_value *value);
/* Replaces `owner` with the result. */
void rsti_get_attribute(rsti_reader *reader, rsti_value *owner, const rsti_value *name);

/* ---- operators.c, scalars.c ---- */

/* Each replaces its first value with the result. The last is for two numbers. */
void rsti_apply_unary(rsti_reader *reader, rst_unary_op op, rsti_value *value);
void rsti_apply_binary(rsti_reader *reader, rst_binary_op op, rsti_value *left,
                       const rsti_value *right);
void rsti_calculate(rsti_reader *reader, rst_binary_op op, rsti_value *left,
                    const rsti_value *right);

/* ---- brackets.c ---- */

void rsti_get_item(rsti_reader *reader, rsti_value *owner, const rsti_value *key);

/* ---- call.c ---- */

/* Calls a function, or a method of `owner` unless that is NULL. Keywords come last. */
rsti_value rsti_call_named(rsti_reader *reader, const rsti_value *owner, const rsti_value *name,
                           const rsti_value *arguments, size_t count);

#endif
