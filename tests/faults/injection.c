/* Wrappers, put in by the linker, around each way that the library has to get memory or a thread.
 */
#include "faults/injection.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int comparison(const void *, const void *);

weak_point allocations;
atomic_long allocated_bytes, n_threads_started, threads_allowed = -1;

static bool may_allocate(size_t bytes) {
    add_relaxed(&allocated_bytes, (long)bytes);
    if (!gives_way(&allocations))
        return true;
    errno = ENOMEM;
    return false;
}

/* With `is_new`, a success leaves one more block for free(). */
#define WRAP(name, parameters, arguments, bytes, is_new)                                           \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        void *made = may_allocate(bytes) ? __real_##name arguments : NULL;                         \
        add_relaxed(&allocations.n_live, made && (is_new));                                        \
        return made;                                                                               \
    }

WRAP(malloc, (size_t bytes), (bytes), bytes, true)
WRAP(calloc, (size_t count, size_t size), (count, size), (count * size), true)
WRAP(realloc, (void *memory, size_t bytes), (memory, bytes), bytes, !memory)
WRAP(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), bytes, true)
WRAP(strdup, (const char *text), (text), strlen(text), true)
WRAP(open_memstream, (char **text, size_t *length), (text, length), 0, true)
WRAP(tsearch, (const void *key, void **root, comparison *compare), (key, root, compare), 0, false)

__typeof__(posix_memalign) __real_posix_memalign;
__typeof__(free) __real_free;
__typeof__(pthread_create) __real_pthread_create;

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    int error = may_allocate(bytes) ? __real_posix_memalign(memory, alignment, bytes) : ENOMEM;
    add_relaxed(&allocations.n_live, !error);
    return error;
}

void __wrap_free(void *memory) {
    add_relaxed(&allocations.n_live, memory ? -1 : 0);
    __real_free(memory);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    if (n_threads_started == threads_allowed)
        return EAGAIN;
    n_threads_started++;
    return __real_pthread_create(thread, attributes, start, argument);
}
