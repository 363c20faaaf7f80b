/* Shows how far a long run has come, at what rate it writes, and how long the rest will take. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdint.h>
#include <stdio.h>

/* Shows nothing for the first second, and nothing at all unless `terminal` is one. */
void progress_start(FILE *terminal);
/* Takes the line away again. */
void progress_end(void);

/* That many more bytes are to be written, and have been. For any thread, started or not. */
void progress_expect(int64_t bytes);
void progress_add(int64_t bytes);

#endif
