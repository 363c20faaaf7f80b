/* One pool of threads for the process. It serves one loop at a time: a caller that finds it busy
 * works alone until it is free, so the backend never runs more threads than it was given. */
#include "cpu/host/pool.h"

#include "cpu/host/machine.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>

enum {
    SPIN_NS = 50000, /* about the cost of sleeping and being woken */
    FAN_OUT = 4,     /* each thread calls this many more, so that none makes all the system calls */
    APART = 128      /* bytes: neighbouring cache lines are fetched in pairs */
};

/* The tasks that one thread starts with, and that others steal when they have done their own. */
typedef struct range {
    alignas(APART) _Atomic int64_t next;
    int64_t end;
} range;

typedef struct loop_team {
    const rsti_cpu_loop *loop;
    int threads;
    range ranges[RSTI_CPU_MAX_THREADS];
} loop_team;

enum { ASLEEP, SPINNING, CALLED };

typedef struct worker {
    alignas(APART) atomic_int state;
    sem_t alarm;
    pthread_t thread;
} worker;

/* The gate counts the workers that are inside the team. A caller waits only for those, never for
 * one that is still waking up. */
enum { GATE_OPEN = 1 << 16, GATE_WATCHED = 1 << 17, GATE_COUNT = GATE_OPEN - 1 };

static struct {
    rsti_cpu_machine *machine;
    atomic_bool busy, closing;
    /* These belong to whoever set `busy`. */
    int size; /* with the caller; 0 until threads are first wanted */
    int started;
    int64_t last_end_ns;
    sem_t emptied;
    alignas(APART) atomic_int gate;
    loop_team *team;
    worker workers[RSTI_CPU_MAX_THREADS]; /* from 1: the caller is thread 0 */
} pool;

int64_t rsti_cpu_now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool keep_spinning(int64_t since_ns) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
    return rsti_cpu_now_ns() - since_ns < SPIN_NS;
}

static void sleep_on(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void form_team(loop_team *team, const rsti_cpu_loop *loop, int64_t first, int threads) {
    int64_t each = (loop->tasks - first) / threads;
    int64_t extra = (loop->tasks - first) % threads;
    team->loop = loop;
    team->threads = threads;
    for (int k = 0; k < threads; k++) {
        atomic_init(&team->ranges[k].next, first);
        first += each + (k < extra);
        team->ranges[k].end = first;
    }
}

/* Bites shrink with what is left: long ones stream well, and short ones even out the finish. */
static void take_part(void *shared, size_t thread) {
    loop_team *team = shared;
    for (int k = 0; k < team->threads; k++) {
        range *range = &team->ranges[((int)thread + k) % team->threads];
        int64_t first = atomic_load_explicit(&range->next, memory_order_relaxed);
        while (first < range->end) {
            int64_t end = first + (range->end - first + 3) / 4;
            if (!atomic_compare_exchange_weak(&range->next, &first, end))
                continue;
            team->loop->run(team->loop->work, first, end, (int)thread);
            first = end;
        }
    }
}

static void call(worker *worker) {
    if (atomic_exchange(&worker->state, CALLED) == ASLEEP)
        sem_post(&worker->alarm);
}

static void lead(loop_team *team, int thread) {
    for (int k = thread * FAN_OUT + 1; k <= (thread + 1) * FAN_OUT && k < team->threads; k++)
        call(&pool.workers[k]);
    take_part(team, (size_t)thread);
}

static void await_call(worker *self) {
    int64_t since_ns = rsti_cpu_now_ns();
    while (atomic_load(&self->state) == SPINNING && keep_spinning(since_ns))
        continue;
    int expected = SPINNING;
    if (atomic_compare_exchange_strong(&self->state, &expected, ASLEEP))
        sleep_on(&self->alarm);
    atomic_store(&self->state, SPINNING);
}

static bool enter_gate(void) {
    int gate = atomic_load(&pool.gate);
    while (gate & GATE_OPEN)
        if (atomic_compare_exchange_weak(&pool.gate, &gate, gate + 1))
            return true;
    return false;
}

static void close_gate(void) {
    if (atomic_fetch_sub(&pool.gate, GATE_OPEN) == GATE_OPEN)
        return;
    int64_t since_ns = rsti_cpu_now_ns();
    while (keep_spinning(since_ns))
        if (atomic_load(&pool.gate) == 0)
            return;
    if (atomic_fetch_add(&pool.gate, GATE_WATCHED) & GATE_COUNT)
        sleep_on(&pool.emptied);
}

static void *serve(void *argument) {
    worker *self = argument;
    int thread = (int)(self - pool.workers);
    for (;;) {
        await_call(self);
        if (atomic_load(&pool.closing))
            return NULL;
        if (!enter_gate())
            continue;
        if (thread < pool.team->threads)
            lead(pool.team, thread);
        if (atomic_fetch_sub(&pool.gate, 1) == GATE_WATCHED + 1)
            sem_post(&pool.emptied);
    }
}

/* A new thread has its creator's mask, which may be a single core. Failure only costs speed. */
static void send_home(int thread) {
    hwloc_bitmap_t home = hwloc_bitmap_alloc();
    if (home && rsti_cpu_machine_home(pool.machine, thread, pool.size, home))
        hwloc_set_thread_cpubind(pool.machine->topology, pool.workers[thread].thread, home, 0);
    hwloc_bitmap_free(home);
}

static bool start_worker(int thread) {
    worker *worker = &pool.workers[thread];
    atomic_store(&worker->state, SPINNING);
    sem_init(&worker->alarm, 0, 0);

    /* The program's signals are for its own threads, except those that an instruction raises. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    for (size_t k = 0; k < sizeof faults / sizeof *faults; k++)
        sigdelset(&blocked, faults[k]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&worker->thread, NULL, serve, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return false;
    pthread_setname_np(worker->thread, "restride-cpu");
    send_home(thread);
    return true;
}

/* A light loop leaves sleepers alone, unless it follows another so closely that more will come. */
static bool is_worth_sharing(const rsti_cpu_loop *loop) {
    return loop->cost >= RSTI_CPU_WAKE_COST || rsti_cpu_now_ns() - pool.last_end_ns < SPIN_NS;
}

/* Gives how many of `wanted` threads there are. */
static int muster(int wanted) {
    if (!pool.size)
        pool.size = rsti_cpu_machine_recount(pool.machine);
    while (pool.started + 1 < wanted && pool.started + 1 < pool.size &&
           start_worker(pool.started + 1))
        pool.started++;
    return wanted <= pool.started ? wanted : pool.started + 1;
}

static void run_on_pool(loop_team *team, const rsti_cpu_loop *loop, int64_t first, int threads) {
    threads = is_worth_sharing(loop) ? muster(threads) : 1;
    if (threads == 1) {
        loop->run(loop->work, first, loop->tasks, 0);
        return;
    }
    form_team(team, loop, first, threads);
    pool.team = team;
    atomic_store(&pool.gate, GATE_OPEN);
    lead(team, 0);
    close_gate();
}

/* Not inlined, so that loops with one thread do without its large frame. */
static __attribute__((noinline)) void share(const rst_backend_queue *queue,
                                            const rsti_cpu_loop *loop, int threads) {
    loop_team team;
    if (queue->parallel_for) {
        form_team(&team, loop, 0, threads);
        queue->parallel_for(queue->user, (size_t)threads, take_part, &team);
        return;
    }
    int64_t first = 0;
    while (atomic_exchange(&pool.busy, true)) {
        int64_t left = loop->tasks - first;
        int64_t end = first + (left <= threads ? left : (left + 7) / 8);
        loop->run(loop->work, first, end, 0);
        if (end == loop->tasks)
            return;
        first = end;
    }
    run_on_pool(&team, loop, first, threads);
    pool.last_end_ns = rsti_cpu_now_ns();
    atomic_store(&pool.busy, false);
}

void rsti_cpu_share(const rst_backend_queue *queue, const rsti_cpu_loop *loop) {
    int threads = loop->tasks < loop->threads ? (int)loop->tasks : loop->threads;
    /* Inside a parallel region, OpenMP's threads already have the cores. */
    if (threads == 1 || loop->cost < RSTI_CPU_SHARE_COST ||
        (!queue->parallel_for && rsti_cpu_openmp_in_parallel(&pool.machine->openmp)))
        loop->run(loop->work, 0, loop->tasks, 0);
    else
        share(queue, loop, threads);
}

void rsti_cpu_pool_forget(void) {
    pool.size = pool.started = 0;
    sem_init(&pool.emptied, 0, 0);
    atomic_store(&pool.gate, 0);
    atomic_store(&pool.closing, false);
    atomic_store(&pool.busy, false);
}

void rsti_cpu_pool_open(rsti_cpu_machine *machine) {
    pool.machine = machine;
    rsti_cpu_pool_forget();
}

void rsti_cpu_pool_close(void) {
    atomic_store(&pool.closing, true);
    for (int k = 1; k <= pool.started; k++)
        call(&pool.workers[k]);
    for (; pool.started > 0; pool.started--) {
        pthread_join(pool.workers[pool.started].thread, NULL);
        sem_destroy(&pool.workers[pool.started].alarm);
    }
}
