/* Calls a function at intervals, on a thread of its own. */
#ifndef CLI_TICKER_H
#define CLI_TICKER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

typedef struct ticker {
    long milliseconds;
    void (*tick)(void *user);
    void *user;
    bool is_running;
    sem_t stopped;
    pthread_t thread;
} ticker;

/* Gives false, with no failure recorded, if there is no thread to be had. */
bool ticker_start(ticker *timer, long milliseconds, void (*tick)(void *user), void *user);
/* Also for one that is zeroed or did not start. */
void ticker_stop(ticker *timer);

#endif
