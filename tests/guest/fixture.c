/* Forks for each test, and narrows masks. */
#include "guest/fixture.h"

/* The tests may themselves run in a batch job. */
static void clean_environment(void) {
    static const char *const prefixes[] = {"OMP",  "GOMP_", "MPI_",   "MV2_",
                                           "PALS", "SLURM", "HWLOC_", "RESTRIDE_NUM_THREADS"};
    for (size_t p = 0; p < COUNT_OF(prefixes); p++)
        for (size_t k = 0; environ[k];) {
            char name[256];
            if (strncmp(environ[k], prefixes[p], strlen(prefixes[p])) == 0 &&
                sscanf(environ[k], "%255[^=]", name) == 1 && getenv(name))
                unsetenv(name);
            else
                k++;
        }
}

void in_fresh_process(void **state) {
    clean_environment();
    in_child((void (*)(void)) * state, exit);
}

void leave_skipped(const char *reason) {
    print_message("skipped: %s\n", reason);
    _exit(CHILD_SKIPPED);
}

cpu_set_t own_mask(void) {
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0)
        leave_skipped("the machine has more CPUs than a cpu_set_t");
    return mask;
}

cpu_set_t keep_cpus(int count) {
    cpu_set_t mask = own_mask();
    if (CPU_COUNT(&mask) < count)
        leave_skipped("too few CPUs");
    for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&mask) > count; cpu--)
        CPU_CLR(cpu, &mask);
    assert_int_equal(sched_setaffinity(0, sizeof mask, &mask), 0);
    return mask;
}
