/* What the oracle's files share: tuples, numbers, and operations on values alone. */
#ifndef TESTS_ORACLE_EVALUATE_H
#define TESTS_ORACLE_EVALUATE_H

#include "oracle/elements.h"
#include "oracle/oracle.h"

#include <inttypes.h>

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Python's i % n. */
static inline int64_t modulo(wide i, int64_t n) {
    return (int64_t)((i % n + n) % n);
}

static inline int from_end(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

/* ---- tuples.c ---- */

tuple tuple_of(int count, int64_t value);
tuple tuple_range(int count);
void tuple_append(tuple *items, int64_t value);
/* Python's items[:start] + middle + items[stop:]. */
tuple tuple_splice(tuple items, int start, int stop, tuple middle);
int64_t tuple_product(tuple items);
bool tuple_equal(tuple a, tuple b);
tuple tuple_broadcast(tuple a, tuple b);
/* Row-major strides, in elements. */
tuple tuple_steps(tuple shape);
int64_t tuple_dot(const tuple *a, const tuple *b);
/* Moves to the next position in row-major order. */
void tuple_advance(tuple *position, const tuple *shape);
const char *tuple_text(oracle_chain *chain, tuple items);
/* The axes as the C API takes them: NULL for None. */
const int *tuple_axes(oracle_chain *chain, tuple axes);

/* ---- chain.c ---- */

/* Keeps the first failure, and gives false. */
bool chain_fail(oracle_chain *chain, const char *failure);
/* Ends a step: gives the values their expression and a name, and compares shape and dtype. */
oracle_array *chain_step(const oracle_array *values, rst_expr *expr, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
const char *fill_text(const oracle_array *x, const void *fill);

/* ---- numbers.c ---- */

wide integer_at(const oracle_array *x, int64_t position);
const char *integer_text(oracle_chain *chain, wide value);
/* The nearest value that the dtype holds. */
int64_t integer_within(rst_dtype dtype, int64_t value);
void random_element(oracle_chain *chain, rst_dtype dtype, oracle_domain domain, char *element);
/* Equal as numbers, or both NaN. */
bool same_number(rst_dtype dtype, const char *a, const char *b);
/* The sum of the magnitudes of an element's components; infinite unless they are whole numbers. */
double whole_magnitude(rst_dtype dtype, const char *element);
/* Up to here, the dtype holds every whole number. */
double exact_limit(rst_dtype dtype);

/* ---- layouts.c ---- */

oracle_layout random_layout(const oracle_array *x, oracle_spacing spacing);
/* Copies x's elements to, or from, the bytes of a layout. */
void layout_store(const oracle_array *x, const oracle_layout *layout, char *bytes);
void layout_load(oracle_array *x, const oracle_layout *layout, const char *bytes);

/* ---- values.c ---- */

/* Zeroed elements of x's kind. */
oracle_array *values_like(const oracle_array *x, tuple shape);
/* to[k] = from[position], or the fill value if the position is -1. */
void values_move(oracle_array *to, int64_t k, const oracle_array *from, int64_t position,
                 const void *fill);
oracle_array *values_reshaped(const oracle_array *x, tuple shape);
oracle_array *values_flat(const oracle_array *x);
/* Position i is element offset + dot(i, steps) of x. */
oracle_array *values_strided(const oracle_array *x, tuple shape, int64_t offset, tuple steps);
oracle_array *values_permuted(const oracle_array *x, tuple axes);
oracle_array *values_broadcast(const oracle_array *x, tuple shape);
/* The given positions of one axis. */
oracle_array *values_along(const oracle_array *x, int axis, int64_t count, const int64_t *positions,
                           const void *fill);
oracle_array *values_sliced(const oracle_array *x, int axis, int64_t start, int64_t stop,
                            int64_t step);
int64_t *new_positions(const oracle_array *x, int64_t count);
const char *slice_text(oracle_chain *chain, int64_t start, int64_t stop, int64_t step);
const char *axis_text(oracle_chain *chain, int axis);

/* ---- arithmetic.c ---- */

/* The dtype that an operation works in, or 0 if it is refused. */
rst_dtype common_type(const oracle_array *a, const oracle_array *b);
rst_dtype unary_type(rst_unary_op op, rst_dtype dtype);
rst_dtype binary_type(rst_binary_op op, const oracle_array *a, const oracle_array *b);

/* ---- gathers.c and assignments.c ---- */

/* The view of a target that ScatterElements writes through. */
oracle_array *values_scatter_view(const oracle_array *target, oracle_array *indices, int axis);
/* Whether taking repeated positions in another order might round differently. */
bool order_matters(const oracle_array *x, const oracle_array *view, const oracle_array *values,
                   rst_op op);

#endif
