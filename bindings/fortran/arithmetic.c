/* Conversions and arithmetic, with Fortran's rules for mixed types and for shapes. */
#include "chain.h"

#include <string.h>

enum { UNARY_IMAGINARY = -1 }; /* restride_chains.f90 has the same number */

static bool is_logical(rst_dtype dtype) {
    return dtype == RST_BOOL || RST_DTYPE_TAG(dtype) == TAG_LOGICAL;
}

static rst_dtype integer_like(rst_dtype dtype) {
    return RST_DTYPE(RST_KIND_INT, RST_DTYPE_SIZE(dtype));
}

/* Compilers write true as 1 or as -1, and all of them read 1 as true. */
rst_expr *rstf_as_logical(rst_graph *graph, rst_expr *x, rst_dtype dtype) {
    rst_dtype own = rst_expr_dtype(x);
    if (own == dtype || !is_logical(own) || !is_logical(dtype))
        return x;
    if (own != RST_BOOL)
        x = rst_binary(RST_BINARY_NOT_EQUAL, rst_reinterpret(x, integer_like(own)),
                       rst_constant(graph, RST_I8, 0, NULL, &(int8_t){0}));
    return dtype == RST_BOOL ? x : rst_reinterpret(rst_cast(x, integer_like(dtype)), dtype);
}

/* 1 for an integer, 2 for a real, 3 for a complex number, and otherwise 0. */
static int category(rst_dtype dtype) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    return kind == RST_KIND_INT ? 1 : kind == RST_KIND_FLOAT ? 2 : kind == RST_KIND_COMPLEX ? 3 : 0;
}

/* An operand as a number, or as a bool. Fails the step if it is not one. */
static rst_expr *operand(struct step *step, int k, bool wants_logical) {
    rst_expr *x = step->operands[k].expr;
    rst_dtype dtype = rst_expr_dtype(x);
    if (wants_logical ? is_logical(dtype) : category(dtype) > 0)
        return rstf_as_logical(step->translation->graph, x, RST_BOOL);
    return rstf_refuse(
        step, RST_ERROR_TYPE, "an operand is %s, but must be %s", rstf_type_words(dtype).text,
        wants_logical ? "logical" : "an integer, real or complex of up to 8 bytes a part");
}

/* Only a scalar is broadcast. */
static bool conform(struct step *step, const rst_expr *a, const rst_expr *b) {
    int rank = rst_expr_rank(a);
    if (rank > 0 && rst_expr_rank(b) > 0 &&
        (rank != rst_expr_rank(b) ||
         memcmp(rst_expr_shape(a), rst_expr_shape(b), (size_t)rank * sizeof(int64_t)) != 0))
        rstf_refuse(step, RST_ERROR_VALUE, "shapes %s and %s do not conform",
                    rstf_shape_words(rank, rst_expr_shape(a)).text,
                    rstf_shape_words(rst_expr_rank(b), rst_expr_shape(b)).text);
    return step->status == RST_OK;
}

/* rst_unary_op */
rst_expr *rstf_unary(struct step *step) {
    int64_t op = step->arguments[0];
    rst_expr *x = operand(step, 0, op == RST_UNARY_INVERT);
    return op == UNARY_IMAGINARY ? rst_imag(x) : rst_unary((rst_unary_op)op, x);
}

/* Fortran's quotient of integers is rounded towards 0. */
static rst_expr *truncated(rst_graph *graph, rst_expr *a, rst_expr *b) {
    rst_expr *zero = rst_constant(graph, RST_I8, 0, NULL, &(int8_t){0});
    rst_expr *signs_differ = rst_binary(RST_BINARY_LESS, rst_binary(RST_BINARY_XOR, a, b), zero);
    rst_expr *inexact =
        rst_binary(RST_BINARY_NOT_EQUAL, rst_binary(RST_BINARY_REMAINDER, a, b), zero);
    return rst_binary(RST_BINARY_ADD, rst_binary(RST_BINARY_FLOOR_DIVIDE, a, b),
                      rst_binary(RST_BINARY_AND, signs_differ, inexact));
}

/* rst_binary_op */
rst_expr *rstf_binary(struct step *step) {
    rst_binary_op op = (rst_binary_op)step->arguments[0];
    bool is_logic = op == RST_BINARY_AND || op == RST_BINARY_OR;
    rst_expr *a = operand(step, 0, is_logic), *b = operand(step, 1, is_logic);
    if (!conform(step, a, b))
        return NULL;
    /* An integer takes the other's type, where NumPy would widen both. */
    int first = category(rst_expr_dtype(a)), second = category(rst_expr_dtype(b));
    if (first == 1 && second > 1)
        a = rst_cast(a, rst_expr_dtype(b));
    if (second == 1 && first > 1)
        b = rst_cast(b, rst_expr_dtype(a));
    if (op == RST_BINARY_DIVIDE && first == 1 && second == 1)
        return truncated(step->translation->graph, a, b);
    return rst_binary(op, a, b);
}

/* rst_kind, and the bytes of one part */
rst_expr *rstf_convert_type(struct step *step) {
    rst_kind kind = (rst_kind)step->arguments[0];
    int64_t bytes = step->arguments[1];
    rst_expr *x = operand(step, 0, false);
    if (!bytes)
        return rstf_refuse(step, RST_ERROR_TYPE, "the kind is none of those with up to 8 bytes");
    if (kind == RST_KIND_COMPLEX)
        return rst_cast(x, RST_DTYPE(kind, 2 * bytes));
    return rst_cast(rst_real(x), RST_DTYPE(kind, bytes));
}

rst_expr *rstf_merge(struct step *step) {
    rst_expr *other = step->operands[1].expr, *mask = operand(step, 2, true);
    if (!rstf_has_same_type(step, other, "fsource") || !conform(step, step->x, other) ||
        !conform(step, step->x, mask) || !conform(step, other, mask))
        return NULL;
    rst_graph *graph = step->translation->graph;
    return rst_where(mask, rstf_as_logical(graph, step->x, RST_BOOL),
                     rstf_as_logical(graph, other, RST_BOOL));
}
