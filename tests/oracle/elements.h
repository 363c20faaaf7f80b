/* Single elements as numbers, of any type and byte order. Rounding is spelled out in integers, and
 * nothing here comes from the library. */
#ifndef TESTS_ORACLE_ELEMENTS_H
#define TESTS_ORACLE_ELEMENTS_H

#include <restride.h>
#include <stdbool.h>

/* Holds an integer of any type. */
typedef __int128 wide;

/* ---- elements.c ---- */

bool is_bool(rst_dtype dtype);
bool is_integer(rst_dtype dtype);
bool is_complex(rst_dtype dtype);
bool is_float8(rst_dtype dtype);
/* Real or complex. */
bool is_floating(rst_dtype dtype);
int components(rst_dtype dtype);
/* The type of a complex number's parts. Others are their own. */
rst_dtype part_type(rst_dtype dtype);
int fraction_bits(rst_dtype dtype);
wide lowest_integer(rst_dtype dtype);
wide highest_integer(rst_dtype dtype);

/* These also serve for bool. Storing wraps. */
wide load_integer(rst_dtype dtype, const char *from);
void store_integer(rst_dtype dtype, char *to, wide value);
double load_float(rst_dtype dtype, const char *from, int component);
/* Rounds to nearest, ties to even. Every NaN becomes the one pattern that stands for any NaN. */
void store_float(rst_dtype dtype, char *to, int component, double value);

void reverse_bytes(rst_dtype dtype, char *to, const char *from);
void convert(rst_dtype to_type, char *to, rst_dtype from_type, const char *from);

/* Whether some part of the element stands for any NaN. */
bool has_any_nan(rst_dtype dtype, const char *element);
/* The same bits, but for where `right` stands for any NaN. */
bool element_matches(rst_dtype dtype, const char *right, const char *found);

/* ---- operations.c: the operands have `dtype`, as does a result that is no comparison's ---- */

bool is_comparison(rst_binary_op op);
void apply_unary(rst_unary_op op, rst_dtype dtype, char *to, const char *x);
void apply_binary(rst_binary_op op, rst_dtype dtype, char *to, const char *a, const char *b);
bool compare_integers(rst_binary_op op, wide a, wide b);
/* One step of an assignment. */
void combine(rst_dtype dtype, rst_op op, char *to, const char *from);

#endif
