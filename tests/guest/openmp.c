/* The CPU backend beside GNU OpenMP. Each test loads that runtime after setting its variables, and
 * it then does what it would have done before main(). */
#include "guest/library.h"

#include <stdatomic.h>
#include <unistd.h>

static void *load_openmp(int scope) {
    void *runtime = dlopen("libgomp.so.1", RTLD_NOW | scope);
    if (!runtime && getenv("CI"))
        fail_msg("%s", dlerror());
    if (!runtime)
        leave_skipped("there is no libgomp.so.1");
    return runtime;
}

/* What a compiler makes of `#pragma omp parallel num_threads(threads)`. */
static void run_region(void *runtime, void (*body)(void *), void *data, unsigned threads) {
    ((void (*)(void (*)(void *), void *, unsigned, unsigned))dlsym(runtime, "GOMP_parallel"))(
        body, data, threads, 0);
}

static void check_bound_main_thread(const char *variable, const char *value, int scope) {
    keep_two_cpus();
    cpu_set_t given = own_mask(), mask;
    setenv(variable, value, 1);
    load_openmp(scope);
    cpu_set_t narrowed = own_mask();
    assert_int_equal(CPU_COUNT(&narrowed), 1);

    assert_int_equal(threads_of(load_library()), 2);
    transpose_large(NULL);
    pid_t worker;
    assert_int_equal(count_workers(&worker), 1);
    assert_int_equal(sched_getaffinity(worker, sizeof mask, &mask), 0);
    CPU_OR(&mask, &mask, &narrowed);
    assert_true(CPU_EQUAL(&mask, &given));
    mask = own_mask();
    assert_true(CPU_EQUAL(&mask, &narrowed));
}

static void omp_proc_bind_does_not_crowd_the_threads_onto_one_cpu(void) {
    check_bound_main_thread("OMP_PROC_BIND", "true", RTLD_GLOBAL);
}

static void nor_do_the_places_of_a_private_runtime(void) {
    check_bound_main_thread("OMP_PLACES", "threads", RTLD_LOCAL);
}

static void omp_proc_bind_does_not_widen_a_mask(void) {
    keep_cpus(1);
    setenv("OMP_PROC_BIND", "true", 1);
    load_openmp(RTLD_GLOBAL);
    assert_int_equal(threads_of(load_library()), 1);
}

static void transpose_and_count(void *count) {
    transpose_large(NULL);
    ++*(atomic_int *)count;
}

static void check_region(int scope) {
    void *runtime = load_openmp(scope);
    load_library_with_two_threads();
    atomic_int count = 0;
    run_region(runtime, transpose_and_count, &count, 2);
    assert_int_equal(count, 2);
    assert_int_equal(count_workers(NULL), 0);
    /* A region of one thread leaves the other CPUs free. */
    run_region(runtime, transpose_and_count, &count, 1);
    assert_int_equal(count_workers(NULL), 1);
}

static void calls_inside_a_parallel_region_add_no_threads(void) {
    check_region(RTLD_GLOBAL);
}

static void nor_do_those_inside_a_private_runtimes_region(void) {
    check_region(RTLD_LOCAL);
}

static void the_library_brings_no_openmp_runtime(void) {
    load_library();
    transpose_large(NULL);
    assert_null(dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD));
    assert_null(dlopen("libomp.so.5", RTLD_NOW | RTLD_NOLOAD));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH_TEST(omp_proc_bind_does_not_crowd_the_threads_onto_one_cpu),
        FRESH_TEST(nor_do_the_places_of_a_private_runtime),
        FRESH_TEST(omp_proc_bind_does_not_widen_a_mask),
        FRESH_TEST(calls_inside_a_parallel_region_add_no_threads),
        FRESH_TEST(nor_do_those_inside_a_private_runtimes_region),
        FRESH_TEST(the_library_brings_no_openmp_runtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
