/* Which bytes of its inputs a plan reads, as its records say. */
#ifndef CLI_FOOTPRINT_H
#define CLI_FOOTPRINT_H

#include "cli/job.h"

typedef struct input_use {
    int64_t low, high; /* holds every byte that is read; equal if there is none */
    array_part part;   /* holds every element that is read */
    bool holds_indices;
} input_use;

/* For any plan of the job. `uses` has a zeroed entry for each input. */
void footprint_uses(const job *work, const void *params, input_use *uses);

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

/* Leaves out the inputs whose data are `loaded`. A gather by those, or by constants, reads only
 * what its indices pick. */
bool footprint_find(footprint *found, const job *work, const void *params, char *const *loaded,
                    int64_t limit);
/* About the bytes that it would find, plus `run_cost` for each range, in a time that does not
 * grow with them. */
double footprint_estimate(const job *work, const void *params, char *const *loaded,
                          int64_t run_cost);
void footprint_free(footprint *found);

#endif
