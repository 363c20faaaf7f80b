/* Turns the values of text into what operations take. */
#ifndef RSTI_ARGUMENTS_H
#define RSTI_ARGUMENTS_H

#include "text/reader.h"

/* A value, with the words that a message needs for it. `value` is NULL if it was left out. */
typedef struct rsti_argument {
    rsti_reader *reader;
    const char *operation, *name;
    const rsti_value *value;
} rsti_argument;

/* The same argument, narrowed to one of its items. */
static inline rsti_argument rsti_item_of(rsti_argument argument, const rsti_value *item) {
    argument.value = item;
    return argument;
}

/* Left out, or None. */
static inline bool rsti_is_absent(rsti_argument argument) {
    return !argument.value || argument.value->kind == RSTI_VALUE_NONE;
}

/* Fails with "operation: name must be `wanted`, not ...". */
void rsti_reject_kind(rsti_argument argument, rst_status status, const char *wanted);

/* ---- arguments.c ---- */

int64_t rsti_as_integer(rsti_argument argument, int64_t omitted);
/* The nearest integer that is not RST_NONE, as for a slice, where larger ones mean the same. */
int64_t rsti_as_bound(rsti_argument argument);
int rsti_as_axis(rsti_argument argument, int omitted);
/* None is RST_FLAT. */
int rsti_as_axis_or_flat(rsti_argument argument, int omitted);
/* One integer, or a sequence of them. */
const int64_t *rsti_as_integers(rsti_argument argument, int *count);
/* Likewise. NULL if it is absent. */
const int *rsti_as_axes(rsti_argument argument, int *count);
/* Its place in a list that ends with NULL. The first is the default. */
int rsti_as_choice(rsti_argument argument, const char *const *choices);
/* A dtype, or its name. */
rst_dtype rsti_as_dtype(rsti_argument argument, rst_dtype absent);

/* ---- arrays.c ---- */

/* Nested sequences of even lengths, or a single value. */
typedef struct rsti_grid {
    int rank;
    int64_t shape[RST_MAX_RANK];
    size_t count;
    const rsti_value **leaves; /* in row-major order */
} rsti_grid;

bool rsti_as_grid(rsti_argument argument, rsti_grid *grid);
/* An array as it is, or numbers as `dtype`: if that is 0, as the one NumPy would choose. */
rst_expr *rsti_as_array(rsti_argument argument, rst_dtype dtype);
/* An operand of arithmetic, where a number is weak. `other` is what it meets. */
rst_expr *rsti_as_operand(rsti_argument argument, const rsti_value *other);
/* Anything but integers fails with `status`. */
rst_expr *rsti_as_indices(rsti_argument argument, rst_status status);
/* One element for `x`, or NULL if it is absent. */
const void *rsti_as_fill(rsti_argument argument, const rst_expr *x);

/* ---- element.c ---- */

/* Writes a constant as one element. */
void rsti_as_element(rsti_argument argument, rst_dtype dtype, unsigned char *element);

#endif
