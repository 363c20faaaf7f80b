/* Reading a chain: the words that the module's expressions are made of.
 *
 * A chain is a list of steps in postfix order. Each step is its code, a count, and that many
 * arguments. Its operands are on a stack. */
#ifndef RESTRIDE_FORTRAN_CHAIN_H
#define RESTRIDE_FORTRAN_CHAIN_H

#include "binding.h"

/* An absent optional operand is all zeros. */
struct operand {
    rst_expr *expr;
    int input;               /* from 1, if it is an argument as the caller gave it */
    const int64_t *integers; /* if it is a constant */
};

struct step {
    struct translation *translation;
    const char *name;
    int64_t count;
    const int64_t *arguments;
    const struct operand *operands;
    rst_expr *x; /* the first operand's */
    int rank;    /* of x */
    int dim;     /* the first argument, for steps that have a dimension */
    int axis;    /* the same dimension */
    int64_t length;
    rst_status status;
};

/* Gives the result, or fails the step. */
typedef rst_expr *operation(struct step *step);

#pragma GCC visibility push(hidden)

/* Sets the step's status, unless an earlier failure has. Gives NULL. */
rst_expr *rstf_refuse(struct step *step, rst_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Whether `expr` has the type of x. Fails the step if not. */
bool rstf_has_same_type(struct step *step, const rst_expr *expr, const char *what);

/* operations.c */
operation rstf_section, rstf_box, rstf_subscript, rstf_transpose, rstf_cshift, rstf_eoshift,
    rstf_spread, rstf_reshape, rstf_pad, rstf_join, rstf_append;
/* arithmetic.c */
operation rstf_unary, rstf_binary, rstf_convert_type, rstf_merge;

#pragma GCC visibility pop

#endif
