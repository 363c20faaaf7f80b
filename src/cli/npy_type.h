/* The element type of an array in any file, spelled as the 'descr' in a .npy header. */
#ifndef CLI_NPY_TYPE_H
#define CLI_NPY_TYPE_H

#include "cli/literal.h"

#include <restride.h>

typedef struct npy_type {
    /* Elements of no bytes, which a dtype cannot have, count as one opaque byte. */
    rst_dtype dtype;
    int64_t item_bytes;
    /* In UTF-8, and spelled one way however the file spelled it. Freed with free(). */
    char *descr;
    /* Whether `descr` says more than `dtype` does: fields, or a unit of time. */
    bool needs_tag;
    /* NumPy has no such type, so no .npy file can hold it. `descr` is then its name, in quotes. */
    bool is_foreign;
} npy_type;

/* Reads a type. Field names are in UTF-8 if `is_utf8`, and otherwise in Latin-1. */
bool npy_type_parse(literal *text, bool is_utf8, npy_type *type);

/* The type that holds plain elements of `dtype`. */
bool npy_type_from_dtype(rst_dtype dtype, npy_type *type);

/* Opaque elements that another format has a name for. */
bool npy_type_from_name(const char *name, int64_t bytes, npy_type *type);

bool npy_type_copy(npy_type *to, const npy_type *from);

/* What NumPy prints for it, to be freed. NULL after a failure. */
char *npy_type_name(const npy_type *type);

typedef struct npy_field {
    char *name;
    int64_t offset;
    npy_type type;
    int rank;
    int64_t shape[RST_MAX_RANK];
} npy_field;

typedef struct npy_fields {
    size_t count;
    npy_field *items;
} npy_fields;

/* A record's fields, without its padding; other types have none. Free them whatever the result. */
bool npy_type_fields(const npy_type *type, npy_fields *fields);
void npy_fields_free(npy_fields *fields);

#endif
