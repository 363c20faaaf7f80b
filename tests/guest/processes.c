/* The CPU backend's threads in a real process: masks, signals, forks, exits and unloading. */
#include "guest/library.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static void assert_mask(pid_t thread, cpu_set_t expected) {
    cpu_set_t mask;
    assert_int_equal(sched_getaffinity(thread, sizeof mask, &mask), 0);
    assert_true(CPU_EQUAL(&mask, &expected));
}

/* What follows `field` in a thread's status. */
static const char *status_of(pid_t thread, const char *field) {
    static char line[256];
    snprintf(line, sizeof line, "/proc/self/task/%d/status", (int)thread);
    FILE *file = fopen(line, "r");
    assert_non_null(file);
    while (fgets(line, sizeof line, file) && strncmp(line, field, strlen(field)) != 0)
        continue;
    fclose(file);
    assert_memory_equal(line, field, strlen(field));
    return line + strlen(field) + 1;
}

static void taskset_to_one_cpu_starts_no_thread(void) {
    cpu_set_t mask = keep_cpus(1);
    assert_int_equal(threads_of(load_library()), 1);
    transpose_large(NULL);
    assert_int_equal(count_workers(NULL), 0);
    assert_mask(0, mask);
}

static void threads_stay_in_the_mask_and_the_caller_is_not_rebound(void) {
    keep_two_cpus();
    cpu_set_t mask = own_mask(), both, workers_mask;
    load_library_with_two_threads();
    transpose_large(NULL);
    pid_t worker;
    assert_int_equal(count_workers(&worker), 1);
    assert_int_equal(sched_getaffinity(worker, sizeof workers_mask, &workers_mask), 0);
    CPU_OR(&both, &mask, &workers_mask);
    assert_true(CPU_EQUAL(&both, &mask));
    assert_mask(0, mask);
}

static void narrow_and_work_alone(void) {
    cpu_set_t mask = keep_cpus(1);
    transpose_large(NULL);
    assert_int_equal(count_workers(NULL), 0);
    assert_mask(0, mask);
}

static void a_mask_narrowed_before_threads_are_needed_is_obeyed(void) {
    load_library_with_two_threads();
    narrow_and_work_alone();
}

static void threads_start_on_first_need_and_sleep_when_idle(void) {
    load_library_with_two_threads();
    int32_t x[32][32] = {{0, 7}}, y[32][32];
    rst_array from = {x, RST_I32, 2, (int64_t[]){32, 32}, NULL}, to = from;
    to.data = y;
    assert_int_equal(CALL(rst_transpose)(NULL, &to, &from, NULL), RST_OK);
    assert_int_equal(y[1][0], 7);
    assert_int_equal(count_workers(NULL), 0);
    transpose_large(NULL);
    pid_t worker;
    assert_int_equal(count_workers(&worker), 1);
    while (*status_of(worker, "State:") != 'S')
        usleep(1000);
}

static void threads_leave_signals_to_the_program(void) {
    load_library_with_two_threads();
    transpose_large(NULL);
    pid_t worker;
    assert_int_equal(count_workers(&worker), 1);
    while (*status_of(worker, "State:") != 'S') /* a thread blocks all signals as it starts */
        usleep(1000);
    unsigned long long blocked = strtoull(status_of(worker, "SigBlk:"), NULL, 16);
    assert_true(blocked >> (SIGINT - 1) & blocked >> (SIGUSR1 - 1) & ~blocked >> (SIGSEGV - 1) & 1);
    assert_int_equal(strtoull(status_of(getpid(), "SigBlk:"), NULL, 16) >> (SIGINT - 1) & 1, 0);
}

static void set_default_stack(size_t bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, bytes), 0);
    assert_int_equal(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);
}

static void the_caller_works_alone_until_a_thread_can_be_started(void) {
    load_library_with_two_threads();
    set_default_stack(SIZE_MAX / 4 + 1);
    transpose_large(NULL);
    assert_int_equal(count_workers(NULL), 0);
    set_default_stack(1 << 20);
    transpose_large(NULL);
    assert_int_equal(count_workers(NULL), 1);
}

static void run_backwards(void *calls, size_t count, void (*body)(void *, size_t), void *work) {
    for (; count > 0; count--, ++*(int *)calls)
        body(work, count - 1);
}

static void the_callers_own_loop_replaces_the_pool(void) {
    rst_device *device = load_library_with_two_threads();
    int calls = 0;
    rst_queue_options options = {sizeof options, .parallel_for = run_backwards, .user = &calls};
    rst_queue *queue;
    assert_int_equal(CALL(rst_queue_create)(NULL, device, &options, &queue), RST_OK);
    transpose_large(queue);
    assert_int_equal(calls, 2);
    assert_int_equal(count_workers(NULL), 0);
    CALL(rst_queue_release)(queue);
}

static void work_on_new_threads(void) {
    assert_int_equal(count_workers(NULL), 0);
    transpose_large(NULL);
    assert_int_equal(count_workers(NULL), 1);
}

static void a_forked_child_starts_threads_for_its_own_mask(void) {
    load_library_with_two_threads();
    transpose_large(NULL);
    pid_t worker;
    assert_int_equal(count_workers(&worker), 1);
    /* A sanitizer's allocator may not be forked while a thread is starting. */
    while (*status_of(worker, "State:") != 'S')
        usleep(1000);
    in_child(work_on_new_threads, _exit);
    in_child(narrow_and_work_alone, _exit);
    transpose_large(NULL);
}

static atomic_int n_blocks_entered;
static atomic_bool may_finish;

static void wait_in_block(const rst_block *block) {
    (void)block;
    n_blocks_entered++;
    while (!may_finish)
        usleep(1000);
}

/* Returns once both of the pool's threads are in the middle of a loop. */
static rst_queue *occupy_the_pool(void) {
    rst_device *device = load_library_with_two_threads();
    rst_kernel_source source = {sizeof source, .host = (void (*)(void))wait_in_block};
    rst_nd_range range = {1, {2}, {1}};
    rst_queue *queue;
    rst_kernel *kernel;
    assert_int_equal(CALL(rst_queue_create)(NULL, device, NULL, &queue), RST_OK);
    assert_int_equal(CALL(rst_kernel_create)(NULL, device, &source, &kernel), RST_OK);
    assert_int_equal(CALL(rst_launch)(queue, kernel, &range, 0, NULL, 0, NULL, NULL), RST_OK);
    CALL(rst_kernel_release)(kernel);
    while (n_blocks_entered < 2)
        usleep(1000);
    return queue;
}

static void a_fork_in_the_middle_of_a_loop_harms_neither_process(void) {
    rst_queue *queue = occupy_the_pool();
    in_child(work_on_new_threads, _exit);
    may_finish = true;
    assert_int_equal(CALL(rst_queue_wait)(queue), RST_OK);
    CALL(rst_queue_release)(queue);
    transpose_large(NULL);
}

static void a_second_caller_neither_waits_nor_adds_threads(void) {
    rst_queue *queue = occupy_the_pool();
    transpose_large(NULL);
    assert_int_equal(count_workers(NULL), 1);
    may_finish = true;
    CALL(rst_queue_release)(queue);
}

static void exit_leaves_a_loop_unfinished(void) {
    occupy_the_pool();
}

static void transpose_at_exit(void) {
    transpose_large(NULL);
}

static void the_library_works_in_the_programs_exit_handlers(void) {
    assert_int_equal(atexit(transpose_at_exit), 0);
    load_library_with_two_threads();
    transpose_large(NULL);
}

static void do_nothing(void) {}

static void dlclose_ends_the_threads_and_removes_the_fork_handlers(void) {
    for (int round = 0; round < 3; round++) {
        load_library_with_two_threads();
        assert_null(dlsym(RTLD_DEFAULT, "rst_version"));
        assert_null(dlsym(RTLD_DEFAULT, "rst_backend_entry"));
        work_on_new_threads();
        assert_int_equal(dlclose(library), 0);
        assert_null(dlopen(LIBRARY_PATH, RTLD_NOW | RTLD_NOLOAD));
        assert_null(dlopen("plugins/.libs/restride-cpu.so", RTLD_NOW | RTLD_NOLOAD));
        while (count_workers(NULL) > 0) /* the kernel may list a joined thread a moment longer */
            usleep(1000);
        in_child(do_nothing, _exit);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH_TEST(taskset_to_one_cpu_starts_no_thread),
        FRESH_TEST(threads_stay_in_the_mask_and_the_caller_is_not_rebound),
        FRESH_TEST(a_mask_narrowed_before_threads_are_needed_is_obeyed),
        FRESH_TEST(threads_start_on_first_need_and_sleep_when_idle),
        FRESH_TEST(threads_leave_signals_to_the_program),
        FRESH_TEST(the_caller_works_alone_until_a_thread_can_be_started),
        FRESH_TEST(the_callers_own_loop_replaces_the_pool),
        FRESH_TEST(a_forked_child_starts_threads_for_its_own_mask),
        FRESH_TEST(a_fork_in_the_middle_of_a_loop_harms_neither_process),
        FRESH_TEST(a_second_caller_neither_waits_nor_adds_threads),
        FRESH_TEST(exit_leaves_a_loop_unfinished),
        FRESH_TEST(the_library_works_in_the_programs_exit_handlers),
        FRESH_TEST(dlclose_ends_the_threads_and_removes_the_fork_handlers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
