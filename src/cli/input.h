/* One NAME=VALUE argument: a mapped .npy file, or the description of an array to make up. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/npy.h"

typedef enum input_source {
    INPUT_FILE,
    INPUT_ANY,        /* float32[2,3] */
    INPUT_BELOW,      /* int64[8]<100 */
    INPUT_PERMUTATION /* int64[8]:permutation */
} input_source;

typedef struct input {
    char *name;
    input_source source;
    int64_t bound; /* made-up integers are below it */
    void *mapping;
    size_t mapping_bytes;
} input;

/* A value is a description if `may_describe`, it looks like one, and no file has that name. Close
 * the input and free the header whatever the result. */
bool input_open(input *array, npy_header *header, const char *argument, bool may_describe);
void input_close(input *array);

/* Whether it is an array of integers whose values are left to input_fill()'s `any_bound`. */
bool input_is_unbounded(const input *array, const npy_header *header);

/* Writes the array's data: the file's, or values that depend only on the description and seed. */
void input_fill(const input *array, const npy_header *header, uint64_t seed, int64_t any_bound,
                void *data);

#endif
