/* Shows how much of the mapped outputs a long run has written.
 *
 * A page of a new file comes into memory when it is first written. So asking the kernel about a
 * sample of the pages measures any plan, in whatever order it writes, and costs it nothing. */
#include "cli/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLES = 500, TICKS_PER_SECOND = 4, SILENT_TICKS = 3 };

struct progress {
    FILE *terminal;
    size_t bytes;
    char *pages[SAMPLES]; /* NULL once seen: a written page may leave memory again */
    sem_t ended;
    pthread_t thread;
};

static void choose_pages(progress *meter, const rst_buffer *buffer) {
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t passed = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t position = meter->bytes / SAMPLES * i + meter->bytes / SAMPLES / 2;
        for (; position - passed >= buffer->bytes; buffer++)
            passed += buffer->bytes;
        char *address = (char *)buffer->data + (position - passed);
        meter->pages[i] = address - (uintptr_t)address % page_bytes;
    }
}

static int percent_written(progress *meter) {
    int seen = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        unsigned char state;
        if (meter->pages[i] && mincore(meter->pages[i], 1, &state) == 0 && state & 1)
            meter->pages[i] = NULL;
        seen += !meter->pages[i];
    }
    return 100 * seen / SAMPLES;
}

static bool ends_within_a_tick(progress *meter) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + 1000000000 / TICKS_PER_SECOND;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return sem_timedwait(&meter->ended, &until) == 0;
}

static void *show(void *argument) {
    progress *meter = argument;
    int ticks = 0;
    while (!ends_within_a_tick(meter)) {
        int percent = percent_written(meter);
        if (++ticks <= SILENT_TICKS)
            continue;
        fprintf(meter->terminal, "\rwriting %.2f GB: %3d%%, %d s", (double)meter->bytes / 1e9,
                percent, ticks / TICKS_PER_SECOND);
        fflush(meter->terminal);
    }
    if (ticks > SILENT_TICKS)
        fputs("\r\033[K", meter->terminal);
    return NULL;
}

progress *progress_start(FILE *terminal, size_t count, const rst_buffer *buffers) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += buffers[i].bytes;
    progress *meter = bytes && isatty(fileno(terminal)) ? malloc(sizeof *meter) : NULL;
    if (!meter)
        return NULL;
    *meter = (progress){.terminal = terminal, .bytes = bytes};
    choose_pages(meter, buffers);
    if (sem_init(&meter->ended, 0, 0) == 0 &&
        pthread_create(&meter->thread, NULL, show, meter) == 0)
        return meter;
    free(meter);
    return NULL;
}

void progress_end(progress *meter) {
    if (!meter)
        return;
    sem_post(&meter->ended);
    pthread_join(meter->thread, NULL);
    sem_destroy(&meter->ended);
    free(meter);
}
