/* The files that a command writes, in any format. All appear whole, or none does. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "cli/formats/array_file.h"

/* Starts zeroed, but for the first three fields, and must not move. The calls come in this order.
 */
typedef struct outputs {
    bool fortran_order;  /* where the format has it */
    bool is_order_given; /* otherwise a part of a raw file keeps its own */
    output_draft kind;   /* DRAFT_NAMED lets other processes write the data */
    size_t n_inputs, n_files, n_drafts;
    const stored_array **inputs;
    output **files;
    output_file *drafts;
    scratch scratch;
} outputs;

/* An output may be one of the inputs, whose files stay open until the end. */
bool outputs_note_input(outputs *set, const stored_array *input);

/* The file that FILE[:ARRAY] names. `*name` is NULL if the argument has none. */
output *outputs_file(outputs *set, const char *argument, const char **name);
/* The same for a shard of that index, at this very path. */
output *outputs_shard(outputs *set, output *index, const char *path);

/* Adds an array of this type and shape. It may get another byte order, and Fortran order: see its
 * `header`. Without a name, it is the file's only array, or gets the format's default name. */
output_array *outputs_add(outputs *set, output *file, const char *name, const npy_type *type,
                          int rank, const int64_t *shape);
/* Adds an array as it is, which may be carried. */
output_array *outputs_add_copy(outputs *set, output *file, const char *name,
                               const stored_array *original);

/* Compares with the free space, and writes the drafts but for the arrays' `data`. */
bool outputs_start(outputs *set);
/* When the data are there, and if no input has changed, puts the drafts in place. */
bool outputs_commit(outputs *set, int64_t memory);
/* Removes what was not committed. */
void outputs_close(outputs *set);

/* The expression whose row-major elements are the array's data, as they are stored. */
rst_expr *output_array_stored(const output_array *array, rst_expr *expr);

#endif
