/* Tests that each get a process of their own, with a clean environment. */
#ifndef TESTS_GUEST_FIXTURE_H
#define TESTS_GUEST_FIXTURE_H

#include "support/child.h"

#include <sched.h>

void in_fresh_process(void **state);
#define FRESH_TEST(name)                                                                           \
    { #name, in_fresh_process, NULL, NULL, (void *)(name) }

/* Ends a fresh process, and its test is skipped. */
void leave_skipped(const char *reason);

/* The calling thread's mask. */
cpu_set_t own_mask(void);

/* Narrows the calling thread's mask to its first `count` CPUs, as taskset would. Skips the test if
 * there are fewer. */
cpu_set_t keep_cpus(int count);

#endif
