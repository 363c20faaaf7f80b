/* One NAME=VALUE argument: an array in a file, a number, or the description of an array to make up.
 */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/formats/array_file.h"

typedef enum input_source {
    INPUT_FILE,
    INPUT_NUMBER,     /* 3, -0.5, True; or a list, [3, 0] */
    INPUT_ANY,        /* float32[2,3] */
    INPUT_BELOW,      /* int64[8]<100 */
    INPUT_PERMUTATION /* int64[8]:permutation */
} input_source;

typedef union input_value {
    bool truth;
    int64_t integer;
    uint64_t large;
    double real;
} input_value;

typedef struct input {
    char *name;
    input_source source;
    npy_header header;
    rst_dtype dtype;            /* with the tag that its job gave it */
    array_file *file;           /* NULL if it has none, or borrows it */
    const stored_array *stored; /* INPUT_FILE's */
    int64_t bound;              /* made-up integers are below it */
    size_t n_listed;
    input_value *listed, number; /* of the header's dtype */
} input;

/* A file that has the whole value for its name comes first. A description counts only if
 * `may_describe`. Close the input whatever the result. */
bool input_open(input *array, const char *argument, bool may_describe);
/* An array of a file that stays open elsewhere. */
bool input_borrow(input *array, const char *name, const stored_array *stored);
void input_close(input *array);

/* Lets a graph's text use a number by its name, as one of Python's, and a list as an array. */
rst_expr *input_define_number(const input *number, rst_graph *graph);

/* The largest bound whose values all fit an integer type; 0 for any other type. */
int64_t widest_bound(rst_dtype dtype);

#endif
