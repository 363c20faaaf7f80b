/* The core's own threads, which start when work first needs them, and the lock that guards the
 * order of all work. Every function here needs the lock held, and may let go of it for a while. */
#ifndef RSTI_WORKERS_H
#define RSTI_WORKERS_H

#include <pthread.h>

extern pthread_mutex_t rsti_order_lock;

static inline void rsti_lock(void) {
    pthread_mutex_lock(&rsti_order_lock);
}

static inline void rsti_unlock(void) {
    pthread_mutex_unlock(&rsti_order_lock);
}

typedef struct rsti_errand {
    struct rsti_errand *next;
    /* Called with the lock held. It lets go of the lock while it works. */
    void (*run)(void *subject);
    void *subject;
    /* 0 if it may block, so that it needs a thread of its own. One that only computes starts when
     * fewer than this many others are computing. */
    int most_computing;
} rsti_errand;

/* Wakes nobody: a thread that has just finished an errand takes the next itself, and any other
 * calls rsti_workers_dispatch(). */
void rsti_workers_post(rsti_errand *errand);

/* Sees that the posted errands get done. If not one thread can be started, it does them. */
void rsti_workers_dispatch(void);

/* Sleeps until the next rsti_announce(), or does an errand for which no thread could be started. */
void rsti_workers_wait(void);
/* The same, for a thread that others are waiting on, and that must not be held up by an errand. */
void rsti_sleep(void);
void rsti_announce(void);

/* Ends the threads, once their errands are done. */
void rsti_workers_stop(void);
/* In a forked child, which has none of the threads. */
void rsti_workers_forget(void);

#endif
