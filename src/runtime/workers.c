/* A pool that grows whenever an errand is ready and every thread is busy, so that one that blocks
 * holds up no other. */
#include "runtime/workers.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

enum { MOST_THREADS = 256 };

typedef struct errand_list {
    rsti_errand *first, *last;
} errand_list;

typedef struct pool_state {
    pthread_cond_t posted, announced;
    errand_list blocking, computing;
    int n_threads, n_idle, n_computing;
    bool alerted; /* a thread is on its way to the lists, and will alert the next */
    bool starved; /* the last errand that needed a new thread got none */
    bool stopping;
} pool_state;

#define EMPTY_POOL                                                                                 \
    { .posted = PTHREAD_COND_INITIALIZER, .announced = PTHREAD_COND_INITIALIZER }

pthread_mutex_t rsti_order_lock = PTHREAD_MUTEX_INITIALIZER;
static pool_state pool = EMPTY_POOL;
static pthread_t threads[MOST_THREADS];

void rsti_workers_post(rsti_errand *errand) {
    errand_list *list = errand->most_computing ? &pool.computing : &pool.blocking;
    errand->next = NULL;
    *(list->first ? &list->last->next : &list->first) = errand;
    list->last = errand;
}

static errand_list *runnable(void) {
    if (pool.computing.first && pool.n_computing < pool.computing.first->most_computing)
        return &pool.computing;
    return pool.blocking.first ? &pool.blocking : NULL;
}

static void *serve(void *unused);

/* The program's signals go to its own threads. Those that a fault raises cannot be put off. */
static bool start_thread(void) {
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    if (pool.n_threads == MOST_THREADS)
        return false;
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t k = 0; k < sizeof faults / sizeof *faults; k++)
        sigdelset(&blocked, faults[k]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(&threads[pool.n_threads], NULL, serve, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pool.n_threads += started;
    return started;
}

static void alert(void) {
    if (pool.alerted || !runnable())
        return;
    if (pool.n_idle)
        pthread_cond_signal(&pool.posted);
    pool.alerted = pool.n_idle || start_thread();
    pool.starved = !pool.alerted;
    if (pool.starved)
        rsti_announce();
}

static bool run_one(void) {
    errand_list *list = runnable();
    if (!list)
        return false;
    rsti_errand *errand = list->first;
    list->first = errand->next;
    int computes = errand->most_computing > 0;
    pool.n_computing += computes;
    alert();
    errand->run(errand->subject);
    pool.n_computing -= computes;
    return true;
}

static void *serve(void *unused) {
    rsti_lock();
    for (;;) {
        pool.alerted = false;
        while (run_one())
            continue;
        if (pool.stopping)
            break;
        pool.n_idle++;
        pthread_cond_wait(&pool.posted, &rsti_order_lock);
        pool.n_idle--;
    }
    rsti_unlock();
    return unused;
}

void rsti_workers_dispatch(void) {
    do
        alert();
    while (pool.n_threads == 0 && run_one());
}

void rsti_workers_wait(void) {
    if (pool.starved && run_one())
        rsti_workers_dispatch();
    else
        rsti_sleep();
}

void rsti_sleep(void) {
    pthread_cond_wait(&pool.announced, &rsti_order_lock);
}

void rsti_announce(void) {
    pthread_cond_broadcast(&pool.announced);
}

void rsti_workers_stop(void) {
    pool.stopping = true;
    pthread_cond_broadcast(&pool.posted);
    for (int k = 0; k < pool.n_threads; k++) {
        rsti_unlock();
        pthread_join(threads[k], NULL);
        rsti_lock();
    }
    rsti_workers_forget();
}

void rsti_workers_forget(void) {
    pool = (pool_state)EMPTY_POOL;
}
