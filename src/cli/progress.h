/* Shows how much of the mapped outputs a long run has written. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <restride.h>

#include <stdio.h>

typedef struct progress progress;

/* Watches `count` buffers whose pages nobody has touched. Gives NULL, and shows nothing, unless
 * `terminal` is one. The buffers must stay mapped until the end. */
progress *progress_start(FILE *terminal, size_t count, const rst_buffer *buffers);
/* Takes the line away again. */
void progress_end(progress *meter);

#endif
