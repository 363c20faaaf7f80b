/* Turns the device's timestamps, which wrap every few minutes, into nanoseconds that do not. */
#include "level_zero/plugin.h"

#include <time.h>

uint64_t host_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The first command that is timed ties the two clocks together. From then on the host's only tells
 * how often the device's has wrapped, so the order and spacing of timestamps are kept exactly. */
void convert_times(struct clock *clock, uint64_t submit_ns, uint64_t start, uint64_t end,
                   rst_outcome *outcome) {
    pthread_mutex_lock(&clock->lock);
    if (!clock->anchored) {
        clock->anchor_ticks = start;
        clock->anchor_ns = submit_ns;
        clock->anchored = true;
    }
    pthread_mutex_unlock(&clock->lock);

    /* The start is taken to lie within half a period of the submit. No run lasts 2^56 ticks. */
    uint32_t bits = clock->bits > 0 && clock->bits < 56 ? clock->bits : 56;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    int64_t submitted = (int64_t)((double)(int64_t)(submit_ns - clock->anchor_ns) / clock->tick_ns);
    int64_t earliest = submitted - (int64_t)(mask / 2);
    int64_t started =
        earliest + (int64_t)((start - clock->anchor_ticks - (uint64_t)earliest) & mask);
    int64_t ended = started + (int64_t)((end - start) & mask);
    outcome->start_ns = clock->anchor_ns + (uint64_t)(int64_t)((double)started * clock->tick_ns);
    outcome->end_ns = clock->anchor_ns + (uint64_t)(int64_t)((double)ended * clock->tick_ns);
}
