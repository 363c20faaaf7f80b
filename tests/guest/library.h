/* The shared library, loaded privately once a test has set its process up, and seen from outside.
 */
#ifndef TESTS_GUEST_LIBRARY_H
#define TESTS_GUEST_LIBRARY_H

#include "guest/fixture.h"

#include <dlfcn.h>
#include <sys/types.h>

#define LIBRARY_PATH ".libs/librestride.so"

extern void *library;
#define CALL(function) ((__typeof__(function) *)dlsym(library, #function))

/* Loads the library, and gives the CPU device. */
rst_device *load_library(void);
int threads_of(const rst_device *device);

/* These skip the test unless the process may use two CPUs. */
void keep_two_cpus(void);
rst_device *load_library_with_two_threads(void);

/* Transposes an array that is worth many threads, and checks it. The queue may be NULL. */
void transpose_large(rst_queue *queue);

/* Gives the number of the pool's threads, and sets `last`, unless NULL, to one of them. */
int count_workers(pid_t *last);

#endif
