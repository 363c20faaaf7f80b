/* A reader's failures, and messages that point into the text. */
#include "text/reader.h"

#include <stdio.h>

/* Characters shown on each side of the caret, and the most bytes of one. */
enum { WINDOW = 48, CHARACTER_BYTES = 4 };

rst_expr *rsti_adopt(rsti_reader *reader, rst_expr *x) {
    if (rsti_failed(x) && !reader->failed) {
        reader->failed = true;
        reader->failure = x;
        reader->cursor.token = RSTI_TOKEN_END;
    }
    return x;
}

bool rsti_passes(rsti_reader *reader, rst_status status) {
    if (status && !reader->failed)
        rsti_adopt(reader, rsti_carry(reader->graph, status));
    return !reader->failed;
}

void *rsti_scratch(rsti_reader *reader, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        bytes > RSTI_MAX_SCRATCH - reader->scratch_bytes)
        rsti_reject(reader, reader->cursor.value.at, RST_ERROR_LIMIT,
                    "the lists and constants of the text are above the limit of %d MiB",
                    RSTI_MAX_SCRATCH >> 20);
    else
        reader->scratch_bytes += bytes;
    void *memory = reader->failed ? NULL : rsti_arena_take(&reader->arena, count, size);
    if (!memory)
        rsti_adopt(reader, NULL);
    return memory;
}

static bool ends_line(char c) {
    return !c || c == '\n' || c == '\r';
}

static const char *next_character(const char *c) {
    const char *next = c + 1;
    while (*c & 0x80 && (*next & 0xc0) == 0x80 && next - c < CHARACTER_BYTES)
        next++;
    return next;
}

typedef struct excerpt {
    size_t line, column;
    int indent; /* of the caret */
    char text[2 * WINDOW * CHARACTER_BYTES + 16];
} excerpt;

static void make_excerpt(excerpt *shown, const char *text, const char *place) {
    const char *start = text;
    shown->line = shown->column = 1;
    for (const char *c = text; c < place; c = next_character(c)) {
        shown->column++;
        if (ends_line(*c)) {
            shown->line += !(c[0] == '\r' && c[1] == '\n');
            shown->column = 1;
            start = c + 1;
        }
    }
    size_t before = shown->column - 1;
    char *out = stpcpy(shown->text, before > WINDOW ? "..." : "");
    for (; before > WINDOW; before--)
        start = next_character(start);
    shown->indent = (int)(before + (out - shown->text));
    for (size_t k = 0; k < before + WINDOW && !ends_line(*start); k++)
        for (const char *end = next_character(start); start < end; start++)
            *out++ = (unsigned char)*start < ' ' || *start == 0x7f ? ' ' : *start;
    stpcpy(out, ends_line(*start) ? "" : "...");
}

void rsti_reject(rsti_reader *reader, uint32_t at, rst_status status, const char *format, ...) {
    if (reader->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    rsti_vfail(status, format, arguments);
    va_end(arguments);
    excerpt shown;
    make_excerpt(&shown, reader->text, reader->text + at);
    char line[32] = "";
    if (strpbrk(reader->text, "\r\n"))
        (void)snprintf(line, sizeof line, "line %zu, ", shown.line);
    rsti_passes(reader,
                rsti_fail(status, "%.400s (%scolumn %zu)\n    %s\n    %*s^", rst_last_error(), line,
                          shown.column, shown.text, shown.indent, ""));
}

const char *rsti_describe(const rsti_value *value) {
    static const char *const kinds[] = {
        [RSTI_VALUE_NONE] = "None",
        [RSTI_VALUE_ELLIPSIS] = "an ellipsis",
        [RSTI_VALUE_BOOL] = "a boolean",
        [RSTI_VALUE_INTEGER] = "an integer",
        [RSTI_VALUE_REAL] = "a float",
        [RSTI_VALUE_COMPLEX] = "a complex number",
        [RSTI_VALUE_STRING] = "a string",
        [RSTI_VALUE_BYTES] = "bytes",
        [RSTI_VALUE_NAME] = "a name",
        [RSTI_VALUE_ARRAY] = "an array",
        [RSTI_VALUE_DTYPE] = "a dtype",
        [RSTI_VALUE_NUMPY] = "a module",
        [RSTI_VALUE_TORCH] = "a module",
        [RSTI_VALUE_TUPLE] = "a tuple",
        [RSTI_VALUE_LIST] = "a list",
        [RSTI_VALUE_SLICE] = "a slice",
        [RSTI_VALUE_SEQ] = "a seq",
        [RSTI_VALUE_OINDEX] = "oindex(...) without its [keys]",
        [RSTI_VALUE_AT] = "at(...) without its [keys]",
        [RSTI_VALUE_TARGET] = "at(...)[...] without its .set, .add, .multiply, .min or .max",
    };
    return kinds[value->kind];
}
