/* Works out how many threads the process may use, where they belong and what caches they have. */
#include "cpu/host/machine.h"

#include "cpu/host/quota.h"
#include "cpu/services.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* For a cache whose size is not known. */
enum { USUAL_L1_BYTES = 32 << 10, USUAL_L2_BYTES = 512 << 10, USUAL_LAST_BYTES = 16 << 20 };

static rst_status choose_stores(rsti_stores *stores) {
    const char *asked = rsti_cpu_services->setting("RESTRIDE_STORES");
    if (asked && strcmp(asked, "cached") == 0)
        *stores = RSTI_STORES_PREFETCHED;
    else if (asked && strcmp(asked, "non-temporal") == 0)
        *stores = RSTI_STORES_NON_TEMPORAL;
    else if (asked)
        return rsti_cpu_services->fail(
            RST_ERROR_VALUE, "RESTRIDE_STORES is '%s', which is not cached or non-temporal", asked);
    return RST_OK;
}

static rst_status choose_isa(rsti_isa *isa) {
    const char *asked = rsti_cpu_services->setting("RESTRIDE_ISA");
    *isa = rsti_isa_best();
    if (!asked)
        return RST_OK;
    for (*isa = RSTI_ISA_GENERIC; (int)*isa < RSTI_ISA_COUNT; ++*isa) {
        if (strcmp(asked, rsti_isa_name(*isa)) != 0)
            continue;
        if (rsti_isa_usable(*isa))
            return RST_OK;
        return rsti_cpu_services->fail(
            RST_ERROR_UNSUPPORTED,
            "RESTRIDE_ISA is %s, but the best that this processor and build have is %s", asked,
            rsti_isa_name(rsti_isa_best()));
    }
    return rsti_cpu_services->fail(
        RST_ERROR_VALUE,
        "RESTRIDE_ISA is '%s', which is not generic, avx2, avx512, avx512vbmi or neon", asked);
}

/* The positive number that another program's variable starts with, as in "4,2" and "4(x2),3". */
static int leading_count(const char *variable, int otherwise) {
    const char *text = rsti_cpu_services->setting(variable);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 && count <= INT_MAX ? (int)count : otherwise;
}

static int ranks_on_node(void) {
    /* Slurm is last: mpirun starts its one daemon for each node as a step. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                            "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                                            "SLURM_STEP_TASKS_PER_NODE"};
    int ranks = 0;
    for (size_t k = 0; !ranks && k < sizeof variables / sizeof *variables; k++)
        ranks = leading_count(variables[k], 0);
    return ranks ? ranks : 1;
}

static bool find_cpus(rsti_cpu_machine *machine) {
    hwloc_const_bitmap_t allowed = hwloc_topology_get_allowed_cpuset(machine->topology);
    if (hwloc_get_cpubind(machine->topology, machine->cpus, HWLOC_CPUBIND_PROCESS) != 0)
        return hwloc_bitmap_copy(machine->cpus, allowed) == 0;
    rsti_cpu_openmp_add_places(&machine->openmp, machine->cpus);
    if (!hwloc_bitmap_intersects(machine->cpus, allowed))
        return hwloc_bitmap_copy(machine->cpus, allowed) == 0;
    return hwloc_bitmap_and(machine->cpus, machine->cpus, allowed) == 0;
}

/* How many ranks run on `cpus` of the node's CPUs. A launcher spreads them evenly. */
static int ranks_on(const rsti_cpu_machine *machine, int cpus) {
    int allowed = hwloc_bitmap_weight(hwloc_topology_get_allowed_cpuset(machine->topology));
    int ranks = (int)(((int64_t)machine->ranks * cpus + allowed - 1) / allowed);
    return ranks < 1 ? 1 : ranks;
}

static int share_of_cpus(const rsti_cpu_machine *machine) {
    int cpus = hwloc_bitmap_weight(machine->cpus), share = cpus / ranks_on(machine, cpus);
    return share < 1 ? 1 : share;
}

static rst_status count_threads(rsti_cpu_machine *machine, const char *root) {
    machine->ranks = ranks_on_node();
    int threads = (int)rsti_cpu_min(share_of_cpus(machine), rsti_cpu_quota(root) / machine->ranks);
    threads = (int)rsti_cpu_min(threads, leading_count("OMP_NUM_THREADS", INT_MAX));
    machine->resources.threads = threads < 1 ? 1 : (int)rsti_cpu_min(threads, RSTI_CPU_MAX_THREADS);

    const char *asked = rsti_cpu_services->setting("RESTRIDE_NUM_THREADS");
    if (!asked)
        return RST_OK;
    char *end;
    long count = strtol(asked, &end, 10);
    if (*end || count < 1 || count > RSTI_CPU_MAX_THREADS)
        return rsti_cpu_services->fail(
            RST_ERROR_VALUE, "RESTRIDE_NUM_THREADS is '%s', which is not a number from 1 to %d",
            asked, RSTI_CPU_MAX_THREADS);
    machine->resources.threads = (int)count;
    machine->forced = true;
    return RST_OK;
}

int rsti_cpu_machine_recount(rsti_cpu_machine *machine) {
    if (!find_cpus(machine) || machine->forced)
        return machine->resources.threads;
    return (int)rsti_cpu_min(machine->resources.threads, share_of_cpus(machine));
}

static void measure_caches(rsti_cpu_machine *machine) {
    rsti_cpu_resources *resources = &machine->resources;
    hwloc_obj_t last = NULL;
    hwloc_obj_t cpu = hwloc_get_pu_obj_by_os_index(machine->topology,
                                                   (unsigned)hwloc_bitmap_first(machine->cpus));
    for (hwloc_obj_t above = cpu; above; above = above->parent) {
        if (above->type == HWLOC_OBJ_L1CACHE)
            resources->l1_bytes = (int64_t)above->attr->cache.size;
        if (above->type == HWLOC_OBJ_L2CACHE)
            resources->l2_bytes = (int64_t)above->attr->cache.size;
        if (hwloc_obj_type_is_dcache(above->type))
            last = above;
    }
    if (!last)
        return;
    int used = 0;
    hwloc_obj_t cache = hwloc_get_obj_by_depth(machine->topology, last->depth, 0);
    for (; cache && used < resources->threads; cache = cache->next_cousin)
        if (hwloc_bitmap_intersects(cache->cpuset, machine->cpus)) {
            int ranks = ranks_on(machine, hwloc_bitmap_weight(cache->cpuset));
            resources->last_bytes += (int64_t)cache->attr->cache.size / ranks;
            used++;
        }
}

static const char *package_info(hwloc_topology_t topology, const char *key, const char *otherwise) {
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *text = package ? hwloc_obj_get_info_by_name(package, key) : NULL;
    return text ? text : otherwise;
}

static bool load_topology(rsti_cpu_machine *machine) {
    if (hwloc_topology_init(&machine->topology) != 0) {
        machine->topology = NULL;
        return false;
    }
    /* hwloc's x86 component would move the calling thread from CPU to CPU. */
#if HWLOC_API_VERSION >= 0x20500
    hwloc_topology_set_flags(machine->topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
#elif HWLOC_API_VERSION >= 0x20100
    hwloc_topology_set_components(machine->topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                  "x86");
#endif
    return hwloc_topology_load(machine->topology) == 0;
}

rst_status rsti_cpu_machine_read(rsti_cpu_machine *machine, const char *root) {
    *machine = (rsti_cpu_machine){0};
    rst_status status = choose_isa(&machine->resources.isa);
    if (status == RST_OK)
        status = choose_stores(&machine->resources.stores);
    if (status != RST_OK)
        return status;
    rsti_cpu_openmp_find(&machine->openmp);
    machine->cpus = hwloc_bitmap_alloc();
    if (machine->cpus && load_topology(machine) && find_cpus(machine))
        status = count_threads(machine, root);
    else
        status = rsti_cpu_services->fail(errno == ENOMEM ? RST_ERROR_MEMORY : RST_ERROR_SYSTEM,
                                         "hwloc cannot describe this machine: %s", strerror(errno));
    if (status != RST_OK) {
        rsti_cpu_machine_free(machine);
        return status;
    }
    measure_caches(machine);
    rsti_cpu_resources *resources = &machine->resources;
    machine->cache_bytes = (uint64_t)resources->last_bytes;
    resources->l1_bytes = resources->l1_bytes > 0 ? resources->l1_bytes : USUAL_L1_BYTES;
    resources->l2_bytes = resources->l2_bytes > 0 ? resources->l2_bytes : USUAL_L2_BYTES;
    resources->last_bytes = resources->last_bytes > 0 ? resources->last_bytes : USUAL_LAST_BYTES;
    machine->name = package_info(machine->topology, "CPUModel", "CPU");
    machine->vendor = package_info(machine->topology, "CPUVendor", "");
    machine->memory_bytes = hwloc_get_root_obj(machine->topology)->total_memory;
    return RST_OK;
}

void rsti_cpu_machine_free(rsti_cpu_machine *machine) {
    rsti_cpu_openmp_release(&machine->openmp);
    hwloc_bitmap_free(machine->cpus);
    if (machine->topology)
        hwloc_topology_destroy(machine->topology);
    *machine = (rsti_cpu_machine){0};
}

bool rsti_cpu_machine_home(const rsti_cpu_machine *machine, int thread, int threads,
                           hwloc_bitmap_t home) {
    /* Ranks that share CPUs cannot agree on who gets which node. The scheduler decides for them. */
    int cpus = hwloc_bitmap_weight(machine->cpus);
    if (ranks_on(machine, cpus) > 1)
        return hwloc_bitmap_copy(home, machine->cpus) == 0;

    int skip = thread * cpus / threads;
    hwloc_obj_t cpu = hwloc_get_obj_by_type(machine->topology, HWLOC_OBJ_PU, 0);
    while (cpu && !(hwloc_bitmap_isset(machine->cpus, cpu->os_index) && skip-- == 0))
        cpu = cpu->next_cousin;
    hwloc_obj_t node = cpu;
    while (node && node->memory_arity == 0)
        node = node->parent;
    return hwloc_bitmap_and(home, machine->cpus, node ? node->cpuset : machine->cpus) == 0;
}
