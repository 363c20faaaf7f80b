/* A chain's memory, its inputs and outputs, and its account of itself as text. */
#include "oracle/evaluate.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>

struct oracle_block {
    struct oracle_block *next;
    max_align_t data[];
};

/* One step, whose result is called t<number>. */
struct oracle_line {
    struct oracle_line *previous;
    int number;
    const char *text;
};

oracle_chain *oracle_new(uint64_t seed) {
    oracle_chain *chain = calloc(1, sizeof *chain);
    if (!chain)
        abort();
    chain->seed = seed;
    chain->random.counter = seed;
    chain->graph = rst_graph_new();
    return chain;
}

void oracle_free(oracle_chain *chain) {
    while (chain->blocks) {
        struct oracle_block *block = chain->blocks;
        chain->blocks = block->next;
        free(block);
    }
    rst_graph_free(chain->graph);
    free(chain);
}

void *oracle_alloc(oracle_chain *chain, int64_t bytes) {
    struct oracle_block *block = calloc(1, sizeof *block + (size_t)bytes);
    if (!block)
        abort();
    block->next = chain->blocks;
    chain->blocks = block;
    return block->data;
}

static const char *format_text(oracle_chain *chain, const char *format, va_list arguments) {
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        abort();
    const char *kept = memcpy(oracle_alloc(chain, length + 1), text, (size_t)length);
    free(text);
    return kept;
}

const char *oracle_text(oracle_chain *chain, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_text(chain, format, arguments);
    va_end(arguments);
    return text;
}

bool chain_fail(oracle_chain *chain, const char *failure) {
    if (!chain->failure)
        chain->failure = failure;
    return false;
}

static void compare_type(const oracle_array *x, const char *step) {
    oracle_chain *chain = x->chain;
    if (rst_expr_status(x->expr) != RST_OK) {
        chain_fail(chain, oracle_text(chain, "%s is refused: %s", step, rst_last_error()));
        return;
    }
    tuple shape = EMPTY_TUPLE;
    while (shape.count < rst_expr_rank(x->expr))
        tuple_append(&shape, rst_expr_shape(x->expr)[shape.count]);
    if (!tuple_equal(shape, x->shape))
        chain_fail(chain, oracle_text(chain, "%s has shape %s, not %s", step,
                                      tuple_text(chain, shape), tuple_text(chain, x->shape)));
    if (rst_expr_dtype(x->expr) != x->dtype)
        chain_fail(chain, oracle_text(chain, "%s has the wrong dtype", step));
}

oracle_array *chain_step(const oracle_array *values, rst_expr *expr, const char *format, ...) {
    oracle_chain *chain = values->chain;
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_text(chain, format, arguments);
    va_end(arguments);

    struct oracle_line *line = oracle_alloc(chain, sizeof *line);
    line->previous = chain->last_line;
    line->number = line->previous ? line->previous->number + 1 : 0;
    line->text = oracle_text(chain, "%s  # %s", text, tuple_text(chain, values->shape));
    chain->last_line = line;

    oracle_array *x = values_reshaped(values, values->shape);
    x->expr = expr;
    x->name = oracle_text(chain, "t%d", line->number);
    compare_type(x, oracle_text(chain, "%s = %s", x->name, text));
    return x;
}

static void mark_names(const char *text, bool *needed) {
    for (const char *at = text; (at = strchr(at, 't')); at++)
        if ((at == text || strchr(" ([", at[-1])) && at[1] >= '0' && at[1] <= '9')
            needed[strtol(at + 1, NULL, 10)] = true;
}

static void print_needed(const struct oracle_line *line, bool *needed, FILE *stream) {
    if (!line)
        return;
    if (needed[line->number])
        mark_names(line->text, needed);
    print_needed(line->previous, needed, stream);
    if (needed[line->number])
        fprintf(stream, "  t%d = %s\n", line->number, line->text);
}

void oracle_print(const oracle_chain *chain, FILE *stream) {
    bool needed[chain->last_line ? chain->last_line->number + 1 : 1];
    memset(needed, 0, sizeof needed);
    for (int k = 0; k < chain->n_outputs; k++) {
        mark_names(chain->outputs[k].array->name, needed);
        if (chain->outputs[k].host)
            mark_names(chain->outputs[k].host->name, needed);
    }
    if (chain->failure)
        mark_names(chain->failure, needed);
    fprintf(stream, "seed %" PRIu64 ":\n", chain->seed);
    print_needed(chain->last_line, needed, stream);
    for (int k = 0; k < chain->n_outputs; k++) {
        const oracle_output *output = &chain->outputs[k];
        fprintf(stream, "  output %s, strides", output->array->name);
        for (int d = 0; d < output->layout.strides.count; d++)
            fprintf(stream, " %" PRId64, output->layout.strides.at[d]);
        if (output->declared)
            fprintf(stream, ", alias of %s", output->host->name);
        else if (output->host)
            fprintf(stream, ", over %s from byte %" PRId64, output->host->name, output->shift);
        fprintf(stream, "\n");
    }
    if (chain->failure)
        fprintf(stream, "  FAILED: %s\n", chain->failure);
}

const char *fill_text(const oracle_array *x, const void *fill) {
    if (!fill)
        return "None";
    const char *bytes = "";
    for (int64_t k = 0; k < smaller(x->width, 16); k++)
        bytes = oracle_text(x->chain, "%s%02x", bytes, ((const unsigned char *)fill)[k]);
    if (is_floating(x->dtype))
        return oracle_text(x->chain, "<%s: %a>", bytes, load_float(x->dtype, fill, 0));
    return oracle_text(x->chain, "<%s>", bytes);
}

/* The dtype, and the first few elements if they are indices. */
static const char *elements_text(const oracle_array *x) {
    char name[RST_DTYPE_NAME_SIZE];
    const char *text = oracle_text(x->chain, "'%s'", rst_dtype_name(x->dtype, name));
    if (x->domain.length == 0)
        return text;
    const char *list = "";
    for (int64_t k = 0; k < smaller(x->count, 12); k++)
        list = oracle_text(x->chain, "%s%s%s", list, k ? ", " : "",
                           integer_text(x->chain, integer_at(x, k)));
    return oracle_text(x->chain, "%s, [%s%s]", text, list, x->count > 12 ? ", ..." : "");
}

oracle_array *oracle_values(oracle_chain *chain, rst_dtype dtype, tuple shape,
                            oracle_domain domain) {
    oracle_array kind = {
        .chain = chain, .dtype = dtype, .domain = domain, .width = RST_DTYPE_SIZE(dtype)};
    oracle_array *x = values_like(&kind, shape);
    bool is_raw =
        chain->floats == ORACLE_BITS || (chain->floats != ORACLE_HARD && !is_floating(dtype));
    if (domain.length == 0 && is_raw && !is_bool(dtype))
        random_bytes(&chain->random, x->data, (size_t)(x->count * x->width));
    else
        for (int64_t k = 0; k < x->count; k++)
            random_element(chain, dtype, domain, x->data + k * x->width);
    return x;
}

oracle_array *oracle_input(oracle_array *values, oracle_spacing spacing) {
    oracle_chain *chain = values->chain;
    oracle_layout layout = random_layout(values, spacing);
    if (spacing == ORACLE_FOLDED) {
        /* Elements that share an address must be equal. */
        char *bytes = oracle_alloc(chain, layout.bytes);
        layout_store(values, &layout, bytes);
        layout_load(values, &layout, bytes);
    }
    rst_expr *expr =
        rst_input(chain->graph, NULL, values->dtype, values->shape.count, values->shape.at,
                  spacing == ORACLE_DENSE ? NULL : layout.strides.at);
    oracle_array *x = chain_step(values, expr, "input(%s, strides=%s)", elements_text(values),
                                 tuple_text(chain, layout.strides));
    x->layout = layout;
    assert(chain->n_inputs < ORACLE_MAX_INPUTS);
    return chain->inputs[chain->n_inputs++] = x;
}

oracle_array *oracle_constant(oracle_array *values) {
    rst_expr *expr = rst_constant(values->chain->graph, values->dtype, values->shape.count,
                                  values->shape.at, values->data);
    return chain_step(values, expr, "constant(%s)", elements_text(values));
}

oracle_output *oracle_add_output(oracle_array *x, oracle_spacing spacing) {
    assert(x->chain->n_outputs < ORACLE_MAX_OUTPUTS && spacing != ORACLE_FOLDED);
    oracle_output *output = &x->chain->outputs[x->chain->n_outputs++];
    *output = (oracle_output){.array = x, .layout = random_layout(x, spacing)};
    return output;
}

oracle_output *oracle_add_in_place(oracle_array *x, oracle_array *input, bool declared) {
    oracle_output *output = oracle_add_output(x, ORACLE_DENSE);
    *output = (oracle_output){x, input->layout, input, 0, declared};
    return output;
}
