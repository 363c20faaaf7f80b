/* How many threads the CPU backend takes, and where it puts them, on machines that hwloc imagines
 * and in control groups that are only files. */
#include "cpu/host/machine.h"
#include "cpu/host/pool.h"
#include "cpu/host/quota.h"
#include "cpu/services.h"
#include "guest/fixture.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define TWO_SOCKETS                                                                                \
    "pack:2 [numa] l3:1(size=16777216) l2:8(size=524288) l1d:1(size=32768) core:1 pu:1"

static rsti_cpu_machine machine;
static const char *process_mask;
static char root[] = "tests/guest/root-XXXXXX", homes[256];

int __wrap_hwloc_get_cpubind(hwloc_topology_t topology, hwloc_cpuset_t set, int flags) {
    (void)topology;
    assert_int_equal(flags, HWLOC_CPUBIND_PROCESS);
    return process_mask ? hwloc_bitmap_list_sscanf(set, process_mask) : -1;
}

/* Notes the CPUs, and fails, which must not matter. */
int __wrap_hwloc_set_thread_cpubind(hwloc_topology_t topology, pthread_t thread,
                                    hwloc_const_cpuset_t set, int flags) {
    (void)topology;
    (void)flags;
    assert_false(pthread_equal(thread, pthread_self()));
    size_t used = strlen(homes);
    homes[used++] = ' ';
    hwloc_bitmap_list_snprintf(homes + used, sizeof homes - used, set);
    return -1;
}

static rst_status read_machine(const char *mask) {
    if (!rsti_cpu_services) {
        rst_device *device;
        assert_ok(rst_device_select("cpu", &device));
    }
    setenv("HWLOC_SYNTHETIC", TWO_SOCKETS, 1);
    process_mask = mask;
    rsti_cpu_machine_free(&machine);
    return rsti_cpu_machine_read(&machine, root);
}

static int threads_for(const char *mask) {
    assert_ok(read_machine(mask));
    return machine.resources.threads;
}

static void mark(void *marks, int64_t first, int64_t end, int thread) {
    (void)thread;
    while (first < end)
        ((char *)marks)[first++]++;
}

/* Runs a loop, and gives the CPUs that each thread after the caller was sent to. */
static const char *homes_for(const char *mask) {
    char marks[100] = {0};
    rsti_cpu_loop loop = {sizeof marks, RSTI_CPU_WAKE_COST, threads_for(mask), mark, marks};
    memset(homes, 0, sizeof homes);
    rsti_cpu_pool_open(&machine);
    rsti_cpu_share(&(rst_backend_queue){0}, &loop);
    rsti_cpu_pool_close();
    for (size_t k = 0; k < sizeof marks; k++)
        assert_int_equal(marks[k], 1);
    return homes + 1;
}

static void the_mask_sets_the_threads_and_their_caches(void) {
    assert_int_equal(threads_for("0-15"), 16);
    assert_int_equal(machine.resources.l1_bytes, 32 << 10);
    assert_int_equal(machine.resources.l2_bytes, 512 << 10);
    assert_int_equal(machine.resources.last_bytes, 32 << 20);
    assert_int_equal(threads_for("9,11,13"), 3);
    assert_int_equal(machine.resources.last_bytes, 16 << 20);
    assert_int_equal(threads_for("14-255"), 2);
    assert_int_equal(threads_for("100"), 16);
    assert_int_equal(threads_for(NULL), 16);
}

static void threads_fill_two_sockets_in_order(void) {
    assert_string_equal(homes_for("6-10"), "6-7 8-10 8-10 8-10");
    setenv("OMP_NUM_THREADS", "4", 1);
    assert_string_equal(homes_for("0-15"), "0-7 8-15 8-15");
    assert_string_equal(homes_for("8-15"), "8-15 8-15 8-15");
}

static void ranks_divide_the_cpus_and_caches_that_they_share(void) {
    static const char *const settings[][2] = {{"OMPI_COMM_WORLD_LOCAL_SIZE", "4"},
                                              {"MPI_LOCALNRANKS", "4"},
                                              {"MV2_COMM_WORLD_LOCAL_SIZE", "4"},
                                              {"PALS_LOCAL_SIZE", "4"},
                                              {"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"}};
    for (size_t k = 0; k < COUNT_OF(settings); k++) {
        setenv(settings[k][0], settings[k][1], 1);
        assert_int_equal(threads_for("0-15"), 4); /* not bound */
        assert_int_equal(threads_for("8-15"), 4); /* two to a socket */
        assert_int_equal(threads_for("4-7"), 4);  /* each with its own CPUs */
        assert_int_equal(machine.resources.last_bytes, 8 << 20);
        assert_int_equal(threads_for("5"), 1);
        setenv(settings[k][0], "1", 1);
        assert_int_equal(threads_for("0-15"), 16);
        unsetenv(settings[k][0]);
    }
    setenv("SLURM_STEP_TASKS_PER_NODE", "1", 1);
    setenv("MPI_LOCALNRANKS", "40", 1);
    assert_int_equal(threads_for("0-15"), 1);
}

static void unbound_ranks_do_not_all_choose_the_same_socket(void) {
    setenv("MPI_LOCALNRANKS", "5", 1);
    assert_string_equal(homes_for("0-15"), "0-15 0-15");
}

static void omp_num_threads_only_lowers_the_count(void) {
    static const struct {
        const char *text;
        int threads;
    } cases[] = {{"3", 3}, {"3,2", 3}, {"64", 8}, {"0", 8}, {"-1", 8}, {"many", 8}, {"", 8}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        setenv("OMP_NUM_THREADS", cases[k].text, 1);
        assert_int_equal(threads_for("0-7"), cases[k].threads);
    }
}

static void restride_num_threads_overrides_all_else(void) {
    setenv("OMP_NUM_THREADS", "1", 1);
    setenv("RESTRIDE_NUM_THREADS", "3", 1);
    assert_string_equal(homes_for("9"), "9 9");
    static const char *const bad[] = {"0", "-2", "257", "two", "2x", "99999999999999999999"};
    for (size_t k = 0; k < COUNT_OF(bad); k++) {
        setenv("RESTRIDE_NUM_THREADS", bad[k], 1);
        assert_int_equal(read_machine("0-15"), RST_ERROR_VALUE);
        assert_non_null(strstr(rst_last_error(), "RESTRIDE_NUM_THREADS"));
        assert_non_null(strstr(rst_last_error(), bad[k]));
    }
}

static void restride_isa_chooses_among_what_the_processor_has(void) {
    assert_ok(read_machine(NULL));
    for (rsti_isa isa = RSTI_ISA_GENERIC; (int)isa < RSTI_ISA_COUNT; isa++) {
        setenv("RESTRIDE_ISA", rsti_isa_name(isa), 1);
        assert_int_equal(read_machine(NULL), rsti_isa_usable(isa) ? RST_OK : RST_ERROR_UNSUPPORTED);
        if (rsti_isa_usable(isa))
            assert_int_equal(machine.resources.isa, isa);
    }
    setenv("RESTRIDE_ISA", "mmx", 1);
    assert_int_equal(read_machine(NULL), RST_ERROR_VALUE);
    assert_non_null(strstr(rst_last_error(), "'mmx'"));
}

static void restride_stores_forces_one_kind(void) {
    assert_ok(read_machine(NULL));
    assert_int_equal(machine.resources.stores, RSTI_STORES_CACHED);
    setenv("RESTRIDE_STORES", "cached", 1);
    assert_ok(read_machine(NULL));
    assert_int_equal(machine.resources.stores, RSTI_STORES_PREFETCHED);
    setenv("RESTRIDE_STORES", "non-temporal", 1);
    assert_ok(read_machine(NULL));
    assert_int_equal(machine.resources.stores, RSTI_STORES_NON_TEMPORAL);
    setenv("RESTRIDE_STORES", "fast", 1);
    assert_int_equal(read_machine(NULL), RST_ERROR_VALUE);
    assert_non_null(strstr(rst_last_error(), "'fast'"));
}

static void write_file(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where) {
    (void)status;
    (void)kind;
    (void)where;
    return remove(path);
}

static void remove_root(void) {
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void the_tightest_cgroup_quota_limits_the_threads(void) {
    assert_non_null(mkdtemp(root));
    write_file("proc/self/cgroup", "0::/job/step\n");
    write_file("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    assert_int_equal(threads_for("0-15"), 16);
    write_file("sys/fs/cgroup/job/step/cpu.max", "600000 100000\n");
    assert_int_equal(threads_for("0-15"), 6);
    assert_int_equal(threads_for("0-1"), 2);
    setenv("MPI_LOCALNRANKS", "2", 1);
    assert_int_equal(threads_for("0-7"), 3);
    unsetenv("MPI_LOCALNRANKS");
    write_file("sys/fs/cgroup/job/cpu.max", "125000 50000\n");
    assert_int_equal(threads_for("0-15"), 3);
    write_file("sys/fs/cgroup/cpu.max", "1000 100000\n");
    assert_int_equal(threads_for("0-15"), 1);
    remove_root();
}

static void quotas_of_version_1_are_found_inside_a_container(void) {
    assert_non_null(mkdtemp(root));
    write_file("proc/self/cgroup", "5:cpuset:/other\nnonsense\n4:cpu,cpuacct:/docker/a:b\n0::/\n");
    write_file("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    write_file("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    write_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    write_file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(rsti_cpu_quota(root), INT_MAX);
    write_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(threads_for("0-15"), 4);
    write_file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "");
    assert_int_equal(rsti_cpu_quota(root), INT_MAX);
    remove_root();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH_TEST(the_mask_sets_the_threads_and_their_caches),
        FRESH_TEST(threads_fill_two_sockets_in_order),
        FRESH_TEST(ranks_divide_the_cpus_and_caches_that_they_share),
        FRESH_TEST(unbound_ranks_do_not_all_choose_the_same_socket),
        FRESH_TEST(omp_num_threads_only_lowers_the_count),
        FRESH_TEST(restride_num_threads_overrides_all_else),
        FRESH_TEST(restride_stores_forces_one_kind),
        FRESH_TEST(restride_isa_chooses_among_what_the_processor_has),
        FRESH_TEST(the_tightest_cgroup_quota_limits_the_threads),
        FRESH_TEST(quotas_of_version_1_are_found_inside_a_container),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
