/* What must be known of a file before dlopen() is given it. */
#ifndef RSTI_LIBRARY_FILE_H
#define RSTI_LIBRARY_FILE_H

#include <restride.h>

/* Refuses a pipe, on which dlopen() would hang, and a library that was only partly copied, on which
 * it would die of SIGBUS. All other faults are left for dlopen() to name. */
rst_status rsti_library_check(const char *path);

#endif
