/* Buffers between two pages that fault, to catch a kernel that strays by even one byte. */
#ifndef TESTS_SUPPORT_GUARDED_H
#define TESTS_SUPPORT_GUARDED_H

#include <stddef.h>

typedef enum guarded_side { GUARDED_START, GUARDED_END } guarded_side;

/* Zeroed memory that touches a guard page at one side. Aborts if there is none to be had. */
void *guarded_alloc(size_t bytes, guarded_side side);
void guarded_free(void *data, size_t bytes);

#endif
