/* The element types of one expression. Those that say more than a dtype does get a tag each, so
 * that the library mixes only those that NumPy calls equal, and results can be traced back to them.
 */
#ifndef CLI_TYPES_H
#define CLI_TYPES_H

#include "cli/npy_type.h"

/* Starts zeroed. */
typedef struct type_table {
    size_t count;
    struct tagged_type **types; /* by tag, from 1 */
    void *by_descr;
} type_table;

/* Gives the type's dtype, with its tag if it needs one. The fields of a record are entered too. */
bool types_enter(type_table *table, const npy_type *type, rst_dtype *dtype);
/* Tells a graph the names and the fields of all that were entered. */
bool types_define(const type_table *table, rst_graph *graph);
/* The type of an expression's dtype. Free it whatever the result. */
bool types_find(const type_table *table, rst_dtype dtype, npy_type *type);
void types_free(type_table *table);

#endif
