/* A job whose arrays are all in its device's memory, to be timed or checked. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "cli/job.h"

typedef struct trial {
    job work;
    int64_t any_bound; /* the bound found for integer inputs that had none; 0 if all had one */
} trial;

typedef struct timing {
    size_t bytes;   /* of a copy that moves as much */
    size_t rounds;  /* each figure is the median of this many */
    double seconds; /* for one run */
    double ceiling_seconds;
} timing;

/* Plans the line's expression, makes its arrays and runs it once. Close it whatever the result. */
bool trial_open(trial *test, const options *line, rst_device *device, uint64_t flags);
void trial_close(trial *test);

/* Times the plan and the ceiling in turns, for about `seconds`. */
bool trial_time(const trial *test, double seconds, timing *result);

/* A copy of an output, to free with free(). NULL after a failure. */
void *trial_read_output(const trial *test, size_t output);

#endif
