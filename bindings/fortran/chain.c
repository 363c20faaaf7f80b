/* Runs through a chain's steps, and checks what they have in common. */
#include "chain.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* restride_chains.f90 has the same codes, in the same order. */
enum { STEP_ABSENT, STEP_INPUT, STEP_INTEGER, STEP_INTEGERS, STEP_ASSIGN, STEP_UNDEFINED };

static const struct kind {
    const char *name;
    int n_operands;
    bool has_dim;
    operation *apply;
} kinds[] = {
    [STEP_INPUT] = {"rst_input"},
    [STEP_ASSIGN] = {"rst_assign", 2},
    [STEP_UNDEFINED] = {"rst_expr"},
    {"rst_section", 1, true, rstf_section},
    {"rst_section", 1, false, rstf_box},
    {"subscript", 2, true, rstf_subscript},
    {"transpose", 1, false, rstf_transpose},
    {"cshift", 2, true, rstf_cshift},
    {"eoshift", 3, true, rstf_eoshift},
    {"spread", 1, false, rstf_spread},
    {"reshape", 2, false, rstf_reshape},
    {"rst_pad", 2, false, rstf_pad},
    {"rst_join", 2, true, rstf_join},
    {"//", 2, false, rstf_append},
    {"arithmetic", 1, false, rstf_unary},
    {"arithmetic", 2, false, rstf_binary},
    {"conversion", 1, false, rstf_convert_type},
    {"rst_merge", 3, false, rstf_merge},
};

rst_expr *rstf_refuse(struct step *step, rst_status status, const char *format, ...) {
    char cause[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (step->status == RST_OK)
        step->status =
            rstf_fail(step->translation->call->message, status, "%s: %s", step->name, cause);
    return NULL;
}

bool rstf_has_same_type(struct step *step, const rst_expr *expr, const char *what) {
    if (rst_expr_dtype(expr) == rst_expr_dtype(step->x))
        return true;
    rstf_refuse(step, RST_ERROR_TYPE, "%s is %s, but the array is %s", what,
                rstf_type_words(rst_expr_dtype(expr)).text,
                rstf_type_words(rst_expr_dtype(step->x)).text);
    return false;
}

/* The first input is as the assignments so far have left it. */
static struct operand read_input(struct step *step) {
    struct translation *translation = step->translation;
    int64_t number = step->arguments[0];
    if (number < 1 || number > N_INPUTS || !translation->inputs[number - 1])
        return (struct operand){
            .expr = rstf_refuse(step, RST_ERROR_VALUE, "the call has no array %" PRId64, number)};
    if (number == 1 && translation->result)
        return (struct operand){.expr = translation->result};
    return (struct operand){.expr = translation->inputs[number - 1], .input = (int)number};
}

static rst_expr *assign(struct step *step) {
    struct translation *translation = step->translation;
    rst_expr *values =
        rstf_as_logical(translation->graph, step->operands[1].expr, rst_expr_dtype(step->x));
    int rank = rst_expr_rank(values);
    if (!rstf_has_same_type(step, values, "the source"))
        return NULL;
    if (rank > 0 && (rank != step->rank || memcmp(rst_expr_shape(values), rst_expr_shape(step->x),
                                                  (size_t)rank * sizeof(int64_t)) != 0))
        return rstf_refuse(step, RST_ERROR_VALUE,
                           "the source has shape %s, but the destination has shape %s",
                           rstf_shape_words(rank, rst_expr_shape(values)).text,
                           rstf_shape_words(step->rank, rst_expr_shape(step->x)).text);
    rst_expr *before = translation->result ? translation->result : translation->inputs[0];
    return translation->result = rst_assign(before, step->x, values, (rst_op)step->arguments[0]);
}

static bool find_dim(struct step *step) {
    int64_t dim = step->arguments[0];
    if (dim < 1 || dim > step->rank) {
        rstf_refuse(step, RST_ERROR_AXIS, "dim is %" PRId64 ", but the array has rank %d", dim,
                    step->rank);
        return false;
    }
    step->dim = (int)dim;
    step->axis = step->rank - step->dim;
    step->length = rst_expr_shape(step->x)[step->axis];
    return true;
}

static struct operand take_step(struct step *step, int64_t code) {
    if (code == STEP_ABSENT)
        return (struct operand){0};
    if (code == STEP_INPUT)
        return read_input(step);
    if (code == STEP_INTEGER || code == STEP_INTEGERS)
        return (struct operand){.expr = rst_constant(step->translation->graph, RST_I64,
                                                     code == STEP_INTEGERS, &step->count,
                                                     step->arguments),
                                .integers = step->arguments};
    if (code == STEP_UNDEFINED)
        return (struct operand){
            .expr = rstf_refuse(step, RST_ERROR_VALUE, "it has not been given a value")};
    step->x = step->operands[0].expr;
    step->rank = rst_expr_rank(step->x);
    if (code == STEP_ASSIGN)
        return (struct operand){.expr = assign(step)};
    return (struct operand){.expr = !kinds[code].has_dim || find_dim(step) ? kinds[code].apply(step)
                                                                           : NULL};
}

rst_status rstf_read_chain(struct translation *translation) {
    const struct call *call = translation->call;
    const int64_t *word = call->source;
    const int64_t *end = word + call->source_bytes / sizeof *word;
    struct operand *stack = calloc((size_t)(end - word) / 2 + 1, sizeof *stack);
    if (!stack)
        return rstf_fail(call->message, RST_ERROR_MEMORY, "out of memory for the expression");
    struct operand *top = stack;
    rst_status status = RST_OK;
    for (; word < end && status == RST_OK; word += 2 + word[1]) {
        top -= kinds[*word].n_operands;
        struct step step = {translation, kinds[*word].name, word[1], word + 2, .operands = top};
        *top = take_step(&step, *word);
        status = step.status;
        if (status == RST_OK && *word != STEP_ABSENT)
            status = rstf_checked(call->message, rst_expr_status(top->expr));
        top += *word != STEP_ASSIGN;
    }
    if (!translation->result)
        translation->result = top > stack ? stack->expr : translation->inputs[0];
    free(stack);
    return status;
}
