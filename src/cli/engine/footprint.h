/* Which bytes of its inputs a plan reads, as its records say. */
#ifndef CLI_FOOTPRINT_H
#define CLI_FOOTPRINT_H

#include "cli/job.h"

#include <restride/params.h>

/* The boxes and maps that a record of work reads through: itself, or its operands. */
rst_u32 record_count_sources(const rst_record *record);
const rst_move *record_source(const void *params, const rst_record *record, rst_u32 index);

typedef struct input_use {
    int64_t low, high; /* holds every byte that is read; equal if there is none */
    array_part part;   /* holds every element that is read */
    bool holds_indices;
} input_use;

/* For any plan of the job. `uses` has a zeroed entry for each input. */
void footprint_uses(const job *work, const void *params, input_use *uses);

/* Whether each byte of the outputs is written once, by a box or a compute record, with no
 * workspace. Then any tile of them can be made by itself. */
bool footprint_is_one_pass(const void *params);

/* Whether every check passes. `loaded` has the data of each input that holds indices. */
bool footprint_indices_are_valid(const void *params, char *const *loaded);

typedef struct byte_range {
    size_t input;
    int64_t begin, end;
} byte_range;

/* Starts zeroed. Its ranges are sorted, and over a page apart. */
typedef struct footprint {
    size_t count;
    byte_range *ranges;
    int64_t bytes;
    int64_t resident_bytes; /* in whole pages; INT64_MAX if that is over the limit */
} footprint;

/* For a plan of one pass, whose indices are valid. It leaves out the inputs that are `loaded`. */
bool footprint_find(footprint *found, size_t n_inputs, const void *params, char *const *loaded,
                    int64_t limit);
void footprint_free(footprint *found);

#endif
