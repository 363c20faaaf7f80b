/* Calls a function at intervals, on a thread of its own. */
#include "cli/ticker.h"

#include <time.h>

static bool stops_within_a_tick(ticker *timer) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + timer->milliseconds * 1000000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return sem_timedwait(&timer->stopped, &until) == 0;
}

static void *keep_ticking(void *argument) {
    ticker *timer = argument;
    while (!stops_within_a_tick(timer))
        timer->tick(timer->user);
    return NULL;
}

bool ticker_start(ticker *timer, long milliseconds, void (*tick)(void *user), void *user) {
    *timer = (ticker){.milliseconds = milliseconds, .tick = tick, .user = user};
    timer->is_running = sem_init(&timer->stopped, 0, 0) == 0 &&
                        pthread_create(&timer->thread, NULL, keep_ticking, timer) == 0;
    return timer->is_running;
}

void ticker_stop(ticker *timer) {
    if (!timer->is_running)
        return;
    sem_post(&timer->stopped);
    pthread_join(timer->thread, NULL);
    sem_destroy(&timer->stopped);
    timer->is_running = false;
}
