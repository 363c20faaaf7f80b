/* The expression of a command line, over its input files. Nothing here is collective, and failures
 * go to "cli/failure.h". */
#ifndef MPI_COMMAND_SOURCES_H
#define MPI_COMMAND_SOURCES_H

#include "cli/npy.h"
#include "cli/options.h"

typedef struct sources {
    const options *line;
    npy_header *headers;
    rst_graph *graph;
    /* NULL for an input that holds indices: every process reads all of it, as a constant. */
    rst_expr **inputs;
    rst_expr *const *outputs; /* as many as the line has */
} sources;

/* Close it whatever the result. */
bool sources_open(sources *files, const options *line);
void sources_close(sources *files);

const char *sources_path(const sources *files, size_t input);

#endif
