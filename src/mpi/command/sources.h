/* A job's expression over global arrays. Nothing here is collective, and failures go to
 * "cli/failure.h". */
#ifndef MPI_COMMAND_SOURCES_H
#define MPI_COMMAND_SOURCES_H

#include "cli/job.h"

typedef struct sources {
    rst_graph *graph;
    /* NULL for an input that holds indices: every process reads all of it, as a constant. */
    rst_expr **inputs;
    rst_expr *const *outputs;
} sources;

/* Close it whatever the result. */
bool sources_open(sources *files, const job *work);
void sources_close(sources *files);

#endif
