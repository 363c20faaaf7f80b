/* The part of the machine that this process may use: CPUs, caches and instruction set. */
#ifndef RESTRIDE_CPU_MACHINE_H
#define RESTRIDE_CPU_MACHINE_H

#include "cpu/host/openmp.h"
#include "cpu/job.h"

#include <hwloc.h>

typedef struct rsti_cpu_machine {
    rsti_cpu_resources resources;
    hwloc_topology_t topology;
    hwloc_bitmap_t cpus;
    rsti_cpu_openmp openmp;
    int ranks;                          /* of the job, on this node */
    bool forced;                        /* the user set the number of threads */
    const char *name, *vendor;          /* last as long as the topology */
    uint64_t memory_bytes, cache_bytes; /* 0 if not known */
} rsti_cpu_machine;

/* Changes no thread's binding. `root` is that of rsti_cpu_quota(). */
rst_status rsti_cpu_machine_read(rsti_cpu_machine *machine, const char *root);
void rsti_cpu_machine_free(rsti_cpu_machine *machine);

/* Reads `cpus` again, since a program or its forked child may have changed its mask, and gives the
 * number of threads for them: at most that of `resources`, which stay as they are. */
int rsti_cpu_machine_recount(rsti_cpu_machine *machine);

/* Sets `home` to the CPUs that one of the pool's threads should stay on. Threads fill the NUMA
 * nodes in order, so neighbouring ranges of a job, and the pages that they first touched, share a
 * node. False if memory ran out. */
bool rsti_cpu_machine_home(const rsti_cpu_machine *machine, int thread, int threads,
                           hwloc_bitmap_t home);

#endif
