/* How much memory the process has, and may take. */
#ifndef CLI_MEMORY_H
#define CLI_MEMORY_H

#include <stdint.h>

/* What the machine and the process's control groups leave, counting file caches as free. `root` is
 * what stands before /proc and /sys: "" but in tests. */
int64_t memory_available(const char *root);

int64_t memory_resident(void);

#endif
