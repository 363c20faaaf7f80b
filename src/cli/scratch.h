/* The one intermediate file of a run. It has no name, so it cannot outlive the process. */
#ifndef CLI_SCRATCH_H
#define CLI_SCRATCH_H

#include "cli/place.h"

/* Starts zeroed. The file is made at its first use. */
typedef struct scratch {
    const char *beside; /* a file in the folder that it goes to; NULL keeps it in memory */
    char *label;
    int descriptor;
    int64_t end;
} scratch;

/* Gives `span` bytes of zeros, of which at most `used` will be written. */
bool scratch_take(scratch *file, int64_t span, int64_t used, place *at);
/* Gives back all that was taken since `end` had that value. */
void scratch_rewind(scratch *file, int64_t end);
void scratch_close(scratch *file);

#endif
