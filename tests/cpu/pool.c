/* The pool's one parallel loop, with more threads than the machine may have CPUs. */
#include "cpu/host/pool.h"
#include "cpu/write/stores.h"
#include "support/random.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 11, MOST_TASKS = 300, CALLERS = 3, PATIENCE_SECONDS = 300 };

static const rst_backend_queue own_threads;

/* `runs` is not atomic, so ThreadSanitizer sees whether a loop's end orders its writes. */
typedef struct tally {
    int threads;
    int runs[MOST_TASKS];
    atomic_bool in_use[THREADS], broken;
} tally;

static void count_runs(void *work, int64_t first, int64_t end, int thread) {
    tally *tally = work;
    if (first >= end || thread >= tally->threads || atomic_exchange(&tally->in_use[thread], true))
        tally->broken = true;
    while (first < end)
        tally->runs[first++]++;
    tally->in_use[thread % THREADS] = false;
}

/* Gives NULL if every task ran once, and no two calls at once had the same thread. */
static void *run_loops(void *seed) {
    static const int64_t costs[] = {1, RSTI_CPU_SHARE_COST, RSTI_CPU_WAKE_COST, RSTI_CPU_WAKE_COST};
    random_state random = {*(uint64_t *)seed};
    for (int round = 0; round < 400; round++) {
        tally tally = {.threads = (int)random_between(&random, 1, THREADS)};
        int64_t tasks = random_between(&random, 1, round % 2 ? THREADS : MOST_TASKS);
        rsti_cpu_share(&own_threads, &(rsti_cpu_loop){tasks, RANDOM_ITEM(&random, costs),
                                                      tally.threads, count_runs, &tally});
        for (int64_t k = 0; k < MOST_TASKS; k++)
            if (tally.runs[k] != (k < tasks) || tally.broken)
                return seed;
        if (random_one_in(&random, 20)) /* long enough for the workers to fall asleep */
            usleep(300);
    }
    return NULL;
}

static void every_task_runs_once(void **state) {
    (void)state;
    assert_null(run_loops(&(uint64_t){0}));
}

/* Notes the stores that each task ran with, in a digit of its own for each kind. */
typedef struct store_log {
    rsti_stores stores;
    int runs[MOST_TASKS];
} store_log;

static void log_stores(void *work, int64_t first, int64_t end, int thread) {
    (void)thread;
    store_log *log = work;
    while (first < end)
        log->runs[first++] += log->stores == RSTI_STORES_PREFETCHED     ? 1
                              : log->stores == RSTI_STORES_NON_TEMPORAL ? 10
                                                                        : 100;
}

/* Fails unless each task ran once. Gives how many had cached stores. */
static int64_t count_cached(int kind, int threads, int64_t tasks) {
    store_log log = {0};
    rsti_share_with_best_stores(
        &own_threads, &(rsti_cpu_loop){tasks, RSTI_CPU_WAKE_COST, threads, log_stores, &log}, kind,
        &log.stores);
    int64_t cached = 0;
    for (int64_t k = 0; k < MOST_TASKS; k++) {
        assert_true(k < tasks ? log.runs[k] == 1 || log.runs[k] == 10 : log.runs[k] == 0);
        cached += log.runs[k] == 1;
    }
    return cached;
}

static void a_new_kind_of_job_tries_both_stores(void **state) {
    (void)state;
    for (int threads = 1; threads <= THREADS; threads++)
        assert_in_range(count_cached(1, threads, 100 + threads), 1, 99 + threads);
    assert_int_equal(count_cached(2, THREADS, 2 * THREADS), 0); /* too few tasks to time */
}

static void the_winner_is_remembered_for_a_kind_and_its_threads(void **state) {
    (void)state;
    for (int votes = 0; votes < 3; votes++) {
        rsti_vote_on_stores(3, 4, RSTI_STORES_PREFETCHED);
        rsti_vote_on_stores(3, 5, RSTI_STORES_NON_TEMPORAL);
    }
    for (int runs = 1; runs < 16; runs++) {
        assert_int_equal(count_cached(3, 4, 99), 99);
        assert_int_equal(count_cached(3, 5, 99), 0);
    }
    assert_in_range(count_cached(3, 4, 99), 1, 98); /* now and then it is tried again */
}

static void callers_share_the_pool(void **state) {
    (void)state;
    pthread_t callers[CALLERS];
    uint64_t seeds[CALLERS] = {1, 2, 3};
    void *failures[CALLERS];
    for (int k = 0; k < CALLERS; k++)
        assert_int_equal(pthread_create(&callers[k], NULL, run_loops, &seeds[k]), 0);
    for (int k = 0; k < CALLERS; k++)
        pthread_join(callers[k], &failures[k]);
    for (int k = 0; k < CALLERS; k++)
        assert_null(failures[k]);
}

/* The caller's task ends first, so it has to sleep until the others' do. */
static void meet(void *arrived, int64_t first, int64_t end, int thread) {
    *(atomic_int *)arrived += (int)(end - first);
    while (*(atomic_int *)arrived < THREADS)
        usleep(100);
    if (thread > 0)
        usleep(2000);
    ++*(atomic_int *)arrived;
}

static void all_threads_take_part_and_are_waited_for(void **state) {
    (void)state;
    for (int round = 0; round < 5; round++) {
        atomic_int arrived = 0;
        rsti_cpu_share(&own_threads,
                       &(rsti_cpu_loop){THREADS, RSTI_CPU_WAKE_COST, THREADS, meet, &arrived});
        assert_int_equal(arrived, 2 * THREADS);
    }
}

/* The thread with the first task holds it until all others are done, its own among them. */
static void stall_on_the_first(void *done, int64_t first, int64_t end, int thread) {
    (void)thread;
    *(_Atomic int64_t *)done += end - first;
    while (first == 0 && *(_Atomic int64_t *)done < MOST_TASKS)
        usleep(100);
}

static void the_tasks_of_a_slow_thread_are_stolen(void **state) {
    (void)state;
    _Atomic int64_t done = 0;
    rsti_cpu_share(&own_threads,
                   &(rsti_cpu_loop){MOST_TASKS, RSTI_CPU_WAKE_COST, 2, stall_on_the_first, &done});
    assert_int_equal(done, MOST_TASKS);
}

static void start_inner_loops(void *inner_runs, int64_t first, int64_t end, int thread) {
    (void)thread;
    for (; first < end; first++) {
        tally tally = {.threads = THREADS};
        rsti_cpu_share(&own_threads,
                       &(rsti_cpu_loop){50, RSTI_CPU_WAKE_COST, THREADS, count_runs, &tally});
        for (int k = 0; k < 50; k++)
            *(atomic_int *)inner_runs += tally.runs[k] == 1;
    }
}

static void a_task_may_start_a_loop(void **state) {
    (void)state;
    atomic_int inner_runs = 0;
    rsti_cpu_share(&own_threads, &(rsti_cpu_loop){40, RSTI_CPU_WAKE_COST, THREADS,
                                                  start_inner_loops, &inner_runs});
    assert_int_equal(inner_runs, 40 * 50);
}

int main(void) {
    alarm(PATIENCE_SECONDS);
    setenv("RESTRIDE_NUM_THREADS", "11", 1);
    rst_device *device;
    if (rst_device_select("cpu", &device) != RST_OK)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(a_new_kind_of_job_tries_both_stores),
        cmocka_unit_test(the_winner_is_remembered_for_a_kind_and_its_threads),
        cmocka_unit_test(callers_share_the_pool),
        cmocka_unit_test(all_threads_take_part_and_are_waited_for),
        cmocka_unit_test(the_tasks_of_a_slow_thread_are_stolen),
        cmocka_unit_test(a_task_may_start_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
