/* From text to the expressions of its outputs. */
#include "text/parse.h"

#include "text/reader.h"

/* Counts the arrays of a result, and lists them unless `outputs` is NULL. */
static void collect(rsti_reader *reader, const rsti_value *value, rst_expr **outputs,
                    size_t *count) {
    if (rsti_is_sequence(value)) {
        for (size_t k = 0; k < value->list.count; k++)
            collect(reader, &value->list.items[k], outputs, count);
    } else if (value->kind != RSTI_VALUE_ARRAY) {
        rsti_reject(reader, value->at, RST_ERROR_TYPE, "an output must be an array, not %s",
                    rsti_describe(value));
    } else {
        if (outputs)
            outputs[*count] = value->array;
        ++*count;
    }
}

static rst_expr **read_outputs(rsti_reader *reader, size_t *count, bool *is_sequence) {
    rsti_value result = rsti_read_text(reader);
    *is_sequence = rsti_is_sequence(&result);
    if (!reader->failed)
        collect(reader, &result, NULL, count);
    if (!*count)
        rsti_reject(reader, 0, RST_ERROR_VALUE, "the expression has no output");
    if (reader->failed)
        return NULL;
    rst_expr **outputs = rsti_arena_take(&reader->graph->arena, *count, sizeof *outputs);
    *count = 0;
    if (outputs)
        collect(reader, &result, outputs, count);
    else
        rsti_adopt(reader, NULL);
    return outputs;
}

/* As in Python, a mistake in the syntax comes before one in the meaning, wherever it stands. */
static void prefer_syntax_error(rsti_reader *reader) {
    rst_expr *first = reader->failure;
    if (!first || first->error.status == RST_ERROR_MEMORY)
        return;
    reader->failed = false;
    reader->syntax_only = true;
    reader->scratch_bytes = 0;
    rsti_read_text(reader);
    rsti_adopt(reader, first);
}

/* The first output, or the error. */
static rst_expr *parse(rst_graph *graph, const char *text, size_t *count, rst_expr ***outputs,
                       bool *is_sequence) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    *count = 0;
    if (!graph)
        return NULL;
    if (!text)
        return rsti_carry(graph, rsti_fail(RST_ERROR_VALUE, "parse: the text is NULL"));
    if (strnlen(text, RSTI_MAX_TEXT + 1) > RSTI_MAX_TEXT)
        return rsti_carry(graph, rsti_fail(RST_ERROR_LIMIT,
                                           "the text is longer than the limit of %d bytes",
                                           RSTI_MAX_TEXT));
    _Alignas(16) char memory[2048];
    rsti_value stack[16];
    rsti_reader reader = {
        .graph = graph,
        .text = strncmp(text, byte_order_mark, 3) ? text : text + 3,
        .arena = {.next = memory, .end = memory + sizeof memory},
        .stack = stack,
        .capacity = sizeof stack / sizeof *stack,
    };
    *outputs = read_outputs(&reader, count, is_sequence);
    if (reader.failed)
        prefer_syntax_error(&reader);
    rsti_arena_free(&reader.arena);
    return reader.failed ? reader.failure : **outputs;
}

rst_expr *rst_parse(rst_graph *graph, const char *text) {
    size_t count;
    rst_expr **outputs;
    bool is_sequence;
    rst_expr *x = parse(graph, text, &count, &outputs, &is_sequence);
    if (rst_expr_status(x) || count == 1)
        return x;
    return rsti_refuse(x, RST_ERROR_VALUE, "the expression has %zu outputs, where one is needed",
                       count);
}

rst_status rsti_parse_outputs(rst_graph *graph, const char *text, size_t *count,
                              rst_expr *const **exprs, bool *is_sequence) {
    rst_expr **outputs = NULL;
    rst_status status = rst_expr_status(parse(graph, text, count, &outputs, is_sequence));
    *exprs = status ? NULL : outputs;
    *count = status ? 0 : *count;
    return status;
}

rst_status rst_parse_all(rst_graph *graph, const char *text, size_t *count,
                         rst_expr *const **exprs) {
    if (!count || !exprs)
        return rsti_fail(RST_ERROR_VALUE, "rst_parse_all: a place for the result is NULL");
    bool is_sequence;
    return rsti_parse_outputs(graph, text, count, exprs, &is_sequence);
}
