/* What the program's OpenMP runtime, if it has one, says about its CPUs. None is ever loaded. */
#ifndef RESTRIDE_CPU_OPENMP_H
#define RESTRIDE_CPU_OPENMP_H

#include <hwloc.h>
#include <stdbool.h>

typedef struct rsti_cpu_openmp {
    void *library; /* NULL if there is none */
    bool is_gnu;
    int (*in_parallel)(void);
} rsti_cpu_openmp;

/* Holds on to the runtime that was loaded first, even if that was private, as in Python. */
void rsti_cpu_openmp_find(rsti_cpu_openmp *openmp);
void rsti_cpu_openmp_release(rsti_cpu_openmp *openmp);

/* GNU OpenMP binds the main thread to its first place as it is loaded, and only its list of places
 * remembers the mask that the process was given. Other runtimes bind as they start their threads,
 * whose masks together are that mask. */
void rsti_cpu_openmp_add_places(const rsti_cpu_openmp *openmp, hwloc_bitmap_t cpus);

/* Whether the calling thread is one of several in a parallel region. */
bool rsti_cpu_openmp_in_parallel(const rsti_cpu_openmp *openmp);

#endif
