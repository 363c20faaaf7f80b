/* A job on trial runs its first few slices with each kind of store in turn, and the rest with the
 * faster. A slice has the same part of every thread's range, so pages are first touched by the
 * threads that would have touched them anyway. */
#include "cpu/write/stores.h"

#include "cpu/host/pool.h"

#include <stdatomic.h>
#include <sys/resource.h>

enum {
    SLICES = 8,
    SETTLED = 3,        /* the lead in votes that ends the trials */
    RETRIED_AFTER = 16, /* runs, in case the votes were wrong or the load has changed */
    /* Cached stores leave some of their cost, the writing back, to whatever comes next. */
    MARGIN_PERCENT = 20,
    MAX_FAULTS = 16 /* with more, the timing is that of fresh pages, and holds only for this run */
};

/* Threads that race here lose at most a vote. */
typedef struct store_verdict {
    atomic_int lead; /* of cached stores */
    atomic_uint runs;
} store_verdict;

static store_verdict verdicts[RSTI_STORE_KINDS][RSTI_CPU_MAX_THREADS + 1];

void rsti_vote_on_stores(int kind, int threads, rsti_stores faster) {
    atomic_int *lead = &verdicts[kind][threads].lead;
    int votes = atomic_load(lead) + (faster == RSTI_STORES_PREFETCHED ? 1 : -1);
    if (rsti_cpu_abs(votes) <= SETTLED)
        atomic_store(lead, votes);
}

/* Of each `range` tasks of a loop, `length` from `first` on. Tasks after all ranges come last. */
typedef struct loop_slice {
    const rsti_cpu_loop *loop;
    int64_t range, first, length;
} loop_slice;

static void run_slice(void *work, int64_t first, int64_t end, int thread) {
    const loop_slice *slice = work;
    for (int64_t count; first < end; first += count) {
        int64_t range = rsti_cpu_min(first / slice->length, slice->loop->threads - 1);
        int64_t task = range * slice->range + slice->first + (first - range * slice->length);
        count =
            range + 1 < slice->loop->threads ? (range + 1) * slice->length - first : end - first;
        count = rsti_cpu_min(count, end - first);
        slice->loop->run(slice->loop->work, task, task + count, thread);
    }
}

/* Gives the nanoseconds that it took. */
static int64_t share_slice(const rst_backend_queue *queue, loop_slice *slice, int64_t extra) {
    rsti_cpu_loop part = {slice->length * slice->loop->threads + extra, slice->loop->cost,
                          slice->loop->threads, run_slice, slice};
    int64_t start_ns = rsti_cpu_now_ns();
    rsti_cpu_share(queue, &part);
    slice->first += slice->length;
    return rsti_cpu_now_ns() - start_ns;
}

static long page_faults(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_minflt + usage.ru_majflt : 0;
}

void rsti_share_with_best_stores(const rst_backend_queue *queue, const rsti_cpu_loop *loop,
                                 int kind, rsti_stores *stores) {
    store_verdict *verdict = &verdicts[kind][loop->threads];
    int lead = atomic_load(&verdict->lead);
    *stores = lead > 0 ? RSTI_STORES_PREFETCHED : RSTI_STORES_NON_TEMPORAL;
    loop_slice slice = {loop, loop->tasks / loop->threads, 0, loop->tasks / loop->threads / SLICES};
    if (slice.length == 0 ||
        (rsti_cpu_abs(lead) == SETTLED &&
         atomic_fetch_add(&verdict->runs, 1) % RETRIED_AFTER < RETRIED_AFTER - 1)) {
        rsti_cpu_share(queue, loop);
        return;
    }
    /* The first slice wakes the threads. The order of the others cancels a steady drift. */
    share_slice(queue, &slice, 0);
    long faults = page_faults();
    int64_t cached_ns = 0, non_temporal_ns = 0;
    for (int turn = 0; turn < 4; turn++) {
        bool cached = turn == 1 || turn == 2;
        *stores = cached ? RSTI_STORES_PREFETCHED : RSTI_STORES_NON_TEMPORAL;
        *(cached ? &cached_ns : &non_temporal_ns) += share_slice(queue, &slice, 0);
    }
    if (cached_ns * (100 + MARGIN_PERCENT) < non_temporal_ns * 100)
        *stores = RSTI_STORES_PREFETCHED;
    if (page_faults() - faults <= MAX_FAULTS)
        rsti_vote_on_stores(kind, loop->threads, *stores);
    slice.length = slice.range - slice.first;
    share_slice(queue, &slice, loop->tasks % loop->threads);
}
