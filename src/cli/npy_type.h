/* The element type of a .npy file: the value of 'descr' in its header. */
#ifndef CLI_NPY_TYPE_H
#define CLI_NPY_TYPE_H

#include "cli/literal.h"

#include <restride.h>

typedef struct npy_type {
    /* Has no tag. Elements of no bytes, which a dtype cannot have, count as one opaque byte. */
    rst_dtype dtype;
    int64_t item_bytes;
    /* In UTF-8, and spelled one way however the file spelled it. Freed with free(). */
    char *descr;
    /* Whether `descr` says more than `dtype` does: fields, or a unit of time. */
    bool needs_tag;
} npy_type;

/* Reads a type. Field names are in UTF-8 if `is_utf8`, and otherwise in Latin-1. */
bool npy_type_parse(literal *text, bool is_utf8, npy_type *type);

/* The type that holds plain elements of `dtype`. */
bool npy_type_from_dtype(rst_dtype dtype, npy_type *type);

#endif
