/* The values of names, arithmetic and attributes. */
#include "text/functions.h"

#include <math.h>
#include <stdio.h>

rsti_value rsti_array_value(rsti_reader *reader, uint32_t at, rst_expr *x) {
    if (rsti_failed(rsti_adopt(reader, x)))
        return (rsti_value){.at = at};
    return (rsti_value){.kind = RSTI_VALUE_ARRAY, .at = at, .array = x};
}

rsti_value rsti_list_value(rsti_reader *reader, rsti_value_kind kind, uint32_t at,
                           const rsti_value *items, size_t count) {
    rsti_value *copy = reader->syntax_only ? NULL : rsti_scratch(reader, count, sizeof *copy);
    if (!copy)
        return (rsti_value){.at = at};
    return (rsti_value){
        .kind = kind, .at = at, .list = {memcpy(copy, items, count * sizeof *copy), count}};
}

static bool is_reserved(const rsti_value *name) {
    static const char *const words[] = {"and", "as", "else",   "for", "if",
                                        "in",  "is", "lambda", "not", "or"};
    for (size_t k = 0; k < sizeof words / sizeof *words; k++)
        if (rsti_spells(name, words[k]))
            return true;
    return false;
}

static void reject_name(rsti_reader *reader, const rsti_value *name) {
    enum { LISTED = 6 };
    const rst_graph *graph = reader->graph;
    char known[LISTED * 32] = "there are no named inputs";
    size_t used = 0;
    for (size_t k = 0, listed = 0; k < graph->n_inputs && listed <= LISTED; k++) {
        const char *input = graph->inputs[k]->array.name;
        if (!input)
            continue;
        used += snprintf(known + used, sizeof known - used, "%s%.20s",
                         listed ? ", " : "the inputs are ", listed < LISTED ? input : "...");
        listed++;
    }
    bool is_ascii = true;
    for (size_t k = 0; k < name->text.length; k++)
        is_ascii &= !(name->text.bytes[k] & 0x80);
    if (rsti_spells(name, "np"))
        rsti_reject(reader, name->at, RST_ERROR_SYNTAX,
                    "only a function can follow 'np.': write None, nan and inf without it");
    else if (is_reserved(name))
        rsti_reject(reader, name->at, RST_ERROR_SYNTAX, "'%.*s' is not in the language",
                    rsti_shown(name), name->text.bytes);
    else
        rsti_reject(reader, name->at, RST_ERROR_VALUE, "unknown name '%.*s'%s: %s",
                    rsti_shown(name), name->text.bytes,
                    is_ascii ? "" : ", which has characters outside ASCII", known);
}

rsti_value rsti_name_value(rsti_reader *reader, const rsti_value *name) {
    rst_expr *x;
    if (rsti_find_name(reader->graph, name->text.bytes, name->text.length, &x))
        return rsti_array_value(reader, name->at, x);
    bool is_nan = rsti_spells(name, "nan");
    if (is_nan || rsti_spells(name, "inf"))
        return (rsti_value){
            .kind = RSTI_VALUE_REAL, .at = name->at, .real = is_nan ? NAN : INFINITY};
    if (reader->graph->tables->exhausted)
        rsti_adopt(reader, NULL);
    reject_name(reader, name);
    return (rsti_value){.at = name->at};
}

void rsti_negate(rsti_reader *reader, rsti_value *value) {
    if (value->kind == RSTI_VALUE_INTEGER)
        value->integer = -value->integer;
    else if (value->kind == RSTI_VALUE_REAL || value->kind == RSTI_VALUE_IMAGINARY)
        value->real = -value->real;
    else
        rsti_reject(reader, value->at, RST_ERROR_TYPE, "only a number can be negated, not %s",
                    rsti_describe(value));
}

/* Anything beyond the limit comes out as `too_large`. */
static rsti_integer multiply(rsti_integer a, rsti_integer b, rsti_integer too_large) {
    rsti_natural size;
    if (__builtin_mul_overflow((rsti_natural)(a < 0 ? -a : a), (rsti_natural)(b < 0 ? -b : b),
                               &size) ||
        size >= (rsti_natural)too_large)
        return too_large;
    return a * b;
}

void rsti_calculate(rsti_reader *reader, rsti_value *left, int sign, const rsti_value *right) {
    const rsti_value *odd = left->kind == RSTI_VALUE_INTEGER ? right : left;
    if (odd->kind != RSTI_VALUE_INTEGER) {
        rsti_reject(reader, odd->at, RST_ERROR_TYPE, "arithmetic is only on integers, not %s",
                    rsti_describe(odd));
        return;
    }
    rsti_integer a = left->integer, b = right->integer;
    rsti_integer too_large = (rsti_integer)1 << RSTI_INTEGER_BITS;
    if (sign == '+' || sign == '-')
        left->integer = sign == '+' ? a + b : a - b;
    else if (sign == '*')
        left->integer = multiply(a, b, too_large);
    else if (b)
        left->integer = a / b - (a % b && (a < 0) != (b < 0));
    else
        rsti_reject(reader, right->at, RST_ERROR_VALUE, "division by zero");
    if (left->integer >= too_large || left->integer <= -too_large)
        rsti_reject(reader, left->at, RST_ERROR_LIMIT, "the result is above the limit of %d bits",
                    RSTI_INTEGER_BITS);
}

static rsti_value shape_value(rsti_reader *reader, uint32_t at, const rst_expr *x) {
    rsti_value *extents = rsti_scratch(reader, x->rank, sizeof *extents);
    if (!extents)
        return (rsti_value){.at = at};
    for (int d = 0; d < x->rank; d++)
        extents[d] = (rsti_value){.kind = RSTI_VALUE_INTEGER, .at = at, .integer = x->shape[d]};
    return (rsti_value){.kind = RSTI_VALUE_TUPLE, .at = at, .list = {extents, x->rank}};
}

void rsti_get_attribute(rsti_reader *reader, rsti_value *owner, const rsti_value *name) {
    bool is_shape = rsti_spells(name, "shape");
    bool is_matrix = rsti_spells(name, "mT");
    if (!is_shape && !is_matrix && !rsti_spells(name, "T"))
        rsti_reject(reader, name->at, RST_ERROR_SYNTAX,
                    "the attribute '%.*s' is not in the language, which has T, mT and shape",
                    rsti_shown(name), name->text.bytes);
    else if (owner->kind != RSTI_VALUE_ARRAY)
        rsti_reject(reader, name->at, RST_ERROR_TYPE, "'%.*s' belongs to an array, not %s",
                    rsti_shown(name), name->text.bytes, rsti_describe(owner));
    else if (is_shape)
        *owner = shape_value(reader, owner->at, owner->array);
    else
        *owner = rsti_array_value(reader, owner->at,
                                  is_matrix ? rsti_swap_axes("mT", owner->array, -2, -1)
                                            : rst_permute(owner->array, 0, NULL));
}
