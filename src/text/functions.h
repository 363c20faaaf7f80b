/* The functions of the language. Each family has a file, and in it a table. */
#ifndef RSTI_FUNCTIONS_H
#define RSTI_FUNCTIONS_H

#include "text/arguments.h"

enum { RSTI_MAX_PARAMETERS = 5 };

typedef struct rsti_call {
    rsti_reader *reader;
    const struct rsti_function *function;
    uint32_t at;
    rst_expr *x; /* the first argument, unless the function is RSTI_NO_ARRAY */
    rsti_argument arguments[RSTI_MAX_PARAMETERS];
    /* For RSTI_MORE_KEYWORDS: names and values by turns, the function's own among them. */
    const rsti_value *keywords;
    size_t n_keywords;
    rsti_value result; /* set by a function whose result is no array */
} rsti_call;

enum {
    RSTI_FUNCTION = 1,
    RSTI_METHOD = 2, /* of an array, which is the first argument */
    RSTI_BOTH = 3,
    RSTI_TARGET_METHOD = 4,  /* of at(x)[keys], which is the first argument */
    RSTI_NO_ARRAY = 8,       /* the first argument is not turned into `x` */
    RSTI_SPREAD = 16,        /* a method's tuple may be written without its parentheses */
    RSTI_ALL_IN_ONE = 32,    /* all arguments make one tuple */
    RSTI_MORE_KEYWORDS = 64, /* any keyword goes */
};

typedef struct rsti_function {
    const char *name; /* NULL ends a table */
    unsigned flags;
    /* Gives the result, unless it sets the call's or the reader fails. */
    rst_expr *(*run)(rsti_call *call);
    int n_required;
    const char *parameters[RSTI_MAX_PARAMETERS];
} rsti_function;

extern const rsti_function rsti_axis_functions[], rsti_copy_functions[], rsti_index_functions[],
    rsti_number_functions[], rsti_new_functions[];

rst_expr *rsti_swap_axes(const char *operation, rst_expr *x, int axis1, int axis2);

#endif
